"""From a formula that suits a few rows to a candidate that was fitted and judged on many."""

from __future__ import annotations

import math
import time

import numpy as np
import sympy

from symgp.algebra.interning import Interned
from symgp.search.appraisal import Appraiser, Candidate
from symgp.search.refinement import FLOOR, pruning_allowance
from symgp.semantics.fitted import Fitted
from symgp.semantics.fitting import Fitter
from symgp.semantics.losses import Additive
from symgp.semantics.plan import LoosePlan


class Promoter:
    """`work` is the estimated time spent. Past the deadline, each formula gets a single fit."""

    def __init__(self, appraiser: Appraiser, deadline: float = math.inf) -> None:
        self.appraiser = appraiser
        self._language, self._deadline = appraiser.language, deadline
        self.work = 0.0

    @np.errstate(all="ignore")
    def promote(self, expr: sympy.Expr, most_error: float = math.inf) -> Candidate | None:
        """Refit and prune under the likeliest noise.

        None if the formula is undefined on a row, is not allowed, or starts above `most_error`.
        """
        appraiser, data = self.appraiser, self.appraiser.data
        start = fitted = appraiser.fitted(self._language.builder.canonical(expr).expr)
        if start is None or fitted is None:
            return None
        self.work += start.node.size * (3e-6 + 2e-9 * len(data))
        if data.weights @ (start.residuals / data.spread) ** 2 > most_error * len(data):
            return None
        self.work += 1e-3 + start.node.size * (2e-5 + 1e-8 * len(data))
        noise = appraiser.likeliest_noise(start)
        for remaining in reversed(range(noise.rounds)):
            is_last = not remaining or time.time() > self._deadline
            fitted = self._refit(fitted, noise, prune=is_last) or fitted
            if is_last:
                break
        simpler = appraiser.fitted(self._without_hidden_signs(fitted.node, fitted).expr)
        forms = (form.node for form in (simpler, fitted, start) if form)
        allowed = next(filter(self._language.allows, forms), None)
        return None if allowed is None else appraiser.appraise(allowed.expr)

    def _refit(self, fitted: Fitted, noise: Additive, prune: bool) -> Fitted | None:
        fitter = Fitter(noise.working(fitted.data, fitted))
        plan = LoosePlan(fitted.node, self._language)
        allowance = pruning_allowance(len(fitted.data))
        error = fitter.fit(plan, math.inf, 1e-2 * allowance, 30, allowance if prune else -1, FLOOR)
        self.work += fitter.work
        return self.appraiser.fitted(plan.fitted().expr) if error < math.inf else None

    def _without_hidden_signs(self, node: Interned, fitted: Fitted) -> Interned:
        """sqrt(u**2) as u or -u, where the rows give no reason for a kink."""
        builder = self._language.builder
        if not node.args:
            return node
        args = [self._without_hidden_signs(arg, fitted) for arg in node.args]
        if node.head is sympy.Pow and args[0].head is sympy.Pow:
            base, exponent = args[0].args
            values = fitted.cache.vector(base)
            if values.min() > 0 or values.max() < 0:
                positive = builder.scale(1 if values[0] > 0 else -1, base)
                if exponent.value is not None and (values[0] > 0 or exponent.value % 2 == 0):
                    return builder.power(positive, builder.mul([exponent, args[1]]))
        return node if tuple(args) == node.args else builder.build(node.head, args)
