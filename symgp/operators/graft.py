"""The impact-guided graft: choose the donor to fit its context.

With per-row impact a at a site whose output is v, adding c*f there changes the formula's output by
about c*a*f, multiplying by 1 + c*f or by f**c changes it by c*a*v*f or c*a*v*log|f|, and replacing
v changes it by a*(c*f - v). Each is linear in c, so all donors are scored at once.

Donors are the bank's entries, the parent's own parts, and functions of both with scanned inner
constants. The children's constants are starting values for a fit.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import sympy

from symgp.algebra.canonical import Builder
from symgp.algebra.interning import Interned
from symgp.algebra.meter import Event
from symgp.bank.expression_table import ExpressionTable, in_order
from symgp.bank.screening import DonorScreen
from symgp.fitting.nodes import PRODUCT, SUM
from symgp.operators.context import Context
from symgp.operators.recipient import Recipient, Region

# What a unit of cost, and chance, count against the log-odds of the error that a donor leaves.
_COST_HANDICAP = 0.15
_LUCK = 0.2
# How often only the root's coefficients are trusted to adjust; far from a fit, the others do not.
_RIGID_RATE = 0.3
# How often the shapes are of the parent's own parts, and not of the bank's entries.
_OWN_SHAPES_RATE = 0.3
# At most this many subtrees are offered as the parent's own parts, and often the whole region too.
_OWN_PARTS, _WHOLE_REGION_RATE = 4, 0.7
# A part that the parent already has costs less for each node than one of the bank's entries.
_OWN_COST_PER_NODE = 0.4
# How often the region is a group of terms or factors, and not a subtree.
_GROUP_RATE, _GROUP_RATE_IN_REPLACING = 0.15, 0.3
# How often an added donor is multiplied by a variable; as often, it is by a part of the parent.
_COFACTOR_RATE = 0.15
# To first order, 1 + d, 1/(1 - d) and exp(d) are the same factor, so each gets a share.
_QUOTIENT_RATE, _EXPONENTIAL_RATE = 0.2, 0.1
# How often a factor is a power of the donor. The first-order exponent can be wild, so it is capped.
_POWER_RATE, _LARGEST_EXPONENT = 0.5, 6
# How often the shapes of a core are of its reciprocal, if it is compound and if it is a variable.
_RECIPROCAL_RATE, _RECIPROCAL_RATE_OF_VARIABLE = 0.5, 0.2
# The reciprocal of one of these is of the same kind, so it makes a formula no more complex.
_INVERTIBLE = (sympy.Mul, sympy.Pow, sympy.exp)


class _ChosenDonor(NamedTuple):
    """This is a donor from a table, and the line in it that best explains the residual."""

    table: ExpressionTable
    donor: Interned
    slope: float
    offset: float

    def line(self, builder: Builder, start: float = 0.0, sign: int = 1) -> Interned:
        """The expression start + sign*(offset + slope*donor)."""
        constant = start + sign * self.offset
        return builder.combination([(builder.one, constant), (self.donor, sign * self.slope)])


@dataclass(frozen=True)
class _Graft:
    """A graft looks at one random region, and makes a child for each of the best few donors."""

    children: int = 5

    def __call__(
        self, parents: Sequence[sympy.Expr], context: Context, rng: np.random.Generator
    ) -> list[sympy.Expr]:
        parent = context.builder.intern(parents[0])
        with np.errstate(all="ignore"):
            recipient = Recipient(parent, context.language, context.fitter)
            children = list(self._graft(recipient, context, rng)) if recipient.is_finite else []
        return [child.expr for child in children if context.language.allows(child)]

    def _graft(
        self, recipient: Recipient, context: Context, rng: np.random.Generator
    ) -> Iterator[Interned]:
        raise NotImplementedError

    def _choose(
        self,
        screen: DonorScreen,
        tables: list[ExpressionTable],
        context: Context,
        rng: np.random.Generator,
    ) -> Iterator[_ChosenDonor]:
        """The donors that leave least, with a handicap for cost and some luck; one to a family."""
        tables = [table for table in tables if len(table)]
        context.meter.count(Event.GRAFT, len(tables), sum(table.values.size for table in tables))
        if not tables or not 0 < screen.error < math.inf:
            return
        shortlists, shares = zip(*map(screen.shortlist, tables), strict=True)
        left = np.concatenate(shares)
        costs = [table.costs[indices] for table, indices in zip(tables, shortlists, strict=True)]
        ranks = np.log(left / (1 - left)) + _COST_HANDICAP * np.concatenate(costs)
        ranks -= _LUCK * rng.gumbel(size=len(left))
        taken = set()
        for number, position in in_order(ranks, [len(indices) for indices in shortlists]):
            table, index = tables[number], int(shortlists[number][position])
            family = (number, table.family(index))
            if family in taken:
                continue
            taken.add(family)
            slope, offset = screen.regress(table, index)
            if math.isfinite(slope + offset):
                yield _ChosenDonor(table, table.expression(index), slope, offset)
            if len(taken) == self.children:
                return

    def _explain_residual(
        self,
        recipient: Recipient,
        impact: np.ndarray,
        bank: ExpressionTable,
        context: Context,
        rng: np.random.Generator,
    ) -> Iterator[_ChosenDonor]:
        """Choose among the bank, shapes and the parent's parts, for a change of this impact."""
        free = recipient.free
        if rng.random() < _RIGID_RATE:
            free = [node for node in free if recipient.plan.parents[node] == 0]
        own = _own_parts(recipient, recipient.region(0), rng)
        shapes = context.donors.some_shapes(rng)
        if len(own) and rng.random() < _OWN_SHAPES_RATE:
            shapes = context.donors.shapes_of(own, rng)
        screen = recipient.screen(impact, recipient.residual, recipient.jacobian[free])
        return self._choose(screen, [bank, shapes, own], context, rng)


class AddGraft(_Graft):
    """This graft adds a donor, or a donor times a variable or one of the parent's parts."""

    def _graft(
        self, recipient: Recipient, context: Context, rng: np.random.Generator
    ) -> Iterator[Interned]:
        builder, language = context.builder, context.language
        sites = recipient.sites_not_under(SUM)  # Adding to a term is adding to its sum.
        # The root and the sums are listed again, since they are the likeliest to lack a term.
        sites += [0] + [site for site in sites if recipient.plan.kinds[site] == SUM]
        region = _region_among(recipient, sites, rng)
        impact, cofactor = region.impact, builder.one
        draw = rng.random()
        if draw < _COFACTOR_RATE:
            index = int(rng.integers(len(language.symbols)))
            cofactor = builder.intern(language.symbols[index])
            impact = impact * context.data.columns[index]
        elif draw < 2 * _COFACTOR_RATE and len(recipient.sites) > 1:
            part = _region_among(recipient, recipient.sites[1:], rng)
            impact, cofactor = impact * part.outputs, part.expression
        for choice in self._explain_residual(
            recipient, impact, context.donors.entries, context, rng
        ):
            term = builder.mul([cofactor, choice.line(builder)])
            yield region.replaced_by(builder.add([region.expression, term]))


class ScaleGraft(_Graft):
    """This graft multiplies by a power of a donor, or by a factor near 1 that varies with it."""

    def _graft(
        self, recipient: Recipient, context: Context, rng: np.random.Generator
    ) -> Iterator[Interned]:
        builder, donors = context.builder, context.donors
        region = _region_among(recipient, recipient.sites_not_under(PRODUCT), rng)
        bank = donors.logarithms if rng.random() < _POWER_RATE else donors.entries
        impact = region.impact * region.outputs
        for choice in self._explain_residual(recipient, impact, bank, context, rng):
            draw = rng.random()
            if choice.table is donors.logarithms:
                factor = _power(choice, context)
            elif draw < _QUOTIENT_RATE:
                factor = builder.raised(choice.line(builder, 1, -1), -1)
            elif draw < _QUOTIENT_RATE + _EXPONENTIAL_RATE:
                factor = builder.apply(sympy.exp, choice.line(builder))
            else:
                factor = choice.line(builder, 1)
            yield region.replaced_by(builder.mul([region.expression, factor]))


class ExponentGraft(_Graft):
    """This graft multiplies by a positive part raised to a donor, so that an exponent varies."""

    def _graft(
        self, recipient: Recipient, context: Context, rng: np.random.Generator
    ) -> Iterator[Interned]:
        builder, plan = context.builder, recipient.plan
        sites = [site for site in recipient.sites if recipient.outputs[site].min() > 0]
        if not sites:
            return
        site = sites[int(rng.random() * len(sites))]
        region, present = recipient.as_power(site)
        impact = region.impact * region.outputs
        free = np.vstack([impact, recipient.jacobian[recipient.free]])
        screen = recipient.screen(
            impact * np.log(recipient.outputs[site]), recipient.residual, free
        )
        for choice in self._choose(screen, [context.donors.entries], context, rng):
            exponent = choice.line(builder, present)
            yield region.replaced_by(builder.power(plan.source(site), exponent))


@dataclass(frozen=True)
class ReplaceGraft(_Graft):
    """This graft replaces a part by a donor, or with `reshape` by a function of its own parts."""

    children: int = 8
    reshape: bool = False

    def _graft(
        self, recipient: Recipient, context: Context, rng: np.random.Generator
    ) -> Iterator[Interned]:
        donors = context.donors
        region = _region_among(recipient, recipient.sites, rng, _GROUP_RATE_IN_REPLACING)
        if self.reshape:
            own = _own_parts(recipient, region, rng, with_reciprocals=True)
            tables = [donors.shapes_of(own, rng), own] if len(own) else []
        else:
            tables = [donors.entries, donors.some_shapes(rng)]
        for choice in self._choose(_replacing(recipient, region), tables, context, rng):
            yield region.replaced_by(choice.line(context.builder))


@dataclass(frozen=True)
class CollapseGraft(_Graft):
    """This graft tries every kind of shape for a part that is a function of one core.

    A close approximation mostly has the true formula's outline, and a patched-up function of one
    argument somewhere. Smooth shapes look alike until they are fitted, so each gets a child.
    """

    children: int = 14

    def _graft(
        self, recipient: Recipient, context: Context, rng: np.random.Generator
    ) -> Iterator[Interned]:
        found = next(recipient.functions_of_cores(rng), None)
        if found is None:
            return
        core, region = found
        rate = _RECIPROCAL_RATE if core.expression.args else _RECIPROCAL_RATE_OF_VARIABLE
        power = -1 if rng.random() < rate else 1
        cores = ExpressionTable(
            core.outputs[None] ** power,
            np.zeros(1),
            lambda _: context.builder.raised(core.expression, power),
        ).on_unit_interval()
        tables = [context.donors.shapes_of(cores, rng)] if len(cores) else []
        # With nothing else adjusting, the closest member of each kind is also the best start.
        aim = recipient.residual + region.impact * region.outputs
        screen = recipient.screen(region.impact, aim, recipient.jacobian[:0])
        for choice in self._choose(screen, tables, context, rng):
            yield region.replaced_by(choice.line(context.builder))


def _replacing(recipient: Recipient, region: Region) -> DonorScreen:
    """The screen for donors that are to do all that the region does, and explain the residual."""
    free = recipient.jacobian[[node for node in recipient.free if node not in region.nodes]]
    # Other constants can rescale the old part; they must not get the credit for keeping it.
    kept = region.impact * region.outputs
    kept = kept - region.impact * (kept @ region.impact / (region.impact @ region.impact))
    free = free - np.outer(free @ kept / (kept @ kept + 1e-300), kept)
    return recipient.screen(
        region.impact, recipient.residual + region.impact * region.outputs, free
    )


def _region_among(
    recipient: Recipient,
    sites: list[int],
    rng: np.random.Generator,
    group_rate: float = _GROUP_RATE,
) -> Region:
    """The subtree at one of these sites, or sometimes any group of terms or factors."""
    group = recipient.random_group(rng) if rng.random() < group_rate else None
    return group or recipient.region(sites[int(rng.random() * len(sites))])


def _own_parts(
    recipient: Recipient, region: Region, rng: np.random.Generator, with_reciprocals: bool = False
) -> ExpressionTable:
    """The region itself and some of what is inside it, as donors."""
    plan = recipient.plan
    inside = [node for node in region.nodes if node in recipient.sites]
    # A sum of one term and an offset is that term again, as far as a donor goes.
    inside = [s for s in inside if plan.kinds[s] != SUM or len(list(plan.children(s))) > 2]
    parts = [
        recipient.region(inside[i]) for i in rng.permutation(len(inside))[:_OWN_PARTS].tolist()
    ]
    if len(region.nodes) > 1 and rng.random() < _WHOLE_REGION_RATE:
        parts.append(region)
    outputs = [part.outputs for part in parts]
    powers = [(part.expression, 1) for part in parts]
    if with_reciprocals:
        invertible = [part for part in parts if part.expression.head in _INVERTIBLE]
        outputs += [1 / part.outputs for part in invertible]
        powers += [(part.expression, -1) for part in invertible]
    values = np.array(outputs).reshape(len(outputs), len(region.outputs))
    costs = np.array([_OWN_COST_PER_NODE * base.size for base, _ in powers])
    table = ExpressionTable(values, costs, lambda index: plan.builder.raised(*powers[index]))
    return table.on_unit_interval()


def _power(choice: _ChosenDonor, context: Context) -> Interned:
    """A power of the donor that is near 1 on a typical row; a whole one if it changes sign."""
    builder, donor = context.builder, choice.donor
    exponent = max(-_LARGEST_EXPONENT, min(_LARGEST_EXPONENT, choice.slope))
    try:
        with context.values.guard():
            values = context.values.vector(donor)
    except FloatingPointError:
        return builder.undefined
    if values.max() < 0:
        donor = builder.scale(-1, donor)
    elif values.min() <= 0:
        exponent = round(exponent) or (1 if exponent > 0 else -1)
    typical = np.exp(-exponent * np.log(np.abs(values)).mean())
    return builder.mul([builder.number(typical), builder.raised(donor, exponent)])
