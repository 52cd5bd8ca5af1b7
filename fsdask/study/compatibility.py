"""What can be said only of a dataset and a method together."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

import numpy as np

from fsdask.errors import Mistakes, listed
from fsdask.models import MODELS, Model
from fsdask.selectors.base import Shape
from fsdask.selectors.wrappers.base import check_positive
from fsdask.study.algorithms_and_models import StudyAlgorithm, StudyModel
from fsdask.study.datasets import Source, StudyDataset
from fsdask.study.preprocessed import most_features
from fsdask.study.untrained_rows import untrained_notice, untrained_rows

Datasets = Mapping[str, StudyDataset]
Algorithms = Mapping[str, StudyAlgorithm]


def check_pairings(sources: list[Source], algorithms: Algorithms, mistakes: Mistakes) -> None:
    supervised = dict.fromkeys(
        each.table for each in algorithms.values() if each.algorithm.supervised
    )
    for source in sources:
        data = source.data
        if supervised and not len(data.classes):
            mistakes.add(
                f"datasets.{source.label}",
                f"it has no labels, and {listed(supervised)} cannot work without. Give it labels, "
                "or use unsupervised selectors such as variance, pca and laplacian_score.",
            )
        shape = Shape.of(data.y, most_features(data))  # the reference trains on every row
        for label, each in algorithms.items():
            with mistakes.at(f"algorithms.{label} on {source.label!r}"):
                for inner in each.algorithm.with_members():
                    if inner.selector.family == "wrapper":
                        check_positive(inner.settings, data.classes, data.positive)
                for k in source.sizes:
                    each.algorithm.check_size(shape, k)


def with_clusterer(classifiers: dict[str, StudyModel], datasets: Datasets) -> dict[str, StudyModel]:
    """Data with no labels is scored by clustering, unless the study scores nothing at all."""
    labelled = [len(each.data.classes) > 0 for each in datasets.values()]
    if all(labelled) or not classifiers:
        return classifiers
    clusterers = {label: c for label, c in classifiers.items() if c.classifier.kind.clusters}
    default = {"kmeans": StudyModel(Model(MODELS["kmeans"], {}), "kmeans", ())}
    return (clusterers or default) | (classifiers if any(labelled) else {})


def pairing_notices(datasets: Datasets, algorithms: Algorithms, sizes: list[int]) -> list[str]:
    """What the study asks for and will not get."""
    notices = []
    for source, dataset in _by_source(datasets).items():
        data = dataset.data
        if dataset.sizes != sizes:
            left_out = ", ".join(map(str, sizes[len(dataset.sizes) :]))
            notices.append(
                f"{source!r} has {data.n_features} features, so k = {left_out} is left out for it."
            )
        if len(data.classes) and len(rows := np.flatnonzero(data.y < 0)):
            notices.append(
                f"{len(rows)} samples of {source!r} have no label ({listed(data.sample_ids[rows])})"
                ". Only unsupervised and semi-supervised selectors see them, and none is scored."
            )
    for label, each in algorithms.items():
        if (most := each.algorithm.most) and most < sizes[-1]:
            notices.append(f"{label!r} selects at most {most}, however large k is.")
    return [*notices, *_untrained_notices(datasets)]


def _untrained_notices(datasets: Datasets) -> Iterator[str]:
    """One for each source, however many points of a resampling grid leave rows out."""
    by_source: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for label, dataset in datasets.items():
        training_rows = (split.train for folds in dataset.splits for split in folds)
        rows = untrained_rows(dataset.data.n_samples, training_rows)
        if len(rows):
            by_source[dataset.source][label] = untrained_notice(
                label, dataset.data.sample_ids, rows
            )
    for notices in by_source.values():
        first, *others = notices
        also = f" The same goes for some samples of {listed(others)}." if others else ""
        yield notices[first] + also


def _by_source(datasets: Datasets) -> dict[str, StudyDataset]:
    return {dataset.source: dataset for dataset in datasets.values()}
