"""From formulas to the parts of an assembly, and back."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import count

import numpy as np
import sympy

from symgp.algebra.canonical import Builder
from symgp.algebra.interning import Interned
from symgp.algebra.rewriting.exact_builder import terms_of
from symgp.algebra.skeleton import Skeletons
from symgp.semantics.dataset import Dataset
from symgp.semantics.derivation import unknown_part
from symgp.semantics.fitted import Fitted
from symgp.taylor.assemblies.assembly import NATS_PER_COEFFICIENT, Assembly, Part, Slot, solved


def as_part(node: Interned, data: Dataset) -> Part | None:
    """A formula as a part, linearised in its constants; None if it is undefined on some row."""
    if (fitted := Fitted.of(node, data)) is None:
        return None
    level = Part.constant(len(data))
    if node.value is not None:
        return level
    basis = np.vstack([level.basis, fitted.values, fitted.floats.effects])
    nats = NATS_PER_COEFFICIENT * Skeletons().complexity(node)
    axes = tuple(sorted(fitted.gradient))
    return Part(axes, basis, np.eye(len(basis))[1], formula=node.expr, nats=nats)


def taken_apart(node: Interned, constant: Assembly, data: Dataset) -> Assembly | None:
    """A formula as an assembly on the rows of a `constant` one, with a part for each factor."""
    assembly = constant.shifted(-float(constant[0, 0].coefficients[0]))
    for term in terms_of(node):
        if term.value is not None:
            assembly = assembly.shifted(float(term.value))
            continue
        factors = term.args if term.head is sympy.Mul else (term,)
        parts = [as_part(factor, data) for factor in factors if factor.value is None]
        if any(part is None for part in parts):
            return None
        first, *others = (part for part in parts if part is not None)
        scaled = first.scaled(float(term.coefficient))
        assembly = assembly.with_term(len(assembly.terms), (scaled, *others))
    return assembly


def written(assembly: Assembly, builder: Builder) -> Interned:
    """The assembly as one formula, in which a part that is still flexible is its mean."""

    def factor(slot: Slot) -> Interned:
        part, impact = assembly[slot], assembly.impact(slot)
        basis = part.basis[: 1 if part.formula is None else 2]
        offset, *slope = solved(basis * impact, part.values * impact).tolist()
        varying = [builder.scale(each, builder.canonical(part.formula)) for each in slope]
        return builder.add([builder.number(offset), *varying])

    return builder.add(
        builder.mul([factor((number, place)) for place in range(len(term))])
        for number, term in enumerate(assembly.terms)
    )


def outline_of(assembly: Assembly, variables: Sequence[sympy.Expr]) -> sympy.Expr:
    """The sum of products that is written, with an unknown function for each part."""
    numbers, terms = count(1), []
    for term in assembly.terms:
        groups = [[variables[i] for i in part.axes] for part in term if part.formula is not None]
        if calls := [unknown_part(next(numbers), group) for group in groups if group]:
            terms.append(sympy.Mul(*calls))
    return sympy.Add(*terms)
