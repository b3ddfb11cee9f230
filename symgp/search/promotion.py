"""From a formula that suits a few rows to a candidate that was fitted and judged on many."""

from __future__ import annotations

import math

import numpy as np
import sympy

from symgp.algebra.interning import Interned
from symgp.engine.budget import Budget
from symgp.fitting.fitter import Fitter, fit_constants
from symgp.fitting.plan import LoosePlan
from symgp.inference.appraisal import Appraiser, Candidate
from symgp.inference.noise_models import NoiseModel
from symgp.search import tuning
from symgp.search.refinement import pruning_allowance
from symgp.semantics.fitted import Fitted
from symgp.semantics.meter import Event
from symgp.semantics.tolerance import ROUNDING_ERROR


class Promoter:
    """A promoter refits formulas on its appraiser's rows; past the deadline, only once each."""

    def __init__(self, appraiser: Appraiser, budget: Budget) -> None:
        self.appraiser = appraiser
        self._language, self._budget = appraiser.language, budget

    @np.errstate(all="ignore")
    def promote(
        self, expr: sympy.Expr, most_error: float = math.inf, undisguise: bool = True
    ) -> Candidate | None:
        """Refit and prune under the likeliest noise.

        None if the formula is undefined on a row, is not allowed, or starts above `most_error`.
        """
        appraiser, data = self.appraiser, self.appraiser.data
        start = appraiser.fitted(self._language.builder.canonical(expr).expr)
        if start is None:
            return None
        size = start.node.size
        self._budget.count(Event.FORMULA_EVALUATED, size, size * len(data))
        if data.weights @ (start.residuals / data.spread) ** 2 > most_error * len(data):
            return None
        fitted, noise = start, appraiser.likeliest_noise(start)
        for remaining in reversed(range(noise.rounds)):
            is_last = not remaining or self._budget.is_late()
            fitted = self._refit(fitted, noise, prune=is_last) or fitted
            if is_last:
                break
        simpler = appraiser.fitted(self._plainer(fitted.node, fitted).expr)
        forms = (form.node for form in (simpler, fitted) if form)
        allowed = next(filter(self._language.allows, forms), None)
        if allowed is None and self._language.allows(start.node):
            allowed = self._strictly_refitted(start, noise)
        found = None if allowed is None else appraiser.appraise(allowed.expr)
        self._budget.count(Event.FORMULA_PROMOTED, size, size * len(data))
        if undisguise and allowed is not None and found is not None and found.fits_digits:
            # An exact fit ends the search, so this is the last chance to see through a disguise.
            doubled = self._with_double_angles(allowed)
            other = self.promote(doubled.expr, undisguise=False) if doubled is not allowed else None
            if other and other.fits_digits and other.complexity < found.complexity:
                return other
        return found

    def _strictly_refitted(self, start: Fitted, noise: NoiseModel) -> Interned:
        """The formula refitted with no new constants, since an offset can break units or parity."""
        if self._language.rule is None:
            return start.node
        fit = fit_constants(start.node.expr, noise.least_squares_rows(start.data, start))
        self._budget.count(Event.STRICT_REFIT, start.node.size, start.node.size * len(start.data))
        node = self._language.builder.canonical(fit.expression)
        return node if fit.loss < math.inf and self._language.allows(node) else start.node

    def _with_double_angles(self, node: Interned) -> Interned:
        """Squares of sines and cosines as (1 -+ cos(2*u))/2."""
        builder, cos = self._language.builder, sympy.cos
        if not node.args or cos not in self._language.functions:
            return node
        args = [self._with_double_angles(arg) for arg in node.args]
        if node.head is sympy.Pow and args[1].value == 2 and args[0].head in (sympy.sin, cos):
            wave = builder.apply(cos, builder.scale(2, args[0].args[0]))
            half = 0.5 if args[0].head is cos else -0.5
            return builder.add([builder.number(0.5), builder.scale(half, wave)])
        return node if tuple(args) == node.args else builder.build(node.head, args)

    def _refit(self, fitted: Fitted, noise: NoiseModel, prune: bool) -> Fitted | None:
        fitter = Fitter(noise.least_squares_rows(fitted.data, fitted), self._budget)
        plan = LoosePlan(fitted.node, self._language)
        allowance = pruning_allowance(fitted.data.observations)
        error = fitter.fit(
            plan,
            tolerance=tuning.PROMOTION_TOLERANCE * allowance,
            max_steps=tuning.PROMOTION_STEPS,
            allowance=allowance if prune else -1,
            floor=ROUNDING_ERROR,
        )
        return self.appraiser.fitted(plan.fitted().expr) if error < math.inf else None

    def _plainer(self, node: Interned, fitted: Fitted) -> Interned:
        """sqrt(u**2) as u or -u, and log(c*u**p) as a line in log(u), where u keeps its sign."""
        builder = self._language.builder
        if not node.args:
            return node
        args = [self._plainer(arg, fitted) for arg in node.args]
        inner = args[0].unscaled or args[0] if node.head is sympy.log else args[0]
        if not isinstance(inner, tuple) and inner.head is sympy.Pow:
            base, exponent = inner.args
            values = fitted.cache.vector(base)
            sign = 1 if values.min() > 0 else -1 if values.max() < 0 else 0
            if exponent.value is not None and (sign > 0 or (sign and exponent.value % 2 == 0)):
                positive = builder.scale(sign, base)
                if node.head is sympy.Pow:
                    return builder.power(positive, builder.mul([exponent, args[1]]))
                if node.head is sympy.log:
                    scale = builder.number(args[0].coefficient)
                    logs = [builder.apply(sympy.log, part) for part in (scale, positive)]
                    return builder.add([logs[0], builder.mul([exponent, logs[1]])])
        return node if tuple(args) == node.args else builder.build(node.head, args)
