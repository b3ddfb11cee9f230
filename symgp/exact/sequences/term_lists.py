"""The terms of a sequence are read from a list of exact numbers, a text or an OEIS b-file."""

from __future__ import annotations

import numbers
import operator
import os
import re
from collections.abc import Iterable, Mapping, Set
from decimal import Decimal
from itertools import dropwhile, islice
from pathlib import Path
from typing import Any, BinaryIO

from flint import fmpq, fmpz

from symgp.exact.arithmetic.numbers import to_fmpq
from symgp.exact.sequences.laws import Terms

MAX_TERMS = 200_000
MAX_TERM_DIGITS = 1_000_000
MAX_BYTES = 100_000_000
MAX_START = 1_000_000

_NUMBER = re.compile(r"([-+]?)(?:([0-9]+)(?:/([0-9]+))?|([0-9]*)\.([0-9]*))")
_MARKS = re.compile(r"[\[\]{}()\"']|(?:\.\.\.|…)[\s\]})]*$")
_SEPARATORS = re.compile(r"[\s,;|]+")
_INDEX = re.compile(r"[-+]?[0-9]{1,18}")


def read_terms(source: Any, start: int | None = None) -> Terms:
    r"""The terms in a list, a text or a file. A b-file's first index is the default `start`.

    >>> read_terms("# squares\n3 9\n4 16\n5 25\n"), read_terms("1, 1/2, 0.25, ...", start=1)
    (Terms(values=[9, 16, 25], start=3), Terms(values=[1, 1/2, 1/4], start=1))
    """
    if isinstance(source, os.PathLike):
        with Path(source).open("rb") as file:
            source = read_text(file)
    first = 0
    if isinstance(source, str):
        source, first = _split(source)
    if not isinstance(source, Iterable) or isinstance(source, Mapping | Set | bytes):
        raise TypeError(f"the terms must be a list, a text or a Path, not {type(source).__name__}")
    items = list(islice(source, MAX_TERMS + 1))
    _check_count(len(items))
    if not items:
        raise ValueError("there are no terms")
    start = first if start is None else operator.index(start)
    if abs(start) > MAX_START:
        raise ValueError(f"the first index is past the limit of {MAX_START:,}")
    return Terms([_term(item, n) for n, item in enumerate(items, start)], start)


def read_text(file: BinaryIO) -> str:
    """The text of a file of terms, unless it is too long or is not text."""
    if len(content := file.read(MAX_BYTES + 1)) > MAX_BYTES:
        raise ValueError(f"the file is past the limit of {MAX_BYTES:,} bytes")
    # Old b-files have other encodings in their comments. In a term, a stray byte is refused.
    text = content.decode("utf-8-sig", errors="replace")
    if "\0" in text:
        raise ValueError("the file is not UTF-8 text; save it as UTF-8")
    return text


def _check_count(count: int) -> None:
    if count > MAX_TERMS:
        raise ValueError(f"the sequence is past the limit of {MAX_TERMS:,} terms")


def _split(text: str) -> tuple[list[str], int]:
    """The terms, and the first index if each line holds an index and a term."""
    rows: list[tuple[int, list[str]]] = []
    count = 0
    for number, line in enumerate(text.lstrip("\ufeff").splitlines(), 1):
        line = _MARKS.sub(" ", line.partition("#")[0]).replace("\N{MINUS SIGN}", "-")
        line = re.sub(r" ?/ ?", "/", line) if "/" in line else line
        if cells := [cell for cell in _SEPARATORS.split(line, 2 * MAX_TERMS) if cell]:
            rows.append((number, cells))
            _check_count((count := count + len(cells)) // 3)
    rows = list(dropwhile(lambda row: _is_title(row[1]), rows)) or rows
    pairs = sum(len(cells) == 2 for _, cells in rows)
    if len(rows) < 2 or 2 * pairs <= len(rows):
        _check_commas(re.sub(r"#.*", "", text))
        return [cell for _, cells in rows for cell in cells], 0
    first = None
    for place, (number, cells) in enumerate(rows):
        if len(cells) != 2 or not _INDEX.fullmatch(cells[0]):
            found = " ".join(cells)[:40]
            raise ValueError(f"line {number} should hold an index and a term, not {found!r}")
        first = int(cells[0]) if first is None else first
        if int(cells[0]) != first + place:
            raise ValueError(
                f"line {number} has the index {cells[0]} in place of {first + place}; "
                "the indices of a b-file must be consecutive"
            )
    return [cells[1] for _, cells in rows], first or 0


def _is_title(cells: list[str]) -> bool:
    """Whether a line is a title or the columns' names.

    A label before terms is neither, and is refused later, so that no term is lost with it.
    """
    return cells[0][0].isalpha() and sum(bool(_NUMBER.fullmatch(cell)) for cell in cells) < 3


def _check_commas(text: str) -> None:
    """Refuse a text in which 1,024 or 2,5 may be one number, as other marks separate terms."""
    tails = re.findall(r"(?<=[0-9]),([0-9]+)", text)
    in_threes = all(len(tail) == 3 for tail in tails) and re.search(r"[0-9],?\s+[-+0-9]", text)
    if tails and (in_threes or ";" in text):
        raise ValueError(
            f"the comma before {tails[0][:20]} may be part of a number; write numbers without "
            "commas, and separate all of them in the same way"
        )


def _term(item: Any, index: int) -> fmpq:
    """One term as an exact number. Its index serves the messages."""
    if isinstance(item, Decimal) and item.is_finite() and abs(item.adjusted()) < MAX_TERM_DIGITS:
        item = f"{item:f}"
    if isinstance(item, str):
        return _written(item.strip().replace("\N{MINUS SIGN}", "-"), index)
    if isinstance(item, float) and item.is_integer() and abs(item) < 2**53:
        return fmpq(int(item))
    if not isinstance(item, numbers.Rational | fmpq | fmpz):
        raise TypeError(
            f"term {index} is {repr(item)[:40]}, which is not exact; "
            "give integers, fractions or strings such as '3/2'"
        )
    value = to_fmpq(item)
    if value.height_bits() * 0.301 > MAX_TERM_DIGITS:
        raise _too_long(index)
    return value


def _written(text: str, index: int) -> fmpq:
    """Read a term's digits by FLINT, in nearly linear time and past Python's limit on them."""
    if len(text) > MAX_TERM_DIGITS:
        raise _too_long(index)
    match = _NUMBER.fullmatch(text)
    sign, top, bottom, whole, decimals = match.groups("") if match else [""] * 5
    if not (top or whole or decimals) or (bottom and not bottom.strip("0")):
        raise ValueError(f"term {index} is {text[:40]!r}, which is not an integer or a fraction")
    value = fmpq(fmpz(top + whole + decimals), fmpz(bottom or "1" + "0" * len(decimals)))
    return -value if sign == "-" else value


def _too_long(index: int) -> ValueError:
    return ValueError(f"term {index} is past the limit of {MAX_TERM_DIGITS:,} digits")
