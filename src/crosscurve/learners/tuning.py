"""A penalty chosen by cross-validation inside each training subset."""

from collections.abc import Iterator, Sequence

import numpy as np

from crosscurve.config.learners import SoftmaxSpec
from crosscurve.data.table import Floats, Ints, Table
from crosscurve.learners.base import UNUSABLE, Rows, log_probabilities
from crosscurve.learners.linear import LinearFits
from crosscurve.learners.regression import WarmStarted

# Strongest first: each fit starts the next, and a tie goes to the simpler model.
PENALTIES = tuple(10.0 ** np.arange(3, -2.1, -0.5))
FOLDS = 5


def fits_along(
    spec: SoftmaxSpec, table: Table, labels: Ints, orders: Ints, sizes: Sequence[int], outputs: int
) -> Iterator[LinearFits]:
    """The fits of each size, at the penalty that `spec` names or asks to have chosen."""
    if spec.penalty == "cv":
        return (_tuned(spec, table, labels, orders[:, :size], outputs) for size in sizes)
    path, penalty = WarmStarted(spec, table, labels, orders, outputs), spec.penalty
    return (path.fit(size, penalty) for size in sizes)


def _tuned(spec: SoftmaxSpec, table: Table, labels: Ints, orders: Ints, outputs: int) -> LinearFits:
    best = _held_out_losses(spec, table, labels, orders, outputs).argmin(axis=0)
    fits = LinearFits.zeros(table, len(orders), outputs)
    for choice in np.unique(best):
        path = WarmStarted(spec, table, labels, orders[best == choice], outputs)
        part = path.fit(orders.shape[1], PENALTIES[choice])
        fits.status[best == choice] = part.status
        for whole, piece in zip(fits.arrays, part.arrays, strict=True):
            whole[best == choice] = piece
    return fits


def _held_out_losses(
    spec: SoftmaxSpec, table: Table, labels: Ints, orders: Ints, outputs: int
) -> Floats:
    """The log loss summed over the folds, (penalties, repeats)."""
    # Dealing rows out in order of class makes the folds stratified.
    by_class = np.take_along_axis(orders, labels[orders].argsort(axis=1, kind="stable"), axis=1)
    folds = np.arange(orders.shape[1]) % FOLDS
    losses = np.zeros((len(PENALTIES), len(orders)))
    for fold in np.unique(folds):
        train, held = np.ascontiguousarray(by_class[:, folds != fold]), by_class[:, folds == fold]
        path, rows = WarmStarted(spec, table, labels, train, outputs), Rows.of(table, held)
        # No penalty can help with a class that the other folds lack.
        known = np.array([np.isin(labels[h], labels[t]) for h, t in zip(held, train, strict=True)])
        for loss, penalty in zip(losses, PENALTIES, strict=True):
            fits = path.fit(train.shape[1], penalty)
            logs = log_probabilities(np.nan_to_num(fits.scores(rows)).swapaxes(1, 2))
            own = np.take_along_axis(logs, labels[held][..., None], axis=2)[..., 0]
            loss += np.where(fits.status & UNUSABLE, np.inf, -own.sum(axis=1, where=known))
    return losses
