"""Rising maps from scores to probabilities, fitted to many sets of rows at once.

Each set is iterated until it alone has converged, so its answer does not depend on the others.
`used` marks the rows that are not padding.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from crosscurve.data.table import Floats, Ints

Marks = NDArray[np.bool_]

# Per typical score. A slope of 0 would lose the ranking, and a negative one is nearly always noise.
_LEAST_SLOPE = 1e-3
_TOLERANCE, _MOST_STEPS = 1e-7, 100


def _unit(sizes: Floats, shares: Floats) -> Floats:
    mean = (sizes * shares).sum(axis=1)
    return np.where(mean > 0, mean, 1.0)


def inverse_temperatures(scores: Floats, labels: Ints, used: Marks) -> Floats:
    """The β > 0 of least log loss for softmax(β · scores), from (sets, classes, rows).

    By Laplace's rule of succession, 1 / (rows + 2) of each label goes to its best rival.
    Otherwise rows that are all classed rightly would send β to infinity.
    """
    count = used.sum(axis=1, keepdims=True)
    shares, doubt = used / np.maximum(count, 1), 1 / (count + 2)
    scores = scores - scores.max(axis=1, keepdims=True)
    unit = _unit(-scores.min(axis=1), shares)
    scores /= unit[:, None, None]
    own = labels[:, None] == np.arange(scores.shape[1])[:, None]
    rival = np.where(own, -np.inf, scores).max(axis=1)
    wanted = (((1 - doubt) * (scores * own).sum(axis=1) + doubt * rival) * shares).sum(axis=1)

    # The mean score expected under the model rises with β: Newton's method, inside a bracket.
    beta, low, high = (np.full(len(scores), x) for x in (1.0, _LEAST_SLOPE, np.inf))
    active = np.arange(len(scores))
    for _ in range(_MOST_STEPS):
        s, b = scores[active], beta[active]
        p = np.exp(b[:, None, None] * s)
        total = p.sum(axis=1)
        p *= s
        mean = p.sum(axis=1) / total
        gap = (mean * shares[active]).sum(axis=1) - wanted[active]
        curvature = (((p * s).sum(axis=1) / total - mean**2) * shares[active]).sum(axis=1)
        low[active] = lower = np.where(gap <= 0, b, low[active])
        high[active] = upper = np.where(gap >= 0, b, high[active])
        newton = b - gap / np.maximum(curvature, 1e-100)
        inside = (lower <= newton) & (newton <= upper)
        beta[active] = np.where(inside, newton, np.sqrt(lower * upper))
        if not len(active := active[np.abs(beta[active] - b) > _TOLERANCE * b]):
            break
    return beta / unit


def platt(scores: Floats, happened: Marks, used: Marks) -> tuple[Floats, Floats]:
    """The slope and the intercept of σ(slope · score + intercept), from (sets, rows).

    The targets are Platt's (1999): (n₊ + 1) / (n₊ + 2) and 1 / (n₋ + 2), which keep them finite.
    """
    count, hits = used.sum(axis=1, keepdims=True), (happened & used).sum(axis=1, keepdims=True)
    targets = np.where(happened, (hits + 1) / (hits + 2), 1 / (count - hits + 2))
    shares = used / np.maximum(count, 1)
    centre = (scores * shares).sum(axis=1)
    x = scores - centre[:, None]
    unit = _unit(np.abs(x), shares)
    x /= unit[:, None]
    flat = logit(np.where(count[:, 0] > 0, (targets * shares).sum(axis=1), 0.5))
    weights = np.stack([np.zeros_like(flat), flat], axis=1)

    def loss(sets: np.ndarray, at: Floats) -> Floats:
        z = at[:, :1] * x[sets] + at[:, 1:]
        softplus = np.maximum(z, 0) + np.log1p(np.exp(-np.abs(z)))
        return ((softplus - targets[sets] * z) * shares[sets]).sum(axis=1)

    # The loss is convex, so the best slope is positive only if it falls that way from 0.
    active = np.flatnonzero((x * (targets - expit(flat)[:, None]) * shares).sum(axis=1) > 1e-12)
    losses = loss(active, weights[active])
    for _ in range(_MOST_STEPS):
        start = weights[active]
        step = _newton_step(x[active], targets[active], shares[active], start)
        new = loss(active, start - step)
        while (worse := new > losses + 1e-12).any():
            step[worse] /= 2
            new[worse] = loss(active[worse], (start - step)[worse])
        weights[active] = start - step
        # Convergence is quadratic: what is left is about the square of the last step.
        moving = np.abs(step).max(axis=1) ** 2 > _TOLERANCE
        active, losses = active[moving], new[moving]
        if not len(active):
            break
    slope = np.maximum(weights[:, 0], _LEAST_SLOPE) / unit
    return slope, weights[:, 1] - slope * centre


def _newton_step(x: Floats, targets: Floats, shares: Floats, weights: Floats) -> Floats:
    p = expit(weights[:, :1] * x + weights[:, 1:])
    residual, variance = (p - targets) * shares, p * (1 - p) * shares
    g, h = (residual * x).sum(axis=1), residual.sum(axis=1)
    a, b, c = (part.sum(axis=1) for part in (variance * x * x, variance * x, variance))
    a, c = a + 1e-12, c + 1e-12
    return np.stack([c * g - b * h, a * h - b * g], axis=1) / (a * c - b * b)[:, None]


def isotonic(scores: Floats, happened: Marks) -> tuple[Floats, Floats]:
    """The corners of the best rising map from one set's scores to shares that came true.

    Each step gets one more row, of the overall share, so that none is at 0 or 1.
    """
    from scipy.optimize import isotonic_regression  # slow to import, and not needed to predict

    values, index, counts = np.unique(scores, return_inverse=True, return_counts=True)
    steps = isotonic_regression(np.bincount(index, happened) / counts, weights=counts)
    first, last, rows = steps.blocks[:-1], steps.blocks[1:] - 1, steps.weights
    shares = (steps.x[first] * rows + happened.mean()) / (rows + 1)
    rising = isotonic_regression(shares, weights=rows + 1).x
    return np.stack([values[first], values[last]], axis=1).ravel(), rising.repeat(2)
