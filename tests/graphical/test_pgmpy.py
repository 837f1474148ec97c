"""The same queries and fits by pgmpy."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from crosscurve.graphical import BayesianNetwork, asia


def random_network():
    random, names = np.random.default_rng(0), list("abcdefghi")
    states = {name: [f"{name}{k}" for k in range(random.integers(2, 4))] for name in names}
    parents = {name: random.permutation(names[:v])[:3].tolist() for v, name in enumerate(names)}
    tables = {
        name: random.dirichlet([1] * len(states[name]), [len(states[p]) for p in parents[name]])
        for name in names
    }
    return BayesianNetwork(states, parents, tables)


def peer_of(network):
    from pgmpy.factors.discrete import TabularCPD
    from pgmpy.models import DiscreteBayesianNetwork

    peer = DiscreteBayesianNetwork(network.edges)
    for name, table in network.tables.items():
        parents, values = list(network.parents[name]), table.reshape(-1, table.shape[-1]).T
        names = {variable: list(network.states[variable]) for variable in [name, *parents]}
        sizes = list(table.shape[:-1])
        peer.add_cpds(TabularCPD(name, len(values), values, parents or None, sizes or None, names))
    return peer


@pytest.mark.parametrize(
    ("network", "asked"), [(asia(), ["lung", "smoke"]), (random_network(), ["f", "b"])]
)
def test_queries(network, asked):
    from pgmpy.inference import VariableElimination

    drawn, peer = network.sample(12).drop(columns=asked), VariableElimination(peer_of(network))
    evidence = drawn.mask(np.random.default_rng(1).random(drawn.shape) < 0.5)
    joint, pair = network.posterior(asked, evidence), network.most_probable(evidence, asked)
    marginals, best = network.marginals(evidence), network.most_probable(evidence)
    for r, row in evidence.iterrows():
        seen = row.dropna().to_dict()
        hidden = [name for name in network.states if name not in seen]
        theirs = peer.query(asked, seen, show_progress=False)
        expected = [theirs.get_value(**dict(zip(asked, key, strict=True))) for key in joint]
        assert_allclose(joint.loc[r], expected, atol=1e-12)
        for name, factor in peer.query(hidden, seen, joint=False, show_progress=False).items():
            assert_allclose(marginals[name].loc[r], factor.values, atol=1e-12)
        assert pair.loc[r].to_dict() == peer.map_query(asked, seen, show_progress=False)
        theirs = pd.DataFrame([seen | peer.map_query(hidden, seen, show_progress=False)])
        assert_allclose(network.log_probability(best.loc[[r]]), network.log_probability(theirs))


def test_moralisation():
    ours, theirs = random_network().moralise(), peer_of(random_network()).moralize()
    assert set(map(frozenset, ours.edges)) == set(map(frozenset, theirs.edges))


def test_counting():
    from pgmpy.models import DiscreteBayesianNetwork

    truth = random_network()
    data = truth.sample(500).astype("category")
    ours = BayesianNetwork.fit(data, truth.parents, smoothing=0)
    for table in DiscreteBayesianNetwork(truth.edges).fit(data).get_cpds():
        family = [*ours.parents[table.variable], table.variable]
        theirs = table.values.transpose([table.variables.index(name) for name in family])
        assert_allclose(ours.tables[table.variable], theirs)
