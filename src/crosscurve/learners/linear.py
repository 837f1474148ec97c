"""Batches of linear models, and their scores."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from crosscurve.compiled import kernel, loop
from crosscurve.data.table import Floats, Ints, Table
from crosscurve.learners.base import Fits, Flags


@dataclass
class LinearFits(Fits):
    """score = bias + weights · (x − centre) + the weights of the row's levels.

    A missing number counts as its centre, the training mean.
    """

    centre: Floats  # (repeats, numeric columns)
    weights: Floats  # (repeats, outputs, numeric columns)
    level_weights: Floats  # (repeats, levels, outputs)
    bias: Floats  # (repeats, outputs)
    status: Flags

    @classmethod
    def zeros(cls, table: Table, repeats: int, outputs: int) -> Self:
        columns = table.numeric.shape[1]
        return cls(
            np.zeros((repeats, columns)),
            np.zeros((repeats, outputs, columns)),
            np.zeros((repeats, table.offsets[-1], outputs)),
            np.zeros((repeats, outputs)),
            np.zeros(repeats, np.uint8),
        )

    @property
    def arrays(self) -> tuple[Floats, Floats, Floats, Floats]:
        return self.centre, self.weights, self.level_weights, self.bias

    def scores(self, table: Table, rows: Ints) -> Floats:
        scores = level_scores(table.hot, rows, self.level_weights, self.bias)
        if table.numeric.shape[1]:
            _add_numeric_scores(table.numeric, rows, self.centre, self.weights, scores)
        return scores


@kernel
def level_scores(hot: Ints, rows: Ints, level_weights: Floats, bias: Floats) -> Floats:
    repeats, count = rows.shape
    outputs = bias.shape[1]
    scores = np.empty((repeats, count, outputs))
    for r in range(repeats):
        for i in range(count):
            row = np.uint32(rows[r, i])
            for c in range(outputs):
                total = bias[r, c]
                for j in range(hot.shape[1]):
                    total += level_weights[r, np.uint32(hot[row, j]), c]
                scores[r, i, c] = total
    return scores


@loop
def _add_numeric_scores(
    numeric: Floats, rows: Ints, centre: Floats, weights: Floats, scores: Floats
) -> None:
    repeats, count, outputs = scores.shape
    for r in range(repeats):
        for i in range(count):
            row = np.uint32(rows[r, i])
            for c in range(outputs):
                total = 0.0
                for j in range(numeric.shape[1]):
                    offset = numeric[row, j] - centre[r, j]
                    total += weights[r, c, j] * (0.0 if np.isnan(offset) else offset)
                scores[r, i, c] += total
