"""Breaking a formula over lines. A part too wide for one gets a name and a line of its own."""

from __future__ import annotations

import re
from collections.abc import Iterator

import sympy

from symgp.report.notation import Notation
from symgp.report.repeats import LETTERS
from symgp.report.substitution import substituted

_TOKEN = re.compile(r"\\(?:begin|end)\{cases\}|\\[A-Za-z]+|\\.|\S")
_EMS = {
    **dict.fromkeys(("+", "-", "=", "<", ">", r"\leq", r"\geq", r"\neq"), 1.25),
    **dict.fromkeys((r"\wedge", r"\vee", r"\sqrt", "m", "M", "W"), 1.05),
    **dict.fromkeys((r"\mathrm", r"\text", r"\operatorname"), 0.1),
    **dict.fromkeys((r"\left", r"\right"), 0.2),
    **{".": 0.3, "&": 1.0, r"\cdot": 0.75, r"\begin{cases}": 1.0, r"\end{cases}": 0.0},
}
_DIGIT_EMS, _CAPITAL_EMS, _LETTER_EMS, _FRACTION_EMS = 0.5, 0.78, 0.56, 0.25
_NAME_LETTER_EMS, _NAME_OFFSET_EMS = 0.47, -0.3  # of a function, counting its backslash
_SCRIPT_SCALE = 0.8
_NARROWEST_PART = 3.0  # A name for a narrower part would save nothing.


def width(source: str) -> float:
    r"""About how wide a formula is when displayed, in ems.

    >>> round(width(r"\frac{a + b}{c}")), round(width("a + b + c + d"))
    (3, 6)
    """
    return _group_width(iter(_TOKEN.findall(source)))


def _group_width(tokens: Iterator[str]) -> float:
    """The width of the tokens up to the end of their group, or of its widest line."""
    total = widest = 0.0
    for token in tokens:
        if token in ("}", r"\end{cases}"):
            break
        if token == r"\\":
            widest, total = max(widest, total), 0.0
        else:
            total += _width_from(token, tokens)
    return max(widest, total)


def _width_from(token: str, tokens: Iterator[str]) -> float:
    """The width of a token with its arguments, which it takes from `tokens`."""

    def argument() -> float:
        return _width_from(next(tokens, "."), tokens)

    if token in ("{", r"\begin{cases}"):
        return _EMS.get(token, 0.0) + _group_width(tokens)
    if token == r"\frac":
        return _FRACTION_EMS + max(argument(), argument())
    if token in ("^", "_"):
        return _SCRIPT_SCALE * argument()
    if token in _EMS:
        return _EMS[token]
    if re.fullmatch(r"\\(?:(?:arc)?(?:sin|cos|tan)h?|log|exp|min|max)", token):
        return _NAME_LETTER_EMS * len(token) + _NAME_OFFSET_EMS
    if token.isdigit():
        return _DIGIT_EMS
    return _CAPITAL_EMS if token.isupper() else _LETTER_EMS


class LineBreaker:
    """A breaker of formulas into lines of at most `limit` ems. It numbers the parts it names."""

    def __init__(self, notation: Notation, limit: float) -> None:
        self._notation, self._limit = notation, limit
        self._names = notation.series(LETTERS)
        self._widths: dict[sympy.Basic, float] = {}

    def broken(self, expr: sympy.Basic) -> tuple[list[str], list[tuple[str, list[str]]]]:
        """The formula's lines; and the symbol and lines of each part that was named."""
        named: dict[sympy.Basic, sympy.Symbol] = {}
        lines = self._lines(expr, named)
        parts: list[tuple[str, list[str]]] = []
        while len(parts) < len(named):  # Breaking one part may name more.
            part, symbol = list(named.items())[len(parts)]
            parts.append((self._notation.show(symbol), self._lines(part, named)))
        return lines, parts

    def _width(self, expr: sympy.Basic) -> float:
        if expr not in self._widths:
            self._widths[expr] = width(self._notation.show(expr))
        return self._widths[expr]

    def _lines(self, expr: sympy.Basic, named: dict[sympy.Basic, sympy.Symbol]) -> list[str]:
        if self._width(expr) <= self._limit:
            return [self._notation.show(expr)]
        lines: list[str] = []
        for term in expr.as_ordered_terms() if expr.is_Add else [expr]:
            source = self._notation.show(self._fitted(term, named))
            if lines:
                source = f"- {source[1:].lstrip()}" if source[0] == "-" else f"+ {source}"
            if lines and width(lines[-1]) + width(source) <= self._limit:
                lines[-1] += f" {source}"
            else:
                # After an empty group, a leading sign is spaced as an operation.
                lines.append("{}" + source if lines else source)
        return lines

    def _fitted(self, term: sympy.Basic, named: dict[sympy.Basic, sympy.Symbol]) -> sympy.Basic:
        """The term with names for as many of its parts as it takes to fit on a line."""

        def name(part: sympy.Basic) -> sympy.Symbol:
            return named.get(part) or named.setdefault(part, next(self._names))

        while self._width(term) > self._limit - _EMS["+"]:
            if (part := self._part_to_name(term)) is not None:
                term = substituted(term, {part: name(part)})
            elif term.is_Mul and len(term.args) > 3:
                half = len(term.args) // 2
                rest = name(sympy.Mul(*term.args[half:], evaluate=False))
                term = sympy.Mul(*term.args[:half], rest, evaluate=False)
            else:
                break
        return term

    def _part_to_name(self, term: sympy.Basic) -> sympy.Basic | None:
        """A long sum, which can be broken in its turn, or else the widest part that fits."""
        parts = [
            part
            for part in list(sympy.preorder_traversal(term))[1:]
            if isinstance(part, sympy.Expr) and part.args and self._width(part) > _NARROWEST_PART
            if not (part.is_Pow and part.exp.is_Number and part.exp < 0)
        ]
        sums = [part for part in parts if part.is_Add and self._width(part) > self._limit / 2]
        fitting = [part for part in parts if self._width(part) <= self._limit - _EMS["+"]]
        return max(sums or fitting or parts, key=self._width, default=None)
