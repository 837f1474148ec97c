"""The columns that Gaussian classes are fitted on, and each class's shrunk moments.

The columns and the shrinkage are those of lda.py, which keeps nothing but its weights.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from crosscurve.data.limits import require_memory
from crosscurve.data.table import Floats, Ints, Table
from crosscurve.learners.base import Rows

# A share of each column's variance that is always added: one row a class has no covariance.
FLOOR = 1e-9
_ROUNDING = np.finfo(np.float64).eps


@dataclass
class Encoding:
    """z = (x − centre) · factor for each number, then a 0 or 1 for each level, if any."""

    centre: Floats  # (repeats, numeric columns)
    factor: Floats  # 0 for a column that training saw constant; NaN for one that overflowed
    known: NDArray[np.bool_]  # (repeats, levels): which of them training saw
    offsets: Ints  # where each categorical column's levels start, and the last one's end

    @classmethod
    def learn(cls, table: Table, training: Rows, scale: bool, one_hot: bool) -> Self:
        repeats, columns, size = training.numeric.shape
        offsets = table.offsets if one_hot else table.offsets[:1]
        width, classes = columns + int(offsets[-1]), len(table.classes)
        needed = 24 * repeats * width * (width * (1 if one_hot else classes) + size)
        if needed > 10**8:
            require_memory(needed, f"The covariances of {width:,} columns")

        seen = ~np.isnan(training.numeric)
        centre = np.nansum(training.numeric, axis=2) / np.maximum(seen.sum(axis=2), 1)
        spread = np.sqrt(np.nansum((training.numeric - centre[..., None]) ** 2, axis=2) / size)
        varies = spread > size * _ROUNDING * np.abs(centre)
        factor = varies / (np.where(varies, spread, 1.0) if scale else 1.0)
        factor[~np.isfinite(spread)] = np.nan
        known = np.zeros((repeats, offsets[-1]), bool)
        if one_hot:
            np.put_along_axis(known, training.hot.reshape(repeats, -1), True, axis=1)
        return cls(centre, factor, known, offsets)

    @property
    def used(self) -> NDArray[np.bool_]:
        """(repeats, width): the columns that can tell classes apart."""
        return np.concatenate([self.factor != 0, self.known], axis=1)

    def of(self, repeat: int) -> Self:
        own = slice(repeat, repeat + 1)
        return type(self)(self.centre[own], self.factor[own], self.known[own], self.offsets)

    def values(self, rows: Rows) -> Floats:
        """(repeats, width, rows). A gap is 0: the training mean, or none of the levels."""
        numbers = (rows.numeric - self.centre[..., None]) * self.factor[..., None]
        np.copyto(numbers, 0.0, where=np.isnan(rows.numeric))
        if not self.known.size:
            return numbers
        levels = np.zeros((*self.known.shape, numbers.shape[2]))
        np.put_along_axis(levels, rows.hot, 1.0, axis=1)
        return np.concatenate([numbers, levels * self.known[..., None]], axis=1)

    def gaps(self, rows: Rows) -> NDArray[np.bool_]:
        """(repeats, width, rows): missing numbers, and all the levels of an unknown one's cell."""
        gaps = np.isnan(rows.numeric) & (self.factor != 0)[..., None]
        if not self.known.size:
            return gaps
        unknown = ~np.take_along_axis(self.known[..., None], rows.hot, axis=1)
        return np.concatenate([gaps, unknown.repeat(np.diff(self.offsets), axis=1)], axis=1)


class Moments(NamedTuple):
    """Of one class in each repeat."""

    rows: Floats  # (repeats,)
    mean: Floats  # (repeats, width)
    variance: Floats  # as observed
    covariance: Floats  # (repeats, width, width), shrunk


def class_moments(
    values: Floats, labels: Ints, classes: int, columns: np.ndarray, shrinkage: str | float
) -> Iterator[Moments]:
    """From `values` (repeats, width, rows), of which `columns` (repeats,) count as columns."""
    columns = np.maximum(columns, 1)
    for k in range(classes):
        count = (labels == k).sum(axis=1)
        places = np.argsort(labels != k, axis=1, kind="stable")[:, None, : count.max()]
        inside = np.arange(places.shape[2]) < count[:, None, None]
        block = np.take_along_axis(values, places, axis=2) * inside
        mean = block.sum(axis=2) / count[:, None]
        block = (block - mean[..., None]) * inside
        covariance = block @ block.transpose(0, 2, 1) / count[:, None, None]
        variance = diagonal(covariance).copy()
        variance[variance <= (count[:, None] * _ROUNDING * mean) ** 2] = 0.0
        if isinstance(shrinkage, str):
            intensity = _ledoit_wolf(block, covariance, variance, count, columns)
            level = (variance > 0).sum(axis=1) / columns
            target = level[:, None] * np.where(variance > 0, variance, 1.0)
        else:
            intensity = np.full(len(count), shrinkage)
            target = (variance.sum(axis=1) / columns)[:, None]
        covariance *= 1.0 - intensity[:, None, None]
        diagonal(covariance)[:] += intensity[:, None] * target
        yield Moments(count.astype(np.float64), mean, variance, covariance)


def _ledoit_wolf(
    block: Floats, covariance: Floats, variance: Floats, count: np.ndarray, columns: np.ndarray
) -> Floats:
    """Ledoit and Wolf's (2004) intensity, on the class's standardised columns."""
    precision = np.divide(1.0, variance, out=np.zeros_like(variance), where=variance > 0)[:, None]
    fourth = ((precision @ block**2) ** 2).sum(axis=(1, 2)) / count
    squares = ((precision @ covariance**2) * precision).sum(axis=(1, 2))
    noise = np.maximum(fourth - squares, 0.0) / count
    distance = squares - (variance > 0).sum(axis=1) ** 2 / columns
    share = np.divide(noise, distance, out=np.zeros_like(noise), where=distance > 0)
    return np.minimum(share, 1.0)


def diagonal(matrices: np.ndarray) -> Floats:
    """A view that can be written to."""
    return np.einsum("...jj->...j", matrices)


def floor(values: Floats) -> Floats:
    """(repeats, width): what is added to each variance. A constant column gets 1."""
    variance = values.var(axis=2)
    return np.where(variance > _ROUNDING**1.5, FLOOR * variance, 1.0)
