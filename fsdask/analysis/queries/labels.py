"""Choosing an archive's cells by the labels of their dataset, algorithm, k and classifier."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from fsdask.archive.published.cells import Cells
from fsdask.errors import QueryError, listed, unknown_name
from fsdask.labels import matching

Labels = str | Iterable[str] | None
Sizes = int | Iterable[int] | None
ClassName = str | float
Positive = ClassName | Iterable[ClassName] | Mapping[str, ClassName] | None


def select_cells(
    cells: Cells,
    *,
    dataset: Labels = None,
    algorithm: Labels = None,
    k: Sizes = None,
    classifier: Labels = None,
) -> Cells:
    """The cells with the wanted labels, and with k in ascending order."""
    return replace(
        cells,
        datasets=axis_labels(cells, "dataset", dataset),
        algorithms=axis_labels(cells, "algorithm", algorithm),
        sizes=sorted(axis_labels(cells, "k", k)),
        classifiers=axis_labels(cells, "classifier", classifier),
    )


def axis_labels(cells: Cells, dim: str, wanted: Any = None) -> list[Any]:
    """The wanted labels of an axis, each once. By default, all of its labels.

    A table's name or a wildcard stands for all the labels that it matches.
    """
    if wanted is None:
        return list(cells.labels(dim))
    if isinstance(wanted, str) or not isinstance(wanted, Iterable):
        chosen = [wanted]
    else:
        chosen = np.asarray(list(wanted)).tolist()
    if dim == "k":
        return list(dict.fromkeys(_size(cells, each) for each in chosen))
    found = (label for each in chosen for label in _matches(cells, dim, each, dim))
    return list(dict.fromkeys(found))


def selecting(cells: Cells) -> list[str]:
    """The algorithms that select features, or if there are none, the rest."""
    found = [label for label in cells.algorithms if label not in cells.covariates_only]
    return found or cells.algorithms


def one_label(cells: Cells, dim: str, wanted: Any, role: str = "") -> str:
    """The only label that is meant. An error calls it by its `role`, such as "baseline"."""
    role = role or dim
    if not isinstance(wanted, str):
        raise QueryError(f"{role} = {wanted!r}, but this takes one {dim}. Name one.")
    found = _matches(cells, dim, wanted, role)
    if len(found) > 1:
        raise QueryError(
            f"{role} = {wanted!r} matches {len(found)} labels, but this takes one {dim}. "
            f"Choose from {listed(found, most=12)}."
        )
    return found[0]


def _size(cells: Cells, k: Any) -> int:
    if k not in cells.sizes:
        raise QueryError(f"the archive has no k = {k!r}. Choose from {sorted(cells.sizes)}.")
    return cells.sizes[cells.sizes.index(k)]  # the archive's own, so that 20.0 becomes 20


def _matches(cells: Cells, dim: str, wanted: Any, role: str) -> list[str]:
    tables = cells.tables[dim]
    found = matching(str(wanted), tables) if isinstance(wanted, str) else []
    if found:
        return found
    if isinstance(wanted, str) and {"*", "?"} & set(wanted) and tables:
        raise QueryError(f"no {dim} matches {wanted!r}. Choose from {listed(tables, most=12)}.")
    raise QueryError(unknown_name(role, wanted, dict.fromkeys([*tables, *tables.values()])))
