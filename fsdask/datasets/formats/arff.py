"""Weka's ARFF, dense and sparse.

liac-arff splits the data into values. The header is read here, and the library is told that every
attribute is a string, because it cuts fractions off `integer` values, refuses repeated names and
dates, and can take exponential time over a damaged list of categories.
"""

import re
from array import array
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np
import scipy

from fsdask.datasets.formats.base import file_format
from fsdask.datasets.loading.as_matrix import as_matrix
from fsdask.datasets.loading.chosen_names import choose
from fsdask.datasets.loading.file_access import File
from fsdask.datasets.loading.raw import Column, Fields, RawAnnotation, RawData, TargetNotGiven
from fsdask.datasets.options import Options
from fsdask.datasets.text.column_roles import feature_columns, has_fractions, is_id_name
from fsdask.datasets.text.find_table import CellTable, Row
from fsdask.datasets.text.parse_categories import not_a_number, not_declared
from fsdask.datasets.text.parse_numbers import looks_like_text, parse_cell
from fsdask.datasets.text.read_ids_and_features import from_table
from fsdask.errors import DataError

_QUOTED = r"""'(?:\\.|[^'\\])*+'|"(?:\\.|[^"\\])*+\""""
_ATTRIBUTE = re.compile(rf"@attribute\s++({_QUOTED}|[^\s{{]++)\s*+(.+)", re.IGNORECASE)
_LEVEL = re.compile(rf"{_QUOTED}|[^,\s][^,]*+")
_BEFORE_COMMENT = re.compile(rf"((?:{_QUOTED}|[^%])*+)%")
_LEVELS = re.compile(r"\{(.*)\}\s*+(%.*)?")
_OTHER_TYPE = re.compile(r"(numeric|real|integer|string|date)\b", re.IGNORECASE)
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}

_Lines = Iterator[tuple[int, str]]


@dataclass(frozen=True)
class _Header:
    source: str
    names: list[str]
    levels: dict[int, list[str]]  # of the nominal attributes

    def place(self, line: int, at: int) -> str:
        return f"{self.source}, line {line}, attribute {at + 1} ({self.names[at]!r})"


@file_format(
    "arff",
    ".arff",
    signature=rb"(?i)(?:\s|%[^\r\n]*+)*+@relation\s",
    layout="samples_in_rows",
)
def read_arff(file: File, options: Options) -> RawData:
    stripped = enumerate(map(str.strip, file.lines(options.encoding)), 1)
    lines = ((number, line) for number, line in stripped if line and not line.startswith("%"))
    header = _read_header(file.source, lines)
    first = next(lines, None)
    if first is None:
        raise DataError(f"{file.source} has no data below its @data line. Add some.")
    by_default = options.target is None and options.labels is None
    if by_default:
        options = replace(options, target=_usual_target(header, options))
    is_sparse = first[1].startswith("{")
    rows = _read_rows(header, chain([first], lines), is_sparse)
    raw = _sparse(header, rows, options) if is_sparse else _dense(header, rows, options)
    if by_default:
        raw.roles["target"] = raw.fields.column(str(options.target), "target")
        raw.reading["target"] = repr(options.target)
    fields = raw.fields

    def read(at: int) -> Column:
        return replace(fields.read(at), is_categorical=at in header.levels)

    return replace(raw, fields=replace(fields, read=read))


def _usual_target(header: _Header, options: Options) -> str:
    """The attribute called class, or else the last one, as in Weka, if its type suits the task."""
    nominal = options.task != "regression"
    suitable = [at for at in range(len(header.names)) if (at in header.levels) == nominal]
    called_class = [at for at in suitable if header.names[at].lower() == "class"]
    at = max(called_class, default=len(header.names) - 1)
    if at not in suitable or options.event:
        raise TargetNotGiven(header.source, header.names, options)
    return header.names[at]


def _read_header(source: str, lines: _Lines) -> _Header:
    header = _Header(source, [], {})
    for number, line in lines:
        if line.lower().startswith("@data") and header.names:
            return header
        if line.lower().startswith("@relation"):
            continue
        attribute = _ATTRIBUTE.fullmatch(line)
        nominal = attribute and _LEVELS.fullmatch(attribute[2])
        levels = [_unquoted(level) for level in _LEVEL.findall(nominal[1])] if nominal else []
        if not attribute or not (levels or _OTHER_TYPE.match(attribute[2])):
            raise DataError(
                f"{source}, line {number}: {line[:60]!r} is not an attribute that can be read. "
                "Write @attribute, a name (quoted if it has spaces), and numeric, string, date or "
                "{a, b}. End the header with @data."
            )
        if levels:
            header.levels[len(header.names)] = levels
        header.names.append(_unquoted(attribute[1]))
    raise DataError(f"{source} has no @data line, so it is cut off or no ARFF file. Replace it.")


def _unquoted(text: str) -> str:
    if re.fullmatch(_QUOTED, text):
        text = re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), text[1:-1])
    return text.strip()


def _read_rows(header: _Header, lines: _Lines, is_sparse: bool) -> Iterator[tuple[int, Any]]:
    """Each line's number and texts: a list or, if sparse, a dict. None is a missing value."""
    import arff

    number = 0

    def for_library() -> Iterator[str]:
        nonlocal number
        yield "@relation data"
        yield from (f"@attribute a{at} string" for at in range(len(header.names)))
        yield "@data"
        for number, line in lines:  # noqa: B007 (read by the enclosing function)
            if line.startswith("{") != is_sparse:
                raise arff.BadLayout
            yield _tidied(_with_commas(_without_comment(line, header)))

    try:
        kind = arff.LOD_GEN if is_sparse else arff.DENSE_GEN
        for values in arff.load(for_library(), return_type=kind)["data"]:
            yield number, values
    except DataError:
        raise
    except Exception:  # the library has no one error for bad input
        form = "{index value, ...}, with indices from 0" if is_sparse else "one value for each"
        raise DataError(
            f"{header.source}, line {number}: this line does not fit the {len(header.names)} "
            f"attributes. Write {form}, and quote values that have spaces or commas. Instance "
            "weights are not supported."
        ) from None


def _without_comment(line: str, header: _Header) -> str:
    """A % after the last value starts a comment, unless it is part of a category, such as 50%."""
    start = _BEFORE_COMMENT.match(line) if "%" in line else None
    last = len(header.names) - 1
    if not start or any("%" in level for level in header.levels.get(last, ())):
        return line
    is_whole = start[1].rstrip().endswith("}") or _with_commas(start[1]).count(",") >= last
    return start[1].rstrip() if is_whole else line


def _with_commas(line: str) -> str:
    """A line that has no commas between its values has tabs, or else spaces."""
    if line.startswith("{") or "," in re.sub(_QUOTED, "", line):
        return line
    value = r"[^\t]++" if "\t" in line else r"\S++"
    return ",".join(re.findall(f"{_QUOTED}|{value}", line))


def _tidied(line: str) -> str:
    """The library refuses spaces in or after an unquoted value, which some programs write.

    >>> print(_tidied("57 ,poorly differentiated, 1"))
    57,'poorly differentiated',1
    """
    if "'" in line or '"' in line:
        return line
    if "{" in line:
        return re.sub(r"(?<=\S)\s++(?=[,}])", "", line)
    cells = map(str.strip, line.split(","))
    return ",".join(f"'{cell}'" if " " in cell else cell for cell in cells)


def _text(value: str | None) -> str:
    return (value or "").strip().replace("\0", "")


def _dense(header: _Header, rows: Iterator[tuple[int, Any]], options: Options) -> RawData:
    cells = [Row.of(0, header.names), *(Row.of(line, list(map(_text, row))) for line, row in rows)]
    table = CellTable(header.source, cells, list(range(1, len(header.names) + 1)))
    fields = replace(table.fields, source=header.source, kind="attribute")
    for role, name in options.roles.items():
        if name in header.names or options.labels is None:
            at = fields.find(name, role)
            _check_declared(header, at, fields.read(at))
    raw = from_table(table, replace(options, decimal="."), header.levels)
    del raw.reading["header"]
    return raw


def _check_declared(header: _Header, at: int, column: Column) -> None:
    if at in header.levels:
        allowed = {"", *header.levels[at]}
        for row, text in enumerate(column.texts):
            if text not in allowed:
                raise not_declared(column.place(row), text, header.levels[at])


def _sparse(header: _Header, rows: Iterator[tuple[int, Any]], options: Options) -> RawData:
    """An absent entry is 0 or, in a nominal attribute, the first category."""
    first = header.names[0]
    used = (*options.names, *options.drop, *options.categorical)
    if options.id_column is None and is_id_name(first) and first not in used:
        stored = list(rows)
        rows = iter(stored)
        cells = [_text(row.get(0)) for _, row in stored]
        if looks_like_text(cells) or not has_fractions(cells):
            options = replace(options, id_column=first)
    candidates = feature_columns(header.names, (), header.source, options)
    names = [header.names[at] for at in candidates]
    choice = choose(header.source, replace(options, samples=None), names, (), header.names)
    features = [candidates[at] for at in choice.columns]
    texts: dict[int, list[str]] = {at: [] for at in set(range(len(header.names))) - set(features)}
    column_of = {at: column for column, at in enumerate(features)}
    codes = {
        at: {level: code for code, level in enumerate(each)} for at, each in header.levels.items()
    }
    lines = []
    values, columns, starts = array("d"), array("q"), [0]  # the three parts of a CSR matrix
    for line, row in rows:
        lines.append(line)
        for at, cells in texts.items():
            if_absent = header.levels[at][0] if at in header.levels else "0"
            cells.append(_text(row.pop(at, if_absent)))
        for at, text in row.items():
            text = _text(text)
            if at not in codes or not text or text in options.missing:
                value = parse_cell(text, options.missing)
            elif text in codes[at]:
                value = codes[at][text]
            else:
                raise not_declared(header.place(line, at), text, header.levels[at])
            if abs(value) == np.inf:
                raise not_a_number(header.place(line, at), text, options)
            values.append(value)
            columns.append(column_of[at])
        starts.append(len(values))

    def read(at: int) -> Column:
        column = Column(np.array(texts[at], dtype=object), lambda row: header.place(lines[row], at))
        _check_declared(header, at, column)
        return column

    fields = Fields(header.source, "attribute", header.names, read)
    id_name = (
        options.id_column
        if isinstance(options.id_column, str) and options.id_column in header.names
        else ""
    )
    return RawData(
        source=header.source,
        X=as_matrix(
            scipy.sparse.csr_array((values, columns, starts), (len(lines), len(features))),
            header.source,
        ),
        feature_names=[header.names[at] for at in features],
        levels={column_of[at]: each for at, each in header.levels.items() if at in column_of},
        annotations=[
            RawAnnotation(header.names[at], np.array(cells, dtype=object))
            for at, cells in sorted(texts.items())
            if header.names[at] in choice.dropped
        ],
        fields=fields,
        ids=fields.column(id_name, "id_column") if id_name else None,
        id_name=id_name,
        dropped=choice.dropped,
    )
