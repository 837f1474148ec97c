"""One learning curve, continued beyond its largest size N.

    log error(n) = level + slope · ((n / N)^-decay − 1) / decay

On logarithmic axes the curve falls by `slope` at N, and that slope fades as n^-decay. With no
decay it is a power law; with any it levels off, as a power law with a floor does. The result is
many plausible continuations, from which every interval is read.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, Self

import numpy as np
from scipy.special import ndtri, softmax

from crosscurve.analysis.intervals import ALPHA, ROW_FACTOR
from crosscurve.data.table import Floats
from crosscurve.engine.scores import Scores

Flaw = Literal["few_sizes", "not_monotone", "poor_fit"]

DRAWS = 1000
MIN_SIZES, MIN_SPAN = 4, 2.5
# Only sizes within this factor of the largest are fitted: smaller ones follow other laws.
WINDOW = 8
# A few sizes say little about the decay, so it has a log-normal prior. These are its quantiles.
_DECAYS = 0.4 * np.exp(0.8 * ndtri((np.arange(40) + 0.5) / 40))
# Errors at nested sizes are far from independent, so a curve counts as this many observations.
_OBSERVATIONS = 4
# No curve follows the formula exactly. These are the standard deviations of the logarithms of the
# future's slope and decay around the fitted ones.
_SLOPE_DRIFT, _DECAY_DRIFT = 0.45, 0.5
# A rise or a misfit must exceed both this many standard errors and this share of the error.
_STANDARD_ERRORS, _SHARE = 3.0, 0.03


@dataclass(frozen=True)
class Curve:
    """Measured errors, with draws of how another table and other splits might have moved them."""

    sizes: Floats
    mean: Floats
    noise: Floats  # (sizes, draws); paired between sizes, and between the learners of one task
    resolution: float  # one error in the whole table

    @classmethod
    def of(cls, sizes: Floats, scores: Scores, metric: int, independent_rows: int) -> Self:
        """The draws are a multiplier bootstrap with the variance that `intervals` gives."""
        usable = np.isfinite(scores.per_repeat[:, metric]).sum(axis=1) > 1
        errors = np.ma.masked_invalid(scores.per_repeat[usable, metric])
        influence = scores.influence[usable, metric].astype(np.float64)
        mean, repeats = errors.mean(axis=1).filled(), errors.count(axis=1)
        spread = (errors - mean[:, None]).filled(0) / np.sqrt(repeats * (repeats - 1))[:, None]
        units = max(influence.shape[1], 2)
        noise = (
            np.sqrt(ROW_FACTOR * units / (units - 1)) * influence @ _normal(0, influence.shape[1])
            + spread @ _normal(1, spread.shape[1])
            + _normal(2, 1) / independent_rows
        )
        return cls(sizes[usable], mean, noise, 1 / independent_rows)

    def tail(self) -> Self:
        kept = self.sizes >= self.sizes.max(initial=0) / WINDOW
        return type(self)(self.sizes[kept], self.mean[kept], self.noise[kept], self.resolution)


@dataclass(frozen=True)
class Continuation:
    """Plausible futures of one curve: each array holds one value for each draw."""

    size: float
    error: Floats
    slope: Floats
    decay: Floats

    def at(self, sizes: Floats) -> Floats:
        """The error, as (sizes, draws)."""
        shape = _shape(sizes[:, None] / self.size, self.decay)
        # A rising future reaches an error of 1 long before this limit.
        return np.minimum(self.error * np.exp(np.minimum(self.slope * shape, 700)), 1)


def extrapolate(curve: Curve, stream: int = 0) -> Continuation | Flaw:
    """Continue the curve, or say why not. Curves with different streams drift independently."""
    curve = curve.tail()
    sizes = curve.sizes
    if len(sizes) < MIN_SIZES or sizes[-1] < MIN_SPAN * sizes[0]:
        return "few_sizes"
    # The resolution keeps the logarithm finite where no row was ever wrong.
    scale = curve.mean + curve.resolution
    logs, noise = np.log(scale), curve.noise / scale[:, None]
    if any(
        _beyond_chance(logs[step] - logs[:step], (noise[step] - noise[:step]).std(axis=1))
        for step in range(1, len(sizes))
    ):
        return "not_monotone"

    # Each size stands for its stretch of the axis, so that dense sizes count no more than sparse,
    # and counts for more the nearer it is to the future.
    weights = np.gradient(np.log(sizes)) * sizes
    weights /= weights.sum()
    shapes = _shape(sizes / sizes[-1], _DECAYS[:, None])
    designs = np.stack([np.ones_like(shapes), shapes], axis=2)  # (decays, sizes, 2)
    solvers = np.linalg.pinv(designs * np.sqrt(weights)[:, None]) * np.sqrt(weights)
    leftovers = np.eye(len(sizes)) - designs @ solvers
    misfits = (leftovers @ logs) ** 2 @ weights
    by_chance = (leftovers[misfits.argmin()] @ noise).var(axis=1) @ weights
    if _beyond_chance(np.sqrt(misfits.min()), np.sqrt(by_chance)):
        return "poor_fit"

    belief = softmax(-_OBSERVATIONS / 2 * np.log(misfits + 1e-12))
    chosen = np.searchsorted(belief.cumsum(), (np.arange(DRAWS) + 0.5) / DRAWS)
    slope = np.einsum("ds,sd->d", solvers[chosen, 1], logs[:, None] + noise)
    slope_drift, decay_drift = _normal(3 + stream, 2)
    return Continuation(
        sizes[-1],
        np.clip(curve.mean[-1] + curve.noise[-1], 0, 1),
        slope * np.exp(_SLOPE_DRIFT * slope_drift),
        _DECAYS[chosen] * np.exp(_DECAY_DRIFT * decay_drift),
    )


def middle_and_bounds(draws: Floats) -> Floats:
    """The median and the interval along the last axis, stacked first."""
    return np.quantile(draws, [0.5, ALPHA / 2, 1 - ALPHA / 2], axis=-1)


def _shape(ratio: Floats, decay: Floats) -> Floats:
    return np.expm1(-decay * np.log(ratio)) / decay


def _beyond_chance(values: Floats, standard_errors: Floats) -> bool:
    return bool((values > np.maximum(_STANDARD_ERRORS * standard_errors, _SHARE)).any())


@lru_cache(maxsize=8)
def _normal(stream: int, count: int) -> Floats:
    """(count, draws), in opposite pairs so that the noise moves no median."""
    half = np.random.default_rng(stream).standard_normal((count, DRAWS // 2))
    return np.stack([half, -half], axis=2).reshape(count, DRAWS)
