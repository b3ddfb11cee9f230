"""A number's digits may show that it is a fraction or a decimal, which is far quicker to test.

Each function takes the largest `chance` that is acceptable: the probability that an interval as
wide as that of the digits, around a random number, holds a number as short as the one returned.
"""

from __future__ import annotations

import math
from fractions import Fraction

from symgp.exact.arithmetic.numbers import log2
from symgp.exact.numbers.digits import Digits


def short_fraction(digits: Digits, chance: Fraction) -> Fraction | None:
    """The fraction that has these digits, by continued fractions, or None.

    A unit interval holds fewer than q**2 fractions with denominators up to q, which bounds q.

    >>> short_fraction(Digits.read("0.285714285714"), Fraction(1, 10**7))
    Fraction(2, 7)
    >>> print(short_fraction(Digits.read("0.285714"), Fraction(1, 10**7)))
    None
    """
    largest_denominator = math.isqrt(int(chance / digits.radius))
    if not largest_denominator:
        return None
    nearest = digits.centre.limit_denominator(largest_denominator)
    return nearest if nearest in digits else None


def short_decimal(digits: Digits, chance: Fraction) -> Fraction | None:
    """The decimal that these digits pad with a long run of zeros or nines, or None.

    >>> short_decimal(Digits.read("1.2345699999999999"), Fraction(1, 10**7))
    Fraction(123457, 100000)
    """
    last_place = Fraction(10) ** math.ceil(log2(digits.radius / chance) * math.log10(2))
    nearest = round(digits.centre / last_place) * last_place
    return nearest if nearest in digits else None
