"""The labels along each axis of results.zarr, and what describes them."""

import json
from typing import Any

from fsdask.archive.log.state import Binding, LogState
from fsdask.archive.published.variables import RESULTS, Variable

Coordinates = dict[Variable, list[Any]]


def group_path(dataset: Binding) -> str:
    """Labels are users' text, so a number names the folder."""
    return f"datasets/{dataset.serial}"


def permutations_path(dataset_path: str) -> str:
    """The group of a dataset's permutations, from the path of its own."""
    return dataset_path.replace("datasets/", "permutations/")


def permuted_axes(log: LogState, dataset: Binding) -> Coordinates:
    numbers = list(range(log.n_permutations(dataset)))
    return shared_axes(log) | dict([_axis("permutation", "int64", numbers)])


def shared_axes(log: LogState) -> Coordinates:
    """The axes that the root and every dataset's group have in common."""
    extents = [each for plan in log.plans for each in plan.datasets.values()]
    return dict(
        [
            _axis("algorithm", "string", list(log.bindings["algorithm"])),
            _axis("repeat", "int64", list(range(max(each["repeats"] for each in extents)))),
            _axis("fold", "int64", list(range(max(each["folds"] for each in extents)))),
            _axis("k", "int64", list(log.sizes)),
            _axis("classifier", "string", list(log.bindings["classifier"])),
            _axis("position", "int64", list(range(max(log.sizes)))),
        ]
    )


def root_coordinates(log: LogState) -> Coordinates:
    datasets, algorithms = (list(log.bindings[a].values()) for a in ("dataset", "algorithm"))
    coordinates = shared_axes(log) | dict([_axis("dataset", "string", [d.label for d in datasets])])
    for name, dtype, meaning, values in (
        ("source", "string", "label before any grid", [d.about["table"] for d in datasets]),
        ("n_samples", "int64", "rows", [d.about["n_samples"] for d in datasets]),
        ("n_features", "int64", "columns", [d.about["n_features"] for d in datasets]),
        (
            "path",
            "string",
            "Zarr group with the dataset's own arrays",
            [*map(group_path, datasets)],
        ),
    ):
        coordinates[Variable(name, ("dataset",), dtype, meaning)] = list(values)
    selectors = [each.definition["selector"] for each in algorithms]
    coordinates[Variable("selector", ("algorithm",), "string", "selector's name")] = selectors

    # Queries add the last two. The oldest grid has first claim on a name, so that it keeps it.
    taken = {each.name for each in (*coordinates, *RESULTS)} | {"datasets", "n_splits", "sd"}
    gridded = sorted(
        (binding.entry, axis, name)
        for axis in ("dataset", "algorithm")
        for binding in log.bindings[axis].values()
        for name in binding.about["grid"]
        if name.isidentifier() and not name.startswith("_")
    )
    for axis, parameter in dict.fromkeys((axis, name) for _, axis, name in gridded):
        name = parameter
        while name.lower() in taken:  # some file systems ignore case
            name = f"{axis}_{name}"
        taken.add(name.lower())
        settings = [each.about["settings"].get(parameter) for each in log.bindings[axis].values()]
        dtype, values = _typed(settings)
        coordinates[Variable(name, (axis,), dtype, f"parameter {parameter}")] = values
    return coordinates


def _axis(name: str, dtype: str, values: list[Any]) -> tuple[Variable, list[Any]]:
    return Variable(name, (name,), dtype, name), values


def _typed(values: list[Any]) -> tuple[str, list[Any]]:
    """Numbers where every value is one, or else text. None stands for no such parameter."""
    if all(type(value) in (int, float) or value is None for value in values):
        return "float64", [float("nan") if value is None else value for value in values]
    return "string", [
        value if isinstance(value, str) else "" if value is None else json.dumps(value)
        for value in values
    ]
