"""The Gaussian discriminants."""

from crosscurve.estimators.base import Columns, Estimator


class LDA(Estimator):
    """Linear discriminant analysis. docs/learners.md explains the options."""

    _model = "lda"

    def __init__(
        self,
        *,
        shrinkage: str | float | None = "ledoit-wolf",
        scale: bool = True,
        categorical: Columns = None,
    ) -> None:
        self.shrinkage, self.scale, self.categorical = shrinkage, scale, categorical
