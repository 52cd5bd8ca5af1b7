"""Choosing an archive's cells by the labels of their dataset, algorithm, k and classifier."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from fsdask.archive.published.cells import Cells
from fsdask.errors import QueryError, unknown_name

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
    """The wanted labels of an axis, each once. By default, all of its labels."""
    known = list(cells.labels(dim))
    if wanted is None:
        return known
    if isinstance(wanted, str) or not isinstance(wanted, Iterable):
        chosen = [wanted]
    else:
        chosen = list(dict.fromkeys(np.asarray(list(wanted)).tolist()))
    for label in chosen:
        if label in known:
            continue
        if dim == "k":
            raise QueryError(f"the archive has no k = {label!r}. Choose from {sorted(known)}.")
        raise QueryError(unknown_name(dim, label, known))
    # The archive's own labels, so that a k given as 20.0 becomes 20.
    return [known[known.index(label)] for label in chosen]
