import numpy as np
import pandas as pd
import pytest
from scipy.special import log_softmax
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from sklearn.naive_bayes import CategoricalNB
from sklearn.preprocessing import StandardScaler

from crosscurve import LDA, QDA
from crosscurve.config.models.gaussian import LdaSpec, QdaSpec
from crosscurve.data.table import Table
from crosscurve.errors import InputError
from crosscurve.learners.base import Batch, Rows, fit_learner, log_probabilities


def sample(rows=90, classes=3, columns=4, seed=0):
    random = np.random.default_rng(seed)
    y = np.sort(np.append(np.arange(rows - 5) % classes, [0] * 5))
    shapes = random.normal(size=(classes, columns, columns)) + np.eye(columns)
    X = np.einsum("ij,ijk->ik", random.normal(size=(rows, columns)), shapes[y])
    return (X + random.normal(size=(classes, columns))[y]) * np.arange(1, columns + 1) + 7, y


def mixed_table(classes=3, seed=0):
    X, y = sample(classes=classes, seed=seed)
    random = np.random.default_rng(seed)
    X[random.random(X.shape) < 0.1] = np.nan
    codes = (random.integers(3, size=(len(y), 2)) + y[:, None] * [1, 0]) % 4
    numeric = np.column_stack([X, np.full(len(y), 0.1)])
    return Table(numeric, codes, y, (tuple("abcde"),) * 2, tuple(map(str, range(classes))))


def batch_of(table, sizes, repeats=3):
    """Random orders that open with one row of each class."""
    firsts = np.unique(table.labels, return_index=True)[1]
    rest = np.setdiff1d(np.arange(len(table)), firsts)
    orders = [np.append(firsts, np.random.default_rng(r).permutation(rest)) for r in range(repeats)]
    return Batch(table, np.array(orders, np.int32), sizes, np.zeros(repeats, np.uint32))


def everything(table):
    return Rows.of(table, np.arange(len(table), dtype=np.int32)[None])


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(("ours", "theirs"), [("ledoit-wolf", "auto"), (0.3, 0.3), ("none", None)])
def test_qda_matches_scikit_learn(classes, ours, theirs):
    X, y = sample(classes=classes)
    model = QDA(shrinkage=ours, scale=False).fit(X, y)
    other = QuadraticDiscriminantAnalysis(solver="eigen", shrinkage=theirs, store_covariance=True)
    other.fit(X, y)
    np.testing.assert_allclose(model.predict_proba(X), other.predict_proba(X), atol=1e-5)
    np.testing.assert_allclose(model.priors_, other.priors_)
    np.testing.assert_allclose(model.means_, other.means_)
    np.testing.assert_allclose(model.covariances_, other.covariance_, atol=1e-5)


def test_a_fixed_shrinkage_acts_on_standardised_columns():
    X, y = sample()
    Z = StandardScaler().fit_transform(X)
    other = QuadraticDiscriminantAnalysis(solver="eigen", shrinkage=0.4).fit(Z, y)
    found = QDA(shrinkage=0.4).fit(X, y).predict_proba(X)
    np.testing.assert_allclose(found, other.predict_proba(Z), atol=1e-6)


@pytest.mark.parametrize("each", [1, 2, 3])
def test_qda_fits_fewer_rows_than_columns(each):
    random = np.random.default_rng(each)
    y, fresh = np.arange(2 * each) % 2, np.arange(400) % 2
    model = QDA().fit(random.normal(size=(len(y), 5)) + 4 * y[:, None], y)
    assert model.score(random.normal(size=(400, 5)) + 4 * fresh[:, None], fresh) > 0.9
    assert np.linalg.eigvalsh(model.covariances_).min() > 1e-3


def test_qda_multiplies_its_gaussian_by_naive_bayes_on_the_levels():
    X, y = sample()
    codes = (np.random.default_rng(1).integers(3, size=(len(y), 2)) + y[:, None]) % 4
    both = np.column_stack([X, codes])
    numbers = QDA().fit(X, y).predict_log_proba(X)
    levels = CategoricalNB(alpha=0.5, fit_prior=False).fit(codes, y).predict_log_proba(codes)
    model = QDA(categorical=[4, 5], smoothing=0.5).fit(both, y)
    np.testing.assert_allclose(
        model.predict_log_proba(both), log_softmax(numbers + levels, axis=1), atol=1e-9
    )
    both[:, 4:] = 99
    np.testing.assert_allclose(model.predict_log_proba(both), numbers, atol=1e-9)


def test_units_and_constant_columns_change_nothing_in_qda():
    X, y = sample()
    moved = np.column_stack([X * [1e-7, 1, 1e6, 1] + [0, 1e8, 0, 0], np.full(len(y), 1e9 / 3)])
    model = QDA().fit(moved, y)
    moved[:, -1] = 5
    expected = QDA().fit(X, y).predict_proba(X)
    np.testing.assert_allclose(model.predict_proba(moved), expected, atol=1e-6)


@pytest.mark.parametrize("value", [0.1, np.nan, "a"])
@pytest.mark.parametrize("model", [QDA(), QDA(missing="marginalise"), LDA(missing="marginalise")])
def test_constant_columns_give_the_prior(model, value):
    X = pd.DataFrame({"x": [value] * 10})
    found = model.fit(X, [0] * 7 + [1] * 3).predict_proba(X[:1])
    np.testing.assert_allclose(found, [[0.7, 0.3]])


@pytest.mark.parametrize("model", [QDA(), LDA(missing="marginalise")])
def test_overflow_is_named(model):
    with pytest.raises(InputError, match="too large"):
        model.fit([[1e200], [-1e200], [0], [1]], [0, 1, 0, 1])


@pytest.mark.parametrize("scale", [True, False])
@pytest.mark.parametrize("shrinkage", ["ledoit-wolf", 0.2])
@pytest.mark.parametrize("classes", [2, 3])
def test_both_forms_of_lda_are_one_model(classes, shrinkage, scale):
    table = mixed_table(classes)
    batch, spec = batch_of(table, [14, 60]), LdaSpec(model="lda", shrinkage=shrinkage, scale=scale)
    kept = fit_learner(spec.model_copy(update={"missing": "marginalise"}), batch)
    for compiled, pooled in zip(fit_learner(spec, batch), kept, strict=True):
        pooled.marginalise = False
        first, second = (
            log_probabilities(fits.scores(everything(table)).transpose(0, 2, 1))
            for fits in (compiled, pooled)
        )
        np.testing.assert_allclose(first, second, rtol=1e-6, atol=1e-6)
        np.testing.assert_allclose(compiled.linear()[0], pooled.linear()[0], rtol=1e-6, atol=1e-9)


@pytest.mark.parametrize("spec", [QdaSpec, LdaSpec])
def test_a_repeat_does_not_depend_on_its_batch(spec):
    table, spec = mixed_table(), spec(model="any", missing="marginalise")
    together, alone = (next(fit_learner(spec, batch_of(table, [20], n))) for n in (4, 1))
    rows = everything(table)
    np.testing.assert_allclose(together.scores(rows)[:1], alone.scores(rows), rtol=1e-9)
