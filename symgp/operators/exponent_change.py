"""Change the exponent of a factor."""

from __future__ import annotations

import math
from collections.abc import Sequence
from fractions import Fraction

import numpy as np
import sympy

from symgp.bank.host import Host
from symgp.fitting.nodes import PRODUCT
from symgp.operators.context import Context
from symgp.semantics.meter import Event

_FAINT, _STEEP = 0.12, 6
_EXPONENTS = (1, -1, 2, -2, 3, -3, 4, -4, Fraction(1, 2), Fraction(-1, 2), Fraction(3, 2))


def change_exponent(
    parents: Sequence[sympy.Expr], context: Context, rng: np.random.Generator
) -> list[sympy.Expr]:
    """Give a factor another exponent, with its base moved to keep the value and the slope."""
    builder = context.builder
    with np.errstate(all="ignore"):
        host = Host(builder.intern(parents[0]), context.language, context.fitter)
    plan = host.plan
    if not host.is_finite:
        return []
    factors = [s for s in host.sites[1:] if plan.kinds[plan.parents[s]] == PRODUCT]
    sites = [s for s in factors if not _FAINT < abs(plan.numbers[s]) <= _STEEP] or host.sites
    site = sites[int(rng.random() * len(sites))]
    is_factor = site > 0 and plan.kinds[plan.parents[site]] == PRODUCT
    place = host.group(plan.parents[site], [site]) if is_factor else host.place(site)
    old = float(plan.numbers[site]) if is_factor else 1.0
    typical = float(np.sort(host.outputs[site])[len(host.residual) // 2])
    if (
        not 1e-50 < abs(typical) < 1e50
        or (typical < 0 and old % 1)
        or abs(old * math.log(abs(typical))) > 600
    ):
        return []
    children = []
    if not _FAINT < abs(old) <= _STEEP:
        # A power this faint imitates a logarithm, and one this steep an exponential.
        ratio = builder.scale(1 / typical, plan.source(site))
        if abs(old) <= _FAINT:
            limit = builder.add([builder.one, builder.scale(old, builder.apply(sympy.log, ratio))])
        else:
            excess = builder.add([ratio, builder.minus_one])
            limit = builder.apply(sympy.exp, builder.scale(old, excess))
        children.append(place.replaced_by(builder.scale(typical**old, limit)))
    for index in rng.permutation(len(_EXPONENTS))[:3].tolist():
        new = _EXPONENTS[index]
        share = old / float(new)
        base = builder.add(
            [builder.number(1 - share), builder.scale(share / typical, plan.source(site))]
        )
        children.append(place.replaced_by(builder.scale(typical**old, builder.raised(base, new))))
    context.meter.count(Event.EXPONENT_CHANGE)
    return [child.expr for child in children if context.language.allows(child)]
