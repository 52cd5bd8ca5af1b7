"""A fitted scikit-learn forest as plain arrays, and predicting from those."""

from typing import Any

import numpy as np

from fsdask.arrays import Floats, Matrix, State

_NO_CHILD = -1  # in a leaf


def forest_as_arrays(forest: Any) -> State:
    """The nodes of all trees, one tree after another.

    `roots` says where each tree starts, and `left` and `right` count from there. A row goes left
    if its value of `feature` is at most `threshold`. `value` has a row for each node.
    """
    trees = [each.tree_ for each in forest.estimators_]
    sizes = np.array([tree.node_count for tree in trees])
    return {
        "roots": np.cumsum(sizes) - sizes,
        "left": np.concatenate([tree.children_left for tree in trees]),
        "right": np.concatenate([tree.children_right for tree in trees]),
        "feature": np.concatenate([tree.feature for tree in trees]),
        "threshold": np.concatenate([tree.threshold for tree in trees]),
        "value": np.concatenate([tree.value[:, 0] for tree in trees]),
    }


def mean_of_leaves(forest: State, X: Matrix) -> Floats:
    """For each row, the mean over the trees of the value of the leaf that it reaches."""
    singles = X.astype(np.float32)  # the precision in which the thresholds were chosen
    left, right = forest["left"], forest["right"]
    total = np.zeros((len(X), forest["value"].shape[1]))
    for root in forest["roots"]:
        reached = np.full(len(X), root)
        rows = np.flatnonzero(left[reached] != _NO_CHILD)  # those not yet in a leaf
        while len(rows):
            nodes = reached[rows]
            goes_left = singles[rows, forest["feature"][nodes]] <= forest["threshold"][nodes]
            reached[rows] = root + np.where(goes_left, left[nodes], right[nodes])
            rows = rows[left[reached[rows]] != _NO_CHILD]
        total += forest["value"][reached]
    return total / len(forest["roots"])
