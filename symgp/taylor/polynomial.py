"""A polynomial fitted to data, with the errors of its values and of its gradient."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from symgp.fitting.sparse import Posterior
from symgp.semantics.dataset import Dataset
from symgp.taylor.basis import PolynomialBasis, complete_terms, design
from symgp.taylor.estimate import Estimate
from symgp.taylor.term_selection import ROUNDING, TermSelection

# These bound the work. Of more columns, those that follow the target least are left out.
_MAX_COLUMNS = 100
_MAX_DEGREE, _MAX_DEGREE_OF_MANY, _FEW_COLUMNS = 48, 20, 8
# Errors are carried as so many random draws.
_DRAWS = 12
# Points are evaluated so many at a time, to bound the memory.
_CHUNK = 2048
# Coordinates are compared on so many rows.
_PILOT_ROWS = 200
# A fit starts from all the terms of a low order: at most so many, with so many rows for each.
_STARTING_TERMS, _ROWS_PER_STARTING_TERM = 40, 3
# Gaussian noise has a kurtosis of 3. Residuals with far more are likely to hold structure.
_HEAVY_KURTOSIS = 5


@dataclass(frozen=True)
class FitLimits:
    """These are the most rows, terms, rounds of growth and prunings that a fit may use."""

    rows: int
    terms: int
    rounds: int
    prunings: int


QUICK = FitLimits(rows=1000, terms=110, rounds=8, prunings=1)
THOROUGH = FitLimits(rows=4000, terms=350, rounds=40, prunings=3)


@dataclass(frozen=True, eq=False)
class PolynomialFit:
    """A polynomial fit is a polynomial P, such that the target is about `unit * P`.

    If `log_unit` is set, it is `unit * exp(log_unit * P)` times the signs of the columns
    `sign_axes`. `noise` is the deviation of a row about P, and `worst` the largest. `left_out` is
    the error in predicting a row that is left out, and `unexplained` the same as a share of the
    target's deviation. `is_cut_short` says that the residual is likely to hold structure.

    `draws` holds random errors of the coefficients, made from the residuals so that they follow
    noise that varies from row to row. `cost` is a description length for each row, by which fits
    in different coordinates compare.
    """

    data: Dataset
    basis: PolynomialBasis
    terms: np.ndarray
    posterior: Posterior
    draws: np.ndarray
    unit: float
    log_unit: float | None
    sign_axes: list[int]
    noise: float
    worst: float
    left_out: float
    unexplained: float
    is_cut_short: bool
    cost: float

    @property
    def order(self) -> int:
        return int(self.terms.sum(axis=1).max())

    @property
    def is_exact(self) -> bool:
        return self.noise < 1000 * ROUNDING

    @property
    def is_plain(self) -> bool:
        """Whether it is a polynomial in the columns themselves, with no logarithms."""
        return self.log_unit is None and not self.basis.is_logged.any()

    @cached_property
    def _bias(self) -> float:
        """The size of what P lacks. Terms too weak to be chosen add up to a few errors."""
        share = 1.0 if self.is_cut_short else min(1.0, math.sqrt(30 / len(self.data)))
        return max(self.left_out * share, 30 * ROUNDING)

    @cached_property
    def _coefficients(self) -> np.ndarray:
        """The coefficients, then draws of their error."""
        return np.c_[self.posterior.mean, self.draws]

    def _sums(self, points: np.ndarray, derivative_axis: int | None = None) -> np.ndarray:
        """For each point, P or its derivative in one coordinate, then the draws of its error."""
        degrees, sums = self.terms.max(axis=0), []
        for start in range(0, points.shape[1], _CHUNK):
            chunk = points[:, start : start + _CHUNK]
            tables = self.basis.tables(chunk, degrees)
            used: slice | np.ndarray = slice(None)
            if derivative_axis is not None:
                used = self.terms[:, derivative_axis] > 0
                if used.any():
                    tables[derivative_axis] = self.basis.differentiated(tables[derivative_axis])
            values = design(tables, self.terms[used], chunk.shape[1])
            sums.append(values.T @ self._coefficients[used])
        return np.vstack(sums)

    def estimate(self, points: np.ndarray) -> Estimate:
        """The target at points whose first axis runs over the columns.

        Values along the next axis are for comparing with each other, and share a positive factor
        that keeps them from overflowing.
        """
        sums = self._sums(points.reshape(len(points), -1)).reshape(*points.shape[1:], -1)
        value, scatter = sums[..., 0], sums[..., 1:]
        # Missing terms are large where the present ones are uncertain: at edges, in gaps.
        typical = self.noise**2 * len(self.terms) / len(self.data)
        bias = self._bias**2 * np.maximum(np.mean(scatter**2, axis=-1) / typical, 0.5)
        if self.log_unit is None:
            return Estimate(value, scatter, bias)
        value = self._signs(points) * np.exp(self.log_unit * (value - value.max(axis=0)))
        derivative = self.log_unit * value
        return Estimate(value, scatter * derivative[..., None], bias * derivative**2)

    def predict(self, columns: np.ndarray) -> np.ndarray:
        value = self._sums(columns)[:, 0]
        if self.log_unit is None:
            return self.unit * value
        return abs(self.unit) * self._signs(columns) * np.exp(self.log_unit * value)

    def _signs(self, points: np.ndarray) -> np.ndarray:
        return np.sign(self.unit) * np.sign(points[self.sign_axes]).prod(axis=0)

    def gradient(self, columns: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """The target's derivative in each column and its error, both shaped like the columns.

        They are taken on the fitted rows, `data.columns`, unless others are given.
        """
        columns = self.data.columns if columns is None else columns
        outer = self.unit if self.log_unit is None else self.log_unit * self.predict(columns)
        gradient, errors = np.empty(columns.shape), np.empty(columns.shape)
        for axis, column in enumerate(columns):
            sums = self._sums(columns, axis)
            # Bernstein's and Markov's inequalities bound the slope of the first missing terms.
            degree = self.terms[:, axis].max() + 1.0
            room = np.maximum(1 - self.basis.coordinate(axis, column) ** 2, degree**-2)
            inner = Estimate(sums[:, 0], sums[:, 1:], (self._bias * degree) ** 2 / room)
            factor = outer * self.basis.coordinate_derivative(axis, column)
            gradient[axis], errors[axis] = factor * inner.value, np.abs(factor) * inner.error
        return gradient, errors


def fit_polynomial(
    data: Dataset,
    limits: FitLimits = THOROUGH,
    basis: PolynomialBasis | None = None,
    log_target: bool = False,
    terms: np.ndarray | None = None,
) -> PolynomialFit:
    """Least squares in Legendre polynomials, on the terms that shorten the data's description.

    It starts from all terms of a low order and grows towards those that the residual asks for,
    so each column gets its own degree and an irrelevant one gets none. `terms` overrides that.

    >>> x, y = np.random.default_rng(0).uniform(-1, 1, (2, 200))
    >>> fit = fit_polynomial(Dataset.of("xy", [x, y], x**3 + 2))
    >>> fit.terms.tolist(), fit.is_exact
    ([[0, 0], [1, 0], [2, 0], [3, 0]], True)
    """
    data = data.rows(slice(limits.rows))
    basis = basis or PolynomialBasis.spanning(data.columns)
    sign_axes = (_sign_axes(data) if log_target else None) or []
    one_signed = data.target * np.sign(data.columns[sign_axes]).prod(axis=0)
    target, unit, log_unit = _scaled_target(one_signed, log_target)
    rows = len(data)
    if terms is None:
        selection, is_full = _selected(data, basis, target, limits)
    else:
        degrees, is_full = terms.max(axis=0), False
        tables = basis.tables(data.columns, degrees)
        selection = TermSelection(tables, degrees, target, np.sqrt(data.weights), len(terms))
        selection.add(terms)
    fit = selection.fit
    posterior = fit.posterior()
    residuals = fit.target - posterior.mean @ fit.values
    # The share of each row's own noise that is left in its residual.
    freedom = np.maximum(1 - fit.leverages(), 1e-12)
    standardised = residuals**2 / freedom
    noise = max(math.sqrt(standardised.mean()), ROUNDING)
    left_out = max(math.sqrt(np.mean(standardised / freedom)), noise)
    has_heavy_tails = np.mean(standardised**2) > _HEAVY_KURTOSIS * noise**4
    # Densities of the scaled target differ from those of the target by the Jacobian between them.
    jacobian = np.abs(log_unit * data.target) if log_unit else abs(unit)
    # A wild bootstrap, with each row's variance drawn a little towards the common one.
    resampled = np.sqrt(0.75 * standardised + 0.25 * noise**2)[:, None] * _normal_draws(rows)
    return PolynomialFit(
        data,
        basis,
        selection.terms,
        posterior,
        posterior.spread @ (fit.directions @ resampled),
        unit,
        log_unit,
        sign_axes,
        noise,
        worst=math.sqrt(standardised.max()),
        left_out=left_out,
        unexplained=left_out / data.with_target(target).spread,
        is_cut_short=bool(is_full or has_heavy_tails),
        cost=selection.cost / rows
        + math.log(left_out / noise) / 4
        + float(np.mean(np.log(jacobian))),
    )


def _selected(
    data: Dataset, basis: PolynomialBasis, target: np.ndarray, limits: FitLimits
) -> tuple[TermSelection, bool]:
    """The terms that growing and pruning choose, and whether more would have paid."""
    rows, degrees = len(data), _highest_degrees(data, basis, target)
    # A quarter of the rows, and at least three, are kept free to show the noise.
    most = min(limits.terms, max(rows - max(3, rows // 4), 1))
    tables = basis.tables(data.columns, degrees)
    selection = TermSelection(tables, degrees, target, np.sqrt(data.weights), most)
    selection.add(
        _starting_terms(degrees, rows) if basis.is_orthogonal else complete_terms(degrees, 1)
    )
    is_full = False
    for _ in range(limits.prunings):
        is_full = selection.grow(limits.rounds)
        selection.prune()
        has_room = len(selection.terms) <= 0.9 * most
        if not (is_full and has_room):
            break
    return selection, is_full


def _starting_terms(degrees: np.ndarray, rows: int) -> np.ndarray:
    return complete_terms(degrees, min(rows // _ROWS_PER_STARTING_TERM, _STARTING_TERMS))


def _normal_draws(rows: int) -> np.ndarray:
    return np.random.default_rng(0).normal(size=(rows, _DRAWS))


def fit_in_all_coordinates(data: Dataset, limits: FitLimits = THOROUGH) -> list[PolynomialFit]:
    """Fits with and without logarithms of the columns and of the target, the plain ones first.

    Separability, parity and monotonicity show in any of them, and a power law or data that spans
    decades is far simpler in logarithms.
    """
    data = data.rows(slice(limits.rows))
    fits = [fit_polynomial(data, limits)]
    powers = PolynomialBasis.spanning(data.columns, orthogonal=False)
    for basis, log_target in [(powers, False), *_coordinates(data)[1:]]:
        if fits[-1].is_exact and len(fits[-1].terms) < len(data) / 4:
            break
        fits.append(fit_polynomial(data, limits, basis, log_target))
    if fits[-1].is_exact and fits[-1].log_unit and fits[-1].order == 1:
        # A power law with whole exponents is one term, which a few rows would not reveal.
        law = fits[-1]
        exponents = np.round(law.log_unit * (law.posterior.mean @ law.terms) / law.basis.radius)
        if exponents.min() >= 0 and 0 < exponents.max() <= _MAX_DEGREE:
            terms = np.array([0 * exponents, exponents], dtype=int)
            fits.append(fit_polynomial(data, limits, powers, terms=terms))
    return fits


def with_validated_order(fit: PolynomialFit) -> PolynomialFit:
    """All terms in the fit's columns, up to the order that best predicts rows that are left out.

    On a few clean rows that is far more accurate than the fit, and otherwise the fit is returned.
    """
    data, basis = fit.data, PolynomialBasis.spanning(fit.data.columns)
    if len(data) > _PILOT_ROWS or fit.is_exact:
        return fit
    degrees = _highest_degrees(data, basis, data.target / fit.unit) * fit.terms.any(axis=0)
    terms = complete_terms(degrees, min(int(0.8 * len(data)), 60))
    orders = terms.sum(axis=1)
    nested = (
        fit_polynomial(data, QUICK, basis, terms=terms[orders <= k]) for k in np.unique(orders)
    )
    best = min(nested, key=lambda dense: dense.left_out)
    return best if best.left_out < fit.left_out / 3 else fit


def fit_quickly(data: Dataset) -> PolynomialFit:
    """One fit, in the coordinates that do best at a low order on a few rows."""
    data = data.rows(slice(QUICK.rows))
    choices = _coordinates(data)
    if len(choices) > 1:
        few = data.rows(slice(_PILOT_ROWS))
        degrees = _highest_degrees(few, choices[0][0], few.target / few.spread)
        terms = _starting_terms(degrees, len(few))
        choices.sort(
            key=lambda choice: fit_polynomial(few, QUICK, choice[0], choice[1], terms).cost
        )
    return fit_polynomial(data, QUICK, *choices[0])


def _coordinates(data: Dataset) -> list[tuple[PolynomialBasis, bool]]:
    """The bases that the data allows, each with whether the target is logged; the plain first."""
    columns = data.columns
    keeps_sign = (columns.min(axis=1) > 0) | (columns.max(axis=1) < 0)
    plain, logged = PolynomialBasis.spanning(columns), PolynomialBasis.spanning(columns, keeps_sign)
    bases = [logged, plain] if keeps_sign.any() else [plain]
    choices = [(basis, False) for basis in reversed(bases)]
    sign_axes = _sign_axes(data)
    if sign_axes is not None:
        is_nonzero = np.abs(columns).min(axis=1) > 0
        if (is_nonzero & ~keeps_sign).any():
            bases.append(PolynomialBasis.spanning(columns, is_nonzero))
        choices[1:1] = [(basis, True) for basis in bases]
    return choices


def _sign_axes(data: Dataset) -> list[int] | None:
    """Columns whose signs multiply to the target's, up to one sign for all rows, if any do.

    That is a linear system modulo 2, with a bit for each row.
    """

    def flips(values: np.ndarray) -> int:
        return int.from_bytes(np.packbits((values < 0) != (values[0] < 0)).tobytes())

    def reduced(bits: int, axes: set[int]) -> tuple[int, set[int]]:
        for pivot, pivot_axes in pivots:
            if bits ^ pivot < bits:
                bits, axes = bits ^ pivot, axes ^ pivot_axes
        return bits, axes

    pivots: list[tuple[int, set[int]]] = []
    for axis, column in enumerate(data.columns):
        if column.all():
            pivots.append(reduced(flips(column), {axis}))
    unexplained, axes = reduced(flips(data.target), set())
    return None if unexplained or not data.target.all() else sorted(axes)


def _scaled_target(target: np.ndarray, in_logs: bool) -> tuple[np.ndarray, float, float | None]:
    """The target or its logarithm, scaled to [-1, 1], with a fit's `unit` and `log_unit`."""
    sizes = np.abs(target)
    if not in_logs:
        unit = float(sizes.max()) or 1.0
        return target / unit, unit, None
    unit = math.copysign(math.sqrt(sizes.min()) * math.sqrt(sizes.max()), target[0])
    logarithms = np.log(target / unit)
    log_unit = max(float(logarithms.max()), 1.0)
    return logarithms / log_unit, unit, log_unit


def _highest_degrees(data: Dataset, basis: PolynomialBasis, target: np.ndarray) -> np.ndarray:
    """Each column's highest degree. One with k distinct values cannot show more than k - 1."""
    levels = 1 + np.count_nonzero(np.diff(np.sort(data.columns, axis=1), axis=1), axis=1)
    degrees = np.minimum(
        levels - 1, _MAX_DEGREE if len(levels) <= _FEW_COLUMNS else _MAX_DEGREE_OF_MANY
    )
    if len(degrees) > _MAX_COLUMNS:
        centred = target - target.mean()
        coordinates = (basis.coordinate(*pair) for pair in enumerate(data.columns))
        signals = [np.hypot(u @ centred, 2 * u**2 @ centred) for u in coordinates]
        degrees[np.argsort(signals, kind="stable")[:-_MAX_COLUMNS]] = 0
    return degrees
