"""Finding the table in a file: below titles, among comments and above footnotes."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import zip_longest
from typing import NamedTuple

from symgp.inputs.cells import SPACES, find_separator, is_missing, is_number, split

MAX_LINE_LENGTH = 100_000
MAX_LINES_ABOVE = 10_000
_SAMPLE_LINES = 60
_MOST_WRAPPED_LINES = 100
_OPENS_CELL = re.compile(r'(?:^|[,;|\t ])"(?:[^"]|"")*+$')
_CLOSES_CELL = re.compile(r'(?:[^"]|"")*+"(?:$|[,;|\t ])')
_EMPTY = re.compile(r"""[\s,;|"\x1a]*$|(?=.*(?:---|===))[-=+:|,;\s]*$""")
# A spreadsheet's error value, such as #N/A or #DIV/0!, is a cell and not a comment.
_COMMENT = re.compile(r"\s*(?:#(?!N/A|[A-Z/0]+[!?]|##+[,;\t])#*|//|%+(?=\s|$))")
_ROW_LABEL = re.compile(r'"\d+"[,;\t ][^"]')
_NUMERIC_NAME = re.compile(r"\d+(?:/\d+)?|[\d.,]+ ?%")
_SYMBOL = r"(?:[kMGcmnµμ]?(?:m|s|g|K|A|V|N|J|W|L|Hz|Pa|mol|eV|bar|rad)|°[CF]?|deg|min|h|%)"
_UNIT = re.compile(rf"\(.*\)|\[.*\]|-|{_SYMBOL}(?:[/*·^]{{0,2}}(?:{_SYMBOL}|-?[0-9²³])){{0,6}}|")


class Line(NamedTuple):
    """A line of the file, with its number from 1."""

    number: int
    text: str


@dataclass(frozen=True)
class TableLayout:
    """Where the table is in its file, and what divides its cells.

    `header` has a name, perhaps empty, for each column. `notes` tell of the lines passed over.
    """

    separator: str
    header: list[str]
    header_line: Line | None
    rows: list[Line]
    notes: list[str]


def find_layout(text: str, separator: str | None = None) -> TableLayout:
    """Locate the header and rows. A line that may be data is never passed over as a title."""
    lines, comments = _content(text)
    sample = [line.text for line in lines[-_SAMPLE_LINES:]]
    typical = _TypicalRow(sample, separator or find_separator(sample))
    first = next(
        (i for i, line in enumerate(lines[:MAX_LINES_ABOVE]) if typical.is_row(line)), None
    )
    if first is None:
        raise ValueError(f"found no row of numbers in the first {MAX_LINES_ABOVE} lines")
    notes = []
    if first > 1 and _gives_units(lines[first - 1], lines[first - 2], typical):
        first -= 1
        notes.append(f"Skipped line {lines.pop(first).number}, which gives units.")
    header_line, start = _header_above(lines, first, typical)
    if header_line is None:
        header_line = _commented_header(comments, lines[start], typical)
    if header_line is None:
        _refuse_unclear_top(lines, start, typical)

    end = len(lines)
    while end > first + 1 and typical.is_footnote(lines[end - 1]):
        end -= 1
    if end < len(lines):
        notes.append(f"Skipped the text below the table, from line {lines[end].number}.")
    among_rows = [c for c in comments if c.number > lines[start].number and typical.has_number(c)]
    if among_rows:
        count, where = len(among_rows), among_rows[0].number
        notes.append(f"Skipped {count} comment line(s) with numbers, from line {where}.")
    header = typical.names(header_line) if header_line else None
    return TableLayout(
        typical.separator, header or [""] * typical.width, header_line, lines[start:end], notes
    )


def _content(text: str) -> tuple[list[Line], list[Line]]:
    """The lines that hold something, and the comments without their marks."""
    lines, comments = [], []
    numbered = enumerate(text.split("\n"), 1)
    for number, line in _unwrapped(list(numbered)) if '"' in text else numbered:
        if len(line) > MAX_LINE_LENGTH:
            raise ValueError(f"line {number} is past the limit of {MAX_LINE_LENGTH} characters")
        if not line[:1].isdigit():
            if _EMPTY.match(line):
                continue
            if mark := _COMMENT.match(line):
                comments.append(Line(number, line[mark.end() :]))
                continue
        lines.append(Line(number, line))
    return lines, comments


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


class _TypicalRow:
    """The width of the table's usual row and the columns in which it has numbers.

    Each line is compared with it, to tell rows from titles, headers and footnotes.
    """

    def __init__(self, sample: list[str], separator: str) -> None:
        self.separator = separator
        rows = [split(line, separator) for line in sample]
        rows = [row for row in rows if any(map(is_number, row))]
        if not rows:
            raise ValueError("found no rows of numbers")
        # A row's vote for its width grows with its share of numbers, so that prose counts little.
        votes: dict[int, float] = defaultdict(float)
        for row in rows:
            votes[len(row)] += (sum(map(is_number, row)) / len(row)) ** 2
        self.width = max(votes, key=lambda width: (votes[width], width))
        rows = [row for row in rows if len(row) == self.width]
        counts = [sum(map(is_number, column)) for column in zip(*rows, strict=True)]
        self.numeric = [i for i, count in enumerate(counts) if 2 * count > max(counts)]
        # R's write.table starts each row with its number in quotes, and gives that no name.
        self._is_from_r = all(map(_ROW_LABEL.match, sample[1:] or sample))

    def cells(self, line: Line) -> list[str]:
        return split(line.text, self.separator)

    def numeric_cells(self, line: Line) -> list[str]:
        cells = self.cells(line)
        return [cells[index] if index < len(cells) else "" for index in self.numeric]

    def has_number(self, line: Line) -> bool:
        return any(map(is_number, self.numeric_cells(line)))

    def is_row(self, line: Line) -> bool:
        """Whether the line is as wide as a row, with numbers or gaps where rows have numbers."""
        cells = self.numeric_cells(line)
        fits = len(self.cells(line)) == self.width and any(map(is_number, cells))
        return fits and all(is_number(cell) or is_missing(cell) for cell in cells)

    def may_be_row(self, line: Line) -> bool:
        """Whether the line could be a row, even a faulty one."""
        cells = self.cells(line)
        if all(is_number(cell) or is_missing(cell) for cell in cells):
            return True
        is_prose = self.separator == SPACES and len(cells) != self.width
        return self.has_number(line) and not is_prose

    def is_footnote(self, line: Line) -> bool:
        cells = self.cells(line)
        is_prose = self.separator == SPACES or len(cells) != self.width
        starts_with_number = any(is_number(cell) and cell[-1] != "%" for cell in cells[:1])
        return is_prose and not self.may_be_row(line) and not starts_with_number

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


def _gives_units(line: Line, above: Line, typical: _TypicalRow) -> bool:
    """Whether the line holds only units, right below a line that could name the columns."""
    is_below_names = line.number == above.number + 1 and typical.names(above) is not None
    # A name that is merged over both rows of a workbook stands in both.
    own = [
        c for c, name in zip_longest(typical.cells(line), typical.cells(above)) if c and c != name
    ]
    is_units = bool(own) and all(map(_UNIT.fullmatch, own))
    # NA and N/A could be spelt from newtons and amperes.
    is_units = is_units and not all(is_missing(cell) and cell != "-" for cell in own)
    return is_units and is_below_names and not typical.has_number(above)


def _header_above(lines: list[Line], first: int, typical: _TypicalRow) -> tuple[Line | None, int]:
    """The header, if any, and the index of the first row, which may be a faulty one."""
    start = first
    while start and typical.may_be_row(lines[start - 1]):
        start -= 1
    if start and typical.names(lines[start - 1]):
        return lines[start - 1], start
    # A header may name some columns by whole numbers, such as years, or by percentages.
    top, *below = lines[start : start + 2]
    if (
        all(cell.endswith("%") for cell in typical.cells(top))
        and below
        and "%" not in below[0].text
    ):
        return top, start + 1
    for index in range(start, first):
        names = typical.names(lines[index]) or []
        words = [name for name in names if not _NUMERIC_NAME.fullmatch(name)]
        if words and all(word[:1].isalpha() and not is_missing(word) for word in words):
            return lines[index], index + 1
    return None, start


def _commented_header(comments: list[Line], first_row: Line, typical: _TypicalRow) -> Line | None:
    """The last comment above the rows, if it names the columns, as `numpy.savetxt` writes it."""
    above = [line for line in comments if line.number < first_row.number]
    if above and len(typical.names(above[-1]) or ()) == typical.width:
        return None if typical.has_number(above[-1]) else above[-1]
    return None


def _refuse_unclear_top(lines: list[Line], start: int, typical: _TypicalRow) -> None:
    """Before reading a file as having no header, make sure that it has none."""
    if start and len(names := typical.cells(lines[start - 1])) > 1:
        raise ValueError(
            f"line {lines[start - 1].number} has {len(names)} names, but the rows below it have "
            f"{typical.width} values; give each column one name, in quotes if it holds the "
            "separator, or start the line with # if it is a title"
        )
    top, *below = [typical.cells(line) for line in lines[start : start + 2]]
    counts_up = len(top) > 2 and top == [str(index) for index in range(len(top))]
    if counts_up and below and not any(cell.isdigit() for cell in below[0]):
        raise ValueError(
            f"line {lines[start].number} could be data or the numbers of the columns; "
            "put names in its place, or above it if it is data"
        )
