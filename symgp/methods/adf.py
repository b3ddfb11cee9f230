"""Tree GP with automatically defined functions (Koza 1994), and its use for regression."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

import sympy

from symgp.algebra.programs.adf_branches import Architecture, Genome
from symgp.algebra.programs.grammar import Operation, Terminal
from symgp.algebra.programs.program import Program
from symgp.algebra.programs.vocabulary import Vocabulary
from symgp.engine.budget import Budget
from symgp.engine.loop import Method, Population
from symgp.methods.options import GPOptions
from symgp.methods.tree_gp import score_as_is, tree_gp
from symgp.operators.branches import BranchCrossover, BranchMutation, RandomBranches
from symgp.operators.context import Context
from symgp.operators.initialisation import RandomTrees
from symgp.operators.parameters import require_number
from symgp.operators.subtree_crossover import subtree_crossover
from symgp.operators.subtree_mutation import SubtreeMutation
from symgp.search.task import Task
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
    """The other operators know nothing of branches or of truth values."""
    supported = {
        "crossover": options.crossover in (None, subtree_crossover),
        "mutation": isinstance(options.mutation, SubtreeMutation | None),
        "population_step": options.population_step is None,
        "initialisation": isinstance(options.initialisation, RandomTrees),
    }
    for role in (role for role, is_supported in supported.items() if not is_supported):
        raise ValueError(
            f"{role}={getattr(options, role)!r} cannot be used with ADFs or with evolve, which "
            "take random trees, subtree crossover and subtree mutation"
        )


def branch_gp(
    architecture: Architecture,
    options: GPOptions,
    score: Callable[[Genome, Any, Budget], Iterable[Individual]],
) -> Method:
    """Standard GP on the genomes of an architecture."""

    def survive(population: Population, children: list[Individual]) -> Population:
        architecture.release_all_but(child.genotype for child in children)
        return children

    mutation: Any = options.mutation or SubtreeMutation()
    founder: Any = RandomBranches(architecture, options.initialisation)
    standard = GPOptions(
        population_size=options.population_size,
        generations=options.generations,
        selection=options.selection,
        crossover_rate=options.crossover_rate,
        mutation_rate=options.mutation_rate,
        initialisation=founder,
        crossover=BranchCrossover(architecture),
        mutation=BranchMutation(architecture, mutation.trees),
    )
    return replace(tree_gp(standard, impact_aware=False), score=score, survive=survive)


def _vocabulary(task: Task, trees: RandomTrees) -> Vocabulary:
    sources: list[Any] = [*task.language.symbols, *map(sympy.sympify, trees.constants)]
    if (bounds := trees.constant_range) is not None:
        sources.append(lambda rng: rng.uniform(*bounds))
    operations = tuple(map(Operation.of, task.language.primitives))
    return Vocabulary(operations, tuple(Terminal(source, float) for source in sources), float)


def run_adf(task: Task) -> str:
    """The task's limits hold for each branch, and for the flat formula."""
    options, language = task.settings.options or ADFOptions(), task.language
    architecture = Architecture(
        _vocabulary(task, options.initialisation),
        language.limits,
        _SLACK * language.limits.max_size,
        options.arities,
        options.hierarchical,
    )

    def score(genome: Genome, context: Context, budget: Budget) -> list[Individual]:
        branches = architecture.used_branches(genome)
        flat = context.builder.intern(architecture.inlined(branches).expr)
        size = sum(branch.size for branch in branches.values())
        budget.work += 40e-6 + 2e-6 * (size + flat.size)
        if not language.allows(flat):
            budget.charge(size, 0.0)
            return [Individual((sympy.nan,), math.inf, size, genome)]
        (individual,) = score_as_is(flat.expr, context, budget)
        individual.genotype = genome
        return [individual]

    def program_of(expr: sympy.Expr) -> Program | None:
        for member in task.front.members():
            if member.expressions[0] == expr:
                return architecture.program(architecture.used_branches(member.genotype))
        return Program((), (expr,))

    task.program_of = program_of
    context = Context(language, task.data, loss=task.plain_loss())
    return task.evolve(
        branch_gp(architecture, options, score), context, task.observer(options.target_loss)
    )
