"""How a line of a table divides into cells, and how a cell spells a number."""

from __future__ import annotations

import csv
import math
import re
import sys
from collections.abc import Iterable, Sequence
from decimal import Decimal
from fractions import Fraction
from typing import NamedTuple

from symgp.inputs.files.time_cells import is_time

Exact = int | Fraction | Decimal

MAX_DIGITS = 20_000
LARGEST_WHOLE = 2**53  # Up to here, doubles hold every whole number.
SMALLEST_NORMAL = sys.float_info.min  # Below this, they have fewer digits.
_DOUBLE_DIGITS = 17
SPACES = " "  # As a separator, this stands for any run of blanks.
_SEPARATORS = ("\t", ";", ",", "|", SPACES)
_WORD = re.compile(r'"((?:[^"]|"")*)"(?!\S)|(\S+)')
_TRAILING_COMMENT = re.compile(r"(?<=[0-9])\s+#(?:\s.*)?$")
_MISSING = {
    "",
    "-",
    "?",
    ".",
    "na",
    "n/a",
    "#n/a",
    "nan",
    "null",
    "none",
    "<na>",
    "nat",
    "\u2013",
    "\u2014",
}
_SPACE_MARKS = " \N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}"
_GROUP_MARKS = _SPACE_MARKS + "'\u2019"


class _Spelling(NamedTuple):
    """A way to write numbers: the pattern of one, and the table that translates it for `float`."""

    pattern: re.Pattern[str]
    translation: dict[int, str | None]


def _spelling(decimal: str, group: str) -> _Spelling:
    """The spelling with this decimal mark, and this mark between groups of three digits."""
    marks = group + _GROUP_MARKS
    sign = "[-+\N{MINUS SIGN}]?"
    whole = rf"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[{marks}][0-9]{{3}})+)"
    fraction = r"\.[0-9]*" if decimal == "." else ",[0-9]+"
    mantissa = rf"(?:{whole}(?:{fraction})?|[{decimal}][0-9]+)"
    # A leading zero, as in 03/07, belongs to a date.
    ratio = "(?:0|[1-9][0-9]*)/[1-9][0-9]*"
    # Fortran writes the exponent of a double with a D.
    plain = {**dict.fromkeys(marks), decimal: ".", "\N{MINUS SIGN}": "-", "D": "e", "d": "e"}
    pattern = rf"{sign}(?:{mantissa}(?:[eEdD]{sign}[0-9]+|[{_SPACE_MARKS}]?%)?|{ratio})"
    return _Spelling(re.compile(pattern), str.maketrans(plain | {"%": "e-2"}))


_SPELLINGS = {".": _spelling(".", ","), ",": _spelling(",", ".")}


def number(cell: str, decimal: str) -> float | None:
    """The cell's value with that decimal mark, or None if it is not a number.

    >>> number("1.234,5", ","), number("1.234,5", "."), number("-3/4", "."), number("7%", ".")
    (1234.5, None, -0.75, 0.07)
    """
    pattern, plain = _SPELLINGS[decimal]
    if not pattern.fullmatch(cell):
        return None
    if "/" not in cell:
        return float(cell.translate(plain))
    try:
        return float(exact_number(cell, decimal))
    except OverflowError:
        return math.inf


def exact_number(cell: str, decimal: str) -> Exact:
    """The value of a cell that is a number, with every digit.

    >>> exact_number("1 000", "."), exact_number("6/4", "."), exact_number("0,10", ",")
    (1000, Fraction(3, 2), Decimal('0.10'))
    """
    text = cell.translate(_SPELLINGS[decimal].translation)
    if len(text) > MAX_DIGITS or abs(float(text.lower().partition("e")[2] or 0)) > MAX_DIGITS:
        raise ValueError(f"{cell!r:.30} is past the limit of {MAX_DIGITS:,} digits")
    # Through Decimal, since int refuses text of more than 4,300 digits.
    if "/" in text:
        ratio = Fraction(*(int(Decimal(part)) for part in text.split("/")))
        return int(ratio) if ratio.denominator == 1 else ratio
    return int(Decimal(text)) if text.lstrip("+-").isdigit() else Decimal(text)


def loses_digits(value: Exact) -> bool:
    """Whether a double cannot stand for it. Digits that only spell out a double are not lost.

    >>> [loses_digits(Decimal(f"0.10000000000000000{end}")) for end in ("56", "01")]
    [False, True]
    """
    if not isinstance(value, Decimal):
        return isinstance(value, Fraction) or abs(value) > LARGEST_WHOLE
    digits = len(bytes(value.as_tuple().digits).rstrip(b"\0"))
    return digits > _DOUBLE_DIGITS and Decimal(f"{float(value):.{digits - 1}e}") != value


def is_number(cell: str) -> bool:
    """Whether the cell is a number under either decimal mark."""
    return bool(_SPELLINGS["."].pattern.fullmatch(cell) or _SPELLINGS[","].pattern.fullmatch(cell))


def is_value(cell: str) -> bool:
    """Whether the cell is a number, a date or a duration."""
    return is_number(cell) or is_time(cell)


def underflows(cell: str, decimal: str) -> bool:
    """Whether a number is so near 0 that a double loses some or all of its digits.

    >>> [underflows(cell, ".") for cell in ("1e-400", "1.2345e-322", "5e-324", "0e-400")]
    [True, True, False, False]
    """
    value = number(cell, decimal)
    if value is None or abs(value) >= SMALLEST_NORMAL or "/" in cell:
        return False
    mantissa = re.split("[eEdD]", cell)[0]
    digits = len(re.sub("[^0-9]", "", mantissa).strip("0"))
    if not (digits and value):
        return bool(digits)
    return Decimal(f"{value:.{digits - 1}e}") != exact_number(cell, decimal)


def decimal_mark(cells: Iterable[tuple[str, str]], usual: str) -> str:
    """The mark that the first telling cell uses: 1,5 and 1.234,5 tell, but 1,234 does not.

    Each cell comes after its place, for the error if cells have the unusual mark but none tells.
    """
    doubtful = None
    for place, cell in cells:
        marks = [mark for mark, (pattern, _) in _SPELLINGS.items() if pattern.fullmatch(cell)]
        if len(marks) == 1:
            return marks[0]
        if marks and not doubtful and ("," if usual == "." else ".") in cell:
            doubtful = f"{place}: {cell!r}"
    if not doubtful:
        return usual
    raise ValueError(
        f"{doubtful} could have a decimal mark or a thousands separator; "
        "say which mark is decimal with --decimal , or --decimal ."
    )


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


def find_separator(lines: Sequence[str], decimal: str | None = None, top: str = "") -> str:
    """The separator under which most of the text reads as values. `top` is the file's first line.

    A single column has no separator, and gets a tab.

    >>> find_separator(["1,5;2,5"]), find_separator(["1, 5, 2"]), find_separator(["1,5"], ",")
    (';', ',', '\\t')
    """

    def is_one_cell(line: str) -> bool:
        if decimal == "," and "," in line and not re.search(r"\w,[^\W\d]", top):
            return number(line.strip(), decimal) is not None or is_time(line.strip())
        # In 10:30:00,5 the comma is a decimal mark only if the user says so.
        return is_time(line.strip()) and not re.search(r":\d\d,\d", line)

    def coverage(separator: str) -> int:
        is_single = separator == _SEPARATORS[0]
        divided = (line for line in lines if separator in line or (is_single and is_one_cell(line)))
        cells = (cell for line in divided for cell in split(line, separator))
        return sum(len(cell) + 1 for cell in cells if is_value(cell))

    return max(_SEPARATORS, key=coverage)
