"""Sub-spaces of formulas, pruned by intervals (He, Lu, Yang, Luo and Wang 2022)."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import product
from typing import Literal, TypeAlias

import sympy

from symgp.algebra.intervals import ANYTHING, Encloser, Enclosure
from symgp.algebra.primitives import Primitive
from symgp.taylor.shape import Shape

Child: TypeAlias = Primitive | sympy.Symbol | Literal["constant", "variable", "anything"]

# Beyond these, variables and arguments are not told apart, which keeps the prefixes few.
_MOST_VARIABLES = 12
_MOST_ARGUMENTS = 2


@dataclass(frozen=True)
class Prefix:
    """A prefix stands for all formulas with this root whose arguments start with these symbols."""

    root: Primitive
    children: tuple[Child, ...]


class SubSpaces:
    """The sub-spaces that are `kept` are the prefixes whose range can cover the target's.

    Whatever lies below a prefix, and any constant, is enclosed by the whole real line, so no
    prefix is dropped that holds a formula with the target's bounds.

    >>> from symgp.algebra.primitives import resolve_primitives
    >>> shape = Shape({sympy.Symbol("x"): (0, 1)}, (0.0, 5.0), {}, {})
    >>> spaces = SubSpaces(resolve_primitives(["+", "sin"]), shape)
    >>> len(spaces.kept), spaces.share_pruned
    (12, 0.4)
    """

    def __init__(self, primitives: Sequence[Primitive], shape: Shape) -> None:
        encloser = Encloser(shape.box, shape.intervals)

        @cache
        def outcome(index: int, args: tuple[Enclosure, ...]) -> Enclosure:
            primitive = primitives[index]
            variables = primitive.form.variables
            form = sympy.Lambda(variables, primitive.head(*variables)) if primitive.head else None
            return encloser.call(form or primitive.form, args)

        ranges: list[tuple[Child, Enclosure]] = [("constant", ANYTHING)]
        if len(shape.box) <= _MOST_VARIABLES:
            ranges += [(symbol, encloser.of(symbol)) for symbol in shape.box]
        else:
            ranges.append(("variable", Enclosure.union(shape.box.values())))
        ranges += [(p, outcome(i, (ANYTHING,) * p.arity)) for i, p in enumerate(primitives)]
        self.kept: list[Prefix] = []
        self.total = 0
        for index, root in enumerate(primitives):
            named = min(root.arity, _MOST_ARGUMENTS)
            rest: list[tuple[Child, Enclosure]] = [("anything", ANYTHING)]
            for choice in product(*[ranges] * named, *[rest] * (root.arity - named)):
                children, args = zip(*choice, strict=True)
                self.total += 1
                if shape.is_covered_by(outcome(index, args)):
                    self.kept.append(Prefix(root, children))

    @property
    def share_pruned(self) -> float:
        return (self.total - len(self.kept)) / self.total
