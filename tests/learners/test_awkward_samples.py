import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import ConvergenceWarning

from crosscurve import LDA, Logistic, NaiveBayes, Softmax
from crosscurve.errors import InputError

every_learner = pytest.mark.parametrize("learner", [NaiveBayes, LDA, Logistic, Softmax])


@pytest.fixture
def blobs():
    y = np.arange(60) % 3
    return np.random.default_rng(0).normal(size=(60, 3)) + y[:, None] * [1, 1, 0], y


@every_learner
def test_a_columns_units_change_nothing(learner, blobs):
    X, y = blobs
    moved = X * [1e-7, 1, 1e6] + [0, 1e8, 0]
    expected = learner().fit(X, y).predict_proba(X)
    np.testing.assert_allclose(learner().fit(moved, y).predict_proba(moved), expected, atol=1e-6)


@every_learner
@pytest.mark.parametrize("value", [0.0, 0.1, 1e9 / 3, np.nan])
def test_constant_columns_give_the_prior(learner, value):
    model = learner().fit(np.full((10, 2), value), [0] * 7 + [1] * 3)
    np.testing.assert_allclose(model.predict_proba([[0.1, 5.0]]), [[0.7, 0.3]], atol=1e-3)


@every_learner
def test_missing_is_a_level_of_its_own(learner):
    X = pd.DataFrame({"mark": ["x", None] * 10})
    assert learner().fit(X, ["a", "b"] * 10).predict(X[:2]).tolist() == ["a", "b"]


@every_learner
def test_an_unseen_level_says_nothing(learner):
    model = learner().fit(pd.DataFrame({"c": list("aaabbbab")}), [0, 0, 0, 0, 1, 1, 1, 1])
    model_of_even = learner().fit(pd.DataFrame({"c": list("aaabbbba")}), [0, 0, 0, 0, 1, 1, 1, 1])
    for fitted in (model, model_of_even):
        assert fitted.predict_proba(pd.DataFrame({"c": ["z"]}))[0] == pytest.approx(
            [0.5, 0.5], 1e-3
        )


@pytest.mark.parametrize("shrinkage", ["ledoit-wolf", "none"])
@pytest.mark.parametrize(
    ("X", "y"),
    [([[0], [1], [1]], [0, 1, 1]), ([[0, 3, 1], [1, 2, 1]], [0, 1]), (np.eye(3), [0, 1, 2])],
)
def test_lda_fits_without_any_covariance(X, y, shrinkage):
    assert LDA(shrinkage=shrinkage).fit(X, y).predict(X).tolist() == y


def test_a_nearly_constant_column_does_not_dominate_lda(blobs):
    X, y = blobs
    X = np.column_stack([X, 1e-7 * (np.arange(60) == 1)])
    with_it, without = LDA().fit(X, y).predict(X), LDA().fit(X[:, :3], y).predict(X[:, :3])
    assert (with_it == without).mean() > 0.9


@pytest.mark.parametrize("learner", [Logistic, Softmax])
def test_no_convergence_is_reported(learner, blobs):
    with pytest.warns(ConvergenceWarning, match="max_iterations"):
        learner(max_iterations=1).fit(*blobs)


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (Logistic(penalty=-1), "penalty"),
        (Logistic(separation="random"), "needs 'penalty: 0'"),
        (LDA(shrinkage="auto"), "ledoit-wolf"),
        (NaiveBayes(categorical=["age"]), "'age'"),
    ],
)
def test_bad_options_are_named(estimator, message, blobs):
    with pytest.raises(InputError, match=message):
        estimator.fit(*blobs)
