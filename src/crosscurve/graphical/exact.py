"""Exact queries by variable elimination. `codes` is rows × variables, with `GAP` where hidden."""

import numpy as np

from crosscurve.graphical.buckets import passes
from crosscurve.graphical.factors import Beliefs, FactorGraph, Scope, refuse_impossible


def log_partition(graph: FactorGraph, codes: np.ndarray) -> np.ndarray:
    """log Σ weight over the assignments that agree with each row; −∞ if it is impossible."""
    totals = np.empty(len(codes))
    for rows, buckets in passes(graph, codes):
        buckets.sum_out(range(len(buckets.order)))
        totals[rows] = buckets.log_total
    return totals


def log_joint(graph: FactorGraph, codes: np.ndarray, variables: Scope) -> np.ndarray:
    """The same sum for each joint state of `variables`: rows × one axis for each of them."""
    parts = []
    for rows, buckets in passes(graph, codes, variables, together=True):
        first = len(buckets.order) - len(variables)
        buckets.sum_out(range(first))
        clique = buckets.order[first]
        left = (table for bucket in buckets.waiting[first:] for table in bucket)
        table = buckets.product(clique, left) + buckets.log_total
        parts.append((rows, table.transpose([-1, *map(clique.index, variables)])))
    # Made only now, when its size is known to be within the limit.
    joint = np.empty((len(codes), *(graph.sizes[v] for v in variables)))
    for rows, table in parts:
        joint[rows] = table
    return joint


def marginals(graph: FactorGraph, codes: np.ndarray) -> Beliefs:
    """Every variable's posterior, from one pass forward and one back."""
    count, starts = len(codes), graph.starts
    found = np.zeros((count, starts[-1]))
    totals, operations = np.empty(count), np.empty(count, np.int64)
    for rows, buckets in passes(graph, codes):
        buckets.sum_out(range(len(buckets.order)), keep=True)
        buckets.calibrate()
        for v in range(len(graph.sizes)):
            if v in buckets.turn:
                found[rows, starts[v] : starts[v + 1]] = buckets.posterior((v,)).T
            else:
                found[rows, starts[v] + buckets.codes[:, v]] = 1.0
        totals[rows], operations[rows] = buckets.log_total, buckets.operations
    refuse_impossible(totals)
    return Beliefs(found, totals, operations, np.ones(count, np.int64), np.ones(count, bool))


def expected_counts(
    graph: FactorGraph, codes: np.ndarray, weights: np.ndarray
) -> tuple[list[np.ndarray], np.ndarray]:
    """How often the weighted rows meet each cell of each table, and their `log_partition`."""
    counts = [np.zeros(table.shape) for table in graph.tables]
    totals = np.empty(len(codes))
    for rows, buckets in passes(graph, codes):
        buckets.sum_out(range(len(buckets.order)), keep=True)
        buckets.calibrate()
        totals[rows] = buckets.log_total
        for scope, count in zip(graph.scopes, counts, strict=True):
            hidden, seen = buckets.split(scope)
            shares = weights[rows] * (buckets.posterior(hidden) if hidden else 1.0)
            view = count.transpose([scope.index(v) for v in seen + hidden])
            if seen:
                at = tuple(buckets.codes[:, v] for v in seen)
                np.add.at(view, at, np.moveaxis(shares, -1, 0))
            else:
                view += shares.sum(axis=-1)
    refuse_impossible(totals)
    return counts, totals


def most_probable(graph: FactorGraph, codes: np.ndarray, variables: Scope = ()) -> np.ndarray:
    """`codes` with the likeliest joint state of `variables`, the rest summed out; or of all."""
    best, totals = codes.copy(), np.empty(len(codes))
    for rows, buckets in passes(graph, codes, variables):
        steps = range(len(buckets.order))
        first = len(steps) - len(variables) if variables else 0
        buckets.sum_out(steps[:first])
        buckets.max_out(steps[first:])
        filled = buckets.codes.copy()
        for step in reversed(steps[first:]):
            filled[:, buckets.order[step][0]] = buckets.kept_at(step, filled)
        best[rows], totals[rows] = filled, buckets.log_total
    refuse_impossible(totals)
    return best


def sample(
    graph: FactorGraph, codes: np.ndarray, draws: int, random: np.random.Generator
) -> np.ndarray:
    """Independent draws from each row's posterior: rows × draws × variables."""
    uniforms = random.random((len(codes), draws, len(graph.sizes)))
    drawn, totals = np.empty(uniforms.shape, np.int64), np.empty(len(codes))
    for rows, buckets in passes(graph, codes):
        buckets.sum_out(range(len(buckets.order)), keep=True)
        filled = np.tile(buckets.codes, (draws, 1))
        for step in reversed(range(len(buckets.order))):
            v = buckets.order[step][0]
            filled[:, v] = pick(buckets.kept_at(step, filled), uniforms[rows, :, v].T.ravel())
        drawn[rows] = filled.reshape(draws, len(rows), -1).swapaxes(0, 1)
        totals[rows] = buckets.log_total
    refuse_impossible(totals)
    return drawn


def pick(probabilities: np.ndarray, uniforms: np.ndarray) -> np.ndarray:
    """One state for each column of states × draws."""
    below = probabilities.cumsum(axis=0)
    return (below[:-1] <= uniforms * below[-1]).sum(axis=0)
