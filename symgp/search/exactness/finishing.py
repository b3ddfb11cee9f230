"""From a formula with fitted floats to the one that is shown."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator

import numpy as np
import sympy
from sympy import Pow

from symgp.algebra.canonical import Builder
from symgp.algebra.exact_builder import ExactBuilder
from symgp.algebra.interning import Interned
from symgp.algebra.language import Language
from symgp.algebra.simplification import Simplifier
from symgp.algebra.sites import walk
from symgp.constants.recognition import MAX_CHANCE, as_written
from symgp.search.exactness.estimates import Estimate, Sample
from symgp.search.exactness.gauges import Gauges, without_aliases
from symgp.search.exactness.noise import best_estimate, weighted_sample
from symgp.search.exactness.rounding import LOSS_ALLOWANCE, rounded
from symgp.search.exactness.snapping import Snapped, simplest_tie, snapped
from symgp.semantics.dataset import Dataset
from symgp.semantics.fitting import MAX_FITTED_ROWS

Names = Iterable[sympy.Symbol | str]

_WORKING_ROWS = 1000
# The squares of the numbers of floats in all gauges that are tried, each at least 16, added up.
_GAUGE_WORK = 500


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
    observed = (name for name, c in zip(data.names, data.columns, strict=True) if c.min() > 0)
    positive, integer = {*map(str, positive), *observed}, set(map(str, integer))
    builder = ExactBuilder(language, positive)
    node = without_aliases(builder.canonical(expr), builder, integer)
    whole = best_estimate(node, _fitted_rows(data), builder)
    if whole.misfit == math.inf:
        return expr
    start = whole.thinned(_WORKING_ROWS)
    best = _best_gauge(start, builder)
    # A snap raises the misfit on all rows about as much as on the working rows.
    goal = (1 + 2 * LOSS_ALLOWANCE) * whole.misfit + _slack(whole)
    goal += 2 * max(best.misfit - start.misfit, 0)
    for may_grow in (True, False):
        simplest = Simplifier(builder, may_grow).simplest(best.node)
        written = _written(
            _with_short_floats(simplest, best, start.sample, builder), builder, integer
        )
        result = builder.intern(builder.export(written))
        if language.allows(result) and whole.sample.estimate(result).misfit <= goal:
            return result.expr
    return shorten(expr, data)


@np.errstate(all="ignore")
def shorten(expr: sympy.Expr, data: Dataset) -> sympy.Expr:
    """The formula with its floats rounded as far as raises the loss by at most 1%.

    >>> x = np.linspace(1, 2, 50)
    >>> data = Dataset.of(["x"], x[None], x**2)
    >>> float(shorten(1.6136456789 * data.symbols[0], data).args[0])
    1.6
    """
    builder = Builder()
    sample = weighted_sample(_fitted_rows(data), len(data))
    estimate = sample.estimate(builder.intern(expr))
    short = rounded(estimate).built(builder)
    return expr if short is builder.undefined else short.expr


def _fitted_rows(data: Dataset) -> Dataset:
    return data.rows(slice(MAX_FITTED_ROWS)) if len(data) > MAX_FITTED_ROWS else data


def _slack(estimate: Estimate | Snapped) -> float:
    """What an equal formula may add to the misfit: for doubles, it may round far worse."""
    return 100 * estimate.unit


def _best_gauge(start: Estimate, builder: ExactBuilder) -> Snapped:
    """Snap, then move to any other gauge that leaves fewer floats, or smaller calls."""
    sample, node = start.sample, start.built(builder)
    best = snapped(node, sample, builder, start.misfit + _slack(start), MAX_CHANCE)
    if best is None:
        return Snapped(
            node, dict.fromkeys(np.abs(start.values).tolist(), math.inf), start.misfit, start.unit
        )
    work, seen = _GAUGE_WORK, {best.node}
    forms = _other_forms(best, sample, builder)
    while best.unknown and work > 0 and (form := next(forms, None)):
        if form in seen or not builder.language.allows(form) or form is builder.undefined:
            continue
        seen.add(form)
        work -= max(len(best.unknown) ** 2, 16)
        # Every gauge is one more chance of a coincidence.
        goal = best.misfit + (_slack(best) if sample.is_clean else best.unit)
        trial = snapped(form, sample, builder, goal, MAX_CHANCE / 10)
        if trial and _untidiness(trial) < _untidiness(best):
            best, forms = trial, _other_forms(trial, sample, builder)
    return best


def _untidiness(form: Snapped) -> tuple[int, int]:
    calls = (site for _, site in walk(form.node) if site.expr.is_Function)
    return len(form.unknown), sum(leaf.expr.is_Symbol for call in calls for _, leaf in walk(call))


def _other_forms(best: Snapped, sample: Sample, builder: ExactBuilder) -> Iterator[Interned]:
    yield from Gauges(builder, best.unknown, sample.is_clean).of(best.node)
    yield Simplifier(builder).simplest(best.node)


def _with_short_floats(
    node: Interned, best: Snapped, sample: Sample, builder: ExactBuilder
) -> Interned:
    if not best.unknown:
        return node
    estimate = sample.estimate(node)
    recognised = {abs(site.value) for _, site in walk(best.node) if isinstance(site.value, float)}
    recognised -= best.unknown.keys()
    fixed = [i for i, value in enumerate(estimate.values) if abs(value) in recognised]
    estimate = estimate.at(estimate.values, dict.fromkeys(fixed))
    while (tie := simplest_tie(estimate)) and (tied := estimate.holding(tie)):
        estimate = tied
    return rounded(estimate).built(builder)


def _written(root: Interned, builder: ExactBuilder, integer: set[str]) -> Interned:
    """Long decimals as Floats, and beside any Float the short ones too. `cos(pi*n)` is a sign."""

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
            tenths = has_decimals and bottom % 5 == 0 and 10**6 % bottom == 0
            inexact = is_decimal(node) or (tenths and not (is_exponent and bottom == 5))
            return builder.number(float(number)) if inexact else node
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
