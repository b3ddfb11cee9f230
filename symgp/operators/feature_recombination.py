"""Recombination of whole parents that keeps their features (He, Lu, Yang, Luo and Wang 2022)."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import sympy

from symgp.algebra.interning import Interned
from symgp.algebra.language import Language
from symgp.algebra.meter import Event
from symgp.operators.context import Context
from symgp.semantics.surroundings import bounding_box
from symgp.taylor.shape import DIRECTIONS, Shape, Trait

# One draw decides how parents are joined. Below the first number, the mate replaces a variable;
# below the second, a function of the mate is the child; below the third, that function of the mate
# is joined to the first parent; and otherwise the mate itself is.
_SUBSTITUTE_BELOW, _WRAP_ALONE_BELOW, _WRAP_BELOW = 0.15, 0.2, 0.35


@dataclass(frozen=True, eq=False)
class FeatureRecombination:
    """This crossover joins two parents by a primitive, or puts one in place of a variable.

    A child is accepted only if the sound rules prove that it has every trait of the target that
    both parents have: odd `2*x + 2*sin(x)` and odd `x + x**3` may be added, but not multiplied.
    After `tries` failures the first parent is copied.
    """

    shape: Shape
    tries: int = 6

    def claims(self, parents: Sequence[sympy.Expr]) -> list[Trait]:
        """The target's traits that both parents have, and that a child must therefore keep."""
        return self.shape.traits_of(parents[1], self.shape.traits_of(parents[0]))

    def __call__(
        self, parents: Sequence[sympy.Expr], context: Context, rng: np.random.Generator
    ) -> list[sympy.Expr]:
        language, claims = context.language, self.claims(parents)
        first, second = map(language.builder.intern, parents)
        for _ in range(self.tries):
            child = _joined(first, second, language, rng)
            context.meter.count(Event.RECOMBINATION_TRY, min(child.size, language.limits.max_size))
            is_new = child.value is None and child is not first and language.allows(child)
            if is_new and all(self.shape.has(child.expr, trait) for trait in claims):
                return [child.expr]
        return [parents[0]]


def trait_keeping_crossover(
    parents: Sequence[sympy.Expr], context: Context, rng: np.random.Generator
) -> list[sympy.Expr]:
    """Recombine without a Taylor analysis, keeping each parity and direction the parents share."""
    box = bounding_box(context.data)
    prover = Shape(box, None, {}, {})

    def shared(names: Iterable[str]) -> dict[sympy.Symbol, str]:
        return {
            symbol: name
            for symbol in context.language.symbols
            for name in names
            if all(prover.has(parent, Trait(name, symbol)) for parent in parents)
        }

    parity, monotonicity = shared(("odd", "even")), shared(DIRECTIONS)
    context.meter.count(
        Event.FEATURE_TEST, sum(context.builder.intern(parent).size for parent in parents)
    )
    return FeatureRecombination(Shape(box, None, parity, monotonicity))(parents, context, rng)


def _joined(
    first: Interned, second: Interned, language: Language, rng: np.random.Generator
) -> Interned:
    builder = language.builder

    def any_of(choices: Sequence[Any]) -> Any:
        return choices[int(rng.random() * len(choices))]

    joining = [primitive for primitive in language.primitives if primitive.arity > 1]
    wrapping = [primitive for primitive in language.primitives if primitive.arity == 1]
    way = rng.random()
    if way < _SUBSTITUTE_BELOW:
        return builder.substitute(first, {any_of(language.variables): second})
    if wrapping and (way < _WRAP_BELOW or not joining):
        second = builder.call(any_of(wrapping), [second])
    if not joining or way < _WRAP_ALONE_BELOW:
        return second
    primitive = any_of(joining)
    return builder.call(primitive, [(first, second)[i % 2] for i in range(primitive.arity)])
