"""Finding the column that a user means."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterable, Sequence

from symgp.inputs.validation import listed


def find_column(wanted: str, names: Sequence[str], kind: str = "column") -> str:
    """The column of that name, or else the only one that differs in letter case or spacing."""
    if wanted in names:
        return wanted
    matches = [name for name in names if _folded(name) == _folded(wanted)]
    if len(matches) > 1:
        raise ValueError(f"{wanted!r} could be any of the {kind}s {listed(matches)}")
    if not matches:
        raise ValueError(f"there is no {kind} {wanted!r}; the {kind}s are {listed(names)}")
    return matches[0]


def find_columns(options: Iterable[str], names: Sequence[str]) -> list[str]:
    """The columns that options name, each being one name or several with commas between."""
    known = set(map(_folded, names))
    groups = ([option] if _folded(option) in known else option.split(",") for option in options)
    return [find_column(wanted.strip(), names) for group in groups for wanted in group]


def tidy(name: str) -> str:
    """The name with single spaces, and with no control characters for a terminal to obey."""
    return "".join(filter(str.isprintable, " ".join(name.split())))


def _folded(name: str) -> str:
    return unicodedata.normalize("NFKC", tidy(name)).casefold()
