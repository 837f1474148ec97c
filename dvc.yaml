# A study is an entry in params.yaml; this file need not change.
stages:
  # Validates params.yaml, then lists what each later stage reads and runs, with hashes.
  plan:
    cmd: crosscurve stage plan
    always_changed: true
    outs:
      - results/plan: {cache: false, persist: true}

  split:
    foreach: ${studies}
    do:
      cmd: crosscurve stage split ${key}
      deps:
        - results/plan/${key}/split.json
      outs:
        - results/split/${key}
        - results/description/${key}

  curves:
    foreach: ${studies}
    do:
      cmd: crosscurve stage curves ${key}
      deps:
        - results/plan/${key}/curves.json
        - results/split/${key}
      outs:
        - results/curves/${key}

  calibration:
    foreach: ${studies}
    do:
      cmd: crosscurve stage calibration ${key}
      deps:
        - results/plan/${key}/calibration.json
        - results/split/${key}
        - results/curves/${key}
      outs:
        - results/calibration/${key}

  analysis:
    foreach: ${studies}
    do:
      cmd: crosscurve stage analysis ${key}
      deps:
        - results/plan/${key}/analysis.json
        - results/split/${key}
        - results/description/${key}
        - results/curves/${key}
      outs:
        - results/analysis/${key}

  report:
    cmd: crosscurve stage report
    deps:
      - results/plan/report.json
      - results/analysis
      - results/calibration
    outs:
      - reports/report.html
      # These are small, and kept in git.
      - reports/report.md: {cache: false}
      - reports/figures: {cache: false}
      - reports/tables: {cache: false}
      - reports/plots/error.csv: {cache: false}
    metrics:
      - reports/metrics.json: {cache: false}

  # Logs the runs that MLflow lacks. DVC cannot see what it holds, so this always runs.
  track:
    cmd: crosscurve stage track
    always_changed: true
    deps:
      - reports/report.html

# For `dvc params diff` and `dvc exp show`. Stages depend on the plan instead.
params:
  - params.yaml

plots:
  - reports/plots/error.csv:
      template: .dvc/plots/error.json
      title: Test error against training size
      x: size
      y: error
      x_label: training rows
      y_label: error
