"""Columns that give the label away."""

import numpy as np
import pandas as pd

from crosscurve.data.table import Ints

# With fewer rows in a class, a column can match it by luck.
_ROWS_TO_JUDGE = 10
_SAMPLE_ROWS = 4_000
_NEARLY_PERFECT = 0.96


class LeakTest:
    def __init__(self, labels: Ints) -> None:
        self._labels = labels
        self._counts = np.bincount(labels)
        # Shuffled, so that a file sorted by class does not put equal labels side by side.
        order = np.random.default_rng(0).permutation(len(labels))
        rank = pd.Series(labels[order]).groupby(labels[order]).cumcount().to_numpy()
        self._sample = order[rank < max(50, _SAMPLE_ROWS // len(self._counts))]
        self._sample = np.random.default_rng(1).permutation(self._sample)

    def is_recoding(self, values: np.ndarray) -> bool:
        """Whether the column has exactly one value for each class, and each class its own."""
        classes = len(self._counts)
        if len(self._labels) < 2 * _ROWS_TO_JUDGE or np.sort(self._counts)[-2] < 5:
            return False
        if len(pd.unique(values[self._sample])) != classes:
            return False
        codes, distinct = pd.factorize(values, use_na_sentinel=False)
        pairs = pd.unique(codes * classes + self._labels)
        return len(distinct) == len(pairs) == classes

    def predicts_alone(self, values: np.ndarray) -> bool:
        """Whether, sorted by this column, nearly every row has the class of the row before.

        Each class counts equally, so predicting the majority earns nothing.
        """
        judged = self._counts >= _ROWS_TO_JUDGE
        if judged.sum() < 2 or len(self._labels) < 3 * _ROWS_TO_JUDGE:
            return False
        rows = self._sample[np.argsort(values[self._sample], kind="stable")]
        rows = rows[judged[self._labels[rows]]]
        codes, distinct = pd.factorize(values[rows], use_na_sentinel=False)
        labels = self._labels[rows]
        hits = labels[1:] == labels[:-1]
        if 4 * len(distinct) <= len(rows):
            # Where values repeat, the next value up says nothing: compare equal ones alone.
            compared = codes[1:] == codes[:-1]
        else:
            # Even a perfect column changes class once where each class begins.
            compared = np.ones(len(rows), bool)
            compared[np.unique(labels, return_index=True)[1]] = False
            compared = compared[1:]
        tries = np.bincount(labels[1:][compared], minlength=len(judged))[judged]
        right = np.bincount(labels[1:][compared & hits], minlength=len(judged))[judged]
        return bool(np.mean(right / np.maximum(tries, 1)) >= _NEARLY_PERFECT)
