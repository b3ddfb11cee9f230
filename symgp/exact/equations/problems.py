"""An initial-value problem or an integrand is read from text or from SymPy objects."""

from __future__ import annotations

import re
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import sympy
from sympy.core.function import AppliedUndef

from symgp.algebra.parsing import parse, parts_as_written
from symgp.algebra.printing import text
from symgp.exact.arithmetic.balls import sign_of, value
from symgp.exact.arithmetic.numbers import fraction, to_sympy
from symgp.exact.equations.regularity import guards, unknown_part
from symgp.exact.regression.refitting import with_exact_decimals
from symgp.process.settings import flint_bits

MAX_ORDER = 8

_NAME = r"[^\W\d]\w*"
_CONDITION = re.compile(rf"\s*({_NAME})('*)\s*\((.*)\)\s*", re.DOTALL)
_LEIBNIZ = re.compile(rf"\bd(?:\^?(\d))?\s*({_NAME})\s*/\s*d\s*({_NAME})(?:\^\d)?")
_PRIMES = str.maketrans({"\u2032": "'", "\u2019": "'", "\u2033": "''", '"': "''"})
_FURTHER = "sec csc cot asinh acosh atanh LambertW"
FUNCTIONS = {name: getattr(sympy, name) for name in _FURTHER.split()}
# In y' = k*y, the letter is more likely a parameter.
_USUAL_VARIABLES = ("x", "t", "z", "s", "theta")
# An antiderivative starts from the first of these at which the integrand is smooth.
_BASE_POINTS = ("0", "1", "2", "1/2", "3", "-1", "-2", "1/4", "3/2", "5", "10", "-10", "100")


@dataclass(frozen=True)
class InitialValueProblem:
    """An initial-value problem gives the nth derivative of y, and n values at one point.

    That derivative is `right_side`, in `x` and the n symbols of `state`: y, y' and so on. At x =
    `start` they have the `initial` values. The `guards` must not vanish. `subject` is the unknown
    as the user wrote it, in their `variable`.

    An antiderivative `is_indefinite`: its starting value is arbitrary. `written` holds the parts of
    the text, even if SymPy cancels them: sqrt(y)^2 is y only where y is not negative.
    """

    x: sympy.Symbol
    state: tuple[sympy.Symbol, ...]
    right_side: sympy.Expr
    guards: tuple[sympy.Expr, ...]
    start: sympy.Expr
    initial: tuple[sympy.Expr, ...]
    subject: sympy.Expr
    variable: sympy.Symbol
    is_indefinite: bool = False
    written: tuple[sympy.Expr, ...] = ()

    def as_written(self, parts: Sequence[sympy.Expr]) -> InitialValueProblem:
        """The same problem, held to the domains of these parts of its text."""
        hidden = (guard for part in parts for guard in guards(part))
        return replace(self, guards=(*self.guards, *hidden), written=tuple(parts))

    def is_regular(self) -> bool:
        """Whether the equation is real and analytic at the start, so that there is one solution."""
        given = zip((self.x, *self.state), (self.start, *self.initial), strict=True)
        with flint_bits(128):
            point = {symbol: value(number) for symbol, number in given}
            is_real = all(
                value(part, point).is_finite() for part in (self.right_side, *self.written)
            )
            return is_real and all(sign_of(value(guard, point)) for guard in self.guards)


def read_formula(
    source: str, own: Container[str] = (), functions: Mapping[str, Any] = FUNCTIONS
) -> sympy.Expr:
    """Parse a text, with decimals as fractions and e as Euler's number unless it is in `own`."""
    return _with_euler(parse(source, exact_decimals=True, functions=functions), own)


def _written_parts(source: str, own: Container[str]) -> list[sympy.Expr]:
    """The powers and calls in a text that `read_formula` accepts, also those that cancel."""
    parts = (_with_euler(part, own) for part in parts_as_written(source, FUNCTIONS))
    return [_checked(p) for p in parts if (p.is_Pow or p.is_Function) and not p.is_number]


def _with_euler(expr: sympy.Expr, own: Container[str]) -> sympy.Expr:
    return expr if "e" in own else expr.xreplace({sympy.Symbol("e"): sympy.E})


def formula(given: Any, label: str, own: Container[str] = ()) -> sympy.Expr:
    """Read text, a number or a SymPy expression, with decimals as fractions."""
    if isinstance(given, str):
        return read_formula(given, own)
    if isinstance(given, float):
        return to_sympy(fraction(repr(float(given))))
    if isinstance(given, sympy.Expr):
        return with_exact_decimals(given)
    try:
        return to_sympy(fraction(given))
    except TypeError:
        raise TypeError(f"{label} must be text or a SymPy expression, not {given!r:.60}") from None


def constant(given: Any, label: str) -> sympy.Expr:
    """Read a real number in any form that `formula` accepts. `label` names it in messages."""
    number = formula(given, label)
    if not number.is_number or not value(number).is_finite():
        raise ValueError(f"{label} must be a real number, not {text(number)}")
    return number


def read_integrand(integrand: Any, variable: Any, near: Any) -> InitialValueProblem:
    """The problem y' = integrand, from `near` or from the first base point where it is regular."""
    f = formula(integrand, "the integrand", own := [str(variable)])
    written = _written_parts(integrand, own) if isinstance(integrand, str) else []
    symbols = f.free_symbols.union(*(part.free_symbols for part in written))
    if not isinstance(variable, str | sympy.Symbol | None):
        raise TypeError(f"the variable must be a name or a Symbol, not {variable!r:.60}")
    variable = _variable(symbols, None if variable is None else str(variable), variable)
    x = sympy.Symbol(variable.name)
    right_side = _checked(f.xreplace(dict.fromkeys(f.free_symbols, x)))
    subject, state, zero = sympy.Integral(f, variable), (sympy.Dummy(),), (sympy.S.Zero,)
    for point in _BASE_POINTS if near is None else [near]:
        start = constant(point, "near")
        problem = InitialValueProblem(
            x, state, right_side, (*guards(right_side),), start, zero, subject, variable, True
        )
        if (problem := problem.as_written(written)).is_regular():
            return problem
    where = "any point tried; name one with `near`" if near is None else text(start)
    raise ValueError(f"the integrand is not real and smooth at {where}")


def read_problem(equation: Any, conditions: Iterable[Any]) -> InitialValueProblem:
    """The problem that an equation and its conditions state, solved for the highest derivative."""
    statements = list(_statements([equation, *conditions]))
    if len(statements) < 2:
        raise ValueError("give the equation and its initial conditions, such as y(0) = 1")
    (left, right), *rest = statements
    given = [(*_condition(a), constant(b, "an initial value")) for a, b in rest]
    name, _, start, _ = given[0]
    if any((other, point) != (name, start) for other, _, point, _ in given):
        raise ValueError("all initial conditions must be on one function and at one point")
    derivatives = [sympy.Symbol(name + "'" * k) for k in range(MAX_ORDER + 1)]
    if isinstance(left, str):
        sides, named = _quoted(left, right, name)
        own = [name, str(named)]
        balance = read_formula(sides[0], own) - read_formula(sides[1], own)
        written = [part for side in sides for part in _written_parts(side, own)]
    else:
        written = []
        balance, named = _symbolic(formula(left, "the equation") - right, name, derivatives)
    symbols = balance.free_symbols.union(*(s.free_symbols for s in written)) - set(derivatives)
    variable = _variable(symbols, named and str(named), named)
    if named is None and variable.name not in _USUAL_VARIABLES:
        raise ValueError(
            f"put a number in place of {variable}, or write {name}'({variable}) if it varies"
        )
    x = sympy.Symbol(variable.name)
    balance = _checked(balance.xreplace({variable: x}))
    order = max((k for k, symbol in enumerate(derivatives) if balance.has(symbol)), default=0)
    if not order:
        raise ValueError(f"the equation holds no derivative of {name}, such as {name}'")
    if sorted(k for _, k, _, _ in given) != list(range(order)):
        wanted = ", ".join(f"{symbol}({text(start)})" for symbol in derivatives[:order])
        raise ValueError(f"an equation of order {order} needs exactly these values: {wanted}")
    highest = derivatives[order]
    leading = balance.diff(highest)
    if any(part.has(*derivatives[order:]) for part in (leading, *written)):
        raise ValueError(f"the equation must be linear in {highest}; solve it for {highest} first")
    remainder = balance.xreplace({highest: sympy.S.Zero})
    problem = InitialValueProblem(
        x,
        tuple(derivatives[:order]),
        -remainder / leading,
        (*guards(remainder), *guards(leading), leading),
        start,
        tuple(number for *_, number in sorted(given, key=lambda condition: condition[1])),
        sympy.Function(name)(variable),
        variable,
    )
    problem = problem.as_written(written)
    if not problem.is_regular():
        raise ValueError(
            "the equation is singular or not real at the initial values, so it may have no "
            "solution or many; start from another point"
        )
    return problem


def _statements(items: Iterable[Any]) -> Iterator[tuple[Any, Any]]:
    """Yield the two sides of each equation in some texts, SymPy objects, lists and dicts."""
    for item in items:
        if isinstance(item, str):
            for part in filter(str.strip, re.split(r"[,;\n]", item.translate(_PRIMES))):
                left, *right = re.split("==?", part)
                if len(right) > 1:
                    raise ValueError(f"expected one '=' in {part.strip()[:60]!r}")
                yield left, right[0] if right else "0"
        elif isinstance(item, sympy.Equality):
            yield item.lhs, formula(item.rhs, "the equation")
        elif isinstance(item, sympy.Expr):
            yield item, 0
        elif isinstance(item, Mapping):
            yield from item.items()
        elif isinstance(item, list | tuple):
            yield from _statements(item)
        else:
            raise TypeError(f"an equation must be text or a SymPy Eq, not {item!r:.60}")


def _condition(left: Any) -> tuple[str, int, sympy.Expr]:
    """From y'(0) or the like: the function's name, the order of the derivative and the point."""
    if isinstance(left, str) and (match := _CONDITION.fullmatch(left)):
        return match[1], len(match[2]), constant(match[3], "the initial point")
    if isinstance(left, AppliedUndef) and len(left.args) == 1:
        return left.name, 0, constant(left.args[0], "the initial point")
    if isinstance(left, sympy.Subs) and isinstance(left.expr, sympy.Derivative):
        call, point = left.expr.expr, constant(left.point[0], "the initial point")
        if isinstance(call, AppliedUndef):
            return call.name, int(left.expr.derivative_count), point
    raise ValueError(f"an initial condition must be like y(0) = 1 or y'(0) = 2, not {left!s:.60}")


def _quoted(left: str, right: str, name: str) -> tuple[list[str], str | None]:
    """The sides with each derivative as one name, and the variable if the notation names it."""
    variables = []

    def primed(match: re.Match[str]) -> str:
        if match[2] != name:
            return match[0]
        variables.append(re.sub(r"\d$", "", match[3]) if match[1] else match[3])
        return name + "'" * int(match[1] or 1)

    def quoted(match: re.Match[str]) -> str:
        _check_order(len(match[1]))
        variables.extend(filter(None, [match[2]]))
        return f"`{name}{match[1]}`"

    unknown = re.compile(rf"\b{re.escape(name)}\b('*)(?:\(\s*({_NAME})\s*\))?")
    sides = [unknown.sub(quoted, _LEIBNIZ.sub(primed, side)) for side in (left, right)]
    if len(set(variables)) > 1:
        raise ValueError(f"{name} must depend on one variable, not {sorted(set(variables))}")
    return sides, next(iter(variables), None)


def _symbolic(
    balance: sympy.Expr, name: str, derivatives: list[sympy.Symbol]
) -> tuple[sympy.Expr, sympy.Symbol]:
    """An equation in SymPy's derivatives with a symbol for each, and its variable."""
    calls = balance.atoms(AppliedUndef)
    call: Any = next(iter(calls), None)
    if len(calls) != 1 or call.name != name or len(call.args) != 1 or not call.args[0].is_Symbol:
        raise ValueError(f"the equation must hold the one unknown function {name}, of one symbol")
    balance, (variable,) = balance.doit(), call.args
    _check_order(max((d.derivative_count for d in balance.atoms(sympy.Derivative)), default=0))
    symbols = {call.diff(variable, k): symbol for k, symbol in enumerate(derivatives)}
    return balance.xreplace(symbols), variable


def _check_order(order: int) -> None:
    if order > MAX_ORDER:
        raise ValueError(f"the equation has order {order}, and the limit is {MAX_ORDER}")


def _variable(symbols: set[sympy.Symbol], name: str | None, given: Any) -> sympy.Symbol:
    """The one symbol that there may be, with the user's assumptions."""
    names = sorted({symbol.name for symbol in symbols})
    name = name or (names[0] if len(names) == 1 else "x")
    if others := [other for other in names if other != name]:
        raise ValueError(f"only {name} may vary; put numbers in place of {', '.join(others)}")
    return given if isinstance(given, sympy.Symbol) else next(iter(symbols), sympy.Symbol(name))


def _checked(expr: sympy.Expr) -> sympy.Expr:
    """The expression itself. It raises ValueError if a proof could not handle some part."""
    if (part := unknown_part(expr)) is not None:
        raise ValueError(f"only real elementary functions and erf can be used, not {part!s:.60}")
    return expr
