"""The rows of a table as doubles, and as exact numbers where doubles would lose digits."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterator, Mapping
from functools import partial

import numpy as np

from symgp.inputs.files.cells import (
    LARGEST_WHOLE,
    SMALLEST_NORMAL,
    SPACES,
    Exact,
    exact_number,
    is_missing,
    is_number,
    is_value,
    loses_digits,
    number,
    split,
    underflows,
)
from symgp.inputs.files.lines import Line
from symgp.inputs.files.table_layout import TableLayout
from symgp.inputs.files.time_cells import is_time, read_times

CHUNK_ROWS = 10_000
EVERY_ROW_IS_MISSING = "every row has a missing value; leave out any empty column with --ignore"
_ROWS_TO_TELL_STYLE = 50
# A double holds any number of 15 digits, is told apart by 17, and is written by savetxt with 19.
_SAFE_DIGITS, _DOUBLE_DIGITS, _SAVETXT_DIGITS = 15, 17, 19
_LONG_WHOLE = re.compile(rb"(?<![0-9.])[0-9]{16}")
_SAVETXT = re.compile(r"-?[0-9][.,][0-9]{18}e[-+][0-9]+")
_TINY = re.compile(r"[eE]-0*[1-9][0-9]{2}|0{200}")


class Rows:
    """The numbers in a table's rows, read in chunks: by NumPy if they are plain, or else by cell.

    `names` maps the positions to be read to their names. `values` has shape (columns, rows), with
    zeros for columns of times, and `need_exact` says whether those doubles have lost any digit.
    `kept` has the line of each row, and `dropped` the numbers of the lines that lack a value.
    `in_hundredths` has the positions of the columns in which 40% was read as 0.4.
    """

    def __init__(
        self, layout: TableLayout, names: Mapping[int, str], decimal: str, drop_missing: bool
    ) -> None:
        self._layout, self._names = layout, names
        self._decimal, self._drop_missing = decimal, drop_missing
        self._timed = _columns_of_times(layout, names)
        self._numeric = [index for index in names if index not in self._timed]
        self._in_percent = list(filter(layout.is_in_percent, self._numeric))
        self.in_hundredths: set[int] = set()
        self.kept: list[Line] = []
        self.dropped: list[int] = []
        self._annotated: list[int] = []
        self._repeated_headers: list[int] = []
        self._respelled: dict[str, str] = {}
        self.need_exact = False
        starts = range(0, len(layout.rows), CHUNK_ROWS)
        chunks = [self._read(layout.rows[start : start + CHUNK_ROWS]) for start in starts]
        self.values = np.ascontiguousarray(np.concatenate(chunks).T)
        if not self.kept:
            raise ValueError(EVERY_ROW_IS_MISSING)

    def notes(self) -> Iterator[str]:
        """Remarks for the user on the rows that were dropped and the cells that were unusual."""
        if self.dropped:
            yield dropped_note(len(self.dropped), len(self.kept), f"line {self.dropped[0]}")
        if self._repeated_headers:
            yield (
                f"The header comes again at line {self._repeated_headers[0]}; "
                "the rows above and below it were read as one table."
            )
        if self._annotated:
            yield f"Skipped remarks to the right of the table, from line {self._annotated[0]}."
        for meaning, cell in self._respelled.items():
            yield f"Read cells such as {cell!r:.30} as {meaning}."

    def exact(self) -> dict[str, list[Exact]]:
        """Each column of numbers with every digit."""
        columns: dict[str, list[Exact]] = {self._names[index]: [] for index in self._numeric}
        for row in self.kept:
            for column, cell in zip(columns.values(), self._cells(row), strict=True):
                column.append(exact_number(cell, self._decimal))
        return columns

    def times(self, date_order: str | None) -> Iterator[tuple[str, np.ndarray, list[str]]]:
        """The name, the values and the notes of each column of dates or durations."""
        for index in self._timed:
            cells = [split(row.text, self._layout.separator)[index] for row in self.kept]
            name = self._names[index]
            yield name, *read_times(cells, date_order, partial(self._place, name))

    def _place(self, name: str, row: int) -> str:
        return f"line {self.kept[row].number}, column {name!r}"

    def _read(self, rows: list[Line]) -> np.ndarray:
        lines = self._plain_lines(rows)
        values = None if lines is None else self._read_plain(lines)
        if lines is not None and values is not None:
            self.kept += rows
            self.need_exact = self.need_exact or self._plain_loses_digits(rows, lines, values)
            return values
        return np.array(list(filter(None, map(self._read_row, rows)))).reshape(-1, len(self._names))

    def _plain_lines(self, rows: list[Line]) -> list[str] | None:
        """The rows' text with decimal points, or None if that takes more than replacing commas."""
        separator = self._layout.separator
        lines = [row.text.rstrip(separator) for row in rows]
        if self._decimal == ".":
            return lines
        if separator == "," or any("." in line for line in lines):
            return None
        return [line.replace(",", ".") for line in lines]

    def _read_plain(self, lines: list[str]) -> np.ndarray | None:
        """The values by NumPy's fast reader, or None if any row needs a closer look."""
        separator, width = self._layout.separator, len(self._layout.header)
        if not all(lines):  # NumPy would skip them.
            return None
        unread = [index for index in range(width) if index not in self._names]
        converters: dict[int | str, Callable[[str], float]] = dict.fromkeys(unread, lambda _: 0.0)
        converters |= dict.fromkeys(self._timed, lambda cell: 0.0 if is_time(cell) else math.nan)
        try:
            values = np.loadtxt(
                lines,
                delimiter=None if separator == SPACES else separator,
                converters=converters,
                comments=None,
                quotechar='"',
                ndmin=2,
            )
        except ValueError:
            return None
        if values.shape != (len(lines), width) or not np.isfinite(values).all():
            return None
        is_tiny = np.abs(values[:, self._numeric]) < SMALLEST_NORMAL
        if is_tiny.any():
            doubtful = "\n".join([lines[row] for row in np.flatnonzero(is_tiny.any(axis=1))])
            if any(mark in doubtful for mark in ("e-", "E-", "0" * 200)) and _TINY.search(doubtful):
                return None
        return values[:, list(self._names)]

    def _plain_loses_digits(self, rows: list[Line], lines: list[str], values: np.ndarray) -> bool:
        """Whether a double cannot stand for some cell of these rows.

        It looks at cells one by one only if the text as a whole has a long run of digits.
        """
        text = "\n".join(lines).encode()
        digits = np.frombuffer(text.replace(b".", b""), np.uint8) - np.uint8(ord("0"))
        if not (np.abs(values).max() >= LARGEST_WHOLE and _LONG_WHOLE.search(text)):
            if not _has_significant(digits, _DOUBLE_DIGITS + 1):
                return False
            # numpy.savetxt spells out doubles to 19 digits, and the first rows show if this did.
            first = rows[:_ROWS_TO_TELL_STYLE]
            is_longer = _has_significant(digits, _SAVETXT_DIGITS + 1)
            if not is_longer and all(map(self._is_spelled_out, first)):
                rows = first
        return any(self._loses_digits(cell) for row in rows for cell in self._cells(row))

    def _is_spelled_out(self, row: Line) -> bool:
        return all(map(_SAVETXT.fullmatch, self._cells(row)))

    def _loses_digits(self, cell: str) -> bool:
        may_lose = len(cell) > _SAFE_DIGITS or "/" in cell
        return may_lose and loses_digits(exact_number(cell, self._decimal))

    def _cells(self, row: Line) -> list[str]:
        cells = split(row.text, self._layout.separator)
        return [self._without_unit(cells[index], index) for index in self._numeric]

    def _without_unit(self, cell: str, index: int) -> str:
        """The cell without a percent sign that only repeats its column's unit."""
        is_repeated = index in self._in_percent and cell.endswith("%") and is_number(cell)
        return cell[:-1].rstrip() if is_repeated else cell

    def _read_row(self, row: Line) -> list[float] | None:
        """The row's values, or None if it is dropped."""
        separator, width = self._layout.separator, len(self._layout.header)
        header = self._layout.header_line
        if header is not None and row.text == header.text:  # Files joined end to end repeat it.
            self._repeated_headers.append(row.number)
            return None
        cells = split(row.text, separator)
        if self._is_second_header(cells):
            raise ValueError(
                f"line {row.number} has only text, as the header of a second table would; "
                "save each table in a file of its own, or start the line with # if it is a remark"
            )
        is_short = len(cells) < width and separator == SPACES
        if is_short and self._drop_missing:
            self.dropped.append(row.number)
            return None
        if len(cells) > width and separator != SPACES and _is_remark(cells[width:], separator):
            self._annotated.append(row.number)
        elif len(cells) > width or is_short:
            raise ValueError(
                f"line {row.number} has {len(cells)} value(s), but the table has {width} columns"
            )
        cells += [""] * (width - len(cells))
        if self._drop_missing and any(is_missing(cells[index]) for index in self._names):
            self.dropped.append(row.number)
            return None
        values = []
        for index, name in self._names.items():
            try:
                values.append(self._value(self._without_unit(cells[index], index), index))
            except ValueError as error:
                raise ValueError(f"line {row.number}, column {name!r}: {error}") from None
        self.kept.append(row)
        return values

    def _is_second_header(self, cells: list[str]) -> bool:
        if len(cells) < 2 or not self.kept or any(map(is_value, cells)):
            return False
        return all(cell[:1].isalpha() and not is_missing(cell) for cell in cells)

    def _value(self, cell: str, index: int) -> float:
        if index in self._timed:
            if is_missing(cell):
                raise ValueError(self._fault(cell))
            return 0.0
        value = number(cell, self._decimal)
        # A whole number past a double's range is kept among the exact ones.
        if value is None or (math.isinf(value) and re.search("[eEdD]", cell)):
            raise ValueError(self._fault(cell))
        if abs(value) < SMALLEST_NORMAL and underflows(cell, self._decimal):
            raise ValueError(
                f"{cell!r:.60} is too small for a double; rescale the column, or write 0"
            )
        if "/" in cell or "%" in cell:
            self._respelled.setdefault("fractions" if "/" in cell else "hundredths", cell)
        if "%" in cell:
            self.in_hundredths.add(index)
        self.need_exact = self._loses_digits(cell) or self.need_exact
        return value

    def _fault(self, cell: str) -> str:
        """Why the cell cannot be read as a number, and what the user can do."""
        if is_missing(cell):
            shown = f" ({cell})" if cell else ""
            return f"the value is missing{shown}; fill it in, or drop such rows with --drop-missing"
        if cell.lower().lstrip("+-") in ("inf", "infinity") or number(cell, self._decimal):
            return f"{cell!r:.60} is infinite, or too large for a double"
        if is_number(cell):
            return f"{cell!r:.60} is not a number where the decimal mark is {self._decimal!r}"
        advice = "or leave the column out with --ignore"
        if is_time(cell):
            return f"{cell!r:.60} is a date or time among numbers; correct it, {advice}"
        return f"{cell!r:.60} is not a number; correct it, {advice}"


def dropped_note(dropped: int, kept: int, first: str) -> str:
    """The remark on the rows that were left out because they lack a value."""
    return (
        f"Dropped {dropped:,} of {dropped + kept:,} rows for missing values, the first at {first}."
    )


def _columns_of_times(layout: TableLayout, names: Mapping[int, str]) -> list[int]:
    """The positions of the columns whose first value is a date or a duration."""
    first: dict[int, str] = {}
    for row in layout.rows:
        for index, cell in enumerate(split(row.text, layout.separator)):
            if index in names and not is_missing(cell):
                first.setdefault(index, cell)
        if len(first) == len(names):
            break
    timed = [index for index in names if is_time(first.get(index, ""))]
    return [index for index in timed if not is_number(first[index]) or _has_months(layout, index)]


def _has_months(layout: TableLayout, index: int) -> bool:
    """Whether a column that starts with a cell such as 3/2024 has no other kind of number."""
    cells = (split(row.text, layout.separator)[index : index + 1] for row in layout.rows)
    numbers = {cell for found in cells for cell in found if is_number(cell)}
    # Parts of 2048 are binary fractions far more often than months of that one year.
    return all(map(is_time, numbers)) and not all(cell.endswith("/2048") for cell in numbers)


def _has_significant(digits: np.ndarray, count: int) -> bool:
    """Whether there are so many digits in a row, the first not 0. Other characters are above 9."""
    run, length = digits <= 9, 1
    while length < count:
        step = min(length, count - length)
        run, length = run[:-step] & run[step:], length + step
    return bool((run & (digits[: len(run)] > 0)).any())


def _is_remark(extra: list[str], separator: str) -> bool:
    """Whether the cells to the right of the table are text, or lie past an empty column.

    Between commas, any number there may have been shifted out of its column.
    """
    return not any(map(is_number, extra if separator == "," else extra[:1]))
