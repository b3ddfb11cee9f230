"""A shape that was found in doubles gets constants that are right at full precision.

Its constants are fitted by Gauss-Newton steps in balls. Each that can be recognised is fixed, which
sharpens the others, and the fit is repeated until no more can be.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from decimal import Decimal
from fractions import Fraction
from typing import NamedTuple

import flint
import sympy
from flint import arb, arb_mat

from symgp.algebra.primitives import expand_definitions
from symgp.algebra.sympy_internals import precision_of
from symgp.exact.arithmetic.balls import as_mpf, values
from symgp.exact.arithmetic.numbers import decimal_digits, to_sympy
from symgp.exact.arithmetic.polynomial_relations import exponents, monomial
from symgp.exact.arithmetic.samples import Samples
from symgp.exact.numbers.digits import Digits
from symgp.exact.numbers.fitted_constants import closed_form_constant, rational_constant
from symgp.process.settings import flint_bits

# Each step doubles the digits of a right shape, so these reach any precision that is read.
_MOST_STEPS = 14
_MOST_CONSTANTS = 30
# The search for a closed form is slow, so it is made for only so many constants.
_MOST_IDENTIFIED = 5
# A Float with no more digits than this is first tried as it stands.
_SHORT_DECIMAL = 10


class _Ansatz(NamedTuple):
    """An ansatz is a formula with a symbol for each constant, and their starting values."""

    form: sympy.Expr
    start: dict[sympy.Symbol, sympy.Expr]


def solve_constants(shape: sympy.Expr, samples: Samples) -> sympy.Expr | None:
    """The shape with constants that agree with every sample, or None if there are none.

    A constant that is not identified stays a Float with all its digits, unless the samples are
    exact. Terms of a polynomial that were too small to show in doubles are added.

    >>> n = sympy.Symbol("n")
    >>> rows = [flint.fmpq(k) for k in range(40, 52)]
    >>> samples = Samples({n: rows}, [(10**20 + 1) * 3 ** int(k) + k for k in rows], None)
    >>> solve_constants(1e20 * 3**n, samples)
    100000000000000000001*3**n + n
    """
    shape = expand_definitions(shape)
    literal = with_exact_decimals(shape)
    is_short = all(
        len(_decimal(f).as_tuple().digits) <= _SHORT_DECIMAL for f in shape.atoms(sympy.Float)
    )
    if is_short and samples.agreement(literal) is not None:
        if samples.bits is None:
            return literal
        digits = decimal_digits(samples.bits)
        return shape.xreplace(
            {f: sympy.Float(str(_decimal(f)), digits) for f in shape.atoms(sympy.Float)}
        )
    spare = 3 if samples.bits is None else 1
    for ansatz in _ansatzes(shape, list(samples.columns)):
        if 0 < len(ansatz.start) <= min(len(samples) - spare, _MOST_CONSTANTS):
            few = samples.at(range(min(len(samples), 3 * len(ansatz.start) + 8)))
            formula = _solved(ansatz, few)
            if formula is not None and samples.agreement(formula) is not None:
                return formula
    return None


def with_exact_decimals(expr: sympy.Expr) -> sympy.Expr:
    """The expression with each Float as the fraction that its printed digits stand for."""
    return expr.xreplace({f: to_sympy(Fraction(_decimal(f))) for f in expr.atoms(sympy.Float)})


def _decimal(number: sympy.Float) -> Decimal:
    is_double = precision_of(number) <= 53 and math.isfinite(float(number))
    return Decimal(repr(float(number))).normalize() if is_double else Decimal(str(number))


def _ansatzes(shape: sympy.Expr, symbols: list[sympy.Symbol]) -> Iterator[_Ansatz]:
    """Yield ever freer forms: the floats vary, then every coefficient, then an added polynomial."""
    start: dict[sympy.Symbol, sympy.Expr] = {}

    def free(number: sympy.Expr) -> sympy.Symbol:
        symbol = sympy.Dummy(real=True)
        start[symbol] = number
        return symbol

    def with_free_coefficients(expr: sympy.Expr) -> sympy.Expr:
        parts = (term.as_independent(*symbols, as_Add=False) for term in sympy.Add.make_args(expr))
        return sympy.Add(*(free(number) * within(rest) for number, rest in parts))

    def within(expr: sympy.Expr) -> sympy.Expr:
        if expr.is_Float:
            return free(expr)
        if not expr.args or isinstance(expr, sympy.Piecewise):
            return expr
        if expr.is_Add and expr.free_symbols:
            return with_free_coefficients(expr)
        inner = with_free_coefficients if expr.is_Function and expr.free_symbols else within
        return expr.func(*map(inner, expr.args))

    floats = sorted(shape.atoms(sympy.Float))
    yield _Ansatz(shape.xreplace({f: free(f) for f in floats}), dict(start))
    start.clear()
    form = with_free_coefficients(shape)
    # Where constants are redundant the later ones are held, and those should be exact.
    start = dict(sorted(start.items(), key=lambda pair: not pair[1].has(sympy.Float)))
    yield _Ansatz(form, dict(start))
    powers = exponents(len(symbols), 15)
    for low, high in ((0, 0), (1, 1), (2, 3)):
        added = (monomial(symbols, p) for p in powers if low <= sum(p) <= high)
        form += sympy.Add(*(free(sympy.S.Zero) * term for term in added))
        yield _Ansatz(form, dict(start))


def _solved(ansatz: _Ansatz, samples: Samples) -> sympy.Expr | None:
    """Fix the constants that are plain, refit the others, and so on."""
    bits = samples.bits or 3 * samples.height + 200
    float_digits = None if samples.bits is None else decimal_digits(bits)
    form, start = ansatz
    tried: set[sympy.Symbol] = set()
    with flint_bits(2 * bits + 100):
        while start:
            if (fitted := _fitted(_Ansatz(form, start), samples, bits)) is None:
                return None
            fixed = {s: with_exact_decimals(v) for s, v in start.items() if s not in fitted}
            known = {symbol: Digits.of_ball(ball) for symbol, ball in fitted.items()}
            for symbol, digits in known.items():
                if (number := rational_constant(digits, float_digits)) is not None:
                    fixed[symbol] = number
            for symbol, digits in known.items():
                if not fixed and symbol not in tried and len(tried) < _MOST_IDENTIFIED:
                    tried.add(symbol)
                    if (number := closed_form_constant(digits)) is not None:
                        fixed[symbol] = number
            floats = {s: sympy.Float(as_mpf(v), decimal_digits(bits)) for s, v in fitted.items()}
            if not fixed:
                return None if samples.bits is None else form.xreplace(floats)
            form = form.xreplace(fixed)
            start = {s: v for s, v in floats.items() if s not in fixed and form.has(s)}
    return form


def _fitted(ansatz: _Ansatz, samples: Samples, bits: int) -> dict[sympy.Symbol, arb] | None:
    """The constants as balls, by Gauss-Newton steps, or None if the rows cannot be met.

    Each residual is measured in its row's rounding error. Redundant constants are left out.
    """
    count = len(samples)
    balls = samples.rounded_values(ansatz.form.xreplace(ansatz.start), bits)
    tolerances = [
        (ball.rad() + arb(y).rad() + (scale if y == 0 else abs(arb(y))) * arb(2) ** -bits).mid()
        for ball, y, scale in zip(balls, samples.target, samples.scales, strict=True)
    ]
    current = {s: arb(values(v, {}, 1)[0]).mid() for s, v in ansatz.start.items()}
    derivatives = {symbol: ansatz.form.diff(symbol) for symbol in current}

    def weighted(expr: sympy.Expr, less: list[arb]) -> list[arb]:
        columns = {**samples.columns, **{s: [v] * count for s, v in current.items()}}
        rows = zip(values(expr, columns, count), less, tolerances, strict=True)
        return [(arb(v - y) / tolerance).mid() for v, y, tolerance in rows]

    before = None
    for step in range(_MOST_STEPS):
        residuals = arb_mat([weighted(ansatz.form, samples.target)]).transpose()
        error = (residuals.transpose() * residuals)[0, 0].mid()
        # A derivative is undefined where, say, 0**c is constant.
        columns = [weighted(derivative, [arb(0)] * count) for derivative in derivatives.values()]
        jacobian = arb_mat([[v if v.is_finite() else 0 for v in column] for column in columns])
        if not error.is_finite() or (step > 2 and error > count and 2 * error > before):
            return None
        kept = _independent(jacobian * jacobian.transpose())
        if not kept:
            return None
        derivatives = {
            s: derivative for i, (s, derivative) in enumerate(derivatives.items()) if i in kept
        }
        jacobian = arb_mat([jacobian.tolist()[i] for i in kept])
        inverse = _inverse(jacobian * jacobian.transpose())
        change = inverse * (jacobian * residuals)
        for i, symbol in enumerate(derivatives):
            current[symbol] = (current[symbol] - change[i, 0]).mid()
        if error <= count:
            return {
                s: arb(current[s], 2 * inverse[i, i].sqrt().mid())
                for i, s in enumerate(derivatives)
            }
        before = error
    return None


def _independent(gram: arb_mat) -> list[int]:
    """The places of the vectors that are no combination of earlier ones, from their Gram matrix."""
    rows, kept = gram.tolist(), []
    least = arb(2) ** -(flint.ctx.prec * 4 // 5)
    for i, row in enumerate(rows):
        if row[i].mid() > least * gram[i, i].mid():
            kept.append(i)
            for below in rows[i + 1 :]:
                ratio = below[i] / row[i]
                below[:] = [(a - ratio * b).mid() for a, b in zip(below, row, strict=True)]
    return kept


def _inverse(gram: arb_mat) -> arb_mat:
    """The approximate inverse of a Gram matrix, scaled first to a unit diagonal."""
    size = gram.nrows()
    scale = arb_mat(size, size)
    for i in range(size):
        scale[i, i] = gram[i, i].rsqrt().mid()
    return (scale * (scale * gram * scale).solve(scale, algorithm="approx")).mid()
