"""The data files of `fsdask export`: NumPy archives that hold a `Dataset` exactly."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import scipy

from fsdask.arrays import Texts, is_sparse
from fsdask.datasets.checks.size_limits import check_shape
from fsdask.datasets.dataset import Dataset, sample_covariates
from fsdask.datasets.formats.base import file_format
from fsdask.datasets.loading.as_matrix import as_matrix
from fsdask.datasets.loading.file_access import File, library_errors
from fsdask.datasets.loading.raw import Column, KnownOutcome, RawData, no_fields
from fsdask.datasets.options import Options
from fsdask.datasets.sample_table import as_lists, from_lists
from fsdask.datasets.text.names_as_text import as_texts

SUFFIX = ".fsdask.npz"
_VARIABLE_OF_ROLE = {"target": "y", "event": "event", "groups": "groups", "batch": "batch"}


def write_exported(path: Path, data: Dataset) -> None:
    texts = {
        **data.target.as_given,  # the text of a float reads back exactly
        "classes": data.classes,
        "sample_ids": data.sample_ids,
        "feature_names": data.feature_names,
        **data.annotations,
    }
    arrays = {name: values.astype(str) for name, values in texts.items()}
    categorical = data.feature_names[data.categorical]
    arrays["levels"] = np.array(
        json.dumps({name: data.levels.get(name, ()) for name in categorical})
    )
    arrays["task"] = np.array(data.target.task)
    if data.target.horizon is not None:
        arrays["horizon"] = np.array(data.target.horizon)
    if data.covariates:
        arrays["covariates"] = np.array(json.dumps(as_lists(sample_covariates(data))))
    X = data.X
    if is_sparse(X):
        arrays |= {"X_data": X.data, "X_indices": X.indices, "X_indptr": X.indptr}
    else:
        arrays["X"] = X
    np.savez(path, **arrays)


@file_format("fsdask", SUFFIX)
def read_exported(file: File, options: Options) -> RawData:
    with library_errors(file.source, "a data file of fsdask export"):
        file.check_zip()
        arrays = np.lib.npyio.NpzFile(file.content, allow_pickle=False)

        def texts(name: str) -> Texts:
            return np.asarray(arrays[name], dtype=str).astype(object)

        def column(name: str) -> Column:
            values = texts(name).reshape(shape[0])
            return Column(values, lambda row: f"{file.source}: {name}, value {row + 1}")

        def covariate(name: str, values: Any) -> Column:
            what = f"{file.source}: {name}"
            own = as_texts(values, what, shape[0])
            return Column(own, lambda row: f"{what}, value {row + 1}", values.dtype == object)

        names = texts("feature_names").tolist()
        shape = len(texts("sample_ids")), len(names)
        if "X" in arrays:
            check_shape(file.source, shape)
            X = arrays["X"].reshape(shape)
        else:
            X = scipy.sparse.csr_array(
                (arrays["X_data"], arrays["X_indices"], arrays["X_indptr"]), shape
            )
            X.check_format()
        position = {name: at for at, name in enumerate(names)}
        levels = json.loads(arrays["levels"].item())
        lists = json.loads(arrays["covariates"].item()) if "covariates" in arrays else {}
        roles = {role: column(name) for role, name in _VARIABLE_OF_ROLE.items() if name in arrays}
        known = KnownOutcome(
            task=arrays["task"].item() if "task" in arrays else None,
            class_order=texts("classes").tolist(),
            horizon=float(arrays["horizon"]) if "horizon" in arrays else None,
        )
        if options.target is not None:  # the file's own outcome is not wanted
            roles.pop("event", None)
            known = KnownOutcome()
        return RawData(
            source=file.source,
            X=as_matrix(X, file.source),
            feature_names=names,
            fields=no_fields(file.source),
            levels={position[name]: each for name, each in levels.items()},
            ids=column("sample_ids"),
            roles=roles,
            covariates={name: covariate(name, each) for name, each in from_lists(lists).items()},
            known=known,
        )
