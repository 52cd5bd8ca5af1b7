"""Which algorithms and models suit which datasets."""

from collections.abc import Mapping

from fsdask.errors import Mistakes, listed
from fsdask.models import MODELS, Model
from fsdask.selectors.base import Shape
from fsdask.study.algorithms_and_models import StudyAlgorithm, StudyModel
from fsdask.study.datasets import Source, StudyDataset
from fsdask.targets import Target

Models = dict[str, StudyModel]  # by label


def check_algorithms(
    sources: list[Source], algorithms: Mapping[str, StudyAlgorithm], mistakes: Mistakes
) -> None:
    """Note each algorithm that cannot run on a dataset."""
    for source in sources:
        data, target = source.data, source.data.target
        unsuited = [
            each for each in algorithms.values() if not target.suits(each.algorithm.targets)
        ]
        if unsuited:
            names = listed(dict.fromkeys(each.table for each in unsuited))
            mistakes.add(
                f"datasets.{source.label}",
                target.unsuited_selectors(names),
            )
        shape = Shape.of(data.y, source.trial_data.most_features)  # the reference has every row
        for label, each in algorithms.items():
            with mistakes.at(f"algorithms.{label} on {source.label!r}"):
                each.algorithm.check_target(target, data.positive)
                for k in source.sizes:
                    each.algorithm.check_size(shape, k)


def models_for(target: Target, models: Models) -> Models:
    return {label: each for label, each in models.items() if target.suits(each.model.kind.targets)}


def with_default_models(named: Models, datasets: Mapping[str, StudyDataset]) -> Models:
    """The named models that suit some dataset, and defaults for a dataset that none is made for.

    A study that names no model scores nothing, and gets none.
    """
    if not named:
        return named
    targets = [each.data.target for each in datasets.values()]
    models: Models = {}
    for target in targets:
        if target.default_models:
            models |= _made_for(target, named) or _defaults(target)
    for label, each in named.items():
        if any(target.suits(each.model.kind.targets) for target in targets):
            models[label] = each
    return models


def _made_for(target: Target, models: Models) -> Models:
    return {label: each for label, each in models.items() if target.kind in each.model.kind.targets}


def _defaults(target: Target) -> Models:
    return {name: StudyModel(Model(MODELS[name], {}), name, ()) for name in target.default_models}
