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
from symgp.bank.donors import Donors
from symgp.bank.host import Host, Place
from symgp.bank.screening import Lens
from symgp.fitting.nodes import PRODUCT, SUM
from symgp.operators.context import Context
from symgp.semantics.meter import Event

# What a unit of cost, and chance, count against the log-odds of the error that a donor leaves.
_COST_HANDICAP = 0.15
_LUCK = 0.2
# How often only the root's coefficients are trusted to adjust; far from a fit, the others do not.
_RIGID_RATE = 0.3
_OWN_SHAPES_RATE = 0.3
_COFACTOR_RATE = 0.15
_QUOTIENT_RATE = 0.2
_EXPONENTIAL_RATE = 0.1
_OWN_PARTS = 4


class _Choice(NamedTuple):
    block: Donors
    donor: Interned
    slope: float
    offset: float

    def line(self, builder: Builder, start: float = 0.0, sign: int = 1) -> Interned:
        """start + sign*(offset + slope*donor)."""
        constant = builder.number(start + sign * self.offset)
        return builder.add([constant, builder.scale(sign * self.slope, self.donor)])


@dataclass(frozen=True)
class _Graft:
    """Looks at one random place, and makes a child for each of the best few donors."""

    children: int = 5

    def __call__(
        self, parents: Sequence[sympy.Expr], context: Context, rng: np.random.Generator
    ) -> list[sympy.Expr]:
        with np.errstate(all="ignore"):
            host = Host(context.builder.intern(parents[0]), context.language, context.fitter)
            children = list(self._graft(host, context, rng)) if host.is_finite else []
        return [child.expr for child in children if context.language.allows(child)]

    def _graft(self, host: Host, context: Context, rng: np.random.Generator) -> Iterator[Interned]:
        raise NotImplementedError

    def _choose(
        self, lens: Lens, blocks: list[Donors], context: Context, rng: np.random.Generator
    ) -> Iterator[_Choice]:
        """Those that leave least, with a handicap for cost and some luck, and no two alike."""
        blocks = [block for block in blocks if len(block)]
        context.meter.count(Event.GRAFT, len(blocks), sum(block.values.size for block in blocks))
        if not blocks or not 0 < lens.error < math.inf:
            return
        found = [lens.best(block) for block in blocks]
        left = np.concatenate([shares for _, shares in found])
        costs = np.concatenate([b.costs[i] for b, (i, _) in zip(blocks, found, strict=True)])
        merit = np.log(left / (1 - left)) + _COST_HANDICAP * costs
        merit -= _LUCK * rng.gumbel(size=len(left))
        taken = set()
        for position in np.argsort(merit).tolist():
            number = 0
            while position >= len(found[number][0]):
                position -= len(found[number][0])
                number += 1
            block, index = blocks[number], int(found[number][0][position])
            if (likeness := (number, block.likeness(index))) in taken:
                continue
            taken.add(likeness)
            slope, offset = lens.regress(block, index)
            if math.isfinite(slope + offset):
                yield _Choice(block, block.expression(index), slope, offset)
            if len(taken) == self.children:
                return

    def _explain_residual(
        self,
        host: Host,
        impact: np.ndarray,
        bank: Donors,
        context: Context,
        rng: np.random.Generator,
    ) -> Iterator[_Choice]:
        free = host.free
        if rng.random() < _RIGID_RATE:
            free = [node for node in free if host.plan.parents[node] == 0]
        own = _own_parts(host, host.place(0), rng)
        blocks = [bank, context.stock.tuned(rng), own]
        if len(own) and rng.random() < _OWN_SHAPES_RATE:
            blocks[1] = context.stock.shapes_of(own, rng)
        return self._choose(Lens(impact, host.residual, host.slopes[free]), blocks, context, rng)


class AddGraft(_Graft):
    """Add a donor, or a donor times a variable or one of the parent's parts."""

    def _graft(self, host: Host, context: Context, rng: np.random.Generator) -> Iterator[Interned]:
        builder, language = context.builder, context.language
        sites = host.sites_not_under(SUM)  # Adding to a term is adding to its sum.
        sites += [0] + [s for s in sites if host.plan.kinds[s] == SUM]
        place = _place_among(host, sites, rng)
        impact, cofactor = place.impact, builder.one
        draw = rng.random()
        if draw < _COFACTOR_RATE:
            index = int(rng.integers(len(language.symbols)))
            cofactor = builder.intern(language.symbols[index])
            impact = impact * context.data.columns[index]
        elif draw < 2 * _COFACTOR_RATE and len(host.sites) > 1:
            part = _place_among(host, host.sites[1:], rng)
            impact, cofactor = impact * part.outputs, part.expression
        for choice in self._explain_residual(host, impact, context.stock.plain, context, rng):
            term = builder.mul([cofactor, choice.line(builder)])
            yield place.replaced_by(builder.add([place.expression, term]))


class ScaleGraft(_Graft):
    """Multiply by a power of a donor, or by a factor near 1 that varies with it."""

    def _graft(self, host: Host, context: Context, rng: np.random.Generator) -> Iterator[Interned]:
        builder, stock = context.builder, context.stock
        place = _place_among(host, host.sites_not_under(PRODUCT), rng)
        bank = stock.logarithms if rng.random() < 0.5 else stock.plain
        impact = place.impact * place.outputs
        for choice in self._explain_residual(host, impact, bank, context, rng):
            draw = rng.random()
            if choice.block is stock.logarithms:
                factor = _power(choice, context)
            elif draw < _QUOTIENT_RATE:
                factor = builder.raised(choice.line(builder, 1, -1), -1)
            elif draw < _QUOTIENT_RATE + _EXPONENTIAL_RATE:
                factor = builder.apply(sympy.exp, choice.line(builder))
            else:
                factor = choice.line(builder, 1)
            yield place.replaced_by(builder.mul([place.expression, factor]))


class ExponentGraft(_Graft):
    """Multiply by a positive part raised to a donor, so that an exponent comes to vary."""

    def _graft(self, host: Host, context: Context, rng: np.random.Generator) -> Iterator[Interned]:
        builder, plan = context.builder, host.plan
        sites = [site for site in host.sites if host.outputs[site].min() > 0]
        if not sites:
            return
        site = sites[int(rng.random() * len(sites))]
        is_factor = site > 0 and plan.kinds[plan.parents[site]] == PRODUCT
        place = host.group(plan.parents[site], [site]) if is_factor else host.place(site)
        impact = place.impact * place.outputs
        free = np.vstack([impact, host.slopes[host.free]])
        lens = Lens(impact * np.log(host.outputs[site]), host.residual, free)
        for choice in self._choose(lens, [context.stock.plain], context, rng):
            exponent = choice.line(builder, float(plan.numbers[site]) if is_factor else 1.0)
            yield place.replaced_by(builder.power(plan.source(site), exponent))


@dataclass(frozen=True)
class ReplaceGraft(_Graft):
    """Put a donor in the place of a part, or with `reshape` a new function of its own parts."""

    children: int = 8
    reshape: bool = False

    def _graft(self, host: Host, context: Context, rng: np.random.Generator) -> Iterator[Interned]:
        stock = context.stock
        place = _place_among(host, host.sites, rng, 0.3)
        if self.reshape:
            own = _own_parts(host, place, rng, with_reciprocals=True)
            blocks = [stock.shapes_of(own, rng), own] if len(own) else []
        else:
            blocks = [stock.plain, stock.tuned(rng)]
        for choice in self._choose(_replacing(host, place), blocks, context, rng):
            yield place.replaced_by(choice.line(context.builder))


@dataclass(frozen=True)
class CollapseGraft(_Graft):
    """Try every kind of shape for a part that is a function of one core.

    A close approximation mostly has the true formula's outline, and a patched-up function of one
    argument somewhere. Smooth shapes look alike until they are fitted, so each gets a child.
    """

    children: int = 14

    def _graft(self, host: Host, context: Context, rng: np.random.Generator) -> Iterator[Interned]:
        if found := host.function_of_a_core(rng):
            core, place = found
            power = -1 if rng.random() < (0.5 if core.expression.args else 0.2) else 1
            values, costs = core.outputs[None] ** power, np.zeros(1)
            cores = Donors.of(
                values, costs, lambda _: context.builder.raised(core.expression, power)
            )
            blocks = [context.stock.shapes_of(cores, rng)] if len(cores) else []
            # With nothing else adjusting, the closest member of each kind is also the best start.
            lens = Lens(place.impact, host.residual + place.impact * place.outputs, host.slopes[:0])
            for choice in self._choose(lens, blocks, context, rng):
                yield place.replaced_by(choice.line(context.builder))


def _replacing(host: Host, place: Place) -> Lens:
    free = host.slopes[[node for node in host.free if node not in place.nodes]]
    # Other constants can rescale the old part; they must not get the credit for keeping it.
    kept = place.impact * place.outputs
    kept = kept - place.impact * (kept @ place.impact / (place.impact @ place.impact))
    free = free - np.outer(free @ kept / (kept @ kept + 1e-300), kept)
    return Lens(place.impact, host.residual + place.impact * place.outputs, free)


def _place_among(
    host: Host, sites: list[int], rng: np.random.Generator, group_rate: float = 0.15
) -> Place:
    group = host.random_group(rng) if rng.random() < group_rate else None
    return group or host.place(sites[int(rng.random() * len(sites))])


def _own_parts(
    host: Host, place: Place, rng: np.random.Generator, with_reciprocals: bool = False
) -> Donors:
    """The place itself and some of what is inside it, as donors."""
    plan = host.plan
    inside = [node for node in place.nodes if node in host.sites]
    # A sum of one term and an offset is that term again, as far as a donor goes.
    inside = [s for s in inside if plan.kinds[s] != SUM or len(list(plan.children(s))) > 2]
    parts = [host.place(inside[i]) for i in rng.permutation(len(inside))[:_OWN_PARTS].tolist()]
    if len(place.nodes) > 1 and rng.random() < 0.7:
        parts.append(place)
    cores = [(part.outputs, part.expression, 1) for part in parts]
    if with_reciprocals:
        cores += [
            (1 / v, e, -1) for v, e, _ in cores if e.head in (sympy.Mul, sympy.Pow, sympy.exp)
        ]
    values = np.array([core[0] for core in cores]).reshape(len(cores), len(place.outputs))
    costs = np.array([0.4 * core[1].size for core in cores])
    return Donors.of(values, costs, lambda i: plan.builder.raised(*cores[i][1:]))


def _power(choice: _Choice, context: Context) -> Interned:
    """A power of the donor that is near 1 on a typical row; a whole one if it changes sign."""
    builder, donor, exponent = context.builder, choice.donor, max(-6, min(6, choice.slope))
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
