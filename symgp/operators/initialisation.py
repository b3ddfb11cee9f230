"""Random expressions: full, grow and ramped half-and-half (Koza 1992)."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

import numpy as np
import sympy

from symgp.algebra.interning import Interned
from symgp.algebra.language import Language
from symgp.operators.context import Context

# After this many trees that the language refuses, a variable stands in.
_TRIES = 20


@dataclass(frozen=True)
class RandomTrees:
    """This initialisation draws random trees by a `method`, with a depth in the range `depths`.

    Depth counts primitives, before the canonical form flattens them. Terminals are the variables,
    the fixed `constants`, and a fresh random constant from `constant_range` unless that is None.
    """

    method: Literal["ramped", "grow", "full"] = "ramped"
    depths: tuple[int, int] = (2, 6)
    constants: tuple[float, ...] = ()
    constant_range: tuple[float, float] | None = (-1.0, 1.0)

    def __post_init__(self) -> None:
        if self.method not in ("ramped", "grow", "full"):
            raise ValueError(f"method must be 'ramped', 'grow' or 'full', not {self.method!r}")
        if not 0 <= self.depths[0] <= self.depths[1] <= 12:
            raise ValueError(f"depths must be (low, high) within 0 to 12, not {self.depths!r}")

    def __call__(self, context: Context, rng: np.random.Generator) -> sympy.Expr:
        """One expression that the language allows, made shallower until it does."""
        language = context.language
        depth = int(rng.integers(self.depths[0], self.depths[1] + 1))
        full = self.method == "full" or (self.method == "ramped" and rng.random() < 0.5)
        for attempt in range(_TRIES):
            tree = self.draw(language, max(depth - attempt // 2, 0), full, rng)
            if language.allows(tree):
                return tree.expr
        return language.symbols[0]

    def draw(
        self, language: Language, depth: int, full: bool, rng: np.random.Generator
    ) -> Interned:
        """One tree by the full or the grow method, which the language may not allow."""
        return self._subtree(language, depth, True, full, rng)

    def _subtree(
        self, language: Language, room: int, must_branch: bool, full: bool, rng: np.random.Generator
    ) -> Interned:
        builder, primitives, symbols = language.builder, language.primitives, language.symbols
        terminals = len(symbols) + len(self.constants) + (self.constant_range is not None)
        functions = len(primitives) if room else 0
        choice = int(rng.random() * (functions + (0 if room and must_branch else terminals)))
        if choice < functions:
            primitive, room = primitives[choice], room - 1
            parts = [self._subtree(language, room, full, full, rng) for _ in range(primitive.arity)]
            return builder.call(primitive, parts)
        choice -= functions
        if choice < len(symbols):
            return builder.intern(symbols[choice])
        if self.constant_range is not None and choice == terminals - 1:
            low, high = self.constant_range
            return builder.number(low + (high - low) * rng.random())
        return builder.number(self.constants[choice - len(symbols)])
