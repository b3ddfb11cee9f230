"""Strategies for chromosomes of every shape."""

import numpy as np
import sympy
from hypothesis import strategies as st

from symgp import GEPOptions, Limits
from symgp.algebra.language import Language
from symgp.algebra.primitives import resolve_primitives
from symgp.gep.chromosome import random_chromosome
from symgp.gep.mutation import SymbolMutation

u, v, w = sympy.symbols("u v w")
RATIONAL = resolve_primitives(["+", "-", "*", "/"])
MIXED = resolve_primitives(["sin", "+", "-", "*", sympy.Lambda((u, v, w), u * sympy.cos(v) - w)])
UNARY = resolve_primitives(["sin", "cos"])

generators = st.integers(0, 2**32).map(np.random.default_rng)


def language_of(primitives, names="a b c d"):
    return Language(sympy.symbols(names, seq=True), resolve_primitives(primitives), Limits())


@st.composite
def couples(draw, primitive_sets=(RATIONAL, MIXED, UNARY)):
    """A language, and two chromosomes of one layout in it."""
    primitives = draw(st.sampled_from(primitive_sets))
    symbols = sympy.symbols("a b c")[: draw(st.integers(1, 3))]
    language = Language(symbols, primitives, Limits())
    binary = [primitive for primitive in primitives if primitive.arity == 2]
    cells = draw(st.integers(0 if binary else 1, 3))
    options = GEPOptions(
        genes=draw(st.integers(1, 4)),
        head=draw(st.integers(1, 6)),
        linking=None if cells else draw(st.sampled_from(binary)).name,
        cells=cells,
        cell_head=draw(st.integers(1, 3)),
        cell_primitives=draw(st.sampled_from([None, [primitives[1].name]])),
        constants=draw(st.sampled_from([4, 0, 1])),
        constant_range=(-3, 3),
        whole_constants=primitives is RATIONAL,
    )
    layout, rng = options.layout(language), draw(generators)
    # A founder's roots are all functions; mutation brings the other cases.
    scramble = [SymbolMutation(domain, 0.3) for domain in ("genes", "cells")]
    pair = [random_chromosome(layout, rng) for _ in range(2)]
    for mutation in scramble:
        pair = [mutation([chromosome], None, rng)[0] for chromosome in pair]
    return language, *pair
