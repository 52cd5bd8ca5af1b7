"""What a worker does: select on a split, score a cell, and measure effects.

All are pure. A selector or classifier that raises gives a record of its failure, unless the
machine is at fault.
"""

import time
from collections.abc import Mapping
from functools import cache
from typing import Any

import numpy as np

from fsdask.arrays import Labels, Matrix
from fsdask.datasets import Dataset
from fsdask.datasets.dataset import UNLABELLED, sample_groups
from fsdask.errors import FsdaskError, raise_if_machine_fault
from fsdask.metrics import METRICS
from fsdask.models import Model
from fsdask.records import EffectRecord, ScoreRecord, SelectionRecord
from fsdask.resampling import Split
from fsdask.seeds import permutation
from fsdask.selectors import Algorithm
from fsdask.selectors.base import Training, widened
from fsdask.split_data import SplitData


def select_on_split(
    data: Dataset, split: Split, algorithm: Algorithm, depth: int, keep_rankings: bool
) -> SelectionRecord:
    """Choose up to `depth` features, seeing only the training rows."""
    prepared, groups = SplitData(data, split), sample_groups(data)
    try:
        X, columns = prepared.for_selector()
        training = Training(
            X=X,
            y=prepared.y_train,
            classes=data.classes,
            row_ids=split.train.copy(),
            sample_groups=None if groups is None else groups[split.train],
            columns=columns,
            categorical=data.categorical[columns],
            feature_names=data.feature_names[columns],
            shuffle_columns=split.perturbation.on == "columns",
        )
        started = time.perf_counter()
        chosen = algorithm.select(training, depth, split.seed)
        seconds = time.perf_counter() - started
    except (Exception, SystemExit) as error:
        raise_if_machine_fault(error)
        return SelectionRecord(split=split.key, depth=depth, error=_reason(error))
    if not np.array_equal(columns, np.arange(data.n_features)):
        shuffled = permutation(data.n_features, split.seed, "dropped")
        chosen = widened(chosen, columns, shuffled[~np.isin(shuffled, columns)])
    return SelectionRecord(
        split=split.key,
        depth=depth,
        seconds=seconds,
        features=chosen.features,
        ranking=chosen.ranking if keep_rankings else None,
        weights=chosen.weights if keep_rankings else None,
        group_sizes=np.array([len(group) for group in chosen.groups]) if chosen.groups else None,
        group_members=np.concatenate(chosen.groups) if chosen.groups else None,
    )


def score_cell(
    data: Dataset,
    split: Split,
    selection: SelectionRecord,
    k: int,
    classifiers: Mapping[str, Model],
) -> list[ScoreRecord]:
    """Train each classifier on the top k features, and test it.

    Accuracy is NaN where nothing was selected or no test row has a label.
    """
    if selection.error:
        return []
    features, truth, prepared = selection.top(k), data.y[split.test], SplitData(data, split)
    sides = cache(lambda: prepared.for_classifier(features))

    def outcome(classifier: Model) -> dict[str, Any]:
        try:
            if classifier.kind.clusters:
                return _clustered(classifier, *sides(), split.seed) if len(truth) else {}
            if (truth == UNLABELLED).all():
                return {}
            return _classified(classifier, *sides(), prepared.y_train, truth, data, split.seed)
        except (Exception, SystemExit) as error:
            raise_if_machine_fault(error)
            return {"error": f"classifier {classifier.name}: {_reason(error)}"}

    fingerprint = selection.fingerprint(k)
    return [
        ScoreRecord(
            split=split.key,
            k=k,
            classifier=key,
            fingerprint=fingerprint,
            **outcome(classifier) if len(features) else {},
        )
        for key, classifier in classifiers.items()
    ]


def measure_effects(data: Dataset, reference: Split) -> EffectRecord:
    """Each feature's effect in the values that selectors get on all rows."""
    # Here, as SciPy's statistics would slow the start of every worker.
    from fsdask.effects import NO_CLASS, signed_effects

    effect = np.full(data.n_features, np.nan)
    of_class = np.full(data.n_features, NO_CLASS)
    prepared = SplitData(data, reference)
    try:
        X, columns = prepared.for_selector()
        effect[columns], of_class[columns] = signed_effects(
            X, prepared.y_train, data.categorical[columns], len(data.classes)
        )
    except (Exception, SystemExit) as error:
        raise_if_machine_fault(error)
        return EffectRecord(split=reference.key, error=_reason(error))
    return EffectRecord(split=reference.key, effect=effect, of_class=of_class)


def _classified(
    classifier: Model,
    X_train: Matrix,
    X_test: Matrix,
    y_train: Labels,
    truth: Labels,
    data: Dataset,
    seed: int,
) -> dict[str, Any]:
    labelled, known = y_train != UNLABELLED, truth != UNLABELLED
    predictions, scores = classifier.predict(
        X_train[labelled], y_train[labelled], X_test, list(data.classes), seed
    )
    accuracy = np.count_nonzero(predictions[known] == truth[known]) / np.count_nonzero(known)
    return {"accuracy": accuracy, "predictions": predictions, "scores": scores.ravel()}


def _clustered(clusterer: Model, X_train: Matrix, X_test: Matrix, seed: int) -> dict[str, Any]:
    """The indices are undefined if the test rows fall into one cluster, or each into its own."""
    clusters, points = clusterer.cluster(X_train, X_test, seed)
    if not 1 < len(np.unique(clusters)) < len(clusters):
        return {}
    return {m.name: m.compute(points, clusters) for m in METRICS.values() if m.of_clusters}


def _reason(error: BaseException) -> str:
    text = str(error) if isinstance(error, FsdaskError) else f"{type(error).__name__}: {error}"
    return " ".join(text.split())[:500]
