"""The settings of gene expression programming."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from symgp.algebra.language import Language
from symgp.algebra.primitives import PrimitiveLike, resolve_primitives
from symgp.gep.breeding import RATES, Breeding, OneByOne, Step, steps
from symgp.gep.chromosome import Layout
from symgp.operators.catalogue import resolve
from symgp.operators.context import Operator
from symgp.operators.parameters import require_number
from symgp.operators.selection import Selection, SemanticSelection, Tournament

_WHOLE_NUMBERS = {
    "population_size": (2, 1e6),
    "genes": (1, 100),
    "head": (1, 100),
    "cells": (0, 100),
    "cell_head": (1, 100),
    "constants": (0, 1000),
}


@dataclass(frozen=True)
class GEPOptions:
    """Settings of "gep".

    A chromosome has `genes` ordinary genes, joined by the primitive `linking`: by default `+`, or
    else the first that takes two arguments. With `cells`, that many homeotic genes call them as
    ADFs instead, and the best cell is the formula. Several outputs always have one cell each.
    Cells use `cell_primitives`, by default all of the search's.

    Each gene has an array of `constants` random numbers from `constant_range`. `rates` changes the
    rates of operators by name, and `operators` adds pairs of an operator on one chromosome and its
    rate. The search stops after `generations`, or once the loss is at most `target_loss`.
    """

    population_size: int = 200
    generations: int | None = None
    target_loss: float = 0.0
    selection: Selection | SemanticSelection | str = field(default_factory=Tournament)
    genes: int = 3
    head: int = 6
    linking: PrimitiveLike | None = None
    cells: int = 0
    cell_head: int = 4
    cell_primitives: Sequence[PrimitiveLike] | None = None
    constants: int = 10
    constant_range: tuple[float, float] = (-5.0, 5.0)
    whole_constants: bool = False
    rates: Mapping[str, float] | Sequence[tuple[str, float]] = ()
    operators: Sequence[tuple[Operator, float]] = ()

    def __post_init__(self) -> None:
        for name, (low, high) in _WHOLE_NUMBERS.items():
            require_number(name, getattr(self, name), low, high, whole=True)
        if self.generations is not None:
            require_number("generations", self.generations, 0, 1e12, whole=True)
        require_number("target_loss", self.target_loss, 0, 1e308)
        object.__setattr__(self, "selection", resolve("selection", self.selection))
        if self.linking is not None:
            if self.cells:
                raise ValueError("cells join the genes in place of linking, so give only one")
            if resolve_primitives([self.linking])[0].arity != 2:
                raise ValueError(f"linking must take two arguments, unlike {self.linking!r}")
        if self.cell_primitives is not None:
            resolve_primitives(self.cell_primitives)
            object.__setattr__(self, "cell_primitives", tuple(self.cell_primitives))
        self._check_constants()
        self._check_operators()

    def _check_constants(self) -> None:
        try:
            low, high = self.constant_range
        except (TypeError, ValueError):
            message = f"constant_range must be (low, high), not {self.constant_range!r}"
            raise ValueError(message) from None
        require_number("the low end of constant_range", low, -1e300, 1e300)
        require_number("the high end of constant_range", high, low, 1e300)
        if self.whole_constants and math.ceil(low) > high:
            raise ValueError(f"constant_range {self.constant_range!r} holds no whole number")
        object.__setattr__(self, "constant_range", (float(low), float(high)))

    def _check_operators(self) -> None:
        try:
            rates = dict(self.rates)
        except (TypeError, ValueError):
            raise TypeError(
                f"rates must map operators' names to rates, not {self.rates!r}"
            ) from None
        for name, rate in rates.items():
            if name not in RATES:
                raise ValueError(f"rates names {name!r}; choose from {', '.join(RATES)}")
            require_number(f"the rate of {name}", rate, 0, 1)
        object.__setattr__(self, "rates", tuple(rates.items()))
        for pair in self.operators if isinstance(self.operators, Sequence) else [None]:
            if not (isinstance(pair, Sequence) and len(pair) == 2 and callable(pair[0])):
                raise TypeError(f"operators must list (operator, rate), not {self.operators!r}")
            require_number("the rate of an operator", pair[1], 0, 1)
        object.__setattr__(self, "operators", tuple(map(tuple, self.operators)))

    def layout(self, language: Language, outputs: int = 1) -> Layout:
        """The shape of chromosomes in this language."""
        if outputs > 1 and self.linking is not None:
            raise ValueError("each of several outputs needs a cell, so leave out linking")
        cells = outputs if outputs > 1 else self.cells
        cell_functions = None
        if self.cell_primitives is not None:
            places = (_place(language, item, "cell_primitives") for item in self.cell_primitives)
            cell_functions = tuple(dict.fromkeys(places))
        return Layout(
            arities=tuple(primitive.arity for primitive in language.primitives),
            variables=len(language.symbols),
            genes=self.genes,
            head=self.head,
            linking=0 if cells or self.genes == 1 else self._linking(language),
            cells=cells,
            cell_head=self.cell_head,
            cell_functions=cell_functions,
            constants=self.constants,
            constant_range=self.constant_range,
            whole_constants=self.whole_constants,
        )

    def _linking(self, language: Language) -> int:
        if self.linking is not None:
            return _place(language, self.linking, "linking")
        binary = [p for p in language.primitives if p.arity == 2]
        if not binary:
            raise ValueError("linking genes needs a primitive of two arguments; or set genes=1")
        return language.primitives.index(min(binary, key=lambda p: p.name != "add"))

    def breeding(self, layout: Layout) -> Breeding:
        added = (Step(OneByOne(operator), rate) for operator, rate in self.operators)
        return Breeding.of(layout, [*steps(**dict(self.rates)).values(), *added])


def _place(language: Language, wanted: PrimitiveLike, option: str) -> int:
    # A Lambda is named after its place in a list, so only the forms can be compared.
    form = resolve_primitives([wanted])[0].form
    for place, primitive in enumerate(language.primitives):
        if primitive.form == form:
            return place
    raise ValueError(f"{option} has {wanted!r}, which must be among the primitives too")
