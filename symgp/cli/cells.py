"""How a line of a table divides into cells, and how a cell spells a number."""

from __future__ import annotations

import csv
import re
from collections.abc import Sequence

SPACES = " "
_SEPARATORS = ("\t", ";", ",", "|", SPACES)
_WORD = re.compile(r'"((?:[^"]|"")*)"(?!\S)|(\S+)')
_TRAILING_COMMENT = re.compile(r"(?<=[0-9])\s+#(?:\s.*)?$")
_MISSING = {"", "-", "?", ".", "na", "n/a", "#n/a", "nan", "null", "none"}
_GROUP_MARKS = " '\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}\u2019"


def _spelling(decimal: str, group: str) -> tuple[re.Pattern[str], dict[int, str | None]]:
    marks = group + _GROUP_MARKS
    sign = "[-+\N{MINUS SIGN}]?"
    whole = rf"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[{marks}][0-9]{{3}})+)"
    fraction = r"\.[0-9]*" if decimal == "." else ",[0-9]+"
    mantissa = rf"(?:{whole}(?:{fraction})?|[{decimal}][0-9]+)"
    # Fortran writes the exponent of a double with a D.
    plain = {**dict.fromkeys(marks), decimal: ".", "\N{MINUS SIGN}": "-", "D": "e", "d": "e"}
    return re.compile(rf"{sign}{mantissa}(?:[eEdD]{sign}[0-9]+)?"), str.maketrans(plain)


_SPELLINGS = {".": _spelling(".", ","), ",": _spelling(",", ".")}


def number(cell: str, decimal: str) -> float | None:
    """The cell's value with that decimal mark, or None if it is not a number.

    >>> number("1.234,5", ","), number("1.234,5", ".")
    (1234.5, None)
    """
    pattern, plain = _SPELLINGS[decimal]
    return float(cell.translate(plain)) if pattern.fullmatch(cell) else None


def is_number(cell: str) -> bool:
    return any(pattern.fullmatch(cell) for pattern, _ in _SPELLINGS.values())


def is_missing(cell: str) -> bool:
    return cell.lower() in _MISSING


def split(line: str, separator: str) -> list[str]:
    """The line's cells, without quotes, padding or empty cells at the end."""
    line = _TRAILING_COMMENT.sub("", line) if "#" in line else line
    if separator == SPACES:
        return [bare or quoted.replace('""', '"') for quoted, bare in _WORD.findall(line)]
    cells = [
        c.strip() for c in next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    ]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def find_separator(lines: Sequence[str]) -> str:
    """The separator under which most of the text reads as numbers.

    >>> find_separator(["1,5;2,5"]), find_separator(["1, 5, 2"])
    (';', ',')
    """

    def coverage(separator: str) -> int:
        divided = (line for line in lines if separator in line)
        cells = (cell for line in divided for cell in split(line, separator))
        return sum(len(cell) + 1 for cell in cells if is_number(cell))

    return max(_SEPARATORS, key=coverage)
