"""A conjecture is what the exact methods return: a formula with its evidence, ready to print."""

from __future__ import annotations

import json
import math
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass
from enum import Enum
from fractions import Fraction
from typing import Any, TypeVar

import sympy

from symgp.algebra.packing import reduce_verbatim
from symgp.algebra.printing import latex, sympy_aliases, sympy_text, text
from symgp.constants.evidence import Evidence
from symgp.engine.time_limit import TimeLimitWarning
from symgp.exact.arithmetic.numbers import fraction, log2, to_sympy
from symgp.process.notices import collected_warnings, warn
from symgp.process.settings import long_integers
from symgp.process.turns import thread_safe

Found = TypeVar("Found")
Line = tuple[str, Any]
"""A line is a label with a statement, which is a SymPy object or a tuple of them."""


@thread_safe
@dataclass(frozen=True, repr=False)
class Conjecture:
    """A conjecture is a formula with its evidence, which may amount to a proof.

    `subject`, such as y(x), is what the formula equals. Text, LaTeX and JSON all come from
    `lines`, which a subclass with more to show overrides.

    >>> x = sympy.Symbol("x")
    >>> Conjecture(sympy.atan(1 / x), Evidence.confirmed(5, "point", 30), sympy.Function("f")(x))
    Formula   f(x) = atan(1/x)
    Evidence  Conjecture: confirmed to 30 digits on 5 unused points.
    """

    expression: sympy.Expr | None
    evidence: Evidence
    subject: sympy.Expr | None = None

    __reduce__ = reduce_verbatim

    def lines(self) -> list[Line]:
        """The labelled statements to show, the main one first."""
        if self.expression is None:
            return []
        if self.subject is None:
            return [("Formula", self.expression)]
        return [("Formula", sympy.Eq(self.subject, self.expression, evaluate=False))]

    def __repr__(self) -> str:
        return self.text()

    @long_integers()
    def text(self, with_latex: bool = False) -> str:
        """A labelled line for each statement, and one for the evidence."""
        lines = self.lines()
        rows = [(label, _plain(value)) for label, value in lines]
        if with_latex and lines:
            rows.append(("LaTeX", _latex(lines[0][1])))
        rows.append(("Evidence", str(self.evidence)))
        width = max(len(label) for label, _ in rows) + 2
        return "\n".join(f"{label:<{width}}{value}" for label, value in rows)

    def latex(self) -> str:
        """The displayed statements and then the evidence, for the body of a document."""
        return f"\\[ {self._display()} \\]\n{self.evidence.latex()}"

    def _repr_latex_(self) -> str:
        # Notebooks typeset only math mode.
        sentence = self.evidence.latex().replace(r"\emph{", "").replace("}:", ":", 1)
        return f"$\\displaystyle {self._display()}$\n\n{sentence}"

    @long_integers()
    def _display(self) -> str:
        statements = [_latex(value) for _, value in self.lines()]
        if len(statements) == 1:
            return statements[0]
        return r"\begin{gathered} " + r" \\ ".join(statements) + r" \end{gathered}"

    @long_integers()
    def as_dict(self) -> dict[str, Any]:
        """The conjecture as data for JSON.

        `expression` is text that `sympy.sympify` reads, and `symbols` lists any names that it
        cannot.
        """
        formula = self.expression
        symbols = () if formula is None else formula.atoms(sympy.Symbol)
        aliases = sympy_aliases(sorted(symbol.name for symbol in symbols))
        return {
            "expression": None if formula is None else sympy_text(formula, aliases),
            "latex": None if formula is None else latex(formula),
            "symbols": aliases,
            "statements": [
                {"label": label, "text": _plain(value), "latex": _latex(value)}
                for label, value in self.lines()
            ],
            "evidence": {**asdict(self.evidence), "statement": str(self.evidence)},
        }


@thread_safe
@dataclass(frozen=True, repr=False)
class FunctionConjecture(Conjecture):
    """A function conjecture is a formula that met a function's values at some points.

    `tested` holds the bounds of those points, as inequalities.
    """

    tested: tuple[sympy.Basic, ...] = ()

    def lines(self) -> list[Line]:
        if not self.tested:
            return super().lines()
        return [*super().lines(), ("Tested", self.tested)]


def between(variable: sympy.Symbol, points: Iterable[Any]) -> tuple[sympy.Basic, sympy.Basic]:
    """The range of some rational points, as short decimals rounded inwards.

    >>> between(sympy.Symbol("a"), [sympy.Rational(1, 3), 2, 1])
    (a >= 0.334, a <= 2)
    """
    numbers = [fraction(point) for point in points]
    low, high = min(numbers), max(numbers)
    scale = high - low or high or Fraction(1)
    step = Fraction(10) ** (math.floor(log2(scale) * math.log10(2)) - 3)
    ends = math.ceil(low / step) * step, math.floor(high / step) * step
    first, last = (to_sympy(e) if e.denominator == 1 else sympy.Float(float(e)) for e in ends)
    return sympy.Ge(variable, first, evaluate=False), sympy.Le(variable, last, evaluate=False)


class NothingFound(Enum):
    """These are the reasons for which a search returns None."""

    TIME_RAN_OUT = "time"
    EXHAUSTED = "exhausted"


def explained(
    search: Callable[..., Found | None], *args: Any, **kwargs: Any
) -> Found | NothingFound:
    """What a search returns, with the reason in place of a None and its warning."""
    with collected_warnings() as collected:
        found = search(*args, **kwargs)
    reason = NothingFound.EXHAUSTED
    for warning in collected:
        if isinstance(warning, TimeLimitWarning):
            reason = NothingFound.TIME_RAN_OUT
        else:
            warn(str(warning), type(warning))
    return reason if found is None else found


def printed(found: Conjecture | NothingFound, as_json: bool, sought: str = "closed form") -> str:
    """The text or JSON that a command prints for a conjecture, or for the lack of one.

    >>> printed(NothingFound.EXHAUSTED, False), printed(NothingFound.TIME_RAN_OUT, True)
    ('No closed form was found.', '{"found": false, "reason": "time"}')
    """
    if isinstance(found, NothingFound):
        if as_json:
            return json.dumps({"found": False, "reason": found.value})
        if found is NothingFound.TIME_RAN_OUT:
            return f"No {sought} was found. Time ran out; a larger --max-time would search further."
        return f"No {sought} was found."
    if as_json:
        return json.dumps({"found": True, **found.as_dict()}, indent=2)
    return found.text(with_latex=True)


def _plain(value: Any) -> str:
    if isinstance(value, tuple | list):
        return ", ".join(map(_plain, value))
    if isinstance(value, sympy.Equality):
        return f"{text(value.lhs)} = {text(value.rhs)}"
    return text(sympy.sympify(value, strict=True))


def _latex(value: Any) -> str:
    return r",\quad ".join(map(_latex, value)) if isinstance(value, tuple | list) else latex(value)
