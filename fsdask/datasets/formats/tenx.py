"""A 10x Genomics folder: counts in Matrix Market format, with lists of barcodes and features."""

import io
from pathlib import Path
from typing import Any

import numpy as np
import scipy

from fsdask.datasets.checks.size_limits import check_shape
from fsdask.datasets.formats.annotated import Axis, from_annotated_matrix
from fsdask.datasets.formats.base import file_format
from fsdask.datasets.loading.as_matrix import as_matrix
from fsdask.datasets.loading.file_access import File, library_errors, opened
from fsdask.datasets.loading.raw import RawData
from fsdask.datasets.options import Options
from fsdask.errors import DataError, listed, unknown_name

_COUNTS = ("*matrix.mtx", "*matrix.mtx.gz")


@file_format(
    "10x",
    "matrix.mtx",
    in_folder=_COUNTS,
    options=("matrix", "feature_names"),
    layout="features_in_rows",
)
def read_10x(file: File, options: Options) -> RawData:
    import pandas as pd

    source = file.source
    path = _counts_file(file)
    barcodes = [cells[0] for cells in _list_beside(path, ["barcodes"], options)]
    # Before Cell Ranger 3, the list was called genes.tsv and had no types.
    rows = [[*cells, "", ""][:3] for cells in _list_beside(path, ["features", "genes"], options)]
    genes = pd.DataFrame(rows, columns=["id", "symbol", "type"], dtype=object)
    counts = _counts(path, len(genes), len(barcodes))

    feature_type = _feature_type(genes["type"].unique().tolist(), options, source)
    kept = np.flatnonzero(genes["type"] == feature_type)
    genes = genes.iloc[kept]
    X = as_matrix(scipy.sparse.csr_array(counts)[kept].T, source)
    names = genes["symbol"].where(genes["symbol"] != "", genes["id"])
    samples = Axis(pd.DataFrame(index=barcodes), "barcodes.tsv", barcodes, "barcodes")
    features = Axis(genes, "features.tsv", names, "symbols")
    return from_annotated_matrix(source, feature_type or path.name, X, samples, features, options)


def _counts_file(file: File) -> Path:
    if file.path is None:
        raise DataError(f"{file.source} needs the files beside it. Download the whole folder.")
    if not file.is_folder:
        return file.path
    found = {path.name.removesuffix(".gz"): path for path in file.members(_COUNTS)}
    if len(found) != 1:
        raise DataError(
            f"{file.source} has {len(found)} files named like matrix.mtx. Give the path of the "
            f"one to read. It has {listed(found) or 'none'}."
        )
    return next(iter(found.values()))


def _list_beside(counts: Path, names: list[str], options: Options) -> list[list[str]]:
    """The cells of each line. GEO starts the names of all three files with the same prefix."""
    prefix = counts.name.rpartition("matrix.mtx")[0]
    paths = [counts.with_name(f"{prefix}{name}.tsv{end}") for name in names for end in (".gz", "")]
    existing = [path for path in paths if path.exists()]
    if not existing:
        raise DataError(f"{counts} has no {paths[1].name} or {paths[0].name} beside it. Add it.")
    with opened(str(existing[0])) as file:
        lines = [line for line in file.lines(options.encoding) if line.strip()]
    # R's write.table puts each name in quotation marks.
    rows = [[cell.strip().strip('"') for cell in line.split("\t")] for line in lines]
    if rows and not lines[-1].endswith("\n"):
        raise _cut_off(existing[0])
    return rows


def _counts(path: Path, n_features: int, n_barcodes: int) -> Any:
    from scipy.io import mminfo, mmread

    with opened(str(path)) as file, library_errors(str(path), "a Matrix Market file"):
        # The library cannot tell 1 from what is left of 15.
        if file.end(1) != b"\n":
            raise _cut_off(path)
        n_rows, n_columns, n_values, *_ = mminfo(io.BytesIO(file.start(2**16)))
        check_shape(str(path), (n_rows, n_columns), stored=n_values)
        if (n_rows, n_columns) != (n_features, n_barcodes):
            raise DataError(
                f"{path} has {n_rows:,} rows and {n_columns:,} columns, but the lists beside it "
                f"have {n_features:,} features and {n_barcodes:,} barcodes. Check that they are "
                "whole, have no header, and belong to this matrix."
            )
        return mmread(file.content, spmatrix=False)


def _cut_off(path: Path) -> DataError:
    return DataError(
        f"{path} seems to be cut off, since its last line does not end. Replace the file or, if "
        "it is whole, add a line break."
    )


def _feature_type(types: list[str], options: Options, source: str) -> str:
    """Genes, antibodies and peaks are counted on different scales, so they are never mixed."""
    if options.matrix is None and len(types) > 1:
        raise DataError(
            f"{source} has features of the types {listed(types)}. Choose one, as with "
            f"matrix = {types[0]!r}."
        )
    if options.matrix not in (None, *types):
        problem = unknown_name("feature type", options.matrix, filter(None, types))
        raise DataError(f"{source}: matrix: {problem}")
    return options.matrix or next(iter(types), "")
