"""Taylor GP (He, Lu, Yang, Luo and Wang 2022): analyse, split, evolve the parts, reassemble."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import count, islice

import numpy as np
import sympy

from symgp.algebra import interning
from symgp.algebra.interning import Interned
from symgp.algebra.meter import Event
from symgp.engine.budget import Budget
from symgp.engine.checkpoints import Mark
from symgp.engine.front import Front
from symgp.engine.loop import Algorithm, Observer, Population, evolve, expressions_of
from symgp.engine.mating import Variation, mate
from symgp.engine.stop_reason import StopReason
from symgp.fitting.plan import LoosePlan
from symgp.methods.options import TaylorOptions
from symgp.operators.context import Context
from symgp.operators.feature_recombination import FeatureRecombination
from symgp.operators.reproduction import reproduction
from symgp.operators.subspace_initialisation import SubSpaceInitialisation
from symgp.search.evolution.child_fitting import pruning_allowance
from symgp.search.formula_search import FormulaSearch
from symgp.search.promotion import Promoter
from symgp.search.task import Task
from symgp.semantics.dataset import Dataset
from symgp.semantics.derivation import Advance, Proposer, unknown_part
from symgp.semantics.individual import Individual
from symgp.semantics.tolerance import ROUNDING_ERROR
from symgp.taylor.coefficients import best_plain, low_order_test, taylor_polynomial
from symgp.taylor.features import Features
from symgp.taylor.polynomial import QUICK, fit_polynomial
from symgp.taylor.separability import KINDS
from symgp.taylor.shape import Shape
from symgp.taylor.subspaces import SubSpaces

# Formulas are judged on this many rows, and a part's children are fitted on this many.
_JUDGED_ROWS, _FITTED_ROWS = 2000, 100
# A thorough analysis takes seconds, so a shorter search gets a quick one.
_SECONDS_FOR_THOROUGH = 5.0
# A part is solved once a formula fits as closely as its target is known, if that is this close.
_SOLVED_ERROR = 1e-12
# A split may be wrong, so the whole is bred too, once in this many generations.
_WHOLE_EVERY = 3
# The factor by which one more node must lower the error to be worth having.
_PARSIMONY = 1.25


class _Subproblem:
    """A subproblem is a target with its features, and the parts it splits into or a population."""

    def __init__(self, data: Dataset, task: Task, budget: Budget) -> None:
        self.data, self._task, self._budget = data, task, budget
        self._options: TaylorOptions = task.settings.options or TaylorOptions()
        thorough = budget.seconds_left() > _SECONDS_FOR_THOROUGH
        self.features = Features(data.rows(slice(QUICK.rows)), thorough)
        fits = [*self.features.fits, *([] if thorough else [fit_polynomial(data, QUICK)])]
        budget.count(
            Event.TAYLOR_FIT, len(fits), sum(len(f.data) * len(f.terms) ** 2 for f in fits)
        )
        self.polynomial: sympy.Expr | None = None
        if low_order_test(fits).value:
            self.polynomial = taylor_polynomial(best_plain(fits), is_polynomial=True).expression
        self.front = Front()
        # No formula can be expected to fit more closely than the part's target is known.
        self._floor = max(self.features.fit.unexplained**2, ROUNDING_ERROR)

    @cached_property
    def _split(self) -> tuple[type, float, list[_Subproblem]] | None:
        for kind, join in zip(KINDS, (sympy.Add, sympy.Mul), strict=True):
            is_allowed = join is sympy.Mul or self._task.language.offers(interning.SUM)
            if self.polynomial is None and is_allowed and (split := self.features.split(kind)):
                if self._budget.exhausted():
                    break
                parts = [_Subproblem(part, self._task, self._budget) for part in split.parts]
                return join, split.constant, parts
        return None

    def reject_polynomial(self) -> None:
        """Go on as if no polynomial fitted, as when the language does not allow it."""
        self.polynomial = None

    def leaves(self) -> list[_Subproblem]:
        return (
            [leaf for part in self._split[2] for leaf in part.leaves()] if self._split else [self]
        )

    def outline(self, numbers: Iterator[int]) -> sympy.Expr:
        """The splits, with an unknown function for each leaf."""
        if not self._split:
            return unknown_part(next(numbers), self.data.symbols)
        join, _, parts = self._split
        return join(*(part.outline(numbers) for part in parts))

    def assembled(self) -> sympy.Expr:
        """The best formula of each leaf, put together as the features say."""
        if self._split:
            join, constant, parts = self._split
            builder = self._task.language.builder
            nodes = [builder.canonical(part.assembled()) for part in parts]
            return builder.build(join, [builder.number(constant), *nodes]).expr
        if self.polynomial is not None:
            return self.polynomial
        members = self.front.members()
        return min(members, key=_merit).genome if members else sympy.S.One

    @property
    def is_settled(self) -> bool:
        best = self.front.best
        return self.polynomial is not None or (
            best is not None and best.error < 2 * self._floor < _SOLVED_ERROR
        )

    @cached_property
    def _algorithm(self) -> _TaylorGP:
        task, rows = self._task, self.data.rows(slice(_FITTED_ROWS))
        language = task.settings.language(self.data, meter=self._budget)
        context = Context(language, rows, meter=self._budget)
        shape = Shape.of(self.features, task.settings.intervals)
        return _TaylorGP(self._options, context, shape, self.front)

    def breed(self, rng: np.random.Generator, seeds: Sequence[sympy.Expr] = ()) -> None:
        """Run one more generation, with these formulas added to the population."""

        def observe(individual: Individual) -> StopReason | None:
            was_settled = self.is_settled
            self.front.offer(individual)
            return StopReason.EXACT_FIT if self.is_settled and not was_settled else None

        self._algorithm.take_turn(seeds, self._budget, rng, observe)


def _merit(member: Individual) -> float:
    """The error with a handicap for size; lower is better."""
    return (member.error + ROUNDING_ERROR) * _PARSIMONY ** min(member.size, 1000)


class _TaylorGP(Algorithm):
    """Taylor GP breeds formulas that keep a target's shape, and fits their constants.

    Subproblems take turns, so it keeps its population from one run of the loop to the next. The
    members of the `front` always survive.
    """

    def __init__(
        self, options: TaylorOptions, context: Context, shape: Shape, front: Front
    ) -> None:
        self._size, self._context, self._front = options.population_size, context, front
        prefixes = SubSpaces(context.language.primitives, shape).kept
        context.meter.count(Event.SUBSPACES_PRUNED, len(prefixes))

        def select(
            population: Population, times: int, rng: np.random.Generator
        ) -> list[Individual]:
            rivals = [replace(member, error=_merit(member)) for member in population]
            return options.selection(rivals, times, rng)

        self._fresh = SubSpaceInitialisation(shape, prefixes)
        copy_rate = max(1 - options.recombination_rate - options.fresh_rate, 0.0)
        self._variations = (
            Variation(self._fresh, options.fresh_rate, ()),
            Variation(FeatureRecombination(shape), options.recombination_rate, (select, select)),
            Variation(reproduction, copy_rate, (select,)),
        )
        self._seeds: Sequence[sympy.Expr] = ()
        self._population: Population = []
        self._scored: dict[sympy.Expr, list[Individual]] = {}

    def take_turn(
        self,
        seeds: Sequence[sympy.Expr],
        budget: Budget,
        rng: np.random.Generator,
        observe: Observer,
    ) -> None:
        """Found the population on the first turn, and breed one generation on each later one."""
        self._seeds, self.generations = seeds, 1 if self._population else 0
        evolve(self, budget, rng, observe)
        if len(self._scored) > 10 * self._size:
            self._scored.clear()

    def founders(self, rng: np.random.Generator) -> Iterator[sympy.Expr]:
        yield from (self._context.builder.canonical(seed).expr for seed in self._seeds)
        if not self._population:
            yield from (self._fresh((), self._context, rng)[0] for _ in range(self._size))

    def breed(self, population: Population, rng: np.random.Generator) -> Iterator[sympy.Expr]:
        children = mate(self._variations, self._size, population, self._context, rng)
        return islice(children, self._size)

    def score(self, genome: sympy.Expr) -> list[Individual]:
        meter, is_repeat = self._context.meter, genome in self._scored
        child = self._context.builder.intern(genome)
        meter.count(Event.TREE_REPEATED if is_repeat else Event.TREE_FITTED)
        meter.count_evaluations(1, child.size, is_repeat)
        if not is_repeat:
            self._scored[genome] = self._fitted(child)
        return self._scored[genome]

    def _fitted(self, child: Interned) -> list[Individual]:
        """The child with fitted constants, since a part is known only up to offset or factor."""
        context = self._context
        if child is context.builder.undefined:
            return []
        plan, allowance = LoosePlan(child, context.language), pruning_allowance(len(context.data))
        if context.fitter.fit(plan, tolerance=1e-2, max_steps=15, allowance=allowance) < math.inf:
            for node in (plan.fitted(), child):
                if context.language.allows(node):
                    return [Individual((node.expr,), context.error(node), node.size)]
        return []

    def survive(self, population: Population, children: list[Individual]) -> Population:
        # A turn's founders join the last turn's population; bred children replace it.
        self._population = [*(self._front.members() if population else self._population), *children]
        return self._population

    def release(self, population: Population) -> bool:
        return self._context.release_all_but(expressions_of(population))


class TaylorSearch(FormulaSearch):
    """This is the search of the method "taylor". It has no place to go on from."""

    def run(self, mark: Mark) -> StopReason:
        task, budget = self.task, self.budget
        options: TaylorOptions = task.settings.options or TaylorOptions()
        data = task.data.rows(slice(_JUDGED_ROWS))
        promoter = Promoter(task.appraiser(data), budget)
        verdicts: dict[sympy.Expr, bool | None] = {}

        def is_exact(expr: sympy.Expr, advance: Advance) -> bool | None:
            if expr not in verdicts:
                verdicts[expr] = self._is_exact(promoter, expr, advance)
            return verdicts[expr]

        whole = _Subproblem(data, task, budget)
        if whole.polynomial is not None:
            verdict = is_exact(whole.polynomial, Advance(Proposer.TAYLOR_POLYNOMIAL))
            if verdict is not None:
                return StopReason.EXACT_FIT if verdict else StopReason.POLYNOMIAL_FITS
            whole.reject_polynomial()
        parts = [leaf for leaf in whole.leaves() if leaf is not whole]
        outline = whole.outline(count(1)) if parts else None
        for generation in count():
            joined = Advance(Proposer.TAYLOR_PARTS, number=generation + 1, outline=outline)
            unsettled = [part for part in parts if not part.is_settled]
            for part in unsettled:
                part.breed(self.rng)
            seeds = [whole.assembled()] if parts else []
            if any(is_exact(seed, joined) for seed in seeds):
                return StopReason.EXACT_FIT
            if not unsettled or (generation + 1) % _WHOLE_EVERY == 0:
                whole.breed(self.rng, seeds)
                bred = replace(joined, proposer=Proposer.TAYLOR_WHOLE)
                if any(is_exact(member.genome, bred) for member in whole.front.members()):
                    return StopReason.EXACT_FIT
            if reason := budget.exhausted():
                return reason
            mark(None)
            if generation == options.generations:
                break
        return StopReason.LAST_GENERATION

    def _is_exact(self, promoter: Promoter, expr: sympy.Expr, advance: Advance) -> bool | None:
        """Refit a formula to the real target and keep it. None if it is not allowed."""
        if (candidate := promoter.promote(expr)) is None:
            return None
        trail = (replace(advance, evaluations=self.budget.evaluations),)
        self.finalists.keep(candidate.with_trail(trail))
        best = self.finalists.by_error.best or candidate
        self.history.report(best.genome, best.error)
        return candidate.is_exact
