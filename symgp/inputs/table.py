"""Reading a table of numbers from a text file or a workbook, as people really save them."""

from __future__ import annotations

import codecs
import io
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import BinaryIO

import chardet
import numpy as np

from symgp.inputs.cells import (
    LARGEST_WHOLE,
    Exact,
    decimal_mark,
    is_number,
    loses_digits,
    split,
)
from symgp.inputs.names import find_column, find_columns, tidy
from symgp.inputs.rows import CHUNK_ROWS, Rows
from symgp.inputs.table_layout import Line, TableLayout, find_layout
from symgp.inputs.validation import check_names, listed, named_columns
from symgp.process.turns import thread_safe

MAX_BYTES = 500_000_000
_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_EXCELS_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "cp1252")


class Table(dict[str, np.ndarray]):
    """Columns by name: doubles, or exact numbers in a column where doubles would lose digits.

    `exact` has every column as ints, `Fraction`s and `Decimal`s if any column needs that, or if
    all numbers are whole; otherwise it is empty. `notes` are remarks on how the file was read.
    """

    def __init__(
        self,
        columns: Mapping[str, np.ndarray],
        exact: Mapping[str, list[Exact]] | None = None,
        notes: Iterable[str] = (),
    ) -> None:
        super().__init__(columns)
        self.exact, self.notes = dict(exact or {}), tuple(notes)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self)

    @property
    def columns(self) -> np.ndarray:
        """Doubles, in an array of shape (columns, rows)."""
        return named_columns(self)[1]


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
) -> Table:
    r"""Read a CSV, a similar text file or a workbook, from a path or a binary file.

    It reads just `columns`, or else all but those in `ignore`. `decimal` is "." or ",", or None to
    work it out. `sheet` is a name, or a number from 1. A missing value is an error, unless
    `drop_missing` asks to leave its row out.

    >>> read_table(io.BytesIO(b"Trial 7\n\ntime;height\n0,5;1,25\n1;5\n"))
    {'time': array([0.5, 1. ]), 'height': array([1.25, 5.  ])}
    >>> read_table(io.BytesIO(b"n a\n1 3/7\n2 18446744073709551617")).exact
    {'n': [1, 2], 'a': [Fraction(3, 7), 18446744073709551617]}
    """
    if decimal not in (None, ".", ","):
        raise ValueError(f"decimal must be '.' or ',', not {decimal!r}")
    ignore, wanted = _as_list(ignore), None if columns is None else _as_list(columns)
    content = _content(source)
    if not content.startswith(_WORKBOOK_STARTS):
        if sheet is not None:
            raise ValueError("a sheet was asked for, but the file is text and not a workbook")
        text, notes = _text(content, encoding)
        del content
        return _table(find_layout(text), ignore, wanted, decimal, drop_missing, notes)

    from symgp.inputs.workbook import read_sheet

    found = read_sheet(content, sheet, decimal)
    try:
        layout = find_layout(found.text, "\t")
        table = _table(layout, ignore, wanted, found.decimal, drop_missing, found.notes)
    except ValueError as error:
        hint = found.hint if "missing" in str(error) else ""
        raise ValueError(f"sheet {found.name!r}, {_in_rows(str(error))}{hint}") from None
    return Table(table, table.exact, map(_in_rows, table.notes))


def _as_list(names: Iterable[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def _in_rows(message: str) -> str:
    """The message with a workbook's rows in place of a file's lines."""
    return re.sub(r"\bline(?= \d)", "row", message)


def _content(source: str | os.PathLike[str] | BinaryIO) -> bytes:
    if isinstance(source, str | os.PathLike):
        with open(source, "rb") as file:
            return _content(file)
    if isinstance(source, io.TextIOBase) or not hasattr(source, "read"):
        raise TypeError(f"a table is read from a path or a binary file, not {source!r:.60}")
    too_large = source.seekable() and _bytes_left(source) > MAX_BYTES
    if too_large or len(content := source.read(MAX_BYTES + 1)) > MAX_BYTES:
        raise ValueError(f"the file is past the limit of {MAX_BYTES:,} bytes; fit a sample of it")
    return content


def _bytes_left(file: BinaryIO) -> int:
    position = file.tell()
    return file.seek(0, io.SEEK_END) - file.seek(position)


def _text(content: bytes, encoding: str | None) -> tuple[str, list[str]]:
    """The file's text, with a note if its encoding is one that no file can prove."""
    guess = chardet.detect(content, max_bytes=MAX_BYTES, include_encodings=_EXCELS_ENCODINGS)
    name = encoding or guess["encoding"] or "utf-8"
    try:
        text = io.TextIOWrapper(io.BytesIO(content), name).read().removeprefix("\ufeff")
    except LookupError:
        raise ValueError(f"there is no encoding {name!r}; try utf-8 or cp1251") from None
    except UnicodeError:
        raise ValueError(
            f"the file is not text in {name}; save it as CSV in UTF-8, or give --encoding"
        ) from None
    is_doubtful = not encoding and codecs.lookup(name).name == "cp1252" and not text.isascii()
    if is_doubtful:
        return text, [f"Read the text as {name}; if names look wrong, give --encoding."]
    return text, []


def _table(
    layout: TableLayout,
    ignore: list[str],
    wanted: list[str] | None,
    decimal: str | None,
    drop_missing: bool,
    notes: list[str],
) -> Table:
    found, naming_notes = _names(layout)
    names = _selected(found, ignore, wanted)
    rows = Rows(layout, names, decimal or _decimal_mark(layout, names), drop_missing)
    columns, exact = dict(zip(names.values(), rows.values, strict=True)), {}
    if rows.need_exact:
        for name, numbers in zip(names.values(), rows.exact(), strict=True):
            if any(map(loses_digits, numbers)):
                exact[name], columns[name] = numbers, np.array(numbers, dtype=object)
            else:
                exact[name] = _as_ints(columns[name]) if _is_whole(columns[name]) else numbers
    elif all(map(_is_whole, columns.values())):
        exact = {name: _as_ints(column) for name, column in columns.items()}
    return Table(columns, exact, (*notes, *layout.notes, *naming_notes, *rows.notes()))


def _is_whole(column: np.ndarray) -> bool:
    return bool(np.abs(column).max() <= LARGEST_WHOLE and (column == column.round()).all())


def _as_ints(column: np.ndarray) -> list[Exact]:
    return column.astype(np.int64).tolist()


def _selected(found: dict[int, str], ignore: list[str], wanted: list[str] | None) -> dict[int, str]:
    """The positions to read, each with the name that it goes by."""
    names = list(found.values())
    ignored = find_columns(ignore, names)
    matches = [find_column(name, names) for name in wanted or ()]
    check_names([name for name in names if name not in ignored and (not wanted or name in matches)])
    if wanted is None:
        selected = {index: name for index, name in found.items() if name not in ignored}
    else:
        position = {name: index for index, name in found.items()}
        selected = {position[match]: name for match, name in zip(matches, wanted, strict=True)}
        for match, count in Counter(matches).items():
            if count > 1:
                askers = [name for m, name in zip(matches, wanted, strict=True) if m == match]
                raise ValueError(f"the column {match!r} cannot also stand for {askers[1]!r}")
    if not selected:
        raise ValueError("no column is left to read")
    return selected


def _names(layout: TableLayout) -> tuple[dict[int, str], list[str]]:
    """The columns' names by position, and notes. Unnamed margins and row numbers are left out."""
    names: dict[int, str] = {}
    notes = []
    for index, name in enumerate(map(tidy, layout.header)):
        if not name:
            if not any(_cell(layout, row, index) for row in layout.rows):
                continue
            if layout.header_line and not names and _numbers_the_rows(layout, index):
                notes.append("Skipped the first column, which has no name and numbers the rows.")
                continue
        names[index] = name or f"x{len(names)}"
    if layout.header_line is None:
        notes.append(f"The file has no header, so its columns are {listed(names.values())}.")
    elif any(map(is_number, names.values())):
        notes.append(f"Read line {layout.header_line.number} as the header.")
    return names, notes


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
