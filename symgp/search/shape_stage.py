"""Trying the standard shapes: alone, on a sloping baseline, and added to or times a formula.

One matrix product finds the closest member of each shape's family. The best of those are fitted and
pruned on a sample of the rows, and the few that stand a chance are proposed.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np
import sympy

from symgp.algebra.interning import Interned
from symgp.algebra.language import Language
from symgp.algebra.meter import Event
from symgp.algebra.shape_table import COMMON, ELEMENTARY, REPEATED, StandardShape
from symgp.bank.expression_table import ExpressionTable
from symgp.bank.screening import DonorScreen
from symgp.bank.shape_scan import ShapeScan
from symgp.engine.budget import Budget
from symgp.engine.front import undominated
from symgp.fitting.fitter import Fitter
from symgp.fitting.plan import LoosePlan
from symgp.fitting.steps import steps_in, with_steps_placed
from symgp.inference.description_length import rough_length
from symgp.inference.form_prior import NATS_PER_SYMBOL, FormPrior
from symgp.inference.occam_factor import length_of_jumps
from symgp.search import tuning
from symgp.search.evolution.child_fitting import pruning_allowance
from symgp.semantics.dataset import Dataset
from symgp.semantics.derivation import Advance, Lead, Proposer, Trail
from symgp.semantics.fitted import Fitted
from symgp.semantics.tolerance import EXACT_ERROR
from symgp.semantics.values import Values
from symgp.taylor.reformulation import Reformulation


class _Joint(NamedTuple):
    """A joint is a place for a shape f, in `rest + factor*(a + b*f)` with a and b fitted."""

    rest: Interned
    factor: Interned


class _ShapeFit(NamedTuple):
    length: float
    node: Interned


class ShapeStage:
    """The shape stage proposes formulas for one form of the problem, whose weights it keeps.

    If it `is_patient`, its fits follow the long valleys that clean data gives two similar shapes.
    """

    def __init__(
        self, language: Language, problem: Reformulation, budget: Budget, is_patient: bool = False
    ) -> None:
        self._tolerance, self._steps = tuning.PATIENT_FIT if is_patient else tuning.SHAPE_FIT
        self._original, self._problem, self._budget = language, problem, budget
        self._rows: Dataset = problem.data.with_extremes(tuning.SHAPE_ROWS)
        self._language = language.in_symbols(self._rows.symbols, budget)
        self._builder = self._language.builder
        self._values = Values(self._rows.symbols, self._rows.columns)
        self._fitter = Fitter(self._rows, budget)
        self._prior = FormPrior(len(self._rows.symbols), self._language.shapes)
        self._families: dict[Interned, dict[StandardShape, ExpressionTable]] = {}

    def alone(self) -> Iterator[sympy.Expr]:
        """Each shape of the only variable: on a baseline, times a power, or several times."""
        builder, (variable,) = self._builder, self._language.variables
        trials = self._trials(_Joint(builder.zero, builder.one), variable, None)
        joints = [_Joint(variable, builder.one)]
        joints += [_Joint(builder.zero, builder.raised(variable, p)) for p in tuning.SHAPE_POWERS]
        for joint in joints:
            trials += self._trials(joint, variable, tuning.SHAPES_FITTED)
        for shape in self._language.shapes:
            if shape.name in REPEATED:
                trials += self._repeats(shape, variable)
        return self._proposed(trials)

    def in_place(self) -> Iterator[sympy.Expr]:
        """Each shape of the only variable, for a problem that is one part of a formula."""
        builder, (variable,) = self._builder, self._language.variables
        trials = self._trials(_Joint(builder.zero, builder.one), variable, None)
        for power in (1, -1):
            joint = _Joint(builder.zero, builder.raised(variable, power))
            trials += self._trials(joint, variable, tuning.SHAPES_FITTED)
        return islice(self._proposed(trials), tuning.SHAPES_IN_PLACE)

    def pairs(self) -> Iterator[sympy.Expr]:
        """Every sum and product of two elementary shapes of the only variable.

        On clean data a close imitation by one shape says nothing about which two are right.
        """
        builder, (variable,) = self._builder, self._language.variables
        shapes = [shape for shape in self._language.shapes if shape.name in ELEMENTARY]
        trials = self._trials(_Joint(builder.zero, builder.one), variable, None, shapes)
        for first in [variable, *(trial.node for trial in trials)]:
            for joint in (_Joint(first, builder.one), _Joint(builder.zero, first)):
                trials += self._trials(joint, variable, None, shapes)
        return self._proposed(trials)

    def _repeats(self, shape: StandardShape, variable: Interned) -> list[_ShapeFit]:
        """Sums of ever more shapes of one kind, for as long as each shortens the description."""
        sums = [_ShapeFit(math.inf, self._builder.zero)]
        for _ in range(tuning.MOST_REPEATS):
            more = self._trials(_Joint(sums[-1].node, self._builder.one), variable, 1, [shape])
            if not more or more[0].length >= sums[-1].length:
                break
            sums += more
        return sums[2:]

    def around(self, parents: Sequence[Lead]) -> Iterator[Lead]:
        """Each formula plus or times a shape, or inside one; and the first with a term replaced."""
        builder = self._builder
        trials: list[_ShapeFit] = []
        trails: dict[Interned, Trail] = {}
        for formula, trail in parents:
            parent, first = builder.canonical(formula), len(trials)
            offset = parent.args[0].value if parent.head is sympy.Add else None
            varying = builder.add([parent, builder.number(-(offset or 0))])
            for variable in self._language.variables:
                for joint in (_Joint(parent, builder.one), _Joint(builder.zero, varying)):
                    trials += self._trials(joint, variable, tuning.SHAPES_FITTED)
            if parent.expr == parents[0].formula:
                trials += self._replacements(parent)
            if len(parent.expr.free_symbols) > 1:
                trials += self._trials(_Joint(builder.zero, builder.one), varying, None)
            for trial in trials[first:]:
                trails.setdefault(trial.node, (*trail, Advance(Proposer.JOINED_SHAPE)))
        return (Lead(self._restored(node), trails[node]) for node in self._shortest(trials))

    def _replacements(self, parent: Interned) -> list[_ShapeFit]:
        """The sum with another shape for a term, which was chosen before the others were known."""
        builder, trials = self._builder, []
        common = [shape for shape in self._language.shapes if shape.nats == COMMON]
        terms = [term for term in parent.args if term.value is None]
        for term in terms if parent.head is sympy.Add and len(terms) > 1 else ():
            if len(term.expr.free_symbols) == 1:
                rest = builder.add(other for other in parent.args if other is not term)
                variable = builder.intern(*term.expr.free_symbols)
                trials += self._trials(_Joint(rest, builder.one), variable, None, common)
        return trials

    def _families_of(self, core: Interned) -> dict[StandardShape, ExpressionTable]:
        if core not in self._families:
            fitted, tables = Fitted.of(core, self._rows, self._values), {}
            if fitted is not None and np.ptp(fitted.values) > 0:
                scan = ShapeScan(self._builder, core, fitted.values)
                tables = {shape: scan.family(shape) for shape in self._language.shapes}
            self._budget.count(Event.SHAPES_SCANNED, len(tables), _size(tables.values()))
            self._families[core] = {shape: table for shape, table in tables.items() if len(table)}
        return self._families[core]

    @np.errstate(all="ignore")
    def _trials(
        self, joint: _Joint, core: Interned, most: int | None, only: Collection[StandardShape] = ()
    ) -> list[_ShapeFit]:
        """The closest member of each family, joined and fitted; but only the `most` promising."""
        builder, screen = self._builder, self._screen(joint)
        if screen is None or self._budget.exhausted():
            return []
        tables = [t for shape, t in self._families_of(core).items() if not only or shape in only]
        closest = []
        for table in tables:
            indices, left = screen.shortlist(table)
            closest.append((float(left.min()), table, int(indices[left.argmin()])))
        self._budget.count(Event.GRAFT, 4 * len(tables), _size(tables))
        closest.sort(key=lambda entry: entry[0])
        trials = []
        for _, table, index in closest[:most]:
            slope, offset = screen.regress(table, index)
            line = [builder.number(offset), builder.scale(slope, table.expression(index))]
            child = builder.add([joint.rest, builder.mul([joint.factor, builder.add(line)])])
            trials += self._fitted(child)
        return trials

    def _screen(self, joint: _Joint) -> DonorScreen | None:
        """The screen at a joint, with the rest's own constants and an offset free to adjust."""
        rest, factor = (Fitted.of(part, self._rows, self._values) for part in joint)
        if rest is None or factor is None or not factor.values.any():
            return None
        scale = self._fitter.scale
        free = [rest.values, *rest.floats.effects] if joint.rest.value is None else []
        if joint.factor.value is None:
            free = [np.ones(len(scale)), *free]
        jacobian = np.reshape(free, (-1, len(scale))) * scale
        screen = DonorScreen(factor.values * scale, rest.residuals * scale, jacobian)
        return screen if 0 < screen.error < math.inf else None

    def _fitted(self, child: Interned) -> list[_ShapeFit]:
        # The last evaluations are kept for promoting what has been found.
        is_spent = self._budget.evaluations_left <= tuning.SHAPES_PROPOSED
        if is_spent or not self._language.allows(child):
            return []
        if steps_in(child):
            child = self._with_step_placed(child)
        plan, rows = LoosePlan(child, self._language), self._rows.observations
        error = self._fitter.fit(
            plan,
            tolerance=self._tolerance,
            max_steps=self._steps,
            allowance=pruning_allowance(rows, tuning.NATS_PER_SHAPE_CONSTANT),
        )
        self._budget.count(Event.CHILD_BRED, child.size)
        self._budget.count_evaluations(1, child.size)
        if not error < math.inf or not self._language.allows(node := plan.fitted()):
            return []
        complexity = self._prior.length_as_law(node) / NATS_PER_SYMBOL
        fitted = Fitted.of(node, self._rows, self._values) if error < tuning.ROUGH_ERROR else None
        # On clean data the first exact fit ends the search, so a step must come before a sigmoid.
        jumps = 0.0 if fitted is None else length_of_jumps(fitted)
        return [_ShapeFit(rough_length(max(error, EXACT_ERROR), rows, complexity) + jumps, node)]

    def _with_step_placed(self, child: Interned) -> Interned:
        """The child with its step moved to suit the other constants, once those are fitted."""
        plan = LoosePlan(child, self._language)
        self._fitter.fit(plan, tolerance=self._tolerance)
        fitted = Fitted.of(plan.fitted(), self._rows, self._values)
        return child if fitted is None else with_steps_placed(fitted, self._builder).node

    def _proposed(self, trials: list[_ShapeFit]) -> Iterator[sympy.Expr]:
        return map(self._restored, self._shortest(trials))

    def _restored(self, node: Interned) -> sympy.Expr:
        return self._problem.restore(node.expr, self._original.builder).expr

    def _shortest(self, trials: list[_ShapeFit]) -> Iterator[Interned]:
        """The shortest trials of distinct skeletons."""
        trials.sort(key=lambda trial: trial.length)
        distinct: dict[tuple[int, int], Interned] = {}
        for trial in trials:
            if trial.length < trials[0].length + tuning.SHAPE_MARGIN:
                distinct.setdefault((self._prior.skeleton(trial.node), trial.node.size), trial.node)
        # Under correlated noise, the conclusion may prefer a smaller formula that fits worse.
        front = undominated(trials, lambda trial: (trial.node.size, trial.length))
        nodes = [*list(distinct.values())[: tuning.SHAPES_PROPOSED], *(each.node for each in front)]
        yield from dict.fromkeys(nodes)


def _size(tables: Iterable[ExpressionTable]) -> int:
    return sum(table.values.size for table in tables)
