"""A dataset as the arrays of a part."""

import json
from typing import Any

import numpy as np

from fsdask.archive.parts import Arrays, Extent
from fsdask.arrays import is_sparse
from fsdask.datasets import Dataset
from fsdask.datasets.dataset import sample_covariates
from fsdask.datasets.sample_table import as_lists, from_lists


def encode_data(data: Dataset) -> tuple[Arrays, Extent]:
    arrays = {"sample": data.sample_ids, "feature": data.feature_names, **data.target.arrays}
    arrays |= {f"sample_{role}": each for role, each in data.annotations.items()}
    extent = data.target.extent
    for name, values in arrays.items():
        if values.dtype.kind in "OU":  # names
            arrays[name] = values.astype(str)
            extent[name] = len(values)
    arrays["categorical"] = data.categorical
    if data.covariates:
        text = json.dumps(as_lists(sample_covariates(data)))
        arrays["covariates"] = np.frombuffer(text.encode(), dtype=np.uint8)
    X = data.X
    if is_sparse(X):
        arrays |= {"X_data": X.data, "X_indices": X.indices, "X_indptr": X.indptr}
        return arrays, extent | {"stored_value": X.nnz, "row_boundary": len(X.indptr)}
    return arrays | {"X": X}, extent | {"dense": X.size}


def decode_covariates(arrays: Arrays) -> dict[str, Any]:
    """The covariates in a part that holds data, by name."""
    return from_lists(json.loads(arrays["covariates"].tobytes())) if "covariates" in arrays else {}
