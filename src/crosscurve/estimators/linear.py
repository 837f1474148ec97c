"""The discriminative linear models."""

from typing import Any

from crosscurve.estimators.base import Columns, Estimator
from crosscurve.learners.base import CAPPED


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


class Perceptron(Estimator):
    """The averaged perceptron, one against the rest. docs/learners.md explains the options."""

    _model = "perceptron"
    _probabilistic = False

    def __init__(
        self,
        *,
        epochs: int = 20,
        average: bool = True,
        shuffle: bool = True,
        scale: bool = True,
        categorical: Columns = None,
        random_state: Any = 0,
    ) -> None:
        self.epochs, self.average, self.shuffle = epochs, average, shuffle
        self.scale, self.categorical, self.random_state = scale, categorical, random_state

    def _report(self, status: int) -> None:
        super()._report(status)
        self.converged_ = not status & CAPPED


class LinearSVM(Estimator):
    """The linear SVM, one against the rest. docs/learners.md explains the options."""

    _model = "linear_svm"
    _probabilistic = False

    def __init__(
        self,
        *,
        loss: str = "hinge",
        penalty: float = 1.0,
        tolerance: float = 1e-3,
        max_iterations: int = 10_000,
        scale: bool = True,
        categorical: Columns = None,
    ) -> None:
        self.loss, self.penalty, self.tolerance = loss, penalty, tolerance
        self.max_iterations, self.scale, self.categorical = max_iterations, scale, categorical
