"""A power series whose coefficients have a rational ratio sums to a hypergeometric function."""

from __future__ import annotations

import math

import sympy
from flint import fmpq, fmpq_poly

from symgp.engine.budget import Budget
from symgp.exact.arithmetic.numbers import to_sympy
from symgp.exact.sequences.laws import Terms, X
from symgp.exact.sequences.polynomials import expanded
from symgp.exact.sequences.recurrences import LinearRecurrence, linear_guesses
from symgp.exact.sequences.stages import SKIPS
from symgp.exact.sequences.verification import gives


def hypergeometric_sum(values: list[fmpq], budget: Budget) -> sympy.Expr | None:
    """The sum as a polynomial plus c x^v pFq(z x^m), by a better-known name if SymPy has one.

    >>> hypergeometric_sum([fmpq(1, n**2) if n else fmpq(0) for n in range(20)], Budget())
    polylog(2, x)
    """
    present = [n for n, value in enumerate(values) if value]
    if len(present) < 4:
        return None
    step = math.gcd(*(n - present[0] for n in present))
    terms, variable = Terms(values[present[0] :: step]), X**step
    for law, _, _ in linear_guesses(terms, SKIPS, budget):
        if isinstance(law, LinearRecurrence) and law.is_hypergeometric:
            *head, first = law.initial.values
            # The ratio of the terms k + 1 and k of the tail.
            bottom, top = (fmpq_poly(list(p))(fmpq_poly([len(head) + 1, 1])) for p in law.left)
            upper, lower = _parameters(top), _parameters(bottom)
            if upper is None or lower is None or not gives(law, terms):
                continue
            z = -to_sympy(top.leading_coefficient() / bottom.leading_coefficient()) * variable
            function = _named(sympy.hyper([*upper, 1], lower, z))
            tail = to_sympy(first) * variable ** len(head) * function
            total = X ** present[0] * (expanded(head, variable) + tail)
            return min(total, sympy.expand_mul(total), key=sympy.count_ops)
    return None


def _parameters(polynomial: fmpq_poly) -> list[sympy.Rational] | None:
    """The negated roots of a polynomial, if all are rational."""
    roots = [-to_sympy(root) for root, times in polynomial.roots() for _ in range(times)]
    return roots if len(roots) == polynomial.degree() else None


def _named(function: sympy.Expr) -> sympy.Expr:
    """The function in elementary terms, if SymPy has a short form that holds on both sides of 0."""
    if not isinstance(function, sympy.hyper) or len(function.ap) > len(function.bq) + 1:
        return function
    named = sympy.hyperexpand(function)
    named = named.replace(sympy.exp_polar, sympy.exp)
    if named.has(sympy.I, sympy.Piecewise) or sympy.count_ops(named) > 40:
        return function
    near = 1 / (8 + 8 * abs(function.argument.subs(X, 1)))
    for point in (near, -near):
        error = (named.subs(X, point).evalf(30) - function.subs(X, point).evalf(30)).evalf()
        if not (error.is_number and error.is_finite and abs(error) < 1e-20):
            return function
    return named
