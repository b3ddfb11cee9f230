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

from symgp.algebra.primitives import Defined, outermost_call
from symgp.algebra.special.jumps import PERIODIC_JUMPS, as_quotient
from symgp.algebra.special.table import SPECIAL, SpecialFunction, special_call
from symgp.report.dialects import Dialect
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
            self._step_of[expr] = self._step(text)
        return self._step_of[expr]

    def _step(self, text: str) -> str:
        """The name of a new variable that holds this text's value."""
        name = f"{self._prefix}{len(self.steps) + 1}"
        self.steps[name] = text
        return name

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
        tests = [self.condition(test) for _, test in expr.args if test is not sympy.true]
        if self._dialect.has_gradients:
            tests = list(map(self._step, tests))
        branches = []
        for place, (value, _) in enumerate(expr.args):
            is_taken = " & ".join([*(f"~{test}" for test in tests[:place]), *tests[place:][:1]])
            branches.append(self._branch(value, is_taken))
        text = branches[-1] if len(tests) < len(branches) else self.nan
        for test, branch in reversed(list(zip(tests, branches, strict=False))):
            text = self.choice(test, branch, text)
        return text

    def _branch(self, value: sympy.Expr, is_taken: str) -> str:
        """A branch's text. It is cut off from the inputs on the rows where it is not taken.

        Automatic differentiation would multiply its slope there by zero, and the slope may be NaN.
        """
        if not self._dialect.has_gradients or not value.args:
            return self._argument(value)
        outside = self._identifiers, self._step_of
        names = sorted(symbol.name for symbol in value.free_symbols)
        cut_off = {n: self._step(self.choice(is_taken, outside[0][n], "1.0")) for n in names}
        self._identifiers, self._step_of = cut_off, {}
        text = self._argument(value)
        self._identifiers, self._step_of = outside
        return text

    def _function(self, expr: sympy.Basic) -> tuple[str, int]:
        name, dialect = type(expr).__name__, self._dialect
        if isinstance(expr, Defined):
            return self._written(expr.definition(*expr.args))
        row, args = special_call(expr) or (None, expr.args)
        arguments = [self._argument(arg) for arg in args]
        if isinstance(expr, PERIODIC_JUMPS) and args[0].free_symbols:
            arguments[0] = self._by_division(args[0])
        if name in ("Min", "Max"):
            return reduce(lambda a, b: self._call(name, a, b), arguments), _ATOM
        if name in dialect.functions or name in dialect.helpers:
            return self._call(name, *arguments), _ATOM
        if row is not None and (dialect.shared is None or row.name in dialect.shared):
            # Its code counts on arrays, for numbers too.
            pairs = zip(arguments, args, strict=True)
            arrays = (text if arg.free_symbols else self._array(arg) for text, arg in pairs)
            return self._special(row, list(arrays)), _ATOM
        primitive = outermost_call(expr)[0]
        if dialect.shared is None:  # SymPy knows SciPy's name for a few more functions.
            parameters = ", ".join(map(str, primitive.form.variables))
            value = SciPyPrinter({"strict": False}).doprint(primitive.form.expr)
            if "#" not in value:
                body = f"np.where(np.imag(value := {value}) == 0, np.real(value), np.nan)"
                self.helpers[self._prefix + name] = parameters, body
                return f"{self._prefix}{name}({', '.join(arguments)})", _ATOM
        if primitive.definition is None or isinstance(expr, sympy.hyper):
            raise ValueError(
                f"the formula uses {row.name if row else name}, which that language lacks"
                + ("; the export to numpy has it" if row else "")
            )
        return self._written(primitive.definition(*expr.args))

    def _by_division(self, argument: sympy.Expr) -> str:
        top, bottom = as_quotient(argument)
        if bottom == 1:
            return self.write(argument)
        divisor = self.write(bottom, _ATOM)
        divisor = self._call("nonzero", divisor) if bottom.free_symbols else divisor
        return f"{self.write(top, _PRODUCT)} / {divisor}"

    def _special(self, row: SpecialFunction, arguments: list[str]) -> str:
        """A call of a helper that holds the very code by which `predict` computes the function."""
        has_namesake = sum(name == row.name for name, _ in SPECIAL) > 1
        helper = f"{self._prefix}{row.name}{len(arguments) if has_namesake else ''}"
        body = row.source.replace("np.", f"{self._dialect.module}.")
        self.helpers[helper] = row.parameters, body
        return f"{helper}({', '.join(arguments)})"

    def _argument(self, expr: sympy.Basic) -> str:
        """The text of a function's argument, in which a number is an array if the dialect asks."""
        text = self.write(expr)
        return text if expr.free_symbols else self._dialect.constant.format(text)

    def _array(self, number: sympy.Basic) -> str:
        return self._dialect.argument.format(self.write(number))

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
