"""The result of `analyze`, as values, text and LaTeX."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import sympy

from symgp.algebra.printing import latex, text
from symgp.process.turns import thread_safe
from symgp.taylor.assessment import Assessment

_TERMS_SHOWN = 8
_DIGITS_SHOWN = 6


@thread_safe
@dataclass(frozen=True, repr=False)
class Analysis:
    """An analysis describes the shape of a function, as `analyze` finds it.

    `confidence` has a score from 0 to 1 under each feature's name, and one for each variable under
    parity and monotonicity. A score of 0 means unknown: parity and monotonicity then say so,
    `is_polynomial` is None, and the variables form a single group. Irrelevant variables are in no
    group. `unexplained` is the polynomial's error on a row that is left out, as a share of the
    target's deviation; it is None for a formula.
    """

    names: tuple[str, ...]
    polynomial: sympy.Expr | None
    centre: dict[str, sympy.Expr]
    order: int
    unexplained: float | None
    is_polynomial: bool | None
    bounds: tuple[float, float]
    additive_groups: list[set[str]]
    multiplicative_groups: list[set[str]]
    irrelevant: set[str]
    parity: dict[str, str]
    monotonicity: dict[str, str]
    confidence: dict[str, Any]

    def __repr__(self) -> str:
        rows = list(self.rows(Style(lambda expr: text(expr, self.names), "{%s}", "%s", "...")))
        width = max(len(label) for label, _ in rows)
        lines = (
            f"{label:<{width}}  {found.value}"
            + (f"  ({score_of(found)})" if score_of(found) else "")
            for label, found in rows
        )
        return "\n".join(lines)

    def latex(self) -> str:
        """A `tabular` that needs only amsmath."""
        style = Style(lambda expr: latex(expr, self.names), r"\{%s\}", "$%s$", r"\dots")
        rows = (
            rf"{label} & {found.value} & {score_of(found)} \\" for label, found in self.rows(style)
        )
        head = [
            r"\begin{tabular}{lp{0.55\linewidth}l}",
            r"feature & value & confidence \\",
            r"\hline",
        ]
        return "\n".join([*head, *rows, r"\end{tabular}"])

    def rows(self, style: Style) -> Iterator[tuple[str, Assessment[str]]]:
        """The label of each row of the table, and its text with its confidence."""

        def names(group: set[str]) -> str:
            listed = (style.show(sympy.Symbol(name)) for name in self.names if name in group)
            return style.math % (style.braces % ", ".join(listed))

        yield "Taylor polynomial", Assessment(self._polynomial(style), 0.0)
        if moved := [(sympy.Symbol(name), value) for name, value in self.centre.items() if value]:
            point = ", ".join(f"{style.show(name)} = {style.show(value)}" for name, value in moved)
            yield "taken about", Assessment(style.math % point, 0.0)
        if self.unexplained is not None:
            error = style.math % style.show(_rounded(self.unexplained, 2))
            yield "its relative error", Assessment(f"{error} at order {self.order}", 0.0)
        answer = {True: "yes", False: "no", None: "unknown"}[self.is_polynomial]
        yield "a low-order polynomial", Assessment(answer, self.confidence["is_polynomial"])
        low, high = (style.show(_rounded(end, _DIGITS_SHOWN)) for end in self.bounds)
        yield "bounds", Assessment(style.math % f"[{low}, {high}]", self.confidence["bounds"])
        for kind in ("additive", "multiplicative"):
            groups, confidence = getattr(self, f"{kind}_groups"), self.confidence[f"{kind}_groups"]
            listed = ", ".join(map(names, groups)) or "none"
            yield f"{kind} groups", Assessment(listed if confidence else "unknown", confidence)
        if self.irrelevant:
            yield "no effect", Assessment(names(self.irrelevant), self.confidence["irrelevant"])
        for feature in ("parity", "monotonicity"):
            for name, value in getattr(self, feature).items():
                if name not in self.irrelevant:
                    label = f"{feature} in {style.math % style.show(sympy.Symbol(name))}"
                    yield label, Assessment(value, self.confidence[feature][name])

    def _polynomial(self, style: Style) -> str:
        """The polynomial's lowest terms, with floats cut short."""
        if self.polynomial is None:
            return "unknown"
        terms = sorted(sympy.Add.make_args(self.polynomial), key=_ascending)
        shown = terms[: _TERMS_SHOWN * (5 if self.is_polynomial else 1)]
        printed = [style.show(_with_short_coefficient(term)) for term in shown]
        if len(shown) < len(terms) or (self.unexplained is None and not self.is_polynomial):
            printed.append(style.dots)
        rest = (f"- {term[1:].lstrip()}" if term[0] == "-" else f"+ {term}" for term in printed[1:])
        return style.math % " ".join([printed[0], *rest])


@dataclass(frozen=True)
class Style:
    """A style says how an analysis is written. `braces` and `math` are templates with one %s."""

    show: Callable[[sympy.Expr], str]
    braces: str
    math: str
    dots: str


def score_of(found: Assessment[str]) -> str:
    """A confidence as it is shown: "proved", two decimals, or nothing if it is unknown."""
    if found.confidence == 1:
        return "proved"
    return f"{min(found.confidence, 0.99):.2f}" if found.confidence else ""


def _rounded(value: float, digits: int) -> sympy.Expr:
    return sympy.Float(float(f"{value:.{digits}g}")) if value else sympy.S.Zero


def _with_short_coefficient(term: sympy.Expr) -> sympy.Expr:
    coefficient, rest = term.as_coeff_Mul()
    return sympy.Float(coefficient, _DIGITS_SHOWN) * rest if coefficient.is_Float else term


def _order(term: sympy.Expr) -> int:
    factors = (factor for factor in sympy.Mul.make_args(term) if not factor.is_number)
    return sum(int(factor.as_base_exp()[1]) for factor in factors)


def _ascending(term: sympy.Expr) -> tuple[int, Any]:
    return _order(term), sympy.default_sort_key(term)
