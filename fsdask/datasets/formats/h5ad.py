"""AnnData's .h5ad. Only the chosen matrix and the two tables of annotations are read."""

import warnings
from typing import Any

from scipy import sparse

from fsdask.datasets.checks.size_limits import check_shape
from fsdask.datasets.formats.base import file_format
from fsdask.datasets.loading.as_matrix import as_matrix, default_names
from fsdask.datasets.loading.file_access import File, library_errors, optional
from fsdask.datasets.loading.frame_columns import frame_annotations, has_categories
from fsdask.datasets.loading.raw import Column, Fields, RawData
from fsdask.datasets.options import Options
from fsdask.datasets.text.names_as_text import as_texts
from fsdask.errors import DataError, unknown_name


@file_format(
    "h5ad", ".h5ad", ".anndata", options=("matrix", "feature_names"), layout="samples_in_rows"
)
def read_h5ad(file: File, options: Options) -> RawData:
    source = file.source
    matrix = options.matrix or "X"
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about older layouts, which are read all the same
        read = optional("anndata.io", "h5ad", source).read_elem
        h5py = optional("h5py", "h5ad", source)
        with library_errors(source, "AnnData"), h5py.File(file.content, "r") as store:
            paths = {"X": "X", "raw": "raw/X"}
            paths |= {name: f"layers/{name}" for name in store.get("layers", ())}
            paths = {name: path for name, path in paths.items() if path in store}
            path = matrix if matrix in paths.values() else paths.get(matrix)
            if path is None:
                raise DataError(f"{source}: matrix: {unknown_name('layer', matrix, paths)}")
            _check_size(source, store[path])
            values = read(store[path])
            if sparse.issparse(values):
                values.check_format()
            obs = read(store["obs"])
            var = read(store["raw/var" if path == "raw/X" else "var"])
            samples = _fields(obs, source, "obs")
            features = _fields(var, source, "var")
    X = as_matrix(values, f"{source}: {path}")
    if X.shape != (len(obs), len(var)):
        raise DataError(
            f"{source}: {path} has shape {X.shape}, but there are {len(obs)} samples and "
            f"{len(var)} features. Replace the file."
        )
    id_name = (
        options.id_column if isinstance(options.id_column, str) and options.id_column in obs else ""
    )
    ids = Column(as_texts(obs.index, "obs_names"), lambda row: f"{source}: obs_names[{row}]")
    names = as_texts(var.index, "var_names")
    if options.feature_names:
        own = features.column(options.feature_names, "feature_names").texts
        names[own != ""] = own[own != ""]
    return RawData(
        source=source,
        X=X,
        feature_names=[
            name or other for name, other in zip(names, default_names(len(var)), strict=True)
        ],
        fields=samples,
        annotations=frame_annotations(obs, range(obs.shape[1])),
        ids=samples.column(id_name, "id_column") if id_name else ids,
        id_name=id_name,
        reading={"matrix": path, "sample ids": repr(id_name) if id_name else "obs_names"},
    )


def _check_size(source: str, element: Any) -> None:
    if hasattr(element, "shape"):
        check_shape(source, element.shape)
    else:
        check_shape(source, tuple(element.attrs["shape"]), stored=element["data"].size)


def _fields(frame: Any, source: str, table: str) -> Fields:
    names = list(map(str, frame.columns))

    def read(at: int) -> Column:
        what = f"{source}: {table}[{names[at]!r}]"
        values = frame.iloc[:, at]
        return Column(
            as_texts(values, what), lambda row: f"{what}, row {row}", has_categories(values)
        )

    return Fields(source, f"{table} column", names, read)
