"""The rows of a table as doubles, and as exact numbers where doubles would lose digits."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Mapping

import numpy as np

from symgp.inputs.cells import (
    LARGEST_WHOLE,
    SPACES,
    Exact,
    exact_number,
    is_missing,
    is_number,
    loses_digits,
    number,
    split,
)
from symgp.inputs.table_layout import Line, TableLayout

CHUNK_ROWS = 10_000
_ROWS_TO_TELL_STYLE = 50
# A double holds any number of 15 digits, is told apart by 17, and is written by savetxt with 19.
_SAFE_DIGITS, _DOUBLE_DIGITS, _SAVETXT_DIGITS = 15, 17, 19
_LONG_WHOLE = re.compile(rb"(?<![0-9.])[0-9]{16}")
_SAVETXT = re.compile(r"-?[0-9][.,][0-9]{18}e[-+][0-9]+")
_DATE_OR_TIME = re.compile(r"\d+([-/.])\d+\1\d+|\d+:\d\d")


class Rows:
    """The numbers in a table's rows, read in chunks: by NumPy if they are plain, or else by cell.

    `names` maps the positions to be read to their names. `values` has shape (columns, rows), and
    `need_exact` says whether those doubles have lost any digit.
    """

    def __init__(
        self, layout: TableLayout, names: Mapping[int, str], decimal: str, drop_missing: bool
    ) -> None:
        self._layout, self._names = layout, names
        self._decimal, self._drop_missing = decimal, drop_missing
        self._kept: list[Line] = []
        self._dropped: list[int] = []
        self._annotated: list[int] = []
        self._respelled: dict[str, str] = {}
        self.need_exact = False
        starts = range(0, len(layout.rows), CHUNK_ROWS)
        chunks = [self._read(layout.rows[start : start + CHUNK_ROWS]) for start in starts]
        self.values = np.ascontiguousarray(np.concatenate(chunks).T)
        if not self._kept:
            raise ValueError(
                "every row has a missing value; leave out any empty column with --ignore"
            )

    def notes(self) -> Iterator[str]:
        """Remarks for the user on the rows that were dropped and the cells that were unusual."""
        if self._dropped:
            count, total = len(self._dropped), len(self._dropped) + len(self._kept)
            yield (
                f"Dropped {count:,} of {total:,} rows for missing values, "
                f"the first at line {self._dropped[0]}."
            )
        if self._annotated:
            yield f"Skipped remarks to the right of the table, from line {self._annotated[0]}."
        for meaning, cell in self._respelled.items():
            yield f"Read cells such as {cell!r:.30} as {meaning}."

    def exact(self) -> list[list[Exact]]:
        """Each column with every digit."""
        columns: list[list[Exact]] = [[] for _ in self._names]
        for row in self._kept:
            for column, cell in zip(columns, self._cells(row), strict=True):
                column.append(exact_number(cell, self._decimal))
        return columns

    def _read(self, rows: list[Line]) -> np.ndarray:
        lines = self._plain_lines(rows)
        values = None if lines is None else self._read_plain(lines)
        if lines is not None and values is not None:
            self._kept += rows
            self.need_exact = self.need_exact or self._plain_loses_digits(rows, lines, values)
            return values
        header = self._layout.header_line  # Files joined end to end repeat it.
        read = (self._read_row(row) for row in rows if header is None or row.text != header.text)
        return np.array(list(filter(None, read))).reshape(-1, len(self._names))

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
        try:
            values = np.loadtxt(
                lines,
                delimiter=None if separator == SPACES else separator,
                converters={i: lambda _: 0.0 for i in range(width) if i not in self._names},
                comments=None,
                quotechar='"',
                ndmin=2,
            )
        except ValueError:
            return None
        is_whole = values.shape == (len(lines), width) and np.isfinite(values).all()
        return values[:, list(self._names)] if is_whole else None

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
        return [cells[index] for index in self._names]

    def _read_row(self, row: Line) -> list[float] | None:
        """The row's values, or None if it is dropped."""
        separator, width = self._layout.separator, len(self._layout.header)
        cells = split(row.text, separator)
        is_short = len(cells) < width and separator == SPACES
        if is_short and self._drop_missing:
            self._dropped.append(row.number)
            return None
        if len(cells) > width and separator != SPACES and _is_remark(cells[width:], separator):
            self._annotated.append(row.number)
        elif len(cells) > width or is_short:
            raise ValueError(
                f"line {row.number} has {len(cells)} value(s), but the table has {width} columns"
            )
        cells += [""] * (width - len(cells))
        if self._drop_missing and any(is_missing(cells[index]) for index in self._names):
            self._dropped.append(row.number)
            return None
        values = []
        for index, name in self._names.items():
            try:
                values.append(self._value(cells[index]))
            except ValueError as error:
                raise ValueError(f"line {row.number}, column {name!r}: {error}") from None
        self._kept.append(row)
        return values

    def _value(self, cell: str) -> float:
        value = number(cell, self._decimal)
        # A whole number past a double's range is kept among the exact ones.
        if value is None or (math.isinf(value) and re.search("[eEdD]", cell)):
            raise ValueError(self._fault(cell))
        if "/" in cell or "%" in cell:
            self._respelled.setdefault("fractions" if "/" in cell else "hundredths", cell)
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
        if _DATE_OR_TIME.match(cell):
            return f"{cell!r:.60} is a date or time; convert it to a number in some unit, {advice}"
        return f"{cell!r:.60} is not a number; correct it, {advice}"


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
