"""From a shape found in doubles to a formula whose constants are right at full precision."""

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
from symgp.exact.arithmetic.balls import as_mpf, midpoint, values
from symgp.exact.arithmetic.null_space import exponents, monomial
from symgp.exact.arithmetic.numbers import log2, to_sympy
from symgp.exact.arithmetic.samples import Samples
from symgp.exact.effort import Effort
from symgp.exact.numbers.digits import Digits
from symgp.exact.numbers.number_stages import explanations

_MOST_STEPS = 14
_MOST_CONSTANTS = 30
_MOST_IDENTIFIED = 5
_EFFORT_A_CONSTANT = 0.35
_CHANCE = Fraction(1, 10**7)
_SHORT_DECIMAL = 10


class _Model(NamedTuple):
    """A formula with a symbol for each constant, and the constants' starting values."""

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
        digits = _digits(samples.bits)
        return shape.xreplace(
            {f: sympy.Float(str(_decimal(f)), digits) for f in shape.atoms(sympy.Float)}
        )
    spare = 3 if samples.bits is None else 1
    for model in _models(shape, list(samples.columns)):
        if 0 < len(model.start) <= min(len(samples) - spare, _MOST_CONSTANTS):
            formula = _solved(model, samples.at(range(min(len(samples), 3 * len(model.start) + 8))))
            if formula is not None and samples.agreement(formula) is not None:
                return formula
    return None


def with_exact_decimals(expr: sympy.Expr) -> sympy.Expr:
    """Each Float as the decimal that it prints as."""
    return expr.xreplace({f: to_sympy(Fraction(_decimal(f))) for f in expr.atoms(sympy.Float)})


def _decimal(number: sympy.Float) -> Decimal:
    is_double = number._prec <= 53 and math.isfinite(float(number))
    return Decimal(repr(float(number))).normalize() if is_double else Decimal(str(number))


def _digits(bits: int) -> int:
    return math.ceil(bits * math.log10(2))


def _models(shape: sympy.Expr, symbols: list[sympy.Symbol]) -> Iterator[_Model]:
    """With ever more freedom: the floats, then every coefficient, then a polynomial besides."""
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
    yield _Model(shape.xreplace({f: free(f) for f in floats}), dict(start))
    start.clear()
    form = with_free_coefficients(shape)
    # Where constants are redundant the later ones are held, and those should be exact.
    start = dict(sorted(start.items(), key=lambda pair: not pair[1].has(sympy.Float)))
    yield _Model(form, dict(start))
    powers = exponents(len(symbols), 15)
    for low, high in ((0, 0), (1, 1), (2, 3)):
        added = (monomial(symbols, p) for p in powers if low <= sum(p) <= high)
        form += sympy.Add(*(free(sympy.S.Zero) * term for term in added))
        yield _Model(form, dict(start))


def _solved(model: _Model, samples: Samples) -> sympy.Expr | None:
    """Fix the constants that are plain, refit the others, and so on."""
    bits = samples.bits or 3 * samples.height + 200
    form, start = model
    tried: set[sympy.Symbol] = set()
    with flint.ctx.workprec(2 * bits + 100):
        while start:
            if (fitted := _fitted(_Model(form, start), samples, bits)) is None:
                return None
            fixed = {s: with_exact_decimals(v) for s, v in start.items() if s not in fitted}
            for symbol, ball in fitted.items():
                if (number := _rational(ball, samples.bits)) is not None:
                    fixed[symbol] = number
            for symbol, ball in fitted.items():
                if not fixed and symbol not in tried and len(tried) < _MOST_IDENTIFIED:
                    tried.add(symbol)
                    for number in _identified(ball):
                        fixed[symbol] = number
            floats = {s: sympy.Float(as_mpf(v), _digits(bits)) for s, v in fitted.items()}
            if not fixed:
                return None if samples.bits is None else form.xreplace(floats)
            form = form.xreplace(fixed)
            start = {s: v for s, v in floats.items() if s not in fixed and form.has(s)}
    return form


def _fitted(model: _Model, samples: Samples, bits: int) -> dict[sympy.Symbol, arb] | None:
    """By Gauss-Newton steps; redundant constants are left out. None if the rows cannot be met."""
    count = len(samples)
    balls = samples.rounded_values(model.form.xreplace(model.start), bits)
    tolerances = [
        (ball.rad() + arb(y).rad() + (scale if y == 0 else abs(arb(y))) * arb(2) ** -bits).mid()
        for ball, y, scale in zip(balls, samples.target, samples.scales, strict=True)
    ]
    current = {s: arb(values(v, {}, 1)[0]).mid() for s, v in model.start.items()}
    slopes = {symbol: model.form.diff(symbol) for symbol in current}

    def weighted(expr: sympy.Expr, less: list[arb]) -> list[arb]:
        columns = {**samples.columns, **{s: [v] * count for s, v in current.items()}}
        rows = zip(values(expr, columns, count), less, tolerances, strict=True)
        return [(arb(v - y) / tolerance).mid() for v, y, tolerance in rows]

    before = None
    for step in range(_MOST_STEPS):
        misses = arb_mat([weighted(model.form, samples.target)]).transpose()
        error = (misses.transpose() * misses)[0, 0].mid()
        # A slope is undefined where, say, 0**c is constant.
        columns = [weighted(slope, [arb(0)] * count) for slope in slopes.values()]
        jacobian = arb_mat([[v if v.is_finite() else 0 for v in column] for column in columns])
        if not error.is_finite() or (step > 2 and error > count and 2 * error > before):
            return None
        kept = _independent(jacobian * jacobian.transpose())
        if not kept:
            return None
        slopes = {s: slope for i, (s, slope) in enumerate(slopes.items()) if i in kept}
        jacobian = arb_mat([jacobian.tolist()[i] for i in kept])
        inverse = _inverse(jacobian * jacobian.transpose())
        change = inverse * (jacobian * misses)
        for i, symbol in enumerate(slopes):
            current[symbol] = (current[symbol] - change[i, 0]).mid()
        if error <= count:
            return {
                s: arb(current[s], 2 * inverse[i, i].sqrt().mid()) for i, s in enumerate(slopes)
            }
        before = error
    return None


def _independent(gram: arb_mat) -> list[int]:
    """The columns that are no combination of those before them."""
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
    size = gram.nrows()
    scale = arb_mat(size, size)
    for i in range(size):
        scale[i, i] = gram[i, i].rsqrt().mid()
    return (scale * (scale * gram * scale).solve(scale, algorithm="approx")).mid()


def _rational(ball: arb, bits: int | None) -> sympy.Expr | None:
    """Zero, or a fraction or decimal that is far shorter than chance would put in the ball."""
    centre, radius = midpoint(ball), midpoint(ball.rad())
    if abs(centre) <= radius:
        return sympy.S.Zero
    near = None
    if largest := math.isqrt(int(_CHANCE / radius)):
        near = centre.limit_denominator(largest)
        near = near if abs(near - centre) <= radius else None
    if near is not None and (bits is None or near.denominator <= 100):
        return to_sympy(near)
    place = Fraction(10) ** math.ceil(log2(radius / _CHANCE) * math.log10(2))
    if abs((decimal := round(centre / place) * place) - centre) <= radius:
        return to_sympy(decimal) if bits is None else sympy.Float(to_sympy(decimal), _digits(bits))
    return None if near is None else to_sympy(near)


def _identified(ball: arb) -> list[sympy.Expr]:
    centre = midpoint(ball)
    radius = max(midpoint(ball.rad()), abs(centre) / 10**100)
    digits = Digits(centre, radius, _digits(int(log2(centre / radius))))
    found = (e.expression for e in explanations(digits, None, Effort(_EFFORT_A_CONSTANT)))
    return [number for number in found if not number.has(sympy.CRootOf)]
