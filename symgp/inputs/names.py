"""Finding the column that a user means."""

from __future__ import annotations

import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from symgp.inputs.validation import check_names, listed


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


def selected_columns(
    found: Mapping[int, str], ignore: Iterable[str], wanted: Sequence[str] | None
) -> tuple[dict[int, str], list[str]]:
    """The positions to read, each with the name that it goes by, and notes on names that differ."""
    names = list(found.values())
    ignored = find_columns(ignore, names)
    matches = [find_column(name, names) for name in wanted or ()]
    check_names([name for name in names if name not in ignored and (not wanted or name in matches)])
    pairs = list(zip(matches, wanted or (), strict=True))
    for match, count in Counter(matches).items():
        if count > 1:
            askers = [name for each, name in pairs if each == match]
            raise ValueError(f"the column {match!r} cannot also stand for {askers[1]!r}")
    if wanted is None:
        selected = {index: name for index, name in found.items() if name not in ignored}
    else:
        position = {name: index for index, name in found.items()}
        selected = {position[match]: name for match, name in pairs}
    if not selected:
        raise ValueError("no column is left to read")
    return selected, [f"Took the column {m!r} for {name!r}." for m, name in pairs if m != name]


def tidy_names(given: Mapping[int, str]) -> tuple[dict[int, str], list[str]]:
    """A usable name for the column at each position, and a note for each name that changed."""
    names: dict[int, str] = {}
    notes = []
    for index, name in given.items():
        names[index] = tidy(name) or f"x{len(names)}"
        if not name:
            notes.append(f"Column {index + 1} has no name, so it is {names[index]!r}.")
        elif names[index] != name:
            notes.append(f"The column {name!r} is called {names[index]!r}.")
    return names, notes


def tidy(name: str) -> str:
    """The name with single spaces, and with no control characters for a terminal to obey."""
    return "".join(filter(str.isprintable, " ".join(name.split())))


def _folded(name: str) -> str:
    return unicodedata.normalize("NFKC", tidy(name)).casefold()
