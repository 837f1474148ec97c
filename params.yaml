# Change a value and run `dvc repro`: only what depends on it runs again.
# Every key is listed in crosscurve's docs/parameters.md.

# All splits derive from this.
seed: 2001

# Multiplies every number of repeats. 0.05 is quick enough to run in front of a class.
repeats_scale: 1.0

# Run some studies alone, as in [ng_jordan, text]; null for all that are enabled.
only: null

# Where the fits run. This changes no result and reruns nothing.
workers:
  jobs: null       # cores to use; null for all
  scheduler: null  # a Dask scheduler, such as tcp://localhost:8786

report:
  title: Generative or discriminative?

calibration:
  bins: 10  # equal-width bins of the reliability diagrams and the calibration error

studies:
  # Figure 1 of Ng and Jordan (2001), with one setting for all panels.
  ng_jordan:
    enabled: true
    # Random training rows with both classes; all other rows are the test set. Incomplete rows
    # are dropped and numbers rescaled to [0, 1].
    protocol: ng-jordan
    repeats: 1000
    metrics: [error]
    reference: data/reference/ng_jordan_figure1.csv
    learners:
      naive_bayes:
        variance: shared  # one variance a column, for both classes
        epsilon: 0.1      # added to each variance (inferred)
        smoothing: 1      # added to each count
        priors: paper     # equal for continuous columns (inferred), smoothed for discrete ones
        levels: all       # every level of the table counts, seen or not (inferred)
        scale: false
      logistic:
        penalty: 0
        separation: random  # separable rows get a separating hyperplane drawn at random
        scale: false
    tasks:
      pima:
        file: data/raw/pima.csv.gz
        target: label
        sizes: {start: 2, stop: 59, step: 3}
      adult_continuous:
        file: data/raw/adult.csv.gz
        target: label
        use: numeric
        sizes: {start: 2, stop: 30, step: 1}
      boston:
        file: data/raw/boston.csv.gz
        target: label
        threshold: median
        sizes: {start: 2, stop: 59, step: 3}
      optdigits_0v1:
        file: data/raw/optdigits.csv.gz
        target: label
        classes: [0, 1]
        sizes: {start: 2, stop: 154, step: 8}
      optdigits_2v3:
        file: data/raw/optdigits.csv.gz
        target: label
        classes: [2, 3]
        sizes: {start: 2, stop: 154, step: 8}
      ionosphere:
        file: data/raw/ionosphere.csv.gz
        target: label
        sizes: {start: 2, stop: 97, step: 5}
      liver_disorders:
        file: data/raw/liver.csv.gz
        target: label
        sizes: {start: 2, stop: 59, step: 3}
      sonar:
        file: data/raw/sonar.csv.gz
        target: label
        sizes: {start: 2, stop: 102, step: 5}
      adult_discrete:
        file: data/raw/adult.csv.gz
        target: label
        use: categorical
        sizes: {start: 2, stop: 382, step: 20}
      promoters:
        file: data/raw/promoters.csv.gz
        target: label
        sizes: {start: 2, stop: 97, step: 5}
      lymphography:
        file: data/raw/lymphography.csv.gz
        target: label
        classes: [malign lymph, metastases]
        categorical: [lym_dimin, lym_enlar, no_nodes]
        sizes: {start: 2, stop: 135, step: 7}
      breast_cancer:
        file: data/raw/breast_cancer.csv.gz
        target: label
        categorical: [deg-malig]
        sizes: {start: 2, stop: 268, step: 14}
      lenses:
        file: data/raw/lenses.csv.gz
        target: label
        one_vs_rest: none
        sizes: {start: 2, stop: 23, step: 1}
      # The fifteenth panel. Its table cannot be shipped: switch it on to fetch it, or put
      # `file: path/to/sick.csv` and its `target` in place of `openml`.
      sick:
        enabled: false
        openml: 38
        use: categorical
        sizes: {start: 2, stop: 116, step: 6}
      voting_records:
        file: data/raw/voting.csv.gz
        target: label
        sizes: {start: 2, stop: 70, step: 2}

  # What a practitioner would run today.
  modern:
    enabled: true
    # Each repeat draws stratified test and validation parts, and nested training sets from the
    # rest. Scaling, encoding and imputation are learned from each training set.
    protocol: holdout
    test: 0.2
    validation: 0.1
    sizes: null    # from three rows a class to all that can be spared, in steps of √2
    repeats: null  # 200, falling to 10 at large sizes; a number is kept at every size
    target_error: null  # the forecast says how many rows reach it; null for 90% of the best
    learners:
      naive_bayes:
        variance: per_class
        epsilon: 1.0e-9  # the share of a column's variance added to each class's
        smoothing: 1
      lda:
        shrinkage: ledoit-wolf  # or none, or a number from 0 to 1
      logistic:
        penalty: 1.0  # L2; scikit-learn's 1 / C
        only: binary
      softmax:
        penalty: 1.0
        only: multiclass
    # Identical rows are kept as published, so that errors compare with other studies'.
    tasks:
      pima:
        file: data/raw/pima.csv.gz
        target: label
        missing: {glucose: [0], pressure: [0], triceps: [0], insulin: [0], mass: [0]}
      adult:
        file: data/raw/adult.csv.gz
        target: label
        drop: [fnlwgt]  # a sampling weight
        duplicates: keep
      optdigits_0v1: {file: data/raw/optdigits.csv.gz, target: label, classes: [0, 1]}
      optdigits_2v3: {file: data/raw/optdigits.csv.gz, target: label, classes: [2, 3]}
      ionosphere: {file: data/raw/ionosphere.csv.gz, target: label, duplicates: keep}
      sonar: {file: data/raw/sonar.csv.gz, target: label}
      promoters: {file: data/raw/promoters.csv.gz, target: label}
      lymphography:
        file: data/raw/lymphography.csv.gz
        target: label
        classes: [malign lymph, metastases]
        categorical: [lym_dimin, lym_enlar, no_nodes]
      breast_cancer:
        file: data/raw/breast_cancer.csv.gz
        target: label
        categorical: [deg-malig]
        duplicates: keep
      voting_records: {file: data/raw/voting.csv.gz, target: label, duplicates: keep}
      splice: {file: data/raw/splice.csv.gz, target: label, duplicates: keep}
      vehicle: {file: data/raw/vehicle.csv.gz, target: label}
      satimage: {file: data/raw/satimage.csv.gz, target: label}
      segment: {file: data/raw/segment.csv.gz, target: label, duplicates: keep}
      optdigits: {file: data/raw/optdigits.csv.gz, target: label}
      pendigits: {file: data/raw/pendigits.csv.gz, target: label}
      letter: {file: data/raw/letter.csv.gz, target: label, duplicates: keep}

  # How much of the generative head start is left as each side is regularised.
  regularisation:
    enabled: true
    repeats: 100
    metrics: [error, log_loss, auc]
    learners:
      naive_bayes: {variance: shared, epsilon: 0.1}
      # Rivals of one learner go from the least regularised to the most.
      logistic_unpenalised: {model: logistic, penalty: 0, separation: random}
      logistic: {penalty: 1.0}
      logistic_tuned: {model: logistic, penalty: cv}  # chosen inside each training subset
      lda_plain: {model: lda, shrinkage: none, opponent: logistic}
      lda: {shrinkage: ledoit-wolf, opponent: logistic}
    # Each list has a size two above the columns, where LDA's covariance first has full rank.
    tasks:
      pima:
        file: data/raw/pima.csv.gz
        target: label
        sizes: [6, 8, 10, 12, 16, 24, 34, 48, 68, 100, 200, 400, 615]
      ionosphere:
        file: data/raw/ionosphere.csv.gz
        target: label
        duplicates: keep
        sizes: [6, 10, 16, 24, 30, 35, 42, 56, 80, 120, 180, 281]
      sonar:
        file: data/raw/sonar.csv.gz
        target: label
        sizes: [6, 10, 16, 24, 34, 48, 56, 62, 70, 84, 116, 167]
      optdigits_2v3:
        file: data/raw/optdigits.csv.gz
        target: label
        classes: [2, 3]
        sizes: [6, 10, 16, 24, 34, 44, 52, 59, 68, 90, 140, 280, 560]

  # The studies below draw their rows from worlds whose best possible error is known.

  # When the two regimes appear, and when they do not.
  regimes:
    enabled: true
    kind: regimes
    repeats: 60
    largest: 4096  # training rows
    learners:
      naive_bayes: {variance: shared}
      lda: {shrinkage: none}
      logistic: {penalty: 0}
    # Each has 20 columns, and classes a Mahalanobis distance of 2.5 apart.
    worlds:
      independent: {correlation: 0}            # every model is right
      correlated: {correlation: 0.1}           # naive Bayes is wrong
      skewed: {distribution: gamma}            # only logistic regression is right
      unequal: {correlation: 0.1, spread: 1.5} # no straight boundary is right
    # The crossover of the first pair of learners, in Gaussian worlds.
    map:
      correlations: [0, 0.025, 0.05, 0.1, 0.2, 0.4]
      dimensions: [5, 10, 20, 40]

  # The rows needed to come near the asymptote: like log d, or like d?
  sample_complexity:
    enabled: true
    kind: sample_complexity
    repeats: 128  # at the first dimension; fewer as it grows
    within: 0.01
    dimensions: [16, 32, 64, 128, 256, 512, 1024]
    classes: [2, 5]
    designs: [zheng, fixed_distance]
    distance: 6  # between any two classes of fixed_distance
    # Unscaled, as in Zheng et al.: standardising would hide the wide columns.
    learners:
      naive_bayes: {variance: shared, scale: false}
      logistic: {penalty: 1.0, scale: false, only: binary}
      softmax: {penalty: 1.0, scale: false, only: multiclass}

  # Efron's (1975) efficiency of logistic regression relative to LDA.
  efron:
    enabled: true
    kind: efron
    repeats: 800
    distances: [1, 2, 3, 4]
    dimension: 10
    sizes: [400, 1500, 6000]  # the theorem is a limit; the last size is the one compared
    learners:
      lda: {shrinkage: none}
      logistic: {penalty: 0}
