"""Reading an exported study file as a run would, and comparing its keys with the archive's.

A table that names a plug-in is passed over, since reading it would run the stored source.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from fsdask.archive.rerun_reader import RerunReader
from fsdask.errors import Mistakes, StudyError
from fsdask.exporting.plugin_files import strings_in
from fsdask.preprocessing import read_steps
from fsdask.seeds import digest
from fsdask.study.algorithms_and_models import read_algorithms, read_classifiers
from fsdask.study.resampling import read_designs
from fsdask.study.tables_and_grids import point_label, read_study_file


def differing_labels(path: Path, archive: RerunReader) -> list[str]:
    """The labels of a study file that do not mean what they mean in the archive."""
    keys = read_study_file(path)
    mistakes = Mistakes()
    algorithms = read_algorithms(_built_in(keys["algorithms"]), None, mistakes)
    classifiers = read_classifiers(_built_in(keys["classifiers"] or {}), None, mistakes)
    found = [
        *((archive.algorithms, n, each.algorithm.definition) for n, each in algorithms.items()),
        *((archive.classifiers, n, each.model.definition) for n, each in classifiers.items()),
        *((archive.datasets, n, each) for n, each in _datasets(keys, archive, mistakes)),
    ]
    mistakes.raise_as(StudyError, f"this fsdask cannot run the archive's {path.name}")
    return [
        label
        for stored, label, definition in found
        if label not in stored or stored[label].key != digest(definition)
    ]


def _datasets(
    keys: dict[str, Any], archive: RerunReader, mistakes: Mistakes
) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each label with its definition. The data's own keys were checked when it was written."""
    for name, table in keys["datasets"].items():
        resampling = table.get("resampling") or keys["resampling"]
        for design in read_designs(resampling, keys["seed"], f"datasets.{name}", mistakes):
            label = point_label(name, design.point)
            stored = archive.datasets.get(label)
            content = dict(stored.definition["data"]) if stored else {}
            if "preprocess" in table and not _names_a_plugin(table["preprocess"]):
                steps = read_steps(table["preprocess"], None)
                content["preprocessing"] = digest([each.definition for each in steps])
            yield label, {"data": content, **design.resampling.definition}


def _built_in(tables: dict[str, Any]) -> dict[str, Any]:
    return {name: table for name, table in tables.items() if not _names_a_plugin(table)}


def _names_a_plugin(value: Any) -> bool:
    return any(":" in text for text in strings_in(value))
