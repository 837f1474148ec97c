"""Bayesian networks."""

from collections.abc import Mapping
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from crosscurve.errors import InputError
from crosscurve.graphical import exact, learning
from crosscurve.graphical.factors import GAP, FactorGraph, Scope, log_of
from crosscurve.graphical.markov import MarkovNetwork
from crosscurve.graphical.naming import Names, States, generator, require
from crosscurve.graphical.network import Network


class BayesianNetwork(Network):
    """p(x) = the product of p(variable | its parents).

    A table has an axis for each parent, in order, and then the variable's own, which sums to one.

    >>> garden = BayesianNetwork(
    ...     states={"rain": ["no", "yes"], "grass": ["dry", "wet"]},
    ...     parents={"grass": ["rain"]},
    ...     tables={"rain": [0.8, 0.2], "grass": [[0.9, 0.1], [0.2, 0.8]]},
    ... )
    >>> garden.most_probable({"grass": "wet"})
    {'rain': 'yes', 'grass': 'wet'}
    """

    def __init__(
        self, states: States, parents: Mapping[Any, Any], tables: Mapping[Any, Any]
    ) -> None:
        names = Names(states)
        families, self._order = _families(names, parents)
        if not isinstance(tables, Mapping):
            raise InputError("tables must map each variable to its probabilities")
        names.scope(list(tables))
        self._tables = []
        for name, family in zip(names.variables, families, strict=True):
            if name not in tables:
                raise InputError(f"{name!r} has no table")
            table = names.table(name, tables[name], family)
            sums = table.sum(axis=-1, keepdims=True)
            if abs((worst := sums.flat[np.abs(sums - 1).argmax()]) - 1) > 1e-6:
                raise InputError(
                    f"the table of {name!r} must sum to 1 along its last axis, not to {worst:.7g}"
                )
            self._tables.append(table / sums)
        logs = tuple(map(log_of, self._tables))
        super().__init__(names, FactorGraph(names.sizes, families, logs))

    @classmethod
    def fit(
        cls,
        data: pd.DataFrame,
        parents: Mapping[Any, Any] | Literal["tree", "search"] = "search",
        *,
        states: States | None = None,
        max_parents: int = 3,
        smoothing: float = 1.0,
        iterations: int = 500,
        tolerance: float = 1e-8,
        seed: int = 0,
    ) -> Self:
        """Learn the tables by counting, with `smoothing` added to each count, or by EM if there
        are gaps. A variable that is in `states` but not in `data` is latent.

        `parents` may be learned too: "tree" is Chow and Liu's, and "search" climbs on BIC.
        """
        require(0, whole=False, smoothing=smoothing, tolerance=tolerance)
        require(1, iterations=iterations)
        names = Names.of_data(data, states)
        codes = names.encode(data)[0]
        if isinstance(parents, str):
            parents = _learn_parents(names, codes, parents, max_parents)
        families = _families(names, parents)[0]
        learned = learning.conditional_tables(
            names.sizes, families, codes, smoothing, iterations, tolerance, generator(seed)
        )
        tables = dict(zip(names.variables, learned.tables, strict=True))
        network = cls(names.states, parents, tables)
        network.history, network.converged = tuple(learned.history), learned.converged
        return network

    @property
    def parents(self) -> dict[Any, tuple[Any, ...]]:
        names = self._names.variables
        return {names[v]: tuple(names[u] for u in above) for *above, v in self._graph.scopes}

    @property
    def edges(self) -> list[tuple[Any, Any]]:
        """Each parent with its child."""
        return [(parent, name) for name, own in self.parents.items() for parent in own]

    @property
    def tables(self) -> dict[Any, np.ndarray]:
        return dict(zip(self._names.variables, map(np.copy, self._tables), strict=True))

    def table(self, variable: Any) -> pd.Series | pd.DataFrame:
        """One table with its labels: a row for each joint state of the parents."""
        *above, v = self._graph.scopes[self._names.number(variable)]
        table, own = self._tables[v].copy(), self._names.index((v,))
        if not above:
            return pd.Series(table, own)
        return pd.DataFrame(table.reshape(-1, len(own)), self._names.index(tuple(above)), own)

    def moralise(self) -> MarkovNetwork:
        """The same distribution without arrows, in which a variable's parents are neighbours."""
        families = [(*own, name) for name, own in self.parents.items()]
        return MarkovNetwork(self.states, dict(zip(families, self._tables, strict=True)))

    def __repr__(self) -> str:
        return f"<BayesianNetwork: {len(self._tables)} variables, {len(self.edges)} edges>"

    def _relevant(self, codes: np.ndarray, scope: Scope) -> FactorGraph:
        """A variable with nothing observed or asked for below it sums to one, and can go."""
        needed = {*scope, *np.flatnonzero((codes != GAP).any(axis=0)).tolist()}
        for v in reversed(self._order):
            if v in needed:
                needed.update(self._graph.scopes[v])
        sizes = tuple(size if v in needed else 1 for v, size in enumerate(self._graph.sizes))
        return replace(self._graph.only(sorted(needed)), sizes=sizes)

    def _draw(self, codes: np.ndarray, rows: int, random: np.random.Generator) -> np.ndarray:
        """Only the evidence's ancestors need elimination. The rest follow from their parents."""
        above = self._relevant(codes, ())
        drawn, done = exact.sample(above, codes, rows, random)[0], {s[-1] for s in above.scopes}
        for v in self._order:
            if v not in done:
                chances = self._tables[v][tuple(drawn[:, u] for u in self._graph.scopes[v][:-1])]
                drawn[:, v] = exact.pick(np.atleast_2d(chances).T, random.random(rows))
        return drawn


def _families(names: Names, parents: Mapping[Any, Any]) -> tuple[tuple[Scope, ...], Scope]:
    """Each variable after its parents, and an order in which parents come first."""
    if not isinstance(parents, Mapping):
        raise InputError("parents must map each variable that has any to a list of them")
    above = dict.fromkeys(range(len(names.sizes)), tuple[int, ...]())
    above |= {names.number(name): names.scope(own) for name, own in parents.items()}
    try:
        order = tuple(TopologicalSorter(above).static_order())
    except CycleError as error:
        cycle = " -> ".join(str(names.variables[v]) for v in error.args[1])
        raise InputError(f"a Bayesian network cannot have a cycle: {cycle}") from None
    families = tuple((*own, v) for v, own in above.items())
    for family in families:
        names.shape(family)
    return families, order


def _learn_parents(names: Names, codes: np.ndarray, how: str, most: int) -> dict[Any, list[Any]]:
    from crosscurve.graphical.structure import chow_liu, hill_climb

    if how not in ("tree", "search"):
        raise InputError(f"parents must be a mapping, 'tree' or 'search', not {how!r}")
    require(0, max_parents=most)
    found = chow_liu(codes, names.sizes) if how == "tree" else hill_climb(codes, names.sizes, most)
    return {names.variables[v]: [names.variables[u] for u in own] for v, own in enumerate(found)}


def asia() -> BayesianNetwork:
    """The chest clinic of Lauritzen and Spiegelhalter (1988). Every state is "yes" or "no"."""
    chances: dict[str, tuple[list[str], Any]] = {
        "asia": ([], 0.01),
        "smoke": ([], 0.5),
        "tub": (["asia"], [0.05, 0.01]),
        "lung": (["smoke"], [0.1, 0.01]),
        "bronc": (["smoke"], [0.6, 0.3]),
        "either": (["lung", "tub"], [[1, 1], [1, 0]]),
        "xray": (["either"], [0.98, 0.05]),
        "dysp": (["bronc", "either"], [[0.9, 0.8], [0.7, 0.1]]),
    }
    return BayesianNetwork(
        dict.fromkeys(chances, ("yes", "no")),
        {name: parents for name, (parents, _) in chances.items()},
        {name: np.stack([yes, np.subtract(1, yes)], -1) for name, (_, yes) in chances.items()},
    )
