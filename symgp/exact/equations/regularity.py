"""A formula is proved to be real and analytic on an interval around a point.

That can end only at a zero of a guard: a denominator, the argument of a logarithm, and so on. Ball
arithmetic walks outwards until it is close to a zero, and Taylor's theorem covers the last step.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction
from typing import Any

import sympy
from flint import arb

from symgp.algebra.intervals import enclose
from symgp.exact.arithmetic.balls import midpoint, sign_of, value
from symgp.exact.arithmetic.numbers import to_fmpq, to_sympy
from symgp.process.settings import flint_bits

# The walk towards a zero ends at any of these three limits.
_MOST_STEPS = 500
_SHORTEST_STEP = Fraction(1, 2**30)
_FARTHEST = 10**6
# A zero of higher multiplicity is not named.
_HIGHEST_ZERO = 4

GUARDS: dict[Any, Callable[[sympy.Expr], tuple[sympy.Expr, ...]]] = {
    **dict.fromkeys((sympy.exp, sympy.sin, sympy.cos, sympy.atan, sympy.erf), lambda u: ()),
    **dict.fromkeys((sympy.sinh, sympy.cosh, sympy.tanh, sympy.asinh), lambda u: ()),
    **dict.fromkeys((sympy.log, sympy.Abs, sympy.sign), lambda u: (u,)),
    **dict.fromkeys((sympy.asin, sympy.acos, sympy.atanh, sympy.acosh), lambda u: (1 - u, 1 + u)),
    **dict.fromkeys((sympy.tan, sympy.sec), lambda u: (sympy.cos(u),)),
    **dict.fromkeys((sympy.cot, sympy.csc), lambda u: (sympy.sin(u),)),
    sympy.LambertW: lambda u: (u + sympy.exp(-1),),
}
"""This table says what must not vanish, for each function that proofs can handle."""


def unknown_part(expr: sympy.Expr) -> sympy.Basic | None:
    """The first part that `guards` has no rule for."""
    for part in sympy.preorder_traversal(expr):
        if part.is_Atom:
            is_known = part.is_Symbol or (part.is_real and part.is_finite)
        else:
            is_arithmetic = part.is_Add or part.is_Mul or part.is_Pow
            is_known = is_arithmetic or (part.func in GUARDS and len(part.args) == 1)
            is_known = is_known or (part.is_number and part.is_real)
        if not is_known:
            return part
    return None


def guards(expr: sympy.Expr) -> Iterator[sympy.Expr]:
    """Yield the parts that must not vanish if the expression is to be analytic.

    The innermost come first, so that each is continuous where those before it do not vanish.
    """
    if expr.is_number:
        return
    for arg in expr.args:
        yield from guards(arg)
    if expr.is_Pow and not (expr.exp.is_Integer and expr.exp > 0):
        yield expr.base
    elif expr.is_Function:
        yield from GUARDS[expr.func](expr.args[0])


def regular_interval(
    conditions: Iterable[sympy.Expr], x: sympy.Symbol, centre: sympy.Expr
) -> sympy.Interval | None:
    """An open interval around `centre` on which none of the guards vanishes.

    Its ends are their nearest zeros if those can be named, and otherwise decimals just inside.

    >>> x = sympy.Symbol("x")
    >>> regular_interval([1 - sympy.sin(x), 2 + sympy.cos(x), x + 1], x, sympy.S.Zero)
    Interval.open(-1, pi/2)
    """
    ends = {-1: -sympy.oo, 1: sympy.oo}
    signed: dict[sympy.Expr, sympy.Expr] = {}
    with flint_bits(128):
        for guard in dict.fromkeys(conditions):
            if not (sign := sign_of(value(guard, {x: value(centre)}))):
                return None
            if not _is_nonzero(guard.xreplace({**signed, x: sympy.Dummy(real=True)})):
                for factor in _factors(guard, x):
                    for side, limit in ends.items():
                        if (end := _end(factor, x, centre, side, limit)) is None:
                            return None
                        ends[side] = end
            signed[guard] = sign * sympy.Dummy(positive=True)
    return sympy.Interval.open(ends[-1], ends[1])


def _factors(guard: sympy.Expr, x: sympy.Symbol) -> Iterator[sympy.Expr]:
    """Yield factors of a guard, one of which vanishes wherever it does."""
    for factor in sympy.Mul.make_args(sympy.factor(guard)):
        if factor.is_Pow:
            factor = sympy.S.One if factor.exp.is_negative else factor.base
        if isinstance(factor, sympy.Abs):
            factor = factor.args[0]
        if factor.has(x) and not isinstance(factor, sympy.exp):
            yield factor


def _is_nonzero(expr: sympy.Expr) -> bool:
    return bool(expr.is_positive or expr.is_negative)


def _is_nonzero_beyond(
    guard: sympy.Expr, x: sympy.Symbol, start: sympy.Expr, side: int, limit: sympy.Expr
) -> bool:
    """Whether a guard is shown at once to have no zero from `start` on, to one side.

    It is known to have a value up to `limit`, and nothing is claimed past that.
    """
    if guard.is_polynomial(x) and (polynomial := guard.as_poly(x)).domain.is_Numerical:
        bound = to_sympy(midpoint(value(start)) - side * _SHORTEST_STEP)
        if polynomial.domain.is_Exact:
            low, high = (bound, None) if side > 0 else (None, bound)
            return not polynomial.count_roots(low, high)
    forms = [guard]
    if guard.has(sympy.tanh, sympy.sinh, sympy.cosh):
        forms.append(sympy.factor(guard.rewrite(sympy.exp)))
    beyond = {x: start + side * sympy.Dummy(positive=True)}
    if any(_is_nonzero(form.xreplace(beyond)) for form in forms):
        return True
    low, high = sorted(map(float, (start, limit)))
    enclosure = enclose(guard, {x: (low - 1e-9 * (1 + abs(low)), high + 1e-9 * (1 + abs(high)))})
    return bool(enclosure.pieces) and (enclosure.low > 0 or enclosure.high < 0)


def _end(
    guard: sympy.Expr, x: sympy.Symbol, centre: sympy.Expr, side: int, limit: sympy.Expr
) -> sympy.Expr | None:
    """How far towards `limit` the guard is proved not to vanish."""
    if _is_nonzero_beyond(guard, x, centre, side, limit):
        return limit
    last, reached, step = value(centre), midpoint(value(centre)), Fraction(1, 4)
    bound = value(limit) if limit.is_finite else None
    for _ in range(_MOST_STEPS):
        ahead = arb(to_fmpq(reached + side * step))
        is_past = bound is not None and not side * (bound - ahead) > 0
        if sign_of(value(guard, {x: last.union(bound if is_past else ahead)})):
            if is_past:
                return limit
            last, reached, step = ahead, reached + side * step, 2 * step
        else:
            step /= 4
        if step < _SHORTEST_STEP or abs(reached) > _FARTHEST:
            break
    if not side * (last - value(centre)) > 0:
        return None
    if _is_nonzero_beyond(guard, x, to_sympy(reached), side, limit):
        return limit
    for zero in _possible_zeros(guard, x, reached, limit):
        is_ahead = side * (value(zero) - last) > 0
        is_inside = bound is None or zero == limit or side * (bound - value(zero)) > 0
        if is_ahead and is_inside and _is_next_zero(guard, x, last, zero):
            return zero
    places = (Fraction(1, 10**digits) for digits in range(3, 12))
    inside = (to_sympy(side * math.floor(side * reached / place) * place) for place in places)
    return next((end for end in inside if side * (end - centre) > 0), None)


def _possible_zeros(
    guard: sympy.Expr, x: sympy.Symbol, near: Fraction, limit: sympy.Expr
) -> Iterator[sympy.Expr]:
    """Yield exact numbers that may be the zero near which the walk stopped."""
    if limit.is_finite:
        yield limit
    yield to_sympy(near.limit_denominator(24))
    yield round(near * 24 / math.pi) * sympy.pi / 24
    try:
        roots = sympy.solve(guard, x, cubics=False, quartics=False, simplify=False)
    except NotImplementedError:
        return
    yield from (
        root for root in roots if unknown_part(root) is None and not root.has(sympy.CRootOf)
    )


def _is_next_zero(guard: sympy.Expr, x: sympy.Symbol, last: arb, zero: sympy.Expr) -> bool:
    """Whether the guard vanishes at `zero`, and nowhere between `last` and there.

    That holds if its first k - 1 derivatives vanish there too, and the kth nowhere on the way.
    """
    for _ in range(_HIGHEST_ZERO):
        if not value(guard, {x: value(zero)}).contains(0) or not is_zero(guard.subs(x, zero)):
            return False
        guard = guard.diff(x)
        if unknown_part(guard) is not None:
            return False
        if sign_of(value(guard, {x: last.union(value(zero))})):
            return True
    return False


def is_zero(expr: sympy.Expr) -> bool:
    """Whether rewriting alone, with no appeal to numbers, shows that the expression is zero."""
    if expr == 0 or _numerator(expr) == 0:
        return True
    if expr.has(sympy.Function) and _numerator(expr.rewrite(sympy.exp)) == 0:
        return True
    return bool(sympy.simplify(expr) == 0)


def _numerator(expr: sympy.Expr) -> sympy.Expr:
    # Expanding turns squares of roots into plain sums, which may bring new denominators.
    for _ in range(2):
        expr = sympy.expand(sympy.together(expr).as_numer_denom()[0])
    return expr
