"""Filling a template's unknown functions, each in turn by the default search.

With the others held, the target says what one function should be on each row, which is an ordinary
problem. All constants are then fitted together. Until a function has been found, a polynomial
stands in for it, so that what it would explain does not blur the others.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import replace
from itertools import combinations, count

import numpy as np
import sympy

from symgp.algebra.canonical import Builder
from symgp.algebra.interning import InternTable
from symgp.algebra.reading import with_numbers
from symgp.engine.budget import WORK_DONE, Budget
from symgp.fitting.parameters import Parametric
from symgp.inference.appraisal import Candidate
from symgp.inputs.units import Dimensions
from symgp.search.default_search import run_auto
from symgp.search.prior.declaration import Prior
from symgp.search.prior.own_formula import starting_point
from symgp.search.prior.template import Template
from symgp.search.promotion import Promoter
from symgp.search.task import EXACT_FIT, INTERRUPTED, Task
from symgp.semantics.dataset import Dataset
from symgp.semantics.fitted import Fitted
from symgp.semantics.values import evaluate

# An expression for each unknown: a number, or a formula in the symbols of its arguments.
Filling = dict[sympy.Symbol, sympy.Expr]

_STUCK = "no part of the template could be improved"
_ROWS = 2000
_FIRST_WORK = 0.4
_SHORTLIST = 5
_NEWS = 4.0
_ALL_BUT_EXACT = 1e-10
_STEP_SIZES = np.array([1, 0.3, 3, 0.03, 30, 1e-3, 1e-6])[:, None]
_RESTARTS = (1.0, -1.0, 0.1, -0.1, 10.0, -10.0)


def run_template(task: Task) -> str:
    assert task.knowledge.template is not None
    with np.errstate(all="ignore"):
        return _TemplateSearch(task, task.knowledge.template).run()


class _TemplateSearch:
    def __init__(self, task: Task, template: Template) -> None:
        self._task, self._template = task, template
        self._data = data = task.data.with_extremes(_ROWS)
        self._appraiser = task.appraiser(data)
        self._inputs = {
            hole: np.array([evaluate(arg, data.names, data.columns) for arg in args])
            for hole, args in template.holes.items()
        }
        for hole in (hole for hole, rows in self._inputs.items() if not np.isfinite(rows).all()):
            raise ValueError(f"an argument of {hole} is undefined on some rows")
        self._priors = {hole: self._prior_of(hole) for hole in template.holes}
        self._best = Candidate((sympy.S.Zero,), math.inf, 1)
        self._rows = self._appraiser.first_rows()

    def _prior_of(self, hole: sympy.Symbol) -> Prior:
        """What the declared units say of one function."""
        template, dimensions = self._template, self._task.knowledge.dimensions
        outer = with_numbers(template.outer, dict.fromkeys(template.parameters, math.e))
        units = dimensions and dimensions.units_within(outer, hole, template.holes[hole])
        if not units:
            return Prior()
        inputs = {_argument(place): unit for place, unit in enumerate(units[:-1])}
        if not Dimensions(inputs, units[-1]).can_reach_target():
            raise ValueError(
                f"no product of powers of the arguments of {hole} has the unit that the template "
                "asks of it; give it another column or a named constant"
            )
        return Prior(units={s.name: unit for s, unit in inputs.items()}, target_unit=units[-1])

    def run(self) -> str:
        task, holes = self._task, list(self._template.holes)
        unknowns = (*self._template.parameters, *holes)
        point = starting_point(task, Parametric(self._template.outer, unknowns, self._rows))
        found: Filling = dict(zip(unknowns, map(sympy.Float, point.tolist()), strict=True))
        self._offer(found)
        is_alone = len(unknowns) == 1
        support, error = (found, math.inf) if is_alone else self._with_polynomials(found)
        shortlists: dict[sympy.Symbol, list[sympy.Expr]] = {hole: [] for hole in holes}
        for turn in count():
            before, all_settled = self._best.description_length, True
            for hole in holes:
                work = math.inf if is_alone else _FIRST_WORK * 2 ** min(turn, 5)
                shortlists[hole], reason = self._search(hole, support, shortlists[hole], work)
                trials = [self._refitted(support | {hole: fill}) for fill in shortlists[hole]]
                if trials:
                    chosen, reached = min(trials, key=lambda trial: self._length(trial, hole))
                    for filling, _ in trials:
                        self._offer(self._refitted(found | _part(filling, hole, holes))[0])
                    found = found | _part(chosen, hole, holes)
                    if reached < 1.2 * error:
                        support, error = chosen, reached
                task.on_mark()
                all_settled &= reason != WORK_DONE
                if self._best.fits_digits:
                    return EXACT_FIT
                if is_alone or reason == INTERRUPTED or task.budget.exhausted():
                    # The function alone may be exact, and yet the whole be refused.
                    return task.budget.exhausted() or (_STUCK if reason == EXACT_FIT else reason)
            if all_settled and before - self._best.description_length < _NEWS:
                break
        return _STUCK

    def _length(self, trial: tuple[Filling, float], hole: sympy.Symbol) -> float:
        """Roughly the description length, as far as it depends on this function."""
        size = InternTable().intern(trial[0][hole]).size
        return 0.5 * min(len(self._data), 200) * math.log(trial[1] + 1e-28) + 2.0 * size

    def _offer(self, filling: Filling) -> None:
        task = self._task
        node = task.language.builder.canonical(self._filled(filling))
        candidate = self._appraiser.appraise(node.expr) if task.language.allows(node) else None
        if candidate is not None and candidate.error < _ALL_BUT_EXACT and not candidate.fits_digits:
            # Pruning ignores the template, but what is exact and this close is the same function.
            pruned = Promoter(self._appraiser, task.budget.deadline).promote(node.expr)
            candidate = pruned if pruned and pruned.fits_digits else candidate
        if candidate is not None:
            task.keep(candidate)
            self._best = min(self._best, candidate, key=lambda c: c.description_length)
            task.report(self._best.genome, self._best.error)

    def _filled(self, filling: Mapping[sympy.Symbol, sympy.Expr]) -> sympy.Expr:
        builder = Builder()
        bound = {}
        for unknown, fill in filling.items():
            args = self._template.holes.get(unknown, ())
            inner = {builder.intern(_argument(i)): builder.canonical(a) for i, a in enumerate(args)}
            bound[builder.intern(unknown)] = builder.substitute(builder.intern(fill), inner)
        return builder.substitute(builder.canonical(self._template.outer), bound).expr

    def _refitted(self, filling: Filling) -> tuple[Filling, float]:
        """With all its floats fitted together, and the error."""
        values: dict[sympy.Symbol, float] = {}
        builder = Builder()

        def freed(expr: sympy.Expr) -> sympy.Expr:
            if expr.is_Float:
                values[parameter := sympy.Symbol(f"({len(values)})")] = float(expr)
                return parameter
            args = [builder.intern(freed(arg)) for arg in expr.args]
            return builder.build(expr.func, args).expr if args else expr

        return self._fitted({unknown: freed(fill) for unknown, fill in filling.items()}, values)

    def _fitted(self, forms: Filling, start: dict[sympy.Symbol, float]) -> tuple[Filling, float]:
        model = Parametric(self._filled(forms), tuple(start), self._rows)
        points, errors = model.descended(np.array([list(start.values())]), 40)
        self._task.budget.charge(1, model.work)
        builder = Builder()
        numbers = (builder.number(value or 1e-300) for value in points[0].tolist())
        bound = dict(zip(map(builder.intern, start), numbers, strict=True))
        filling = {
            k: builder.substitute(builder.intern(form), bound).expr for k, form in forms.items()
        }
        return filling, float(errors[0])

    def _with_polynomials(self, constants: Filling) -> tuple[Filling, float]:
        start: dict[sympy.Symbol, float] = {}

        def coefficient(value: float) -> sympy.Symbol:
            start[parameter := sympy.Symbol(f"({len(start)})")] = value
            return parameter

        forms = {unknown: coefficient(float(value)) for unknown, value in constants.items()}
        width = sum(map(len, self._inputs.values()))
        degree = int(np.clip(len(self._data) // (4 * width), 1, 8))
        for hole, inputs in self._inputs.items():
            scaled = [
                (_argument(i) - (column.max() + column.min()) / 2) * (2 / np.ptp(column))
                for i, column in enumerate(inputs)
                if np.ptp(column)
            ]
            terms = [u**power for u in scaled for power in range(1, degree + 1)]
            terms += [u * v for u, v in combinations(scaled[:6], 2)] if degree > 2 else []
            forms[hole] += sympy.Add(*(coefficient(0.0) * term for term in terms))
        return self._fitted(forms, start)

    def _search(
        self, hole: sympy.Symbol, support: Filling, guesses: list[sympy.Expr], work: float
    ) -> tuple[list[sympy.Expr], str]:
        """The best few formulas for one function, and why its search stopped."""
        task, budget = self._task, self._task.budget
        left = Budget(
            budget.max_evaluations - budget.evaluations,
            min(work, budget.max_work - budget.work),
            budget.deadline,
        )
        rows = self._wanted(hole, support)
        defined = [g for g in guesses if Fitted.of(InternTable().intern(g), rows) is not None]
        prior = replace(self._priors[hole], guesses=defined)
        settings = replace(task.settings, prior=prior, positive=(), integer=(), loss="auto")
        inner = Task(rows, settings, left, int(task.rng.integers(1 << 62)))
        try:
            reason = run_auto(inner)
        except KeyboardInterrupt:
            reason = INTERRUPTED
        budget.absorb(left)
        finalists = inner.finalists()
        kept = finalists if len(self._template.holes) == 1 else finalists[:_SHORTLIST]
        return kept[: 3 * _SHORTLIST], reason

    def _wanted(self, hole: sympy.Symbol, support: Filling) -> Dataset:
        """On each row, the function's value that meets the target, weighted by its impact."""
        data, inputs = self._rows, self._inputs[hole]
        symbols = tuple(map(_argument, range(len(inputs))))
        outer = self._filled({k: fill for k, fill in support.items() if k != hole})
        present = evaluate(support[hole], [symbol.name for symbol in symbols], inputs)
        model = Parametric(outer, (hole,), data)
        values, misses = _solved_by_row(model, present)
        for start in _RESTARTS:
            if (misses > 1e-9).any():
                other, its_misses = _solved_by_row(model, np.full(len(data), start))
                is_better = (its_misses < 1e-9) & ~(misses < 1e-9)
                values[is_better], misses[is_better] = other[is_better], its_misses[is_better]
        slopes = model.by_row(values[None])[1][0]
        usable = np.isfinite(values) & np.isfinite(misses) & (slopes != 0)
        if not usable.any():
            raise ValueError(f"the template does not depend on {hole} on any row")
        weights = data.weights * np.clip(np.abs(slopes) / np.abs(slopes).max(), 1e-100, 1) ** 2
        self._task.budget.work += model.work
        return Dataset(symbols, inputs, values, weights).rows(usable)


def _solved_by_row(model: Parametric, start: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Newton's method on each row, with the best of several step sizes; and the misses left."""
    values, target, rows = start.copy(), model.data.target, np.arange(len(start))
    unit = np.abs(target) + 1e-6 * model.data.spread
    misses = np.full(len(values), math.inf)
    for _ in range(30):
        outputs, slopes = model.by_row(values[None])
        steps = np.nan_to_num((target - outputs[0]) / slopes[0], posinf=0, neginf=0)
        trials = np.vstack([values, values + _STEP_SIZES * steps])
        table = np.nan_to_num(np.abs(target - model.by_row(trials)[0]) / unit, nan=math.inf)
        best = table.argmin(axis=0)
        values, misses = trials[best, rows], table[best, rows]
        if not best.any() or misses.max() < 1e-15:
            break
    return values, misses


def _part(filling: Filling, hole: sympy.Symbol, holes: list[sympy.Symbol]) -> Filling:
    """One function and the numbers."""
    return {key: fill for key, fill in filling.items() if key == hole or key not in holes}


def _argument(position: int) -> sympy.Symbol:
    return sympy.Symbol(f"[{position}]")
