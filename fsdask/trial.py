"""What a worker does: select on a split, score a cell, and measure effects.

All are pure. A selector or model that raises gives a record of its failure, unless the
machine is at fault.
"""

import time
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

import numpy as np

from fsdask.arrays import Integers, is_sparse
from fsdask.datasets.dataset import sample_covariates, sample_groups
from fsdask.errors import FsdaskError, raise_if_machine_fault
from fsdask.models import Model
from fsdask.preprocessing.residuals import labelled_basis
from fsdask.records import EffectRecord, ScoreRecord, SelectionRecord
from fsdask.resampling import Split
from fsdask.seeds import permutation
from fsdask.selectors import Algorithm
from fsdask.selectors.base import Selection, Training, widened
from fsdask.selectors.core.in_place import select_in_place
from fsdask.split_data import SplitData
from fsdask.study.trial_data import TrialData
from fsdask.targets.none import as_seen_by

# A selection as a function of k, and the dataset's column behind each that it chooses from.
Prepared = tuple[Callable[[int], Selection], Integers]


def select_on_split(
    data: TrialData,
    split: Split,
    algorithm: Algorithm,
    depth: int,
    keep_rankings: bool,
    shared: dict[str, Prepared] | None = None,
) -> SelectionRecord:
    """Choose up to `depth` features, seeing only the training rows.

    Calls for one algorithm may pass the same `shared`, where its work on a split is then kept.
    """
    shared = {} if shared is None else shared
    try:
        started = time.perf_counter()
        chosen = _in_place(data, split, algorithm, depth, keep_rankings)
        if chosen is None:
            training = None if split.key in shared else _training_of(data, split)
            started = time.perf_counter()
            if training is not None:
                shared[split.key] = algorithm.prepare(training, split.seed), training.columns
            select, columns = shared[split.key]
            chosen = _among_all(select(depth), columns, data.dataset.n_features, split.seed)
        seconds = time.perf_counter() - started
    except (Exception, SystemExit) as error:
        raise_if_machine_fault(error)
        return SelectionRecord(split=split.key, depth=depth, error=_reason(error))
    return SelectionRecord(
        split=split.key,
        depth=depth,
        seconds=seconds,
        features=chosen.features,
        ranking=chosen.ranking if keep_rankings else None,
        weights=chosen.weights if keep_rankings else None,
        group_sizes=np.array([len(group) for group in chosen.groups]) if chosen.groups else None,
        group_members=np.concatenate(chosen.groups) if chosen.groups else None,
        choice=None if chosen.choice is None else np.array([chosen.choice]),
    )


def _in_place(
    data: TrialData, split: Split, algorithm: Algorithm, depth: int, ranked: bool
) -> Selection | None:
    """The selection by `select_in_place`, or None if the data needs the general way."""
    dataset = data.dataset
    rows = SplitData(data, split)
    if not (algorithm.reads_in_place and rows.are_as_given):
        return None
    if not dataset.target.suits(algorithm.selector.targets):  # then a variant selects
        return None
    if is_sparse(dataset.X) or dataset.covariates or dataset.categorical.any():
        return None
    return select_in_place(
        algorithm, dataset.X, split.train, rows.y_train, depth, split.seed, ranked
    )


def _among_all(chosen: Selection, columns: Integers, n_features: int, seed: int) -> Selection:
    """The features that preprocessing dropped are ranked last, in a random order."""
    if np.array_equal(columns, np.arange(n_features)):
        return chosen
    shuffled = permutation(n_features, seed, "dropped")
    return widened(chosen, columns, shuffled[~np.isin(shuffled, columns)])


def _training_of(data: TrialData, split: Split) -> Training:
    dataset = data.dataset
    rows = SplitData(data, split)
    groups = sample_groups(dataset)
    X, columns = rows.for_selector()
    return Training(
        X=X,
        y=rows.y_train,
        classes=dataset.classes,
        horizon=dataset.target.horizon,
        row_ids=split.train.copy(),
        sample_groups=None if groups is None else groups[split.train],
        covariates=rows.covariates[0] if dataset.covariates else None,
        columns=columns,
        categorical=dataset.categorical[columns],
        feature_names=dataset.feature_names[columns],
        shuffle_columns=split.perturbation.on == "columns",
    )


def score_cell(
    data: TrialData, split: Split, selection: SelectionRecord, k: int, models: Mapping[str, Model]
) -> list[ScoreRecord]:
    """Train each model on the top k features, and test it. `models` is by key.

    A record has no figures where there are neither features nor covariates, or
    nothing can be tested.
    """
    if selection.error:
        return []
    features = selection.top(k)
    target = data.dataset.target
    rows = SplitData(data, split)
    matrices = cache(lambda: rows.for_model(features))

    def evaluate(model: Model) -> dict[str, Any]:
        has_inputs = len(features) or rows.covariates[0].size
        if not has_inputs or not len(split.test):
            return {}
        try:
            X_train, X_test = matrices()
            seen = as_seen_by(model.kind.targets, target)
            return seen.evaluate(model, X_train, rows.y_train, X_test, split.test, split.seed)
        except (Exception, SystemExit) as error:
            raise_if_machine_fault(error)
            return {"error": f"classifier {model.name}: {_reason(error)}"}

    fingerprint = selection.fingerprint(k)
    return [
        ScoreRecord(
            split=split.key, k=k, classifier=key, fingerprint=fingerprint, **evaluate(model)
        )
        for key, model in models.items()
    ]


def measure_effects(data: TrialData, reference: Split) -> EffectRecord:
    """Each feature's effect in the values that selectors get on all rows."""
    dataset = data.dataset
    effect = np.full(dataset.n_features, np.nan)
    of_class = np.full(dataset.n_features, -1)
    try:
        X, columns = SplitData(data, reference).for_selector()
        basis = labelled_basis(sample_covariates(dataset), dataset.target.labelled)
        measured = dataset.target.signed_effects(X, dataset.categorical[columns], basis)
    except (Exception, SystemExit) as error:
        raise_if_machine_fault(error)
        return EffectRecord(split=reference.key, error=_reason(error))
    effect[columns], of_class[columns] = measured
    return EffectRecord(split=reference.key, effect=effect, of_class=of_class)


def _reason(error: BaseException) -> str:
    text = str(error) if isinstance(error, FsdaskError) else f"{type(error).__name__}: {error}"
    return " ".join(text.split())[:500]
