"""Antiderivatives and the solutions of initial-value problems are guessed, and then proved."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import sympy

from symgp.algebra.rewriting.readability import tree_length
from symgp.algebra.simplification import tidied
from symgp.algebra.sympy_internals import verified_shortcuts
from symgp.constants.evidence import Evidence, Level
from symgp.engine.budget import Budget
from symgp.engine.time_limit import DEFAULT_TIME
from symgp.exact.arithmetic.samples import Samples
from symgp.exact.budgets import best_in_time, time_budget, usable_seconds
from symgp.exact.conjecture import FunctionConjecture, between
from symgp.exact.equations.problems import InitialValueProblem, read_integrand, read_problem
from symgp.exact.equations.proof import is_refuted, proof_evidence, proved_interval, sign_at
from symgp.exact.equations.regularity import regular_interval, unknown_part
from symgp.exact.equations.trajectory import solution_samples, taylor_coefficients
from symgp.exact.regression.refitting import solve_constants
from symgp.exact.regression.shapes import load_search, searched_shapes
from symgp.exact.sequences.generating_functions import function_guesses
from symgp.exact.sequences.laws import Terms, X
from symgp.exact.sequences.stages import SMALL_BANK
from symgp.exact.sequences.verification import gives
from symgp.process.turns import thread_safe

# A function is guessed from so many Taylor coefficients, of which some must be left to test it.
_COEFFICIENTS, _SPARE_COEFFICIENTS = 32, 6
# That may take so much work, in priced seconds, and so many of its guesses are tried.
_SERIES_WORK, _MOST_GUESSES = 1.5, 3
_CHECKED_POINTS = 24
# An analytic residual that is not zero shows at almost any point.
_REFUTING_POINTS = 4
# The evaluations of a first search, which leaves time for SymPy's methods.
_SHORT_SEARCH = 4_000


@thread_safe
@dataclass(frozen=True, repr=False)
class EquationSolution(FunctionConjecture):
    """A solution is a formula for the unknown function of an equation.

    `interval` is where it is proved, or None for a conjecture. `source` names what proposed it.
    """

    interval: sympy.Interval | None = None
    source: str = ""

    def as_dict(self) -> dict[str, Any]:
        return {**super().as_dict(), "source": self.source}


@thread_safe
def solve_ivp(
    equation: Any, *initial: Any, max_time: float = DEFAULT_TIME
) -> EquationSolution | None:
    """The solution of a differential equation with initial conditions in closed form, or None.

    Both are text or SymPy objects; the conditions may be in a list or, as for `dsolve`, a dict. The
    equation must be linear in its highest derivative, and analytic at the initial values. A proof
    shows that the formula is the only solution on the interval that it names.

    >>> solve_ivp("y' = 1 - y^2", "y(0) = 0", max_time=60)
    Formula   y(x) = tanh(x)
    Evidence  Proved: satisfies the given equation for all real x.
    >>> solve_ivp("y'' = 2*y^3", "y(0) = 1, y'(0) = 1", max_time=60)
    Formula   y(x) = 1/(1 - x)
    Evidence  Proved: satisfies the given equation for x < 1.
    """
    return _solve(partial(read_problem, equation, initial), max_time)


@thread_safe
def antiderivative(
    f: Any, x: Any = None, *, near: Any = None, max_time: float = DEFAULT_TIME
) -> EquationSolution | None:
    """A function whose derivative is `f`, or None. `f` is text or a SymPy expression in `x` alone.

    It is proved on an interval around the point `near`: by default 0, or else 1 or another point
    where `f` is smooth.

    >>> antiderivative("1/x", near=-1, max_time=60)
    Formula   Integral(1/x, x) = log(-x)
    Evidence  Proved: satisfies the given equation for x < 0.
    """
    return _solve(partial(read_integrand, f, x, near), max_time)


def _solve(read: Callable[[], InitialValueProblem], max_time: float) -> EquationSolution | None:
    """Try each source of formulas for its share of the time that is left, until one is proved."""
    budget = time_budget(max_time)

    def long_search(solver: _EquationSolver) -> Iterator[sympy.Expr]:
        # The rest of the time is for the proof.
        return solver.from_values(seed=1, budget=budget, max_time=usable_seconds(budget, 0.75))

    stages: list[tuple[str, Callable[[_EquationSolver], Iterable[sympy.Expr]], float]] = [
        ("series", _EquationSolver.from_series, 0.5),
        ("search", partial(_EquationSolver.from_values, max_evaluations=_SHORT_SEARCH), 0.4),
        ("SymPy", _EquationSolver.from_sympy, 0.4),
        ("search", long_search, 1),
    ]
    best = None
    for source, propose, share in stages:
        prepare = load_search if source == "search" else verified_shortcuts
        work = partial(_solutions, read, source, propose)
        best = best_in_time(budget, work, share=share, prepare=prepare) or best
        if best is not None and best.evidence.level is Level.PROVED:
            break
    return budget.answer(best)


def _solutions(
    read: Callable[[], InitialValueProblem],
    source: str,
    propose: Callable[[_EquationSolver], Iterable[sympy.Expr]],
) -> Iterator[EquationSolution]:
    """Yield ever better solutions: a conjecture, its proof, a shorter form, a wider interval."""
    problem = read()
    solver, widest = _EquationSolver(problem), None
    for found in solver.solutions(propose(solver), source):
        widest = found.interval
        yield found
    if widest is None or not problem.is_indefinite or source == "SymPy":
        return
    if widest != regular_interval(problem.guards, problem.x, problem.start):
        for found in solver.solutions(solver.from_sympy(), "SymPy"):
            if found.interval is not None and widest.is_proper_subset(found.interval):
                yield found


class _EquationSolver:
    """A solver proposes formulas for one problem in three ways, and tests and proves them."""

    def __init__(self, problem: InitialValueProblem) -> None:
        self.problem = problem

    @cached_property
    def _samples(self) -> Samples:
        return solution_samples(self.problem)

    @cached_property
    def unused(self) -> Samples:
        """The samples that only test a formula."""
        return self._samples.at(range(min(len(self._samples), _CHECKED_POINTS)))

    def solutions(self, proposals: Iterable[sympy.Expr], source: str) -> Iterator[EquationSolution]:
        """Yield the proposals that agree with the samples, up to the first that is proved."""
        problem = self.problem

        def solution(
            formula: sympy.Expr, evidence: Evidence, where: Any = None
        ) -> EquationSolution:
            shown = formula.xreplace({problem.x: problem.variable})
            points = self.unused.columns[problem.x]
            tested = between(problem.variable, points) if where is None else ()
            return EquationSolution(shown, evidence, problem.subject, tested, where, source)

        for formula in map(self.plain, proposals):
            if (digits := self.agreement(formula)) is None:
                continue
            if is_refuted(problem, formula, self.unused.columns[problem.x][:_REFUTING_POINTS]):
                continue
            yield solution(formula, Evidence.confirmed(len(self.unused), "point", digits))
            if (widest := proved_interval(problem, formula)) is not None:
                yield solution(formula, proof_evidence(widest, problem.x), widest)
            short = self.plain(tidied(formula, lambda form: self.agreement(form) is not None))
            interval = None if short == formula else proved_interval(problem, short)
            if interval is not None and (widest is None or widest.is_subset(interval)):
                yield solution(short, proof_evidence(interval, problem.x), interval)
            if widest is not None or interval is not None:
                return

    def plain(self, formula: sympy.Expr) -> sympy.Expr:
        """The formula without its constant term, if it is an antiderivative."""
        if not self.problem.is_indefinite:
            return formula
        kept = formula.as_independent(self.problem.x, as_Add=True)[1]
        hidden, rest = sympy.expand_mul(kept).as_independent(self.problem.x, as_Add=True)
        return rest if hidden and tree_length(rest) < tree_length(kept) + 2 else kept

    def agreement(self, formula: sympy.Expr) -> float | None:
        """The digits to which a formula agrees with the unused samples, or None."""
        if not len(self.unused):
            return None
        if self.problem.is_indefinite:
            at_start = formula.subs(self.problem.x, self.problem.start)
            formula = sympy.Add(formula, -at_start, evaluate=False)
        return self.unused.agreement(formula)

    def from_series(self) -> Iterator[sympy.Expr]:
        """Propose functions that have the solution's Taylor coefficients."""
        problem = self.problem
        if (known := taylor_coefficients(problem, _COEFFICIENTS)) is None:
            return
        if not any(known[1:]):
            yield problem.initial[0]
        terms, budget = Terms(known), Budget(max_work=_SERIES_WORK)
        found: list[Any] = []
        for size in (None, SMALL_BANK):
            for guess in function_guesses(terms, False, budget, size):
                if guess.used <= _COEFFICIENTS - _SPARE_COEFFICIENTS and gives(guess.law, terms):
                    found.append(guess.law.generating_function())
            if found:
                break
        shifted = dict.fromkeys(f.xreplace({X: problem.x - problem.start}) for f in found)
        yield from sorted(shifted, key=tree_length)[:_MOST_GUESSES]

    def from_values(self, **settings: Any) -> Iterator[sympy.Expr]:
        """Propose the formulas that the default search finds for the solution's values."""
        training = self._samples.at(range(_CHECKED_POINTS, len(self._samples)))
        for shape in searched_shapes(training, **settings):
            if (formula := solve_constants(shape, training)) is not None:
                yield formula

    def from_sympy(self) -> Iterator[sympy.Expr]:
        """Propose what SymPy finds. It proves nothing, as it heeds no branches or intervals."""
        x, start = self.problem.x, self.problem.start
        try:
            found = self._integrated()
        except Exception:  # They fail in many ways on what they cannot solve.
            return
        for formula in found:
            formula = formula.replace(sympy.floor, lambda u: sympy.floor(u.subs(x, start)))
            if formula.free_symbols <= {x} and unknown_part(formula) is None:
                yield formula.replace(
                    sympy.log, lambda u: sympy.log((sign_at(u, x, start) or 1) * u)
                )

    def _integrated(self) -> list[sympy.Expr]:
        """The answers of SymPy's `integrate` or `dsolve`."""
        problem, x = self.problem, self.problem.x
        if problem.is_indefinite:
            return [sympy.integrate(problem.right_side, x)]
        y = sympy.Function("y")(x)
        state = {symbol: y.diff(x, k) for k, symbol in enumerate(problem.state)}
        given = zip(state.values(), problem.initial, strict=True)
        found = sympy.dsolve(
            y.diff(x, len(state)) - problem.right_side.xreplace(state),
            y,
            ics={derivative.subs(x, problem.start): number for derivative, number in given},
        )
        return [
            each.rhs for each in (found if isinstance(found, list) else [found]) if each.lhs == y
        ]
