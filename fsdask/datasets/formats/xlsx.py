"""Excel workbooks.

openpyxl is used since it keeps an error such as #DIV/0!, which would otherwise pass for a gap.
"""

import re
import warnings
from contextlib import closing
from typing import Any

from fsdask.datasets.formats.base import file_format
from fsdask.datasets.formats.excel_common import (
    KEYS,
    Merged,
    chosen_title,
    filled_rows,
    worksheet_table,
)
from fsdask.datasets.loading.file_access import File, library_errors, optional
from fsdask.datasets.loading.raw import RawData
from fsdask.datasets.options import Options
from fsdask.datasets.text.find_table import CellTable, Row
from fsdask.datasets.text.read_ids_and_features import from_table
from fsdask.errors import DataError

_MERGED = re.compile(rb'mergeCell ref="([A-Z]+[0-9]+:[A-Z]+[0-9]+)"')


def read_worksheet(file: File, keys: Options, is_sheet: bool) -> CellTable:
    load = optional("openpyxl", "excel", file.source).load_workbook
    with library_errors(file.source, "an Excel workbook"), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about styles and other things that are not read
        file.check_zip()
        with closing(load(file.content, read_only=True, data_only=True)) as book:
            for sheet in book.worksheets:
                sheet.reset_dimensions()  # some programs record them wrongly, which hides cells
            titles = [sheet.title for sheet in book.worksheets]
            title = chosen_title(
                titles, lambda name: book[name].values, file.source, keys, is_sheet
            )
            (rows, gaps), merged = _rows(book[title]), _merged_ranges(book[title])
        source = f"{file.source}, worksheet {title!r}"
        if gaps:
            with closing(load(file.content, read_only=True)) as book:
                _refuse_uncomputed(book[title], gaps, source)
    return worksheet_table(source, rows, merged, keys, is_sheet)


@file_format(
    "excel",
    ".xlsx",
    ".xlsm",
    keys=KEYS,
    table=read_worksheet,
)
def read_excel(file: File, keys: Options) -> RawData:
    return from_table(read_worksheet(file, keys, False), keys)


def _rows(sheet: Any) -> tuple[list[Row], set[str]]:
    """The rows that are not empty, and the cells that are stored without a value."""
    gaps = set()

    def value(cell: Any) -> object:
        if cell.value is None and cell.data_type == "n" and hasattr(cell, "coordinate"):
            gaps.add(cell.coordinate)
        return cell.value

    return filled_rows(map(value, cells) for cells in sheet.iter_rows()), gaps


def _merged_ranges(sheet: Any) -> list[Merged]:
    """openpyxl lists them only for a workbook that it holds in memory, cell by cell."""
    from openpyxl.utils import range_boundaries  # type: ignore[import-untyped]

    with sheet._get_source() as xml:
        return [range_boundaries(found.decode()) for found in _MERGED.findall(xml.read())]


def _refuse_uncomputed(sheet: Any, gaps: set[str], source: str) -> None:
    sheet.reset_dimensions()
    for cells in sheet.iter_rows():
        for cell in cells:
            if cell.data_type == "f" and cell.coordinate in gaps:
                raise DataError(
                    f"{source}, cell {cell.coordinate}: this formula has never been computed. "
                    "Open the workbook in a spreadsheet program, and save it again."
                )
