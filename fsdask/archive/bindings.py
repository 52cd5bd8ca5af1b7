"""A study as the log records it, and how it differs from what an archive already holds."""

import json
import shlex
from collections.abc import Collection, Iterable, Iterator
from typing import Any

from fsdask.archive.ledger import Ledger
from fsdask.errors import ArchiveError, Mistakes, StudyError, unknown_name
from fsdask.seeds import digest
from fsdask.study import Study
from fsdask.study.sources import StudyDataset

Bindings = dict[str, list[dict[str, Any]]]  # by axis, as in a log entry


def dataset_definition(dataset: StudyDataset) -> dict[str, Any]:
    return {"data": dataset.content, **dataset.design.resampling.definition}


def bindings_of(study: Study) -> Bindings:
    datasets = []
    for label, dataset in study.datasets.items():
        design = dataset.design
        settings = design.resampling.scheme.parameters.defaults | design.resampling.params
        about = {
            "source": dataset.source,
            "data_key": digest(dataset.content),
            "n_samples": dataset.data.n_samples,
            "n_features": dataset.data.n_features,
            "grid": list(design.point),
            "settings": settings | design.point,
        }
        datasets.append(_binding(label, dataset_definition(dataset), about))
    algorithms = []
    for label, entry in study.algorithms.items():
        defaults = entry.algorithm.selector.parameters.defaults
        plain = {n: v for n, v in defaults.items() if isinstance(v, int | float | str | None)}
        about = {"grid": list(entry.grid), "settings": plain | entry.algorithm.params}
        algorithms.append(_binding(label, entry.algorithm.definition, about))
    classifiers = [
        _binding(label, each.definition, {}) for label, each in study.classifiers.items()
    ]
    return {"dataset": datasets, "algorithm": algorithms, "classifier": classifiers}


def _binding(label: str, definition: dict[str, Any], about: dict[str, Any]) -> dict[str, Any]:
    return {"label": label, "key": digest(definition), "definition": definition, "about": about}


def plan_of(study: Study) -> dict[str, Any]:
    datasets = {
        label: {"repeats": len(each.splits), "folds": len(each.splits[0]), "k": each.sizes}
        for label, each in study.datasets.items()
    }
    return {
        "datasets": datasets,
        "algorithms": list(study.algorithms),
        "classifiers": list(study.classifiers),
    }


def new_bindings(
    ledger: Ledger, wanted: Bindings, remedy: str, replace: Collection[str] = ()
) -> Bindings:
    """The bindings that the archive lacks.

    A label that it has bound otherwise is refused with `remedy`, unless it is to be replaced.
    """
    mistakes = Mistakes()
    new: Bindings = {axis: [] for axis in wanted}
    for axis, bindings in wanted.items():
        for binding in bindings:
            old = ledger.bindings[axis].get(label := binding["label"])
            if old is not None and old.key == binding["key"]:
                continue
            if old is None or label in replace:
                new[axis].append(binding)
                continue
            changes = "; ".join(_differences(old.definition, binding["definition"]))
            mistakes.add(
                f"{axis} {label!r} has changed since its results were stored",
                f"{changes}. {remedy.replace('{label}', shlex.quote(label))}",
            )
    mistakes.raise_as(ArchiveError, ledger.storage.location)
    return new


def labels_to_replace(wanted: Bindings, names: Iterable[str]) -> set[str]:
    """The study's labels that the names stand for. A table's name stands for its whole grid."""
    labels = [binding["label"] for bindings in wanted.values() for binding in bindings]
    chosen: set[str] = set()
    for name in names:
        if not (found := {each for each in labels if each == name or each.startswith(f"{name}[")}):
            raise StudyError(f"cannot replace {unknown_name('label', name, labels)}")
        chosen |= found
    return chosen


def _differences(old: dict[str, Any], new: dict[str, Any]) -> Iterator[str]:
    for name in new | old:
        before, after = old.get(name), new.get(name)
        if digest(before) == digest(after):
            continue
        if name == "data":
            aspects = [
                each for each in new[name] | old[name] if old[name].get(each) != new[name].get(each)
            ]
            yield f"the data differs in its {', '.join(aspects)}"
        elif name == "params":
            yield from _differences(old[name], new[name])
        elif name == "version" and str(new.get("selector")).startswith("plugin:"):
            yield "the plug-in's code, its 'version' or the release of Python differs"
        else:
            yield f"{name} was {_shown(old, name)} and is now {_shown(new, name)}"


def _shown(table: dict[str, Any], name: str) -> str:
    return json.dumps(table[name], ensure_ascii=False) if name in table else "the default"
