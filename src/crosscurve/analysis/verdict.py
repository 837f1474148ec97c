"""Who is ahead at which sizes, and where that changes."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from crosscurve.analysis.intervals import ALPHA, Estimate
from crosscurve.data.table import Floats, Table
from crosscurve.engine.schedule import Schedule, class_sequence

Side = Literal["generative", "discriminative"]
Verdict = Literal["crosses", "generative", "discriminative", "undecided"]

# Below these the intervals cover too rarely.
MIN_ROWS_A_CLASS = 5
MIN_ROWS, MIN_GROUPS = 30, 10
# Half of the error rate goes to the largest size, where most decisions are made.
ALPHA_AT_LARGEST = ALPHA / 2


@dataclass(frozen=True)
class Crossing:
    """A change of lead. A bound is None where that side's lead is not established."""

    size: float
    low: float | None
    high: float | None
    ahead_after: Side

    @property
    def established(self) -> bool:
        return self.low is not None and self.high is not None


@dataclass(frozen=True)
class Judgement:
    band: tuple[Floats, Floats]  # holds at all judged sizes at once; NaN at the others
    leads: list[Side | None]  # at each size, where established
    crossings: list[Crossing]

    @property
    def verdict(self) -> Verdict:
        sides = {side for side in self.leads if side}
        return "crosses" if len(sides) == 2 else sides.pop() if sides else "undecided"

    @property
    def crossover(self) -> Crossing | None:
        """The last established crossing, or else the last that is open on one side."""
        candidates = [c for c in self.crossings if c.established] or self.crossings
        return candidates[-1] if candidates else None


def judged_sizes(table: Table, schedule: Schedule) -> NDArray[np.bool_]:
    """The sizes with enough rows of each class for a verdict.

    A class too rare ever to have enough does not hold back a verdict among the others.
    """
    sequence, classes = class_sequence(table), len(table.classes)
    counts = np.array([np.bincount(sequence[:size], minlength=classes) for size in schedule.sizes])
    enough = counts >= MIN_ROWS_A_CLASS
    too_few = len(table) < MIN_ROWS or table.independent_rows < MIN_GROUPS
    if too_few or enough[-1].sum() < 2:
        return np.zeros(len(schedule.sizes), bool)
    return np.asarray(enough[:, enough[-1]].all(axis=1))


def judge(sizes: Floats, gap: Estimate, judged: NDArray[np.bool_]) -> Judgement:
    """Judge `gap`, the generative learner's loss less the discriminative one's."""
    judged = judged & np.isfinite(gap.mean)
    alphas = np.full(len(sizes), (ALPHA - ALPHA_AT_LARGEST) / max(judged[:-1].sum(), 1))
    alphas[-1] = ALPHA_AT_LARGEST
    low, high = (np.where(judged, bound, np.nan) for bound in gap.interval(alphas))
    signs = (low > 0).astype(int) - (high < 0)
    crossings = _crossings(*(values[judged] for values in (sizes, gap.mean, low, high, signs)))
    return Judgement((low, high), [_side(sign) if sign else None for sign in signs], crossings)


def zeros(sizes: Floats, values: Floats) -> list[float]:
    """Where a curve changes sign, interpolated on the logarithm of the size."""
    logs, heights = np.log(sizes[values != 0]), values[values != 0]
    return [
        float(np.exp(logs[i] + (logs[i + 1] - logs[i]) * before / (before - after)))
        for i, (before, after) in enumerate(pairwise(heights))
        if before * after < 0
    ]


def _side(sign: int) -> Side:
    return "discriminative" if sign > 0 else "generative"


def _crossings(
    sizes: Floats, mean: Floats, low: Floats, high: Floats, signs: np.ndarray
) -> list[Crossing]:
    """Each change of lead. Its interval is the run of sizes where the band holds zero."""
    established = np.flatnonzero(signs)
    if not established.size:
        return []
    crossings = []
    # At either end the mean may show a lead that the band does not establish.
    for first, last in pairwise(sorted({0, *established, len(sizes) - 1})):
        if mean[first] * mean[last] >= 0:
            continue
        span = slice(first, last + 1)
        before, after = (high, low) if mean[last] > 0 else (low, high)
        points = zeros(sizes[span], mean[span])
        crossings.append(
            Crossing(
                points[len(points) // 2],
                zeros(sizes[span], before[span])[0] if signs[first] else None,
                zeros(sizes[span], after[span])[-1] if signs[last] else None,
                _side(np.sign(mean[last])),
            )
        )
    return crossings
