"""Files of named arrays: MATLAB's .mat and NumPy's .npz."""

import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
import scipy

from fsdask.arrays import is_sparse
from fsdask.datasets.checks.size_limits import check_shape
from fsdask.datasets.formats.base import file_format
from fsdask.datasets.loading.as_matrix import as_matrix, default_names
from fsdask.datasets.loading.file_access import File, library_errors
from fsdask.datasets.loading.raw import Column, Fields, RawAnnotation, RawData, no_fields
from fsdask.datasets.options import Options
from fsdask.datasets.text.names_as_text import as_texts, holds_dates
from fsdask.errors import DataError, listed, unknown_name

_OPTIONS = ("layout", "matrix", "feature_names")


@file_format("mat", ".mat", ".matlab", signature=rb"MATLAB \d\.\d MAT-file", options=_OPTIONS)
def read_mat(file: File, options: Options) -> RawData:
    from scipy.io import loadmat, whosmat

    if file.start(10) == b"MATLAB 7.3":
        raise DataError(
            f"{file.source} is in MATLAB's 7.3 format, which cannot be read. "
            "Save it with save(name, '-v7')."
        )
    with library_errors(file.source, "a MATLAB file"):
        listing = {name: (shape, kind) for name, shape, kind in whosmat(file.content)}

    def load(name: str) -> Any:
        shape, kind = listing[name]
        check_shape(file.source, shape, stored=0 if kind == "sparse" else None)
        with library_errors(file.source, "a MATLAB file"), warnings.catch_warnings():
            warnings.simplefilter("error", UserWarning)  # it only warns of a damaged variable
            value = loadmat(file.content, variable_names=[name], spmatrix=False)[name]
            if is_sparse(value) and hasattr(value, "check_format"):
                value.check_format()
            if kind != "cell":
                return value
            cells = [cell.item() if cell.size else None for cell in value.flat]
            return np.array(cells, dtype=object).reshape(value.shape)

    texts = {
        name: max(shape)
        for name, (shape, kind) in listing.items()
        if kind == "cell" and min(shape) == 1
    }
    vectors = [name for name, (shape, _) in listing.items() if _is_vector(shape)]
    return _from_variables(file.source, list(listing), load, options, texts, vectors)


@file_format("npz", ".npz", options=_OPTIONS)
def read_npz(file: File, options: Options) -> RawData:
    with library_errors(file.source, "a NumPy archive"):
        file.check_zip()
        archive = np.lib.npyio.NpzFile(file.content, allow_pickle=False)
        if {"format", "shape", "data"} <= set(archive):  # as scipy.sparse.save_npz writes it
            check_shape(file.source, tuple(archive["shape"]), stored=0)
            file.content.seek(0)
            X = scipy.sparse.load_npz(file.content)
            if hasattr(X, "check_format"):
                X.check_format()
            X = as_matrix(X.T if options.transposed else X, file.source)
            names = default_names(X.shape[1])
            return RawData(
                source=file.source, X=X, feature_names=names, fields=no_fields(file.source)
            )

    def load(name: str) -> Any:
        with library_errors(file.source, "a NumPy archive"):
            try:
                return np.asarray(archive[name])
            except ValueError as error:
                if "allow_pickle" not in str(error):
                    raise
                raise DataError(
                    f"{file.source}: {name!r} is pickled, and loading a pickle can run code. "
                    "Save it as numbers or as text, with .astype(str)."
                ) from None

    return _from_variables(file.source, list(archive), load, options, {}, list(archive))


def _is_vector(shape: tuple[int, ...]) -> bool:
    return sum(size > 1 for size in shape) <= 1


def _from_variables(
    source: str,
    names: list[str],
    load: Callable[[str], Any],
    options: Options,
    texts: dict[str, int],
    vectors: list[str],
) -> RawData:
    """Find the matrix, labels, ids, feature names and annotations among a file's variables.

    `texts` has the length of each variable that could hold the names of the features.
    `vectors` names the variables that could have one value per sample.
    """

    def chosen(option: str, *usual: str) -> str | None:
        """The variable that an option names or, by default, the first usual one that is there."""
        name = getattr(options, option)
        if name is False:
            return None
        if name is None:
            return next((each for each in usual if each in names), None)
        if name not in names:
            raise DataError(f"{source}: {option}: {unknown_name('variable', name, names)}")
        return name

    matrix = chosen("matrix", "X", "x")
    if matrix is None:
        raise DataError(
            f"{source} has no variable X. Set matrix to the one that holds the data, and target "
            f"to the labels. It has {listed(names, most=12) or 'none'}."
        )
    values = load(matrix)
    check_shape(source, values.shape, stored=getattr(values, "nnz", None))
    X = as_matrix(values.T if options.transposed else values, f"{source}: {matrix}")
    n_samples, n_features = X.shape

    def vector(name: str, length: int, per: str) -> Column:
        what = f"{source}: {name}"
        values = load(name)
        if not _is_vector(values.shape):
            raise DataError(
                f"{what} has shape {values.shape}. Give one value per {per}: multi-label and "
                "one-hot targets are not supported."
            )
        values = (values.toarray() if is_sparse(values) else values).ravel()
        if len(values) != length:
            hint = (
                f"Set layout to {options.other_layout!r}"
                if len(values) in X.shape
                else "Name another"
            )
            raise DataError(f"{what} has {len(values)} values, for {length} {per}s. {hint}.")
        texts, dates = as_texts(values, what), holds_dates(values)
        return Column(texts, lambda row: f"{what}, value {row + 1}", holds_dates=dates)

    fields = Fields(source, "variable", names, lambda at: vector(names[at], n_samples, "sample"))
    reading = {"layout": options.layout_used, "matrix": repr(matrix)}
    roles = {}
    # Y belongs to X: with another matrix, such as a test set of the same size, it would be wrong.
    target = chosen("target", "Y", "y") if options.target is None and matrix in ("X", "x") else None
    if target:
        roles["target"] = fields.column(target, "target")
        reading["target"] = repr(target)
    in_sheet = (
        options.labels and isinstance(options.id_column, str) and options.id_column not in names
    )
    if in_sheet:
        id_name = "sample_ids" if "sample_ids" in names else None
    else:
        id_name = chosen("id_column", "sample_ids")
    if id_name:
        reading["sample ids"] = repr(id_name)
    fitting = [name for name, length in texts.items() if length == n_features != n_samples]
    feature_names = default_names(n_features)
    usual = ["feature_names", *fitting] if len(fitting) == 1 else ["feature_names"]
    named_in = chosen("feature_names", *usual)
    if named_in:
        own = vector(named_in, n_features, "feature").texts
        feature_names = [name or default for name, default in zip(own, feature_names, strict=True)]
        reading["feature names"] = repr(named_in)
    annotations = []
    for name in vectors:
        if name not in (matrix, target, id_name, named_in):
            with suppress(DataError):  # it does not have one value per sample
                annotations.append(RawAnnotation(name, vector(name, n_samples, "sample").texts))
    return RawData(
        source=source,
        X=X,
        feature_names=feature_names,
        fields=fields,
        ids=fields.column(id_name, "id_column") if id_name else None,
        id_name=id_name or "",
        roles=roles,
        annotations=annotations,
        reading=reading,
    )
