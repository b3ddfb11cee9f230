"""Finding the table in a file: below titles, among comments and above footnotes."""

from __future__ import annotations

import re
from bisect import bisect
from dataclasses import dataclass
from itertools import pairwise

from symgp.inputs.column_units import unit_in_name
from symgp.inputs.files.cells import find_separator, is_missing, is_value, split
from symgp.inputs.files.header_lines import (
    gives_units,
    lines_below_units,
    refuse_names_above,
    starts_units_with_percent,
    unit_texts,
)
from symgp.inputs.files.lines import Line, TypicalRow, sorted_lines, uncommented

MAX_LINES_ABOVE = 10_000
_SAMPLE_LINES = 60
_NUMERIC_NAME = re.compile(r"\d+(?:/\d+)?|[\d.,]+ ?%")
_HASH_LABEL = re.compile(r"\s*#[^\s#]")
_HASH_NAME = re.compile(r"\s*(?:#\s*[,;\t|]|[#%] of )")


@dataclass(frozen=True)
class TableLayout:
    """Where the table is in its file, and what divides its cells.

    `header` has a name, perhaps empty, for each column, and `units` has the texts in a row of
    units, if there is one. `notes` tell of the lines passed over.
    """

    separator: str
    header: list[str]
    header_line: Line | None
    units: list[str]
    rows: list[Line]
    notes: list[str]

    def is_in_percent(self, index: int) -> bool:
        """Whether a column's unit, in the row of units or else in its name, has a percent sign."""
        given = "".join(self.units[index : index + 1])
        return "%" in (given or unit_in_name(self.header[index], ()))


def find_layout(text: str, separator: str | None = None, decimal: str | None = None) -> TableLayout:
    """Locate the header and rows. A line that may be data is never passed over without a note."""
    lines, comments, empty = sorted_lines(text)
    typical = _typical_row(lines, comments, separator, decimal)
    labelled = [c for c in comments if _has_hash_label(c, typical)]
    if labelled:
        lines, comments = sorted(lines + labelled), sorted(set(comments) - set(labelled))
    first = next(
        (i for i, line in enumerate(lines[:MAX_LINES_ABOVE]) if typical.is_row(line)), None
    )
    if first is None:
        raise ValueError(f"found no row of numbers in the first {MAX_LINES_ABOVE} lines")
    for comment in (c for c in comments if c.number < lines[first].number):
        place = bisect(lines, comment)
        if place and starts_units_with_percent(comment, lines[place - 1], typical):
            lines.insert(place, comment)
            comments, first = [c for c in comments if c != comment], first + 1
            break
    units_line, notes = None, []
    if count := lines_below_units(lines, first, typical):
        first -= count
        notes.append(
            f"Skipped {count} line(s) of words below the units, from line {lines[first].number}."
        )
        del lines[first : first + count]
        first -= 1
        units_line = lines.pop(first)
    elif first > 1 and gives_units(lines[first - 1], lines[first - 2], lines[first], typical):
        first -= 1
        units_line = lines.pop(first)
    header_line, start = _header_above(lines, first, typical)
    if header_line is not None:
        refuse_names_above(lines[: start - 1], header_line, typical)
    else:
        header_line, units_line, notes = _commented_header(comments, lines[start], typical)
    if header_line is None:
        _refuse_unclear_top(lines, start, typical, decimal)
    notes += _titles([line for line in lines[:start] if line != header_line], header_line, typical)

    end = len(lines)
    while end > first + 1 and typical.is_footnote(lines[end - 1]):
        end -= 1
    if end < len(lines):
        notes.append(f"Skipped the text below the table, from line {lines[end].number}.")
    if end <= start:
        raise ValueError("found no rows of numbers")
    rows, top = lines[start:end], (units_line or header_line or lines[start]).number
    if labelled:
        notes.append(
            f"Read {len(labelled):,} line(s) whose labels start with # as rows, "
            f"from line {labelled[0].number}; a comment needs a space after its #."
        )
    notes += _skipped_comments(comments, top, header_line is not None, typical)
    header = (typical.names(header_line) if header_line else None) or [""] * typical.width
    if typical.is_single and sum(map(bool, header)) <= 1:
        rows = _with_gaps(rows, empty, top)
    notes += _skipped_empty(rows, empty, top)
    units = [] if units_line is None else unit_texts(units_line, header, typical)
    return TableLayout(typical.separator, header, header_line, units, rows, notes)


def _typical_row(
    lines: list[Line], comments: list[Line], separator: str | None, decimal: str | None
) -> TypicalRow:
    sample = [line.text for line in lines[-_SAMPLE_LINES:]]
    marked = [line.text for line in comments[-_SAMPLE_LINES:] if _HASH_LABEL.match(line.text)]
    if marked and not _has_values(sample, separator):
        sample += marked  # Every row may have a label such as #1.
    separator = separator or find_separator(sample, decimal, lines[0].text if lines else "")
    return TypicalRow(sample, separator)


def _has_values(texts: list[str], separator: str | None) -> bool:
    separator = separator or find_separator(texts)
    return any(is_value(cell) for text in texts for cell in split(text, separator))


def _has_hash_label(comment: Line, typical: TypicalRow) -> bool:
    """Whether what looks like a comment is a row with a label such as #1."""
    is_labelled = typical.has_labels_first and _HASH_LABEL.match(comment.text)
    return bool(is_labelled) and (typical.may_be_row(comment) or typical.is_label_alone(comment))


def _header_above(lines: list[Line], first: int, typical: TypicalRow) -> tuple[Line | None, int]:
    """The header, if any, and the index of the first row, which may be a faulty one."""
    start = first
    while start and (
        typical.may_be_row(lines[start - 1])
        or (start > 1 and typical.is_label_alone(lines[start - 1]))
    ):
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


def _commented_header(
    comments: list[Line], first_row: Line, typical: TypicalRow
) -> tuple[Line | None, Line | None, list[str]]:
    """The last comment above the rows, if it names the columns, as `numpy.savetxt` writes it.

    It comes with its row of units, if that is last, and with a note.
    """
    above = [line for line in comments if line.number < first_row.number][-2:]
    bare = [line if _HASH_NAME.match(line.text) else uncommented(line) for line in above]
    units = None
    if len(bare) == 2 and len(typical.names(bare[0]) or ()) == typical.width:
        units = bare.pop() if gives_units(bare[1], bare[0], first_row, typical) else None
    if (
        not bare
        or len(typical.names(bare[-1]) or ()) != typical.width
        or typical.has_value(bare[-1])
    ):
        return None, None, []
    note = f"Took the names from the comment on line {bare[-1].number}."
    return bare[-1], units, [] if bare[-1] in above else [note]


def _refuse_unclear_top(
    lines: list[Line], start: int, typical: TypicalRow, decimal: str | None
) -> None:
    """Before reading a file as having no header, make sure that it has none."""
    if start and len(names := typical.cells(lines[start - 1])) > 1:
        raise ValueError(
            f"line {lines[start - 1].number} has {len(names)} names, but the rows below it have "
            f"{typical.width} values; give each column one name, in quotes if it holds the "
            "separator, or start the line with # if it is a title"
        )
    if start and typical.separator == "," and decimal is None:
        rows = lines[start : start + _SAMPLE_LINES]
        if all(is_value(row.text.strip()) for row in rows):
            raise ValueError(
                f"line {lines[start - 1].number} could name one column with decimal commas, or be "
                "a title above two columns; say which mark is decimal with --decimal , or "
                "--decimal ."
            )
    top, *below = [typical.cells(line) for line in lines[start : start + 2]]
    counts_up = len(top) > 2 and top == [str(index) for index in range(len(top))]
    if counts_up and below and not any(cell.isdigit() for cell in below[0]):
        raise ValueError(
            f"line {lines[start].number} could be data or the numbers of the columns; "
            "put names in its place, or above it if it is data"
        )


def _titles(above: list[Line], header: Line | None, typical: TypicalRow) -> list[str]:
    """A note on the lines above the table, which must not hold a table of their own."""
    for line, following in pairwise(above):
        pair = typical.cells(line), typical.cells(following)
        if len(pair[0]) == len(pair[1]) > 1 and all(map(is_value, pair[0] + pair[1])):
            raise ValueError(
                f"the file holds two tables, one at line {line.number} and one after line "
                f"{above[-1].number}; save each in a file of its own"
            )
    if not above:
        return []
    last = above[-1]
    # Lines of one word or phrase, set off from the names of several columns, hold no data.
    is_set_off = header is not None and header.number > last.number + 1 and typical.width > 1
    if is_set_off and all(len(c) == 1 and not is_value(c[0]) for c in map(typical.cells, above)):
        return []
    shown = " ".join(last.text.split()).strip(typical.separator)
    return [
        f"Skipped {len(above):,} line(s) above the table, up to line {last.number}: {shown[:40]!r}."
    ]


def _skipped_comments(
    comments: list[Line], top: int, has_header: bool, typical: TypicalRow
) -> list[str]:
    """A note on the comments within the table, and on any above it that could be its first rows."""
    doubtful = [
        comment
        for comment in comments
        if comment.number > top or (not has_header and typical.is_row(uncommented(comment)))
    ]
    if not doubtful:
        return []
    return [f"Skipped {len(doubtful):,} comment line(s), from line {doubtful[0].number}."]


def _with_gaps(rows: list[Line], empty: list[Line], top: int) -> list[Line]:
    """The rows of a single column, in which an empty line is a missing value."""
    if len(rows) > 2 and all(b.number - a.number == 2 for a, b in pairwise(rows)):
        return rows  # The file is double-spaced.
    gaps = [
        Line(line.number, "")
        for line in empty
        if line.number > top
        and (line.text.strip() == '""' or (line.number < rows[-1].number and not _is_rule(line)))
    ]
    return sorted(rows + gaps) if gaps else rows


def _skipped_empty(rows: list[Line], empty: list[Line], top: int) -> list[str]:
    """A note on the empty rows within the table."""
    within = [
        line
        for line in empty
        if top < line.number < rows[-1].number
        if line.number > rows[0].number or not _is_rule(line)
    ]
    if not within or not all(row.text for row in rows):  # In a single column, they are rows.
        return []
    return [f"Skipped {len(within):,} empty row(s) in the table, from line {within[0].number}."]


def _is_rule(line: Line) -> bool:
    return "---" in line.text or "===" in line.text
