"""The two things that a worker does: select on a split, and score a cell.

Both are pure. A selector or classifier that raises gives a record of its failure.
"""

import time
from collections.abc import Mapping
from typing import Any

import numpy as np

from fsdask.arrays import Floats, Integers, Labels
from fsdask.classifiers import Classifier
from fsdask.datasets import Dataset
from fsdask.datasets.dataset import UNLABELLED, dense, sample_groups
from fsdask.errors import FsdaskError
from fsdask.records import ScoreRecord, SelectionRecord
from fsdask.resampling import Split
from fsdask.resampling.perturbing import with_label_noise, with_value_noise
from fsdask.selectors import Algorithm
from fsdask.selectors.algorithm import Training


def select_on_split(
    data: Dataset, split: Split, algorithm: Algorithm, depth: int, keep_rankings: bool
) -> SelectionRecord:
    """Choose up to `depth` features, seeing only the training rows."""
    X, y = training_set(data, split)
    rows = split.train
    if algorithm.selector.supervised and not (known := y != UNLABELLED).all():
        X, y, rows = X[known], y[known], rows[known]
    # A class may be absent from these rows, and selectors rely on codes without gaps.
    present = np.unique(y[y != UNLABELLED])
    groups = sample_groups(data)
    training = Training(
        X=X,
        y=np.where(y == UNLABELLED, UNLABELLED, np.searchsorted(present, y)),
        row_ids=rows.copy(),
        sample_groups=None if groups is None else groups[rows],
        categorical=data.categorical,
        feature_names=data.feature_names,
        shuffle_columns=split.perturbation.on == "columns",
    )
    started = time.perf_counter()
    try:
        chosen = algorithm.select(training, depth, split.seed)
    except (Exception, SystemExit) as error:
        return SelectionRecord(split=split.key, depth=depth, error=_reason(error))
    return SelectionRecord(
        split=split.key,
        depth=depth,
        seconds=time.perf_counter() - started,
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
    classifiers: Mapping[str, Classifier],
) -> list[ScoreRecord]:
    """Train each classifier on the top k features, and test it.

    Accuracy is NaN where nothing was selected or no test row has a label.
    """
    if selection.error:
        return []
    features, truth = selection.top(k), data.y[split.test]
    X_train, y_train = training_set(data, split, features)
    labelled, known = y_train != UNLABELLED, truth != UNLABELLED
    X_train, y_train = dense(X_train[labelled]), y_train[labelled]
    X_test = dense(data.X[:, features][split.test])

    def score(key: str, classifier: Classifier) -> ScoreRecord:
        accuracy, failure = np.nan, ""
        predictions: Labels | None = None
        scores: Floats | None = None
        if len(features) and known.any():
            try:
                predictions, scores = classifier.predict(
                    X_train, y_train, X_test, list(data.classes), split.seed
                )
                accuracy = float(np.mean(predictions[known] == truth[known]))
            except (Exception, SystemExit) as error:
                failure = f"classifier {classifier.name}: {_reason(error)}"
        return ScoreRecord(
            split=split.key,
            k=k,
            classifier=key,
            fingerprint=selection.fingerprint(k),
            accuracy=accuracy,
            error=failure,
            predictions=predictions,
            scores=None if scores is None else scores.ravel(),
        )

    return [score(key, classifier) for key, classifier in classifiers.items()]


def training_set(
    data: Dataset, split: Split, columns: Integers | None = None
) -> tuple[Any, Labels]:
    """The training rows after the split's perturbation, which is the same for any columns."""
    on, level = split.perturbation
    y = data.y[split.train]
    if on == "labels":
        y = with_label_noise(y, level, split.seed)
    if on != "values":
        return (data.X if columns is None else data.X[:, columns])[split.train], y
    X = with_value_noise(dense(data.X[split.train]), data.categorical, level, split.seed)
    return X if columns is None else X[:, columns], y


def _reason(error: BaseException) -> str:
    text = str(error) if isinstance(error, FsdaskError) else f"{type(error).__name__}: {error}"
    return " ".join(text.split())[:500]
