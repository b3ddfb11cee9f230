"""Recurrences with constant coefficients, and those of first order, have closed forms."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import product

import sympy
from flint import fmpq, fmpq_poly

from symgp.exact.arithmetic.null_space import combination
from symgp.exact.arithmetic.numbers import to_sympy
from symgp.exact.sequences.laws import K, N, Terms
from symgp.exact.sequences.polynomials import expanded, quotient

# Past these, a closed form would hold hundreds of factors or enormous constants.
_MAX_SHIFT = 200
_MAX_INDEX = 2000
_ONE = fmpq_poly([1])

# A product is the power of each monic polynomial in it, given by its lower coefficients.
Factors = Counter[tuple[fmpq, ...]]


def exponential_sum(denominator: fmpq_poly, initial: Terms) -> sympy.Expr | None:
    """The coefficients of a rational function with this denominator, if square roots will do.

    >>> exponential_sum(fmpq_poly([1, -3, 2]), Terms([fmpq(0), fmpq(1)]))
    2**n - 1
    """
    factors = fmpq_poly(denominator.coeffs()[::-1]).factor()[1]
    if any(factor.degree() > 2 for factor, _ in factors) or abs(initial.start) > _MAX_INDEX:
        return None
    modes = [
        (form, values, multiplicity)
        for factor, multiplicity in factors
        for form, values in _modes(factor / factor.leading_coefficient(), initial.indices)
    ]
    columns = [
        [value * n**power for n, value in zip(initial.indices, values, strict=True)]
        for _, values, multiplicity in modes
        for power in range(multiplicity)
    ]
    if (found := combination(columns, initial.values)) is None:
        return None
    coefficients = iter(found.coefficients)
    weights: dict[sympy.Expr, sympy.Expr] = {}
    for form, _, multiplicity in modes:
        weight = quotient(fmpq_poly([next(coefficients) for _ in range(multiplicity)]), _ONE, N)
        for scale, wave in form:
            weights[wave] = weights.get(wave, 0) + scale * weight
    return sympy.Add(*(_absorbed(weight * wave) for wave, weight in weights.items()))


def _modes(
    factor: fmpq_poly, indices: range
) -> Iterator[tuple[list[tuple[sympy.Expr, sympy.Expr]], list[fmpq]]]:
    """Yield the rational solutions for one factor, each as a sum of scaled waves and as values.

    For the roots r and s of a quadratic they are r^n + s^n and (r^n - s^n)/(r - s).
    """
    if factor.degree() == 1:
        yield [(sympy.S.One, to_sympy(-factor[0]) ** N)], [(-factor[0]) ** n for n in indices]
        return
    trace, norm = -factor[1], factor[0]
    # r^n = c + u r, where u is the second solution.
    powers = [_power_modulo(n, factor) for n in indices]
    sums, differences = [2 * p[0] + trace * p[1] for p in powers], [p[1] for p in powers]
    discriminant = to_sympy(trace**2 - 4 * norm)
    gap = sympy.sqrt(abs(discriminant))
    if discriminant > 0:
        r, s = (((to_sympy(trace) + sign * gap) / 2) ** N for sign in (1, -1))
        yield [(sympy.S.One, r), (sympy.S.One, s)], sums
        yield [(1 / gap, r), (-1 / gap, s)], differences
    else:
        modulus = sympy.sqrt(to_sympy(norm))
        angle = N * sympy.acos(to_sympy(trace) / (2 * modulus))
        yield [(sympy.Integer(2), modulus**N * sympy.cos(angle))], sums
        yield [(2 / gap, modulus**N * sympy.sin(angle))], differences


def _power_modulo(n: int, quadratic: fmpq_poly) -> fmpq_poly:
    """The remainder of x**n by a monic quadratic, also for negative n."""
    base = fmpq_poly([0, 1]) if n >= 0 else fmpq_poly([quadratic[1], 1]) / -quadratic[0]
    return base ** abs(n) % quadratic


def _absorbed(term: sympy.Expr) -> sympy.Expr:
    """The term with a constant factor taken into its power, as 2^(n + 1) for 2*2^n."""
    constant, rest = term.as_coeff_Mul()
    for factor in sympy.Mul.make_args(rest):
        if factor.is_Pow and factor.exp == N and factor.base.is_Integer and factor.base > 1:
            for shift in (1, -1, 2, -2, 3, -3):
                if abs(constant) == factor.base**shift:
                    return sympy.sign(constant) * (rest / factor) * factor.base ** (N + shift)
    return term


def hypergeometric_term(top: fmpq_poly, bottom: fmpq_poly, initial: Terms) -> sympy.Expr:
    """The solution of a(n) = top(n)/bottom(n) a(n - 1), in factorials and binomials if it can be.

    >>> hypergeometric_term(fmpq_poly([-2, 4]), fmpq_poly([1, 1]), Terms([fmpq(1)]))
    binomial(2*n, n)/(n + 1)
    """
    first, value = initial.start, initial.values[0]
    # A factor r - k ends the sequence, as it does binomial(r - 1, k).
    ends = [int(r.p) for r, times in top.roots() if r.q == 1 and r > first for _ in range(times)]
    endless = top
    for end in ends:
        endless = endless // fmpq_poly([end, -1]) * fmpq_poly([0, 1])
    shape = None if abs(first) > _MAX_INDEX else _shape(endless, bottom)
    if shape is not None:
        shape *= sympy.Mul(*(sympy.binomial(end - 1, N) for end in ends))
        n, later = first, value
        for n in range(first + 1, min([max(first, 0) + 12, *ends])):
            later *= top(n) / bottom(n)
        if (there := shape.subs(N, n)).is_Rational and there:
            return _absorbed(to_sympy(later) / there * shape)
    return to_sympy(value) * sympy.Product(quotient(top, bottom, K), (K, first + 1, N))


def _shape(top: fmpq_poly, bottom: fmpq_poly) -> sympy.Expr | None:
    """The product of top(k)/bottom(k) up to k = n, apart from a constant factor.

    Each factor is f(k + s) for a standard f and an integer s. Its product is that of f, times a
    rational function. Those of k, k - 1/q, ..., k - (q - 1)/q together make (q n)!/q^(q n).
    """
    base = top.leading_coefficient() / bottom.leading_coefficient()
    standard: Factors = Counter()
    rest: Factors = Counter()
    for polynomial, sign in ((top, 1), (bottom, -1)):
        for factor, power in polynomial.factor()[1]:
            factor /= factor.leading_coefficient()
            shift = int((factor[factor.degree() - 1] / factor.degree()).ceil())
            if abs(shift) > _MAX_SHIFT:
                return None
            standard[_moved(factor, -shift)] += sign * power
            for i, direction in _steps(shift):
                rest[_moved(factor, i - shift)] += sign * power * direction
    if any(power and len(factor) > 1 for factor, power in standard.items()):
        return None
    factorials: Counter[int] = Counter()
    for q in range(12, 0, -1):
        powers = {standard[(fmpq(-j, q),)] for j in range(q) if math.gcd(j, q) == 1}
        if len(powers) == 1 and (power := powers.pop()):
            factorials[q] = power
            base /= fmpq(q) ** (q * power)
            standard.subtract({(fmpq(-j, q),): power for j in range(q)})
    parts = [sympy.rf(to_sympy(1 + f[0]), N) ** power for f, power in standard.items() if power]
    parts += _binomials(factorials, rest)
    for q, power in factorials.items():
        if power:
            roots = [f[0] * q for f in rest if len(f) == 1 and (f[0] * q).q == 1]
            shifts = sorted({0, *(int(root.p) - less for root in roots for less in (0, 1))})
            (shift,) = _take(rest, [q], [power], [(s,) for s in shifts])
            parts.append(sympy.factorial(q * N + shift) ** power)
    for factor, power in rest.items():
        parts.append(expanded(fmpq_poly([*factor, 1]).numer(), N) ** power)
    growth = [sympy.Integer(p) ** N for p in (abs(int(base.p)), -1 if base < 0 else 1)]
    return sympy.Mul(*parts, *growth) / sympy.Integer(int(base.q)) ** N


def _binomials(factorials: Counter[int], rest: Factors) -> Iterator[sympy.Expr]:
    """Take (q n)!/((r n)! (s n)!) with q = r + s out of the factorials."""
    for q, r in product(range(12, 1, -1), range(1, 7)):
        s, sign = q - r, 1 if factorials[q] > 0 else -1
        below = min(-sign * factorials[r], -sign * factorials[s]) // (2 if r == s else 1)
        if r <= s and (power := sign * min(abs(factorials[q]), max(below, 0))):
            powers = [power, -power, -power]
            for multiple, taken in zip((q, r, s), powers, strict=True):
                factorials[multiple] -= taken
            shifts = [(a, b, a - b) for a in range(-4, 7) for b in range(-3, 4)]
            a, b, _ = _take(rest, [q, r, s], powers, shifts)
            yield sympy.binomial(q * N + a, r * N + b) ** power


def _take(
    rest: Factors, multiples: list[int], powers: list[int], choices: Iterable[tuple[int, ...]]
) -> tuple[int, ...]:
    """Shift factorials (q n)! to (q n + s)! so that the fewest linear factors are left over."""

    def absorbed(shifts: tuple[int, ...]) -> Factors:
        factors: Factors = Counter()
        for q, power, shift in zip(multiples, powers, shifts, strict=True):
            for i, direction in _steps(shift):
                factors[(fmpq(i, q),)] += power * direction
        return factors

    def clutter(shifts: tuple[int, ...]) -> float:
        change = sum(abs(rest[f] - power) - abs(rest[f]) for f, power in absorbed(shifts).items())
        return change + sum(0.1 * bool(s) + 0.05 * abs(s) for s in shifts)

    best = min(choices, key=clutter)
    rest.subtract(absorbed(best))
    return best


def _steps(shift: int) -> list[tuple[int, int]]:
    """The factors f(n + i), with their powers, by which a product up to n + shift differs."""
    return [(i, 1) for i in range(1, shift + 1)] + [(i, -1) for i in range(shift + 1, 1)]


def _moved(monic: fmpq_poly, shift: int) -> tuple[fmpq, ...]:
    """The lower coefficients of monic(k + shift)."""
    return tuple(monic(fmpq_poly([shift, 1])).coeffs()[:-1])
