"""Reading a formula from text, without executing any of it."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from decimal import Decimal, InvalidOperation
from itertools import pairwise
from typing import Any, NamedTuple

import sympy
from sympy import Add, Mul, Pow, PrecisionExhausted, S

from symgp.algebra.bounded import BoundedConstructor, ParseLimits
from symgp.algebra.primitives import BUILT_IN, Primitive, primitives_named
from symgp.algebra.special.calls import refusal
from symgp.algebra.special.table import special_call
from symgp.process.turns import thread_safe

_NAME = r"[^\W\d]\w*"
_TOKEN = re.compile(
    rf"""(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)
    |(?P<name>{_NAME})
    |(?P<quoted>`(?:[^`]|``)+`)
    |(?P<operator>\*\*|[-+*/%^(),])
    |(?P<stray>\S)""",
    re.VERBOSE,
)
_X = sympy.Symbol("x")
_LOGARITHMS: dict[str, Any] = {
    f"log{base}": Primitive(f"log{base}", sympy.Lambda(_X, sympy.log(_X) / sympy.log(base)))
    for base in (2, 10)
}
# Decimals of this many digits tell any two doubles apart.
_DOUBLE_DIGITS = 17
_CONSTANTS = {"pi": S.Pi, "E": S.Exp1}
_DEFAULT_LIMITS = ParseLimits()


@thread_safe
def parse(
    text: str,
    names: Iterable[str] | None = None,
    *,
    exact_decimals: bool = False,
    limits: ParseLimits = _DEFAULT_LIMITS,
    functions: Mapping[str, Callable[..., sympy.Expr]] | None = None,
) -> sympy.Expr:
    """Read a real formula made of numbers, names, + - * / % ** ^ and functions.

    If `names` is given, they are the only variables, and they win over the constants `pi` and
    `E`. A name that is not an identifier goes in backticks. A decimal keeps all its digits, as a
    Float or, with `exact_decimals`, as a fraction. `functions` names further functions.

    >>> parse("gamma * E^2 / gamma(`flow rate`)", ["gamma", "E", "flow rate"])
    E**2*gamma/gamma(flow rate)
    >>> parse("0.25*ln(x)", exact_decimals=True)
    log(x)/4
    >>> parse("9**9**9**9 + x")
    Traceback (most recent call last):
    ValueError: the formula needs a number beyond the limit of 1000 digits
    """
    if not isinstance(text, str):
        raise TypeError(f"a formula must be text, not {type(text).__name__}")
    if isinstance(names, str):
        raise TypeError(f"names must be a list, such as [{names!r}]")
    _check_length(text, limits)
    try:
        return _FormulaParser(text, names, exact_decimals, limits, functions or {}).formula()
    except ZeroDivisionError:
        raise ValueError("the formula divides by zero") from None
    except PrecisionExhausted:
        raise ValueError("SymPy cannot work out a number in the formula") from None
    except RecursionError:
        raise ValueError("the formula is nested too deeply for SymPy") from None


def parts_as_written(
    text: str, functions: Mapping[str, Callable[..., sympy.Expr]]
) -> list[sympy.Expr]:
    """Every subexpression of a text that `parse` accepts, also those that then cancel."""
    parser = _FormulaParser(text, None, True, _DEFAULT_LIMITS, functions)
    parser.formula()
    return list(map(parser.build.revealed, list(parser.build.sizes)))


def names_in(text: str) -> tuple[list[str], list[str]]:
    """The names that stand as variables, and those called that are not primitives, in order."""
    _check_length(text, _DEFAULT_LIMITS)
    variables: dict[str, None] = {}
    functions: dict[str, None] = {}
    for token, after in pairwise(_tokens(text, _DEFAULT_LIMITS.depth)):
        if token.kind == "quoted":
            variables[_unquoted(token.text)] = None
        elif token.kind == "name" and after.text != "(":
            variables[token.text] = None
        elif token.kind == "name" and not primitives_named(token.text):
            functions[token.text] = None
    return list(variables), list(functions)


def _check_length(text: str, limits: ParseLimits) -> None:
    if len(text) > limits.length:
        raise ValueError(f"the formula has {len(text)} characters; the limit is {limits.length}")


def _unquoted(token: str) -> str:
    return token[1:-1].replace("``", "`")


def spell(name: str) -> str:
    """A variable's name as `parse` reads it."""
    if name.isidentifier() and re.fullmatch(_NAME, name):
        return name
    return "`" + name.replace("`", "``") + "`"


class _Token(NamedTuple):
    """A token is a number, a name or an operator, with its position in the text from 1."""

    kind: str
    text: str
    position: int


def _tokens(text: str, max_depth: int) -> Iterator[_Token]:
    depth = 0
    for match in _TOKEN.finditer(text):
        # Counting brackets here refuses a deep formula before any of it is built.
        depth += (match[0] == "(") - (match[0] == ")")
        _check_depth(depth, max_depth)
        yield _Token(str(match.lastgroup), match[0], match.start() + 1)
    yield _Token("end", "", len(text) + 1)


def _check_depth(depth: int, max_depth: int) -> None:
    if depth > max_depth:
        raise ValueError(f"the formula is nested deeper than the limit of {max_depth} levels")


class _FormulaParser:
    """A parser by recursive descent, with Python's precedence.

    Each rule returns a list of factors, multiplied as late as possible: SymPy would otherwise
    turn the 2*(x + 1) in 2*(x + 1)*y into 2*x + 2.
    """

    def __init__(
        self,
        text: str,
        names: Iterable[str] | None,
        exact_decimals: bool,
        limits: ParseLimits,
        functions: Mapping[str, Callable[..., sympy.Expr]],
    ) -> None:
        self.pending = list(_tokens(text, limits.depth))[::-1]
        self.names = None if names is None else dict.fromkeys(map(str, names))
        self.exact_decimals = exact_decimals
        self.functions = functions
        self.limits = limits
        self.build = BoundedConstructor(limits)

    def formula(self) -> sympy.Expr:
        factors = self.sum(0)
        if self.pending[-1].kind != "end":
            raise self.unexpected("an operator such as *")
        return self.build.revealed(self.build(Mul, factors))

    def accept(self, *operators: str) -> str | None:
        """Take the next token if it is one of these operators."""
        return self.pending.pop().text if self.pending[-1].text in operators else None

    def close_bracket(self) -> None:
        if not self.accept(")"):
            raise self.unexpected("an operator or ')'")

    def unexpected(self, wanted: str) -> ValueError:
        """The error to raise where the next token is not what is wanted."""
        token = self.pending[-1]
        found = "the end" if token.kind == "end" else repr(token.text)
        hint = ""
        if token.text == "=":
            hint = "; give only the right-hand side"
        elif token.kind in ("name", "stray"):
            hint = "; write a name that is not an identifier in `backticks`"
        return ValueError(
            f"expected {wanted} at character {token.position} of the formula, found {found}{hint}"
        )

    def sum(self, depth: int) -> list[sympy.Expr]:
        terms = [self.product(depth)]
        while self.pending[-1].text in ("+", "-"):
            terms.append(self.product(depth))
        if len(terms) == 1:
            return terms[0]
        return [self.build(Add, [self.build(Mul, term) for term in terms])]

    def product(self, depth: int) -> list[sympy.Expr]:
        factors = self.signed_power(depth)
        while operator := self.accept("*", "/", "%"):
            more = self.signed_power(depth)
            if operator == "%":
                depth += 1
                factors = [self.build(sympy.Mod, [self.build(Mul, f) for f in (factors, more)])]
            else:
                factors += more if operator == "*" else [self.build(Pow, [f, -S.One]) for f in more]
        return factors

    def signed_power(self, depth: int) -> list[sympy.Expr]:
        _check_depth(depth, self.limits.depth)
        negative = False
        while sign := self.accept("+", "-"):
            negative ^= sign == "-"
        factors = self.operand(depth)
        if self.accept("**", "^"):
            exponent = self.build(Mul, self.signed_power(depth + 1))
            factors = [self.build(Pow, [self.build(Mul, factors), exponent])]
        return [S.NegativeOne, *factors] if negative else factors

    def operand(self, depth: int) -> list[sympy.Expr]:
        if self.accept("("):
            factors = self.sum(depth + 1)
            self.close_bracket()
            return factors
        kind, text, _ = self.pending[-1]
        if kind not in ("number", "quoted") and not text.isidentifier():
            raise self.unexpected("a number, a name or '('")
        self.pending.pop()
        if kind == "number":
            return [self.number(text)]
        if kind == "quoted":
            return [self.variable(_unquoted(text))]
        if self.accept("("):
            return [self.call(text, depth + 1)]
        if text in _CONSTANTS and text not in (self.names or ()):
            return [_CONSTANTS[text]]
        return [self.variable(text)]

    def variable(self, name: str) -> sympy.Symbol:
        if self.names is not None and name not in self.names:
            known = ", ".join(map(spell, self.names)) or "none"
            raise ValueError(f"unknown name {name!r} in the formula; the variables are: {known}")
        return sympy.Symbol(name)

    def call(self, name: str, depth: int) -> sympy.Expr:
        if name in self.functions:
            return self.build(self.functions[name], self.arguments(depth))
        logarithm = _LOGARITHMS.get(name.lower())
        forms = {p.arity: p.form for p in ([logarithm] if logarithm else primitives_named(name))}
        if not forms:
            hint = refusal(name, [*BUILT_IN, *_LOGARITHMS, *self.functions])
            raise ValueError(f"unknown function {name!r}; {hint}")
        arguments = self.arguments(depth)
        variables, body = forms.get(len(arguments), forms[min(forms)]).args
        if isinstance(body, sympy.Min | sympy.Max) and len(arguments) > 2:
            return self.build(body.func, arguments)
        if len(arguments) not in forms:
            counts = " or ".join(map(str, forms))
            raise ValueError(f"{name} takes {counts} argument(s), not {len(arguments)}")
        return self.substitute(body, dict(zip(variables, arguments, strict=True)))

    def arguments(self, depth: int) -> list[sympy.Expr]:
        arguments = [self.build(Mul, self.sum(depth))]
        while self.accept(","):
            arguments.append(self.build(Mul, self.sum(depth)))
        self.close_bracket()
        return arguments

    def substitute(self, body: sympy.Expr, values: dict[sympy.Symbol, sympy.Expr]) -> sympy.Expr:
        """A primitive's body with its arguments in it."""
        if body.is_Atom:
            return values.get(body, body)
        if isinstance(body, sympy.hyper):
            row, variables = special_call(body)  # type: ignore[misc]
            return self.build.hypergeometric(row, [values[variable] for variable in variables])
        return self.build(body.func, [self.substitute(arg, values) for arg in body.args])

    def number(self, text: str) -> sympy.Expr:
        """An integer or an exact decimal as a Rational, and any other decimal as a Float."""
        try:
            decimal = Decimal(text)
        except InvalidOperation:
            raise self.build.too_large() from None
        digits = len(decimal.as_tuple().digits)
        self.build.check_digits(max(digits, abs(decimal.adjusted())))
        if text.isdigit() or self.exact_decimals:
            return sympy.Rational(*decimal.as_integer_ratio())
        double = float(decimal)
        spellings = (repr(double), f"{double:.{min(digits, _DOUBLE_DIGITS) - 1}e}")
        if decimal in map(Decimal, spellings):
            return sympy.Float(double)
        return sympy.Float(str(decimal), max(digits, _DOUBLE_DIGITS))
