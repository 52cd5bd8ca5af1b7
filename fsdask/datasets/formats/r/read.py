"""Reading the chosen object of an R file, with the labels that were saved in it or beside it."""

from dataclasses import replace
from typing import Any

from fsdask.arrays import is_sparse
from fsdask.datasets.formats.annotated import Axis, from_annotated_matrix
from fsdask.datasets.formats.base import file_format
from fsdask.datasets.formats.frames import cells_of, counts_rows, from_stored_frame
from fsdask.datasets.formats.r.beside import matched_columns, matrix_as_frame, tables_beside
from fsdask.datasets.formats.r.bioconductor import Container
from fsdask.datasets.formats.r.choose import Candidate, chosen_data, only_frame
from fsdask.datasets.formats.r.objects import SIGNATURE, RValue, objects_in
from fsdask.datasets.formats.r.tables import (
    NamedMatrix,
    as_frame,
    as_named_matrix,
    is_frame,
    shape_of,
)
from fsdask.datasets.loading.as_matrix import as_matrix
from fsdask.datasets.loading.file_access import File, library_errors
from fsdask.datasets.loading.raw import RawData
from fsdask.datasets.options import Options
from fsdask.datasets.text.column_roles import has_fractions, is_id_name
from fsdask.datasets.text.find_table import CellTable
from fsdask.datasets.text.names_as_text import as_texts
from fsdask.errors import DataError


def read_cells(file: File, options: Options, is_sheet: bool) -> CellTable:
    with library_errors(file.source, "an R file"):
        objects = objects_in(file, options)
        if is_sheet:
            frame = only_frame(objects, "a sample sheet", file.source)
        else:
            data = chosen_data(objects, options.matrix, file.source)
            if data.beside or data.container or not is_frame(data.value):
                raise DataError(f"{file.source} holds more than a table.")
            frame = data.value
        return cells_of(as_frame(frame, options), file.source, is_sheet)


@file_format(
    "r",
    ".rds",
    ".rda",
    ".rdata",
    signature=SIGNATURE,
    options=("layout", "matrix", "feature_names", "decimal"),
    table=read_cells,
)
def read_r(file: File, options: Options) -> RawData:
    with library_errors(file.source, "an R file"):
        objects = objects_in(file, options)
        if options.layout == "long":  # where matrix names a column
            frame = as_frame(only_frame(objects, "a long table", file.source), options)
            return from_stored_frame(frame, options, file.source)
        data = chosen_data(objects, options.matrix, file.source)
        if data.container:
            return _from_assay(data, data.container, options)
        if data.frame:
            return _from_matrix_column(data, data.frame, options)
        return _from_list(data, options)


def _from_assay(data: Candidate, container: Container, options: Options) -> RawData:
    import pandas as pd

    if options.layout not in (None, "features_in_rows"):
        raise DataError(f"{data.value.source}: an assay has its features in rows. Remove layout.")
    matrix = _named_matrix(data.value, options).transposed()
    n_samples, n_features = matrix.values.shape
    samples = pd.DataFrame(index=range(n_samples))
    features = pd.DataFrame(index=range(n_features))
    if container.samples and is_frame(container.samples):
        samples = as_frame(container.samples, options)
    if container.features and is_frame(container.features) and options.feature_names:
        features = as_frame(container.features, options)
    # The names in a SummarizedExperiment overrule those in its assays, which may be out of date.
    is_summarized = container.usual_assay is None
    if not counts_rows(samples):
        ids = as_texts(samples.index, "sample names")
        if not is_summarized:
            _check_order(matrix, ids, data)
        if is_summarized or matrix.row_names is None:
            matrix = replace(matrix, row_names=ids)
    if container.feature_names:
        matrix = replace(matrix, column_names=container.feature_names.values)
    return _from_matrix(
        data, matrix, samples, features, replace(options, layout="features_in_rows")
    )


def _check_order(matrix: NamedMatrix, ids: Any, data: Candidate) -> None:
    own = [] if matrix.row_names is None else matrix.row_names.tolist()
    if set(own) == set(ids) and own != ids.tolist():
        raise DataError(
            f"{data.value.source}: {data.name!r} and its table of samples have the samples in "
            "different orders. Sort them alike in R, and save the object again."
        )


def _from_matrix_column(data: Candidate, whole: RValue, options: Options) -> RawData:
    """The frame's other columns describe the samples."""
    import pandas as pd

    if options.transposed:
        raise DataError(f"{whole.source}: {data.name!r} has its samples in rows. Remove layout.")
    matrix = as_named_matrix(data.value)
    samples = as_frame(whole, options, without=data.path[-1])
    if not counts_rows(samples):
        matrix = replace(matrix, row_names=as_texts(samples.index, "row names"))
    features = pd.DataFrame(index=range(matrix.values.shape[1]))
    return _from_matrix(data, matrix, samples, features, options)


def _from_list(data: Candidate, options: Options) -> RawData:
    """Read a frame or a matrix, with what its list or workspace has about the samples."""
    tables = tables_beside(data.beside, options)
    if options.target is not None or data.y not in tables:
        return _with_tables(data, tables, options)

    y = tables[data.y]
    n_rows, n_columns = shape_of(data.value)
    if options.layout is None and len(y) == n_columns != n_rows:
        options = replace(options, layout="features_in_rows")
    names = _outcome_in(y, data, options)
    raw = _with_tables(data, tables, replace(options, **names))
    return replace(
        raw,
        roles={role: raw.fields.column(name, role) for role, name in names.items()},
        annotations=[each for each in raw.annotations if each.name not in names.values()],
        reading=raw.reading | {role: repr(name) for role, name in names.items()},
    )


def _outcome_in(y: Any, data: Candidate, options: Options) -> dict[str, Any]:
    """The names of the target and the event, as far as the table y leaves no doubt."""
    if y.shape[1] == 1:
        return {"target": str(y.columns[0])}
    if y.columns.tolist() != ["time", "status"] or options.event:
        return {}
    kind = data.beside[str(data.y)].attribute_values("type") or ["right"]
    if kind != ["right"]:
        raise DataError(
            f"{data.value.source}: {data.y} is a Surv of type {kind[0]!r}. Save right-censored "
            "times, the only kind that can be used."
        )
    return {"target": f"{data.y}$time", "event": f"{data.y}$status"}


def _with_tables(data: Candidate, tables: dict[str, Any], options: Options) -> RawData:
    source = data.value.source
    if is_frame(data.value) and not options.transposed:
        return _from_frame(data, as_frame(data.value, options), tables, options)
    if is_frame(data.value) and not _offers(tables, options):
        return _from_frame(data, as_frame(data.value, options), {}, options)

    stored = _named_matrix(data.value, options)
    matrix = stored.transposed() if options.transposed else stored
    # A matrix may have its labels as one of its columns, as cbind leaves them.
    own_names = [] if matrix.column_names is None else matrix.column_names.tolist()
    if not is_sparse(matrix.values) and set(own_names) & {*options.roles.values()}:
        frame = matrix_as_frame(matrix)
        return _from_frame(data, frame, tables, replace(options, layout=None))
    samples = matched_columns(tables, matrix, options.names, source, options)
    wanted = [options.feature_names] if options.feature_names else []
    features = matched_columns(
        tables if wanted else {}, matrix.transposed(), wanted, source, options
    )
    return _from_matrix(data, matrix, samples, features, options)


def _offers(tables: dict[str, Any], options: Options) -> bool:
    """Whether an option names a column of these tables."""
    return any(
        column in options.names or f"{name}${column}" in options.names
        for name, table in tables.items()
        for column in table.columns
    )


def _from_frame(data: Candidate, frame: Any, tables: dict[str, Any], options: Options) -> RawData:
    source = data.value.source
    wanted = [name for name in options.names if name not in frame.columns]
    if wanted and tables:
        rows = NamedMatrix(frame, _ids_of(frame, options), as_texts(frame.columns, "names"))
        beside = matched_columns(tables, rows, wanted, source, options)
        found = {name: beside[name].array for name in wanted if name in beside.columns}
        frame = frame.copy().assign(**found)
    if counts_rows(frame) and options.labels is None and not options.transposed:
        frame = frame.set_axis(range(1, len(frame) + 1))  # as R numbers them
    raw = from_stored_frame(frame, options, source)
    return replace(raw, reading=raw.reading | {"matrix": data.name or "the frame"})


def _ids_of(frame: Any, options: Options) -> Any:
    """The frame's column of ids, or else its row names, or else None."""
    first = frame.iloc[:, 0]
    if isinstance(options.id_column, str) and options.id_column in frame.columns:
        return as_texts(frame[options.id_column], "id_column")
    if frame.index.dtype.kind == "i" and (first.dtype.kind == "O" or is_id_name(first.name)):
        return as_texts(first, "the first column")
    for name, values in frame.items() if frame.index.dtype.kind == "i" else []:
        if name and is_id_name(name) and values.is_unique:
            ids = as_texts(values, name)
            if values.dtype.kind == "O" or not has_fractions(ids):
                return ids
    return None if counts_rows(frame) else as_texts(frame.index, "row names")


def _named_matrix(value: RValue, options: Options) -> NamedMatrix:
    if not is_frame(value):
        return as_named_matrix(value)
    frame = as_frame(value, options)
    if counts_rows(frame) and frame.iloc[:, 0].dtype.kind == "O":
        frame = frame.set_index(frame.columns[0])  # a tibble has no row names
    row_names = None if counts_rows(frame) else as_texts(frame.index, "row names")
    return NamedMatrix(frame.to_numpy(), row_names, as_texts(frame.columns, "column names"))


def _from_matrix(
    data: Candidate, matrix: NamedMatrix, samples: Any, features: Any, options: Options
) -> RawData:
    """`matrix` has its samples in rows, whatever the layout was."""
    source = data.value.source
    name = data.name or "the matrix"
    ids = None if options.id_column is False else matrix.row_names
    ids_title = "colnames" if options.transposed else "rownames"
    raw = from_annotated_matrix(
        source,
        name,
        as_matrix(matrix.values, f"{source}: {name}"),
        Axis(samples, "sample", ids, ids_title),
        Axis(features, "feature", matrix.column_names, "feature names"),
        options,
    )
    return replace(raw, reading={"layout": options.layout_used} | raw.reading)
