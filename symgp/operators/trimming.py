"""The moves of the default search that make a formula smaller and keep its values close."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import sympy

from symgp.algebra.meter import Event
from symgp.fitting.nodes import ONE
from symgp.fitting.plan import LoosePlan
from symgp.operators.context import Context
from symgp.operators.recipient import Recipient

_CHILDREN, _UNWRAPPED_CHILDREN = 2, 3
# The scale of the noise on the logarithm of a site's loss, so that a parent's children vary.
_LUCK = 2
# Unwrapping saves at least so many nodes, and each counts this much against the log of its loss.
_LEAST_SAVING, _WORTH_OF_NODE = 3, 0.3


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


def unwrap(
    parents: Sequence[sympy.Expr], context: Context, rng: np.random.Generator
) -> list[sympy.Expr]:
    """Replace a subtree by a line in a smaller one that varies with it where it has impact.

    That removes a function which barely bends, or turns an imitation of another part into a copy.
    """
    builder = context.builder
    with np.errstate(all="ignore"):
        recipient = Recipient(builder.intern(parents[0]), context.language, context.fitter)
        plan, sites = recipient.plan, recipient.sites
        slopes, offsets, losses = _lines(recipient.outputs[sites], recipient.impacts[sites] ** 2)
        sizes = np.array([plan.ends[site] - site for site in sites])
        savings = sizes[:, None] - sizes
        outer, inner = np.nonzero((savings >= _LEAST_SAVING) & np.isfinite(slopes + offsets))
        errors = losses[outer, inner] + recipient.residual @ recipient.residual
        ranks = np.log(errors) - _WORTH_OF_NODE * savings[outer, inner]
        order = np.argsort(ranks - _LUCK * rng.gumbel(size=len(ranks)))[:_UNWRAPPED_CHILDREN]
    context.meter.count(Event.GRAFT, 1, len(sites) * recipient.outputs.size)
    children = []
    for i, j in zip(outer[order].tolist(), inner[order].tolist(), strict=True):
        terms = [(builder.one, float(offsets[i, j])), (plan.source(sites[j]), float(slopes[i, j]))]
        children.append(plan.with_node(sites[i], builder.combination(terms)))
    return [child.expr for child in children if context.language.allows(child)]


def _lines(outputs: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The slopes, offsets and losses at [i, j] of output i as a line in j, under i's weights."""
    totals = weights.sum(axis=1, keepdims=True)
    means = weights @ outputs.T / totals
    centred = outputs - means.diagonal()[:, None]
    covariances = (weights * centred) @ outputs.T
    slopes = covariances / (weights @ (outputs**2).T - totals * means**2)
    losses = (weights * centred**2).sum(axis=1, keepdims=True) - slopes * covariances
    return slopes, means.diagonal()[:, None] - slopes * means, np.maximum(losses, 0)
