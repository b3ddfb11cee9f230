"""Tree GP with automatically defined functions (Koza 1994), and its use for regression."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import sympy

from symgp.algebra.language import Language
from symgp.algebra.meter import Event
from symgp.algebra.programs.adf_branches import Architecture, Genome
from symgp.algebra.programs.grammar import Operation, Terminal
from symgp.algebra.programs.program import Program
from symgp.algebra.programs.vocabulary import Vocabulary
from symgp.engine.loop import Population, expressions_of
from symgp.methods.options import GPOptions
from symgp.methods.plain_search import PlainSearch
from symgp.methods.tree_gp import GenerationalGP, scored_as_it_is
from symgp.operators.branches import BranchCrossover, BranchMutation, RandomBranches
from symgp.operators.context import Context
from symgp.operators.initialisation import RandomTrees
from symgp.operators.parameters import require_number
from symgp.operators.subtree_crossover import subtree_crossover
from symgp.operators.subtree_mutation import SubtreeMutation
from symgp.semantics.individual import Individual

_MOST_ADFS = 16
_MOST_PARAMETERS = 8
# Parts of a flat formula may be this many times larger than the whole, since terms cancel.
_SLACK = 2


@dataclass(frozen=True)
class ADFOptions(GPOptions):
    """Settings of tree GP with ADFs: those of `GPOptions`, and the program's architecture.

    There is one ADF for each entry of `arities`, with that many parameters. If `hierarchical`, an
    ADF may call those before it.

    The last two serve `evolve`. With `flatten`, the fitness function is given one expression with
    the ADFs written out, and a program is invalid if that passes `max_flat_size` nodes. Without
    it, the function is given a `Program`, which is faster and has no such limit.

    >>> ADFOptions(arities=[2, 3], population_size=500).arities
    (2, 3)
    """

    arities: tuple[int, ...] = (1, 2)
    hierarchical: bool = True
    flatten: bool = True
    max_flat_size: int = 2000

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.arities, Iterable):
            raise TypeError(f"arities must be a list, such as [2, 3], not {self.arities!r}")
        object.__setattr__(self, "arities", tuple(self.arities))
        require_number("the number of arities", len(self.arities), 1, _MOST_ADFS, whole=True)
        for arity in self.arities:
            require_number("an arity", arity, 1, _MOST_PARAMETERS, whole=True)
        require_number("max_flat_size", self.max_flat_size, 1, 100_000, whole=True)
        require_subtree_operators(self)


def require_subtree_operators(options: GPOptions) -> None:
    """Refuse all but the subtree operators, since no others know of branches or truth values."""
    supported = {
        "crossover": options.crossover in (None, subtree_crossover),
        "mutation": isinstance(options.mutation, SubtreeMutation | None),
        "population_step": options.population_step is None,
        "initialisation": isinstance(options.initialisation, RandomTrees),
    }
    for role, is_supported in supported.items():
        if not is_supported:
            raise ValueError(
                f"{role}={getattr(options, role)!r} cannot be used with ADFs or with evolve, which "
                "take random trees, subtree crossover and subtree mutation"
            )


class BranchGP(GenerationalGP):
    """Branch GP is generational GP on the genomes of an architecture, one tree for each branch."""

    def __init__(
        self, architecture: Architecture, options: GPOptions, context: Context | None
    ) -> None:
        mutation: Any = options.mutation or SubtreeMutation()
        founder: Any = RandomBranches(architecture, options.initialisation)
        on_branches = GPOptions(
            population_size=options.population_size,
            generations=options.generations,
            selection=options.selection,
            crossover_rate=options.crossover_rate,
            mutation_rate=options.mutation_rate,
            initialisation=founder,
            crossover=BranchCrossover(architecture),
            mutation=BranchMutation(architecture, mutation.trees),
        )
        super().__init__(on_branches, context)
        self.architecture = architecture

    def survive(self, population: Population, children: list[Individual]) -> Population:
        self.architecture.release_all_but(child.genotype for child in children)
        return children


class _ADFRegression(BranchGP):
    """This scores a program by the error of its flat formula, which must keep the limits too."""

    def __init__(self, options: ADFOptions, context: Context) -> None:
        language = context.language
        architecture = Architecture(
            _vocabulary(language, options.initialisation),
            language.limits,
            _SLACK * language.limits.max_size,
            options.arities,
            options.hierarchical,
            context.meter,
        )
        super().__init__(architecture, options, context)
        self.context = context

    def score(self, genome: Genome) -> list[Individual]:
        context, branches = self.context, self.architecture.used_branches(genome)
        flat = context.builder.intern(self.architecture.inlined(branches).expr)
        size = sum(branch.size for branch in branches.values())
        context.meter.count(Event.ADFS_INLINED, size + flat.size)
        if context.language.allows(flat):
            return [scored_as_it_is(flat.expr, context, genome)]
        context.meter.count_evaluations(1, size)
        return [Individual((sympy.nan,), math.inf, size, genome)]

    def release(self, population: Population) -> bool:
        return self.context.release_all_but(expressions_of(population))


def _vocabulary(language: Language, trees: RandomTrees) -> Vocabulary:
    sources: list[Any] = [*language.symbols, *map(sympy.sympify, trees.constants)]
    if (bounds := trees.constant_range) is not None:
        sources.append(lambda rng: rng.uniform(*bounds))
    operations = tuple(map(Operation.of, language.primitives))
    return Vocabulary(operations, tuple(Terminal(source, float) for source in sources), float)


class ADFSearch(PlainSearch):
    """This is the search of the method "adf"."""

    default_options = ADFOptions()
    algorithm: _ADFRegression

    def make_algorithm(self) -> _ADFRegression:
        task = self.task
        context = Context(task.language, task.data, loss=task.plain_loss, meter=self.budget)
        return _ADFRegression(self.options, context)

    def program_of(self, expr: sympy.Expr) -> Program | None:
        architecture = self.algorithm.architecture
        for member in self.finalists.by_error.members():
            if member.expressions[0] == expr:
                return architecture.program(architecture.used_branches(member.genotype))
        return Program((), (expr,))
