"""The workbooks of Excel 97 to 2003. xlrd, like openpyxl, tells an error cell from a gap."""

import io
from collections.abc import Iterator
from functools import partial
from typing import Any

from fsdask.datasets.formats.base import file_format
from fsdask.datasets.formats.excel_common import KEYS, chosen_title, filled_rows, worksheet_table
from fsdask.datasets.loading.file_access import File, library_errors, optional
from fsdask.datasets.loading.raw import RawData
from fsdask.datasets.options import Options
from fsdask.datasets.text.find_table import CellTable
from fsdask.datasets.text.read_ids_and_features import from_table


def read_worksheet(file: File, keys: Options, is_sheet: bool) -> CellTable:
    xlrd = optional("xlrd", "excel", file.source)
    with library_errors(file.source, "an Excel 97-2003 workbook"):
        book = xlrd.open_workbook(
            file_contents=file.content.read(),
            formatting_info=True,  # for the merged cells
            logfile=io.StringIO(),  # or it prints among the results
        )
        title = chosen_title(
            book.sheet_names(), partial(_values, book), file.source, keys, is_sheet
        )
        rows, ranges = filled_rows(_values(book, title)), book.sheet_by_name(title).merged_cells
    merged = [(left + 1, top + 1, right, bottom) for top, bottom, left, right in ranges]
    return worksheet_table(f"{file.source}, worksheet {title!r}", rows, merged, keys, is_sheet)


@file_format("xls", ".xls", keys=KEYS, table=read_worksheet)
def read_xls(file: File, keys: Options) -> RawData:
    return from_table(read_worksheet(file, keys, False), keys)


def _values(book: Any, title: str) -> Iterator[list[object]]:
    """xlrd gives errors, dates and truth values as numbers, which must not pass for data."""
    import xlrd

    meanings = {
        xlrd.XL_CELL_ERROR: xlrd.error_text_from_code.__getitem__,
        xlrd.XL_CELL_DATE: partial(xlrd.xldate_as_datetime, datemode=book.datemode),
        xlrd.XL_CELL_BOOLEAN: bool,
    }
    for row in book.sheet_by_name(title).get_rows():
        yield [
            meanings[cell.ctype](cell.value) if cell.ctype in meanings else cell.value
            for cell in row
        ]
