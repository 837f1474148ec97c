"""The same learning curves from scikit-learn: `learning_curve`, and the leanest plain loop."""

import warnings

import joblib
import numpy as np
import sklearn
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.compose import ColumnTransformer
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import learning_curve
from sklearn.naive_bayes import CategoricalNB, GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler


class MixedNB(ClassifierMixin, BaseEstimator):
    """Gaussian on the first columns and categorical on the rest, which scikit-learn lacks."""

    def __init__(self, numeric, levels):
        self.numeric, self.levels = numeric, levels

    def fit(self, X, y):
        self.gaussian_ = GaussianNB().fit(X[:, : self.numeric], y)
        self.counts_ = CategoricalNB(min_categories=self.levels).fit(X[:, self.numeric :], y)
        self.classes_ = self.gaussian_.classes_
        return self

    def predict_proba(self, X):
        joint = self.gaussian_.predict_joint_log_proba(X[:, : self.numeric])
        joint += self.counts_.predict_joint_log_proba(X[:, self.numeric :])
        joint -= self.counts_.class_log_prior_
        weights = np.exp(joint - joint.max(axis=1, keepdims=True))
        return weights / weights.sum(axis=1, keepdims=True)


def solvers(spec, table):
    """Every estimator that fits this model, by name; `learning_curve` gets the first."""
    if spec.model == "naive_bayes":
        numeric, levels = table.numeric.shape[1], [len(column) for column in table.levels]
        if numeric and levels:
            return {"mixed": MixedNB(numeric, levels)}
        return {"counts": CategoricalNB(min_categories=levels) if levels else GaussianNB()}
    if spec.model == "lda":
        return {
            s: LinearDiscriminantAnalysis(solver=s, shrinkage="auto") for s in ("lsqr", "eigen")
        }
    # liblinear penalises the intercept, and sag and saga stop by another rule.
    options = {"C": 1 / spec.penalty, "tol": spec.tolerance, "max_iter": spec.max_iterations}
    names = ["lbfgs", "newton-cholesky", "newton-cg"]
    names += [f"{name} sparse" for name in names if table.levels]
    return {name: LogisticRegression(solver=name.split()[0], **options) for name in names}


def losses(probabilities, truth):
    """Error, log loss and Brier score, in plain NumPy: scikit-learn's own are far slower."""
    own = probabilities[np.arange(len(truth)), truth]
    brier = ((probabilities**2).sum(axis=1) - 2 * own + 1).mean()
    return (
        (probabilities.argmax(axis=1) != truth).mean(),
        -np.log(np.maximum(own, np.finfo(float).eps)).mean(),
        brier / 2 if probabilities.shape[1] == 2 else brier,
    )


def _error(estimator, X, y):
    return losses(estimator.predict_proba(X), y)[0]


def with_learning_curve(spec, table, splits, sizes, jobs):
    """Errors (sizes, repeats), and the seconds that it counts for one fit at each size."""
    numeric = table.numeric.shape[1]
    one_hot = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    levels = "passthrough" if spec.model == "naive_bayes" else one_hot
    if numeric and table.levels:
        numbers = ("numbers", StandardScaler(), slice(numeric))
        prepare = ColumnTransformer([numbers, ("levels", levels, slice(numeric, None))])
    else:
        prepare = StandardScaler() if numeric else levels
    _, _, errors, fitting, scoring = learning_curve(
        make_pipeline(prepare, next(iter(solvers(spec, table).values()))),
        np.hstack([table.numeric, table.codes]),
        table.labels,
        train_sizes=sizes,
        cv=splits,
        scoring=_error,
        n_jobs=jobs,
        error_score="raise",
        return_times=True,
    )
    return errors, (fitting + scoring).mean(axis=1)


def with_loop(spec, table, splits, sizes, jobs, solver):
    """Errors (sizes, repeats)."""
    estimator, as_sparse = solvers(spec, table)[solver], solver.endswith("sparse")
    one_hot = spec.model != "naive_bayes"
    errors = joblib.Parallel(jobs)(
        joblib.delayed(_one_repeat)(estimator, table, order, test, sizes, one_hot, as_sparse)
        for order, test in splits
    )
    return np.transpose(errors)


def _one_repeat(estimator, table, order, test, sizes, one_hot, as_sparse):
    model, errors = clone(estimator), []
    rows = np.concatenate([test, order])
    numbers, levels, labels = table.numeric[rows], table.codes[rows], table.labels[rows]
    if one_hot and table.levels:
        levels = np.zeros((len(rows), table.offsets[-1]), bool)
        np.put_along_axis(levels, table.hot[rows], True, axis=1)
    unchecked = sklearn.config_context(assume_finite=True, skip_parameter_validation=True)
    with unchecked, warnings.catch_warnings(action="ignore"):
        for size in sizes:
            first, end = len(test), len(test) + size
            parts = []
            if numbers.shape[1]:
                mean, spread = numbers[first:end].mean(axis=0), numbers[first:end].std(axis=0)
                parts.append((numbers[:end] - mean) / np.where(spread > 1e-12, spread, 1))
            if table.levels:
                parts.append(
                    levels[:end, levels[first:end].any(axis=0) if one_hot else slice(None)]
                )
            X = np.hstack(parts, dtype=float)
            X = sparse.csr_array(X) if as_sparse else X
            model.fit(X[first:], labels[first:end])
            errors.append(losses(model.predict_proba(X[:first]), labels[:first])[0])
    return errors
