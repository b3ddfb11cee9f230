"""Point mutation (Poli, Langdon and McPhee 2008)."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import sympy

from symgp.algebra.meter import Event
from symgp.algebra.sites import replace
from symgp.operators.context import Context
from symgp.operators.initialisation import RandomTrees
from symgp.operators.random_site import random_site

_TERMINALS = RandomTrees("grow", (0, 0))


@dataclass(frozen=True)
class PointMutation:
    """This mutation changes a leaf to a terminal of `trees`, or an operation to one of its arity.

    A fixed power is an operation on its base. A flat sum or product has two arguments: a random
    one of its own, and the rest.
    """

    trees: RandomTrees = _TERMINALS

    def __call__(
        self, parents: Sequence[sympy.Expr], context: Context, rng: np.random.Generator
    ) -> list[sympy.Expr]:
        builder, language = context.builder, context.language
        parent = builder.intern(parents[0])
        path, node = random_site(parent, context, rng)
        arguments = list(node.args)
        if node.head is sympy.Pow and arguments[1].value is not None:
            del arguments[1]
        elif node.head in (sympy.Add, sympy.Mul, sympy.Min, sympy.Max):
            single = arguments.pop(int(rng.random() * len(arguments)))
            arguments = [builder.build(node.head, arguments), single]
        if arguments:
            fitting = [p for p in language.primitives if p.arity == len(arguments)]
            calls = (builder.call(fitting[i], arguments) for i in rng.permutation(len(fitting)))
            changed = next((call for call in calls if call is not node), node)
        else:
            changed = self.trees.draw(language, 0, False, rng)
        context.meter.count(Event.POINT_MUTATION)
        return [context.admit(replace(builder, parent, path, changed), parents[0])]
