"""The study that wrote each format_N.zip."""

import numpy as np
from scipy import sparse

import fsdask


def study(repeats=2):
    y = np.arange(18) % 3
    X = np.random.RandomState(0).randint(100, size=(18, 8)) / 8 + np.outer(y, range(8))
    kmeans = {"params": {"clusters": 3, "restarts": 2}, "grid": {"filtered": [True, False]}}
    return fsdask.Study(
        datasets={
            "dense": (X, y),
            "sparse, grouped": {"data": sparse.csr_array(X), "y": y, "groups": np.arange(18) % 9},
        },
        algorithms={name: {} for name in ("random", "f_statistic", "relieff", "mrmr", "svm_rfe")}
        | {"kmeans_groups": kmeans},
        k=[2, 3],
        resampling={"repeats": repeats, "folds": 2},
    )
