"""The operators of GEP in their order, each acting on the last one's children at its own rate."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from symgp.gep.chromosome import Chromosome, DomainName, Layout
from symgp.gep.mutation import ConstantRedraw, SymbolMutation
from symgp.gep.recombination import (
    gene_recombination,
    one_point_recombination,
    two_point_recombination,
)
from symgp.gep.transposition import Inversion, ISTransposition, RISTransposition, gene_transposition
from symgp.operators.context import Context, Operator


class Step(NamedTuple):
    """An operator, the chance that it acts, how many parents it takes, and the domain it needs."""

    operator: Operator
    chance: float
    parents: int = 1
    domain: DomainName = "genes"


# Ferreira's (2006), except for those of Dc and the constants, which follow the others.
RATES: Mapping[str, float] = {
    "mutation": 0.044,
    "inversion": 0.1,
    "is_transposition": 0.1,
    "ris_transposition": 0.1,
    "gene_transposition": 0.1,
    "cell_mutation": 0.044,
    "cell_inversion": 0.1,
    "cell_is_transposition": 0.1,
    "cell_ris_transposition": 0.1,
    "dc_mutation": 0.044,
    "dc_inversion": 0.1,
    "dc_transposition": 0.1,
    "constant_redraw": 0.01,
    "one_point_recombination": 0.3,
    "two_point_recombination": 0.3,
    "gene_recombination": 0.3,
}


def steps(**changed_rates: float) -> dict[str, Step]:
    """Every operator by name. The rates of the mutations and the redraw are for each symbol.

    >>> steps(inversion=0.5)["inversion"]
    Step(operator=Inversion(domain='genes'), chance=0.5, parents=1, domain='genes')
    """
    rate = {**RATES, **changed_rates}

    def step(
        name: str, operator: Operator, parents: int = 1, domain: DomainName = "genes"
    ) -> tuple[str, Step]:
        by_symbol = isinstance(operator, SymbolMutation | ConstantRedraw)
        return name, Step(operator, 1.0 if by_symbol else rate[name], parents, domain)

    return dict(
        [
            step("mutation", SymbolMutation("genes", rate["mutation"])),
            step("inversion", Inversion("genes")),
            step("is_transposition", ISTransposition("genes")),
            step("ris_transposition", RISTransposition("genes")),
            step("gene_transposition", gene_transposition),
            step("cell_mutation", SymbolMutation("cells", rate["cell_mutation"]), domain="cells"),
            step("cell_inversion", Inversion("cells"), domain="cells"),
            step("cell_is_transposition", ISTransposition("cells"), domain="cells"),
            step("cell_ris_transposition", RISTransposition("cells"), domain="cells"),
            step("dc_mutation", SymbolMutation("dc", rate["dc_mutation"]), domain="dc"),
            step("dc_inversion", Inversion("dc"), domain="dc"),
            step("dc_transposition", ISTransposition("dc"), domain="dc"),
            step("constant_redraw", ConstantRedraw(rate["constant_redraw"]), domain="dc"),
            step("one_point_recombination", one_point_recombination, parents=2),
            step("two_point_recombination", two_point_recombination, parents=2),
            step("gene_recombination", gene_recombination, parents=2),
        ]
    )


@dataclass(frozen=True)
class OneByOne:
    """A user's operator on one chromosome, as a step's operator. Its children are checked."""

    operator: Operator

    def __call__(
        self, parents: Sequence[Chromosome], context: Context, rng: np.random.Generator
    ) -> list[Chromosome]:
        children = []
        for parent in parents:
            match self.operator([parent], context, rng):
                case [Chromosome() as child] if child.layout == parent.layout:
                    if faults := child.faults():
                        message = f"made an invalid chromosome: {faults[0]}"
                        raise ValueError(f"{self.operator!r} {message}")
                    children.append(child)
                case _:
                    message = "must return a list of one chromosome, with its parent's layout"
                    raise TypeError(f"{self.operator!r} {message}")
        return children


@dataclass(frozen=True)
class Breeding:
    """An operator made of steps. It gives a child for each parent, and parents pair up in order.

    A step is given all the chromosomes that it strikes at once, so that it can draw in bulk.
    """

    steps: tuple[Step, ...]

    @classmethod
    def of(cls, layout: Layout, candidates: Sequence[Step]) -> Breeding:
        """The breeding by those of the steps that could change a chromosome of this layout."""
        return cls(tuple(s for s in candidates if s.chance and layout.domains[s.domain].starts))

    def __call__(
        self, parents: Sequence[Chromosome], context: Context, rng: np.random.Generator
    ) -> list[Chromosome]:
        brood = list(parents)
        draws = rng.random((len(self.steps), len(brood))).tolist()
        for step, row in zip(self.steps, draws, strict=True):
            if step.chance == 1 and step.parents == 1:
                brood = step.operator(brood, context, rng)
                continue
            chance = step.chance
            firsts = range(0, len(brood) - step.parents + 1, step.parents)
            struck = [first for first in firsts if row[first] < chance]
            if step.parents == 2:
                struck = [index for first in struck for index in (first, first + 1)]
            if struck:
                children = step.operator([brood[index] for index in struck], context, rng)
                for index, child in zip(struck, children, strict=True):
                    brood[index] = child
        return brood
