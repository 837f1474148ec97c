import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from samples import encoded, mixed_table, scores_of
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import Perceptron as TheirPerceptron
from sklearn.linear_model import SGDClassifier
from sklearn.svm import LinearSVC

from crosscurve import LinearSVM, Perceptron

EXACT = {"tol": 1e-9, "max_iter": 10**6, "random_state": 0}
IN_ORDER = {"shuffle": False, "tol": None, "max_iter": 7}
CLASSIC = {"loss": "perceptron", "penalty": None, "learning_rate": "constant", "eta0": 1}
TIGHT = {"tolerance": 1e-11, "max_iterations": 10**6}
PAIRS = {
    "hinge": ("linear_svm", TIGHT | {"penalty": 4}, LinearSVC(loss="hinge", C=0.25, **EXACT)),
    "squared": ("linear_svm", TIGHT | {"loss": "squared_hinge"}, LinearSVC(dual=False, **EXACT)),
    "last": (
        "perceptron",
        {"epochs": 7, "shuffle": False, "average": False},
        TheirPerceptron(**IN_ORDER),
    ),
    "averaged": (
        "perceptron",
        {"epochs": 7, "shuffle": False},
        SGDClassifier(average=True, **CLASSIC, **IN_ORDER),
    ),
}


@pytest.mark.parametrize("name", PAIRS)
@settings(max_examples=8, deadline=None, derandomize=True)
@given(st.integers(0, 999), st.integers(2, 4), st.integers(10, 80), st.booleans())
def test_scores_match_scikit_learn_on_every_kind_of_column(name, seed, classes, size, weighted):
    model, options, theirs = PAIRS[name]
    table = mixed_table(seed, classes)
    weights = np.array([2.3, 0.7, 1.1, 0.4])[:classes] if weighted else np.ones(classes)
    X, y = encoded(table, size), table.labels[:size]
    expected = theirs.fit(X[:size], y, sample_weight=weights[y]).decision_function(X)
    ours = scores_of(model, options, table, [range(size)], [size], weights=weights[None])
    np.testing.assert_allclose(ours[0, 0].T.squeeze(), expected, atol=2e-4)


@pytest.mark.parametrize("seed", range(3))
def test_the_default_svm_is_within_its_tolerance_of_the_least_objective(seed):
    random = np.random.default_rng(seed)
    y = np.arange(400) % 2
    X = random.normal(size=(400, 6)) + 0.5 * y[:, None]

    def objective(model):
        hinge = np.maximum(0, 1 - (2 * y - 1) * model.decision_function(X)).sum()
        return hinge + ((model.coef_**2).sum() + model.intercept_[0] ** 2) / 2

    least = objective(LinearSVC(loss="hinge", **EXACT).fit(X, y))
    assert objective(LinearSVM(scale=False).fit(X, y)) == pytest.approx(least, rel=1e-3)
    with pytest.warns(ConvergenceWarning, match="max_iterations"):
        LinearSVM(max_iterations=1).fit(X, y)


def test_the_perceptron_settles_on_and_but_not_on_xor():
    X = [[0, 0], [0, 1], [1, 0], [1, 1]]
    settled = Perceptron(average=False).fit(X, [0, 0, 0, 1])
    assert settled.converged_
    assert settled.predict(X).tolist() == [0, 0, 0, 1]
    assert not Perceptron(epochs=500).fit(X, [0, 1, 1, 0]).converged_


def test_the_perceptron_is_not_misled_by_rows_sorted_by_class():
    y = np.repeat([0, 1], 500)
    X = np.random.default_rng(0).normal(size=(1000, 2)) + y[:, None]
    # No rule beats Φ(√2 / 2) = 0.76 in the long run.
    assert Perceptron().fit(X, y).score(X, y) > 0.73


@pytest.mark.parametrize("learner", [Perceptron, LinearSVM])
def test_margins_are_not_offered_as_probabilities(learner):
    model = learner().fit([[0], [1]], [0, 1])
    assert not hasattr(model, "predict_proba")
    assert not model._fits.probabilistic
