"""A SymPy expression as an expression of a programming language."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from functools import reduce

import numpy as np
import sympy
from sympy.logic.boolalg import BooleanAtom
from sympy.printing.numpy import SciPyPrinter

from symgp.algebra.primitives import Defined, primitive_of
from symgp.report.dialects import DIALECTS, Dialect
from symgp.semantics.values import evaluate

_SMALL = 2**31  # Whole numbers below this are safe in every dialect.
_LONGEST_PART = 120  # characters
# How tightly a piece of text binds, from the loosest.
_SUM, _PRODUCT, _POWER, _ATOM = range(4)


class CodeWriter:
    """A writer of expressions in one dialect.

    It puts operations in the order in which `predict` does them, so that they round alike.

    `helpers` collects the parameters and body of each helper that the text so far calls, and
    `steps` the long parts, which get a variable each so that parentheses never nest deeply.
    """

    def __init__(self, dialect: Dialect, identifiers: Mapping[str, str], prefix: str) -> None:
        self._dialect, self._identifiers, self._prefix = dialect, identifiers, prefix
        self.helpers: dict[str, tuple[str, str]] = {}
        self.steps: dict[str, str] = {}
        self._step_of: dict[sympy.Basic, str] = {}
        self.nan = self._literal(math.nan)

    def write(self, expr: sympy.Basic, within: int = _SUM) -> str:
        """The expression's text, in parentheses if it binds less tightly than its place needs."""
        if expr not in self._step_of:
            text, binding = self._written(expr)
            if len(text) <= _LONGEST_PART or not expr.args:
                return text if binding >= within else f"({text})"
            self._step_of[expr] = f"{self._prefix}{len(self.steps) + 1}"
            self.steps[self._step_of[expr]] = text
        return self._step_of[expr]

    def terms(self, expr: sympy.Basic) -> list[str]:
        """The terms of a sum, each but the first with its sign in front."""
        if not (expr.is_Add and expr.free_symbols):
            return [self._written(expr)[0]]
        first, *rest = (self.write(term, _PRODUCT if term.is_Add else _SUM) for term in expr.args)
        return [first, *(f"- {term[1:]}" if term[0] == "-" else f"+ {term}" for term in rest)]

    def choice(self, condition: str, then: str, otherwise: str) -> str:
        """The text for `then` where the condition holds, and for `otherwise` elsewhere."""
        if self._dialect.is_c:
            return f"({condition} ? {then} : {otherwise})"
        return f"{self._dialect.module}.where({condition}, {then}, {otherwise})"

    def condition(self, test: sympy.Basic) -> str:
        is_c = self._dialect.is_c
        if test.is_Relational:
            return f"{self._argument(test.lhs)} {test.rel_op} {self.write(test.rhs)}"
        if isinstance(test, BooleanAtom):
            return f"{self._argument(sympy.Integer(bool(test)))} == 1"
        parts = [f"({self.condition(part)})" for part in test.args]
        if isinstance(test, sympy.ITE):
            return self.choice(*parts)
        if isinstance(test, sympy.Not):
            return ("!" if is_c else "~") + parts[0]
        if isinstance(test, sympy.And | sympy.Or):
            mark = "&" if isinstance(test, sympy.And) else "|"
            return (f" {mark}{mark} " if is_c else f" {mark} ").join(parts)
        raise ValueError(f"cannot export the condition {test}")

    def _written(self, expr: sympy.Basic) -> tuple[str, int]:
        """The expression's text, and how tightly that binds."""
        if expr.is_Symbol:
            return self._identifiers[expr.name], _ATOM
        if not expr.free_symbols:
            return self._number(expr)
        if expr.is_Add:
            return " ".join(self.terms(expr)), _SUM
        if expr.is_Mul or _is_reciprocal(expr):
            return self._product(expr)
        if expr.is_Pow:
            return self._power(expr.base, expr.exp)
        if isinstance(expr, sympy.Piecewise):
            return self._piecewise(expr), _ATOM
        return self._function(expr)

    def _number(self, expr: sympy.Basic) -> tuple[str, int]:
        point = ".0" if self._dialect.is_c else ""
        if expr.is_Rational and max(abs(expr.p), expr.q) < _SMALL:
            text = f"{expr.p}{point}" + (f" / {expr.q}{point}" if expr.q > 1 else "")
        elif expr is sympy.pi and not self._dialect.is_c:
            text = f"{self._dialect.module}.pi"
        else:
            text = self._literal(float(evaluate(expr, (), np.zeros((0, 1)))[0]))
        if text.startswith("-"):
            return text, _SUM
        return text, _PRODUCT if "/" in text else _ATOM

    def _literal(self, value: float) -> str:
        if math.isfinite(value):
            return repr(value)
        sign = "-" if value < 0 else ""
        if self._dialect.is_c:
            return sign + ("NAN" if math.isnan(value) else "INFINITY")
        return f"{sign}{self._dialect.module}.{abs(value)}"

    def _product(self, expr: sympy.Basic) -> tuple[str, int]:
        factors, text = list(sympy.Mul.make_args(expr)), ""
        sign = "-" if factors[0] is sympy.S.NegativeOne else ""
        for factor in factors[len(sign) :]:
            if _is_reciprocal(factor):
                nonzero = self._call("nonzero", self.write(factor.base))
                text = f"{text or self.write(sympy.S.One)} / {self._raised(nonzero, -factor.exp)}"
            elif text:
                text += f" * {self.write(factor, _POWER)}"
            else:
                text = self.write(factor, _SUM if factor.is_Number and not sign else _POWER)
        text = sign + text
        return text, _SUM if text[0] == "-" else _PRODUCT

    def _power(self, base: sympy.Basic, exponent: sympy.Basic) -> tuple[str, int]:
        if _is_plain_power(exponent):
            within = _SUM if self._dialect.is_c or exponent is sympy.S.Half else _ATOM
            return self._raised(self.write(base, within), exponent), _POWER
        return self._call("pow", self._argument(base), self._argument(exponent)), _ATOM

    def _raised(self, base: str, exponent: sympy.Basic) -> str:
        if exponent is sympy.S.Half:
            return self._call("sqrt", base)
        if exponent == 1:
            return base
        return f"pow({base}, {exponent})" if self._dialect.is_c else f"{base}**{exponent}"

    def _piecewise(self, expr: sympy.Piecewise) -> str:
        text = self.nan
        for value, test in reversed(expr.args):
            branch = self._argument(value)
            text = branch if test is sympy.true else self.choice(self.condition(test), branch, text)
        return text

    def _function(self, expr: sympy.Basic) -> tuple[str, int]:
        name, dialect = type(expr).__name__, self._dialect
        if isinstance(expr, Defined):
            return self._written(expr.definition(*expr.args))
        arguments = [self._argument(arg) for arg in expr.args]
        if name in ("Min", "Max"):
            return reduce(lambda a, b: self._call(name, a, b), arguments), _ATOM
        if name in dialect.functions or name in dialect.helpers:
            return self._call(name, *arguments), _ATOM
        primitive = primitive_of(expr.func, len(expr.args))
        if dialect is DIALECTS["numpy"]:  # SymPy knows SciPy's name for many more functions.
            parameters = ", ".join(map(str, primitive.form.variables))
            value = SciPyPrinter({"strict": False}).doprint(primitive.form.expr)
            if "#" not in value:
                body = f"np.where(np.imag(value := {value}) == 0, np.real(value), np.nan)"
                self.helpers[self._prefix + name] = parameters, body
                return f"{self._prefix}{name}({', '.join(arguments)})", _ATOM
        if primitive.definition is None:
            raise ValueError(f"the formula uses {name}, which that language lacks")
        return self._written(primitive.definition(*expr.args))

    def _argument(self, expr: sympy.Basic) -> str:
        """The text of a function's argument, in which a number is an array if the dialect asks."""
        text = self.write(expr)
        return text if expr.free_symbols else self._dialect.constant.format(text)

    def _call(self, name: str, *arguments: str) -> str:
        return f"{self._callee(name)}({', '.join(arguments)})"

    def _callee(self, name: str) -> str:
        """The name by which a function is called. A helper that it needs is collected."""
        if name not in self._dialect.helpers:
            return self._dialect.functions[name]
        parameters, body = self._dialect.helpers[name]
        body = re.sub(r"@(\w+)", lambda inner: self._callee(inner[1]), body)
        self.helpers[self._prefix + name.lower()] = parameters, body
        return self._prefix + name.lower()


def _is_plain_power(exponent: sympy.Basic) -> bool:
    """Whether every language's power by this exponent is NaN just where it is undefined."""
    return exponent is sympy.S.Half or bool(exponent.is_Integer and 0 < exponent < _SMALL)


def _is_reciprocal(expr: sympy.Basic) -> bool:
    is_power = expr.is_Pow and expr.exp.is_Rational and bool(expr.free_symbols)
    return is_power and _is_plain_power(-expr.exp)
