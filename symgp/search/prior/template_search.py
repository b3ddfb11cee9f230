"""Filling a template's unknown functions, each in turn by the default search.

With the others held, the target says what one function should be on each row, which is an ordinary
problem. All constants are then fitted together. Until a function has been found, a polynomial
stands in for it, so that what it would explain does not blur the others.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from itertools import combinations, count

import numpy as np
import sympy

from symgp.algebra.canonical import Builder
from symgp.algebra.interning import InternTable
from symgp.algebra.reading import with_numbers
from symgp.engine.budget import Budget
from symgp.engine.checkpoints import Mark
from symgp.engine.driver import drive
from symgp.engine.result import Progress
from symgp.engine.stop_reason import StopReason
from symgp.fitting.parameters import Parametric
from symgp.inference.appraisal import Candidate
from symgp.inference.description_length import rough_length
from symgp.inference.form_prior import FormPrior
from symgp.inputs.column_units import ColumnUnits
from symgp.inputs.unit_reading import read_unit
from symgp.inputs.units import Dimensions
from symgp.search import tuning
from symgp.search.default_search import DefaultSearch
from symgp.search.formula_search import FormulaSearch
from symgp.search.prior.declaration import Prior, PriorWithUnits
from symgp.search.prior.knowledge import Knowledge
from symgp.search.prior.own_formula import starting_point
from symgp.search.promotion import Promoter
from symgp.search.task import Task
from symgp.semantics.dataset import Dataset
from symgp.semantics.fitted import Fitted
from symgp.semantics.tolerance import NEARLY_EXACT_ERROR
from symgp.semantics.values import evaluate

# An expression for each unknown: a number, or a formula in the symbols of its arguments.
Filling = dict[sympy.Symbol, sympy.Expr]

# The unknown functions are sought on this many rows, since each turn refits the whole template.
_ROWS = 2000
# The work for each function in the first turn. It doubles with each turn, up to so many times.
_FIRST_WORK, _MOST_DOUBLINGS = 0.3, 5
# The formulas for one function that are tried in the template; thrice that if it is the only one.
_SHORTLIST = 5
# Misfit of the other functions limits what rows can show, so no more than this many count.
_MOST_TELLING_ROWS = 200
# A formula replaces the polynomial that stood in for it unless that raises the error by more.
_MOST_RISE = 1.2
# A filling this close may be an exact formula with terms to spare, and is worth pruning.
_WORTH_PRUNING = 1e-10
# So many parameters are also started with the other sign, at the cost of one fit each.
_MOST_FLIPPED = 4
# Newton's method on each row tries these multiples of its step, and these starts if it fails.
_STEP_SIZES = np.array([1, 0.3, 3, 0.03, 30, 1e-3, 1e-6])[:, None]
_RESTARTS = (1.0, -1.0, 0.1, -0.1, 10.0, -10.0)
_SOLVED_MISS = math.sqrt(NEARLY_EXACT_ERROR)


class TemplateSearch(FormulaSearch):
    """A template search fills the unknown functions, or holes, of the task's template."""

    def __init__(
        self,
        task: Task,
        budget: Budget,
        rng: np.random.Generator,
        on_progress: Callable[[Progress], None] | None = None,
    ) -> None:
        super().__init__(task, budget, rng, on_progress)
        assert task.knowledge.template is not None
        self._template = template = task.knowledge.template
        self._data = data = task.data.with_extremes(_ROWS)
        self._appraiser = task.appraiser(data)
        self._inputs = {
            hole: np.array([evaluate(arg, data.names, data.columns) for arg in args])
            for hole, args in template.holes.items()
        }
        for hole, inputs in self._inputs.items():
            if not np.isfinite(inputs).all():
                raise ValueError(f"an argument of {hole} is undefined on some rows")
        self._priors = {hole: self._prior_of(hole) for hole in template.holes}
        self._best = Candidate((sympy.S.Zero,), math.inf, 1)
        self._rows = self._appraiser.first_rows()

    def _prior_of(self, hole: sympy.Symbol) -> Prior:
        """What the declared units say of one function."""
        template, dimensions = self._template, self.task.knowledge.dimensions
        outer = with_numbers(template.outer, dict.fromkeys(template.parameters, math.e))
        units = dimensions and dimensions.units_within(outer, hole, template.holes[hole])
        known = self.task.knowledge.units.inputs
        # An argument that is a temperature on a scale with an offset keeps that offset.
        scales = {
            _argument(place).name: known[arg.name]
            for place, arg in enumerate(template.holes[hole])
            if arg in self.task.knowledge.zeros.columns
        }
        if not units:
            return PriorWithUnits(known_units=ColumnUnits(scales))
        inputs = {_argument(place): unit for place, unit in enumerate(units[:-1])}
        if not Dimensions(inputs, units[-1]).can_reach_target():
            raise ValueError(
                f"no product of powers of the arguments of {hole} has the unit that the template "
                "asks of it; give it another column or a named constant"
            )
        stated = {symbol.name: unit for symbol, unit in inputs.items()}
        read = {name: read_unit(unit) for name, unit in stated.items()}
        read |= {name: read[name].with_zero(scale.zero) for name, scale in scales.items()}
        own = ColumnUnits(read, read_unit(units[-1]))
        return PriorWithUnits(units=stated, target_unit=units[-1], known_units=own)

    def run(self, mark: Mark) -> StopReason:
        task, holes = self.task, list(self._template.holes)
        unknowns = (*self._template.parameters, *holes)
        model = Parametric(self._template.outer, unknowns, self._rows, self.budget)
        point = starting_point(task, model, self.budget, self.rng)
        found: Filling = dict(zip(unknowns, map(sympy.Float, point.tolist()), strict=True))
        self._offer(found)
        is_alone = len(unknowns) == 1
        support, error = (found, math.inf) if is_alone else self._with_polynomials(found)
        shortlists: dict[sympy.Symbol, list[sympy.Expr]] = {hole: [] for hole in holes}
        for turn in count():
            before, all_settled = self._best.description_length, True
            for hole in holes:
                work = math.inf if is_alone else _FIRST_WORK * 2 ** min(turn, _MOST_DOUBLINGS)
                shortlists[hole], reason = self._search(hole, support, shortlists[hole], work)
                trials = [self._refitted(support | {hole: fill}) for fill in shortlists[hole]]
                if trials:
                    chosen, reached = min(trials, key=lambda trial: self._length(trial, hole))
                    for filling, _ in trials:
                        self._offer(self._refitted(found | _part(filling, hole, holes))[0])
                    found = found | _part(chosen, hole, holes)
                    if reached < _MOST_RISE * error:
                        support, error = chosen, reached
                mark(None)
                all_settled &= reason is not StopReason.WORK_DONE
                if self._best.fits_digits:
                    return StopReason.EXACT_FIT
                if limit := self.budget.exhausted():
                    return limit
                if is_alone or reason is StopReason.INTERRUPTED:
                    # The function alone may be exact, and yet the whole be refused.
                    return StopReason.TEMPLATE_STUCK if reason is StopReason.EXACT_FIT else reason
            if all_settled and before - self._best.description_length < tuning.REAL_GAIN:
                break
        return StopReason.TEMPLATE_STUCK

    def _length(self, trial: tuple[Filling, float], hole: sympy.Symbol) -> float:
        """Roughly the description length, as far as it depends on this function."""
        filling, error = trial
        complexity = FormPrior(1).complexity(InternTable().intern(filling[hole]))
        return rough_length(error, min(len(self._data), _MOST_TELLING_ROWS), complexity)

    def _offer(self, filling: Filling) -> None:
        task = self.task
        node = task.language.builder.canonical(self._filled(filling))
        candidate = self._appraiser.appraise(node.expr) if task.language.allows(node) else None
        if candidate is not None and candidate.error < _WORTH_PRUNING and not candidate.fits_digits:
            # Pruning ignores the template, but what is exact and this close is the same function.
            pruned = Promoter(self._appraiser, self.budget).promote(node.expr)
            candidate = pruned if pruned and pruned.fits_digits else candidate
        if candidate is not None:
            self.finalists.keep(candidate)
            self._best = min(self._best, candidate, key=lambda c: c.description_length)
            self.history.report(self._best.genome, self._best.error)

    def _filled(self, filling: Mapping[sympy.Symbol, sympy.Expr]) -> sympy.Expr:
        builder = Builder()
        bound = {}
        for unknown, fill in filling.items():
            args = self._template.holes.get(unknown, ())
            inner = {builder.intern(_argument(i)): builder.canonical(a) for i, a in enumerate(args)}
            bound[builder.intern(unknown)] = builder.substitute(builder.intern(fill), inner)
        return builder.substitute(builder.canonical(self._template.outer), bound).expr

    def _refitted(self, filling: Filling) -> tuple[Filling, float]:
        """The filling with all its floats fitted together, and its error."""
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
        model = Parametric(self._filled(forms), tuple(start), self._rows, self.budget)
        points, errors = model.descended(np.array([list(start.values())]), 40)
        self.budget.count_evaluations(1, 1)
        builder = Builder()
        numbers = (builder.number(value or 1e-300) for value in points[0].tolist())
        bound = dict(zip(map(builder.intern, start), numbers, strict=True))
        filling = {
            k: builder.substitute(builder.intern(form), bound).expr for k, form in forms.items()
        }
        return filling, float(errors[0])

    def _with_polynomials(self, constants: Filling) -> tuple[Filling, float]:
        """The best filling with a polynomial for each function, and its error.

        The `constants` suit constant functions, and so a parameter may even have the wrong sign.
        A high degree can make up for wrong parameters, so an exact parabola comes first.
        """
        width = sum(map(len, self._inputs.values()))
        degree = int(np.clip(len(self._data) // (4 * width), 1, 8))
        if not (parameters := self._template.parameters):
            return self._with_degree(constants, degree)
        starts = [constants, *(constants | {p: -constants[p]} for p in parameters[:_MOST_FLIPPED])]
        low = min((self._with_degree(s, min(degree, 2)) for s in starts), key=lambda fit: fit[1])
        if low[1] < NEARLY_EXACT_ERROR or degree <= 2:
            return low
        starts = [constants, constants | {p: low[0][p] for p in parameters}]
        return min((self._with_degree(s, degree) for s in starts), key=lambda fit: fit[1])

    def _with_degree(self, constants: Filling, degree: int) -> tuple[Filling, float]:
        start: dict[sympy.Symbol, float] = {}

        def coefficient(value: float) -> sympy.Symbol:
            start[parameter := sympy.Symbol(f"({len(start)})")] = value
            return parameter

        forms = {unknown: coefficient(float(value)) for unknown, value in constants.items()}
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
    ) -> tuple[list[sympy.Expr], StopReason]:
        """The best few formulas for one function, and why its search stopped."""
        rows = self._desired_outputs(hole, support)
        defined = [g for g in guesses if Fitted.of(InternTable().intern(g), rows) is not None]
        prior = replace(self._priors[hole], guesses=defined)
        settings = replace(self.task.settings, prior=prior, positive=(), integer=(), loss="auto")
        budget = self.budget.portion(max_work=work)
        task = Task(rows, settings, Knowledge(prior, rows, settings.intervals), budget)
        inner = DefaultSearch(task, budget, np.random.default_rng(self.rng.integers(1 << 62)))
        # A run of its own, so that after Ctrl-C its formulas are still put into the template.
        reason = drive(lambda: inner.run(lambda _: None), lambda why: why, budget)
        finalists = inner.finalists.formulas()
        kept = finalists if len(self._template.holes) == 1 else finalists[:_SHORTLIST]
        return kept[: 3 * _SHORTLIST], reason

    def _desired_outputs(self, hole: sympy.Symbol, support: Filling) -> Dataset:
        """On each row, the function's value that meets the target, weighted by its impact."""
        data, inputs = self._rows, self._inputs[hole]
        symbols = tuple(map(_argument, range(len(inputs))))
        outer = self._filled({k: fill for k, fill in support.items() if k != hole})
        present = evaluate(support[hole], [symbol.name for symbol in symbols], inputs)
        model = Parametric(outer, (hole,), data, self.budget)
        values, misses = _solved_by_row(model, present)
        for start in _RESTARTS:
            if (misses > _SOLVED_MISS).any():
                other, its_misses = _solved_by_row(model, np.full(len(data), start))
                is_better = (its_misses < _SOLVED_MISS) & ~(misses < _SOLVED_MISS)
                values[is_better], misses[is_better] = other[is_better], its_misses[is_better]
        slopes = model.by_row(values[None])[1][0]
        usable = np.isfinite(values) & np.isfinite(misses) & (slopes != 0)
        if not usable.any():
            raise ValueError(f"the template does not depend on {hole} on any row")
        weights = data.weights * np.clip(np.abs(slopes) / np.abs(slopes).max(), 1e-100, 1) ** 2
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
    """The part of a filling that holds one function and the numbers."""
    return {key: fill for key, fill in filling.items() if key == hole or key not in holes}


def _argument(position: int) -> sympy.Symbol:
    return sympy.Symbol(f"[{position}]")
