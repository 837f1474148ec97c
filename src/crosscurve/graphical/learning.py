"""Parameters from rows of state numbers, which may have gaps."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from crosscurve.graphical import exact
from crosscurve.graphical.factors import GAP, FactorGraph, Scope, log_of


@dataclass
class Learned:
    tables: list[np.ndarray]
    history: list[float]  # the penalised log-likelihood after each step
    converged: bool


def conditional_tables(
    sizes: tuple[int, ...],
    families: tuple[Scope, ...],
    codes: np.ndarray,
    smoothing: float,
    iterations: int,
    tolerance: float,
    random: np.random.Generator,
) -> Learned:
    """p(last variable | the others) for each family: by counting, or by EM if there are gaps.

    Each step raises Σ log p(observed cells) + smoothing · Σ log θ.
    """
    whole = (codes != GAP).all(axis=1)
    counted = [_count(sizes, family, codes[whole]) for family in families]
    partial, weights = np.unique(codes[~whole], axis=0, return_counts=True)

    def expect(tables: list[np.ndarray]) -> tuple[list[np.ndarray], float]:
        graph = FactorGraph(sizes, families, tuple(map(log_of, tables)))
        expected, totals = exact.expected_counts(graph, partial, weights)
        objective = weights @ totals
        for logs, count in zip(graph.tables, counted, strict=True):
            used = count + smoothing > 0
            objective += (count + smoothing)[used] @ logs[used]
        steps = zip(counted, expected, strict=True)
        return [_shares(count + more + smoothing) for count, more in steps], float(objective)

    if whole.all():
        tables = [_shares(count + smoothing) for count in counted]
        return Learned(tables, [expect(tables)[1]], True)
    # The noise tells apart the states of a variable that is never observed.
    starts = [_count(sizes, family, codes) for family in families]
    tables = [_shares(count + 0.1 + random.exponential(size=count.shape)) for count in starts]
    following, last = expect(tables)
    history: list[float] = []
    while len(history) < iterations:
        tables = following
        following, objective = expect(tables)
        history.append(objective)
        if objective - last <= tolerance * len(codes):
            return Learned(tables, history, True)
        last = objective
    return Learned(tables, history, False)


def _count(sizes: tuple[int, ...], scope: Scope, codes: np.ndarray) -> np.ndarray:
    """Among the rows in which all of `scope` is observed."""
    counts, own = np.zeros([sizes[v] for v in scope]), codes[:, scope]
    cells = np.ravel_multi_index(tuple(own[(own != GAP).all(axis=1)].T), counts.shape)
    return counts + np.bincount(cells, minlength=counts.size).reshape(counts.shape)


def _shares(counts: np.ndarray) -> np.ndarray:
    counts = np.where(counts.any(axis=-1, keepdims=True), counts, 1.0)
    return counts / counts.sum(axis=-1, keepdims=True)


def log_potentials(
    sizes: tuple[int, ...],
    groups: Sequence[Sequence[Scope]],
    codes: np.ndarray,
    given: Scope,
    penalty: float,
    iterations: int,
    tolerance: float,
    random: np.random.Generator,
) -> Learned:
    """One table for each group of scopes, raising Σ log p(row | given) − penalty · |θ|² / 2.

    The gradient is the cells' expected counts given the rows, less those given `given` alone.
    L-BFGS scales the steps along it.
    """
    from scipy.optimize import minimize

    shapes = [tuple(sizes[v] for v in group[0]) for group in groups]
    ends = np.cumsum([np.prod(shape) for shape in shapes])
    scopes = tuple(scope for group in groups for scope in group)
    owners = [g for g, group in enumerate(groups) for _ in group]
    conditions = np.where(np.isin(np.arange(len(sizes)), given), codes, GAP)
    sides = [np.unique(rows, axis=0, return_counts=True) for rows in (conditions, codes)]

    def unpack(flat: np.ndarray) -> list[np.ndarray]:
        return list(map(np.reshape, np.split(flat, ends[:-1]), shapes))

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        tables, gradient = unpack(flat), penalty * flat
        graph = FactorGraph(sizes, scopes, tuple(tables[g] for g in owners))
        value, parts = penalty * (flat @ flat) / 2, unpack(gradient)
        for sign, (rows, weights) in zip((1, -1), sides, strict=True):
            counts, totals = exact.expected_counts(graph, rows, weights)
            value += sign * (weights @ totals)
            for g, count in zip(owners, counts, strict=True):
                parts[g] += sign * count
        return float(value) / len(codes), gradient / len(codes)

    history: list[float] = []
    # From zero, the states of a variable that is never observed would stay alike.
    latent = (codes == GAP).all(axis=0).any()
    result = minimize(
        loss,
        random.normal(0, 0.5, ends[-1]) if latent else np.zeros(ends[-1]),
        jac=True,
        method="L-BFGS-B",
        callback=lambda intermediate_result: history.append(-len(codes) * intermediate_result.fun),
        options={"maxiter": iterations, "gtol": tolerance, "ftol": 1e-14},
    )
    steepest = np.abs(result.jac).max()
    history = [*map(float, history or [-len(codes) * result.fun])]
    return Learned(unpack(result.x), history, bool(result.success or steepest <= tolerance))
