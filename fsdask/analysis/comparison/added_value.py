"""Whether an algorithm's features add to what the covariates predict alone.

A classifier can do badly on the covariates alone, as an SVM does that always gives the larger
class. Any echo of a covariate would then seem to add value. So the test is of the AUC, which needs
no threshold, and against the best of several models of the covariates.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from fsdask.analysis.comparison.significance import conservative_t_test, holm
from fsdask.analysis.comparison.within_dataset import TESTABLE_SCHEMES, Columns, shared_sizes
from fsdask.analysis.covariate_gaps import about_gaps
from fsdask.analysis.queries.jackknife import cut_interval
from fsdask.analysis.queries.metric_values import ScoreQuery
from fsdask.analysis.subset import ResultSubset
from fsdask.analysis.wording import agreeing, in_words, p_is
from fsdask.arrays import Floats, Integers
from fsdask.metrics import METRICS, ratio
from fsdask.models import MODELS, Model
from fsdask.preprocessing.covariates import apply_covariates, fit_covariates, with_squares
from fsdask.targets import Target

COLUMNS = (
    "algorithm",
    "auc",
    "covariates_auc",
    "covariates_model",
    "difference",
    "lower",
    "upper",
    "n_splits",
    "p_conservative",
    "verdict",
)
METHOD = (
    "a conservative resampled t-test of each algorithm's AUC against that of the covariates alone, "
    "adjusted by Holm's method over the algorithms. The covariates get the best of the same "
    "classifier, logistic regression with and without squared terms, and guessing"
)
_AUC = METRICS["auc_ovr"]  # for two classes, simply the AUC
_GUESSING = "guessing"


def added_value(
    subset: ResultSubset, dataset: str, classifier: str | None, alpha: float, k: int | None = None
) -> Columns | None:
    """A row for each algorithm with results, at one k or over all. None if nothing can be added."""
    design = subset.provenance.datasets[dataset]
    predicts = classifier is not None and design.target_kind.suits(_AUC.targets)
    if not predicts or subset.reader.dataset(dataset) is None or not subset.covariates(dataset):
        return None
    assert classifier is not None
    algorithms = [each for each in subset.algorithms if each not in subset.cells.covariates_only]
    values = _auc_by_split(subset, dataset, algorithms, classifier)
    if k is not None:
        values = values[..., [subset.sizes.index(k)]]
    alone = subset.reader.cache.get(
        ("covariates alone", dataset),
        lambda: _stored_logistic_aucs(subset, dataset),
        lambda found: sum(each.nbytes for each in found.values()),
    )
    own = _auc_by_split(subset, dataset, list(subset.cells.covariates_only), classifier)
    alone = {classifier: np.fmax.reduce(own, axis=(0, 2), initial=np.nan)} | alone  # any k will do
    units = subset.n_units(dataset)
    columns = added_value_tests(values, alone, subset.test_over_train(dataset), units, alpha)
    if design.scheme not in TESTABLE_SCHEMES:
        columns |= dict.fromkeys(("lower", "upper", "p_conservative"), np.full(len(values), np.nan))
        columns["verdict"] = np.full(len(values), "untested")
    columns["algorithm"] = np.array(algorithms, dtype=object)
    return {name: columns[name][columns["n_splits"] > 0] for name in COLUMNS}


def added_value_tests(
    values: Floats, alone: Mapping[str, Floats], test_over_train: float, n_units: int, alpha: float
) -> Columns:
    """`values` has the AUC by (algorithm, split, k), and `alone` each other model's by split."""
    shared = shared_sizes(_mean(values))
    aucs = ratio(values[..., shared].sum(axis=-1), shared.sum())
    # By chance, a model of useless covariates can do worse than no model at all.
    alone = {**alone, _GUESSING: np.full(values.shape[1], 0.5)}
    means = _mean(np.array(list(alone.values())))
    best = list(alone)[np.nan_to_num(means, nan=-1).argmax()]
    differences = aucs - alone[best]
    test = conservative_t_test(differences, test_over_train, n_units)
    lower, upper = cut_interval(test.difference, test.margin(alpha), (-1, 1))
    p = holm(test.p_value)
    auc = _mean(np.where(np.isnan(differences), np.nan, aucs))
    verdicts = {"untested": np.isnan(p), "not significant": p > alpha, "adds": test.difference > 0}
    return {
        "auc": auc,
        "covariates_auc": auc - test.difference,
        "covariates_model": np.full(len(values), best, dtype=object),
        "difference": test.difference,
        "lower": lower,
        "upper": upper,
        "n_splits": test.n_splits,
        "p_conservative": p,
        "verdict": np.select(list(verdicts.values()), list(verdicts), "worse"),
    }


def logistic_aucs(
    covariates: Mapping[str, Any], target: Target, splits: list[tuple[Integers, Integers]]
) -> dict[str, Floats]:
    """By model, the AUC of the covariates alone on each pair of training and test rows."""
    model = Model(MODELS["logistic"], {})
    aucs = np.full((2, len(splits)), np.nan)
    for number, (train, test) in enumerate(splits):
        encoding = fit_covariates({name: each[train] for name, each in covariates.items()})
        encoded = apply_covariates(encoding, covariates, len(target.y))
        train, test = train[target.labelled[train]], test[target.labelled[test]]
        if not (len(train) and len(test) and encoded.size):
            continue
        linear = encoded[train], encoded[test]
        for row, (X_train, X_test) in enumerate([linear, with_squares(*linear)]):
            given = model.predict(X_train, target.y[train], X_test, list(target.classes))
            aucs[row, number] = target.score(_AUC, test, *given, None)
    return {"logistic regression": aucs[0], "logistic regression with squares": aucs[1]}


def _stored_logistic_aucs(subset: ResultSubset, dataset: str) -> dict[str, Floats]:
    design = subset.provenance.datasets[dataset]
    stored = subset.reader.dataset(dataset)
    assert stored is not None
    shape = design.repeats, design.folds
    splits = list(zip(stored.training_sets(*shape), stored.test_sets(*shape), strict=True))
    return logistic_aucs(subset.covariates(dataset), stored.target, splits)


def _auc_by_split(
    subset: ResultSubset, dataset: str, algorithms: list[str], classifier: str
) -> Floats:
    """By (algorithm, split, k)."""

    def read() -> Floats:
        design = subset.provenance.datasets[dataset]
        query = ScoreQuery(
            reader=subset.reader,
            cells=replace(subset.cells, algorithms=algorithms, classifiers=[classifier]),
            metric=_AUC,
            positives={},
            pooled=False,
            paired=False,
            warn=lambda _: None,
        )
        values = query.by_split(dataset)[0][:, : design.repeats, : design.folds]
        return values.reshape(len(algorithms), values.shape[1] * values.shape[2], len(subset.sizes))

    return subset.remembered(dataset, f"auc {[classifier, *algorithms]}", read)


def _mean(values: Floats) -> Floats:
    """Over the splits, which are the second axis, without NaN."""
    return ratio(np.nansum(values, axis=1), (~np.isnan(values)).sum(axis=1))


def added_value_sentences(
    subset: ResultSubset, dataset: str, classifier: str | None, alpha: float
) -> list[str]:
    table = added_value(subset, dataset, classifier, alpha)
    if table is None:
        return []
    covariates = f"the covariates ({in_words(subset.covariates(dataset))})"
    if not len(table["algorithm"]):
        return [f"What features add to {covariates} is not known, as no split has an AUC."]
    order = np.argsort(-table["difference"], kind="stable")
    rows = [{name: each[row] for name, each in table.items()} for row in order]
    adding = [row for row in rows if row["verdict"] == "adds"]
    top = (adding or rows)[0]
    alone = (
        f"Alone, {covariates} give an AUC of {top['covariates_auc']:.3f}, with "
        f"{top['covariates_model']}."
    )
    if top["covariates_model"] == _GUESSING:
        alone = f"Alone, {covariates} do no better than guessing, whose AUC is 0.5."
    if adding:
        who = in_words(
            f"{row['algorithm']} ({row['difference']:+.3f}, {p_is(row['p_conservative'])})"
            for row in adding
        )
        adds = f"With {classifier}, {who} {agreeing(adding, 'adds', 'add')} to that."
        return [alone, adds, *about_gaps(subset.covariates(dataset))]
    best = f"the largest difference is {top['difference']:+z.3f}, from {top['algorithm']}"
    if top["verdict"] == "untested":
        return [alone, f"With {classifier}, {best}, and these splits allow no test of it."]
    return [
        alone,
        f"With {classifier}, no algorithm adds significantly to that: {best} "
        f"({100 * (1 - alpha):g}% interval {top['lower']:z.3f} to {top['upper']:z.3f}).",
    ]
