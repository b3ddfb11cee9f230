"""What a rewriting rule is, and the ways to apply one throughout a formula."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from symgp.algebra.canonical import Builder
from symgp.algebra.interning import Interned
from symgp.algebra.sites import replace, walk

Forms = Iterator[Interned]
Rule = Callable[[Interned], Forms]
"""A function that proposes other ways to write an expression. It does not judge them."""

OTHER_HEADS = None
"""The key of the rules for every head that has no entry of its own."""


def _has_parts(node: Interned) -> bool:
    return bool(node.args)


@dataclass(frozen=True)
class RuleSet:
    """The rules that a `Simplifier` tries.

    `steps` and `detours` are listed by the head that they rewrite, and are tried on each part that
    the set `applies_to`. A step is kept if it lowers that part's cost at once. A detour is judged
    after the steps that follow it. The `whole` rules are detours for the formula as a whole.
    """

    steps: Mapping[Any, tuple[Rule, ...]] = field(default_factory=dict)
    detours: Mapping[Any, tuple[Rule, ...]] = field(default_factory=dict)
    whole: tuple[Rule, ...] = ()
    applies_to: Callable[[Interned], bool] = _has_parts


def rewrites_at_one_site(
    builder: Builder,
    root: Interned,
    rules: Iterable[Rule],
    applies_to: Callable[[Interned], bool] = _has_parts,
) -> Forms:
    """Each formula that one rule makes of one part, in the order of the rules."""
    sites = [(path, node) for path, node in walk(root) if applies_to(node)]
    for rule in rules:
        for path, node in sites:
            for form in rule(node):
                if form is not node:
                    yield replace(builder, root, path, form)


def rewritten_everywhere(builder: Builder, root: Interned, rule: Rule) -> Interned:
    """The formula with each part, from the leaves up, in the first form that the rule proposes."""
    if not root.args:
        return root
    args = tuple(rewritten_everywhere(builder, arg, rule) for arg in root.args)
    node = root if args == root.args else builder.build(root.head, args)
    return next(rule(node), node)
