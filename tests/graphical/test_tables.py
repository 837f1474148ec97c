"""Tables as users give them."""

import pandas as pd
import pytest

from crosscurve.errors import InputError
from crosscurve.graphical import BayesianNetwork, MarkovNetwork, asia


def test_a_labelled_table_goes_by_its_labels():
    shares = pd.Series({"yes": 0.2, "no": 0.8})
    assert BayesianNetwork({"r": ["no", "yes"]}, {}, {"r": shares}).posterior("r")["yes"] == 0.2
    with pytest.raises(InputError, match="must be the states"):
        BayesianNetwork({"r": ["dry", "wet"]}, {}, {"r": shares})


def test_a_network_is_rebuilt_from_its_own_tables_in_any_order():
    clinic = asia()
    tables = {name: clinic.table(name).iloc[::-1] for name in clinic.states}
    rebuilt = BayesianNetwork(clinic.states, clinic.parents, tables)
    lung = rebuilt.posterior("lung", {"asia": "yes", "dysp": "yes"})
    assert lung["yes"] == pytest.approx(0.099525, abs=1e-6)


def test_damped_propagation_is_exact_on_a_tree_of_extreme_potentials():
    logs = {"a": [0, -100], "b": [-90, 0], ("a", "b"): [[0, -200], [-200, 0]]}
    network = MarkovNetwork({"a": 2, "b": 2}, logs, log=True)
    found = network.propagate(damping=0.5)["b"].tolist()
    assert found == pytest.approx(network.posterior("b").tolist(), rel=1e-3)


@pytest.mark.parametrize(
    "call",
    [
        lambda rows: MarkovNetwork.fit(rows, tied=[("asia", "tub")]),
        lambda rows: MarkovNetwork({"a": 2}, {"t": [1, 1]}, tied=["t"]),
        lambda rows: BayesianNetwork.fit(rows, states=["a"]),
        lambda rows: asia().metropolis(proposal=[1, 2]),
    ],
)
def test_a_list_in_place_of_a_mapping_is_refused(call):
    with pytest.raises(InputError, match="must map"):
        call(asia().sample(20))
