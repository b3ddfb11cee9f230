"""A move of the default search that changes the exponent of a factor."""

from __future__ import annotations

import math
from collections.abc import Sequence
from fractions import Fraction

import numpy as np
import sympy

from symgp.algebra.canonical import Builder
from symgp.algebra.interning import Interned
from symgp.algebra.meter import Event
from symgp.operators.context import Context
from symgp.operators.recipient import Recipient

# A power this faint imitates a logarithm, and one steeper than this an exponential.
_FAINT, _STEEP = 0.12, 6
# The exponents that formulas commonly have. Each mating tries a few of them.
_EXPONENTS = (1, -1, 2, -2, 3, -3, 4, -4, Fraction(1, 2), Fraction(-1, 2), Fraction(3, 2))
_TRIED = 3
# A base between these, and a power whose logarithm is below this, stay well within doubles.
_SMALLEST_BASE, _LARGEST_BASE, _LARGEST_LOGARITHM = 1e-50, 1e50, 600


def change_exponent(
    parents: Sequence[sympy.Expr], context: Context, rng: np.random.Generator
) -> list[sympy.Expr]:
    """Give a factor another exponent, with its base moved to keep the value and the slope.

    Both are kept at the base's median. A factor with an extreme exponent is chosen if there is one,
    and is also replaced by the function that it imitates.
    """
    builder = context.builder
    with np.errstate(all="ignore"):
        recipient = Recipient(builder.intern(parents[0]), context.language, context.fitter)
    if not recipient.is_finite:
        return []
    plan = recipient.plan
    factors = filter(recipient.is_factor, recipient.sites)
    sites = [site for site in factors if _is_extreme(plan.numbers[site])] or recipient.sites
    site = sites[int(rng.random() * len(sites))]
    region, old = recipient.as_power(site)
    median = float(np.sort(recipient.outputs[site])[len(recipient.residual) // 2])
    if not _can_raise(median, old):
        return []
    base, forms = plan.source(site), []
    if _is_extreme(old):
        forms.append(_imitated(builder, builder.scale(1 / median, base), old))
    for index in rng.permutation(len(_EXPONENTS))[:_TRIED].tolist():
        new = _EXPONENTS[index]
        share = old / float(new)
        moved = builder.add([builder.number(1 - share), builder.scale(share / median, base)])
        forms.append(builder.raised(moved, new))
    children = [region.replaced_by(builder.scale(median**old, form)) for form in forms]
    context.meter.count(Event.EXPONENT_CHANGE)
    return [child.expr for child in children if context.language.allows(child)]


def _is_extreme(exponent: float) -> bool:
    return not _FAINT < abs(exponent) <= _STEEP


def _can_raise(base: float, exponent: float) -> bool:
    """Whether the power is a real number of a manageable size."""
    if not _SMALLEST_BASE < abs(base) < _LARGEST_BASE or (base < 0 and exponent % 1):
        return False
    return abs(exponent * math.log(abs(base))) <= _LARGEST_LOGARITHM


def _imitated(builder: Builder, ratio: Interned, exponent: float) -> Interned:
    """What r**p is like near r = 1: 1 + p*log(r) for a faint p, exp(p*(r - 1)) for a steep one."""
    if abs(exponent) <= _FAINT:
        return builder.add([builder.one, builder.scale(exponent, builder.apply(sympy.log, ratio))])
    excess = builder.add([ratio, builder.minus_one])
    return builder.apply(sympy.exp, builder.scale(exponent, excess))
