"""Groups of variables, read from the gradient of the Taylor fit.

If f depends on x and y only through x - y, then df/dx + df/dy = 0. If it scales as
f(t**a * x) = t**k * f(x), then the sum of a_i x_i df/dx_i is k*f. Both are linear relations
between columns of derivatives. The second gives dimensionless groups without being told any units.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from fractions import Fraction
from itertools import combinations, islice, permutations
from typing import NamedTuple

import numpy as np
import scipy.linalg
import sympy

from symgp.algebra.canonical import Builder
from symgp.algebra.meter import UNMETERED, Event, Meter
from symgp.semantics.dataset import Dataset
from symgp.semantics.derivation import Hint
from symgp.semantics.fitted import Fitted
from symgp.semantics.tolerance import NEARLY_EXACT_ERROR
from symgp.taylor.polynomial import PolynomialFit, fit_quickly
from symgp.taylor.reformulation import Reformulation

# With fewer rows or more columns, a polynomial's gradient is too rough to read.
_FEWEST_ROWS, _MOST_COLUMNS = 40, 30
_MOST_STEPS = 5
# The gradient is taken on so many rows, and read on this share of them, where it is surest.
_GRADIENT_ROWS, _TRUSTED_SHARE = 300, 0.7
# After a step the fit may cost this many more nats a row, and leave this share unexplained.
_SLACK, _MOST_UNEXPLAINED = 0.1, 0.5
# How far two derivatives may differ for their variables to be merged: strictly, then loosely.
_MERGING_TOLERANCES = (0.05, 0.25)
# A singular value below this share of the largest may stand for zero.
_SMALL_SINGULAR_VALUE = 0.1
# How far from whole numbers the exponents of a group, and the doubled ones of the factor, may be.
_GROUP_TOLERANCE, _FACTOR_TOLERANCE = 0.2, 0.35


class _GradientSample(NamedTuple):
    """A sample is some rows' columns, with the function's gradient and values there."""

    columns: np.ndarray
    gradient: np.ndarray
    values: np.ndarray

    def rows(self, which: np.ndarray) -> _GradientSample:
        return _GradientSample(self.columns[:, which], self.gradient[:, which], self.values[which])


def reductions(
    problem: Reformulation,
    proceed: Callable[[], bool],
    guide: Fitted | None = None,
    meter: Meter = UNMETERED,
) -> Iterator[Reformulation]:
    """Ever smaller problems. A step stands only if a Taylor fit does as well after it as before.

    `proceed` is asked before each fit whether to go on. A `guide` is a formula that fits better
    than a polynomial does; the first step is read from its gradient.
    """
    data = problem.data
    if len(data) < _FEWEST_ROWS or not 1 < len(data.symbols) <= _MOST_COLUMNS:
        return
    fit = fit_quickly(data)
    for step in range(_MOST_STEPS):
        if guide and step == 0:
            sample = _sample_of_formula(guide)
        else:
            sample = _sample_of_fit(problem.data, fit)
        for variables, factor in _guesses(problem.data.symbols, sample):
            smaller = problem.with_variables(variables, factor, Hint.SYMMETRIES)
            if smaller is None:
                continue
            if not proceed():
                return
            trial = fit_quickly(smaller.data)
            meter.count(Event.REDUCTION_TEST)
            if _fits_as_well(smaller.data, trial, problem.data, fit):
                problem, fit = smaller, trial
                yield problem
                break
        else:
            return
        if len(problem.variables) < 2:
            return


def _fits_as_well(
    smaller: Dataset, trial: PolynomialFit, data: Dataset, fit: PolynomialFit
) -> bool:
    """Whether the `trial` fit of a smaller problem describes the target as briefly as `fit`."""
    if trial.unexplained < math.sqrt(NEARLY_EXACT_ERROR):
        return True
    # Dividing the target by a factor changes its density, by the Jacobian.
    kept = (data.target != 0) & (smaller.target != 0)
    log_jacobian = np.log(np.abs(data.target[kept] / smaller.target[kept])).mean()
    return trial.cost + log_jacobian < fit.cost + _SLACK and trial.unexplained < _MOST_UNEXPLAINED


@np.errstate(all="ignore")
def _sample_of_formula(guide: Fitted) -> _GradientSample:
    """A formula's gradient, on the rows that it fits best."""
    columns = guide.data.columns
    zeros = np.zeros(len(guide.data))
    gradient = np.array([guide.gradient.get(axis, zeros) for axis in range(len(columns))])
    misses = np.abs(guide.residuals / guide.values)[:_GRADIENT_ROWS]
    trusted = np.flatnonzero(misses <= np.nanquantile(misses, _TRUSTED_SHARE))
    return _GradientSample(columns, gradient, guide.values).rows(trusted)


def _sample_of_fit(data: Dataset, fit: PolynomialFit) -> _GradientSample:
    """A polynomial's gradient, on the rows where it is surest."""
    columns = data.columns[:, :_GRADIENT_ROWS]
    with np.errstate(all="ignore"):
        gradient, errors = fit.gradient(columns)
        values = fit.predict(columns)
        widths = columns.std(axis=1, keepdims=True)
        doubt = np.abs(errors * widths).sum(axis=0) / np.abs(gradient * widths).sum(axis=0)
    trusted = np.isfinite(doubt) & np.isfinite(values)
    if trusted.any():
        trusted &= doubt <= np.quantile(doubt[trusted], _TRUSTED_SHARE)
    return _GradientSample(columns, gradient, values).rows(trusted)


def _guesses(
    symbols: tuple[sympy.Symbol, ...], sample: _GradientSample
) -> Iterator[tuple[list[sympy.Expr], sympy.Expr]]:
    """New variables and a factor to divide the target by, the most likely first."""
    moves = np.abs(sample.gradient * sample.columns).max(axis=0, initial=0.0)
    usable = (moves > 1e-100) & (moves < 1e100)
    if usable.sum() < _FEWEST_ROWS // 2:
        return
    columns, gradient, values = sample.rows(usable)
    for tolerance in _MERGING_TOLERANCES:
        sums = _merged_sums(symbols, columns, gradient, tolerance)
        if 0 < len(sums) < len(symbols):
            yield sums, sympy.S.One
            break
    yield from _scaling_groups(symbols, np.vstack([columns * gradient, values]))


def _merged_sums(
    symbols: tuple[sympy.Symbol, ...], columns: np.ndarray, gradient: np.ndarray, tolerance: float
) -> list[sympy.Expr]:
    """The variables that matter, with pairs that act only as x +- y or x**2 +- y**2 merged."""
    effects = np.abs(gradient * columns.std(axis=1, keepdims=True))
    scale = effects.sum(axis=0)
    shares = (effects / scale).mean(axis=1)
    relevant = np.flatnonzero(shares > 1e-3 * tolerance).tolist()
    pairs = []
    for i, j in combinations(relevant, 2):
        # By the degree, two quantities that are equal or opposite if the pair acts as one.
        sides = {
            1: (gradient[i], gradient[j]),
            2: (gradient[i] * columns[j], gradient[j] * columns[i]),
        }
        for degree, (first, second) in sides.items():
            for sign in (1, -1):
                mismatch = np.abs((first - sign * second) / scale).sum()
                mismatch /= np.abs((first + sign * second) / scale).sum() + 1e-300
                if 2 * mismatch < tolerance:
                    pairs.append((mismatch, i, j, degree, sign))
    merged: list[sympy.Expr] = []
    for _, i, j, degree, sign in sorted(pairs):
        if i in relevant and j in relevant:
            merged.append(symbols[i] ** degree + sign * symbols[j] ** degree)
            relevant = [index for index in relevant if index not in (i, j)]
    return [*merged, *(symbols[index] for index in relevant)]


def _scaling_groups(
    symbols: tuple[sympy.Symbol, ...], table: np.ndarray
) -> Iterator[tuple[list[sympy.Expr], sympy.Expr]]:
    """Monomials P, Q, ... and M such that f = M*F(P, Q, ...), from a table of (x*df/dx, f).

    Each row's (x*df/dx, f) lies in the span of M's exponents followed by 1, and of the others'
    followed by 0. So the table has a low rank, and its span gives the exponents.
    """
    table = table / np.abs(table).max(axis=0)
    directions, sizes, _ = np.linalg.svd(table, full_matrices=False)
    sizes = sizes / sizes[0] + 1e-14
    ranks = [rank for rank in range(2, len(sizes)) if sizes[rank] < _SMALL_SINGULAR_VALUE]
    ranks.sort(key=lambda rank: sizes[rank] / sizes[rank - 1])
    builder = Builder()

    def monomial(exponents: np.ndarray, denominator: int = 1) -> sympy.Expr:
        powers = (Fraction(int(exponent), denominator) for exponent in exponents)
        return builder.mul(map(builder.raised, map(builder.intern, symbols), powers)).expr

    # The ranks with the clearest gaps are tried, and the first two with whole exponents proposed.
    readings = (_whole_exponents(directions[:, :rank].T) for rank in ranks[:4])
    for exponents in islice((found for found in readings if found is not None), 2):
        yield [monomial(row) for row in exponents[1:]], monomial(exponents[0], 2)


def _whole_exponents(span: np.ndarray) -> np.ndarray | None:
    """Twice M's exponents, then those of the groups, all as small as they can be; or None."""
    last = span[:, -1]
    if last @ last < 1e-4:
        return None
    factor = last @ span[:, :-1] / (last @ last)
    groups = scipy.linalg.null_space(last[None]).T @ span[:, :-1]
    pivots = scipy.linalg.qr(groups, mode="r", pivoting=True)[1][: len(groups)]
    groups = np.linalg.solve(groups[:, pivots], groups)
    whole = []
    for group in groups:
        multiples = (m * group for m in (1, 2, 3, 4))
        fitting = [row for row in multiples if np.abs(row - row.round()).max() < _GROUP_TOLERANCE]
        if not fitting:
            return None
        whole.append(fitting[0].round())
    groups = np.array(whole)
    # Two passes of subtracting groups from each other make their exponents small.
    for a, b in [*permutations(range(len(groups)), 2)] * 2:
        groups[a] = _smallest(groups[a], groups[b])
    # Make the exponent zero for one variable of each group; the others are then determined.
    for pivots in combinations(range(len(factor)), len(groups)):
        square = groups[:, pivots]
        if abs(abs(np.linalg.det(square)) - 1) < 0.5:
            break
    else:
        return None
    doubled = 2 * (factor - np.linalg.solve(square.T, factor[list(pivots)]) @ groups)
    if np.abs(doubled - doubled.round()).max() > _FACTOR_TOLERANCE:
        return None
    doubled = doubled.round()
    for group in [*groups] * 2:
        doubled = _smallest(doubled, 2 * group)
    return np.vstack([doubled, groups])


def _smallest(vector: np.ndarray, step: np.ndarray) -> np.ndarray:
    """The vector plus the whole multiple of the step that leaves fewest and smallest entries."""
    options = vector + np.array([0, 1, -1, 2, -2, 3, -3, 4, -4, 5, -5])[:, None] * step
    return options[np.sqrt(np.abs(options)).sum(axis=1).argmin()]
