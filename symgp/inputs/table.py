"""Reading a table from a text file, a workbook or a file of arrays, as people really save them."""

from __future__ import annotations

import codecs
import io
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import partial
from typing import Any, BinaryIO

import chardet
import numpy as np

from symgp.inputs.column_units import unit_in_name
from symgp.inputs.files.archives import FileKind, read_content
from symgp.inputs.files.cells import (
    LARGEST_WHOLE,
    Exact,
    decimal_mark,
    is_number,
    loses_digits,
    split,
)
from symgp.inputs.files.lines import Line
from symgp.inputs.files.rows import CHUNK_ROWS, EVERY_ROW_IS_MISSING, Rows, dropped_note
from symgp.inputs.files.table_layout import TableLayout, find_layout
from symgp.inputs.files.time_cells import DATE_ORDERS
from symgp.inputs.files.totals import check_sums, without_summary
from symgp.inputs.names import selected_columns, tidy_names
from symgp.inputs.times import holds_times
from symgp.inputs.validation import listed, named_columns
from symgp.process.notices import warn
from symgp.process.turns import thread_safe

_EXCELS_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "cp1252", "cp1250")
# chardet takes no prior, and alone it reads m³ as the Polish mł. These words tip a near tie to
# cp1252; more of them would outweigh a short Czech header.
_WESTERN_PRIOR = b" the time"


class TableWarning(UserWarning):
    """This warning says what was left out of a file, renamed or assumed in reading it."""


class Table(dict[str, np.ndarray]):
    """A table maps names to columns: doubles, times, or exact numbers where doubles lose digits.

    `exact` has every column, with its numbers as ints, `Fraction`s and `Decimal`s, if any column
    needs that or all numbers are whole; otherwise it is empty. `notes` are remarks on how the file
    was read. `units` has the texts in a row of units, by column, and "1" where 40% was read as
    0.4. `dropped` has the places, among all the rows, of those left out for a missing value.
    """

    def __init__(
        self,
        columns: Mapping[str, np.ndarray],
        exact: Mapping[str, list[Exact]] | None = None,
        notes: Iterable[str] = (),
        units: Mapping[str, str] | None = None,
        dropped: Iterable[int] = (),
    ) -> None:
        super().__init__(columns)
        self.exact: dict[str, Any] = {**columns, **exact} if exact else {}
        self.notes = tuple(notes)
        self.units, self.dropped = dict(units or {}), tuple(dropped)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self)

    @property
    def columns(self) -> np.ndarray:
        """Doubles, in an array of shape (columns, rows). A column of times is an error."""
        return named_columns(self)[1]


@dataclass(frozen=True)
class ReadOptions:
    """These are the options of `read_table`."""

    ignore: Sequence[str] = ()
    decimal: str | None = None
    columns: Sequence[str] | None = None
    sheet: str | int | None = None
    drop_missing: bool = False
    encoding: str | None = None
    date_order: str | None = None


@thread_safe
def read_table(
    source: str | os.PathLike[str] | BinaryIO,
    ignore: Iterable[str] = (),
    decimal: str | None = None,
    *,
    columns: Sequence[str] | None = None,
    sheet: str | int | None = None,
    drop_missing: bool = False,
    encoding: str | None = None,
    date_order: str | None = None,
) -> Table:
    r"""Read a CSV or similar text, a workbook, a NumPy file or Parquet, from a path or a file.

    It reads just `columns`, or else all but those in `ignore`. `decimal` is "." or ",", and
    `date_order` is "dmy", "mdy" or "ymd"; None works them out. `sheet` is a name, or a number
    from 1. A missing value is an error, unless `drop_missing` asks to leave its row out. Whatever
    is left out or renamed gives a `TableWarning`.

    >>> read_table(io.BytesIO(b"time;height\n0,5;1,25\n1;5\n"))
    {'time': array([0.5, 1. ]), 'height': array([1.25, 5.  ])}
    >>> read_table(io.BytesIO(b"n a\n1 3\n2 18446744073709551617")).exact
    {'n': [1, 2], 'a': [3, 18446744073709551617]}
    """
    wanted = None if columns is None else _as_list(columns)
    options = ReadOptions(
        _as_list(ignore), decimal, wanted, sheet, drop_missing, encoding, date_order
    )
    table = table_in(source, options)
    for note in table.notes:
        warn(note, TableWarning)
    return table


def table_in(source: str | os.PathLike[str] | BinaryIO, options: ReadOptions) -> Table:
    """The table in a file, for a caller that shows the user its `notes`."""
    if options.decimal not in (None, ".", ","):
        raise ValueError(f"decimal must be '.' or ',', not {options.decimal!r}")
    if options.date_order not in (None, *DATE_ORDERS):
        orders = listed(DATE_ORDERS)
        raise ValueError(f"date_order must be one of {orders}, not {options.date_order!r}")
    content, kind = read_content(source)
    if kind is FileKind.WORKBOOK:
        return _sheet_table(content, options)
    if options.sheet is not None:
        raise ValueError("a sheet was asked for, but the file is not a workbook")
    if kind is not FileKind.TEXT:
        return _array_table(content, kind, options)
    text, notes = _text(content, options.encoding)
    del content
    return _text_table(find_layout(text, None, options.decimal), options, notes)


def _as_list(names: Iterable[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def _text(content: bytes, encoding: str | None) -> tuple[str, list[str]]:
    """The file's text, with a note if its encoding is one that no file can prove."""
    # Lines of plain ASCII would drown the few letters that tell code pages apart. UTF-16 has zeros.
    telling = b"".join(x for x in content.splitlines(True) if not x.isascii() or 0 in x)
    telling += _WESTERN_PRIOR
    guess = chardet.detect(telling, max_bytes=len(telling) + 1, include_encodings=_EXCELS_ENCODINGS)
    name = encoding or guess["encoding"] or "utf-8"
    try:
        text = io.TextIOWrapper(io.BytesIO(content), name).read().removeprefix("\ufeff")
    except LookupError:
        raise ValueError(f"there is no encoding {name!r}; try utf-8 or cp1251") from None
    except UnicodeError:
        raise ValueError(
            f"the file is not text in {name}; save it as CSV in UTF-8, or give --encoding"
        ) from None
    if encoding or text.isascii() or codecs.lookup(name).name.startswith("utf"):
        return text, []
    word = next(word[0] for word in re.finditer(r'[^\t\n ,;|"]+', text) if not word[0].isascii())
    return text, [
        f"Read the text as {name}; if {word[:30]!r} looks wrong, give --encoding, "
        "such as cp1252 for Western Europe or cp1250 for Central Europe."
    ]


def _sheet_table(content: bytes, options: ReadOptions) -> Table:
    from symgp.inputs.files.workbook import read_sheet

    found = read_sheet(content, options.sheet, options.decimal)
    try:
        layout = find_layout(found.text, "\t")
        table = _text_table(layout, replace(options, decimal=found.decimal), found.notes)
    except ValueError as error:
        hint = found.hint if "missing" in str(error) else ""
        raise ValueError(f"sheet {found.name!r}, {_in_rows(str(error))}{hint}") from None
    table.notes = tuple(map(_in_rows, table.notes))
    if not found.knows_formats:
        table.notes += tuple(_doubtful_percentages(table))
    return table


def _doubtful_percentages(table: Table) -> Iterator[str]:
    for name, column in table.items():
        is_in_percent = "%" in (table.units.get(name) or unit_in_name(name, ()))
        if is_in_percent and column.dtype == float and np.median(np.abs(column)) <= 1:
            yield (
                f"Column {name!r} is in %, but a cell that shows 40% holds 0.4 and was read so; "
                "if its cells have that format, save the workbook as .xlsx or CSV."
            )


def _in_rows(message: str) -> str:
    """The message with a workbook's rows in place of a file's lines."""
    return re.sub(r"\bline(?= \d|\(s\))", "row", message)


def _array_table(content: bytes, kind: FileKind, options: ReadOptions) -> Table:
    from symgp.inputs.files.array_files import checked_column, numpy_columns, parquet_columns

    stored, notes = numpy_columns(content) if kind is FileKind.NUMPY else parquet_columns(content)
    found, renamed = tidy_names(dict(enumerate(column.name for column in stored)))
    names, matched = selected_columns(found, options.ignore, options.columns)
    read = {name: stored[index].read() for index, name in names.items()}
    if len(lengths := {len(values): name for name, (values, _) in read.items()}) > 1:
        sizes = ", ".join(f"{name!r} has {length:,}" for length, name in lengths.items())
        raise ValueError(f"the columns differ in their rows: {sizes}; leave some out with --ignore")
    if 0 in lengths:
        raise ValueError("found no rows of numbers")
    for name, (_, is_missing) in read.items():
        if is_missing.any() and not options.drop_missing:
            raise ValueError(
                f"row {is_missing.argmax()} (from 0), column {name!r}: the value is missing; "
                "fill it in, or drop such rows with --drop-missing"
            )
    is_dropped = np.any([is_missing for _, is_missing in read.values()], axis=0)
    kept, dropped = np.flatnonzero(~is_dropped), np.flatnonzero(is_dropped).tolist()
    if not len(kept):
        raise ValueError(EVERY_ROW_IS_MISSING)
    notes += renamed + matched
    if dropped:
        notes.append(dropped_note(len(dropped), len(kept), f"row {dropped[0]} (from 0)"))

    def place(name: str, row: int) -> str:
        return f"row {kept[row]} (from 0), column {name!r}"

    columns = {}
    for name, (values, _) in read.items():
        columns[name], more = checked_column(
            name, values[kept], options.date_order, partial(place, name)
        )
        notes += more
    numbers = {name: column for name, column in columns.items() if not holds_times(column)}
    exact: dict[str, Any] = {}
    if any(column.dtype == object for column in numbers.values()):
        exact = {name: _exact_values(column) for name, column in numbers.items()}
    elif all(map(_is_whole, numbers.values())):
        exact = {name: _as_ints(column) for name, column in numbers.items()}
    return Table(columns, exact, notes, dropped=dropped)


def _exact_values(column: np.ndarray) -> list[Exact]:
    if column.dtype == object:
        return column.tolist()
    return _as_ints(column) if _is_whole(column) else [Decimal(repr(v)) for v in column.tolist()]


def _text_table(layout: TableLayout, options: ReadOptions, notes: list[str]) -> Table:
    layout = without_summary(layout)
    found, naming_notes = _names(layout)
    names, matched = selected_columns(found, options.ignore, options.columns)
    decimal = options.decimal or _decimal_mark(layout, names)
    rows = Rows(layout, names, decimal, options.drop_missing)
    notes = [*notes, *layout.notes, *naming_notes, *matched, *rows.notes()]
    columns = dict(zip(names.values(), rows.values, strict=True))
    for name, times, more in rows.times(options.date_order):
        columns[name] = times
        notes += more
    numbers = {name: column for name, column in columns.items() if column.dtype == float}
    notes += check_sums(rows.values, rows.kept, len(names) < len(found))
    exact = {}
    if rows.need_exact:
        for name, values in rows.exact().items():
            if any(map(loses_digits, values)):
                exact[name], columns[name] = values, np.array(values, dtype=object)
            else:
                exact[name] = _as_ints(columns[name]) if _is_whole(columns[name]) else values
    elif all(map(_is_whole, numbers.values())):
        exact = {name: _as_ints(column) for name, column in numbers.items()}
    given = dict(enumerate(layout.units))
    units = {name: given[index] for index, name in names.items() if given.get(index)}
    if layout.units:
        pairs = ", ".join(f"{name!r} in {unit!r}" for name, unit in units.items())
        notes.append(f"Read the row below the names as units: {pairs or 'none for these columns'}.")
    # So that a quantity in percent, or a model that was fitted in percent, is converted.
    units |= {names[index]: "1" for index in rows.in_hundredths if names[index] not in units}
    return Table(columns, exact, notes, units, _places_of_dropped(rows))


def _places_of_dropped(rows: Rows) -> list[int]:
    if not rows.dropped:
        return []
    kept_above = np.searchsorted([row.number for row in rows.kept], rows.dropped)
    return (kept_above + np.arange(len(rows.dropped))).tolist()


def _is_whole(column: np.ndarray) -> bool:
    return bool(np.abs(column).max() <= LARGEST_WHOLE and (column == column.round()).all())


def _as_ints(column: np.ndarray) -> list[Exact]:
    return column.astype(np.int64).tolist()


def _names(layout: TableLayout) -> tuple[dict[int, str], list[str]]:
    """The columns' names by position, and notes. Unnamed margins and row numbers are left out."""
    names: dict[int, str] = {}
    notes, gaps = [], []
    for index, name in enumerate(layout.header):
        if not name:
            if not any(_cell(layout, row, index) for row in layout.rows):
                gaps += [index] if names else []
                continue
            if layout.header_line and not names and _numbers_the_rows(layout, index):
                notes.append("Skipped the first column, which has no name and numbers the rows.")
                continue
        names[index] = name
    if gaps and gaps[0] < max(names):
        notes.append(
            f"Skipped column {gaps[0] + 1}, which is empty; "
            "the columns on both sides of it were read as one table."
        )
    names, renamed = tidy_names(names)
    if layout.header_line is None:
        return names, [
            *notes,
            f"The file has no header, so its columns are {listed(names.values())}.",
        ]
    if any(map(is_number, names.values())):
        notes.append(f"Read line {layout.header_line.number} as the header.")
    return names, notes + renamed


def _cell(layout: TableLayout, row: Line, index: int) -> str:
    return "".join(split(row.text, layout.separator)[index : index + 1])


def _numbers_the_rows(layout: TableLayout, index: int) -> bool:
    cells = [_cell(layout, row, index) for row in layout.rows[:CHUNK_ROWS]]
    return all(map(str.isdigit, cells)) and len(set(cells)) == len(cells)


def _decimal_mark(layout: TableLayout, names: dict[int, str]) -> str:
    """The mark that is usual with this separator, unless the cells show the other."""
    # Semicolons come from places that write 1,234 for a decimal and 1.234 for a thousand.
    usual, suspect = (",", ".") if layout.separator == ";" else (".", ",")
    sign_of_suspect = '"' if layout.separator == suspect else suspect
    if not any(sign_of_suspect in row.text for row in layout.rows):
        return usual
    return decimal_mark(_placed_cells(layout, names), usual)


def _placed_cells(layout: TableLayout, names: dict[int, str]) -> Iterator[tuple[str, str]]:
    """Each cell that is more than digits, after its place as an error would name it."""
    for row in layout.rows:
        for index, cell in enumerate(split(row.text, layout.separator)):
            if index in names and not cell.isdigit():
                yield f"line {row.number}, column {names[index]!r}", cell
