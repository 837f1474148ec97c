"""The discriminative linear models."""

from dataclasses import replace
from numbers import Real
from typing import Any, Self

import numpy as np

from crosscurve.data.table import Table
from crosscurve.errors import InputError
from crosscurve.estimators.base import Columns, Estimator
from crosscurve.learners.base import CAPPED, Batch, Seeds
from crosscurve.learners.descent import DescentFits


class Softmax(Estimator):
    """Softmax regression. docs/learners.md explains the options."""

    _model = "softmax"

    def __init__(
        self,
        *,
        penalty: float | str | None = 1.0,
        tolerance: float = 1e-4,
        max_iterations: int = 1000,
        interactions: str | dict[str, Any] | None = None,
        balance: str | None = None,
        scale: bool = True,
        categorical: Columns = None,
    ) -> None:
        self.penalty, self.tolerance, self.max_iterations = penalty, tolerance, max_iterations
        self.interactions, self.balance = interactions, balance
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
        interactions: str | dict[str, Any] | None = None,
        balance: str | None = None,
        scale: bool = True,
        categorical: Columns = None,
        random_state: Any = None,
    ) -> None:
        self.penalty, self.separation, self.tolerance = penalty, separation, tolerance
        self.max_iterations, self.scale, self.categorical = max_iterations, scale, categorical
        self.interactions, self.balance, self.random_state = interactions, balance, random_state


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
        balance: str | None = None,
        scale: bool = True,
        categorical: Columns = None,
        random_state: Any = 0,
    ) -> None:
        self.epochs, self.average, self.shuffle, self.balance = epochs, average, shuffle, balance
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
        balance: str | None = None,
        scale: bool = True,
        categorical: Columns = None,
    ) -> None:
        self.loss, self.penalty, self.tolerance, self.balance = loss, penalty, tolerance, balance
        self.max_iterations, self.scale, self.categorical = max_iterations, scale, categorical


class SoftmaxGD(Estimator):
    """Softmax regression by plain gradient descent. docs/learners.md explains the options."""

    _model = "softmax_gd"
    _own = (*Estimator._own, "validation")
    _fits: DescentFits

    def __init__(
        self,
        *,
        step: float = 0.1,
        decay: float = 0.0,
        iterations: int = 1000,
        penalty: float = 0.0,
        start: str = "zeros",
        early_stopping: bool = False,
        patience: int = 50,
        validation: float = 0.1,
        balance: str | None = None,
        scale: bool = True,
        categorical: Columns = None,
        random_state: Any = 0,
    ) -> None:
        self.step, self.decay, self.iterations = step, decay, iterations
        self.penalty, self.start, self.balance = penalty, start, balance
        self.early_stopping, self.patience, self.validation = early_stopping, patience, validation
        self.scale, self.categorical, self.random_state = scale, categorical, random_state

    def fit(self, X: Any, y: Any) -> Self:
        super().fit(X, y)
        self.loss_curve_, self.validation_curve_ = (
            curve[np.isfinite(curve)] for curve in self._fits.losses[0]
        )
        self.best_iteration_ = int(self._fits.kept[0])
        return self

    def _batch(self, table: Table, seeds: Seeds) -> Batch:
        batch = super()._batch(table, seeds)
        if not self.early_stopping:
            return batch
        if not (isinstance(self.validation, Real) and 0 < self.validation < 1):
            raise InputError(f"validation: should lie between 0 and 1, not {self.validation!r}")
        rows = np.random.default_rng(seeds).permutation(batch.orders[0])
        held = np.zeros(len(rows), bool)
        for k, count in enumerate(table.class_counts):
            share = min(max(round(self.validation * count), 1), count - 1)
            held[np.flatnonzero(table.labels[rows] == k)[:share]] = True
        training = rows[~held][None]
        return replace(batch, orders=training, sizes=[training.size], validation=rows[held][None])
