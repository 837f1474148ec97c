"""Any scikit-learn classifier, fitted one repeat at a time on the same encoded columns."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

from crosscurve.config.learners import OutsideSpec
from crosscurve.data.table import Floats, Ints, Table
from crosscurve.learners.base import FAILED, WARNED, Batch, Fits, Rows, Seeds, as_outputs, outputs
from crosscurve.learners.design import encode


def fit_sizes(spec: OutsideSpec, batch: Batch) -> Iterator[Fits]:
    table, orders, sizes, seeds = batch.table, batch.orders, batch.sizes, batch.seeds
    return (OutsideFits(spec, table, orders[:, :size], seeds) for size in sizes)


class OutsideFits(Fits):
    """Fits as it scores, so that one model at a time is in memory; `status` is known after."""

    def __init__(self, spec: OutsideSpec, table: Table, orders: Ints, seeds: Seeds) -> None:
        self.estimator, self.scale = spec.build(), spec.scale
        self.training, self.orders, self.seeds = table, orders, seeds
        self.status = np.zeros(len(orders), np.uint8)
        self.probabilistic = hasattr(self.estimator, "predict_proba")

    def scores(self, rows: Rows) -> Floats:
        classes, count = len(self.training.classes), rows.hot.shape[2]
        scores = np.zeros((len(self.orders), outputs(classes), count))
        for repeat in range(len(scores)):
            numeric, hot = (columns[repeat % len(columns)].T for columns in rows[:2])
            with warnings.catch_warnings(record=True) as caught:
                warnings.simplefilter("always")
                try:
                    scores[repeat] = self._fit_and_score(repeat, numeric, hot).T
                except Exception as error:  # A user's learner can fail in any way.
                    self.status[repeat] = FAILED
                    self.problem = self.problem or f"{type(error).__name__}: {error}"
            if any(issubclass(warning.category, ConvergenceWarning) for warning in caught):
                self.status[repeat] |= WARNED
        return scores

    def _fit_and_score(self, repeat: int, numeric: Floats, hot: Ints) -> Floats:
        training, train_rows = self.training, np.ascontiguousarray(self.orders[repeat])
        levels = int(training.offsets[-1])
        design = encode(training.numeric, training.hot, levels, train_rows, self.scale, self.scale)

        def matrix(numbers: Floats, switched: Ints) -> Floats:
            numbers = np.where(np.isnan(numbers), design.mean, numbers)
            one_hot = np.zeros((len(numbers), levels), bool)
            np.put_along_axis(one_hot, switched, True, axis=1)
            return np.hstack([(numbers - design.shift) / design.spread, one_hot[:, design.levels]])

        model = clone(self.estimator)
        for name, value in model.get_params().items():
            if name.endswith("random_state") and value is None:
                model.set_params(**{name: int(self.seeds[repeat])})
        model.fit(
            matrix(training.numeric[train_rows], training.hot[train_rows]),
            training.labels[train_rows],
        )
        return _scores(model, matrix(numeric, hot), len(training.classes))


def _scores(model: Any, matrix: Floats, classes: int) -> Floats:
    if hasattr(model, "predict_proba"):
        probabilities = np.asarray(model.predict_proba(matrix), np.float64)
        return as_outputs(np.log(np.maximum(probabilities, np.finfo(np.float64).tiny)), axis=1)
    if hasattr(model, "decision_function"):
        return np.reshape(model.decision_function(matrix), (len(matrix), outputs(classes)))
    return as_outputs(np.eye(classes)[model.predict(matrix)], axis=1)
