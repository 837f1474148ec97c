"""Naive Bayes."""

from crosscurve.estimators.base import Columns, Estimator


class NaiveBayes(Estimator):
    """Gaussian and categorical naive Bayes. docs/learners.md explains the options."""

    _model = "naive_bayes"

    def __init__(
        self,
        *,
        variance: str = "per_class",
        epsilon: float = 1e-9,
        smoothing: float = 1.0,
        priors: str = "observed",
        scale: bool = True,
        categorical: Columns = None,
    ) -> None:
        self.variance, self.epsilon, self.smoothing = variance, epsilon, smoothing
        self.priors, self.scale, self.categorical = priors, scale, categorical
