"""Means with intervals that allow for the table being a finite sample.

    variance = 1.5 · variance over rows / rows + variance over repeats / repeats + 1 / rows²

The spread over repeats alone shrinks to nothing as repeats grow. The first term does not. Its
factor stands for the rows' second role, as training data, and is checked by simulation in
benchmarks/verdicts.py. The last keeps an interval open when no row was ever wrong.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from crosscurve.data.table import Floats
from crosscurve.engine.scores import Scores

ALPHA = 0.05
ROW_FACTOR = 1.5


@dataclass(frozen=True)
class Estimate:
    """One value for each size; NaN where fewer than two repeats were usable."""

    mean: Floats
    standard_error: Floats
    freedom: Floats
    repeats: np.ndarray

    def interval(self, alpha: float | Floats = ALPHA) -> tuple[Floats, Floats]:
        half_width = stdtrit(self.freedom, 1 - alpha / 2) * self.standard_error
        return self.mean - half_width, self.mean + half_width


def estimate(scores: Scores, metric: int, independent_rows: int) -> Estimate:
    one_row = scores.span(metric) / independent_rows
    return over_rows(scores.per_repeat[:, metric], scores.influence[:, metric], one_row)


def difference(first: Scores, second: Scores, metric: int, independent_rows: int) -> Estimate:
    """first − second, paired by repeat and by row."""
    return over_rows(
        first.per_repeat[:, metric] - second.per_repeat[:, metric],
        first.influence[:, metric] - second.influence[:, metric],
        first.span(metric) / independent_rows,
    )


def over_repeats(per_repeat: Floats) -> Estimate:
    """The mean of (sizes, repeats), as uncertain as their spread alone makes it."""
    repeats = np.isfinite(per_repeat).sum(axis=1)
    count = np.where(repeats > 1, repeats, np.nan)
    mean = np.nansum(per_repeat, axis=1) / count
    variance = np.nansum((per_repeat - mean[:, None]) ** 2, axis=1) / (count - 1) / count
    return Estimate(mean, np.sqrt(variance), count - 1, repeats)


def over_rows(per_repeat: Floats, influence: np.ndarray, one_row: float) -> Estimate:
    """As the formula above; `one_row` is the most that a single row can move the mean."""
    plain = over_repeats(per_repeat)
    units = max(influence.shape[1], 2)
    squares = (influence.astype(np.float64) ** 2).sum(axis=1)
    of_rows = ROW_FACTOR * squares * units / (units - 1) + one_row**2
    variance = of_rows + plain.standard_error**2
    # Satterthwaite: few groups, or few repeats, widen the interval.
    freedom = variance**2 / (of_rows**2 / (units - 1) + plain.standard_error**4 / plain.freedom)
    return Estimate(plain.mean, np.sqrt(variance), freedom, plain.repeats)
