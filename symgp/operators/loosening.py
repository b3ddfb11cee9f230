"""Give a formula new constants that barely change its values, for a fit to put to use."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import sympy

from symgp.algebra.interning import Interned
from symgp.fitting.nodes import ONE, PRODUCT, SUM
from symgp.fitting.plan import LoosePlan
from symgp.operators.context import Context
from symgp.operators.recipient import Recipient

# Small enough to change nothing, yet not zero, which the canonical form would drop.
_FAINT = 1e-9
# A fit's time grows with its constants, so a move loosens only so many variables and terms.
_MOST_VARIABLES, _MOST_TERMS = 10, 3
# A child of this many nodes is not worth fitting, even though pruning would shrink it.
_LARGEST = 120
# How often a factor is left as it is, so that the children of one parent differ.
_SKIP_RATE = 0.25
# How often a saturated part is a group of terms or factors, and not a subtree.
_GROUP_RATE = 0.4
# A saturation's c starts at this share of the least 1/f. A smaller start would be lost on the rows
# where f is small, and descent shrinks it if need be.
_SATURATION = 0.3


def _some_variables(context: Context, rng: np.random.Generator, usable: np.ndarray) -> list[int]:
    return rng.permutation(np.flatnonzero(usable))[:_MOST_VARIABLES].tolist()


def _admitted(child: Interned) -> list[sympy.Expr]:
    """The child, unless it is huge or constant. The limits apply only once it has been pruned."""
    return [child.expr] if child.size < _LARGEST and child.value is None else []


def free_powers(
    parents: Sequence[sympy.Expr], context: Context, rng: np.random.Generator
) -> list[sympy.Expr]:
    """Multiply one or all of the innermost terms by a free power of every positive variable."""
    builder, symbols = context.builder, context.language.symbols
    plan = LoosePlan(builder.intern(parents[0]), context.language)
    chosen = _some_variables(context, rng, context.data.columns.min(axis=1) > 0)
    powers = [builder.raised(builder.intern(symbols[i]), _FAINT) for i in chosen]
    sites = [s for s in range(1, len(plan.kinds)) if plan.kinds[plan.parents[s]] == SUM]
    sites = [s for s in sites if plan.given_numbers[s] != 0]
    if not sites or not powers:
        return []
    changes = {}
    for site in rng.permutation(sites)[: 1 + int(rng.random() * _MOST_TERMS)].tolist():
        changes[site] = lambda part: builder.mul([part, *powers])
    return _admitted(plan.with_changes(changes))


def free_sum(
    parents: Sequence[sympy.Expr], context: Context, rng: np.random.Generator
) -> list[sympy.Expr]:
    """Add a free multiple of every variable at one site."""
    builder, symbols = context.builder, context.language.symbols
    plan = LoosePlan(builder.intern(parents[0]), context.language)
    sites = [s for s, kind in enumerate(plan.kinds) if s == 0 or plan.kinds[plan.parents[s]] != SUM]
    site = sites[int(rng.random() * len(sites))]
    sizes = np.abs(context.data.columns).max(axis=1)
    with np.errstate(all="ignore"):
        faint = _FAINT * float(np.abs(context.fitter.linearise(plan).outputs[site]).max())
    terms = [
        builder.scale(faint / float(sizes[i]), builder.intern(symbols[i]))
        for i in _some_variables(context, rng, sizes > 0)
    ]
    return _admitted(plan.with_node(site, builder.add([plan.source(site), *terms])))


def free_factors(
    parents: Sequence[sympy.Expr], context: Context, rng: np.random.Generator
) -> list[sympy.Expr]:
    """Give the factors of products an offset each, or let exponents vary."""
    builder = context.builder
    plan = LoosePlan(builder.intern(parents[0]), context.language)
    outputs = context.fitter.linearise(plan).outputs

    def shifted(part: Interned, offset: Interned) -> Interned:
        return builder.add([part, offset])

    changes: dict[int, Callable[[Interned], Interned]] = {}
    adds_offsets = rng.random() < 0.5
    for site in range(1, len(plan.kinds)):
        kind, above = plan.kinds[site], plan.kinds[plan.parents[site]]
        is_argument = above >= 0
        if kind in (ONE, PRODUCT) or is_argument or rng.random() < _SKIP_RATE:
            continue
        if adds_offsets and above == PRODUCT and kind != SUM:
            offset = builder.number(_FAINT * float(np.abs(outputs[site]).max()))
            changes[site] = partial(shifted, offset=offset)
        elif not adds_offsets and outputs[site].min() > 0:
            changes[site] = lambda part: builder.raised(part, 1 + _FAINT)
    return _admitted(plan.with_changes(changes)) if changes else []


@np.errstate(all="ignore")
def saturate(
    parents: Sequence[sympy.Expr], context: Context, rng: np.random.Generator
) -> list[sympy.Expr]:
    """Turn a part f into 1/(1/f + c), which levels off or blows up where f is large."""
    builder = context.builder
    recipient = Recipient(builder.intern(parents[0]), context.language, context.fitter)
    group = recipient.random_group(rng) if rng.random() < _GROUP_RATE else None
    region = group or recipient.region(recipient.sites[int(rng.random() * len(recipient.sites))])
    offset = float(rng.choice([-_SATURATION, _SATURATION]) / np.abs(region.outputs).max())
    reciprocal = builder.add([builder.raised(region.expression, -1), builder.number(offset)])
    children = _admitted(region.replaced_by(builder.raised(reciprocal, -1)))
    if children and context.language.allows(builder.intern(children[0])):
        return children + free_powers(children, context, rng)
    return []
