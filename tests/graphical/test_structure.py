from graphlib import CycleError, TopologicalSorter
from itertools import combinations, permutations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse.csgraph import connected_components
from sklearn.metrics import mutual_info_score

from crosscurve.errors import InputError
from crosscurve.graphical.structure import chow_liu, hill_climb

seeded = settings(max_examples=8, deadline=None, derandomize=True)


def sample(seed, rows=300, variables=5):
    """Each variable copies the sum of some earlier ones, or is noise."""
    random = np.random.default_rng(seed)
    states = random.integers(2, 4, variables)
    codes = random.integers(0, states, (rows, variables))
    for j in range(1, variables):
        total = codes[:, random.choice(j, min(j, 2), replace=False)].sum(axis=1)
        copied = random.random(rows) < random.uniform(0.3, 0.9)
        codes[copied, j] = np.minimum(total, states[j] - 1)[copied]
    return codes, states


def arcs_of(parents):
    return {(parent, child) for child, own in enumerate(parents) for parent in own}


def is_acyclic(arcs, variables):
    try:
        TopologicalSorter({v: [p for p, c in arcs if c == v] for v in range(variables)}).prepare()
    except CycleError:
        return False
    return True


@seeded
@given(st.integers(0, 1000), st.booleans())
def test_no_spanning_tree_holds_more_information(seed, gaps):
    codes, states = sample(seed)
    random = np.random.default_rng(seed)
    context = random.integers(0, 2, len(codes)) | (codes[:, 2] == 0)
    codes[random.random(codes.shape) < 0.3 * gaps] = -1
    weights = {}
    for pair in combinations(range(5), 2):
        parts = [codes[(context == c) & (codes[:, pair] >= 0).all(axis=1)][:, pair] for c in (0, 1)]
        weights[pair] = sum(len(part) * mutual_info_score(*part.T) for part in parts)

    def spans(links):
        matrix = np.zeros((5, 5))
        matrix[tuple(np.transpose(links))] = 1
        return connected_components(matrix, directed=False)[0] == 1

    best = max(sum(map(weights.get, tree)) for tree in combinations(weights, 4) if spans(tree))
    parents = chow_liu(codes, states, given=context)
    links = [tuple(sorted(arc)) for arc in arcs_of(parents)]
    assert [*map(len, parents)] == [0, 1, 1, 1, 1]
    assert spans(links)
    assert sum(map(weights.get, links)) == pytest.approx(best)


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_the_tree_is_pgmpys():
    from pgmpy.estimators import TreeSearch

    codes, states = sample(1, variables=7)
    frame = pd.DataFrame(codes).rename(columns=str)
    theirs = TreeSearch(frame, root_node="0", n_jobs=1).estimate(show_progress=False)
    assert arcs_of(chow_liu(codes, states)) == {(int(a), int(b)) for a, b in theirs.edges}


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize(("seed", "score", "most"), [(0, "bic", 3), (1, "aic", 2), (2, "bic", 1)])
def test_no_single_move_raises_pgmpys_score(seed, score, most):
    from pgmpy import estimators

    codes, states = sample(seed, rows=600)
    scorer = getattr(estimators, score.upper())(pd.DataFrame(codes).rename(columns=str))
    known = {}

    def total(arcs):
        families = [(v, *sorted(p for p, c in arcs if c == v)) for v in range(5)]
        if not is_acyclic(arcs, 5) or max(map(len, families)) > most + 1:
            return -np.inf
        for family in set(families) - set(known):
            known[family] = scorer.local_score(str(family[0]), tuple(map(str, family[1:])))
        return sum(map(known.get, families))

    found = arcs_of(hill_climb(codes, states, most, score))
    moves = [found ^ {arc} for arc in permutations(range(5), 2)]
    moves += [found ^ {arc, arc[::-1]} for arc in found]
    assert total(found) > total(set())
    assert max(map(total, moves)) <= total(found) + 1e-5


@pytest.mark.parametrize("hidden", [0, 0.3])
def test_the_search_recovers_a_network_and_leaves_noise_out(hidden):
    random = np.random.default_rng(0)
    cause, other, noise = random.integers(0, 2, (3, 4000))
    effect = (random.random(4000) < 0.05 + 0.45 * (cause + other)).astype(int)
    echo = effect ^ (random.random(4000) < 0.1)
    codes = np.column_stack([cause, other, noise, effect, echo])
    codes[random.random(codes.shape) < hidden] = -1
    assert hill_climb(codes, [2] * 5, causes=[0, 1]) == [(), (), (), (0, 1), (3,)]


@seeded
@given(st.integers(0, 1000), st.integers(1, 3), st.integers(0, 80))
def test_the_search_keeps_its_limits(seed, most, rows):
    codes, states = sample(seed, rows, variables=9)
    codes[np.random.default_rng(seed).random(codes.shape) < 0.2] = -1
    parents = hill_climb(codes, states, most, "aic", causes=[4])
    assert is_acyclic(arcs_of(parents), 9)
    assert max(map(len, parents)) <= most
    assert parents[4] == ()


def test_variables_that_share_nothing_stay_apart():
    codes = [[0, 0, 0, 0], [0, 0, 1, 1], [1, 0, 0, 0], [1, 0, 1, 1]]
    assert chow_liu(codes, [2, 1, 2, 2]) == [(), (), (), (2,)]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: chow_liu([[0, 2]], [2, 2]), "below its variable's number of states"),
        (lambda: chow_liu([[0.5, 1]], [2, 2]), "whole numbers"),
        (lambda: chow_liu([[0, 1]], [2, 2], given=[0, 1]), "one code for each"),
        (lambda: hill_climb([[0, 1]], [2, 2], score="k2"), "bic or aic"),
        (lambda: hill_climb([[0, 1]], [2, 2], causes=[2]), "causes should be variables"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(InputError, match=message):
        call()
