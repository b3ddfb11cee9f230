"""A constant that was fitted to many digits is recognised by the same means as a user's number.

A formula has several constants, and fixing one sharpens the others. So the quick test for a
rational number and the search for any closed form are offered apart.
"""

from __future__ import annotations

from fractions import Fraction

import sympy

from symgp.engine.budget import Budget
from symgp.exact.arithmetic.numbers import to_sympy
from symgp.exact.numbers.digits import Digits
from symgp.exact.numbers.rationals import short_decimal, short_fraction
from symgp.exact.numbers.stages import explanations

# Every constant is tested again after each refit, so one test must seldom pass by chance.
_CHANCE = Fraction(1, 10**7)
# On rounded data, 37/100 is shown as a fraction and 371/1000 as a decimal.
_LARGEST_PLAIN_DENOMINATOR = 100
# The search for one closed form has this much work, in priced seconds, and uses so many bits.
_WORK = 0.35
_SEARCHED_BITS = 332


def rational_constant(digits: Digits, float_digits: int | None) -> sympy.Expr | None:
    """Zero, or a fraction or decimal that is far shorter than chance would offer; or None.

    A decimal is a Float with `float_digits` digits, or a fraction if that is None.
    """
    if Fraction(0) in digits:
        return sympy.S.Zero
    fraction = short_fraction(digits, _CHANCE)
    if fraction is not None and (
        float_digits is None or fraction.denominator <= _LARGEST_PLAIN_DENOMINATOR
    ):
        return to_sympy(fraction)
    if (decimal := short_decimal(digits, _CHANCE)) is not None:
        number = to_sympy(decimal)
        return number if float_digits is None else sympy.Float(number, float_digits)
    return None if fraction is None else to_sympy(fraction)


def closed_form_constant(digits: Digits) -> sympy.Expr | None:
    """The best explanation of the digits that is more than the root of a polynomial, or None."""
    best = None
    for found in explanations(digits.shortened(_SEARCHED_BITS), None, Budget(max_work=_WORK)):
        if not found.expression.has(sympy.CRootOf):
            best = found.expression
    return best
