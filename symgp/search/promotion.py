"""From a formula that suits a few rows to a candidate that was fitted and judged on many."""

from __future__ import annotations

import math
from functools import partial

import numpy as np
import sympy

from symgp.algebra.interning import Interned
from symgp.algebra.meter import Event
from symgp.algebra.rewriting.function_rules import unwrap_powers
from symgp.algebra.rewriting.rules import rewritten_everywhere
from symgp.algebra.simplification import least_complex
from symgp.bank.teeth import with_plain_stairs
from symgp.engine.budget import Budget
from symgp.fitting.fitter import Fitter, fit_constants
from symgp.fitting.plan import LoosePlan
from symgp.fitting.steps import with_steps_placed
from symgp.fitting.waves import with_slowest_waves
from symgp.inference.appraisal import Appraiser, Candidate
from symgp.inference.noise_models import NoiseModel, Robust, WithOutliers
from symgp.inference.suspects import Influence
from symgp.search import tuning
from symgp.search.evolution.child_fitting import pruning_allowance
from symgp.semantics.fitted import Fitted
from symgp.semantics.tolerance import ROUNDING_ERROR


class Promoter:
    """A promoter refits formulas on its appraiser's rows; past the deadline, only once each."""

    def __init__(self, appraiser: Appraiser, budget: Budget) -> None:
        self.appraiser = appraiser
        self._language, self._budget = appraiser.language, budget
        # The origins of the rows that the latest fit gave no weight.
        self._left_out: tuple[int, ...] = ()

    @np.errstate(all="ignore")
    def promote(self, expr: sympy.Expr, most_error: float = math.inf) -> Candidate | None:
        """Refit and prune under the likeliest noise, and simplify what then fits exactly.

        None if the formula is undefined on a row, is not allowed, or starts above `most_error`.
        """
        found = self._refitted(expr, most_error)
        if found is not None and self.appraiser.seeks_outliers:
            found = self._without_farthest(self._with_all_rows(found, expr), expr)
            found = self._unmasked(found, expr)
        if found is not None and (self.appraiser.seeks_outliers or isinstance(found.noise, Robust)):
            found = self._without_spikes(found)
        if found is not None and self.appraiser.data.correlations is not None:
            found = self._pruned_further(found)
        if found is None:
            return None
        if not found.fits_digits:
            return self._without_aliases(found)
        # An exact fit ends the search, so no later move would find its simpler form.
        node = self._language.builder.intern(found.genome)
        simplest = least_complex(node, self._language)
        other = None if simplest is node else self._refitted(simplest.expr, math.inf)
        if other and other.fits_digits and other.complexity < found.complexity:
            return other
        return found

    def _without_aliases(self, found: Candidate) -> Candidate:
        """The candidate with its slowest waves. A faster alias would be wrong between the rows."""
        builder = self._language.builder
        node = builder.intern(found.genome)
        slowest = with_slowest_waves(node, self.appraiser.data, builder)
        alias = None if slowest is node else self.appraiser.appraise(slowest.expr)
        if alias is None or alias.error > (1 + tuning.ALIAS_SLACK) * found.error:
            return found
        return self._refitted(slowest.expr, math.inf, found.noise) or found

    def _with_all_rows(self, found: Candidate, expr: sympy.Expr) -> Candidate:
        """The formula refitted with the rows that it began without, if it is shorter so.

        That is tried if they are no outliers after all, or if one is at the end of a column, which
        a formula that was found on other rows may miss only until it is fitted there.
        """
        data, left_out = self.appraiser.data, self._left_out
        if found.fits_digits or not left_out:
            return found
        is_an_end = np.isin(data.row_numbers[data.ends], left_out).any()
        if isinstance(found.noise, WithOutliers) and not is_an_end:
            return found
        other = self._refitted(expr, math.inf, found.noise.plain)
        if other and other.description_length < found.description_length:
            return other
        self._left_out = left_out
        return found

    def _without_farthest(self, found: Candidate, expr: sympy.Expr) -> Candidate:
        """On very few rows, the formula refitted without the most doubtful one, if that is shorter.

        One slip can bend such a fit further than its linearisation shows, and have it pruned.
        """
        is_few = tuning.SPIKE_DATA <= len(self.appraiser.data) <= tuning.MOST_ROWS_TO_BEND
        start = self.appraiser.fitted(expr) if is_few and not found.fits_digits else None
        if start is None:
            return found
        plain = found.noise.plain
        row, errors = Influence(start, plain).farthest()
        noise = WithOutliers.of(plain, start.data, np.arange(len(start.data)) == row)
        if not errors > tuning.DOUBTFUL_ERRORS or noise.origins == self._left_out:
            return found
        other = self._refitted(expr, math.inf, noise)
        return other if other and other.description_length < found.description_length else found

    def _unmasked(self, found: Candidate, expr: sympy.Expr) -> Candidate:
        """The candidate refitted without the rows that pulled it, if that is shorter.

        The refit starts from `expr`, since the noise that they added may have had terms pruned.
        """
        for _ in range(tuning.UNMASKING_ROUNDS):
            fitted = None if found.fits_doubles else self.appraiser.fitted(found.genome)
            if fitted is None:
                break
            # On many rows no one row can hide itself, unless it passes for rounding.
            noise = found.noise
            if len(fitted.data) <= tuning.MOST_ROWS_TO_MASK or _may_hide_a_slip(found, fitted):
                noise = self.appraiser.likeliest_noise(Influence(fitted, noise).unpulled())
                self._budget.count(Event.FORMULA_PROMOTED, found.size)
            if not isinstance(noise, WithOutliers) or noise.origins == self._left_out:
                break
            other = self._refitted(expr, math.inf, noise)
            if other is None or other.description_length >= found.description_length:
                break
            found = other
        return found

    def _without_spikes(self, found: Candidate) -> Candidate:
        """The candidate without the terms that rest on a row or two.

        Pruning cannot remove such a term, since it meets its rows. So the formula is refitted
        without those, which prunes the term and makes them outliers.
        """
        fitted = self.appraiser.fitted(found.genome)
        if fitted is None or len(fitted.floats.values) < 2 or len(fitted.data) < tuning.SPIKE_DATA:
            return found
        is_lone = _lone_rows(fitted, found)
        if not is_lone.any():
            return found
        noise = found.noise.base if isinstance(found.noise, WithOutliers) else found.noise
        without = WithOutliers.of(noise, fitted.data, is_lone | found.noise.outliers(fitted))
        other = self._refitted(self._spikes_removed(fitted).expr, math.inf, without)
        if other is None or (found.fits_digits and not other.fits_digits):
            return found
        named = other.noise.outliers(fitted)
        longest = found.description_length
        if 0 < other.complexity < found.complexity and named[is_lone].any():
            longest += math.inf if found.fits_digits else tuning.NATS_AGAINST_A_SPIKE
        return other if other.description_length < longest else found

    def _spikes_removed(self, fitted: Fitted) -> Interned:
        """The formula without its terms that vanish on all rows but a few, as no fit moves them."""
        if fitted.node.head is not sympy.Add:
            return fitted.node
        kept = [term for term in fitted.node.args if not _is_spike(fitted.cache.vector(term))]
        return self._language.builder.add(kept) if kept else fitted.node

    def _pruned_further(self, found: Candidate) -> Candidate:
        """The candidate pruned as if it had fewer rows, which correlated errors are worth."""
        data = self.appraiser.data
        assert data.correlations is not None
        independent = len(data) / np.abs(data.correlations[data.row_numbers]).sum(axis=1).mean()
        for rows in (math.sqrt(independent * len(data)), independent):
            other = self._refitted(found.genome, math.inf, found.noise, max(rows, 1.0))
            if other and other.description_length < found.description_length:
                found = other
        return found

    def _refitted(
        self,
        expr: sympy.Expr,
        most_error: float,
        noise: NoiseModel | None = None,
        rows: float = 0.0,
    ) -> Candidate | None:
        """The formula fitted under this noise, or else under the likeliest as it stands.

        It is pruned as suits so many independent `rows`, by default all.
        """
        appraiser, data = self.appraiser, self.appraiser.data
        start = appraiser.fitted(self._language.builder.canonical(expr).expr)
        if start is None:
            return None
        start = with_plain_stairs(start, self._language.builder)
        start, size = with_steps_placed(start, self._language.builder), start.node.size
        self._budget.count(Event.FORMULA_EVALUATED, size, size * len(data))
        fitted, noise = start, noise or appraiser.likeliest_noise(start)
        misses = np.where(noise.outliers(start), 0.0, start.residuals / data.spread)
        if data.weights @ misses**2 > most_error * len(data):
            return None
        self._left_out = noise.origins if isinstance(noise, WithOutliers) else ()
        for remaining in reversed(range(noise.rounds)):
            is_last = not remaining or self._budget.is_late()
            fitted = self._refit(fitted, noise, rows or data.observations, prune=is_last) or fitted
            if is_last:
                break
        if data.correlations is not None:  # Pruning refitted the rest without the correlations.
            fit = fit_constants(
                fitted.node.expr, noise.least_squares_rows(data, fitted), self._budget
            )
            fitted = appraiser.fitted(fit.expression) or fitted
        simpler = appraiser.fitted(self._with_powers_unwrapped(fitted).expr)
        forms = (form.node for form in (simpler, fitted) if form)
        allowed = next(filter(self._language.allows, forms), None)
        if allowed is None and self._language.allows(start.node):
            allowed = self._strictly_refitted(start, noise)
        found = None if allowed is None else appraiser.appraise(allowed.expr)
        # A stated covariance costs a triangular solve in each round.
        solved = 0 if data.correlations is None else noise.rounds * len(data) ** 2
        self._budget.count(Event.FORMULA_PROMOTED, size, size * len(data) + solved)
        return self._with_known_numbers(found, start.node)

    def _with_known_numbers(self, found: Candidate | None, start: Interned) -> Candidate | None:
        """The candidate, or if that is shorter, it or its start fitted with known numbers held."""
        language, appraiser = self._language, self.appraiser
        if found is None or language.with_known_numbers is None:
            return found
        forms = (language.builder.intern(found.genome), start)
        held = (language.with_known_numbers(form, language.builder) for form in forms)
        rows = found.noise.least_squares_rows(appraiser.data, appraiser.fitted(found.genome))
        for form in dict.fromkeys(filter(None, held)):
            fit = fit_constants(form.expr, rows, self._budget)
            self._budget.count(Event.STRICT_REFIT, form.size, form.size * len(rows))
            node = language.builder.canonical(fit.expression)
            other = appraiser.appraise(node.expr) if language.allows(node) else None
            if other is not None and other.description_length < found.description_length:
                found = other
        return found

    def _strictly_refitted(self, start: Fitted, noise: NoiseModel) -> Interned:
        """The formula refitted with no new constants, since an offset can break units or parity."""
        if self._language.rule is None:
            return start.node
        rows = noise.least_squares_rows(start.data, start)
        fit = fit_constants(start.node.expr, rows, self._budget)
        self._budget.count(Event.STRICT_REFIT, start.node.size, start.node.size * len(start.data))
        node = self._language.builder.canonical(fit.expression)
        return node if fit.loss < math.inf and self._language.allows(node) else start.node

    def _refit(self, fitted: Fitted, noise: NoiseModel, rows: float, prune: bool) -> Fitted | None:
        fitter = Fitter(noise.least_squares_rows(fitted.data, fitted), self._budget)
        plan = LoosePlan(fitted.node, self._language)
        allowance = pruning_allowance(rows)
        error = fitter.fit(
            plan,
            tolerance=tuning.PROMOTION_TOLERANCE * allowance,
            max_steps=tuning.PROMOTION_STEPS,
            allowance=allowance if prune else -1,
            floor=ROUNDING_ERROR,
        )
        return self.appraiser.fitted(plan.fitted().expr) if error < math.inf else None

    def _with_powers_unwrapped(self, fitted: Fitted) -> Interned:
        """The formula without the roots and logarithms of powers that the rows' signs undo."""

        def sign_on_rows(part: Interned) -> int:
            values = fitted.cache.vector(part)
            if values.min() > 0:
                return 1
            return -1 if values.max() < 0 else 0

        builder = self._language.builder
        rule = partial(unwrap_powers, builder, sign_of=sign_on_rows)
        return rewritten_everywhere(builder, fitted.node, rule)


def _may_hide_a_slip(found: Candidate, fitted: Fitted) -> bool:
    """Whether it takes whole numbers as rounded, though all but one may be exact."""
    return found.fits_digits and not (fitted.data.target % 1).any()


def _lone_rows(fitted: Fitted, found: Candidate) -> np.ndarray:
    """A mask of the row or two, if there are such, that alone decide some float."""
    leverages = Influence(fitted, found.noise).leverages
    is_lone = leverages > (
        tuning.EXACT_SPIKE_LEVERAGE if found.fits_digits else tuning.SPIKE_LEVERAGE
    )
    if np.count_nonzero(is_lone) > tuning.SPIKE_ROWS:
        is_lone &= leverages >= np.sort(leverages)[-tuning.SPIKE_ROWS]
    return is_lone


def _is_spike(values: np.ndarray) -> bool:
    squares = np.sort((values - np.median(values)) ** 2)
    return bool(squares[-tuning.SPIKE_ROWS :].sum() > tuning.SPIKE_SHARE * squares.sum())
