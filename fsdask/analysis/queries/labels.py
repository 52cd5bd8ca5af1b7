"""Choosing an archive's cells by the labels of their dataset, algorithm, k and classifier."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import xarray as xr

from fsdask.analysis.queries.jackknife import with_plain_labels
from fsdask.errors import QueryError, unknown_name

Labels = str | Iterable[str] | None
Sizes = int | Iterable[int] | None
ClassName = str | float
Positive = ClassName | Iterable[ClassName] | Mapping[str, ClassName] | None


def select_cells(
    cells: xr.Dataset,
    *,
    dataset: Labels = None,
    algorithm: Labels = None,
    k: Sizes = None,
    classifier: Labels = None,
) -> xr.Dataset:
    """The cells with the wanted labels, and with k in ascending order."""
    wanted = {"dataset": dataset, "algorithm": algorithm, "k": k, "classifier": classifier}
    for dim, labels in wanted.items():
        if labels is not None:
            known = axis_labels(cells, dim)
            positions = [known.index(label) for label in axis_labels(cells, dim, labels)]
            cells = cells.isel({dim: positions})
    return with_plain_labels(cells).sortby("k")


def axis_labels(cells: xr.Dataset, dim: str, wanted: Any = None) -> list[Any]:
    """The wanted labels of an axis, each once. By default, all of its labels."""
    known = cells.variables[dim].to_numpy().tolist()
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
