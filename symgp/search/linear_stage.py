"""The default search's first stage: solve by linear algebra, for each outer function."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import sympy

from symgp.algebra.language import Language
from symgp.bank.enumeration import Bank
from symgp.engine.budget import Budget
from symgp.semantics.dataset import Dataset
from symgp.taylor.linear import ALL_PAIRS, LinearSolver, Proposal
from symgp.taylor.monomials import Monomials
from symgp.taylor.reformulation import Reformulation

_LOOKS_EXACT = 1e-9
_FEW_TERMS = 4
_FEW_VARIABLES, _MOST_VARIABLES = 3, 12
_GREEDY_ROWS, _NOISY_ROWS = 100, 300
# Keeps a whole fit under 500 MB.
_MOST_NUMBERS = 1_400_000
_SMALL_BANK, _LARGE_BANK = 400, 1500


class DirectSolver:
    """Formulas for the original target: all that look exact, and short ones that come close."""

    def __init__(self, language: Language, budget: Budget, rng: np.random.Generator) -> None:
        self._language, self._budget, self._rng = language, budget, rng

    def _language_of(self, problem: Reformulation) -> Language:
        return Language(problem.data.symbols, self._language.primitives, self._language.limits)

    def _solver(self, language: Language, data: Dataset, capacity: int, rows: int) -> LinearSolver:
        bank = Bank(language, data.columns, capacity, self._rng)
        self._budget.work += 2e-3 + 1.5e-6 * len(bank)
        return LinearSolver(language, bank, data.columns[:, :rows])

    def at_a_glance(self, problem: Reformulation) -> Iterator[sympy.Expr]:
        """With a small bank, and no outer function."""
        language, data = self._language_of(problem), problem.data
        solver = self._solver(language, data, _SMALL_BANK, _GREEDY_ROWS)
        monomials = Monomials(language, data.columns)
        yield from self._kept(problem, solver.product(data.target, 0), wanted=True)
        yield from self._in_every_way(problem, solver, monomials)
        yield from self._kept(problem, solver.product(data.target, 1), wanted=True)
        yield from self._kept(problem, solver.sparse_sum(data.target, _FEW_TERMS), wanted=True)

    def in_depth(self, problem: Reformulation) -> Iterator[sympy.Expr]:
        """With a larger bank, and each outer function in turn."""
        language, data = self._language_of(problem), problem.data
        solver = self._solver(language, data, _LARGE_BANK, _GREEDY_ROWS)
        monomials = Monomials(language, data.columns)
        for inner in [problem, *problem.peeled(language)]:
            yield from self._in_every_way(inner, solver, monomials)

    def through_noise(self, problem: Reformulation, weights: np.ndarray) -> Iterator[sympy.Expr]:
        """The best with very few entries, for each outer function, given the rows' true weights."""
        language, data = self._language_of(problem), problem.data
        solver = self._solver(language, data, _LARGE_BANK, _NOISY_ROWS)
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

    def exhaustively(
        self, problem: Reformulation, capacity: int, peel: bool
    ) -> Iterator[sympy.Expr]:
        """As a sum, ratio or product of any two entries of a large bank."""
        language, data = self._language_of(problem), problem.data
        if len(data.symbols) > _MOST_VARIABLES or not data.target.any():
            return
        rows = 2 * len(data.symbols) + 18
        solver = self._solver(language, data, min(capacity, _MOST_NUMBERS // rows), rows)
        yield from self._kept(problem, solver.offset_product(data.target))
        for inner in [problem, *(problem.peeled(language) if peel else ())]:
            for solve in (solver.sparse_sum, solver.product, solver.sparse_ratio):
                if inner.data.target.any() and not self._budget.exhausted():
                    yield from self._kept(inner, solve(inner.data.target, ALL_PAIRS))

    def with_one_function(self, problem: Reformulation) -> Iterator[sympy.Expr]:
        """As a ratio of polynomials in a few variables and one function of one of them."""
        language, data = self._language_of(problem), problem.data
        if len(data.symbols) > _FEW_VARIABLES:
            return
        inners = [problem, *problem.peeled(language)]
        for function in language.functions.values():
            if function.arity > 1 or function.cost > 2:
                continue
            for variable in language.variables:
                monomials = Monomials(
                    language, data.columns, language.builder.call(function, [variable])
                )
                for inner in inners:
                    if self._budget.exhausted():
                        return
                    yield from self._kept(inner, monomials.ratio(inner.data.target))

    def _in_every_way(
        self, problem: Reformulation, solver: LinearSolver, monomials: Monomials
    ) -> Iterator[sympy.Expr]:
        ways = (monomials.polynomial, solver.product, solver.sparse_sum, monomials.ratio)
        for solve in (*ways, solver.sparse_ratio):
            if problem.data.target.any() and not self._budget.exhausted():
                yield from self._kept(problem, solve(problem.data.target))

    def _kept(
        self, problem: Reformulation, proposal: Proposal, wanted: bool = False
    ) -> Iterator[sympy.Expr]:
        self._budget.work += proposal.work
        if proposal.build is not None and (wanted or proposal.residual < _LOOKS_EXACT):
            yield problem.restore(proposal.build().expr, self._language.builder).expr
