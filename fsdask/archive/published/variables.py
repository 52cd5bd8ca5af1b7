"""The arrays of results.zarr, each declared once."""

from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Any

import numpy as np


class Status(IntEnum):
    not_planned = 0
    pending = 1
    done = 2
    failed = 3


@dataclass(frozen=True)
class Variable:
    name: str
    dims: tuple[str, ...]
    dtype: str  # as Zarr 3 names it
    meaning: str
    needs: str = ""  # it exists only once some part has an extent of this name

    @property
    def fill(self) -> Any:
        """What stands where there is no value, as Zarr 3 writes it."""
        if self.name == "status":
            return Status.not_planned.value
        return {"float64": "NaN", "string": "", "bool": False}.get(self.dtype, -1)

    @property
    def missing(self) -> Any:
        """The same as a NumPy scalar, for a variable that is not text."""
        return np.dtype(self.dtype).type(self.fill)


def _and_reference(*variables: Variable) -> list[Variable]:
    """Each variable of a selection, and its twin for the run on all rows."""
    return [
        *variables,
        *(
            replace(
                each,
                name=reference_name(each.name),
                dims=tuple(dim for dim in each.dims if dim not in ("repeat", "fold")),
                meaning=f"{each.meaning}, on all rows",
            )
            for each in variables
        ),
    ]


def reference_name(name: str) -> str:
    return "reference" if name == "selected" else f"reference_{name}"


_TRIAL = ("algorithm", "repeat", "fold")
_CELL = (*_TRIAL, "k")

# These have `dataset` as a further, first dimension.
RESULTS = [
    *_and_reference(
        Variable("selected", (*_CELL, "position"), "int32", "column indices, best first"),
        Variable("n_members", _CELL, "int32", "features in the selected groups; 0 if no groups"),
        Variable("n_selected", _CELL, "int32", "features or groups selected"),
    ),
    Variable(
        "accuracy", (*_CELL, "classifier"), "float64", "fraction of test rows predicted right"
    ),
    Variable("seconds", _TRIAL, "float64", "time spent selecting"),
    Variable("status", _CELL, "int8", "state of the cell"),
]

# The rest lie in one group per dataset.
DETAILS = [
    *_and_reference(
        Variable(
            "ranking", (*_TRIAL, "rank"), "int32", "all column indices, best first", "ranking"
        ),
        Variable("weights", (*_TRIAL, "feature"), "float64", "higher is better", "weights"),
        Variable("group_sizes", (*_CELL, "position"), "int32", "members of each group", "member"),
        Variable(
            "group_members",
            (*_CELL, "member"),
            "int32",
            "column indices, group after group, nearest to its centre first",
            "member",
        ),
    ),
    Variable("predictions", (*_CELL, "classifier", "test"), "int32", "index into class_name"),
    Variable("scores", (*_CELL, "classifier", "test", "class_name"), "float64", "decision scores"),
    *(
        Variable(name, (*_CELL, "classifier"), "float64", "of clustered test rows", "clustering")
        for name in ("silhouette", "calinski_harabasz")
    ),
]

SPLITS = [
    Variable("train_rows", ("repeat", "fold", "train"), "int32", "row indices"),
    Variable("test_rows", ("repeat", "fold", "test"), "int32", "row indices"),
]

# A dataset's permutations have a group with these and all the above, by `permutation` first.
PERMUTED_INPUTS = [*SPLITS, Variable("y", ("sample",), "int32", "shuffled index into class_name")]

DATA = [
    Variable("X", ("sample", "feature"), "float64", "the data as it was given", "dense"),
    Variable("X_data", ("stored_value",), "float64", "CSR values of the data", "stored_value"),
    Variable("X_indices", ("stored_value",), "int64", "CSR column indices", "stored_value"),
    Variable("X_indptr", ("row_boundary",), "int64", "CSR row boundaries", "stored_value"),
    Variable("y", ("sample",), "int32", "index into class_name"),
    Variable("categorical", ("feature",), "bool", "whether a column holds codes"),
    Variable("sample_groups", ("sample",), "string", "groups that splits respect", "sample_groups"),
    Variable(
        "sample_batch", ("sample",), "string", "batches that shuffles respect", "sample_batch"
    ),
    Variable("sample", ("sample",), "string", "sample id"),
    Variable("feature", ("feature",), "string", "feature name"),
    Variable("class_name", ("class_name",), "string", "class name"),
]
