"""Greedy rewriting: the descent that every simplification in symgp makes."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from symgp.algebra.canonical import Builder
from symgp.algebra.interning import Interned
from symgp.algebra.rewriting.rules import OTHER_HEADS, Rule, RuleSet

Cost = Callable[[Interned], float]

# The sizes of all the forms that one simplifier may look at, added up.
_MAX_WORK = 12_000
# A rule for the whole formula can be slow, and its later rounds seldom find anything.
_MAX_ROUNDS = 3
# Costs are sums of floats, so they are compared to this many decimals.
_COST_DECIMALS = 8


class Simplifier:
    """A descent to the cheapest form of a formula that a set of rules reaches.

    `accepts(old, new)` has the last word on each change, and is asked about the cheapest forms
    first. The work is bounded by a count, so the result does not depend on the machine's speed.
    """

    def __init__(
        self,
        builder: Builder,
        rules: RuleSet,
        cost: Cost,
        accepts: Callable[[Interned, Interned], bool],
    ) -> None:
        self._builder, self._rules, self._cost, self._accepts = builder, rules, cost, accepts
        self._done: dict[tuple[Interned, bool], Interned] = {}
        self._work_left = _MAX_WORK

    def simplest(self, node: Interned) -> Interned:
        for _ in range(_MAX_ROUNDS):
            best = self._best_after_steps(node, self._forms(self._rules.whole, node))
            if best is node:
                break
            node = best
        # Steps come first everywhere, so that detours in one part cannot use up their work.
        stepped = self._improved(node, detours=False)
        return self._best(stepped, [self._improved(node, detours=True)])

    def _improved(self, start: Interned, detours: bool) -> Interned:
        """The form of a part that no step improves, nor any detour if those are allowed."""
        if not self._rules.applies_to(start):
            return start
        known = self._done.get((start, detours))
        if known is not None:
            return known
        # This also ends the recursion if a rule leads back here.
        self._done[start, detours] = node = start
        while True:
            best = self._next_form(node, detours)
            if best is node or not best.args:
                self._done[start, detours] = self._done[best, detours] = best
                return best
            node = best

    def _next_form(self, node: Interned, detours: bool) -> Interned:
        """A cheaper form of a part, or else the part itself."""
        # The part is tried before its arguments, whose rewriting could hide a pattern.
        forms = self._forms(_for_head(self._rules.steps, node), node)
        args = tuple(self._improved(arg, detours) for arg in node.args)
        rebuilt = [] if args == node.args else [self._builder.build(node.head, args)]
        best = self._best(node, forms + rebuilt)
        if best is node and rebuilt:
            best = self._best_after_steps(node, rebuilt)
        if best is node and detours:
            forms = self._forms(_for_head(self._rules.detours, node), node)
            best = self._best_after_steps(node, forms)
        return best

    def _forms(self, rules: Iterable[Rule], node: Interned) -> list[Interned]:
        """The distinct forms that the rules propose, as far as the work allows."""
        forms: dict[Interned, None] = {}
        for rule in rules:
            if self._work_left <= 0:
                break
            self._work_left -= len(node.args)
            for form in rule(node):
                self._work_left -= form.size
                if form is not node:
                    forms[form] = None
                if self._work_left <= 0:
                    break
        return list(forms)

    def _best_after_steps(self, node: Interned, forms: list[Interned]) -> Interned:
        return self._best(node, [self._improved(form, detours=False) for form in forms])

    def _best(self, node: Interned, forms: list[Interned]) -> Interned:
        if not forms:
            return node
        present = self._rounded_cost(node)
        cheaper = [form for form in forms if self._rounded_cost(form) < present]
        for form in sorted(cheaper, key=self._rounded_cost):
            if self._accepts(node, form):
                return form
        return node

    def _rounded_cost(self, node: Interned) -> float:
        return round(self._cost(node), _COST_DECIMALS)


def _for_head(rules: Mapping[Any, tuple[Rule, ...]], node: Interned) -> tuple[Rule, ...]:
    return rules.get(node.head, rules.get(OTHER_HEADS, ()))
