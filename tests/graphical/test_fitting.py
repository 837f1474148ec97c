"""Learned parameters against closed forms and optimality conditions."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from crosscurve.graphical import BayesianNetwork, MarkovNetwork, asia

RING = [("a", "b"), ("b", "c"), ("c", "d"), ("d", "a")]


def with_gaps(data, share):
    return data.mask(np.random.default_rng(0).random(data.shape) < share)


def ring(table):
    return MarkovNetwork(dict.fromkeys("abcd", 2), {"edge": table}, {"edge": RING}, log=True)


def test_counting_with_and_without_smoothing():
    data, states = pd.DataFrame({"a": list("xxxy"), "b": [0, 0, 1, 1]}), {"a": list("xyz")}
    plain = BayesianNetwork.fit(data, {"b": "a"}, states=states, smoothing=0)
    assert_allclose(plain.table("a"), [0.75, 0.25, 0])
    assert_allclose(plain.table("b"), [[2 / 3, 1 / 3], [0, 1], [0.5, 0.5]])
    assert plain.history == pytest.approx([plain.log_probability(data).sum()])
    smooth = BayesianNetwork.fit(data, {"b": "a"}, states=states)
    assert smooth.table("b").loc["x"].tolist() == pytest.approx([0.6, 0.4])


def test_em_has_the_closed_form_when_only_the_child_has_gaps():
    data = pd.DataFrame({"a": list("xxxxyyy"), "b": [0, 0, 1, None, 1, 0, None]})
    network = BayesianNetwork.fit(data, {"b": "a"}, smoothing=0, tolerance=1e-14)
    assert network.states["b"] == (0, 1)
    assert_allclose(network.table("b"), [[2 / 3, 1 / 3], [0.5, 0.5]], atol=1e-6)


def test_em_never_falls_and_beats_the_true_tables():
    truth = asia()
    data = with_gaps(truth.sample(3000), 0.3)
    network = BayesianNetwork.fit(data, truth.parents, states=truth.states, smoothing=0)
    assert network.converged and (np.diff(network.history) > -1e-9).all()
    assert network.history[-1] == pytest.approx(network.log_probability(data).sum())
    assert network.history[-1] > truth.log_probability(data).sum()
    assert_allclose(network.table("bronc"), truth.table("bronc"), atol=0.04)
    assert not BayesianNetwork.fit(data, truth.parents, iterations=2).converged


def test_both_kinds_of_network_find_a_latent_cause():
    states, parents = dict.fromkeys("zabcd", 2), dict.fromkeys("abcd", "z")
    tables = dict.fromkeys("abcd", ((0.9, 0.1), (0.15, 0.85))) | {"z": [0.3, 0.7]}
    truth = BayesianNetwork(states, parents, tables)
    data = truth.sample(2000).drop(columns="z")
    for network in (
        BayesianNetwork.fit(data, parents, states={"z": 2}),
        MarkovNetwork.fit(data, truth.edges, states={"z": 2}),
    ):
        assert sorted(network.posterior("z")) == pytest.approx([0.3, 0.7], abs=0.04)


@pytest.mark.parametrize("how", ["tree", "search"])
def test_parents_can_be_learned(how):
    chain = MarkovNetwork(dict.fromkeys("cadb", 2), dict.fromkeys(RING[:3], ((4, 1), (1, 4))))
    network = BayesianNetwork.fit(chain.sample(2000), how)
    assert set(map(frozenset, network.edges)) == set(map(frozenset, RING[:3]))


def test_free_potentials_match_the_datas_marginals():
    data = ring([[0.5, -0.2], [0.1, 0.3]]).sample(500)
    network = MarkovNetwork.fit(data, RING, penalty=0)
    assert network.converged and (np.diff(network.history) >= 0).all()
    for pair in map(list, RING):
        shares = data.value_counts(pair, normalize=True).sort_index()
        assert_allclose(network.posterior(pair), shares, atol=1e-5)


def test_a_tied_table_is_the_optimum_of_the_enumerated_likelihood():
    data = with_gaps(ring([[0.8, -0.2], [0.0, 0.5]]).sample(300), 0.2)
    everything, rows = np.array(list(product([0, 1], repeat=4))), data.to_numpy()[:, None]
    agrees = ((rows == everything) | np.isnan(rows)).all(axis=2)

    def objective(table):
        weights = np.exp(table[everything, np.roll(everything, -1, axis=1)].sum(axis=1))
        return np.log(agrees @ weights / weights.sum()).sum() - (table**2).sum()

    network = MarkovNetwork.fit(data, tied={"edge": RING}, penalty=2)
    (table,) = network.log_potentials.values()
    assert network.history[-1] == pytest.approx(objective(table))
    for nudge in 1e-4 * np.eye(4).reshape(4, 2, 2):
        assert abs(objective(table + nudge) - objective(table - nudge)) / 2e-4 < 1e-3


def test_given_variables_make_it_logistic_regression():
    from sklearn.linear_model import LogisticRegression

    data = ring([[0.8, -0.2], [0.0, 0.5]]).sample(400)
    inputs = data[["b", "c", "d"]]
    network = MarkovNetwork.fit(data, [("a", v) for v in inputs], given=list(inputs), penalty=0)
    peer = LogisticRegression(C=1e12, tol=1e-10).fit(inputs, data["a"])
    assert_allclose(network.posterior("a", inputs), peer.predict_proba(inputs), atol=1e-4)
