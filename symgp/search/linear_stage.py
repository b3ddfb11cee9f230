"""The default search's ways of solving by linear algebra, with no evolution.

Each writes the target, or what stands inside an outer function, as a sparse sum, ratio or product
of the entries of a bank, or as a ratio of polynomials.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from symgp.algebra.language import Language
from symgp.algebra.meter import Event
from symgp.bank.enumeration import Bank
from symgp.engine.budget import Budget
from symgp.search import tuning
from symgp.semantics.dataset import Dataset
from symgp.semantics.derivation import Advance, Lead, Proposer
from symgp.semantics.tolerance import NEARLY_EXACT_ERROR
from symgp.taylor.linear import ALL_PAIRS, LinearSolver, Proposal
from symgp.taylor.monomials import Monomials
from symgp.taylor.reformulation import Reformulation


class LinearStage:
    """The linear stage proposes formulas: all that look exact, and short ones that come close.

    Each method takes a form of the problem, and yields formulas for the original target.
    """

    def __init__(self, language: Language, budget: Budget, rng: np.random.Generator) -> None:
        self._language, self._budget, self._rng = language, budget, rng

    def _language_of(self, problem: Reformulation) -> Language:
        return self._language.in_symbols(problem.data.symbols, self._budget)

    def _solver(self, language: Language, data: Dataset, capacity: int, rows: int) -> LinearSolver:
        bank = Bank(language, data.columns, capacity, self._rng)
        solver = LinearSolver(language, bank, data.columns[:, :rows], self._budget)
        self._budget.count(Event.BANK_BUILT, len(bank), len(bank) * min(rows, len(data)))
        return solver

    def quickly(self, problem: Reformulation) -> Iterator[Lead]:
        """Solve for the target itself, among the entries of a small bank."""
        language, data = self._language_of(problem), problem.data
        solver = self._solver(language, data, tuning.SMALL_BANK, tuning.GREEDY_ROWS)
        monomials = Monomials(language, data.columns, meter=self._budget)
        yield from self._kept(problem, solver.product(data.target, 0), wanted=True)
        yield from self._in_every_way(problem, solver, monomials)
        yield from self._kept(problem, solver.product(data.target, 1), wanted=True)
        yield from self._kept(
            problem, solver.sparse_sum(data.target, tuning.ROUGH_SUM_TERMS), wanted=True
        )

    def in_depth(self, problem: Reformulation) -> Iterator[Lead]:
        """Solve for the target and inside each outer function in turn, with a larger bank."""
        language, data = self._language_of(problem), problem.data
        solver = self._solver(language, data, tuning.LARGE_BANK, tuning.GREEDY_ROWS)
        monomials = Monomials(language, data.columns, meter=self._budget)
        for inner in [problem, *problem.peeled(language)]:
            yield from self._in_every_way(inner, solver, monomials)

    def through_noise(self, problem: Reformulation, weights: np.ndarray) -> Iterator[Lead]:
        """Find the best solutions with very few entries, given the weights that suit the noise."""
        language, data = self._language_of(problem), problem.data
        solver = self._solver(language, data, tuning.LARGE_BANK, tuning.NOISY_ROWS)
        ways = [
            (solver.sparse_sum, (1, 2, 4)),
            (solver.product, (0, 1, 2)),
            (solver.sparse_ratio, (2, 3)),
        ]
        for inner in [problem, *problem.peeled(language)]:
            rows = inner.weighted_as(weights).data
            for solve, counts in ways:
                for terms in counts:
                    if rows.target.any() and not self._budget.exhausted():
                        yield from self._kept(inner, solve(rows.target, terms, rows.weights), True)

    def exhaustively(self, problem: Reformulation, capacity: int, peel: bool) -> Iterator[Lead]:
        """Try every sum, ratio and product of two entries; with `peel`, inside functions too."""
        language, data = self._language_of(problem), problem.data
        if len(data.symbols) > tuning.MOST_VARIABLES_FOR_PAIRS or not data.target.any():
            return
        rows = 2 * len(data.symbols) + tuning.SPARE_EXHAUSTIVE_ROWS
        solver = self._solver(language, data, min(capacity, tuning.MOST_TABLE_VALUES // rows), rows)
        yield from self._kept(problem, solver.offset_product(data.target))
        for inner in [problem, *(problem.peeled(language) if peel else ())]:
            for solve in (solver.sparse_sum, solver.product, solver.sparse_ratio):
                if inner.data.target.any() and not self._budget.exhausted():
                    yield from self._kept(inner, solve(inner.data.target, ALL_PAIRS))

    def with_one_function(self, problem: Reformulation) -> Iterator[Lead]:
        """Solve as a ratio of polynomials in a few variables and one function of one of them."""
        language, data = self._language_of(problem), problem.data
        if len(data.symbols) > tuning.MOST_VARIABLES_WITH_FUNCTION:
            return
        inners = [problem, *problem.peeled(language)]
        for function in language.functions.values():
            if function.arity > 1 or function.cost > tuning.MOST_FUNCTION_COST:
                continue
            for variable in language.variables:
                monomials = Monomials(
                    language,
                    data.columns,
                    language.builder.call(function, [variable]),
                    self._budget,
                )
                for inner in inners:
                    if self._budget.exhausted():
                        return
                    yield from self._kept(inner, monomials.ratio(inner.data.target))

    def _in_every_way(
        self, problem: Reformulation, solver: LinearSolver, monomials: Monomials
    ) -> Iterator[Lead]:
        ways = (monomials.polynomial, solver.product, solver.sparse_sum, monomials.ratio)
        for solve in (*ways, solver.sparse_ratio):
            if problem.data.target.any() and not self._budget.exhausted():
                yield from self._kept(problem, solve(problem.data.target))

    def _kept(
        self, problem: Reformulation, proposal: Proposal, wanted: bool = False
    ) -> Iterator[Lead]:
        """The proposal's formula, if it looks exact or is `wanted` however rough it is."""
        looks_exact = proposal.residual**2 < NEARLY_EXACT_ERROR
        if proposal.build is not None and (wanted or looks_exact):
            formula = problem.restore(proposal.build().expr, self._language.builder).expr
            yield Lead(formula, (Advance(Proposer.LINEAR_ALGEBRA, problem.route),))
