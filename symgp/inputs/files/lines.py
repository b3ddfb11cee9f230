"""The lines of a text file, and what a usual row among them looks like."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from symgp.inputs.files.cells import SPACES, is_missing, is_number, is_value, split
from symgp.inputs.files.time_cells import is_time

MAX_LINE_LENGTH = 100_000
_MOST_WRAPPED_LINES = 100
_OPENS_CELL = re.compile(r'(?:^|[,;|\t ])"(?:[^"]|"")*+$')
_CLOSES_CELL = re.compile(r'(?:[^"]|"")*+"(?:$|[,;|\t ])')
_EMPTY = re.compile(r"""[\s,;|"\x1a]*$|(?=.*(?:---|===))[-=+:|,;\s]*$""")
# A spreadsheet's error value, such as #N/A or #DIV/0!, is a cell and not a comment.
_COMMENT = re.compile(r"\s*(?:#(?!N/A|[A-Z/0]+[!?]|##+[,;\t])#*|//|%+(?=\s|$))")
_ROW_LABEL = re.compile(r'"\d+"[,;\t ][^"]')


class Line(NamedTuple):
    """A line of the file, with its number from 1."""

    number: int
    text: str


# This is twice as fast as the constructor, and a file may have millions of lines.
_line = partial(tuple.__new__, Line)


def sorted_lines(text: str) -> tuple[list[Line], list[Line], list[Line]]:
    """The lines that hold something, those that start as comments do, and the empty ones."""
    lines, comments, empty = [], [], []
    numbered = enumerate(text.split("\n"), 1)
    for number, line in _unwrapped(list(numbered)) if '"' in text else numbered:
        if len(line) > MAX_LINE_LENGTH:
            raise ValueError(f"line {number} is past the limit of {MAX_LINE_LENGTH} characters")
        if not line[:1].isdigit():
            if _EMPTY.match(line):
                empty.append(Line(number, line))
                continue
            if _COMMENT.match(line):
                comments.append(Line(number, line))
                continue
        lines.append(_line((number, line)))
    return lines, comments, empty


def uncommented(comment: Line) -> Line:
    """The comment without its mark."""
    return Line(comment.number, _COMMENT.split(comment.text, 1)[1])


def _unwrapped(lines: list[tuple[int, str]]) -> Iterator[tuple[int, str]]:
    """Join the lines of a quoted cell. A quote that nothing closes is left alone."""
    start = 0
    while start < len(lines):
        (number, line), end = lines[start], start + 1
        if line.count('"') % 2 and _OPENS_CELL.search(line) and not _COMMENT.match(line):
            ahead = range(end, min(end + _MOST_WRAPPED_LINES, len(lines)))
            last = next((i for i in ahead if lines[i][1].count('"') % 2), None)
            if last is not None and _CLOSES_CELL.match(lines[last][1]):
                line, end = " ".join(text for _, text in lines[start : last + 1]), last + 1
        yield number, line
        start = end


class TypicalRow:
    """A typical row has the usual width, and numbers or times in the usual columns.

    Each line is compared with it, to tell rows from titles, headers and footnotes. `tests` maps
    each such column to what its cells must pass. `is_single` says that only one column is filled.
    """

    def __init__(self, sample: list[str], separator: str) -> None:
        self.separator = separator
        split_lines = (split(line, separator) for line in sample)
        marked = [(row, list(map(is_value, row))) for row in split_lines]
        marked = [(row, marks) for row, marks in marked if any(marks)]
        if not marked:
            raise ValueError("found no rows of numbers")
        # A row's vote for its width grows with its share of numbers, so that prose counts little.
        votes: dict[int, float] = defaultdict(float)
        for row, marks in marked:
            votes[len(row)] += (sum(marks) / len(row)) ** 2
        self.width = max(votes, key=lambda width: (votes[width], width))
        marked = [(row, marks) for row, marks in marked if len(row) == self.width]
        columns = list(zip(*(row for row, _ in marked), strict=True))
        counts = list(map(sum, zip(*(marks for _, marks in marked), strict=True)))
        self.tests: dict[int, Callable[[str], bool]] = {
            index: is_number if any(is_number(c) and not is_time(c) for c in column) else is_time
            for index, (column, count) in enumerate(zip(columns, counts, strict=True))
            if 2 * count > max(counts)
        }
        self.is_single = sum(map(any, columns)) == 1
        self.has_labels_first = 0 not in self.tests and any(columns[0])
        # R's write.table starts each row with its number in quotes, and gives that no name.
        self._is_from_r = all(map(_ROW_LABEL.match, sample[1:] or sample))

    def cells(self, line: Line) -> list[str]:
        return split(line.text, self.separator)

    def _value_cells(self, line: Line) -> list[tuple[str, bool]]:
        """The line's cells in the columns of values, each with whether it is such a value."""
        cells = self.cells(line)
        cells += [""] * (self.width - len(cells))
        return [(cells[index], test(cells[index])) for index, test in self.tests.items()]

    def has_value(self, line: Line) -> bool:
        return any(passes for _, passes in self._value_cells(line))

    def is_row(self, line: Line) -> bool:
        """Whether the line is as wide as a row, with values or gaps where rows have values."""
        fits = len(self.cells(line)) == self.width and self.has_value(line)
        return fits and all(passes or is_missing(cell) for cell, passes in self._value_cells(line))

    def may_be_row(self, line: Line) -> bool:
        """Whether the line could be a row, even a faulty one."""
        cells = self.cells(line)
        if all(is_number(cell) or is_missing(cell) for cell in cells):
            return True
        is_prose = self.separator == SPACES and len(cells) != self.width
        return self.has_value(line) and not is_prose

    def is_label_alone(self, line: Line) -> bool:
        """Whether the line is a row that has its label, such as A3, and gaps for all its values."""
        cells = self.cells(line)
        if not self.has_labels_first or line.text.count(self.separator) < self.width - 1:
            return False
        # A spreadsheet pads a footnote as it does a row, but a footnote has several words.
        is_prose = len(cells) == 1 and " " in cells[0]
        return not is_prose and all(is_missing(cell) for cell, _ in self._value_cells(line))

    def is_footnote(self, line: Line) -> bool:
        cells = self.cells(line)
        is_prose = self.separator == SPACES or len(cells) != self.width
        starts_with_number = any(is_number(cell) and cell[-1] != "%" for cell in cells[:1])
        is_row = self.may_be_row(line) or self.is_label_alone(line)
        return is_prose and not is_row and not starts_with_number

    def names(self, line: Line) -> list[str] | None:
        """The line as a header, or None if it does not name these columns."""
        cells = self.cells(line)
        if self._is_from_r and len(cells) == self.width - 1:
            return ["", *cells]
        if self.separator == SPACES and len(cells) != self.width:
            # Aligned columns may have spaces in their names, or a label such as "Data:" in front.
            aligned = re.split(r"\s{2,}|\t", line.text.strip())
            cells = cells[1:] if cells and cells[0].endswith(":") else aligned
            return cells if len(cells) == self.width else None
        return cells if len(cells) >= self.width else None
