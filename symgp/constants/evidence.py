"""The one scale on which every result states how well it is supported."""

from __future__ import annotations

from dataclasses import dataclass
from enum import StrEnum


class Level(StrEnum):
    EXACT = "exact"
    """Fits to the data's precision on rows that the search did not use."""
    APPROXIMATE = "approximate"
    NONE = "none"
    """No law was found."""


@dataclass(frozen=True)
class Evidence:
    """A level, the number of unused rows that were checked, and the digits agreed on them.

    >>> print(Evidence(Level.APPROXIMATE, unused_rows=250, digits=2.4))
    Approximate: agrees to about 2 digits on 250 rows that the search did not use.
    """

    level: Level
    unused_rows: int = 0
    digits: float = 0.0

    def __post_init__(self) -> None:
        object.__setattr__(self, "level", Level(self.level))
        if self.unused_rows < 0 or not 0 <= self.digits < float("inf"):
            raise ValueError(f"unused_rows and digits must be finite and not negative: {self!r}")
        if self.level is Level.EXACT and not self.unused_rows:
            raise ValueError("exact evidence needs at least one row that the search did not use")

    def __str__(self) -> str:
        return ": ".join(self._parts())

    def latex(self) -> str:
        """The sentence, for LaTeX's text mode."""
        return r"\emph{{{}}}: {}".format(*self._parts())

    def _parts(self) -> tuple[str, str]:
        digits = _count(int(self.digits), "digit")
        rows = f"{_count(self.unused_rows, 'row')} that the search did not use"
        if self.level is Level.NONE:
            return "No law found", "no formula explains the data better than a constant."
        if self.level is Level.EXACT:
            return "Conjecture", f"fits to the data's precision ({digits}) on {rows}."
        agreement = f"about {digits}" if self.digits >= 1 else "less than one digit"
        where = rows if self.unused_rows else "the rows that it was fitted to, with none held out"
        return "Approximate", f"agrees to {agreement} on {where}."


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
