"""A move of the default search that takes a part out of a formula."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import sympy

from symgp.algebra.meter import Event
from symgp.fitting.nodes import ONE
from symgp.fitting.plan import LoosePlan
from symgp.operators.context import Context

_CHILDREN = 2
# The scale of the noise on the logarithm of a site's loss, so that a parent's children vary.
_LUCK = 2


def trim(
    parents: Sequence[sympy.Expr], context: Context, rng: np.random.Generator
) -> list[sympy.Expr]:
    """Replace the subtrees that matter least by their means, weighted by impact."""
    builder = context.builder
    plan = LoosePlan(builder.intern(parents[0]), context.language)
    sites = [site for site in range(1, len(plan.kinds)) if plan.kinds[site] != ONE]
    values = context.fitter.linearise(plan)
    with np.errstate(all="ignore"):
        outputs, weights = values.outputs[sites], values.impacts[sites] ** 2
        means = (weights * outputs).sum(axis=1) / weights.sum(axis=1)
        losses = (weights * (outputs - means[:, None]) ** 2).sum(axis=1)
        ranks = np.log(losses) - _LUCK * rng.gumbel(size=len(sites))
    order = np.argsort(ranks)[:_CHILDREN].tolist()
    context.meter.count(Event.TRIM)
    children = [plan.with_node(sites[i], builder.number(float(means[i]))) for i in order]
    return [child.expr for child in children if context.language.allows(child)]
