"""The built-in classifiers. Each has an apply function, followed by its fit function."""

from typing import Literal

import numpy as np

from fsdask.arrays import Floats, Labels, Matrix, State
from fsdask.kernels.neighbours import nearest_votes
from fsdask.kernels.svm.one_against_one import class_scores, solve_pairs
from fsdask.kernels.svm.tall_data import fit_pairs, is_tall
from fsdask.models.base import classifier
from fsdask.models.scaling import (
    fit_standardising,
    fit_tree_units,
    standardise,
    to_tree_units,
    to_unit_range,
)
from fsdask.models.trees import forest_as_arrays, mean_of_leaves
from fsdask.parameters import Count, Positive, Rounds

# SciPy and scikit-learn are imported where they are used, since every worker loads this module.

ClassWeight = Literal["balanced"] | None


def _class_weights(y: Labels, class_weight: ClassWeight) -> Floats:
    """The weight of a row of each class. If balanced, every class has the same total."""
    sizes = np.bincount(y)
    return len(y) / (len(sizes) * sizes) if class_weight else np.ones(len(sizes))


def _apply_svm(state: State, X: Matrix) -> tuple[Labels, Floats]:
    decisions = to_unit_range(state["bounds"], X) @ state["weights"].T + state["intercepts"]
    return class_scores(decisions, len(state["trained_classes"]))


@classifier("svm", apply=_apply_svm)
def svm(
    X: Matrix, y: Labels, *, bounds: Matrix, C: Positive = 1.0, class_weight: ClassWeight = None
) -> State:
    """Linear support vector machine, one against one, on inputs scaled to [0, 1].

    The state has a row of weights and an intercept for each pair of classes.
    """
    X = to_unit_range(bounds, X)
    n_classes = int(y.max()) + 1
    cost = C * _class_weights(y, class_weight)[y]
    duals = np.zeros((n_classes * (n_classes - 1) // 2, len(X)))
    if is_tall(*X.shape):
        weights, intercepts = fit_pairs(X, y, cost, duals)
    else:
        intercepts = solve_pairs(X @ X.T, y, cost, 1e-6, duals)
        weights = duals @ X
    return {"weights": weights, "intercepts": intercepts}


def _apply_1nn(state: State, X: Matrix) -> tuple[Labels, Floats]:
    return nearest_votes(state["rows"], to_unit_range(state["bounds"], X), state["labels"])


@classifier("1nn", apply=_apply_1nn, stores_rows=True)
def nearest_neighbour(X: Matrix, y: Labels, *, bounds: Matrix) -> State:
    """The nearest training row in Euclidean distance, on inputs scaled to [0, 1].

    Rows that are equally near all vote, so the order of the rows does not matter.
    """
    return {"rows": to_unit_range(bounds, X), "labels": y.copy()}


def _apply_knn(state: State, X: Matrix) -> tuple[Labels, Floats]:
    from sklearn.neighbors import KNeighborsClassifier

    model = KNeighborsClassifier(state["neighbors"]).fit(state["rows"], state["labels"])
    X = to_unit_range(state["bounds"], X)
    if "class_weights" not in state:
        return model.predict(X), model.predict_proba(X)
    votes = model.predict_proba(X) * state["class_weights"]
    shares = votes / votes.sum(axis=1, keepdims=True)
    return shares.round(12).argmax(axis=1), shares  # rounding error must not break a tie


@classifier("knn", apply=_apply_knn, stores_rows=True)
def nearest_neighbours(
    X: Matrix, y: Labels, *, bounds: Matrix, neighbors: Count = 5, class_weight: ClassWeight = None
) -> State:
    """A vote of the nearest training rows in Euclidean distance, on inputs scaled to [0, 1]."""
    state = nearest_neighbour(X, y, bounds=bounds) | {"neighbors": min(neighbors, len(X))}
    if class_weight:
        state["class_weights"] = _class_weights(y, class_weight)
    return state


def _apply_logistic(state: State, X: Matrix) -> tuple[Labels, Floats]:
    from scipy.special import expit, softmax

    logits = standardise(state, X) @ state["weights"] + state["intercepts"]
    if logits.shape[1] > 1:
        return logits.argmax(axis=1), softmax(logits, axis=1)
    second = expit(logits[:, 0])
    return (logits[:, 0] > 0).astype(np.int64), np.column_stack([1 - second, second])


@classifier("logistic", apply=_apply_logistic)
def logistic(X: Matrix, y: Labels, *, C: Positive = 1.0, class_weight: ClassWeight = None) -> State:
    """Multinomial logistic regression with an L2 penalty, on standardised inputs.

    The state has a column of weights and an intercept for each class, or for the second of two.
    """
    from sklearn.linear_model import LogisticRegression

    scaling = fit_standardising(X)
    model = LogisticRegression(C=C, tol=1e-6, max_iter=10_000, class_weight=class_weight)
    model.fit(standardise(scaling, X), y)
    return scaling | {"weights": model.coef_.T.copy(), "intercepts": model.intercept_}


def _apply_naive_bayes(state: State, X: Matrix) -> tuple[Labels, Floats]:
    from scipy.special import logsumexp

    X = to_unit_range(state["bounds"], X)
    log_joint = np.empty((len(state["priors"]), len(X)))  # log P(class and row)
    for code, variances in enumerate(state["variances"]):
        log_height = -0.5 * np.log(2 * np.pi * variances).sum()
        distances = ((X - state["means"][code]) ** 2 / variances).sum(axis=1)
        log_joint[code] = np.log(state["priors"][code]) + (log_height - 0.5 * distances)
    probabilities = np.exp(log_joint - logsumexp(log_joint, axis=0))
    return log_joint.argmax(axis=0), probabilities.T


@classifier("naive_bayes", apply=_apply_naive_bayes)
def naive_bayes(X: Matrix, y: Labels, *, bounds: Matrix, class_weight: ClassWeight = None) -> State:
    """Gaussian naive Bayes, on inputs scaled to [0, 1]."""
    from sklearn.naive_bayes import GaussianNB

    model = GaussianNB().fit(to_unit_range(bounds, X), y)
    priors = model.class_prior_ * _class_weights(y, class_weight)
    return {"priors": priors, "means": model.theta_, "variances": model.var_}


def _apply_random_forest(state: State, X: Matrix) -> tuple[Labels, Floats]:
    probabilities = mean_of_leaves(state, to_tree_units(state, X))
    return probabilities.argmax(axis=1), probabilities


@classifier("random_forest", apply=_apply_random_forest)
def random_forest(
    X: Matrix, y: Labels, *, seed: int, trees: Rounds = 100, class_weight: ClassWeight = None
) -> State:
    """A random forest of fully grown trees, each split choosing among √k features."""
    from sklearn.ensemble import RandomForestClassifier

    units = fit_tree_units(X)
    forest = RandomForestClassifier(
        trees, max_features="sqrt", random_state=seed, class_weight=class_weight
    )
    return units | forest_as_arrays(forest.fit(to_tree_units(units, X), y))
