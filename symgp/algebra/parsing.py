"""Reading a formula from text, without executing any of it."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation
from itertools import pairwise
from typing import Any, NamedTuple

import sympy
from sympy import Add, Mul, Pow, PrecisionExhausted, S

from symgp.algebra.canonical import HUGE_OFFSET, LARGE_OFFSET
from symgp.algebra.interning import HIGH_POWER, HYPERBOLIC
from symgp.algebra.precise import precise_value
from symgp.algebra.primitives import BUILT_IN, Primitive, primitives_named
from symgp.algebra.special.calls import real_call, refusal, unmet_condition
from symgp.algebra.special.table import MAX_ORDER, SpecialFunction, special_call, special_of
from symgp.algebra.sympy_internals import in_stored_order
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
# SymPy compares every pair of the arguments of Min and Max.
_MOST_COMPARED = 16
# The values of these can have about as many digits as their argument is large.
_FAST_GROWING = (sympy.gamma, sympy.factorial, sympy.binomial, sympy.harmonic, sympy.zeta)


@dataclass(frozen=True)
class ParseLimits:
    """The most that `parse` accepts: characters, levels of nesting and digits in a number."""

    length: int = 10_000
    depth: int = 50
    digits: int = 1_000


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
        self.build = _BoundedConstructor(limits)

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


def _with_large_offset_exact(exponent: sympy.Expr) -> sympy.Expr:
    """The exponent with a large float offset as a fraction, which SymPy does not multiply out."""
    offset, rest = exponent.as_coeff_Add()
    if not (offset.is_Float and rest.free_symbols and LARGE_OFFSET < abs(offset) < HUGE_OFFSET):
        return exponent
    return sympy.Rational(f"{float(offset):.15g}") + rest


class _BoundedConstructor:
    """A caller of SymPy's constructors, which compute eagerly, that bounds their work first."""

    def __init__(self, limits: ParseLimits) -> None:
        self.limits = limits
        self.sizes: dict[sympy.Expr, int] = {}
        self.stand_ins: dict[sympy.Expr, sympy.Dummy] = {}

    def __call__(self, head: Any, args: Sequence[sympy.Expr]) -> sympy.Expr:
        if head is Mul:
            if len(args) == 1:
                return args[0]
            self.check_product([factor for arg in args for factor in Mul.make_args(arg)])
        elif head is Pow:
            self.check_power(*args)
        elif head is sympy.exp:
            args = [_with_large_offset_exact(args[0])]
            self.check_power(S.Exp1, args[0])
        elif head in _FAST_GROWING:
            self.check_digits(max((abs(arg.evalf()) for arg in args if arg.is_number), default=0))
        elif head in (sympy.Min, sympy.Max) and _compared(args) > _MOST_COMPARED:
            raise ValueError(f"min and max compare at most {_MOST_COMPARED} values")
        if (row := special_of(head, len(args))) is not None:
            self.check_special(row, args)
        if head in (Pow, sympy.exp, *HYPERBOLIC):
            args = [*args[:-1], args[-1].replace(_is_high_power, self.hide)]
        try:
            built = real_call(head, args)
        except (AttributeError, TypeError) as error:  # It cannot decide acos(cos(10**300)).
            raise ValueError(
                f"SymPy cannot work out {head.__name__}(...) in the formula"
            ) from error
        self.checked_size(built)
        if head in HYPERBOLIC and args[0].has(*HYPERBOLIC) and not built.is_number:
            return built.replace(lambda e: e.func is head and e.args[0].has(*HYPERBOLIC), self.hide)
        return built

    def hypergeometric(self, row: SpecialFunction, args: Sequence[sympy.Expr]) -> sympy.Expr:
        self.check_special(row, args)
        built = row.call(*args)
        self.checked_size(built)
        return built

    def check_special(self, row: SpecialFunction, args: Sequence[sympy.Expr]) -> None:
        """Refuse a call that no row could make computable, and large numbers to work out."""
        if (condition := unmet_condition(row, args)) is not None:
            raise ValueError(
                f"part of the formula has no real value that can be computed: "
                f"{row.name}({row.parameters}) needs {condition}"
            )
        is_constant = all(arg.is_number for arg in args)
        if is_constant and row.needs_scipy and max(abs(_value(arg)) for arg in args) > MAX_ORDER:
            raise ValueError(f"{row.name} of numbers alone takes none beyond {MAX_ORDER}")

    def hide(self, part: sympy.Expr) -> sympy.Dummy:
        """A symbol in place of a part that SymPy would split into real and imaginary parts.

        That takes exponential time for nested hyperbolic functions, and expands high powers.
        """
        stand_in = self.stand_ins.setdefault(part, sympy.Dummy(str(len(self.stand_ins))))
        self.sizes[stand_in] = self.checked_size(part)
        return stand_in

    def revealed(self, expr: sympy.Expr) -> sympy.Expr:
        """Put the hidden parts back, in SymPy's order but without its questions."""
        if not expr.has(sympy.Dummy):
            return expr
        if expr.is_Dummy:
            return self.revealed(next(part for part, s in self.stand_ins.items() if s == expr))
        args = [self.revealed(arg) for arg in expr.args]
        if expr.is_Add or expr.is_Mul:
            args = in_stored_order(args)
        return expr.func(*args, evaluate=False)

    def too_large(self) -> ValueError:
        limit = self.limits.digits
        return ValueError(f"the formula needs a number beyond the limit of {limit} digits")

    def check_digits(self, digits: Any) -> None:
        if digits > self.limits.digits:
            raise self.too_large()

    def check_product(self, factors: Sequence[sympy.Expr]) -> None:
        """Bound the one root that roots of exact numbers merge into, of their orders' multiple."""
        roots = [f for f in factors if f.is_Pow and f.base.is_Rational and f.exp.is_Rational]
        order = S(math.lcm(*(root.exp.q for root in roots)))
        self.check_digits(order * sum(_exact_digits(root.base) for root in roots))

    def check_power(self, base: sympy.Expr, exponent: sympy.Expr) -> None:
        """Bound the digits of any number that SymPy would compute for this power."""
        if exponent.is_Rational:
            self.check_digits(max(abs(exponent.p), exponent.q) * _exact_digits(base))
        if base.is_number and exponent.is_number and not base.is_zero:
            self.check_digits(abs(exponent.evalf()) * _magnitude(base.evalf()))
        # exp(n*log(b)) becomes b**n.
        for product in exponent.atoms(Mul):
            coefficient, rest = product.as_coeff_Mul(rational=True)
            digits = sum(_exact_digits(log.args[0]) for log in rest.atoms(sympy.log))
            self.check_digits(max(abs(coefficient.p), coefficient.q) * S(digits))

    def checked_size(self, expr: sympy.Expr) -> int:
        """Count nodes, checking each new constant on the way."""
        if expr not in self.sizes:
            size = 1 + sum(map(self.checked_size, expr.args))
            if size > 2 * self.limits.length:
                raise ValueError("the formula is too large once its functions are written out")
            if expr.is_Rational:
                self.check_digits(_exact_digits(expr))
            elif isinstance(expr, sympy.Expr) and expr.is_number:
                value = _value(expr)
                if not (value.is_Number and value.is_finite):
                    raise ValueError(
                        "part of the formula has no real value, as with 1/0, log(0) or sqrt(-1)"
                    )
                self.check_digits(_magnitude(value))
            self.sizes[expr] = size
        return self.sizes[expr]


def _value(constant: sympy.Expr) -> sympy.Expr:
    """A constant's value. SymPy gives none for some special functions, such as erfcinv."""
    value = constant.evalf()
    return sympy.Float(precise_value(constant, {}, 20)) if value.has(sympy.Function) else value


def _is_high_power(expr: sympy.Expr) -> bool:
    return expr.is_Pow and expr.exp.is_Integer and abs(expr.exp) > HIGH_POWER and not expr.is_number


def _compared(args: Sequence[sympy.Expr]) -> int:
    """How many values a `Min` or `Max` compares, once nested ones are flattened."""
    return sum(_compared(a.args) if isinstance(a, sympy.Min | sympy.Max) else 1 for a in args)


def _magnitude(value: sympy.Expr) -> float:
    """How many decades a number lies from 1."""
    return abs(float(sympy.log(abs(value)))) / math.log(10) if value else 0.0


def _exact_digits(base: sympy.Expr) -> sympy.Expr:
    """The digits of the exact numbers that a power of `base` would raise."""
    if base.is_Rational:
        return S(math.log10(max(abs(base.p), base.q)))
    if base.is_Pow and base.exp.is_Rational:
        return _exact_digits(base.base) * max(abs(base.exp.p), base.exp.q)
    if base.is_Pow and base.is_number:
        return _exact_digits(base.base) * abs(base.exp.evalf())
    return Add(*map(_exact_digits, base.args)) if base.is_Mul else S.Zero
