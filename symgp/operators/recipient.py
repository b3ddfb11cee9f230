"""A formula opened up for grafting: its sites, with their outputs and impacts on each row."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from symgp.algebra.interning import Interned, Number
from symgp.algebra.language import Language
from symgp.bank.screening import DonorScreen
from symgp.fitting.fitter import Fitter
from symgp.fitting.nodes import FIXED, ONE, PRODUCT, SUM
from symgp.fitting.plan import LoosePlan

# How often a random group is the children that share a variable with one of them, and not any.
_BY_VARIABLE_RATE = 0.5


class Region(NamedTuple):
    """A region is a subtree, or several terms of a sum or factors of a product taken together.

    `replaced_by` gives the whole formula with another expression in the region's place.
    """

    nodes: list[int]
    outputs: np.ndarray
    impact: np.ndarray
    expression: Interned
    replaced_by: Callable[[Interned], Interned]


class Recipient:
    """A recipient is a parent that has been run on the rows, so that any part can be changed.

    `outputs`, `impacts` and `jacobian` have a row for each node of the `plan`. The last two and
    the `residual` carry the rows' weights. `sites` lists the nodes that are not bare constants, and
    `free` those whose number a fit may change. Use it within `np.errstate`.
    """

    def __init__(self, root: Interned, language: Language, fitter: Fitter) -> None:
        self.plan = plan = LoosePlan(root, language)
        self._language = language
        values = fitter.linearise(plan)
        self.outputs, self.impacts = values.outputs, values.impacts
        self.jacobian = values.jacobian
        self.residual = fitter.scale * (fitter.data.target - self.outputs[0])
        self._ignored = ignored = fitter.ignored
        if len(ignored):
            self.residual -= (ignored @ self.residual) @ ignored
        self.free = [node for node, role in enumerate(plan.roles) if role != FIXED]
        self.sites = [node for node, kind in enumerate(plan.kinds) if kind != ONE]
        self.is_finite = math.isfinite(self.residual.sum() + self.jacobian[self.free].sum())

    def screen(self, impact: np.ndarray, aim: np.ndarray, free: np.ndarray) -> DonorScreen:
        """The screen for donors of this impact that are to explain `aim`, given `free` changes."""
        return DonorScreen(
            impact, aim, np.vstack([self._ignored, free]) if len(self._ignored) else free
        )

    def sites_not_under(self, kind: int) -> list[int]:
        """The root, and the sites whose parent is not of this kind."""
        plan = self.plan
        return [site for site in self.sites if not site or plan.kinds[plan.parents[site]] != kind]

    def is_factor(self, site: int) -> bool:
        return site > 0 and self.plan.kinds[self.plan.parents[site]] == PRODUCT

    def as_power(self, site: int) -> tuple[Region, float]:
        """The region of a site together with its exponent, and that exponent: 1 if it has none."""
        if self.is_factor(site):
            return self.group(self.plan.parents[site], [site]), float(self.plan.numbers[site])
        return self.region(site), 1.0

    def region(self, site: int) -> Region:
        """The subtree at a site."""
        plan = self.plan
        nodes = list(range(site, plan.ends[site]))
        return Region(
            nodes,
            self.outputs[site],
            self.impacts[site],
            plan.source(site),
            lambda replacement: plan.with_node(site, replacement),
        )

    def random_group(self, rng: np.random.Generator) -> Region | None:
        """Some children of a sum or product: those that hold certain variables, or any."""
        plan = self.plan
        families = []
        for site in self.sites:
            if plan.kinds[site] in (SUM, PRODUCT):
                members = [child for child in plan.children(site) if plan.kinds[child] != ONE]
                if len(members) > 1:
                    families.append((site, members))
        if not families:
            return None
        site, members = families[int(rng.random() * len(families))]
        *coins, way, pick = rng.random(len(members) + 2).tolist()
        leader = members[int(pick * len(members))]
        if way < _BY_VARIABLE_RATE:
            shared = plan.source(leader).uses & self._language.variable_bits
            group = [member for member in members if plan.source(member).uses & shared]
        else:
            tosses = zip(members, coins, strict=True)
            group = [member for member, coin in tosses if member == leader or coin < 0.5]
        return self.group(site, group)

    def functions_of_cores(
        self, rng: np.random.Generator | None = None
    ) -> Iterator[tuple[Region, Region]]:
        """Each core, and the largest region around it that depends on nothing else.

        A core is a variable, or a node where different variables first meet. The region holds more
        than the core and a line, so it is some function of one argument. `rng` shuffles them.
        """
        plan, mask = self.plan, self._language.variable_bits
        uses = [0] * len(plan.kinds)
        for site in reversed(self.sites):
            if plan.ends[site] == site + 1:
                uses[site] = plan.source(site).uses & mask
            if site:
                uses[plan.parents[site]] |= uses[site]
        cores = [
            s for s in self.sites if uses[s] and all(uses[c] != uses[s] for c in plan.children(s))
        ]
        for core in cores if rng is None else rng.permutation(cores).tolist():
            top, members = core, [core]
            while top:
                siblings = [child for child in plan.children(plan.parents[top]) if uses[child]]
                members = [child for child in siblings if uses[child] == uses[core]]
                if members != siblings:
                    break
                top = plan.parents[top]
            is_group = top > 0 and plan.kinds[plan.parents[top]] in (SUM, PRODUCT)
            region = self.group(plan.parents[top], members) if is_group else self.region(top)
            around = (node for node in region.nodes if not core < node < plan.ends[core])
            if any(map(self._is_nonlinear, around)):
                yield self.region(core), region

    def _is_nonlinear(self, node: int) -> bool:
        """Whether the node is a function or a power, and so is not linear in what is below it."""
        plan = self.plan
        return plan.kinds[node] >= 0 or (self.is_factor(node) and plan.given_numbers[node] != 1)

    def group(self, site: int, members: list[int]) -> Region:
        """These children of the sum or product at a site, with their coefficients or exponents."""
        plan = self.plan
        others = [child for child in plan.children(site) if child not in members]
        impact = self.impacts[site]
        if plan.kinds[site] == SUM:
            outputs = plan.numbers[members] @ self.outputs[members]
        else:
            outputs = self._product(members)
            impact = impact * self._product(others)

        def parts(children: list[int]) -> list[tuple[Interned, Number]]:
            return [(plan.source(child), plan.given_numbers[child]) for child in children]

        def replaced_by(replacement: Interned) -> Interned:
            return plan.with_node(site, plan.assemble(site, [*parts(others), (replacement, 1)]))

        nodes = [node for member in members for node in range(member, plan.ends[member])]
        return Region(nodes, outputs, impact, plan.assemble(site, parts(members)), replaced_by)

    def _product(self, factors: list[int]) -> np.ndarray:
        product = np.ones(self.outputs.shape[1])
        for factor in factors:
            product *= self.outputs[factor] ** float(self.plan.numbers[factor])
        return product
