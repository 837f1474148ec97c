"""The order in which to eliminate variables, found before any table is built."""

import heapq
from collections.abc import Iterable, Iterator
from functools import lru_cache
from math import inf, prod

from crosscurve.graphical.factors import Scope, TreewidthError

MAX_TREEWIDTH = 20
MAX_CELLS = 50_000_000  # in all the tables for one row of evidence

_Neighbours = dict[int, set[int]]
_REMEDY = "Observe more variables, or approximate with propagate, mean_field, gibbs or metropolis."


@lru_cache(maxsize=64)
def cliques(
    sizes: tuple[int, ...], scopes: tuple[Scope, ...], hidden: Scope, last: Scope = ()
) -> tuple[Scope, ...]:
    """For each hidden variable in turn, itself and then its neighbours in the order that they go.

    The variables in `last` go after all others. Greedy minimum fill is tried beside the declared
    order, which is the better one on a grid.
    """
    final = set(last)
    graph = _neighbours(scopes, hidden)
    orders = [_eliminate(graph, _least_fill(graph, sizes, final))]
    graph = _neighbours(scopes, hidden)
    orders.append(_eliminate(graph, sorted(hidden, key=final.__contains__)))
    found = [order for order in orders if len(order) == len(hidden)]
    if not found:
        raise TreewidthError(
            f"exact inference is limited to a treewidth of {MAX_TREEWIDTH}, and every order of "
            f"elimination that was tried goes past it. {_REMEDY}"
        )
    best = min(found, key=lambda order: cells(sizes, order))
    if (needed := cells(sizes, best)) > MAX_CELLS:
        raise TreewidthError(
            f"at a treewidth of {max(map(len, best)) - 1}, exact inference needs {needed:,} table "
            f"cells, past the limit of {MAX_CELLS:,}. {_REMEDY}"
        )
    turn = {clique[0]: step for step, clique in enumerate(best)}
    return tuple(tuple(sorted(clique, key=turn.__getitem__)) for clique in best)


def cells(sizes: tuple[int, ...], scopes: Iterable[Scope]) -> int:
    return sum(prod(sizes[v] for v in scope) for scope in scopes)


def _neighbours(scopes: Iterable[Scope], hidden: Scope) -> _Neighbours:
    graph: _Neighbours = {v: set() for v in hidden}
    for scope in scopes:
        inside = [v for v in scope if v in graph]
        for v in inside:
            graph[v].update(u for u in inside if u != v)
    return graph


def _eliminate(graph: _Neighbours, order: Iterable[int]) -> list[Scope]:
    """Empties `graph`, but stops at the first variable with too many neighbours."""
    found = []
    for v in order:
        if len(around := graph.pop(v)) > MAX_TREEWIDTH:
            break
        for u in around:
            graph[u] |= around
            graph[u] -= {u, v}
        found.append((v, *around))
    return found


def _least_fill(graph: _Neighbours, sizes: tuple[int, ...], last: set[int]) -> Iterator[int]:
    """The caller removes each variable from `graph` before it asks for the next."""

    def cost(v: int) -> tuple[bool, float, float, int]:
        around = graph[v]
        if len(around) > MAX_TREEWIDTH:
            return v in last, inf, inf, v
        fill = sum(len(around - graph[u]) - 1 for u in around)
        return v in last, fill, prod(sizes[u] for u in around), v

    latest = {v: cost(v) for v in graph}
    queue = sorted(latest.values())
    while queue:
        entry = heapq.heappop(queue)
        if (v := entry[-1]) in graph and entry == latest[v]:
            around = graph[v]
            yield v
            for u in around:
                latest[u] = cost(u)
                heapq.heappush(queue, latest[u])
