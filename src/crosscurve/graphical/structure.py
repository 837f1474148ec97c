"""Graphs learned from rows of discrete values: the Chow–Liu tree, and a search on a score.

`codes` is (rows, variables): each cell is a state from 0, or −1 where it is missing. A variable
and its parents are judged on the rows that hold them all. A graph is each variable's parents.
"""

import math
from collections.abc import Callable, Collection, Iterable
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from crosscurve.data.table import Floats, Ints
from crosscurve.errors import InputError
from crosscurve.graphical.structure_loops import ancestors, information, switch_gains

Parents = list[tuple[int, ...]]
Score = Literal["bic", "aic"]

# Gains are rounded, so that a tie goes to the first variable and not to a rounding error.
_DIGITS = 6
_LEAST_GAIN = 1e-5  # more than the rounding of a move's parts can add up to


def chow_liu(codes: ArrayLike, states: ArrayLike, given: ArrayLike | None = None) -> Parents:
    """The most likely tree (Chow and Liu, 1968), its arcs pointing away from the first variable.

    `given` holds a code for each row, on which every variable may depend too. Variables that
    share no information stay apart, so the tree may be a forest.
    """
    columns, sizes = _checked(codes, states)
    variables, rows = columns.shape
    context = np.zeros(rows, np.int32) if given is None else np.array(given, np.int32)
    if context.shape != (rows,):
        raise InputError(f"given should hold one code for each of the {rows} rows")
    contexts = int(context.max(initial=0)) + 1
    weights = information(columns, sizes, context, contexts, _x_log_x(rows)).round(_DIGITS)
    parents: Parents = [()] * variables
    best, nearest = np.zeros(variables), np.zeros(variables, int)
    for _ in range(variables):  # Prim's algorithm
        joined = int(best.argmax())
        if best[joined] > 0:
            parents[joined] = (int(nearest[joined]),)
        best[joined] = weights[:, joined] = -np.inf
        nearest[weights[joined] > best] = joined
        np.maximum(best, weights[joined], out=best)
    return parents


def hill_climb(
    codes: ArrayLike,
    states: ArrayLike,
    max_parents: int = 3,
    score: Score = "bic",
    causes: Collection[int] = (),
) -> Parents:
    """Add, remove or reverse the arc that raises the score most, until none raises it.

    `causes` get no parents, and the search starts with an arc from them to every other variable.
    """
    columns, sizes = _checked(codes, states)
    variables, rows = columns.shape
    if score not in ("bic", "aic"):
        raise InputError(f"score should be bic or aic, not {score!r}")
    if max_parents < len(causes) or not set(causes) <= set(range(variables)):
        raise InputError("causes should be variables, and max_parents at least their number")
    penalty, logs = math.log(max(rows, 2)) / 2 if score == "bic" else 1.0, _x_log_x(rows)
    free = (sizes > 1) & ~np.isin(np.arange(variables), list(causes))
    arcs = np.zeros((variables, variables), bool)  # [child, parent]
    arcs[:, [cause for cause in causes if sizes[cause] > 1]] = free[:, None]
    gains = np.full(arcs.shape, -np.inf)  # from switching each arc on or off

    def rescore(children: Iterable[np.intp]) -> None:
        for child in children:
            switched = switch_gains(columns, sizes, child, arcs[child], max_parents, penalty, logs)
            gains[child] = switched.round(_DIGITS)

    changed, tried = list(np.flatnonzero(free)), set[bytes]()
    while changed:
        rescore(changed)
        changed = _step(arcs, gains) or _sidestep(arcs, gains, rescore, tried)
    return [tuple(np.flatnonzero(own).tolist()) for own in arcs]


def _step(arcs: NDArray[np.bool_], gains: Floats) -> list[np.intp]:
    """Make the best move that leaves no cycle, and name the variables whose parents changed."""
    moves = np.stack([gains, np.where(arcs, gains + gains.T, -np.inf)])
    while moves.flat[best := moves.argmax()] > _LEAST_GAIN:
        reverse, child, parent = np.unravel_index(best, moves.shape)
        if arcs[child, parent]:
            arcs[child, parent] = False
            if not reverse:
                return [child]
            if not ancestors(arcs, child)[parent]:
                arcs[parent, child] = True
                return [child, parent]
            arcs[child, parent], moves.flat[best] = True, -np.inf
        elif (above := ancestors(arcs, parent))[child]:
            moves[0, above, parent] = -np.inf
        else:
            arcs[child, parent] = True
            return [child]
    return []


def _sidestep(
    arcs: NDArray[np.bool_],
    gains: Floats,
    rescore: Callable[[Iterable[np.intp]], None],
    tried: set[bytes],
) -> list[np.intp]:
    """Reverse an arc at no cost, if a move then gains.

    When both ends have the same other parents, a tie chose the direction, and it may have hidden
    that one of them can do without those parents.
    """
    for ends in np.argwhere(arcs & (np.abs(gains + gains.T) < _LEAST_GAIN / 2)):
        child, parent = ends
        if (arcs[child] != arcs[parent]).sum() > 1:
            continue
        if (key := ends.tobytes() + arcs[parent].tobytes()) in tried:
            continue
        tried.add(key)
        before = arcs[ends], gains[ends]
        arcs[child, parent], arcs[parent, child] = False, True
        rescore(ends)
        if changed := _step(arcs, gains):
            return changed
        arcs[ends], gains[ends] = before
    return []


def _checked(codes: ArrayLike, states: ArrayLike) -> tuple[Ints, Ints]:
    cells, sizes = np.asarray(codes), np.array(states, np.int32)
    if cells.ndim != 2 or cells.dtype.kind not in "iub" or sizes.shape != cells.shape[1:]:
        raise InputError("codes should be whole numbers, with a column for each entry of states")
    if (sizes < 1).any() or (cells >= sizes).any() or cells.min(initial=0) < -1:
        raise InputError("a code should be below its variable's number of states, or −1 if missing")
    return np.require(cells.T, np.int32, ["C", "W"]), sizes


def _x_log_x(rows: int) -> Floats:
    counts = np.arange(rows + 1.0)
    return counts * np.log(np.maximum(counts, 1))
