"""The one scale on which every result states how well it is supported."""

from __future__ import annotations

from dataclasses import dataclass
from enum import StrEnum

from symgp.constants.diagnostics import Diagnostics, counted

UNITS = ("row", "spare row", "term", "point", "digit")
# A formula that agrees to so many digits is a useful approximation, even if it is not the law.
_CLOSE_DIGITS = 3
# A smaller share reads better as a power of ten.
_LEAST_PERCENTAGE = 1e-4


class Level(StrEnum):
    """A level is a grade of support for a result. The strongest comes first."""

    PROVED = "proved"
    """Satisfies the given equation identically, on a stated domain."""
    EXACT = "exact"
    """Confirmed, exactly or to the input's precision, on data that the search did not use."""
    APPROXIMATE = "approximate"
    NONE = "none"
    """No law was found."""


@dataclass(frozen=True)
class Evidence:
    """Evidence is a level, the number of unused rows checked, and the digits agreed on them.

    `unit` says what `unused_rows` counts. `is_lossless` says that the check was made in exact
    arithmetic. A proof has a `domain`, as text and as LaTeX for math mode.

    A fit says nothing of its `outliers`, the number of rows that it set aside. `doubt` says why one
    that meets every recorded digit is not called exact. `diagnostics` describe its residuals.

    >>> print(Evidence(Level.APPROXIMATE, unused_rows=250, digits=2.4))
    Approximate: agrees to about 2 digits on 250 rows that the search did not use.
    >>> print(Evidence.confirmed(7, "term"))
    Conjecture: confirmed exactly on 7 unused terms.
    >>> print(Evidence.confirmed(31, "digit"))
    Conjecture: confirmed on 31 unused digits.
    """

    level: Level
    unused_rows: int = 0
    digits: float = 0.0
    unit: str = "row"
    is_lossless: bool = False
    domain: str = ""
    domain_latex: str = ""
    outliers: int = 0
    doubt: str = ""
    diagnostics: Diagnostics | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "level", Level(self.level))
        if self.unused_rows < 0 or not 0 <= self.digits < float("inf"):
            raise ValueError(f"unused_rows and digits must be finite and not negative: {self!r}")
        if self.unit not in UNITS:
            raise ValueError(f"unit must be one of {', '.join(UNITS)}, not {self.unit!r}")
        if self.level is Level.EXACT and not self.unused_rows:
            raise ValueError(
                f"exact evidence needs at least one {self.unit} that the search did not use"
            )
        if self.level is Level.PROVED and not (self.domain and self.domain_latex):
            raise ValueError("a proof must name the domain where it holds")

    @classmethod
    def confirmed(cls, unused: int, unit: str, digits: float | None = None) -> Evidence:
        """A conjecture that holds on `unused` units: exactly, or else to so many `digits`."""
        if unit == "digit":
            return cls(Level.EXACT, unused, unused if digits is None else digits, unit)
        return cls(Level.EXACT, unused, digits or 0.0, unit, is_lossless=digits is None)

    @classmethod
    def proved(cls, domain: str, domain_latex: str) -> Evidence:
        """A proof that holds on this domain."""
        return cls(Level.PROVED, is_lossless=True, domain=domain, domain_latex=domain_latex)

    def __str__(self) -> str:
        return ": ".join(self._parts(self.domain))

    def latex(self) -> str:
        """The sentence, for LaTeX's text mode."""
        heading, rest = self._parts(f"${self.domain_latex}$")
        rest = rest if self.level is Level.PROVED else rest.replace("%", r"\%")
        return rf"\emph{{{heading}}}: {rest}"

    def lines(self) -> list[tuple[str, str]]:
        """The sentence and then the diagnostics, each with a label of at most nine letters.

        They are plain text and may hold a column's name, so a page must escape them.
        """
        details = [] if self.diagnostics is None else self.diagnostics.lines()
        return [("Evidence", str(self)), *details]

    def _parts(self, domain: str) -> tuple[str, str]:
        """The heading of the sentence, and the rest of it."""
        if self.level is Level.PROVED:
            return "Proved", f"satisfies the given equation for {domain}."
        if self.level is Level.NONE:
            return self._no_law()
        return self._conjecture() if self.level is Level.EXACT else self._approximation()

    def _no_law(self) -> tuple[str, str]:
        found = self.diagnostics or Diagnostics()
        if self.doubt:
            return "No law found", f"{self.doubt}."
        if found.has_structure:
            return "No formula found", "the data has structure, but no formula beat a constant."
        noise = " with correlated noise" if found.is_correlated else ""
        return "No law found", f"no formula explains the data better than a constant{noise}."

    def _conjecture(self) -> tuple[str, str]:
        digits = counted(int(self.digits), "digit")
        unused = counted(self.unused_rows, f"unused {self.unit}")
        if self.is_lossless:
            claim = f"confirmed exactly on {unused}"
        elif self.unit in ("row", "spare row"):
            claim = f"fits to the data's precision ({digits}) on {self._rows()}"
        elif self.unit == "digit":
            claim = f"confirmed on {unused}"
        else:
            claim = f"confirmed to {digits} on {unused}"
        if self.outliers:
            claim += f", and on every other row but {counted(self.outliers, 'outlier')}"
        return "Conjecture", f"{claim}."

    def _approximation(self) -> tuple[str, str]:
        found = self.diagnostics or Diagnostics()
        share = 10**-self.digits if found.error_share is None else found.error_share
        if found.has_structure and (share > 10**-_CLOSE_DIGITS or found.exceeds_errors):
            return (
                "Approximate at best, since the formula does not fit",
                "the residuals have structure.",
            )
        claim = self._agreement() if found.error_share is None else _error(found, share)
        if self.outliers:
            claim += f", with {counted(self.outliers, 'outlier')} set aside"
        if self.doubt:
            claim += f", but {self.doubt}"
        elif found.has_structure:
            claim += ", but the residuals have structure"
        elif found.is_correlated:
            claim += ", but the residuals are correlated"
        elif found.exceeds_errors:
            claim += ", but the residuals are larger than the errors allow"
        return "Approximate", f"{claim}."

    def _agreement(self) -> str:
        digits = counted(int(self.digits), "digit")
        agreement = f"about {digits}" if self.digits >= 1 else "less than one digit"
        return f"agrees to {agreement} on {self._rows()}"

    def _rows(self) -> str:
        if self.unit == "spare row":
            return f"{counted(self.unused_rows, 'row')} more than its constants need"
        if self.unused_rows:
            return f"{counted(self.unused_rows, self.unit)} that the search did not use"
        return f"the {self.unit}s that it was fitted to, with none held out"


def _error(found: Diagnostics, share: float) -> str:
    """A noisy fit's error, which unlike its digits does not depend on the target's zero."""
    size = f"{float(f'{100 * share:.2g}'):g}%" if share >= _LEAST_PERCENTAGE else f"{share:.2g}"
    whole = "the value" if found.is_share_of_value else "the target's spread"
    rows = counted(found.predicted_rows, "row")
    if not found.is_share_predicted:
        rows = "all rows, including those that it was fitted to"
    else:
        rows += " left out in turn" if found.is_cross_validated else " that the search did not use"
    return f"its error is {size} of {whole} on {rows}"
