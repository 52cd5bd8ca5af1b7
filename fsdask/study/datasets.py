"""The [datasets] section: loading each dataset, and drawing its splits."""

import inspect
import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from fsdask.datasets import BUILTINS, Dataset, load_dataset
from fsdask.datasets.dataset import content_keys
from fsdask.errors import Mistakes, StudyError, unknown_name
from fsdask.preprocessing import read_steps
from fsdask.resampling import Split, reference_split
from fsdask.seeds import digest
from fsdask.study.data_paths import expanded, located
from fsdask.study.draw_splits import count_splits, draw_splits
from fsdask.study.preprocessed import check_preprocessing, steps_of, with_steps
from fsdask.study.resampling import ResamplingDesign, overridden, read_designs
from fsdask.study.tables_and_grids import add_once, as_table, by_label, known_keys, point_label

_TRIAL_DESIGNS, _TRIAL_ROWS = 20, 100_000
_SOURCE_KEYS = ("path", "builtin", "data")
_LOAD_KEYS = tuple(inspect.signature(load_dataset).parameters)[1:]
_KEYS = (*_SOURCE_KEYS, *_LOAD_KEYS, "resampling", "preprocess")


@dataclass(frozen=True)
class Source:
    """Loaded data, with the ways in which it is to be resampled."""

    label: str
    data: Dataset
    designs: list[ResamplingDesign]
    reference: Split
    sizes: list[int]  # the study's k, without those above the number of features


@dataclass(frozen=True)
class StudyDataset:
    """One label of the dataset axis: data under one way of resampling."""

    source: str  # the label before a resampling grid multiplied it
    data: Dataset
    content: dict[str, str]
    design: ResamplingDesign
    splits: list[list[Split]]  # by repeat, then fold
    reference: Split
    sizes: list[int]


def read_sources(
    section: Any,
    *,
    resampling: dict[str, Any],
    sizes: list[int],
    seed: int,
    folder: Path | None,
    mistakes: Mistakes,
) -> list[Source]:
    general: list[ResamplingDesign] = []
    with mistakes.at("resampling"):
        general = read_designs(resampling, seed, "resampling", mistakes)

    sources = []
    for label, entry in by_label(section, "datasets").items():
        place = f"datasets.{label}"
        table = _as_keys(entry)
        keys = known_keys(table, _KEYS, place, mistakes)
        designs = general
        if "resampling" in keys:
            designs = []
            with mistakes.at(f"{place}.resampling"):
                own = overridden(resampling, as_table(keys["resampling"], "resampling"))
                designs = read_designs(own, seed, f"{place}.resampling", mistakes)
        if len(keys) < len(table):
            continue  # loading without the misspelt key would report the same mistake again
        files: dict[str, dict[str, Any]] = {}
        with mistakes.at(place):
            files = expanded(label, keys, folder)
        for name, own_keys in files.items():
            with mistakes.at(f"datasets.{name}"):
                data = _prepared(name, own_keys, folder, sizes, mistakes)
                reference = reference_split(data.n_samples, seed)
                check_preprocessing(data, reference)
                usable = [k for k in sizes if k <= data.n_features]
                sources.append(Source(name, data, designs, reference, usable))
    return sources


def with_splits(sources: list[Source], mistakes: Mistakes) -> dict[str, StudyDataset]:
    """A dataset for each source and each point of its resampling grid."""
    datasets: dict[str, StudyDataset] = {}
    for source in sources:
        with mistakes.at(f"datasets.{source.label}"):
            content = content_of(source.data)
            for design in source.designs:
                dataset = StudyDataset(
                    source=source.label,
                    data=source.data,
                    content=content,
                    design=design,
                    splits=draw_splits(source.data, design),
                    reference=source.reference,
                    sizes=source.sizes,
                )
                add_once(datasets, point_label(source.label, design.point), dataset)
    return datasets


def as_trial_draws(sources: list[Source]) -> list[Source]:
    """With the first few splits only, which show most mistakes in resampling at little cost."""
    trials = []
    for source in sources:
        designs = [replace(each, repeats=1) for each in source.designs[:_TRIAL_DESIGNS]]
        counts = count_splits(source.data, designs)
        quick = [
            design
            for design, count in zip(designs, counts, strict=True)
            if count * source.data.n_samples <= _TRIAL_ROWS
        ]
        trials.append(replace(source, designs=quick))
    return trials


def _prepared(
    source: str, keys: dict[str, Any], folder: Path | None, sizes: list[int], mistakes: Mistakes
) -> Dataset:
    steps = read_steps(keys.get("preprocess", ()), folder)
    data = with_steps(_load(source, keys, folder), steps)
    if sizes and min(sizes) > data.n_features:
        problem = f"the smallest k is {min(sizes)}, but it has {data.n_features} features."
        mistakes.add(f"datasets.{source}", f"{problem} Add a smaller k.")
    _check_classes(data)
    return data


def _as_keys(entry: Any) -> dict[str, Any]:
    if isinstance(entry, Mapping):
        return dict(entry)
    if isinstance(entry, tuple) and len(entry) == 2:
        return {"data": entry[0], "y": entry[1]}
    if isinstance(entry, str):
        return {"builtin": entry}
    return {"data": entry}


def _load(label: str, keys: dict[str, Any], folder: Path | None) -> Dataset:
    sources = [key for key in _SOURCE_KEYS if key in keys]
    if len(sources) > 1:
        raise StudyError(f"it has both {sources[0]!r} and {sources[1]!r}. Keep one.")
    options = {key: value for key, value in keys.items() if key in _LOAD_KEYS}
    if "labels" in options:
        options["labels"] = located("labels", options["labels"], folder)
    if "path" in keys:
        return load_dataset(located("path", keys["path"], folder), **options)
    if "data" not in keys:
        if (name := keys.get("builtin", label)) not in BUILTINS:
            unknown = unknown_name("built-in dataset", name, BUILTINS)
            raise StudyError(f"{unknown} For a file of your own, give a table with its 'path'.")
        return load_dataset(name, **options)
    if isinstance(data := keys["data"], str | os.PathLike):
        raise StudyError(f"'data' is for arrays and data frames. Give {str(data)!r} as 'path'.")
    if not isinstance(data, Dataset):
        return load_dataset(data, **options)
    if options:
        raise StudyError(f"{next(iter(options))!r} does not apply to loaded data. Remove it.")
    return data


def content_of(data: Dataset) -> dict[str, str]:
    """A key for each aspect of the data, its preprocessing among them."""
    steps = [each.definition for each in steps_of(data)]
    return content_keys(data) | ({"preprocessing": digest(steps)} if steps else {})


def _check_classes(data: Dataset) -> None:
    if len(data.classes) == 1:
        raise StudyError(
            f"every sample has the single class {data.classes[0]!r}, and selection needs at least "
            "two. Check that the right labels were given."
        )
