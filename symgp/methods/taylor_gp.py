"""Taylor GP (He, Lu, Yang, Luo and Wang 2022): analyse, split, evolve the parts, reassemble."""

from __future__ import annotations

import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import count

import numpy as np
import sympy

from symgp.algebra import interning
from symgp.algebra.interning import Interned
from symgp.engine.budget import Budget
from symgp.engine.front import Front
from symgp.engine.loop import Method, Population, Variation, evolve
from symgp.fitting.plan import LoosePlan
from symgp.methods.options import TaylorOptions
from symgp.operators.context import Context
from symgp.operators.feature_recombination import FeatureRecombination
from symgp.operators.reproduction import reproduction
from symgp.operators.subspace_initialisation import SubSpaceInitialisation
from symgp.search.promotion import Promoter
from symgp.search.refinement import pruning_allowance
from symgp.search.task import EXACT_FIT, Task
from symgp.semantics.dataset import Dataset
from symgp.semantics.individual import Individual
from symgp.taylor.coefficients import best_plain, low_order_test, taylor_polynomial
from symgp.taylor.features import Features
from symgp.taylor.polynomial import QUICK, fit_polynomial
from symgp.taylor.separability import KINDS
from symgp.taylor.shape import Shape
from symgp.taylor.subspaces import SubSpaces

POLYNOMIAL = "a low-order polynomial fits"

_JUDGED_ROWS = 2000
_FITTED_ROWS = 100
_ROUNDING = 1e-26
_SECONDS_FOR_THOROUGH = 5.0
# The factor by which one more node must lower the error to be worth having.
_PARSIMONY = 1.25


class _Part:
    """A target with its features, and either the parts it splits into or its own population."""

    def __init__(self, data: Dataset, task: Task) -> None:
        self.data, self._task = data, task
        self._options: TaylorOptions = task.settings.options or TaylorOptions()
        thorough = task.budget.deadline - time.time() > _SECONDS_FOR_THOROUGH
        self.features = Features(data.rows(slice(QUICK.rows)), thorough)
        fits = [*self.features.fits, *([] if thorough else [fit_polynomial(data, QUICK)])]
        task.budget.work += sum(0.005 + 1e-9 * len(f.data) * len(f.terms) ** 2 for f in fits)
        self.polynomial: sympy.Expr | None = None
        if low_order_test(fits).value:
            self.polynomial = taylor_polynomial(best_plain(fits), is_polynomial=True).expression
        self.front = Front()
        self._population: Population = []
        self._scored: dict[sympy.Expr, list[Individual]] = {}
        # No formula can be expected to fit more closely than the part's target is known.
        self._floor = max(self.features.fit.unexplained**2, _ROUNDING)

    @cached_property
    def _split(self) -> tuple[type, float, list[_Part]] | None:
        for kind, join in zip(KINDS, (sympy.Add, sympy.Mul), strict=True):
            is_allowed = join is sympy.Mul or self._task.language.offers(interning.SUM)
            if self.polynomial is None and is_allowed and (split := self.features.split(kind)):
                if self._task.budget.exhausted():
                    break
                return join, split.constant, [_Part(part, self._task) for part in split.parts]
        return None

    def leaves(self) -> list[_Part]:
        return (
            [leaf for part in self._split[2] for leaf in part.leaves()] if self._split else [self]
        )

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
        return min(members, key=self._merit).genome if members else sympy.S.One

    def _merit(self, member: Individual) -> float:
        return (member.error + _ROUNDING) * _PARSIMONY ** min(member.size, 1000)

    @property
    def is_settled(self) -> bool:
        best = self.front.best
        return self.polynomial is not None or (
            best is not None and best.error < 2 * self._floor < 1e-12
        )

    @cached_property
    def _context(self) -> Context:
        return Context(self._task.settings.language(self.data), self.data.rows(slice(_FITTED_ROWS)))

    @cached_property
    def _variations(self) -> tuple[Variation, Variation, Variation]:
        options, shape = self._options, Shape.of(self.features, self._task.settings.intervals)
        prefixes = SubSpaces(self._task.language.primitives, shape).kept
        self._task.budget.work += 2e-5 * len(prefixes)

        def select(
            population: Population, times: int, rng: np.random.Generator
        ) -> list[Individual]:
            rivals = [replace(member, error=self._merit(member)) for member in population]
            return options.selection(rivals, times, rng)

        copy_rate = max(1 - options.recombination_rate - options.fresh_rate, 0.0)
        return (
            Variation(SubSpaceInitialisation(shape, prefixes), options.fresh_rate, ()),
            Variation(FeatureRecombination(shape), options.recombination_rate, (select, select)),
            Variation(reproduction, copy_rate, (select,)),
        )

    def breed(self, seeds: Sequence[sympy.Expr] = ()) -> None:
        """One more generation. Parts take turns, so each call resumes from the last population."""
        size, earlier = self._options.population_size, self._population
        fresh = self._variations[0].operator

        def founders(context: Context, rng: np.random.Generator) -> Iterator[sympy.Expr]:
            yield from (context.builder.canonical(seed).expr for seed in seeds)
            if not earlier:
                yield from (fresh((), context, rng)[0] for _ in range(size))

        def survive(population: Population, children: list[Individual]) -> Population:
            self._population = [*(self.front.members() if population else earlier), *children]
            return self._population

        def observe(individual: Individual) -> str | None:
            was_settled = self.is_settled
            self.front.offer(individual)
            return "it is solved" if self.is_settled and not was_settled else None

        method = Method(
            founders, self._variations, self._score, survive, size, size, int(bool(earlier))
        )
        evolve(method, self._context, self._task.budget, self._task.rng, observe)
        if len(self._scored) > 10 * size:
            self._scored.clear()

    def _score(self, expr: sympy.Expr, context: Context, budget: Budget) -> list[Individual]:
        """Fit the constants, since a part is known only up to an offset or a factor."""
        child, is_repeat = context.builder.intern(expr), expr in self._scored
        budget.charge(child.size, 1e-5 if is_repeat else 2e-4, is_repeat)
        if not is_repeat:
            self._scored[expr] = _fitted(child, context)
        return self._scored[expr]


def _fitted(child: Interned, context: Context) -> list[Individual]:
    if child is context.builder.undefined:
        return []
    plan, allowance = LoosePlan(child, context.language), pruning_allowance(len(context.data))
    error = context.fitter.fit(plan, tolerance=1e-2, max_steps=15, allowance=allowance)
    for node in (plan.fitted(), child) if error < math.inf else ():
        if context.language.allows(node):
            return [Individual((node.expr,), context.error(node), node.size)]
    return []


def run_taylor(task: Task) -> str:
    data, budget = task.data.rows(slice(_JUDGED_ROWS)), task.budget
    options: TaylorOptions = task.settings.options or TaylorOptions()
    promoter = Promoter(task.appraiser(data), budget.deadline)
    judged: dict[sympy.Expr, bool | None] = {}

    def judge(expr: sympy.Expr) -> bool | None:
        """Whether it is exact once refitted to the real target; None if it is not allowed."""
        if expr not in judged:
            before = promoter.work
            candidate = promoter.promote(expr)
            budget.work += promoter.work - before
            judged[expr] = candidate.is_exact if candidate else None
            if candidate:
                task.keep(candidate)
                task.observe(candidate)
        return judged[expr]

    whole = _Part(data, task)
    if whole.polynomial is not None:
        if (is_exact := judge(whole.polynomial)) is not None:
            return EXACT_FIT if is_exact else POLYNOMIAL
        whole.polynomial = None
    parts = [leaf for leaf in whole.leaves() if leaf is not whole]
    for generation in count():
        unsettled = [part for part in parts if not part.is_settled]
        for part in unsettled:
            part.breed()
        seeds = [whole.assembled()] if parts else []
        if any(map(judge, seeds)):
            return EXACT_FIT
        # The split may be wrong, so the whole keeps a turn.
        if not unsettled or generation % 3 == 2:
            whole.breed(seeds)
            if any(judge(member.genome) for member in whole.front.members()):
                return EXACT_FIT
        if reason := budget.exhausted():
            return reason
        task.on_mark()
        if generation == options.generations:
            break
    return "the last generation was reached"
