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
        - results/curves/${key}
      outs:
        - results/analysis/${key}
