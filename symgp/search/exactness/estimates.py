"""What the rows say about a formula's floats: their best values, and how well those are known."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property, reduce
from typing import NamedTuple

import numpy as np
from sympy import Pow

from symgp.algebra.canonical import Builder
from symgp.algebra.interning import Interned
from symgp.algebra.sites import Path
from symgp.fitting.fitter import Fitter
from symgp.fitting.plan import StrictPlan
from symgp.semantics.dataset import Dataset

_MAX_STEPS = 12
# Along a direction with a smaller singular value than this, constants are redundant.
_SINGULAR = 1e-12


@dataclass(frozen=True, eq=False)
class Sample:
    """Rows, each with the reciprocal of its expected error as its `scale`.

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
    def reweighting(self) -> np.ndarray:
        return self.scale / self.fitter.scale

    def estimate(self, node: Interned) -> Estimate:
        """The floats at their present values."""
        plan = StrictPlan(node, self.fitter.positions)
        return Estimate(self, node, plan, plan.numbers[list(plan.paths)], {})


class Tie(NamedTuple):
    """A constant that is `ratio * leader**degree`."""

    leader: int
    ratio: Fraction
    degree: int


class Estimate:
    """Values for the floats of an expression. Those in `held` are tied, or fixed (None).

    Rounding errors span as many decades as the target, and constants are often redundant, so this
    takes Gauss-Newton steps by singular values where the search's fitter uses normal equations.
    """

    def __init__(
        self,
        sample: Sample,
        node: Interned,
        plan: StrictPlan,
        values: np.ndarray,
        held: Mapping[int, Tie | None],
    ) -> None:
        self.sample, self.node, self.plan, self.held = sample, node, plan, held
        self.values = values = values.copy()
        self.ties = {i: tie for i, tie in held.items() if tie is not None}
        for i, tie in self.ties.items():
            values[i] = float(tie.ratio) * values[tie.leader] ** tie.degree
        self.free = [i for i in range(len(values)) if i not in held]
        places = list(plan.paths)
        plan.numbers[places] = values
        work = sample.fitter.linearise(plan)
        self.output = work.outputs[0].copy()
        self.residual = (sample.data.target - self.output) * sample.scale
        self._slopes = work.jacobian[places] * sample.reweighting
        misfit = float(self.residual @ self.residual) / len(self.residual)
        self.misfit = misfit if misfit < math.inf else math.inf

    @property
    def paths(self) -> list[Path]:
        return list(self.plan.paths.values())

    def is_exponent(self, i: int) -> bool:
        *above, last = self.paths[i] or (0,)
        return last == 1 and reduce(lambda node, j: node.args[j], above, self.node).head is Pow

    @cached_property
    def unit(self) -> float:
        """The rise in misfit when a constant is one standard deviation from its best value."""
        rows = len(self.residual)
        spare = rows - len(self.free)
        # The last factor stands in for the long tails of Student's distribution.
        variance = self.misfit * rows / spare * (1 + 3 / spare) if spare > 0 else math.inf
        return max(variance, self.sample.floor) / self.sample.independent

    @cached_property
    def _decomposition(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        slopes = np.where(np.isfinite(self._slopes), self._slopes, 0.0)
        for i, tie in self.ties.items():
            slopes[tie.leader] += slopes[i] * (
                tie.degree * self.values[i] / self.values[tie.leader]
            )
        slopes = slopes[self.free]
        norms = np.abs(slopes).max(axis=1, initial=0.0)
        norms[~(norms > 0)] = 1.0
        slopes = np.nan_to_num(slopes / norms[:, None], copy=False)
        count, rows = slopes.shape
        padded = slopes if rows >= count else np.pad(slopes, ((0, 0), (0, count - rows)))
        patterns, singular, directions = np.linalg.svd(padded.T, full_matrices=False)
        return patterns[:rows], singular, directions.T, norms

    @cached_property
    def spreads(self) -> np.ndarray:
        """A row for each free constant, relative to its size: the covariance is `S @ S.T`."""
        _, singular, directions, norms = self._decomposition
        sizes = norms * np.abs(self.values[self.free])
        deviation = math.sqrt(self.unit * len(self.residual))
        return directions / np.maximum(singular, _SINGULAR) * (deviation / sizes)[:, None]

    @cached_property
    def inflation(self) -> np.ndarray:
        """How much larger each deviation is if errors are as uneven as the residuals (White)."""
        patterns, singular, directions, _ = self._decomposition
        influence = ((directions / np.maximum(singular, _SINGULAR)) @ patterns.T) ** 2
        variance = max(self.misfit, self.sample.floor)
        uneven = influence @ self.residual**2 / (influence.sum(axis=1) * variance)
        if not self.sample.is_clean:
            # An exponent rests on the most extreme rows, which the fit is bent to pass through.
            # So it is judged by each row's residual in a fit without that row.
            leverage = (patterns[:, singular > _SINGULAR] ** 2).sum(axis=1)
            left_out = self.residual / np.maximum(1 - leverage, 0.01)
            wary = influence @ left_out**2 / (influence.sum(axis=1) * variance)
            uneven = np.where([self.is_exponent(i) for i in self.free], wary, uneven)
        return np.sqrt(np.fmax(uneven, 1.0))

    @cached_property
    def deviations(self) -> dict[int, float]:
        """The standard deviation of each free constant; infinity for a redundant one."""
        _, singular, directions, _ = self._decomposition
        determined = singular > _SINGULAR
        relative = np.linalg.norm(self.spreads[:, determined], axis=1) * self.inflation
        deviations = relative * np.abs(self.values[self.free])
        redundant = np.abs(directions[:, ~determined]).max(axis=1, initial=0.0) > 1e-5
        deviations[redundant | np.isnan(deviations)] = math.inf
        return dict(zip(self.free, deviations.tolist(), strict=True))

    def effect(self, i: int) -> float:
        """How far the output moves, in expected errors, if this constant alone goes to zero."""
        return float(np.nan_to_num(np.abs(self._slopes[i] * self.values[i])).max())

    def at(self, values: np.ndarray, held: Mapping[int, Tie | None] | None = None) -> Estimate:
        return Estimate(self.sample, self.node, self.plan, values, {**self.held, **(held or {})})

    def on(self, sample: Sample) -> Estimate:
        return Estimate(sample, self.node, self.plan, self.values, self.held)

    def fitted(self, goal: float = math.inf) -> Estimate:
        """The nearest least-squares values. A fit that cannot soon reach `goal` is given up."""
        best = self
        for count in range(_MAX_STEPS):
            if not best.free or best.misfit == math.inf:
                break
            patterns, singular, directions, norms = best._decomposition
            shares = np.where(singular > _SINGULAR, best.residual @ patterns, 0.0)
            gain = shares @ shares / len(best.residual)
            if gain <= 1e-3 * min(best.unit, best.misfit + best.sample.floor):
                break
            if count > 1 and best.misfit - gain > max(goal, 0.2 * best.misfit):
                break
            step = np.zeros(len(best.values))
            step[best.free] = directions @ (shares / np.maximum(singular, _SINGULAR)) / norms
            trials = (best.at(best.values + share * step) for share in (1, 0.4, 0.1, 0.01))
            better = next((trial for trial in trials if trial.misfit < best.misfit), None)
            if better is None:
                break
            best = better
        return best

    def damped(self) -> Estimate:
        """The search's own fit of all floats, which copes with a start that is further off."""
        places = list(self.plan.paths)
        self.plan.numbers[places] = self.values
        self.sample.fitter.fit(self.plan, max_steps=40)
        return self.at(self.plan.numbers[places])

    def holding(self, targets: Mapping[int, float | Tie]) -> Estimate | None:
        """The fit with these constants fixed or tied, or None if the misfit rises unduly."""
        values, surprise = self.values.copy(), 0.0
        held: dict[int, Tie | None] = {}
        for i, target in targets.items():
            if isinstance(target, Tie):
                held[i], distance = target, 3.0
            else:
                held[i], values[i] = None, target
                distance = abs(target - self.values[i]) / (self.deviations[i] or math.inf)
            surprise += (distance * self.inflation[self.free.index(i)]) ** 2
        goal = self.misfit + (4 + 2 * surprise) * self.unit
        trial = self.at(values, held).fitted(goal)
        return trial if trial.misfit <= goal < math.inf else None

    def built(self, builder: Builder, forms: Mapping[int, Interned] | None = None) -> Interned:
        """The expression with these values, or with a form where one is given."""
        forms = forms or {}
        pairs = enumerate(zip(self.paths, self.values.tolist(), strict=True))
        leaves = {path: forms.get(i) or builder.number(value) for i, (path, value) in pairs}
        spines = {path[:depth] for path in leaves for depth in range(len(path))}

        def rebuilt(node: Interned, path: Path) -> Interned:
            if path not in spines:
                return leaves.get(path, node)
            args = [rebuilt(arg, (*path, i)) for i, arg in enumerate(node.args)]
            return builder.build(node.head, args)

        return rebuilt(self.node, ())

    def thinned(self, rows: int) -> Estimate:
        """The same estimate on fewer rows, whose target is moved to keep the best values."""
        sample = self.sample
        if len(sample.data) <= rows:
            return self
        few = replace(sample, data=sample.data.rows(slice(rows)), scale=sample.scale[:rows])
        drifted = self.on(few).fitted()
        target = few.data.target + (self.output[:rows] - drifted.output)
        return self.on(replace(few, data=few.data.with_target(target)))
