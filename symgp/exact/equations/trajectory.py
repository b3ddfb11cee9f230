"""Before a solution has a formula, it has exact Taylor coefficients and precise values."""

from __future__ import annotations

import math
import operator
from collections.abc import Iterator, Mapping
from functools import reduce
from typing import NamedTuple

import numpy as np
import sympy
from flint import arb, arb_poly, arb_series, fmpq, fmpq_poly

from symgp.exact.arithmetic.balls import sign_of, value
from symgp.exact.arithmetic.numbers import to_fmpq
from symgp.exact.arithmetic.samples import Samples
from symgp.exact.equations.problems import InitialValueProblem
from symgp.exact.sequences.laws import X
from symgp.exact.sequences.polynomials import expanded
from symgp.exact.sequences.power_series import coefficients
from symgp.process.settings import flint_bits, series_length

# The degree of each step's Taylor polynomial.
_ORDER = 40
# Bits to calculate with, that one step keeps, and that are claimed after all steps.
_WORKING_BITS, _STEP_BITS, _TRUSTED_BITS = 256, 150, 120
# The solution is followed so far to each side, in at most so many steps.
_REACH = 3.0
_MOST_STEPS = 40
# Steps shrink towards a singularity, where the values would only swamp the others.
_LEAST_STEP_SHARE = 0.1
_POINTS = 120
# FLINT's series of balls lack these functions.
_IN_TERMS_OF = {
    **dict.fromkeys((sympy.sinh, sympy.cosh, sympy.tanh), sympy.exp),
    **dict.fromkeys((sympy.asinh, sympy.acosh, sympy.atanh), sympy.log),
    **dict.fromkeys((sympy.sec, sympy.csc, sympy.cot), "sincos"),
}


def taylor_coefficients(problem: InitialValueProblem, count: int) -> list[fmpq] | None:
    """The solution's first Taylor coefficients at the start, or None if they are not rational.

    The equation gives each from those before it.
    """
    if not all(number.is_Rational for number in (problem.start, *problem.initial)):
        return None
    order, shift = len(problem.state), {problem.x: problem.start + X}
    known = [to_fmpq(v) / math.factorial(k) for k, v in enumerate(problem.initial)]
    try:
        if problem.is_indefinite:
            integrand = coefficients(problem.right_side.xreplace(shift), count - 1)
            return known + [c / (k + 1) for k, c in enumerate(integrand)]
        for k in range(count - order):
            y, state = fmpq_poly(known), {}
            for symbol in problem.state:
                state[symbol], y = expanded(y, X), y.derivative()
            highest = coefficients(problem.right_side.xreplace(shift | state), k + 1)[k]
            known.append(highest / math.perm(k + order, order))
    except ArithmeticError:
        return None
    return known


class _TaylorStep(NamedTuple):
    """A step is the solution from `origin`, counted from the start, for a signed `length`."""

    origin: float
    length: float
    polynomial: arb_poly


def solution_samples(problem: InitialValueProblem) -> Samples:
    """The solution to about 35 digits at random points around the start, by Taylor's method."""
    with flint_bits(_WORKING_BITS), series_length(_ORDER + len(problem.state)):
        steps = [step for side in (-1, 1) for step in _steps(problem, side)]
        spans = [sorted((step.origin, step.origin + step.length)) for step in steps] or [[0, 0]]
        start, x, y = value(problem.start), [], []
        wanted = np.random.default_rng(0).uniform(np.min(spans), np.max(spans), _POINTS)
        for point in (fmpq(*(float(start) + offset).as_integer_ratio()) for offset in wanted):
            for step, (low, high) in zip(steps, spans, strict=False):
                if low <= point - start < high:
                    x.append(point)
                    y.append(step.polynomial(point - start - step.origin).mid())
        floor = sorted(map(abs, y))[len(y) // 2] if y else 0
        balls = [v + arb(0, (abs(v) + floor) * arb(2) ** -_TRUSTED_BITS) for v in y]
    return Samples({problem.x: x}, balls, _TRUSTED_BITS)


def _steps(problem: InitialValueProblem, side: int) -> Iterator[_TaylorStep]:
    """Yield the steps to one side of the start, until the reach or a singularity."""
    right_side = problem.right_side
    for head, basis in _IN_TERMS_OF.items():
        right_side = right_side.rewrite(head, basis)
    start, state = value(problem.start), [value(v) for v in problem.initial]
    origin = longest = 0.0
    for _ in range(_MOST_STEPS):
        try:
            derivatives = _expansion(problem, right_side, start + origin, state)
        except (ValueError, ZeroDivisionError):
            return
        length = _length(derivatives[0])
        for _ in range(4):
            *state, rate = (polynomial(arb(side * length)).mid() for polynomial in derivatives)
            point = dict(zip(problem.state, state, strict=True))
            expected = value(right_side, {problem.x: start + origin + side * length, **point})
            # They differ beyond a kink or a branch point, or if the step was too long.
            if abs(rate - expected) < (abs(rate) + abs(state[0])) * arb(2) ** -_TRUSTED_BITS:
                break
            if rate == expected:
                break
            length /= 2
        else:
            return
        if length < _LEAST_STEP_SHARE * (longest := max(longest, length)):
            return
        yield _TaylorStep(origin, side * length, derivatives[0])
        if abs(origin := origin + side * length) >= _REACH:
            return


def _expansion(
    problem: InitialValueProblem, right_side: sympy.Expr, x: arb, state: list[arb]
) -> list[arb_poly]:
    """The Taylor polynomials of the solution and its derivatives up to the equation's order."""
    order = len(state)
    known = [v / math.factorial(k) for k, v in enumerate(state)]
    needs_state = right_side.has(*problem.state)
    for count in range(1, _ORDER + 1) if needs_state else [_ORDER]:
        y, series = arb_poly(known), {problem.x: arb_series([x, 1], prec=count)}
        for symbol in problem.state:
            series[symbol], y = arb_series(y.coeffs(), prec=count), y.derivative()
        rates = _series(right_side, series)
        new = range(len(known) - order, count)
        known += [rates[k].mid() / math.perm(k + order, order) for k in new]
        if not rates[count - 1].is_finite():
            raise ValueError("the equation is singular here")
    derivatives = [arb_poly(known)]
    for _ in range(order):
        derivatives.append(derivatives[-1].derivative())
    return derivatives


def _series(expr: sympy.Expr, known: Mapping[sympy.Symbol, arb_series]) -> arb_series:
    """The series of an expression in balls, given those of its symbols."""
    if expr.is_Symbol:
        return known[expr]
    if not expr.free_symbols:
        return arb_series([value(expr)])
    if expr.is_Pow and expr.exp.is_Integer:
        base = _series(expr.base, known)
        base, result = base if expr.exp > 0 else base.inv(), arb_series([1])
        for bit in bin(abs(expr.exp.p))[2:]:
            result = result * result * base if bit == "1" else result * result
        return result
    first, *others = (_series(arg, known) for arg in expr.args)
    if expr.is_Add or expr.is_Mul:
        return reduce(operator.add if expr.is_Add else operator.mul, others, first)
    if expr.is_Pow:
        return (first.log() * others[0]).exp()
    if isinstance(expr, sympy.Abs | sympy.sign):
        return (first if isinstance(expr, sympy.Abs) else arb_series([1])) * sign_of(first[0])
    return getattr(first, type(expr).__name__.lower())()


def _length(polynomial: arb_poly) -> float:
    """A step over which the last terms are negligible, with few bits so that it adds exactly."""
    terms = enumerate(polynomial.coeffs())
    logs = {k: float(abs(c.mid()).log()) / math.log(2) for k, c in terms if c.mid() != 0}
    size = max((bits for k, bits in logs.items() if k < 4), default=0.0)
    bounds = [(size - _STEP_BITS - bits) / k for k, bits in logs.items() if k > _ORDER - 8]
    mantissa, exponent = math.frexp(2 ** max(min([*bounds, -1.0]), -30))
    return math.ldexp(math.floor(16 * mantissa), exponent - 4)
