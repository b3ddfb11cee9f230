"""Hypothesis strategies for expressions, data sets, chromosomes and typed programs."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from fractions import Fraction
from typing import Any

import numpy as np
import sympy
from hypothesis import strategies as st

from symgp.algebra.canonical import Builder
from symgp.algebra.interning import Interned, Number
from symgp.algebra.language import Language
from symgp.algebra.primitives import PrimitiveLike, resolve_primitives
from symgp.algebra.programs.adf_branches import Architecture, Genome
from symgp.gep.chromosome import Chromosome, Layout, random_chromosome
from symgp.gep.mutation import SymbolMutation
from symgp.methods.gep_options import GEPOptions
from symgp.operators.branches import RandomBranches
from symgp.operators.initialisation import RandomTrees
from symgp.semantics.dataset import Dataset

NAMES = ("x", "y", "z")
SYMBOLS = sympy.symbols(NAMES)
NUMBERS: tuple[Number, ...] = (1, -1, 2, -3, Fraction(1, 2), Fraction(-2, 3), 0.37, -1.9, 2.5)
RANGES = ((1.0, 3.0), (0.1, 0.9), (-2.0, 2.0))
_SCRAMBLING_RATE = 0.3

seeds = st.integers(0, 2**16)
generators = seeds.map(np.random.default_rng)


def recipes(
    primitives: Iterable[PrimitiveLike] | None = None,
    max_leaves: int = 8,
    symbols: Sequence[sympy.Symbol] = SYMBOLS,
    numbers: Sequence[Number] = NUMBERS,
) -> st.SearchStrategy[Any]:
    """Nested `(primitive, *arguments)` tuples over symbols and numbers, not yet simplified."""
    heads = st.sampled_from(resolve_primitives(primitives))
    leaves = st.sampled_from(symbols) | st.sampled_from(symbols) | st.sampled_from(numbers)
    return st.recursive(
        leaves,
        lambda parts: heads.flatmap(lambda p: st.tuples(st.just(p), *[parts] * p.arity)),
        max_leaves=max_leaves,
    )


def build(builder: Builder, recipe: Any) -> Interned:
    """The canonical form of a recipe."""
    if isinstance(recipe, tuple):
        return builder.call(recipe[0], [build(builder, part) for part in recipe[1:]])
    return builder.intern(recipe) if isinstance(recipe, sympy.Symbol) else builder.number(recipe)


def expressions(
    primitives: Iterable[PrimitiveLike] | None = None,
    max_leaves: int = 8,
    symbols: Sequence[sympy.Symbol] = SYMBOLS,
    numbers: Sequence[Number] = NUMBERS,
) -> st.SearchStrategy[sympy.Expr]:
    """Canonical expressions that hold a variable. They shrink towards the first symbol."""
    trees = recipes(primitives, max_leaves, symbols, numbers)
    return trees.map(lambda tree: build(Builder(), tree).expr).filter(lambda e: e.free_symbols)


@st.composite
def datasets(
    draw: st.DrawFn,
    names: Sequence[str] = NAMES,
    min_rows: int = 2,
    max_rows: int = 12,
    ranges: Sequence[tuple[float, float]] = RANGES,
) -> Dataset:
    """Columns from one of the `ranges`, a target of noise, and in some sets unequal weights.

    Numbers have three digits, so that a counterexample can be worked by hand.
    """
    if not 1 <= min_rows <= max_rows:
        raise ValueError(f"rows must run upwards from at least 1, not {min_rows} to {max_rows}")
    rows, (low, high) = draw(st.integers(min_rows, max_rows)), draw(st.sampled_from(ranges))
    # Filled row by row, so that fewer rows are a part of the same table.
    table = draw(generators).random((rows, len(names) + 2)).T
    columns = np.vectorize(lambda value: float(f"{value:.3g}"))(low + (high - low) * table[2:])
    weights = np.ceil(3 * table[1]) if draw(st.booleans()) else None
    return Dataset.of(names, columns.clip(low, high), (6 * table[0] - 3).round(2), weights)


@st.composite
def layouts(draw: st.DrawFn, language: Language) -> Layout:
    """Shapes of chromosomes: one gene or several, linked or in cells, with or without constants."""
    binary = [primitive for primitive in language.primitives if primitive.arity == 2]
    cells = draw(st.integers(0 if binary else 1, 3))
    options = GEPOptions(
        genes=draw(st.integers(1, 4)),
        head=draw(st.integers(1, 6)),
        linking=None if cells else draw(st.sampled_from(binary)),
        cells=cells,
        cell_head=draw(st.integers(1, 3)),
        cell_primitives=draw(st.sampled_from([None, language.primitives[:1]])),
        constants=draw(st.sampled_from([0, 4, 1, 10])),
        constant_range=(-3, 3),
        whole_constants=not draw(st.booleans()),
    )
    return options.layout(language)


@st.composite
def chromosomes(draw: st.DrawFn, layout: Layout) -> Chromosome:
    """Valid chromosomes of one layout, which `layouts` or `GEPOptions.layout` gives."""
    rng = draw(generators)
    chromosome = random_chromosome(layout, rng)
    # A founder's roots are all functions; mutation brings the other cases.
    mutations: list[Any] = [
        SymbolMutation("genes", _SCRAMBLING_RATE),
        SymbolMutation("cells", _SCRAMBLING_RATE),
    ]
    for mutation in mutations:
        (chromosome,) = mutation([chromosome], None, rng)
    return chromosome


@st.composite
def programs(draw: st.DrawFn, architecture: Architecture, max_depth: int = 3) -> Genome:
    """Well-typed genomes: the body of each ADF, then the main branch."""
    trees = RandomTrees(depths=(0, draw(st.integers(0, max_depth))))
    return RandomBranches(architecture, trees)(None, draw(generators))
