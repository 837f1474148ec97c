"""Losses for each test row, whose mean over the rows is the metric.

Balanced error and AUC are not sums over rows. For them a row's value is the metric plus that
row's influence on it (for AUC, DeLong's placement value), so one interval serves all metrics.
"""

from collections.abc import Sequence

import numpy as np

from crosscurve.compiled import kernel, loop
from crosscurve.config.study import METRICS, Metric
from crosscurve.data.table import Floats, Ints

NEED_PROBABILITIES = ("log_loss", "brier")
# scikit-learn clips probabilities at machine precision; one certain mistake costs this much.
MAX_LOG_LOSS = -np.log(np.finfo(np.float64).eps)
# Scores this close are tied, and a tie costs what guessing among the tied classes would.
_TIE = 1e-12
_ERROR, _LOG_LOSS, _BRIER, _BALANCED_ERROR, _AUC = range(len(METRICS))


def slots_for(metrics: Sequence[Metric]) -> Ints:
    """Where `row_losses` writes each of `METRICS`; −1 for one that is not wanted."""
    return np.array([metrics.index(m) if m in metrics else -1 for m in METRICS], np.int32)


def log_probabilities(scores: Floats) -> Floats:
    """(…, outputs) → (…, classes)."""
    if scores.shape[-1] == 1:
        scores = np.concatenate([np.zeros_like(scores), scores], axis=-1)
    shifted = scores - scores.max(axis=-1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=-1, keepdims=True))


@kernel
def row_losses(scores: Floats, truth: Ints, slots: Ints, losses: Floats) -> None:
    """Fill `losses` (metrics, rows) from `scores` (rows, outputs)."""
    count, outputs = scores.shape
    errors = losses[slots[_ERROR]]
    _errors(scores, truth, errors)
    if slots[_BALANCED_ERROR] >= 0:
        _balance(errors, truth, max(outputs, 2), losses[slots[_BALANCED_ERROR]])
    log_loss, brier, auc = slots[_LOG_LOSS], slots[_BRIER], slots[_AUC]
    if log_loss < 0 and brier < 0 and auc < 0:
        return

    ranked = np.empty((outputs, count))
    for i in range(count):
        if outputs == 1:
            margin = (2.0 * truth[i] - 1.0) * scores[i, 0]
            tail = np.exp(-abs(margin))
            surprise = np.log(1.0 + tail) + max(-margin, 0.0)
            squared = ((tail if margin > 0 else 1.0) / (1.0 + tail)) ** 2
            ranked[0, i] = scores[i, 0]
        else:
            top, total, squares, own = scores[i, 0], 0.0, 0.0, 0.0
            for c in range(1, outputs):
                top = max(top, scores[i, c])
            for c in range(outputs):
                weight = np.exp(max(scores[i, c] - top, -300.0))
                total += weight
                squares += weight * weight
                own = weight if c == truth[i] else own
            log_total = np.log(total)
            surprise = log_total + (top - scores[i, truth[i]])
            squared = squares / total**2 - 2.0 * own / total + 1.0
            if auc >= 0:
                for c in range(outputs):
                    ranked[c, i] = (scores[i, c] - top) - log_total
        if log_loss >= 0:
            losses[log_loss, i] = min(surprise, MAX_LOG_LOSS)
        if brier >= 0:
            losses[brier, i] = squared
    if auc >= 0:
        _auc(ranked, truth, losses[auc])


@loop
def _errors(scores: Floats, truth: Ints, errors: Floats) -> None:
    count, outputs = scores.shape
    if outputs == 1:
        for i in range(count):
            margin = (2.0 * truth[i] - 1.0) * scores[i, 0]
            errors[i] = 0.5 * (margin < -_TIE) + 0.5 * (margin <= _TIE)
        return
    for i in range(count):
        own, above, level = scores[i, truth[i]], 0, 0
        for c in range(outputs):
            above += scores[i, c] - own > _TIE
            level += scores[i, c] - own >= -_TIE
        errors[i] = 1.0 if above else 1.0 - 1.0 / level


@kernel
def _balance(errors: Floats, truth: Ints, classes: int, values: Floats) -> None:
    """The mean of the error rates of the classes that occur."""
    rows, wrong = np.zeros(classes), np.zeros(classes)
    for i, k in enumerate(truth):
        rows[k] += 1.0
        wrong[k] += errors[i]
    present, total = 0, 0.0
    for k in range(classes):
        if rows[k]:
            present += 1
            total += wrong[k] / rows[k]
    for i, k in enumerate(truth):
        values[i] = (total + (errors[i] - wrong[k] / rows[k]) * len(truth) / rows[k]) / present


@loop
def _count_below(ordered: Floats, value: float) -> int:
    start, length = 0, len(ordered)
    while length > 1:
        half = length // 2
        start += half * (ordered[np.uint64(start + half - 1)] < value)
        length -= half
    return start + (ordered[start] < value)


@kernel
def _auc(ranked: Floats, truth: Ints, values: Floats) -> None:
    """The mean over classes of the AUC of one against the rest; ½ where there is no rest."""
    outputs, count = ranked.shape
    values[:count] = 0.0
    inside = np.empty(count)
    below, not_above = np.empty(count, np.int64), np.empty(count, np.int64)
    scored = 0
    for c in range(outputs):
        k, members = 1 if outputs == 1 else c, 0
        for i in range(count):
            if truth[i] == k:
                inside[members] = ranked[c, i]
                members += 1
        others = count - members
        if members == 0 or others == 0:
            continue
        ordered = inside[:members]
        ordered.sort()
        run_end = np.full(members, members)
        for place in range(members - 2, -1, -1):
            tied = ordered[place] == ordered[place + 1]
            run_end[place] = run_end[place + 1] if tied else place + 1
        # beaten[p]: the other rows that the member in place p outranks, ties counting half.
        beaten, area = np.zeros(members + 1), 0.0
        for i in range(count):
            place = _count_below(ordered, ranked[c, i])
            tied = place < members and ordered[place] == ranked[c, i]
            below[i], not_above[i] = place, run_end[place] if tied else place
            if truth[i] != k:
                beaten[below[i]] += 0.5
                beaten[not_above[i]] += 0.5
        for place in range(members):
            beaten[place + 1] += beaten[place]
            area += beaten[place] / (members * others)
        for i in range(count):
            if truth[i] == k:
                influence = (beaten[below[i]] / others - area) / members
            else:
                influence = (1.0 - 0.5 * (below[i] + not_above[i]) / members - area) / others
            values[i] += area + count * influence
        scored += 1
    for i in range(count):
        values[i] = values[i] / scored if scored else 0.5
