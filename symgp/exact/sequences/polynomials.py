"""FLINT's polynomials and their quotients are written here as SymPy expressions."""

from __future__ import annotations

from collections.abc import Sequence

import sympy
from flint import fmpq, fmpq_poly

from symgp.exact.arithmetic.numbers import to_sympy
from symgp.exact.sequences.laws import X


def expanded(coefficients: fmpq_poly | Sequence[fmpq], variable: sympy.Expr) -> sympy.Expr:
    """The polynomial with these coefficients, the constant term first."""
    terms = enumerate(fmpq_poly(coefficients).coeffs())
    return sympy.Add(*(to_sympy(c) * variable**power for power, c in terms if c))


def quotient(top: fmpq_poly, bottom: fmpq_poly, variable: sympy.Symbol) -> sympy.Expr:
    """A rational function in lowest terms, factored where that is no longer.

    >>> quotient(fmpq_poly([0, 1, 1]), fmpq_poly([2]), sympy.Symbol("n"))
    n*(n + 1)/2
    """
    if top == 0:
        return sympy.S.Zero
    common = top.gcd(bottom)
    (above, tops), (below, bottoms) = (_factored(p // common, variable) for p in (top, bottom))
    return sympy.Mul(to_sympy(above / below), *tops, *(1 / factor for factor in bottoms))


def _factored(polynomial: fmpq_poly, variable: sympy.Symbol) -> tuple[fmpq, list[sympy.Expr]]:
    """A polynomial's constant factor, and its other factors or their product if that is shorter."""
    factors, whole = [], fmpq_poly([1])
    for factor, power in polynomial.factor()[1]:
        # A series is written from its constant term, a polynomial in n from its leading one.
        factor = -factor if variable == X and factor[0] < 0 else factor
        factors.append(expanded(factor, variable) ** power)
        whole *= factor**power
    plain = [expanded(whole, variable)]
    is_shorter = sympy.count_ops(plain) + 1 < sympy.count_ops(factors)
    return (polynomial // whole)[0], plain if is_shorter else factors
