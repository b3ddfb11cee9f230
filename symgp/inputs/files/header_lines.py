"""A header of several lines: names, then units, and perhaps further words."""

from __future__ import annotations

import re
from itertools import pairwise, zip_longest

from symgp.inputs.files.cells import SPACES, is_missing
from symgp.inputs.files.lines import Line, TypicalRow
from symgp.inputs.unit_reading import AmbiguousUnitError, read_unit

# These symbols name a column far more often than they give its unit.
_USUAL_NAMES = ("t", "y", "c", "e", "u")
# Campbell's loggers write these under the time stamp and the record's number.
_NO_UNITS = ("TS", "RN")
_MOST_HEADER_LINES = 6
_OTHER_UNITS = re.compile(r"\(.*\)|\[.*\]|(?:USD|EUR|[$€£])(?:/\w+)?")
_UNIT_BRACKETS = re.compile(r"\(([^()]*)\)|\[([^\[\]]*)\]")


def gives_units(line: Line, above: Line, row: Line, typical: TypicalRow) -> bool:
    """Whether the line between a first row and one that could name the columns holds units."""
    is_below_names = line.number - above.number in (1, row.number - line.number)
    if not is_below_names or typical.names(above) is None or typical.has_value(above):
        return False
    # A name that is merged over both rows of a workbook stands in both.
    pairs = zip_longest(typical.cells(line), typical.cells(above), fillvalue="")
    # NA and N/A are gaps, though they could be spelt from newtons and amperes.
    own = [cell for cell, name in pairs if cell != name and (cell == "-" or not is_missing(cell))]
    if not own or typical.has_value(line):
        return False
    if typical.is_label_alone(line) and typical.cells(line)[0] not in ("", "-"):
        return False
    units = list(filter(_is_unit, own))
    # A single letter, such as m or V, is as often a name; and a title spaces its commas.
    has_word = any(len(unit) > 1 for unit in units)
    is_below_prose = ", " in above.text and ", " not in line.text and typical.separator == ","
    if len(units) == len(own):
        return has_word or not is_below_prose
    if line.number == above.number + 1 and typical.names(line) and has_word:
        raise ValueError(
            f"line {line.number} could name the columns, or give units for the names on line "
            f"{above.number}; put each unit in brackets, or an empty line below a title"
        )
    return False


def starts_units_with_percent(comment: Line, above: Line, typical: TypicalRow) -> bool:
    """Whether what looks like a comment is a row of units whose first is %."""
    cells = [cell for cell in typical.cells(comment) if cell]
    if cells[:1] != ["%"] or comment.number != above.number + 1 or typical.has_value(above):
        return False
    fits = len(typical.cells(comment)) <= typical.width and _names_all(above, typical)
    # A bare % is an empty comment, unless a separator puts it in a column.
    is_placed = len(cells) > 1 or "\t" in comment.text
    return fits and is_placed and all(cell == "-" or _is_unit(cell) for cell in cells)


def _lines_of_words(lines: list[Line], end: int, typical: TypicalRow) -> list[Line]:
    """The lines without a value that run, with no gap, up to the one at `end`; nearest first."""
    found: list[Line] = []
    for line in reversed(lines[max(end - _MOST_HEADER_LINES, 0) : end]):
        if typical.has_value(line) or (found and found[-1].number != line.number + 1):
            break
        found.append(line)
    return found


def lines_below_units(lines: list[Line], first: int, typical: TypicalRow) -> int:
    """How many lines of words, such as a logger's Avg and Max, lie between units and the rows."""
    words = _lines_of_words(lines, first, typical)
    for count, (line, above) in enumerate(pairwise(words)):
        cells = [cell for cell in typical.cells(line) if cell == "-" or not is_missing(cell)]
        is_prose = typical.separator == "," and ", " in above.text and ", " not in line.text
        are_units = all(map(_is_unit, cells)) and any(len(cell) > 1 for cell in cells)
        if count and are_units and not is_prose and _names_all(above, typical):
            return count
    return 0


def _names_all(line: Line, typical: TypicalRow) -> bool:
    """Whether the line has a name of its own for each column of values."""
    cells = typical.cells(line)
    return len(cells) == typical.width and _are_distinct(cells, typical)


def _are_distinct(names: list[str], typical: TypicalRow) -> bool:
    found = {name for index, name in enumerate(names) if name and index in typical.tests}
    return len(found) == len(typical.tests)


def refuse_names_above(above: list[Line], header: Line, typical: TypicalRow) -> None:
    """Before taking a header that lacks or repeats names, make sure that no line above has them."""
    if typical.separator == SPACES or _are_distinct(typical.names(header) or [], typical):
        return
    for line in reversed(_lines_of_words([*above, header], len(above) + 1, typical)[1:]):
        if _names_all(line, typical) and ", " not in line.text:
            raise ValueError(
                f"line {line.number} could name the columns, and line {header.number} does not "
                "name them all; keep one line of names and one of units, each in brackets, and "
                "start the others with #"
            )


def _is_unit(cell: str) -> bool:
    if _OTHER_UNITS.fullmatch(cell) or cell in _NO_UNITS:
        return True
    try:
        read_unit(cell, asks_pint=False)
    except ValueError as error:
        return isinstance(error, AmbiguousUnitError)
    return cell not in _USUAL_NAMES


def unit_texts(line: Line, header: list[str], typical: TypicalRow) -> list[str]:
    """The text of each column's unit, without brackets around it; empty where there is none."""
    cells = typical.names(line) or typical.cells(line)
    units = []
    for cell, name in zip(cells, header, strict=False):
        if inner := _UNIT_BRACKETS.fullmatch(cell):
            units.append((inner[1] or inner[2] or "").strip())
        else:
            is_none = cell == name or cell in _NO_UNITS or (cell != "-" and is_missing(cell))
            units.append("" if is_none else cell)
    return units
