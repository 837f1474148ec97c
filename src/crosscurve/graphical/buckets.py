"""Bucket elimination for many rows at once (Dechter 1999).

A table holds logs, so nothing underflows. Its axes are its variables in the order that they are
eliminated, and then the rows, whose axis has length one while no evidence has touched the table.
"""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from math import prod
from typing import Any

import numpy as np

from crosscurve.graphical.factors import GAP, FactorGraph, Scope, TreewidthError, log_of
from crosscurve.graphical.ordering import cells, cliques

_CELLS_AT_ONCE = 1 << 22
_OVERHEAD_CELLS = 5_000  # A pass spends about as long on each factor as on this many cells.
_Table = tuple[Scope, np.ndarray]


class Buckets:
    """One pass over some rows. Variables outside `order` must be observed in all of them."""

    def __init__(self, graph: FactorGraph, codes: np.ndarray, order: tuple[Scope, ...]) -> None:
        self.graph, self.codes, self.order = graph, codes, order
        self.turn = {clique[0]: step for step, clique in enumerate(order)}
        self.waiting: list[list[_Table]] = [[] for _ in order]
        self.log_total = np.zeros(len(codes))
        self.operations = 0
        # For each step, its variable's distribution or best state, given the rest of the clique.
        self.kept: dict[int, np.ndarray] = {}
        for scope, table in zip(graph.scopes, graph.tables, strict=True):
            self._file(*self._observe(scope, table))
        for v in np.flatnonzero((codes != GAP).any(axis=0)).tolist():
            if v in self.turn:
                other = np.arange(graph.sizes[v])[:, None] != codes[:, v]
                self._file((v,), np.where(other & (codes[:, v] != GAP), -np.inf, 0.0))

    def split(self, scope: Scope) -> tuple[Scope, Scope]:
        """Its hidden variables in their order, and its observed ones."""
        hidden = sorted((v for v in scope if v in self.turn), key=self.turn.__getitem__)
        return tuple(hidden), tuple(v for v in scope if v not in self.turn)

    def _observe(self, scope: Scope, table: np.ndarray) -> _Table:
        hidden, seen = self.split(scope)
        table = table.transpose([scope.index(v) for v in hidden + seen])
        if not seen:
            return hidden, table[..., None]
        at: list[Any] = [..., *(self.codes[:, v] for v in seen)]
        return hidden, np.ascontiguousarray(table[tuple(at)])

    def _file(self, scope: Scope, table: np.ndarray) -> None:
        if scope:
            self.waiting[self.turn[scope[0]]].append((scope, table))
        else:
            self.log_total += table

    def product(self, clique: Scope, tables: Iterable[_Table]) -> np.ndarray:
        sizes = self.graph.sizes
        total = np.zeros([1] * (len(clique) + 1))
        # Small tables first, so that few of the sums are as large as the clique.
        for scope, table in sorted(tables, key=lambda pair: len(pair[0])):
            total = total + table.reshape([*(sizes[v] if v in scope else 1 for v in clique), -1])
            self.operations += prod(total.shape[:-1])
        shape = (*(sizes[v] for v in clique), total.shape[-1])
        return total if total.shape == shape else np.broadcast_to(total, shape).copy()

    def _take(self, step: int) -> np.ndarray:
        table = self.product(self.order[step], self.waiting[step])
        self.waiting[step] = []
        self.operations += prod(table.shape[:-1])
        return table

    def sum_out(self, steps: Iterable[int], keep: bool = False) -> None:
        for step in steps:
            table = self._take(step)
            peak = table.max(axis=0)
            peak[peak == -np.inf] = 0.0
            table -= peak
            total = np.exp(table, out=table).sum(axis=0)
            self._file(self.order[step][1:], log_of(total) + peak)
            if keep:
                # A total is at least one, unless all its terms are zero.
                self.kept[step] = np.divide(table, np.maximum(total, 1.0), out=table)

    def max_out(self, steps: Iterable[int]) -> None:
        for step in steps:
            table = self._take(step)
            self.kept[step] = table.argmax(axis=0)
            self._file(self.order[step][1:], table.max(axis=0))

    def kept_at(self, step: int, codes: np.ndarray) -> np.ndarray:
        """What `step` kept, at each row's states of the variables eliminated after it."""
        table = self.kept[step]
        rows = np.arange(len(codes)) % table.shape[-1]
        at: list[Any] = [..., *(codes[:, v] for v in self.order[step][1:]), rows]
        return table[tuple(at)]

    def calibrate(self) -> None:
        """Turn each kept conditional into its clique's posterior, from the last step back."""
        for step in reversed(range(len(self.order))):
            if rest := self.order[step][1:]:
                self.kept[step] = self.kept[step] * self.posterior(rest)
                self.operations += prod(self.kept[step].shape[:-1])

    def posterior(self, scope: Scope) -> np.ndarray:
        """Of ordered variables that share a clique. It needs `calibrate`."""
        step = self.turn[scope[0]]
        others = tuple(axis for axis, v in enumerate(self.order[step]) if v not in scope)
        self.operations += prod(self.kept[step].shape[:-1])
        return self.kept[step].sum(axis=others)


def passes(
    graph: FactorGraph, codes: np.ndarray, last: Scope = (), together: bool = False
) -> Iterator[tuple[np.ndarray, Buckets]]:
    """Groups of rows that fit in memory, each with its buckets.

    The variables in `last` are eliminated last, and share a clique if `together`.
    """
    scopes = (*graph.scopes, last) if together else graph.scopes
    # A variable of one state is as good as observed.
    codes = np.where(np.array(graph.sizes) == 1, 0, codes)
    gaps = codes == GAP
    gaps[:, list(last)] = True
    for rows, order in _plans(graph.sizes, scopes, gaps, last):
        most = max(1, _CELLS_AT_ONCE // max(1, cells(graph.sizes, order)))
        for start in range(0, len(rows), most):
            some = rows[start : start + most]
            yield some, Buckets(graph, codes[some], order)


def _plans(
    sizes: tuple[int, ...], scopes: tuple[Scope, ...], gaps: np.ndarray, last: Scope
) -> list[tuple[np.ndarray, tuple[Scope, ...]]]:
    """One order for all rows, unless their gaps together are far costlier than each row's own."""

    def plan(rows: np.ndarray) -> tuple[np.ndarray, tuple[Scope, ...]]:
        hidden = tuple(np.flatnonzero(gaps[rows].any(axis=0)).tolist())
        return rows, cliques(sizes, scopes, hidden, last)

    shared = []
    with suppress(TreewidthError):
        shared.append(plan(np.arange(len(gaps))))
        if cells(sizes, shared[0][1]) <= _OVERHEAD_CELLS * len(scopes):
            return shared
    patterns, which = np.unique(gaps, axis=0, return_inverse=True)
    try:
        return [plan(np.flatnonzero(which.ravel() == p)) for p in range(len(patterns))]
    except TreewidthError:
        if shared:  # Orders are found greedily, so fewer gaps can get a worse one.
            return shared
        raise
