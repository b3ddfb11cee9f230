"""Calling SymPy's constructors on what users type, within limits on their work."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import sympy
from sympy import Add, Mul, Pow, S

from symgp.algebra.canonical import HUGE_OFFSET, LARGE_OFFSET
from symgp.algebra.interning import HIGH_POWER, HYPERBOLIC, InternTable, is_too_costly_for_sympy
from symgp.algebra.precise import precise_value
from symgp.algebra.special.calls import real_call, unmet_condition
from symgp.algebra.special.table import MAX_ORDER, SpecialFunction, special_of
from symgp.algebra.sympy_internals import in_stored_order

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


def _with_large_offset_exact(exponent: sympy.Expr) -> sympy.Expr:
    """The exponent with a large float offset as a fraction, which SymPy does not multiply out."""
    offset, rest = exponent.as_coeff_Add()
    if not (offset.is_Float and rest.free_symbols and LARGE_OFFSET < abs(offset) < HUGE_OFFSET):
        return exponent
    return sympy.Rational(f"{float(offset):.15g}") + rest


class BoundedConstructor:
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
        if head in HYPERBOLIC and not built.is_number:
            return built.replace(lambda e: e.func is head and _is_slow_to_split(e), self.hide)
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


def _is_slow_to_split(call: sympy.Expr) -> bool:
    (argument,) = call.args
    return argument.has(*HYPERBOLIC) or is_too_costly_for_sympy(
        call.func, [InternTable().intern(argument)]
    )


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
