"""The classifiers that go by name."""

from typing import Annotated

import numpy as np
from pydantic import Field

from fsdask.arrays import Floats, Labels, Matrix
from fsdask.kernels.extreme_units import for_standardising, for_trees
from fsdask.kernels.neighbours import nearest_votes
from fsdask.kernels.scaling import unit_ranges
from fsdask.kernels.svm.one_against_one import class_scores, solve_pairs
from fsdask.kernels.svm.tall_data import fit_pairs, is_tall
from fsdask.models.base import classifier, fit_and_predict
from fsdask.parameters import Count, Positive, Rounds

# Parts of scikit-learn are imported where they are used, since every worker loads this module.


@classifier("svm")
def svm(
    X_train: Matrix, y_train: Labels, X_test: Matrix, *, C: Positive = 1.0
) -> tuple[Labels, Floats]:
    """Linear support vector machine, one against one, on inputs scaled to [0, 1]."""
    train, test = unit_ranges(X_train, X_test)
    n_classes, cost = y_train.max() + 1, np.full(len(train), C)
    duals = np.zeros((n_classes * (n_classes - 1) // 2, len(train)))
    if is_tall(*train.shape):
        weights, intercepts = fit_pairs(train, y_train, cost, duals)
    else:
        intercepts = solve_pairs(train @ train.T, y_train, cost, 1e-6, duals)
        weights = duals @ train
    return class_scores(test @ weights.T + intercepts, n_classes)


@classifier("1nn")
def nearest_neighbour(X_train: Matrix, y_train: Labels, X_test: Matrix) -> tuple[Labels, Floats]:
    """The nearest training row in Euclidean distance, on inputs scaled to [0, 1].

    Rows that are equally near all vote, so the order of the rows does not matter.
    """
    return nearest_votes(*unit_ranges(X_train, X_test), y_train)


@classifier("knn")
def nearest_neighbours(
    X_train: Matrix, y_train: Labels, X_test: Matrix, *, neighbors: Count = 5
) -> tuple[Labels, Floats]:
    """A vote of the nearest training rows in Euclidean distance, on inputs scaled to [0, 1]."""
    from sklearn.neighbors import KNeighborsClassifier

    model = KNeighborsClassifier(min(neighbors, len(X_train)))
    return fit_and_predict(model, *unit_ranges(X_train, X_test), y_train)


@classifier("logistic")
def logistic(
    X_train: Matrix, y_train: Labels, X_test: Matrix, *, C: Positive = 1.0
) -> tuple[Labels, Floats]:
    """Multinomial logistic regression with an L2 penalty, on standardised inputs."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    model = make_pipeline(StandardScaler(), LogisticRegression(C=C, tol=1e-6, max_iter=10_000))
    return fit_and_predict(model, *for_standardising(X_train, X_test), y_train)


@classifier("naive_bayes")
def naive_bayes(X_train: Matrix, y_train: Labels, X_test: Matrix) -> tuple[Labels, Floats]:
    """Gaussian naive Bayes, on inputs scaled to [0, 1]."""
    from sklearn.naive_bayes import GaussianNB

    return fit_and_predict(GaussianNB(), *unit_ranges(X_train, X_test), y_train)


@classifier("random_forest")
def random_forest(
    X_train: Matrix, y_train: Labels, X_test: Matrix, *, seed: int, trees: Rounds = 100
) -> tuple[Labels, Floats]:
    """A random forest of fully grown trees, each split choosing among √k features."""
    from sklearn.ensemble import RandomForestClassifier

    model = RandomForestClassifier(trees, max_features="sqrt", random_state=seed)
    return fit_and_predict(model, *for_trees(X_train, X_test), y_train)


@classifier("kmeans", clusters=True)
def kmeans(
    X_train: Matrix,
    y_train: None,
    X_test: Matrix,
    *,
    seed: int,
    clusters: Annotated[int, Field(ge=2)] = 2,
) -> tuple[Labels, Matrix]:
    """K-means on standardised inputs. It needs no labels, and gives a silhouette, not accuracy."""
    from sklearn.cluster import KMeans
    from sklearn.preprocessing import StandardScaler

    X_train, X_test = for_standardising(X_train, X_test)
    scaler = StandardScaler().fit(X_train)
    train, test = scaler.transform(X_train), scaler.transform(X_test)
    count = min(clusters, len(np.unique(train, axis=0)))
    return KMeans(count, n_init=10, random_state=seed).fit(train).predict(test), test
