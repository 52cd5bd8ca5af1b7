"""The keys of each study file, put together from the designs and the points."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import product
from typing import Any

from fsdask.archive.rerun_reader import RerunReader
from fsdask.exporting.designs import Design
from fsdask.exporting.grids import Point, Section, as_sections
from fsdask.exporting.plugin_files import Use, described
from fsdask.exporting.points import with_repeats

Keys = dict[str, Any]


@dataclass(frozen=True)
class Points:
    """By label."""

    datasets: Mapping[str, Point]
    algorithms: Mapping[str, Point]
    classifiers: Mapping[str, Point]


def studies_of(design: Design, points: Points, archive: RerunReader) -> Iterator[Keys]:
    """One study or, where the points of some table are not a whole grid, several."""
    datasets = as_sections(
        with_repeats(points.datasets[label], each.repeats)
        for label, each in design.requests.items()
    )
    algorithms = as_sections(points.algorithms[label] for label in design.algorithms)
    wanted = design.classifiers
    classifiers = as_sections(each for each in points.classifiers.values() if each.label in wanted)
    settings = _settings(design, archive)
    for own_datasets, own_algorithms, own_classifiers in product(datasets, algorithms, classifiers):
        yield {
            **settings,
            **_dataset_keys(own_datasets),
            "algorithms": _method_tables(own_algorithms),
            "classifiers": _method_tables(own_classifiers) or [],
        }


def _settings(design: Design, archive: RerunReader) -> Keys:
    settings: Keys = {"seed": design.seed, "k": sorted(design.sizes)}
    if design.permutations:
        settings["permutations"] = design.permutations
    if design.keep_permuted_rankings:
        settings["keep_permuted_rankings"] = True

    algorithms = [archive.algorithms[label] for label in design.algorithms]
    tables = {each.about["table"] for each in algorithms}
    studies = [_last_study_with(table, archive) for table in tables]
    timeouts = [each.get("timeout") for each in studies]
    if all(timeouts):
        settings["timeout"] = max(filter(None, timeouts))
    if not all(each.get("keep_rankings", True) for each in studies):
        pairs = product((archive.datasets[label] for label in design.requests), algorithms)
        settings["keep_rankings"] = any(archive.has_rankings(*pair) for pair in pairs)
    return settings


def _last_study_with(table: str, archive: RerunReader) -> Keys:
    use = Use("algorithms", table)
    return next((each for each in reversed(archive.studies) if described(each, use)), {})


def _dataset_keys(section: Section) -> Keys:
    """The datasets, with `resampling` said once if they all have the same."""
    tables = {}
    for name, table in section.items():
        resampling = table.fixed["resampling"] | ({"grid": table.grid} if table.grid else {})
        tables[name] = table.fixed | {"resampling": resampling}
    # As text, since 1 and 1.0 are equal but give different labels.
    if len({repr(each["resampling"]) for each in tables.values()}) > 1:
        return {"datasets": tables}
    for each in tables.values():
        common = each.pop("resampling")
    return {"resampling": common, "datasets": tables}


def _method_tables(section: Section) -> Keys:
    return {
        name: table.fixed | ({"grid": table.grid} if table.grid else {})
        for name, table in section.items()
    }
