"""Markov networks, whose factors may share tables."""

from collections.abc import Iterable, Mapping
from typing import Any, Self

import numpy as np
import pandas as pd

from crosscurve.errors import InputError
from crosscurve.graphical import learning
from crosscurve.graphical.factors import FactorGraph, Scope, log_of
from crosscurve.graphical.naming import Names, States, generator, mapping, require, several
from crosscurve.graphical.network import Network

Tied = Mapping[Any, Iterable[Any]]

_TIED = "tied must map a name to the list of factors that share its table"


class MarkovNetwork(Network):
    """p(x) ∝ the product of the potentials.

    A key of `potentials` is a variable, a tuple of variables, or a name in `tied`, which lists
    the variables or tuples that share that table. A table has one axis for each of its
    variables, and holds logs if `log`.

    >>> pairs = {"alike": [("a", "b"), ("b", "c")]}
    >>> chain = MarkovNetwork(dict.fromkeys("abc", 2), {"alike": [[3, 1], [1, 3]]}, pairs)
    >>> chain.posterior("c", {"a": 1}).round(3).tolist()
    [0.375, 0.625]
    """

    def __init__(
        self,
        states: States,
        potentials: Mapping[Any, Any],
        tied: Tied | None = None,
        *,
        log: bool = False,
    ) -> None:
        names = Names(states)
        if not isinstance(potentials, Mapping):
            raise InputError("potentials must map variables, or tuples of them, to tables")
        tied = mapping(tied, _TIED)
        if unused := [key for key in tied if key not in potentials]:
            raise InputError(f"{unused[0]!r} is in tied, but has no table in potentials")
        self._groups = {key: _group(names, key, tied) for key in potentials}
        self._logs = {}
        for key, group in self._groups.items():
            table = names.table(key, potentials[key], group[0], log)
            self._logs[key] = table if log else log_of(table)
        scopes = tuple(scope for group in self._groups.values() for scope in group)
        tables = tuple(self._logs[key] for key, group in self._groups.items() for _ in group)
        super().__init__(names, FactorGraph(names.sizes, scopes, tables))

    @classmethod
    def fit(
        cls,
        data: pd.DataFrame,
        factors: Iterable[Any] = (),
        tied: Tied | None = None,
        *,
        states: States | None = None,
        given: Any = (),
        penalty: float = 0.01,
        iterations: int = 500,
        tolerance: float = 1e-6,
        seed: int = 0,
    ) -> Self:
        """Learn a table for each of `factors` and each name in `tied`, by gradient ascent on
        Σ log p(row | its `given` variables) − `penalty` · Σ (log potential)² / 2."""
        require(0, whole=False, penalty=penalty, tolerance=tolerance)
        require(1, iterations=iterations)
        names = Names.of_data(data, states)
        ties = {key: several(members) for key, members in mapping(tied, _TIED).items()}
        keys = [tuple(key) if isinstance(key, list) else key for key in several(factors)]
        if not (groups := {key: _group(names, key, ties) for key in [*keys, *ties]}):
            raise InputError("there is nothing to learn: name some factors, or some tied ones")
        learned = learning.log_potentials(
            names.sizes,
            list(groups.values()),
            names.encode(data)[0],
            names.scope(given),
            penalty,
            iterations,
            tolerance,
            generator(seed),
        )
        network = cls(names.states, dict(zip(groups, learned.tables, strict=True)), ties, log=True)
        network.history, network.converged = tuple(learned.history), learned.converged
        return network

    @property
    def log_potentials(self) -> dict[Any, np.ndarray]:
        return {key: table.copy() for key, table in self._logs.items()}

    @property
    def edges(self) -> list[tuple[Any, Any]]:
        """Each pair of variables that share a factor."""
        pairs = {(u, v) for scope in self._graph.scopes for u in scope for v in scope if u < v}
        return [(self._names.variables[u], self._names.variables[v]) for u, v in sorted(pairs)]

    def __repr__(self) -> str:
        return f"<MarkovNetwork: {len(self._graph.sizes)} variables, {len(self.edges)} edges>"


def _group(names: Names, key: Any, tied: Tied) -> list[Scope]:
    if key in tied and key in names.states:
        raise InputError(f"{key!r} names both a variable and a tied table")
    group = [names.scope(member) for member in (several(tied[key]) if key in tied else [key])]
    if not group or not all(group):
        raise InputError(f"the table of {key!r} is on no variable")
    if len({names.shape(scope) for scope in group}) > 1:
        raise InputError(f"the factors tied as {key!r} differ in their numbers of states")
    return group
