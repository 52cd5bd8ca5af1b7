"""The studies whose archives release 9586deb wrote into formats/pinned_9586deb.tar.xz.

Nothing here may change, not even this module's name, which is part of a plug-in's key. To pin
something new, add studies under a new name and record them from the release that has it.
"""

import numpy as np
from scipy import sparse
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_selection import SelectKBest
from sklearn.preprocessing import MinMaxScaler

import fsdask

N_SAMPLES, N_FEATURES = 36, 9

PLAIN_SELECTORS = """
    random f_statistic fisher_score t_test moderated_t kruskal_wallis variance relieff mrmr nca
    chi_square information_gain gain_ratio symmetrical_uncertainty cfs fcbf jmi cmim markov_blanket
    forward backward bidirectional beam exhaustive branch_and_bound svm_rfe decision_tree
    weighted_naive_bayes ridge lasso elastic_net pca laplacian_score spec lsdf variance_reduction
    dense_groups
""".split()  # noqa: SIM905
SELECTORS_WITH_PARAMS = {
    "hill_climbing": {"steps": 20},
    "simulated_annealing": {"steps": 20},
    "genetic": {"population": 4, "generations": 3},
    "random_forest": {"trees": 5},
    "kmeans_groups": {"clusters": 4, "restarts": 2},
    "chain": {"steps": [{"selector": "f_statistic", "k": 5}, "svm_rfe"]},
    "ensemble": {"members": ["f_statistic"], "resamples": 3},
    "stability_selection": {"pairs": 3, "threshold": 0.3, "base": {"selector": "lasso", "k": 3}},
    "consensus_groups": {"resamples": 3},
}
SCHEMES = {
    "kfold": {},
    "kfold, unstratified": {"folds": 2, "stratify": False},
    "kfold, hidden labels": {"hide_labels": 0.4},
    "subsample": {"scheme": "subsample"},
    "subsample of rows": {"scheme": "subsample", "rows": 20},
    "subsample, unstratified": {"scheme": "subsample", "fraction": 0.7, "stratify": False},
    "bootstrap": {"scheme": "bootstrap"},
    "bootstrap, unstratified": {"scheme": "bootstrap", "stratify": False},
    "leave_one_out": {"scheme": "leave_one_out"},
    "noise on values": {"scheme": "noise", "level": 0.8},
    "noise on labels": {"scheme": "noise", "on": "labels", "level": 0.2, "folds": 2},
    "shuffle": {"scheme": "shuffle"},
    "shuffle of rows": {"scheme": "shuffle", "on": "rows", "folds": 2},
    "shuffle of columns": {"scheme": "shuffle", "on": "columns"},
    "custom": {
        "scheme": "custom",
        "splits": [(range(24), range(24, 36)), (range(12, 36), range(12))],
    },
}
STEPS = {
    "log": ["log"],
    "log to base 10": [{"step": "log", "base": 10.0, "offset": 0.5}],
    "standardise": ["standardise"],
    "quantile_normalise": ["quantile_normalise"],
    "counts_per_million": ["counts_per_million", "log"],
    "variance_filter": [{"step": "variance_filter", "keep": 5}],
    "transformer": [MinMaxScaler()],
}
STEPS_FOR_GAPS = {
    "impute": ["impute"],
    "impute by the mean": [{"step": "impute", "strategy": "mean"}],
    "impute a constant": [{"step": "impute", "strategy": "constant", "value": 2.0}],
    "missing_filter": [{"step": "missing_filter", "most": 0.1}, "impute"],
}


def mean_gap(X, y, rng):
    """A plug-in that also draws from the stream that it is given."""
    gap = np.abs(X[y == 0].mean(axis=0) - X[y != 0].mean(axis=0))
    return gap + rng.random(X.shape[1])


def values(seed, y):
    """Positive numbers made by exact arithmetic, so that every machine gives them the same key."""
    draws = np.random.RandomState(seed).randint(2**20, size=(N_SAMPLES, N_FEATURES))
    shifts = np.array([6, 0, 5, 0, 4, 3, 0, 2, 0]) / 4
    return draws / 2**19 + np.outer(y, shifts)


def plain():
    y = np.arange(N_SAMPLES) % 3
    return {"data": values(0, y), "y": y}


def grouped():
    """Twelve patients of one class each, in two batches."""
    groups = np.arange(N_SAMPLES) // 3
    y = groups % 2
    return {"data": values(1, y), "y": y, "groups": groups, "batch": groups // 6}


def mixed_groups():
    """Patients with samples of both classes, a categorical feature, and rows with no label."""
    rows = np.arange(N_SAMPLES)
    y = (rows % 5 < 2).astype(int)
    X = values(2, y)
    X[:, 6] = (rows // 2 + y) % 3
    labels = np.where(rows % 11 == 10, None, np.array(["well", "ill"])[y])
    return {"data": X, "y": labels, "groups": rows // 3, "categorical": ["x6"]}


def batched():
    return plain() | {"batch": np.arange(N_SAMPLES) // 14}


def mostly_zeros():
    y = np.arange(N_SAMPLES) % 2
    X = values(3, y)
    return {"data": sparse.csr_array(np.where(X > 1.25, X, 0)), "y": y}


def with_gaps():
    table = plain()
    table["data"][::4, 0] = np.nan
    table["data"][5, 4] = np.nan
    return table


def selectors():
    algorithms = {name: {} for name in PLAIN_SELECTORS}
    algorithms |= {name: {"params": params} for name, params in SELECTORS_WITH_PARAMS.items()}
    algorithms["ensemble of subsamples"] = {
        "selector": "ensemble",
        "params": {"members": ["f_statistic", "relieff"], "resamples": 2, "fraction": 0.6},
    }
    return fsdask.Study(
        datasets={"plain": plain(), "mixed groups": mixed_groups(), "sparse": mostly_zeros()},
        algorithms=algorithms,
        k=[3],
        classifiers=["svm"],
        resampling={"repeats": 1, "folds": 2},
    )


def schemes():
    tables = {"plain": plain, "grouped": grouped, "mixed": mixed_groups, "batched": batched}
    datasets = {}
    for scheme, resampling in SCHEMES.items():
        for name, table in tables.items():
            datasets[f"{scheme}: {name}"] = table() | {"resampling": resampling}
    return fsdask.Study(
        datasets=datasets,
        algorithms=["f_statistic"],
        k=[3],
        classifiers=["1nn"],
        resampling={"repeats": 2},
        seed=7,
    )


def preprocessing():
    datasets = {name: plain() | {"preprocess": steps} for name, steps in STEPS.items()}
    for name, steps in STEPS_FOR_GAPS.items():
        datasets[name] = with_gaps() | {"preprocess": steps}
    for name in ("counts_per_million", "variance_filter"):
        datasets[f"{name}: sparse"] = mostly_zeros() | {"preprocess": STEPS[name]}
    return fsdask.Study(
        datasets=datasets,
        algorithms=["f_statistic", "variance"],
        k=[3],
        classifiers=["svm"],
        resampling={"repeats": 1, "folds": 2},
    )


def permutations(keep_permuted_rankings=False):
    tables = (plain, grouped, mixed_groups, batched, mostly_zeros)
    return fsdask.Study(
        datasets={table.__name__: table() for table in tables},
        algorithms=["f_statistic"],
        k=[3],
        classifiers=["1nn"],
        resampling={"repeats": 1, "folds": 2},
        permutations=2,
        keep_permuted_rankings=keep_permuted_rankings,
    )


def permutations_with_rankings():
    return permutations(keep_permuted_rankings=True)


def classifiers_and_plugins():
    classifiers = {name: {} for name in ("svm", "1nn", "knn", "logistic", "naive_bayes", "kmeans")}
    classifiers["random_forest"] = {"params": {"trees": 5}}
    classifiers["estimator"] = {"classifier": LinearDiscriminantAnalysis()}
    return fsdask.Study(
        datasets={"plain": plain(), "mixed groups": mixed_groups()},
        algorithms={
            "versioned": {"selector": mean_gap, "version": 3},
            "estimator": {"selector": SelectKBest()},
        },
        k=[2, 4],
        classifiers=classifiers,
        resampling={"repeats": 1, "folds": 2},
    )


def no_labels():
    return fsdask.Study(
        datasets={"no labels": {"data": plain()["data"]}},
        algorithms=["variance", "laplacian_score"],
        k=[3],
        resampling={"repeats": 2, "folds": 2},
    )


STUDIES = [
    selectors,
    schemes,
    preprocessing,
    permutations,
    permutations_with_rankings,
    classifiers_and_plugins,
    no_labels,
]
