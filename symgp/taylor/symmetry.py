"""Groups of variables, read from the gradient of the Taylor fit.

If f depends on x and y only through x - y, then df/dx + df/dy = 0. If it scales as
f(t**a * x) = t**k * f(x), then the sum of a_i x_i df/dx_i is k*f. Both are linear relations
between columns of slopes, and the second gives dimensionless groups without being told any units.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from fractions import Fraction
from itertools import combinations, permutations

import numpy as np
import scipy.linalg
import sympy

from symgp.algebra.canonical import Builder
from symgp.semantics.dataset import Dataset
from symgp.semantics.fitted import Fitted
from symgp.semantics.meter import UNMETERED, Event, Meter
from symgp.taylor.polynomial import PolynomialFit, fit_quickly
from symgp.taylor.reformulation import Reformulation

_FEWEST_ROWS = 40
_MOST_COLUMNS = 30
_SLOPE_ROWS = 300
_MOST_STEPS = 5


def reductions(
    problem: Reformulation,
    proceed: Callable[[], bool],
    guide: Fitted | None = None,
    meter: Meter = UNMETERED,
) -> Iterator[Reformulation]:
    """Ever smaller problems. A step stands only if a Taylor fit does as well after it as before.

    `proceed` is asked before each fit whether to go on. A `guide` is
    a formula that fits better than a polynomial does; the first step is read from its slopes.
    """
    data = problem.data
    if len(data) < _FEWEST_ROWS or not 1 < len(data.symbols) <= _MOST_COLUMNS:
        return
    fit = fit_quickly(data)
    for step in range(_MOST_STEPS):
        slopes = (
            _slopes_of_formula(guide) if guide and not step else _slopes_of_fit(problem.data, fit)
        )
        for variables, factor in _guesses(problem.data.symbols, *slopes):
            smaller = problem.with_variables(variables, factor)
            if smaller is None:
                continue
            if not proceed():
                return
            trial = fit_quickly(smaller.data)
            meter.count(Event.REDUCTION_TEST)
            kept = (problem.data.target != 0) & (smaller.data.target != 0)
            stretch = np.log(np.abs(problem.data.target[kept] / smaller.data.target[kept])).mean()
            holds = trial.cost + stretch < fit.cost + 0.1 and trial.unexplained < 0.5
            if holds or trial.unexplained < 1e-9:
                problem, fit = smaller, trial
                yield problem
                break
        else:
            return
        if len(problem.variables) < 2:
            return


@np.errstate(all="ignore")
def _slopes_of_formula(guide: Fitted) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    columns = guide.data.columns
    slopes = [
        guide.gradient.get(axis, np.zeros_like(column)) for axis, column in enumerate(columns)
    ]
    misses = np.abs(guide.residuals / guide.values)[:_SLOPE_ROWS]
    trusted = np.flatnonzero(misses <= np.nanquantile(misses, 0.7))
    return columns[:, trusted], np.array(slopes)[:, trusted], guide.values[trusted]


def _slopes_of_fit(data: Dataset, fit: PolynomialFit) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The columns, slopes and values on the rows where the slopes are surest."""
    columns = data.columns[:, :_SLOPE_ROWS]
    with np.errstate(all="ignore"):
        slopes, errors = fit.gradient(columns)
        values = fit.predict(columns)
        widths = columns.std(axis=1, keepdims=True)
        doubt = np.abs(errors * widths).sum(axis=0) / np.abs(slopes * widths).sum(axis=0)
    trusted = np.isfinite(doubt) & np.isfinite(values)
    if trusted.any():
        trusted &= doubt <= np.quantile(doubt[trusted], 0.7)
    return columns[:, trusted], slopes[:, trusted], values[trusted]


def _guesses(
    symbols: tuple[sympy.Symbol, ...], columns: np.ndarray, slopes: np.ndarray, values: np.ndarray
) -> Iterator[tuple[list[sympy.Expr], sympy.Expr]]:
    """New variables and a factor to divide the target by, the most likely first."""
    moves = np.abs(slopes * columns).max(axis=0, initial=0.0)
    usable = (moves > 1e-100) & (moves < 1e100)
    if usable.sum() < _FEWEST_ROWS // 2:
        return
    columns, slopes, values = columns[:, usable], slopes[:, usable], values[usable]
    for tolerance in (0.05, 0.25):
        sums = _merged_sums(symbols, columns, slopes, tolerance)
        if len(sums) < len(symbols) and sums:
            yield sums, sympy.S.One
            break
    yield from _scaling_groups(symbols, np.vstack([columns * slopes, values]))


def _merged_sums(
    symbols: tuple[sympy.Symbol, ...], columns: np.ndarray, slopes: np.ndarray, tolerance: float
) -> list[sympy.Expr]:
    """The variables that matter, with pairs that act only as x +- y or x**2 +- y**2 merged."""
    effects = np.abs(slopes * columns.std(axis=1, keepdims=True))
    scale = effects.sum(axis=0)
    shares = (effects / scale).mean(axis=1)
    relevant = np.flatnonzero(shares > 1e-3 * tolerance).tolist()
    pairs = []
    for i, j in combinations(relevant, 2):
        for degree, (first, second) in enumerate(
            [(slopes[i], slopes[j]), (slopes[i] * columns[j], slopes[j] * columns[i])], start=1
        ):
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
    """For f = M*F(P, Q, ...) with monomials M, P, Q, ..., each row's (x*df/dx, f) lies in the span
    of M's exponents followed by 1, and the others' followed by 0."""
    table = table / np.abs(table).max(axis=0)
    directions, sizes, _ = np.linalg.svd(table, full_matrices=False)
    sizes = sizes / sizes[0] + 1e-14
    ranks = [rank for rank in range(2, len(sizes)) if sizes[rank] < 0.1]
    ranks.sort(key=lambda rank: sizes[rank] / sizes[rank - 1])
    builder = Builder()

    def monomial(exponents: np.ndarray, denominator: int = 1) -> sympy.Expr:
        powers = (Fraction(int(exponent), denominator) for exponent in exponents)
        return builder.mul(map(builder.raised, map(builder.intern, symbols), powers)).expr

    tried = 0
    for rank in ranks[:4]:
        exponents = _whole_exponents(directions[:, :rank].T)
        if exponents is not None and tried < 2:
            tried += 1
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
        fitting = [row for row in multiples if np.abs(row - row.round()).max() < 0.2]
        if not fitting:
            return None
        whole.append(fitting[0].round())
    groups = np.array(whole)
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
    if np.abs(doubled - doubled.round()).max() > 0.35:
        return None
    doubled = doubled.round()
    for group in [*groups] * 2:
        doubled = _smallest(doubled, 2 * group)
    return np.vstack([doubled, groups])


def _smallest(vector: np.ndarray, step: np.ndarray) -> np.ndarray:
    """The vector plus the whole multiple of the step that leaves fewest and smallest entries."""
    options = vector + np.array([0, 1, -1, 2, -2, 3, -3, 4, -4, 5, -5])[:, None] * step
    return options[np.sqrt(np.abs(options)).sum(axis=1).argmin()]
