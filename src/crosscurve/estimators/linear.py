"""The discriminative linear models."""

from typing import Any

from crosscurve.estimators.base import Columns, Estimator


class Softmax(Estimator):
    """Softmax regression. docs/learners.md explains the options."""

    _model = "softmax"

    def __init__(
        self,
        *,
        penalty: float | str | None = 1.0,
        tolerance: float = 1e-4,
        max_iterations: int = 1000,
        scale: bool = True,
        categorical: Columns = None,
    ) -> None:
        self.penalty, self.tolerance, self.max_iterations = penalty, tolerance, max_iterations
        self.scale, self.categorical = scale, categorical


class Logistic(Estimator):
    """Logistic regression, one against the rest. docs/learners.md explains the options."""

    _model = "logistic"

    def __init__(
        self,
        *,
        penalty: float | str | None = 1.0,
        separation: str = "ridge",
        tolerance: float = 1e-4,
        max_iterations: int = 1000,
        scale: bool = True,
        categorical: Columns = None,
        random_state: Any = None,
    ) -> None:
        self.penalty, self.separation, self.tolerance = penalty, separation, tolerance
        self.max_iterations, self.scale, self.categorical = max_iterations, scale, categorical
        self.random_state = random_state
