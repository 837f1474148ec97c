"""Markov chain Monte Carlo: where chains start, and whether to believe them."""

from dataclasses import replace

import numpy as np

from crosscurve.errors import InputError
from crosscurve.graphical import exact
from crosscurve.graphical.factors import GAP, Beliefs, FactorGraph, TreewidthError
from crosscurve.graphical.moves import plan_walk, run_chains
from crosscurve.graphical.packed import pack
from crosscurve.graphical.propagation import propagate

STRETCHES = 20  # of each chain, whose means give the diagnostics
MAX_R_HAT = 1.05


def run(
    graph: FactorGraph,
    codes: np.ndarray,
    draws: int,
    burn_in: int,
    chains: int,
    random: np.random.Generator,
    proposal: np.ndarray | None = None,
    keep: bool = False,
) -> Beliefs:
    """Gibbs sampling, or Metropolis–Hastings if each state has a chance of `proposal`."""
    codes, packed = np.array(codes, np.int64, order="C"), pack(graph)
    walk = plan_walk(graph, packed, np.empty(0) if proposal is None else proposal)
    states = possible_states(graph, codes, chains, random)
    count, firsts = len(codes), graph.starts[:-1]
    found, tallies = np.empty((count, graph.starts[-1])), np.empty((count, 3), np.int64)
    r_hat, effective = np.empty(codes.shape), np.empty(codes.shape)
    kept = np.empty((count, chains if keep else 0, draws, len(graph.sizes)), np.int32)
    for r, seed in enumerate(random.integers(2**63, size=count)):
        counts = np.zeros((chains, STRETCHES, graph.starts[-1]), np.int64)
        walk.random[0], walk.tally[:] = seed, 0
        run_chains(packed, walk, codes[r], states[r], int(burn_in), int(draws), counts, kept[r])
        found[r], ratios, sizes = diagnose(counts, draws)
        r_hat[r] = np.maximum.reduceat(ratios, firsts)
        effective[r], tallies[r] = np.minimum.reduceat(sizes, firsts), walk.tally
    extras: dict[str, np.ndarray] = {"r_hat": r_hat, "effective_size": effective}
    if proposal is not None:
        extras["acceptance"] = tallies[:, 2] / np.where(tallies[:, 1], tallies[:, 1], np.nan)
    if keep:
        extras["draws"] = kept
    sweeps, agreed = np.full(count, burn_in + draws), r_hat.max(axis=1) <= MAX_R_HAT
    return Beliefs(found, np.full(count, np.nan), tallies[:, 0], sweeps, agreed, extras)


def diagnose(counts: np.ndarray, draws: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each state's share, split R-hat and effective sample size, from chains × stretches × states.

    The share's variance comes from the means of stretches, or from those of half chains where
    that is larger, as it is when chains are stuck apart.
    """
    chains, stretches, width = counts.shape
    lengths = np.diff(-(-np.arange(stretches + 1) * draws // stretches))
    share = counts.sum(axis=(0, 1)) / (chains * draws)
    short = (counts / lengths[:, None]).reshape(-1, width)
    halves = counts.reshape(chains, 2, -1, width).sum(axis=2)
    halves = (halves / lengths.reshape(2, -1).sum(axis=1)[:, None]).reshape(-1, width)
    n, between = draws / 2, halves.var(axis=0, ddof=1)
    within = (halves * (1 - halves)).mean(axis=0) * n / (n - 1)
    variance = np.maximum(short.var(axis=0, ddof=1) / len(short), between / len(halves))
    with np.errstate(divide="ignore", invalid="ignore"):
        r_hat = np.where(within + between > 0, np.sqrt((n - 1) / n + between / within), 1.0)
        return share, r_hat, np.fmin(share * (1 - share) / variance, chains * draws)


def possible_states(
    graph: FactorGraph, codes: np.ndarray, count: int, random: np.random.Generator
) -> np.ndarray:
    """Rows × count × variables, spread evenly over all that the evidence and the zeros allow."""
    constraints = graph.constraints()
    try:
        return exact.sample(constraints, codes, count, random)
    except TreewidthError:
        propagate(constraints, codes)  # It finds most contradictions.
    states = random.integers(graph.sizes, size=(len(codes), count, len(graph.sizes)))
    states = np.where(codes[:, None] == GAP, states, codes[:, None])
    for penalty in (1, 2, 3, 4, 6, 8, 30):
        soft = tuple(np.maximum(table, -penalty) for table in constraints.tables)
        move_on(replace(constraints, tables=soft), codes, states, 30, random)
    possible = constraints.log_weight(states.reshape(-1, len(graph.sizes))) == 0
    for position, (own, good) in enumerate(zip(states, possible.reshape(-1, count), strict=True)):
        if not good.any():
            raise InputError(
                f"a search found no possible assignment for the evidence at position {position}, "
                "which may have probability zero"
            )
        own[~good] = own[good][0]
    return states


def move_on(
    graph: FactorGraph,
    codes: np.ndarray,
    states: np.ndarray,
    sweeps: int,
    random: np.random.Generator,
) -> np.ndarray:
    """Gibbs sweeps that change `states` in place. Returns the operations for each row."""
    packed = pack(graph)
    walk, work = plan_walk(graph, packed, np.empty(0)), np.empty(len(codes), np.int64)
    nothing = np.empty((0, 0, 0), np.int64), np.empty((0, 0, 0), np.int32)
    for r, seed in enumerate(random.integers(2**63, size=len(codes))):
        walk.random[0], walk.tally[:] = seed, 0
        run_chains(packed, walk, np.array(codes[r], np.int64), states[r], sweeps, 0, *nothing)
        work[r] = walk.tally[0]
    return work
