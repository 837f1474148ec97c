"""What all estimators share."""

import warnings
from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from crosscurve.config.learners import BUILT_IN, LearnerSpec
from crosscurve.data.table import Floats, Table
from crosscurve.errors import InputError
from crosscurve.learners.base import (
    FAILED,
    PARTLY_SEPARATED,
    SEPARATED,
    UNCONVERGED,
    Batch,
    Rows,
    fit_learner,
    log_probabilities,
)

Columns = Sequence[int | str] | None


class SeparationWarning(UserWarning):
    """The training rows are separable, so no maximum-likelihood fit exists."""


class Estimator(ClassifierMixin, BaseEstimator):
    """Numbers may be missing. Columns in `categorical`, and a frame's text, are categories."""

    _model: ClassVar[str]
    categorical: Columns

    def _spec(self) -> LearnerSpec:
        options = self.get_params()
        for key in ("categorical", "random_state"):
            options.pop(key, None)
        return BUILT_IN[self._model].checked({"model": self._model} | options)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def fit(self, X: Any, y: Any) -> Self:
        spec = self._spec()
        categories = self._find_categories(X)
        X, y = validate_data(self, self._cells(X), y, dtype=None, ensure_all_finite=False)
        check_classification_targets(y)
        self.classes_, labels = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise InputError(f"{type(self).__name__} needs two classes, and y has only one class")
        self._is_level = np.isin(np.arange(X.shape[1]), categories)
        self._levels = [_keys(column).unique() for column in X[:, self._is_level].T]

        table = self._table(X, labels)
        order = np.arange(len(table), dtype=np.int32)[None]
        random = check_random_state(getattr(self, "random_state", 0))
        seeds = random.randint(2**31, size=1).astype(np.uint32)
        self._fits = next(fit_learner(spec, Batch(table, order, [len(table)], seeds)))
        self._report(int(self._fits.status[0]))
        return self

    def decision_function(self, X: Any) -> Floats:
        """The log-odds of the second class, or one score for each of more than two classes."""
        scores = self._scores(X)
        return scores[:, 0] if len(self.classes_) == 2 else scores

    def predict_log_proba(self, X: Any) -> Floats:
        return log_probabilities(self._scores(X))

    def predict_proba(self, X: Any) -> Floats:
        return np.exp(self.predict_log_proba(X))

    def predict(self, X: Any) -> np.ndarray:
        best = self.predict_log_proba(X).argmax(axis=1)
        return self.classes_[best]

    def _scores(self, X: Any) -> Floats:
        check_is_fitted(self)
        X = validate_data(self, self._cells(X), reset=False, dtype=None, ensure_all_finite=False)
        table = self._table(X, np.zeros(len(X)))
        scores = self._fits.scores(Rows.of(table, np.arange(len(X), dtype=np.int32)[None]))[0].T
        if not np.isfinite(scores).all():
            raise InputError("the scores overflow: X holds numbers too large to square")
        return scores

    def _find_categories(self, X: Any) -> list[int]:
        names = list(X.columns) if isinstance(X, pd.DataFrame) else []
        found = [j for j in range(len(names)) if not is_numeric_dtype(X.dtypes.iloc[j])]
        for column in () if self.categorical is None else self.categorical:
            if isinstance(column, str) and column in names:
                found.append(names.index(column))
            elif not isinstance(column, str) and 0 <= column < np.shape(X)[1]:
                found.append(column)
            else:
                raise InputError(f"categorical names the column {column!r}, which X lacks")
        return found

    def _cells(self, X: Any) -> Any:
        # scikit-learn would try to make numbers of a frame's categories.
        mixed = isinstance(X, pd.DataFrame) and not all(map(is_numeric_dtype, X.dtypes))
        return X.astype(object).where(X.notna(), np.nan) if mixed else X

    def _table(self, X: np.ndarray, labels: np.ndarray) -> Table:
        numeric = check_array(
            X[:, ~self._is_level], dtype=float, ensure_all_finite="allow-nan", ensure_min_features=0
        )
        codes = np.empty((len(X), len(self._levels)), np.int32)
        for j, (column, levels) in enumerate(
            zip(X[:, self._is_level].T, self._levels, strict=True)
        ):
            codes[:, j] = levels.get_indexer(_keys(column))
        # The last level of each column stands for all that training did not see.
        names = tuple((*map(str, levels), None) for levels in self._levels)
        codes %= np.array([len(column) for column in names], np.int32)
        return Table(numeric, codes, labels, names, tuple(map(str, self.classes_)))

    def _report(self, status: int) -> None:
        name = type(self).__name__
        if status & FAILED:
            raise InputError(f"{name} could not be fitted: X holds numbers too large to square")
        if status & UNCONVERGED:
            message = f"{name} did not converge; raise max_iterations or the penalty"
            warnings.warn(message, ConvergenceWarning, stacklevel=3)
        self.separated_ = bool(status & (SEPARATED | PARTLY_SEPARATED))
        if self.separated_ and getattr(self, "separation", "ridge") == "ridge":
            message = (
                f"the rows are {'' if status & SEPARATED else 'partly '}separable, so {name} has "
                "no maximum-likelihood fit and its probabilities are too sure; set a penalty"
            )
            warnings.warn(message, SeparationWarning, stacklevel=3)


def _keys(column: np.ndarray) -> pd.Index:
    """Cells as levels, with every kind of missing value the same one."""
    cells = column.astype(object)
    cells[pd.isna(column)] = None
    return pd.Index(cells, dtype=object)
