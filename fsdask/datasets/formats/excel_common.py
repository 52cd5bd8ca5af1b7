"""What both kinds of Excel workbook share: choosing a worksheet, and its cells as a table."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import islice

from fsdask.datasets.options import Options
from fsdask.datasets.text.find_table import CellTable, Row, found_table
from fsdask.datasets.text.names_as_text import as_text
from fsdask.errors import DataError, listed, unknown_name

KEYS = ("layout", "matrix", "decimal", "feature_names")
Merged = tuple[int, int, int, int]  # left, top, right, bottom, from 1
_ROWS_TRIED = 100


def chosen_title(
    titles: list[str],
    values: Callable[[str], Iterable[Iterable[object]]],
    source: str,
    keys: Options,
    is_sheet: bool,
) -> str:
    """The worksheet that `matrix` names, or the only one with cells, or with the target."""
    if keys.matrix is not None:
        if keys.matrix not in titles:
            raise DataError(f"{source}: matrix: {unknown_name('worksheet', keys.matrix, titles)}")
        return keys.matrix
    starts = {
        title: {as_text(cell) for row in islice(values(title), _ROWS_TRIED) for cell in row} - {""}
        for title in titles
    }
    titles = [title for title, cells in starts.items() if cells] or titles[:1]
    if len(titles) > 1 and (is_sheet or keys.labels is None):
        titles = [title for title in titles if keys.target in starts[title]] or titles
    if len(titles) > 1:
        remedy = "Keep the target in just one" if is_sheet else "Set matrix to the one to read"
        raise DataError(f"{source} has the worksheets {listed(titles, most=12)}. {remedy}.")
    return titles[0]


def filled_rows(values: Iterable[Iterable[object]]) -> list[Row]:
    texts = ([as_text(cell).replace("\0", "") for cell in row] for row in values)
    return [Row.of(line, cells) for line, cells in enumerate(texts, 1) if any(cells)]


def worksheet_table(
    source: str, rows: list[Row], merged: list[Merged], keys: Options, is_sheet: bool
) -> CellTable:
    width = max((row.length for row in rows), default=0)
    rows = [Row.of(row.line, row.cells + [""] * (width - row.length)) for row in rows]
    table = found_table(source, rows, keys.names, narrow=is_sheet and keys.join == "position")
    return _with_merged_filled(table, merged)


def _with_merged_filled(table: CellTable, merged: list[Merged]) -> CellTable:
    """Below the header, a merged cell's value holds for all that it covers."""
    rows = {row.line: row for row in table.rows}
    for left, top, right, bottom in merged:
        if top > table.rows[0].line and top in rows and left in table.columns:
            covered = [at for at, column in enumerate(table.columns) if left <= column <= right]
            value = rows[top].cells[covered[0]]
            for line in filter(rows.__contains__, range(top, min(bottom, table.rows[-1].line) + 1)):
                cells = rows[line].cells
                for at in covered:
                    cells[at] = value
                rows[line] = Row.of(line, cells)
    return replace(table, rows=list(rows.values()))
