"""From a formula with fitted floats to the one that is shown.

The floats are refitted under the finest model of the errors, and snapped to exact numbers. While
some remain, other gauges are tried: equal formulas that place the constants differently. The result
is simplified, its floats are rounded, and it is checked against the rows.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from itertools import islice

import numpy as np
import sympy
from sympy import Pow

from symgp.algebra.canonical import Builder
from symgp.algebra.interning import Interned
from symgp.algebra.language import Language
from symgp.algebra.rewriting.exact_builder import ExactBuilder
from symgp.algebra.simplification import most_readable
from symgp.algebra.sites import walk
from symgp.constants.recognition import MAX_CHANCE, as_written
from symgp.fitting.constraints import Constraints
from symgp.fitting.fitter import fitted_rows
from symgp.inference.description_length import significant_digits
from symgp.search.exactness.float_estimates import FloatEstimates, Sample
from symgp.search.exactness.gauges import Gauges
from symgp.search.exactness.imitations import straightened, unsigned
from symgp.search.exactness.noise import best_estimate, weighted_sample
from symgp.search.exactness.normal_form import normalised, without_aliases
from symgp.search.exactness.origins import about_near_origins
from symgp.search.exactness.rounding import FREE_DISTANCE, LOSS_ALLOWANCE, rounded
from symgp.search.exactness.snapping import Snapped, simplest_tie, snapped, snapped_in_place
from symgp.semantics.dataset import Dataset

Names = Iterable[sympy.Symbol | str]
# The most readable form of a formula, given whether that may be larger.
Readable = Callable[[Interned, bool], Interned]

# Snapping takes many fits, so it works on this many rows, with the evidence of them all.
_WORKING_ROWS = 1000
_MAX_IMITATIONS = 4
# A constant that a person chose seldom has more digits than this.
_DIGITS_AS_WRITTEN = 3
# Trying a gauge costs the square of its number of floats, or at least the first of these.
_LEAST_GAUGE_COST, _GAUGE_ALLOWANCE = 16, 500
# Every gauge is one more chance of a coincidence, so a match in one needs more evidence.
_CHANCE_IN_A_GAUGE = MAX_CHANCE / 10
# In squared standard deviations: what replacing an imitation may add to the misfit, and what an
# equal formula may add, since in doubles it may round far worse.
_IMITATION_SLACK, _EQUAL_FORM_SLACK = 4, 100
# Standard errors are reported beside the floats of a noisy fit, so rounding stays well within one.
_REPORTED_DISTANCE = 0.15


@np.errstate(all="ignore")
def make_exact(
    expr: sympy.Expr, data: Dataset, language: Language, positive: Names = (), integer: Names = ()
) -> sympy.Expr:
    """The formula as a person would write it, with exact constants where the data supports them.

    Floats that keep no form are rounded to the digits that matter. A variable counts as positive
    if it is declared so or is positive on every row. The result fits as well as `expr` does, to
    within the constants' uncertainty, and the language allows it if it allows `expr`.

    >>> from symgp.algebra.language import Limits
    >>> from symgp.algebra.primitives import resolve_primitives
    >>> r = np.linspace(1, 2, 30)
    >>> data = Dataset.of(["r"], r[None], 1 / (2 * np.pi * r))
    >>> language = Language(data.symbols, resolve_primitives(), Limits())
    >>> make_exact(0.159155 * data.symbols[0] ** -0.99999997, data, language)
    1/(2*pi*r)
    """
    finish = partial(_made_exact, language=language, positive=positive, integer=integer)
    plain = finish(expr, data)
    floats = np.array([float(number) for number in plain.atoms(sympy.Float)])
    # Short constants about a distant zero are a sign that the law was written about it.
    if np.all(significant_digits(floats) <= _DIGITS_AS_WRITTEN) or language.rule is not None:
        return plain
    # A shifted column need not be positive or whole.
    near = about_near_origins(expr, data, partial(finish, positive=(), integer=()))
    return near if near is not None and language.allows(language.builder.intern(near)) else plain


def _made_exact(
    expr: sympy.Expr, data: Dataset, language: Language, positive: Names, integer: Names
) -> sympy.Expr:
    observed = (name for name, c in zip(data.names, data.columns, strict=True) if c.min() > 0)
    positive, integer = {*map(str, positive), *observed}, set(map(str, integer))
    builder = ExactBuilder(language, positive)
    node = without_aliases(builder.canonical(expr), builder, integer)
    whole = _straightest(node, fitted_rows(data), builder)
    if whole.misfit == math.inf:
        return expr
    start = whole.thinned(_WORKING_ROWS)
    # Simplifying takes most of the time, and both stages below ask it of the same formula.
    readable = cache(partial(most_readable, builder))
    best = _GaugeSearch(start, builder).run(readable)
    goal = _goal(whole, start, best)
    for form in _presentations(best, start, builder, readable):
        result = builder.intern(builder.export(_written(form, builder, integer)))
        if language.allows(result) and whole.sample.estimate(result).misfit <= goal:
            return result.expr
    return _shortened_within(language, expr, data)


@np.errstate(all="ignore")
def make_exact_in_form(
    expr: sympy.Expr, data: Dataset, language: Language, positive: Names = (), integer: Names = ()
) -> sympy.Expr:
    """The formula with exact or short constants, and nothing pruned, moved or simplified."""
    builder = ExactBuilder(language, set(map(str, positive)))
    whole = best_estimate(builder.canonical(expr), fitted_rows(data), builder)
    if whole.misfit == math.inf:
        return expr
    start = whole.thinned(_WORKING_ROWS)
    best = snapped_in_place(start, builder)
    form = _with_short_floats(best.node, best, start.sample, builder)
    result = builder.intern(builder.export(_written(form, builder, set(map(str, integer)))))
    if language.allows(result) and whole.sample.estimate(result).misfit <= _goal(
        whole, start, best
    ):
        return result.expr
    return _shortened_within(language, expr, data)


def _goal(whole: FloatEstimates, start: FloatEstimates, best: Snapped) -> float:
    """The misfit on all rows that the formula shown may have."""
    goal = (1 + 2 * LOSS_ALLOWANCE) * whole.misfit + _slack(whole)
    # A snap raises the misfit on all rows about as much as on the working rows.
    return goal + 2 * max(best.misfit - start.misfit, 0)


def _shortened_within(language: Language, expr: sympy.Expr, data: Dataset) -> sympy.Expr:
    """The formula with short floats, unless those would break the language's rule."""
    short = _shortened(expr, data)
    return short if language.rule is None or language.rule(language.builder.intern(short)) else expr


@np.errstate(all="ignore")
def shorten(expr: sympy.Expr, data: Dataset) -> sympy.Expr:
    """The formula with its floats rounded as far as raises the loss by at most 1%.

    >>> x = np.linspace(1, 2, 50)
    >>> data = Dataset.of(["x"], x[None], x**2)
    >>> float(shorten(1.6136456789 * data.symbols[0], data).args[0])
    1.6
    """
    near = about_near_origins(expr, data, _shortened)
    return _shortened(expr, data) if near is None else near


def _shortened(expr: sympy.Expr, data: Dataset) -> sympy.Expr:
    builder = Builder()
    sample = weighted_sample(fitted_rows(data), data.observations)
    estimate = sample.estimate(builder.intern(expr))
    short = rounded(estimate).built(builder)
    return expr if short is builder.undefined else short.expr


def _straightest(node: Interned, data: Dataset, builder: ExactBuilder) -> FloatEstimates:
    """Fit the formula, with tangents in place of functions that only imitate a line."""
    best = best_estimate(node, data, builder)
    if best.misfit == math.inf:
        return best
    forms = straightened(node, builder, data)
    for _ in range(_MAX_IMITATIONS):
        form = next(forms, None)
        if form is None:
            break
        if builder.language.allows(form) and form is not builder.undefined:
            goal = best.misfit + _IMITATION_SLACK * best.unit
            start = best.sample.estimate(normalised(form, builder, data))
            trial = start.fitted_by_kernel().fitted(goal)
            if trial.misfit <= goal:
                best = best_estimate(trial.built(builder), data, builder)
                forms = straightened(best.built(builder), builder, data)
    return best


def _slack(estimate: FloatEstimates | Snapped) -> float:
    """What an equal formula may add to the misfit."""
    return _EQUAL_FORM_SLACK * estimate.unit


def _goal_for_equal_form(best: Snapped, sample: Sample) -> float:
    """The misfit up to which another form counts as equal. Rounding cannot show through noise."""
    return best.misfit + (_slack(best) if sample.is_clean else best.unit)


class _GaugeSearch:
    """This search snaps a formula, and moves to any gauge with fewer floats or smaller calls."""

    def __init__(self, start: FloatEstimates, builder: ExactBuilder) -> None:
        self._sample, self._builder = start.sample, builder
        self._allowance = _GAUGE_ALLOWANCE
        self._seen: set[Interned] = set()
        node = start.built(builder)
        unknown = dict.fromkeys(np.abs(start.values).tolist(), math.inf)
        first = snapped(node, self._sample, builder, start.misfit + _slack(start), MAX_CHANCE)
        self._best = first or Snapped(node, unknown, start.misfit, start.unit)

    def run(self, readable: Readable) -> Snapped:
        self._descend()
        if self._best.unknown:
            trial = self._tried(readable(self._best.node, True))
            if trial and len(trial.unknown) <= len(self._best.unknown):
                self._best = trial
                self._descend()
        return self._best

    def _descend(self) -> None:
        while self._best.unknown and (tidier := self._tidier_gauge()):
            self._best = tidier

    def _tidier_gauge(self) -> Snapped | None:
        best = self._best
        for form in Gauges(self._builder, best.unknown).of(best.node, self._sample.is_clean):
            if self._allowance <= 0:
                break
            trial = self._tried(form)
            if trial and _untidiness(trial) < _untidiness(best):
                return trial
        return None

    def _tried(self, form: Interned) -> Snapped | None:
        """The form after snapping, if it is new, is allowed, and fits as well as the best."""
        best, builder = self._best, self._builder
        self._seen |= {best.node, builder.undefined}
        if form in self._seen or not builder.language.allows(form):
            return None
        self._seen.add(form)
        self._allowance -= max(len(best.unknown) ** 2, _LEAST_GAUGE_COST)
        goal = _goal_for_equal_form(best, self._sample)
        return snapped(form, self._sample, builder, goal, _CHANCE_IN_A_GAUGE)


def _untidiness(form: Snapped) -> tuple[int, int]:
    """The number of unknown floats, and then the number of variables inside calls."""
    calls = (site for _, site in walk(form.node) if site.expr.is_Function)
    return len(form.unknown), sum(leaf.expr.is_Symbol for call in calls for _, leaf in walk(call))


def _presentations(
    best: Snapped, start: FloatEstimates, builder: ExactBuilder, readable: Readable
) -> Iterator[Interned]:
    """The most readable form, and then plainer ones in case it is too large or loses digits."""
    for may_grow in (True, False):
        simplest = readable(best.node, may_grow)
        for form in islice(unsigned(simplest, builder), _MAX_IMITATIONS):
            goal = _goal_for_equal_form(best, start.sample)
            if form is not builder.undefined and start.sample.estimate(form).misfit <= goal:
                simplest = readable(form, may_grow)
                break
        yield _with_short_floats(simplest, best, start.sample, builder)
    yield _with_short_floats(best.node, best, start.sample, builder)
    yield rounded(start).built(builder)


def _with_short_floats(
    node: Interned, best: Snapped, sample: Sample, builder: ExactBuilder
) -> Interned:
    """A form of the snapped formula, with the floats that were not recognised tied and rounded."""
    if not best.unknown:
        return node
    estimate = sample.estimate(node)
    recognised = {abs(site.value) for _, site in walk(best.node) if isinstance(site.value, float)}
    recognised -= best.unknown.keys()
    fixed = [i for i, value in enumerate(estimate.values) if abs(value) in recognised]
    estimate = estimate.at(estimate.values, Constraints(frozenset(fixed)))
    while (tie := simplest_tie(estimate)) and (tied := estimate.holding(tie)):
        estimate = tied
    return rounded(estimate, FREE_DISTANCE if sample.is_clean else _REPORTED_DISTANCE).built(
        builder
    )


def _written(root: Interned, builder: ExactBuilder, integer: set[str]) -> Interned:
    """The formula with its numbers as a person writes them.

    Long decimals become Floats, and beside any Float the short ones do too. For an integer
    variable n, `cos(pi*n)` becomes `(-1)**n`.
    """

    def is_decimal(node: Interned) -> bool:
        return node.value is not None and (
            isinstance(node.value, float) or as_written(node.expr).is_Float
        )

    def visit(node: Interned, is_exponent: bool) -> Interned:
        number = node.value
        if isinstance(number, float):
            # Arithmetic on short decimals leaves a trace in the last digits.
            short = float(f"{number:.12g}")
            return builder.number(short if abs(short - number) <= 5e-16 * abs(number) else number)
        if number is not None:
            bottom = number.denominator
            # Halves and quarters stay fractions, and so do fifths in an exponent.
            is_short = bottom % 5 == 0 and 10**6 % bottom == 0 and not (is_exponent and bottom == 5)
            is_float = is_decimal(node) or (has_decimals and is_short)
            return builder.number(float(number)) if is_float else node
        if not node.args or (node.head is not sympy.Mul and builder.is_constant(node)):
            return node
        if node.head is sympy.cos:
            count = builder.over(node.args[0], 1, {builder.intern(sympy.pi): 1})
            sign = builder.power(builder.minus_one, count) if str(count.expr) in integer else None
            if sign and builder.language.offers(sign.uses):
                return sign
        args = [visit(arg, node.head is Pow and i == 1) for i, arg in enumerate(node.args)]
        return node if tuple(args) == node.args else builder.build(node.head, args)

    has_decimals = any(is_decimal(node) for _, node in walk(root))
    return visit(root, False)
