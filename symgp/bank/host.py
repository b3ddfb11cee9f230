"""A formula opened up for grafting: its sites, with their outputs and impacts on each row."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from symgp.algebra.interning import Interned, Number
from symgp.algebra.language import Language
from symgp.fitting.fitter import Fitter
from symgp.fitting.nodes import FIXED, ONE, PRODUCT, SUM
from symgp.fitting.plan import LoosePlan


class Place(NamedTuple):
    """A subtree, or several terms of a sum or factors of a product taken together."""

    nodes: list[int]
    outputs: np.ndarray
    impact: np.ndarray
    expression: Interned
    replaced_by: Callable[[Interned], Interned]


class Host:
    """Impacts, slopes and the residual carry the rows' weights. Use within `np.errstate`."""

    def __init__(self, root: Interned, language: Language, fitter: Fitter) -> None:
        self.plan = plan = LoosePlan(root, language)
        self._language = language
        values = fitter.linearise(plan)
        self.outputs, self.impacts, self.slopes = values.outputs, values.impacts, values.jacobian
        self.residual = fitter.scale * (fitter.data.target - self.outputs[0])
        self.free = [node for node, role in enumerate(plan.roles) if role != FIXED]
        self.sites = [node for node, kind in enumerate(plan.kinds) if kind != ONE]
        self.is_finite = math.isfinite(self.residual.sum() + self.slopes[self.free].sum())

    def sites_not_under(self, kind: int) -> list[int]:
        plan = self.plan
        return [site for site in self.sites if not site or plan.kinds[plan.parents[site]] != kind]

    def place(self, site: int) -> Place:
        plan = self.plan
        nodes = list(range(site, plan.ends[site]))
        return Place(
            nodes,
            self.outputs[site],
            self.impacts[site],
            plan.source(site),
            lambda replacement: plan.with_node(site, replacement),
        )

    def random_group(self, rng: np.random.Generator) -> Place | None:
        """Some children of a sum or product: those that hold certain variables, or any."""
        plan = self.plan
        families = [
            (site, members)
            for site in self.sites
            if plan.kinds[site] in (SUM, PRODUCT)
            and len(members := [c for c in plan.children(site) if plan.kinds[c] != ONE]) > 1
        ]
        if not families:
            return None
        site, members = families[int(rng.random() * len(families))]
        draws = rng.random(len(members) + 2).tolist()
        leader = members[int(draws[-1] * len(members))]
        if draws[-2] < 0.5:
            shared = plan.source(leader).uses & self._language.variable_bits
            group = [member for member in members if plan.source(member).uses & shared]
        else:
            group = [
                m for m, draw in zip(members, draws, strict=False) if m == leader or draw < 0.5
            ]
        return self.group(site, group)

    def function_of_a_core(self, rng: np.random.Generator) -> tuple[Place, Place] | None:
        """A random core, and the largest place around it that depends on nothing else.

        A core is a variable, or a node where different variables first meet. The place holds more
        than the core and a line, so it is some function of one argument.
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
        for core in rng.permutation(cores).tolist():
            top, members = core, [core]
            while top:
                siblings = [child for child in plan.children(plan.parents[top]) if uses[child]]
                members = [child for child in siblings if uses[child] == uses[core]]
                if members != siblings:
                    break
                top = plan.parents[top]
            is_group = top > 0 and plan.kinds[plan.parents[top]] in (SUM, PRODUCT)
            place = self.group(plan.parents[top], members) if is_group else self.place(top)
            around = (node for node in place.nodes if not core < node < plan.ends[core])
            if any(map(self._bends, around)):
                return self.place(core), place
        return None

    def _bends(self, node: int) -> bool:
        plan = self.plan
        is_factor = node > 0 and plan.kinds[plan.parents[node]] == PRODUCT
        return plan.kinds[node] >= 0 or (is_factor and plan.given_numbers[node] != 1)

    def group(self, site: int, members: list[int]) -> Place:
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
        return Place(nodes, outputs, impact, plan.assemble(site, parts(members)), replaced_by)

    def _product(self, factors: list[int]) -> np.ndarray:
        product = np.ones(self.outputs.shape[1])
        for factor in factors:
            product *= self.outputs[factor] ** float(self.plan.numbers[factor])
        return product
