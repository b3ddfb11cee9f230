"""What the rows say about a formula's floats: their best values, and how well those are known."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
from sympy import Pow

from symgp.algebra.canonical import Builder
from symgp.algebra.interning import Interned
from symgp.fitting.constraints import UNCONSTRAINED, Constraints, Tie
from symgp.fitting.fitter import Fitter
from symgp.fitting.least_squares import SINGULAR, Decomposition, LinearisedFit, Stopping, minimise
from symgp.fitting.plan import StrictPlan
from symgp.semantics.dataset import Dataset

# A fit here starts from one that is good, so if it needs many steps it is bound to fail.
_MAX_STEPS, _PATIENCE = 20, 4
# A fit has converged if it could gain only this share of what one standard deviation costs.
_NEGLIGIBLE = 1e-3
_KERNEL_STEPS = 40
# A float is redundant if it has more than this share in a direction that leaves the outputs alone.
_REDUNDANT_SHARE = 1e-5
# Leaving a row out enlarges its residual by at most the reciprocal of this.
_LEAST_FREEDOM = 0.01
# A tie is granted the rise in misfit of a move by this many standard deviations.
_TIE_DISTANCE = 3.0


@dataclass(frozen=True, eq=False)
class Sample:
    """A sample is some rows, each with the reciprocal of its expected error as its `scale`.

    The mean square of scaled residuals is the misfit; `floor` is the least that is believed.
    The rows carry the evidence of `independent` rows. If `is_clean`, errors come from rounding.
    """

    data: Dataset
    scale: np.ndarray
    floor: float
    independent: float
    is_clean: bool

    @cached_property
    def fitter(self) -> Fitter:
        return Fitter(self.data)

    @cached_property
    def _reweighting(self) -> np.ndarray:
        return self.scale / self.fitter.scale

    def estimate(self, node: Interned) -> FloatEstimates:
        """The expression's floats at their present values, and all free."""
        plan = StrictPlan(node, self.fitter.positions)
        return FloatEstimates.of(self, plan, plan.floats, UNCONSTRAINED)

    def linearised(self, plan: StrictPlan, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The scaled residuals and Jacobian, for one point that holds the plan's floats."""
        plan.set_floats(points[0])
        values = self.fitter.linearise(plan)
        residuals = (self.data.target - values.outputs[0]) * self.scale
        return residuals[None], (values.jacobian[plan.places] * self._reweighting)[None]


class FloatEstimates:
    """Values for the floats of an expression, with their misfit on a sample and their uncertainty.

    Floats are known by their positions in `values`. Some may be fixed or tied; the rest are `free`.
    """

    def __init__(self, sample: Sample, plan: StrictPlan, fit: LinearisedFit) -> None:
        self.sample, self._plan, self._fit = sample, plan, fit
        self.values, self.residual = fit.points[0], fit.residuals[0]
        self.ties, self.free = fit.constraints.ties, fit.constraints.free(len(self.values))
        self.misfit = float(fit.errors[0]) / len(self.residual)

    @classmethod
    def of(
        cls, sample: Sample, plan: StrictPlan, values: np.ndarray, constraints: Constraints
    ) -> FloatEstimates:
        fit = LinearisedFit.at(partial(sample.linearised, plan), values[None], constraints)
        return cls(sample, plan, fit)

    def at(self, values: np.ndarray, constraints: Constraints | None = None) -> FloatEstimates:
        """The same floats with other values, and other constraints if those are given."""
        return self.of(self.sample, self._plan, values, constraints or self._fit.constraints)

    def on(self, sample: Sample) -> FloatEstimates:
        """The same values on another sample."""
        return self.of(sample, self._plan, self.values, self._fit.constraints)

    @cached_property
    def output(self) -> np.ndarray:
        self._plan.set_floats(self.values)
        return self.sample.fitter.linearise(self._plan).outputs[0].copy()

    def is_exponent(self, i: int) -> bool:
        path, parent = self._plan.paths[self._plan.places[i]], self._plan.root
        for position in path[:-1]:
            parent = parent.args[position]
        return parent.head is Pow and path[-1] == 1

    @cached_property
    def unit(self) -> float:
        """The rise in misfit when a float is one standard deviation from its best value."""
        rows = len(self.residual)
        spare = rows - len(self.free)
        # The last factor stands in for the long tails of Student's distribution.
        variance = self.misfit * rows / spare * (1 + 3 / spare) if spare > 0 else math.inf
        return max(variance, self.sample.floor) / self.sample.independent

    @cached_property
    def _decomposition(self) -> Decomposition:
        return Decomposition(*(array[0] for array in self._fit.decomposition))

    @cached_property
    def _inverse(self) -> np.ndarray:
        """How each free float, times its column's norm, responds to each singular direction."""
        return self._decomposition.right / np.maximum(self._decomposition.singular, SINGULAR)

    @cached_property
    def stated_spreads(self) -> np.ndarray:
        """The `spreads` if the sample's expected errors are right, whatever the residuals are."""
        sizes = self._decomposition.norms * np.abs(self.values[self.free])
        return self._inverse / sizes[:, None]

    @cached_property
    def spreads(self) -> np.ndarray:
        """A row for each free float, relative to its size: the covariance is `S @ S.T`."""
        return self.stated_spreads * math.sqrt(self.unit * len(self.residual))

    @cached_property
    def inflation(self) -> np.ndarray:
        """How much larger each deviation is if errors are as uneven as the residuals (White)."""
        left, singular, _, _ = self._decomposition
        influence = (self._inverse @ left.T) ** 2
        even = influence.sum(axis=1) * max(self.misfit, self.sample.floor)
        ratios = influence @ self.residual**2 / even
        if not self.sample.is_clean:
            # An exponent rests on the most extreme rows, which the fit is bent to pass through.
            # So it is judged by each row's residual in a fit without that row.
            leverage = (left[:, singular > SINGULAR] ** 2).sum(axis=1)
            left_out = self.residual / np.maximum(1 - leverage, _LEAST_FREEDOM)
            are_exponents = [self.is_exponent(i) for i in self.free]
            ratios = np.where(are_exponents, influence @ left_out**2 / even, ratios)
        return np.sqrt(np.fmax(ratios, 1.0))

    @cached_property
    def deviations(self) -> dict[int, float]:
        """The standard deviation of each free float; infinity for a redundant one."""
        _, singular, right, _ = self._decomposition
        is_determined = singular > SINGULAR
        relative = np.linalg.norm(self.spreads[:, is_determined], axis=1) * self.inflation
        deviations = relative * np.abs(self.values[self.free])
        is_redundant = np.abs(right[:, ~is_determined]).max(axis=1, initial=0.0) > _REDUNDANT_SHARE
        deviations[is_redundant | np.isnan(deviations)] = math.inf
        return dict(zip(self.free, deviations.tolist(), strict=True))

    def effect(self, i: int) -> float:
        """How far the output moves, in expected errors, if this free float alone goes to zero."""
        column = self._fit.jacobian[0, self.free.index(i)]
        return float(np.abs(column).max() * abs(self.values[i]))

    def fitted(self, goal: float = math.inf) -> FloatEstimates:
        """The nearest least-squares values. A fit that cannot soon reach `goal` is given up."""
        if not self.free or self.misfit == math.inf:
            return self
        rows, floor = len(self.residual), self.sample.floor
        # The unit falls with the misfit, in this proportion, until that reaches the floor.
        share = _NEGLIGIBLE * min(self.unit / max(self.misfit, floor), 1.0)
        stopping = Stopping(
            max_steps=_MAX_STEPS,
            tolerance=share,
            negligible=share * floor * rows,
            patience=_PATIENCE,
            goal=goal * rows,
        )
        # When a redundant float is set to 1, its partners may have decades to make up.
        fit = minimise(self._fit, stopping, is_cautious=False)
        return self if fit is self._fit else FloatEstimates(self.sample, self._plan, fit)

    def fitted_by_kernel(self) -> FloatEstimates:
        """The search's own fit of all floats, which is quick from a start that is further off."""
        self._plan.set_floats(self.values)
        self.sample.fitter.fit(self._plan, max_steps=_KERNEL_STEPS)
        return self.at(self._plan.floats)

    def holding(self, targets: Mapping[int, float | Tie]) -> FloatEstimates | None:
        """The fit with these floats fixed or tied, or None if the misfit rises unduly."""
        values, chi_squared = self.values.copy(), 0.0
        fixed, ties = set(self._fit.constraints.fixed), dict(self.ties)
        for i, target in targets.items():
            if isinstance(target, Tie):
                ties[i], distance = target, _TIE_DISTANCE
            else:
                fixed.add(i)
                values[i] = target
                distance = abs(target - self.values[i]) / (self.deviations[i] or math.inf)
            chi_squared += (distance * self.inflation[self.free.index(i)]) ** 2
        # Twice the rise that the linearised fit predicts, and two standard deviations more.
        goal = self.misfit + (2 * chi_squared + 4) * self.unit
        trial = self.at(values, Constraints(frozenset(fixed), ties)).fitted(goal)
        return trial if trial.misfit <= goal < math.inf else None

    def built(self, builder: Builder, forms: Mapping[int, Interned] | None = None) -> Interned:
        """The expression with these values, or with a form where one is given."""
        forms = forms or {}
        numbers = [forms.get(i) or builder.number(v) for i, v in enumerate(self.values.tolist())]
        return self._plan.with_floats(numbers, builder)

    def thinned(self, rows: int) -> FloatEstimates:
        """The same estimates on fewer rows, whose target is moved to keep the best values."""
        sample = self.sample
        if len(sample.data) <= rows:
            return self
        few = replace(sample, data=sample.data.rows(slice(rows)), scale=sample.scale[:rows])
        drifted = self.on(few).fitted()
        target = few.data.target + (self.output[:rows] - drifted.output)
        return self.on(replace(few, data=few.data.with_target(target)))
