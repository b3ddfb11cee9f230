"""One call of an operator, with all that is needed to make it again."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import cycle, islice
from typing import Any, Literal

import numpy as np
import sympy

from symgp.algebra.language import Language, Limits
from symgp.algebra.primitives import Primitive, PrimitiveLike, resolve_primitives
from symgp.algebra.printing import text
from symgp.algebra.programs.adf_branches import Architecture
from symgp.gep.chromosome import Chromosome
from symgp.gep.notation import to_karva
from symgp.inputs.validation import named_columns
from symgp.operators.context import Context
from symgp.operators.selection import SemanticSelection
from symgp.semantics.dataset import Dataset
from symgp.semantics.individual import Individual

Kind = Literal["expressions", "chromosomes", "programs", "selection", "population_step"]
ON_POPULATIONS = ("selection", "population_step")

_MOST_ROWS_SHOWN = 12
_MOST_SELECTED = 8
# A user's primitive is tried out each time that it is resolved.
_resolved: Callable[[Any], tuple[Primitive, ...]] = lru_cache(maxsize=32)(resolve_primitives)


def as_dataset(data: Any) -> Dataset:
    """A `Dataset` as it is, or one made of a pair `(X, y)`."""
    if isinstance(data, Dataset):
        return data
    if not isinstance(data, tuple) or len(data) != 2:
        raise TypeError(f"data must be a pair (X, y) or a Dataset, not {type(data).__name__}")
    names, columns = named_columns(data[0])
    (target,) = named_columns({"target": data[1]})[1]
    if len(target) != columns.shape[1]:
        raise ValueError(f"X has {columns.shape[1]} rows, but y has {len(target)}")
    return Dataset.of(names, columns, target)


@dataclass(frozen=True, eq=False, repr=False)
class Case:
    """Parents, rows and a seed, in a language. For a population, `parents` are its members.

    >>> from symgp.operators.hoist_mutation import hoist_mutation
    >>> case = Case([sympy.sin(sympy.Symbol("x"))], ({"x": [1, 2]}, [3, 4]), seed=7)
    >>> case.run(hoist_mutation)
    [x]
    """

    parents: Sequence[Any]
    data: Dataset
    seed: int = 0
    primitives: Iterable[PrimitiveLike] | None = None
    limits: Limits = field(default_factory=Limits)
    kind: Kind = "expressions"
    architecture: Architecture | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "parents", tuple(self.parents))
        object.__setattr__(self, "data", as_dataset(self.data))
        given = tuple(self.primitives) if isinstance(self.primitives, list) else self.primitives
        object.__setattr__(self, "primitives", _resolved(given))

    def language(self) -> Language:
        return Language(self.data.symbols, _resolved(self.primitives), self.limits)

    def context(self) -> Context:
        """A new context, with empty caches and its own copy of the rows."""
        return Context(self.language(), _copied(self.data))

    def run(self, operator: Any) -> Any:
        """What the operator returns in a new context."""
        context = self.context()
        return self.call(operator, self.given(context), context)

    def given(self, context: Context) -> Sequence[Any]:
        """Copies of the parents, in the form that the evolution loop would hand over."""
        if self.kind in ("chromosomes", "programs"):
            return tuple(map(copy, self.parents))
        nodes = map(context.builder.intern, self.parents)
        if self.kind == "expressions":
            return tuple(node.expr for node in nodes)
        return [Individual((node.expr,), context.error(node), node.size) for node in nodes]

    @property
    def count(self) -> int:
        """How many members a selection is asked for."""
        return 1 + self.seed % _MOST_SELECTED

    def call(self, operator: Any, given: Sequence[Any], context: Context) -> Any:
        """Call the operator as the evolution loop would, with a generator of this case's seed."""
        rng = np.random.default_rng(self.seed)
        if self.kind != "selection":
            return operator(given, None if self.kind == "programs" else context, rng)
        if not isinstance(operator, SemanticSelection):
            return operator(given, self.count, rng)
        partners = list(islice(cycle(given), self.count)) if self.seed % 2 else ()
        return operator(given, self.count, rng, context, partners)

    def shown(self, genome: Any) -> str:
        """A parent or a child as text, however malformed."""
        if isinstance(genome, Individual):
            return f"the member {self.shown(genome.genome)}"
        if isinstance(genome, tuple) and self.kind == "programs":
            return "; ".join(map(self.shown, genome))
        try:
            if isinstance(genome, Chromosome):
                genes = to_karva(genome, self.language()).replace("\n", " | ")
                return f"{genes} with {genome.constants}" if any(genome.constants) else genes
            return text(genome) if isinstance(genome, sympy.Basic) else repr(genome)
        except (IndexError, TypeError, ValueError):
            return str(genome.symbols if isinstance(genome, Chromosome) else genome)

    def lines(self) -> list[tuple[str, str]]:
        """Labels and their values, for a message."""
        word = "member" if self.kind in ON_POPULATIONS else "parent"
        lines = [(f"{word} {i}", self.shown(parent)) for i, parent in enumerate(self.parents, 1)]
        if self.kind != "programs":
            data, names = self.data, ", ".join(p.name for p in _resolved(self.primitives))
            columns = [*zip(data.names, data.columns, strict=True), ("target", data.target)]
            columns += [("weights", data.weights.round(4))] if np.ptp(data.weights) else []
            lines.append(("rows", "; ".join(f"{name} = {_row(v)}" for name, v in columns)))
            lines += [("primitives", names), ("limits", str(self.limits))]
        return [*lines, ("seed", str(self.seed))]

    def __repr__(self) -> str:
        return aligned(self.lines())


def aligned(lines: Sequence[tuple[str, str]]) -> str:
    """Labels and their values in two indented columns."""
    width = max(len(label) for label, _ in lines)
    return "\n".join(f"  {label:{width}}  {value}" for label, value in lines)


def _copied(data: Dataset) -> Dataset:
    return replace(
        data, columns=data.columns.copy(), target=data.target.copy(), weights=data.weights.copy()
    )


def _row(values: np.ndarray) -> str:
    shown = ", ".join(map(str, values[:_MOST_ROWS_SHOWN].tolist()))
    return f"[{shown}]" if len(values) <= _MOST_ROWS_SHOWN else f"[{shown}, ...]"
