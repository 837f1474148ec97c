"""What the network classifiers share: p(x, k) = p(k) · Π p(xⱼ | the parents of xⱼ).

The class has no parents. A cell without a state is summed out.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from graphlib import TopologicalSorter
from typing import Self

import numpy as np
from numpy.typing import NDArray

from crosscurve.data.table import Floats, Ints, Table
from crosscurve.learners.base import Fits, Rows, as_outputs
from crosscurve.learners.network_loops import conditional_tables, log_likelihoods
from crosscurve.learners.states import States


@dataclass
class Graph:
    states: States
    parents: Ints  # (columns, most parents): those that are columns, then −1
    from_class: NDArray[np.bool_]  # (columns,): whether the class is a parent too

    @classmethod
    def of(cls, states: States, parents: Sequence[Sequence[int]], from_class: np.ndarray) -> Self:
        padded = np.full((len(parents), max(map(len, parents), default=0)), -1, np.int32)
        for row, own in zip(padded, parents, strict=True):
            row[: len(own)] = own
        return cls(states, padded, from_class)

    def cells(self) -> NDArray[np.int64]:
        """The number of joint states of each column with its parents among the columns."""
        sizes = self.states.sizes
        # The padding, −1, picks the appended 1.
        return np.append(sizes, 1)[self.parents].prod(axis=1, dtype=np.int64) * sizes

    def families(self) -> list[list[int]]:
        """For each column, its parents among the columns and then itself."""
        return [[*(p for p in own if p >= 0), j] for j, own in enumerate(self.parents.tolist())]


def edges_of(graphs: Sequence[Graph]) -> Ints:
    arcs = []
    for repeat, graph in enumerate(graphs):
        arcs += [(repeat, -1, child) for child in np.flatnonzero(graph.from_class).tolist()]
        arcs += [(repeat, parent, child) for *own, child in graph.families() for parent in own]
    return np.array(arcs, np.int32).reshape(-1, 3)


@dataclass
class Network:
    graph: Graph
    upward: Ints  # the columns, each before its parents
    starts: NDArray[np.int64]  # where each column's rows of `tables` begin
    # (cells, classes). A column's rows are the joint states of its family, its own the fastest.
    tables: Floats
    log_priors: Floats

    @classmethod
    def fit(cls, graph: Graph, codes: Ints, table: Table, rows: Ints, smoothing: float) -> Self:
        sizes, labels, classes = graph.states.sizes, table.labels[rows], len(table.classes)
        starts = np.concatenate([[0], np.cumsum(graph.cells())])
        tables = np.zeros((starts[-1], classes))
        conditional_tables(
            codes, labels, sizes, graph.parents, graph.from_class, starts, smoothing, tables
        )
        order = TopologicalSorter({j: own for *own, j in graph.families()}).static_order()
        upward = np.array([*order][::-1], np.int32)
        counts = np.bincount(labels, minlength=classes)
        return cls(graph, upward, starts, tables, np.log(counts / len(labels)))

    def log_likelihoods(self, codes: Ints) -> Floats:
        """log p(the cells that have states | class): (rows, classes).

        NaN in a row where two parents of one column both need summing out, which no tree has.
        """
        sizes, parents, tables = self.graph.states.sizes, self.graph.parents, self.tables
        return log_likelihoods(
            codes, sizes, parents, self.upward, self.starts, tables, np.log(tables)
        )


@dataclass
class NetworkFits(Fits):
    networks: list[Network]

    def __post_init__(self) -> None:
        self.status = np.zeros(len(self.networks), np.uint8)

    def scores(self, rows: Rows) -> Floats:
        joint = [
            (self._log_likelihoods(own, own.graph.states.of(rows, r)) + own.log_priors).T
            for r, own in enumerate(self.networks)
        ]
        return np.ascontiguousarray(as_outputs(np.stack(joint), axis=1))

    def edges(self) -> Ints:
        return edges_of([network.graph for network in self.networks])

    def _log_likelihoods(self, network: Network, codes: Ints) -> Floats:
        return network.log_likelihoods(codes)
