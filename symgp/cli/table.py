"""Reading a table of numbers from a text file, as people really save them."""

from __future__ import annotations

import io
import math
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import BinaryIO

import numpy as np

from symgp.cli.cells import SPACES, is_missing, is_number, number, split
from symgp.cli.layout import Layout, Line, find_layout
from symgp.semantics.validation import check_names, listed

MAX_BYTES = 500_000_000
_CHUNK_ROWS = 10_000


@dataclass(frozen=True)
class Table:
    """Finite numbers in an array of shape (columns, rows), and remarks on what was left out."""

    names: tuple[str, ...]
    columns: np.ndarray
    notes: tuple[str, ...]


def read_table(file: BinaryIO, ignore: Iterable[str] = (), decimal: str | None = None) -> Table:
    r"""Read every column but those in `ignore`. `decimal` is "." or ",", or None to work it out.

    >>> table = read_table(io.BytesIO(b"Trial 7\n\ntime;height\n0,5;1,25\n1;5\n"))
    >>> table.names, table.columns.tolist()
    (('time', 'height'), [[0.5, 1.0], [1.25, 5.0]])
    """
    layout = find_layout(_text(file))
    names, notes = _names(layout)
    ignored = find_columns(ignore, list(names.values()))
    names = {index: name for index, name in names.items() if name not in ignored}
    if len(names) < 2:
        raise ValueError(
            f"a fit needs at least two columns, but found {listed(names.values()) or 'none'}"
        )
    reader = _RowReader(layout, names, decimal or _decimal_mark(layout, names))
    starts = range(0, len(layout.rows), _CHUNK_ROWS)
    chunks = [reader.read(layout.rows[start : start + _CHUNK_ROWS]) for start in starts]
    columns = np.ascontiguousarray(np.concatenate(chunks).T)
    return Table(tuple(names.values()), columns, (*layout.notes, *notes))


def find_column(wanted: str, names: Sequence[str]) -> str:
    """The column of that name, or else the only one that differs in letter case or spacing."""
    if wanted in names:
        return wanted
    matches = [name for name in names if _folded(name) == _folded(wanted)]
    if len(matches) > 1:
        raise ValueError(f"{wanted!r} could be any of the columns {listed(matches)}")
    if not matches:
        raise ValueError(f"there is no column {wanted!r}; the columns are {listed(names)}")
    return matches[0]


def find_columns(options: Iterable[str], names: Sequence[str]) -> list[str]:
    """The columns that options name, each being one name or several with commas between."""
    known = set(map(_folded, names))
    groups = ([option] if _folded(option) in known else option.split(",") for option in options)
    return [find_column(wanted.strip(), names) for group in groups for wanted in group]


def _folded(name: str) -> str:
    return unicodedata.normalize("NFKC", _tidy(name)).casefold()


def _tidy(name: str) -> str:
    """Single spaces, and no control characters for a terminal to obey."""
    return "".join(filter(str.isprintable, " ".join(name.split())))


def _text(file: BinaryIO) -> str:
    too_large = file.seekable() and _bytes_left(file) > MAX_BYTES
    if too_large or len(content := file.read(MAX_BYTES + 1)) > MAX_BYTES:
        raise ValueError(f"the file is past the limit of {MAX_BYTES:,} bytes; fit a sample of it")
    try:
        return io.TextIOWrapper(io.BytesIO(content), encoding="utf-8-sig").read()
    except UnicodeDecodeError:
        raise ValueError("the file is not UTF-8 text; save it as CSV in UTF-8") from None


def _bytes_left(file: BinaryIO) -> int:
    position = file.tell()
    return file.seek(0, io.SEEK_END) - file.seek(position)


def _names(layout: Layout) -> tuple[dict[int, str], list[str]]:
    """Names by position. Margins and row numbers, which have no name, are not columns."""
    names: dict[int, str] = {}
    notes = []
    for index, name in enumerate(map(_tidy, layout.header)):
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
    check_names(list(names.values()))
    return names, notes


def _cell(layout: Layout, row: Line, index: int) -> str:
    return "".join(split(row.text, layout.separator)[index : index + 1])


def _numbers_the_rows(layout: Layout, index: int) -> bool:
    cells = [_cell(layout, row, index) for row in layout.rows[:_CHUNK_ROWS]]
    return all(map(str.isdigit, cells)) and len(set(cells)) == len(cells)


def _decimal_mark(layout: Layout, names: dict[int, str]) -> str:
    """The mark that the first telling cell uses: 1,5 and 1.234,5 tell, but 1,234 does not."""
    # Semicolons come from places that write 1,234 for a decimal and 1.234 for a thousand.
    usual, suspect = (",", ".") if layout.separator == ";" else (".", ",")
    sign_of_suspect = '"' if layout.separator == suspect else suspect
    if not any(sign_of_suspect in row.text for row in layout.rows):
        return usual
    doubtful = None
    for row in layout.rows:
        for index, cell in enumerate(split(row.text, layout.separator)):
            if index in names and not cell.isdigit():
                marks = [mark for mark in ".," if number(cell, mark) is not None]
                if len(marks) == 1:
                    return marks[0]
                if marks and suspect in cell and not doubtful:
                    doubtful = f"line {row.number}, column {names[index]!r}: {cell!r}"
    if not doubtful:
        return usual
    raise ValueError(
        f"{doubtful} could have a decimal mark or a thousands separator; "
        "say which mark is decimal with --decimal , or --decimal ."
    )


@dataclass(frozen=True)
class _RowReader:
    layout: Layout
    names: dict[int, str]
    decimal: str

    def read(self, rows: list[Line]) -> np.ndarray:
        values = self.read_plain(rows)
        if values is None:
            # Files joined end to end repeat their header.
            header = self.layout.header_line
            kept = (row for row in rows if header is None or row.text != header.text)
            values = np.array([self.read_row(row) for row in kept]).reshape(-1, len(self.names))
        return values

    def read_plain(self, rows: list[Line]) -> np.ndarray | None:
        """NumPy's fast reader, or None if any row needs a closer look."""
        separator, width = self.layout.separator, len(self.layout.header)
        lines = [row.text.rstrip(separator) for row in rows]
        if self.decimal == ",":
            if separator == "," or any("." in line for line in lines):
                return None
            lines = [line.replace(",", ".") for line in lines]
        try:
            values = np.loadtxt(
                lines,
                delimiter=None if separator == SPACES else separator,
                converters={i: lambda _: 0.0 for i in range(width) if i not in self.names},
                comments=None,
                quotechar='"',
                ndmin=2,
            )
        except ValueError:
            return None
        is_whole = values.shape == (len(rows), width) and np.isfinite(values).all()
        return values[:, list(self.names)] if is_whole else None

    def read_row(self, row: Line) -> list[float]:
        cells, width = split(row.text, self.layout.separator), len(self.layout.header)
        if len(cells) > width or (len(cells) < width and self.layout.separator == SPACES):
            raise ValueError(
                f"line {row.number} has {len(cells)} value(s), but the table has {width} columns"
            )
        cells += [""] * (width - len(cells))
        values = []
        for index, name in self.names.items():
            value = number(cells[index], self.decimal)
            if value is None or math.isinf(value):
                raise ValueError(f"line {row.number}, column {name!r}: {self.fault(cells[index])}")
            values.append(value)
        return values

    def fault(self, cell: str) -> str:
        if is_missing(cell):
            shown = f" ({cell})" if cell else ""
            return f"the value is missing{shown}; fill it in or remove the row"
        if cell.lower().lstrip("+-") in ("inf", "infinity") or number(cell, self.decimal):
            return f"{cell!r:.60} is infinite, or too large for a double"
        if is_number(cell):
            return f"{cell!r:.60} is not a number where the decimal mark is {self.decimal!r}"
        return f"{cell!r:.60} is not a number; correct it, or leave the column out with --ignore"
