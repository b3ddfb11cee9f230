"""The cases on which an operator is tried."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import sympy
from hypothesis import assume
from hypothesis import strategies as st

from symgp.algebra.interning import Interned
from symgp.algebra.language import Language, Limits
from symgp.algebra.parity import parity_of
from symgp.algebra.primitives import Primitive, resolve_primitives
from symgp.algebra.programs.adf_branches import Architecture
from symgp.methods.gep_options import GEPOptions
from symgp.semantics.dataset import Dataset
from symgp.testing import strategies
from symgp.testing.case import ON_POPULATIONS, Case
from symgp.testing.subject import Subject

# An operator that ignores the language can be caught only in one that lacks something.
_PRIMITIVE_SETS = [
    resolve_primitives(names) for names in (None, None, ["+", "-", "*", "/"], ["+", "*", "sin"])
]
_RISING = ("add", "exp", "tanh", "atan")
_VARIABLE_LEAVES = 18  # to the nine numbers, so that two leaves in three are variables
_DEEPEST = 3


@dataclass(frozen=True)
class FixedChoices:
    """The parts of a case that the caller has fixed. All that is None is drawn."""

    genomes: st.SearchStrategy[Any] | None
    data: st.SearchStrategy[Dataset] | None
    primitives: tuple[Primitive, ...] | None
    limits: Limits | None
    options: GEPOptions | None
    architecture: Architecture | None


@st.composite
def cases(draw: st.DrawFn, subject: Subject, fixed: FixedChoices) -> Case:
    """Cases whose parents may be constant or undefined on some rows, as in a search."""
    count = draw(st.integers(1, 6)) if subject.kind in ON_POPULATIONS else subject.parents
    given = None if fixed.genomes is None else [draw(fixed.genomes) for _ in range(count)]
    sets = _PRIMITIVE_SETS if given is None and fixed.options is None else _PRIMITIVE_SETS[:1]
    data = draw(_datasets(given) if fixed.data is None else fixed.data)
    primitives = fixed.primitives or draw(st.sampled_from(sets))
    language = Language(data.symbols, primitives, fixed.limits or Limits())
    limits = language.limits
    if fixed.architecture is not None:
        parents = given or [draw(strategies.programs(fixed.architecture)) for _ in range(count)]
    elif subject.kind == "chromosomes":
        options = fixed.options
        layout = options.layout(language) if options else draw(strategies.layouts(language))
        parents = given or [draw(strategies.chromosomes(layout)) for _ in range(count)]
    else:
        if given is None:
            nodes = _parents(draw, count, language, subject.claims)
        else:
            nodes = [language.builder.canonical(parent) for parent in given]
        assume(all(map(language.allows, nodes)))
        parents = [node.expr for node in nodes]
        limits = fixed.limits or _limits(draw, nodes)
    seed = draw(strategies.seeds)
    return Case(parents, data, seed, primitives, limits, subject.kind, fixed.architecture)


def _datasets(given: Sequence[Any] | None) -> st.SearchStrategy[Dataset]:
    """Data sets with the variables of the given parents, or with one to three if none is given."""
    if given is None:
        return st.integers(1, 3).flatmap(lambda count: _datasets_on(strategies.NAMES[:count]))
    if not all(isinstance(parent, sympy.Basic) for parent in given):
        return _datasets_on(strategies.NAMES)
    names = sorted({symbol.name for parent in given for symbol in parent.free_symbols})
    return _datasets_on(tuple(names) or strategies.NAMES[:1])


@lru_cache(maxsize=32)
def _datasets_on(names: tuple[str, ...]) -> st.SearchStrategy[Dataset]:
    return strategies.datasets(names)


def _limits(draw: st.DrawFn, parents: Sequence[Interned]) -> Limits:
    """The usual limits, or in some cases ones that just fit, so that small parents reach them."""
    tight = draw(st.sampled_from([None, None, None, "size", "depth"]))
    if tight == "size":
        return Limits(max_size=2 + max((parent.size for parent in parents), default=1))
    if tight == "depth":
        return Limits(max_depth=max([1, *(parent.depth for parent in parents)]))
    return Limits()


def _parents(
    draw: st.DrawFn, count: int, language: Language, claims: Sequence[Any]
) -> list[Interned]:
    """Random parents, which often share a parity or a direction if a claim is about that."""
    shapes = ["any"]
    if "keeps_parity" in claims:
        shapes += ["odd", "even"]
    if "keeps_monotonicity" in claims:
        shapes += ["rising", "falling"]
    shape = draw(st.sampled_from(shapes))
    builder, primitives = language.builder, language.primitives
    if shape in ("rising", "falling"):
        primitives = tuple(p for p in primitives if p.name in _RISING) or primitives
    trees = _trees(primitives, language.symbols)
    nodes = [strategies.build(builder, draw(trees)) for _ in range(count)]
    if shape == "falling":
        return [builder.scale(-1, node) for node in nodes]
    return [_with_parity(n, shape, language) if shape in ("odd", "even") else n for n in nodes]


@lru_cache(maxsize=64)
def _trees(
    primitives: tuple[Primitive, ...], symbols: tuple[sympy.Symbol, ...]
) -> st.SearchStrategy[Any]:
    """Recipes up to three deep, most of them with enough sites to choose among."""
    leaves = st.sampled_from(
        [*symbols * max(1, _VARIABLE_LEAVES // len(symbols)), *strategies.NUMBERS]
    )
    joining = [primitive for primitive in primitives if primitive.arity > 1]
    heads = st.sampled_from([*primitives, *joining])

    @st.composite
    def trees(draw: st.DrawFn, room: int) -> Any:
        if not room or not draw(st.integers(0, 2 * room)):
            return draw(leaves)
        head = draw(heads)
        return (head, *(draw(by_depth[room - 1]) for _ in range(head.arity)))

    by_depth = [trees(room) for room in range(_DEEPEST + 1)]
    return by_depth[-1]


def _with_parity(node: Interned, parity: str, language: Language) -> Interned:
    """The expression, changed if need be to have that parity in the first variable."""
    builder, x = language.builder, language.variables[0]
    if parity_of(node.expr, x.expr) is None:
        node = builder.substitute(node, {x: builder.raised(x, 2)})
    return node if parity_of(node.expr, x.expr) == parity else builder.mul([x, node])
