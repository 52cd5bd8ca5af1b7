"""A study as the log records it, and how it differs from what an archive already holds."""

import json
from collections.abc import Iterator
from typing import Any

from fsdask.archive.ledger import Ledger
from fsdask.errors import ArchiveError, Mistakes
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


def new_bindings(ledger: Ledger, wanted: Bindings) -> Bindings:
    """The bindings that the archive lacks. A label that it has bound otherwise is refused."""
    mistakes = Mistakes()
    new: Bindings = {axis: [] for axis in wanted}
    for axis, bindings in wanted.items():
        for binding in bindings:
            old = ledger.bindings[axis].get(binding["label"])
            if old is None:
                new[axis].append(binding)
            elif old.key != binding["key"]:
                changes = "; ".join(_differences(old.definition, binding["definition"]))
                mistakes.add(
                    f"{axis} {old.label!r} has changed since its results were stored",
                    f"{changes}. Give it a new label, or use another archive.",
                )
    mistakes.raise_as(ArchiveError, ledger.storage.location)
    return new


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
