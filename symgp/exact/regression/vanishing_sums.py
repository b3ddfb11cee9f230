"""Sums of terms that vanish on a cloud of points in doubles, and not on points around it.

Each sum is measured against its size on the same coordinates shuffled, so an identity such as
sin(x)^2 + cos(x)^2 - 1 scores nothing. A smooth arc is also followed closely by sums that are mere
approximations. Those have rivals almost as good among the same terms, and a true relation has none.

No term is the target, and a sum's size is relative to a second table, so the best coefficients of
some terms are a generalised singular vector and not a least-squares fit. That is why terms are not
chosen by `fitting.sparse`, which only settles the coefficients once one of them is held at 1.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import combinations, islice
from typing import NamedTuple

import numpy as np
import sympy

from symgp.constants.expected import expected_fraction
from symgp.constants.recognition import recognise
from symgp.exact.arithmetic.polynomial_relations import exponents, monomial
from symgp.fitting.sparse import DEPENDENT, StepwiseFit
from symgp.semantics.values import evaluate

# These bound the work: the terms in all, those that are tried in pairs as pivots, the points on
# which directions are compared, and the sums that are then fitted in full.
_MOST_MONOMIALS, _MOST_TERMS = 66, 1200
_PAIRED_TERMS, _PAIR_ROWS = 60, 48
_HITS_A_PIVOT_SET, _HITS_A_LEVEL = 3, 150
_SHUFFLED_ROWS = 400
# A term that gets this much larger than its root mean square on the points would swamp the rest.
_WIDEST_RANGE = 1e30

# Grades of a sum's ratio, which is its size on the points over that on shuffled points.
_EXACT = DEPENDENT  # The terms are dependent but for rounding.
_PRECISE = 1e-6  # What is left is rounding in the points, and not noise.
_PARALLEL = 1e-4  # The most that the search by directions can see.
_PROMISING = 0.01  # For the estimate from two directions, on a few points.
_ROUGH = 0.03  # Above this a polynomial may be an approximation, so other terms are tried.
_LOOSEST = 0.25
# Ratios of precise sums that differ by less than this factor differ only by rounding.
_ROUNDING_SLACK = 30
# Pruning allows less after its first step, so that the slack does not compound.
_LATER_SLACK = 5
# In a noisy sum, a term must raise the log-likelihood by this much.
_NATS_PER_TERM = 6

# The share of a sum's digits by which it must beat its best rival.
_GAP_SHARE, _GAP_SHARE_OF_FLOATS, _LEAST_GAP = 0.35, 0.6, 4.0
# A sum that is not exact needs so many points, so that its residuals can be told from a trend.
_POINTS_IF_PRECISE, _POINTS_PER_NOISY_TERM = 12, 5
# Noise has the same sign at half of all neighbouring points, and a trend at nearly all.
_MOST_SIGNS_AGREEING = 0.75
# A relation's coefficients are mostly 1, -1 or small fractions, so those need little evidence.
_CHANCE_OF_UNIT, _CHANCE_OF_FRACTION, _LARGEST_DENOMINATOR = 0.1, 0.01, 12
# The functions of which elementary terms are made, the commonest first.
_OUTER = (
    *(sympy.exp, sympy.log, sympy.sin, sympy.cos, lambda u: sympy.exp(-u), sympy.sqrt),
    *(sympy.atan, sympy.tan, sympy.tanh, sympy.sinh, sympy.cosh, sympy.asin),
)


class _VanishingSum(NamedTuple):
    """A weighted sum of the terms at some `places` of a cloud's list, which is small on its points.

    `ratio` is its size there over that on shuffled points. `gap` is the factor by which the best
    independent sum of the same terms is larger.
    """

    places: tuple[int, ...]
    coefficients: np.ndarray
    ratio: float
    gap: float


class _ParallelPair(NamedTuple):
    """Two parallel terms and their pivots. Pairs sort by their estimated ratio, then simplicity."""

    ratio: float
    complexity: int
    places: tuple[int, ...]


def vanishing_sum(symbols: Sequence[sympy.Symbol], points: np.ndarray) -> sympy.Expr | None:
    """A polynomial, or a sum of a few elementary terms, that vanishes on the points; or None.

    `points[i]` has the coordinates for `symbols[i]`.
    """
    with np.errstate(all="ignore"):
        cloud = _Cloud(symbols, points)
        best = cloud.polynomial() or cloud.sparse()
        written = None if best is None else cloud.written(best)
        if best is None or written is None or best.ratio > _ROUGH:
            cloud.add(list(islice(_elementary_terms(symbols), _MOST_TERMS)))
            other = cloud.sparse()
            # A function of a noisy relation can be flat there, and so seem far less noisy.
            if other is not None and (written is None or other.ratio < _EXACT):
                return cloud.written(other)
        return written


def shuffled(rows: int, columns: int, count: int) -> np.ndarray:
    """For each column, the rows from which `count` unrelated points take it."""
    return np.random.default_rng(0).integers(rows, size=(columns, count))


class _Cloud:
    """A cloud is some points with a list of terms, which begins with the monomials by degree.

    Each term has a column of values on the points and another off them, on shuffled coordinates.
    Both are scaled so that the first has a root mean square of 1.
    """

    def __init__(self, symbols: Sequence[sympy.Symbol], points: np.ndarray) -> None:
        self._symbols, self._points = list(symbols), points
        others = np.take_along_axis(
            points, shuffled(points.shape[1], len(points), _SHUFFLED_ROWS), axis=1
        )
        self._both = np.hstack([points, others])
        self._terms: list[sympy.Expr] = []
        self._on, self._off = np.empty((points.shape[1], 0)), np.empty((_SHUFFLED_ROWS, 0))
        self._scales = np.empty(0)
        powers = exponents(len(symbols), max(_MOST_MONOMIALS, len(symbols) + 1))
        self.add([monomial(symbols, p) for p in powers])
        self._monomials = len(self._terms)

    def add(self, terms: Sequence[sympy.Expr]) -> None:
        """List those terms that are finite, of usable range, and no multiple of an earlier one."""
        names, rows = [symbol.name for symbol in self._symbols], len(self._on)
        table = np.array([evaluate(term, names, self._both) for term in terms]).T
        scales = np.sqrt(np.mean(table[:rows] ** 2, axis=0))
        table /= scales
        usable = np.flatnonzero(np.isfinite(scales) & (np.abs(table).max(axis=0) < _WIDEST_RANGE))
        off = np.hstack([self._off, table[rows:, usable]])
        _, first = np.unique(_directions(off)[1].round(11), return_index=True)
        kept = usable[np.sort(first[first >= len(self._terms)]) - len(self._terms)]
        self._terms += [terms[i] for i in kept]
        self._scales = np.concatenate([self._scales, scales[kept]])
        self._on = np.hstack([self._on, table[:rows, kept]])
        self._off = np.hstack([self._off, table[rows:, kept]])

    def polynomial(self) -> _VanishingSum | None:
        """The relation that ends with the first monomial for which those before it account."""
        places: tuple[int, ...] = (0,)
        for place in range(1, self._monomials):
            if len(places) + 2 > len(self._on):
                break
            found = self._least((*places, place))
            if found is None:
                continue
            places = found.places
            if (pruned := self._convincing_part(found)) is not None:
                return pruned
            if found.ratio < _EXACT:  # With more terms there would only be more rivals.
                break
        return None

    def sparse(self) -> _VanishingSum | None:
        """The simplest relation among a few terms, found from all of them but two.

        Once those pivots are projected out, the last two terms are parallel, and one sort by
        direction tries every pair.
        """
        for level in self._pivot_sets():
            hits = sorted(hit for pivots in level for hit in self._parallel(pivots))
            closest = list(dict.fromkeys(hit.places for hit in hits))[:_HITS_A_LEVEL]
            close = [s for s in map(self._least, closest) if s and s.ratio < _PARALLEL]
            sums = [s for s in map(self._convincing_part, close) if s]
            if sums:
                # A relation times any function is another one.
                enough = max(_ROUNDING_SLACK * min(s.ratio for s in sums), _EXACT)
                return min((s for s in sums if s.ratio <= enough), key=lambda s: sum(s.places))
        return None

    def _pivot_sets(self) -> Iterator[list[tuple[int, ...]]]:
        """The sets of pivots to try, in levels of growing size.

        They are 1; 1 and any term; 1 and two simple terms; and all the monomials up to degree one,
        and then two, with a simple term.
        """
        count, size = len(self._terms), len(self._symbols)
        low = [i for i in range(1, self._monomials) if sympy.total_degree(self._terms[i]) <= 3]
        simplest = [*low[: _PAIRED_TERMS // 3], *range(self._monomials, count)][:_PAIRED_TERMS]
        yield [(0,)]
        yield [(0, i) for i in range(1, count)]
        yield [(0, *pair) for pair in combinations(simplest, 2)]
        for block in (size + 1, math.comb(size + 2, 2)):
            if block <= self._monomials:
                yield [(*range(block), i) for i in simplest if i >= block]

    def _parallel(self, pivots: tuple[int, ...]) -> Iterator[_ParallelPair]:
        """The best pairs of terms that are parallel beside the pivots, but only on the points."""
        if len(pivots) + 3 > len(self._on):
            return
        units, keys = _directions(_projected(self._on[:_PAIR_ROWS], pivots))
        order = np.argsort(keys)
        close = np.flatnonzero(np.diff(keys[order]) < _PARALLEL)
        first, second = order[close], order[close + 1]
        distances = _distances(units[:, first], units[:, second])
        hits = np.flatnonzero(distances < _PARALLEL)
        if not len(hits):
            return
        first, second, skipped = first[hits], second[hits], len(pivots)
        off = _projected(self._off[:_PAIR_ROWS, [*pivots, *first, *second]], tuple(range(skipped)))
        apart = _distances(*np.split(_directions(off[:, skipped:])[0], 2, axis=1))
        ratios = np.maximum(np.where(apart > _PRECISE, distances[hits] / apart, 1), 100 * _EXACT)
        for hit in np.lexsort((first + second, ratios))[:_HITS_A_PIVOT_SET]:
            if ratios[hit] < _PROMISING:
                places = tuple(sorted((*pivots, int(first[hit]), int(second[hit]))))
                yield _ParallelPair(float(ratios[hit]), sum(places), places)

    def _least(self, places: tuple[int, ...]) -> _VanishingSum | None:
        """The sum of these terms with the least ratio; None if one vanishes off the points too."""
        off = self._off[:, places]
        sizes = np.linalg.norm(off, axis=0)
        triangle = np.linalg.qr(off / sizes, mode="r")
        if len(places) < 2 or np.abs(np.diag(triangle)).min() < 1e-10:
            return None
        # In this basis every sum of length 1 has the same size off the points.
        basis = np.linalg.inv(triangle) / sizes[:, None] * math.sqrt(len(off) / len(self._on))
        shares, singular, directions = np.linalg.svd(
            self._on[:, places] @ basis, full_matrices=False
        )
        coefficients = basis @ directions[-1]
        ratio = max(singular[-1], 1e-16 * np.linalg.norm(coefficients) * math.sqrt(len(self._on)))
        # If a point has all the leverage, some rival misses that stray point alone.
        has_stray = np.square(shares[:, :-1]).sum(axis=1).max() > 1 - _EXACT
        return _VanishingSum(
            places, coefficients, ratio, 1.0 if has_stray else singular[-2] / ratio
        )

    def _convincing_part(self, found: _VanishingSum) -> _VanishingSum | None:
        """The sum without its idle terms, if it convinces both with them and without."""
        if not self._convinces(found):
            return None
        pruned = self._pruned(found)
        return pruned if self._convinces(pruned) else None

    def _pruned(self, found: _VanishingSum) -> _VanishingSum:
        """Drop the term that is missed least, for as long as the ratio hardly rises."""
        freedom = len(self._on) - len(found.places)
        slack = _ROUNDING_SLACK if found.ratio < _PRECISE else math.exp(_NATS_PER_TERM / freedom)
        while True:
            fewer = (self._least(p) for p in combinations(found.places, len(found.places) - 1))
            best = min(filter(None, fewer), key=lambda each: each.ratio, default=None)
            if best is None or best.ratio > slack * found.ratio:
                return found
            found, slack = best, min(slack, _LATER_SLACK)

    def _convinces(self, found: _VanishingSum) -> bool:
        """Whether the sum is small, has no close rival, and leaves only rounding or noise."""
        if found.ratio > _LOOSEST or found.gap < max(_LEAST_GAP, found.ratio**-_GAP_SHARE):
            return False
        parts = self._on[:, found.places] * found.coefficients
        residuals = parts.sum(axis=1)
        relative = np.nanmedian(np.abs(residuals) / np.abs(parts).sum(axis=1))
        if relative > 1000 * found.ratio:  # A few huge values make the ratio.
            return False
        if found.ratio < _EXACT and relative < _EXACT:
            return True
        is_precise = found.ratio < _PRECISE
        needed = _POINTS_IF_PRECISE if is_precise else _POINTS_PER_NOISY_TERM * len(found.places)
        return len(residuals) >= needed and relative < 0.1 and self._is_noise(residuals)

    def _is_noise(self, residuals: np.ndarray) -> bool:
        """Whether signs vary between neighbouring points, as an approximation's errors do not."""
        ranks = self._points.argsort(axis=1).argsort(axis=1)
        distances = sum((axis[:, None] - axis) ** 2 for axis in ranks)
        nearest = np.argmin(distances + np.diag(np.full(len(residuals), np.inf)), axis=1)
        return np.mean(np.sign(residuals) == np.sign(residuals[nearest])) < _MOST_SIGNS_AGREEING

    def written(self, found: _VanishingSum) -> sympy.Expr | None:
        """The sum as an expression, with the last coefficient 1 and the others exact if possible.

        It is None if several are not, and the gap is too small to rule out an approximation.
        """
        *places, last = found.places
        table = self._on[:, found.places] * self._scales[list(found.places)]
        if found.ratio < _PRECISE:  # Rounding errors are in proportion to the terms.
            sizes = np.abs(self._on[:, found.places] * found.coefficients).sum(axis=1)
            table = table / np.maximum(sizes, 1e-6 * np.median(sizes))[:, None]
        numbers = _coefficients(table[:, :-1], -table[:, -1])
        if numbers is None:
            return None
        is_flexible = sum(number.is_Float for number in numbers) > 2 and found.ratio < _PRECISE
        if is_flexible and found.gap < found.ratio**-_GAP_SHARE_OF_FLOATS:
            return None
        terms = (number * self._terms[i] for number, i in zip(numbers, places, strict=True))
        return sympy.Add(self._terms[last], *terms)


def _coefficients(table: np.ndarray, target: np.ndarray) -> list[sympy.Expr] | None:
    """The least-squares coefficients of the table's columns; None if those are dependent.

    Each that is recognised is fixed and the others are refitted, which sharpens them in turn.
    """
    fit, free = StepwiseFit(target, table.shape[1]), list(range(table.shape[1]))
    if fit.add_all(table.T, tolerance=0.0) != free:
        return None
    posterior, squared_error = fit.posterior(), fit.squared_error
    sizes = np.linalg.norm(table, axis=0)
    numbers: dict[int, sympy.Expr] = {}
    while free:
        values = posterior.mean[free]
        rounding = 4e-16 * (np.linalg.norm(target) + np.abs(values) @ sizes[free])
        miss = max(math.sqrt(squared_error), rounding)
        errors = posterior.deviations()[free] * miss / math.sqrt(len(target) - len(free))
        for i, value, error in zip(free, values, errors, strict=True):
            if number := _recognised(value, error):
                numbers[i] = number
                squared_error += posterior.fix(i, float(number))
                free.remove(i)
                break
        else:
            break
    for i in free:
        value = posterior.mean[i]
        digits = math.ceil(math.log10(abs(value) * sizes[i] / miss + 1)) + 2
        numbers[i] = sympy.Float(float(f"{value:.{digits}g}"))
    return [numbers[i] for i in range(table.shape[1])]


def _recognised(value: float, error: float) -> sympy.Expr | None:
    simple = expected_fraction(value, error, _chance_allowed, _LARGEST_DENOMINATOR)
    return simple.expr if simple else recognise(value, 2 * error)


def _chance_allowed(fraction: Fraction) -> float:
    """The largest chance of a coincidence at which a coefficient is taken to be this fraction."""
    if abs(fraction) == 1:
        return _CHANCE_OF_UNIT
    return _CHANCE_OF_FRACTION / max(abs(fraction.numerator), fraction.denominator)


def _elementary_terms(symbols: Sequence[sympy.Symbol]) -> Iterator[sympy.Expr]:
    """Terms of the form factor * outer(argument), the simplest first."""
    paired = [
        u
        for a, b in combinations(symbols, 2)
        for u in (a * b, a + b, a - b, b / a, a / b, a**2 + b**2)
    ]
    scaled = [u for a in symbols for u in (2 * a, a**2, a / 2, sympy.pi * a, 3 * a)]
    common, rare = _OUTER[:6], _OUTER[6:]
    for arguments, outers, factors in (
        (symbols, common, [1]),
        (paired, common[:4], [1]),
        (symbols, rare, [1]),
        (symbols, common, symbols),
        ([*paired, *scaled], _OUTER[:7], [1]),
        (symbols, common, [outer(a) for a in symbols for outer in common[:5]]),
        ([*symbols, *paired, *scaled], _OUTER[:7], symbols),
        (symbols, common, [a * b for i, a in enumerate(symbols) for b in symbols[i:]]),
    ):
        yield from (factor * outer(u) for factor in factors for outer in outers for u in arguments)


def _projected(table: np.ndarray, pivots: tuple[int, ...]) -> np.ndarray:
    """What the pivots leave of each column; NaN where that is only rounding."""
    basis = np.linalg.qr(table[:, pivots])[0]
    rest = table - basis @ (basis.T @ table)
    is_rounding = np.einsum("ij,ij->j", rest, rest) < 1e-20 * np.einsum("ij,ij->j", table, table)
    rest[:, is_rounding] = np.nan
    return rest


def _directions(table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Unit columns, and a number for each that parallel columns share."""
    units = table / np.linalg.norm(table, axis=0)
    return units, np.abs(np.sin(np.arange(1, len(table) + 1) ** 2) @ units)


def _distances(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """How far each pair of unit columns is from being parallel, in either sense."""
    return np.minimum(*(np.linalg.norm(first + sign * second, axis=0) for sign in (1, -1)))
