"""The fitted polynomial in powers of the columns, with exact coefficients where supported."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import sympy

from symgp.algebra.series import polynomial_about, round_point_in
from symgp.constants.recognition import recognise
from symgp.fitting.sparse import Posterior
from symgp.taylor.assessment import Assessment, confidence_from
from symgp.taylor.basis import with_lower_terms
from symgp.taylor.polynomial import THOROUGH, PolynomialFit, fit_polynomial, with_validated_order

MAX_LOW_ORDER = 12

# These bound the work: the coefficients that are refitted together, and those tried as exact.
_MOST_REFITTED = 500
_MOST_RECOGNISED = 60
# A coefficient within so many deviations of zero is dropped.
_INSIGNIFICANT = 3.5
# A coefficient is made exact only if so close a match is this unlikely by chance.
_MAX_CHANCE = 1e-4
# What a fit this close leaves unexplained is taken for the rest of a series, and not for noise.
_CLOSE_FIT = 1e-5
# A polynomial's last terms are at least this many times stronger than a fading series would have.
_ABRUPT = 30


@dataclass(frozen=True)
class TaylorPolynomial:
    """This is a polynomial in the offsets from `centre`.

    If it comes from data, `unexplained` is that of the `PolynomialFit` behind it.
    """

    expression: sympy.Expr
    centre: dict[sympy.Symbol, sympy.Expr]
    order: int
    unexplained: float | None = None


def best_plain(fits: Sequence[PolynomialFit]) -> PolynomialFit:
    """The best of the fits that take no logarithms."""
    return min((fit for fit in fits if fit.is_plain), key=lambda fit: fit.cost)


def low_order_test(fits: Sequence[PolynomialFit]) -> Assessment[bool | None]:
    """Whether a polynomial of low order is itself the answer; None if the data cannot tell.

    Any smooth function is close to a polynomial. What marks a true one is that its terms stop
    abruptly, with the last far above the noise, where those of a series fade into it.
    """
    fit = best_plain(fits)
    rows, spread = len(fit.data), fit.data.spread / fit.unit
    rival = min(fits, key=lambda other: other.cost)
    # A few rows of several columns can hide a polynomial, and then another fit wins by default.
    is_fair = rival.is_exact or rows >= 100 or len(fit.data.symbols) == 1
    if fit.order > MAX_LOW_ORDER or (is_fair and fit.unexplained > 10 * rival.unexplained + 1e-12):
        return Assessment(False, 0.95)
    if fit.order == 0:
        return Assessment(True, 0.99) if fit.is_exact and rows > 2 else Assessment(None, 0.0)
    strengths = np.abs(fit.posterior.mean) / fit.posterior.deviations() / math.sqrt(rows)
    degrees = (d for d in (*fit.terms.T, fit.terms.sum(axis=1)) if d.any())
    last = min(strengths[d == d.max()].max() for d in degrees)
    usual_fade = max(spread / last, 1.0) ** min(1.0, 2 / max(fit.order - 1, 1))
    abruptness = last / (4 * fit.left_out / math.sqrt(rows)) / usual_fade
    if abruptness > _ABRUPT:
        return Assessment(True, confidence_from(math.sqrt(abruptness)))
    return Assessment(False, 0.9) if fit.unexplained < _CLOSE_FIT else Assessment(None, 0.0)


def taylor_polynomial(fit: PolynomialFit, is_polynomial: bool | None) -> TaylorPolynomial:
    """A plain fit in powers about zero, or about a round number for a column that is far from it.

    A coefficient becomes zero or exact only within its uncertainty. Each time the others are
    refitted, which sharpens them in turn.

    >>> from symgp.semantics.dataset import Dataset
    >>> x = np.linspace(1, 3, 20)
    >>> fit = fit_polynomial(Dataset.of("x", [x], x**3 / 3 - 2 * x / 7))
    >>> taylor_polynomial(fit, is_polynomial=True).expression
    x**3/3 - 2*x/7
    """
    if is_polynomial:
        return _in_powers(fit, is_complete=True)
    series = _in_powers(with_validated_order(fit), is_complete=False)
    if is_polynomial is None and any(series.centre.values()):
        plain = _in_powers(fit, is_complete=True)
        if 2 * len(sympy.Add.make_args(plain.expression)) <= len(fit.terms):
            return plain
    return series


def _in_powers(fit: PolynomialFit, is_complete: bool) -> TaylorPolynomial:
    """Change a fit's basis to powers of the offsets from a round centre.

    `is_complete` takes the fit as the whole function, not as the start of a series.
    """
    data, powers = fit.data, fit.terms
    if fit.basis.is_orthogonal:
        powers = with_lower_terms(powers)
    unexplained = fit.unexplained
    # Leaving out a weak orthogonal term would tie the powers' coefficients together.
    if fit.basis.is_orthogonal and len(powers) <= min(0.8 * len(data), _MOST_REFITTED):
        fit = fit_polynomial(data, THOROUGH, fit.basis, terms=powers)
    about_zero = is_complete or not fit.basis.is_orthogonal
    centre, units = {}, []
    change = np.ones((len(powers), len(fit.terms)))
    for axis, (symbol, column) in enumerate(zip(data.symbols, data.columns, strict=True)):
        low, high = float(column.min()), float(column.max())
        # At the edge of the range, only a very close fit determines the derivatives.
        is_near_zero = min(-low, high) >= (-0.05 if fit.is_exact else 0.05) * (high - low)
        centre[symbol] = sympy.S.Zero if about_zero or is_near_zero else round_point_in(low, high)
        origin = float(centre[symbol])
        units.append(max(high - origin, origin - low) or 1.0)
        table = fit.basis.in_powers(axis, int(powers[:, axis].max()), origin, units[-1])
        change *= table[np.ix_(fit.terms[:, axis], powers[:, axis])].T
    # SymPy's floats cannot overflow, as high powers of a very small unit would.
    scales = [
        math.prod(
            (sympy.Float(u) ** -k for u, k in zip(units, term, strict=True)),
            start=sympy.Float(fit.unit),
        )
        for term in powers.tolist()
    ]
    noise = fit.noise
    if not is_complete and fit.unexplained < _CLOSE_FIT:
        # The terms that a series lacks shift the ones that it has, and do not average out.
        noise *= math.sqrt(len(data)) if fit.is_exact else 4
    posterior = Posterior(change @ fit.posterior.mean, noise * change @ fit.posterior.spread)
    rounding = 4e-16 * np.abs(change) @ np.abs(fit.posterior.mean)
    coefficients = _settled(posterior, rounding, scales, is_complete)
    series = {tuple(term): c for term, c in zip(powers.tolist(), coefficients, strict=True) if c}
    order = max(map(sum, series), default=0)
    return TaylorPolynomial(polynomial_about(centre, series), centre, order, unexplained)


def _settled(
    posterior: Posterior, rounding: np.ndarray, scales: Sequence[sympy.Float], is_complete: bool
) -> list[sympy.Expr]:
    """The coefficients, each made exact or zero where its uncertainty allows.

    The posterior's spread includes the noise, and `rounding` is a further error of each mean. A
    coefficient is its mean times its scale.
    """
    if len(scales) > _MOST_REFITTED:
        return [float(mean) * scale for mean, scale in zip(posterior.mean, scales, strict=True)]
    posterior = Posterior(posterior.mean.copy(), np.c_[posterior.spread, np.diag(rounding + 1e-30)])
    settled: dict[int, sympy.Expr] = {}
    size = np.max(np.abs(posterior.mean) - _INSIGNIFICANT * posterior.deviations()).clip(0, 1)

    def recognise_from_the_lowest() -> None:
        for index in [i for i in range(len(scales)) if i not in settled][:_MOST_RECOGNISED]:
            mean, scale = posterior.mean[index], scales[index]
            deviation = float(np.linalg.norm(posterior.spread[index]))
            if abs(mean) < 3 * deviation < 1e-7 * size:
                exact = sympy.S.Zero
            elif 1e-290 < abs(mean * scale) < 1e290:
                exact = recognise(float(mean * scale), float(deviation * scale), _MAX_CHANCE)
            else:
                exact = None
            if exact is not None:
                settled[index] = exact
                posterior.fix(index, float(exact / scale))

    recognise_from_the_lowest()
    while len(settled) < len(scales):
        strengths = np.abs(posterior.mean) / (posterior.deviations() + 1e-150)
        strengths[list(settled)] = np.inf
        if not is_complete:  # A coefficient that is merely uncertain is not known to be small.
            strengths[posterior.deviations() > 0.1 * size] = np.inf
        if strengths[weakest := int(strengths.argmin())] > _INSIGNIFICANT:
            break
        settled[weakest] = sympy.S.Zero
        posterior.fix(weakest, 0.0)
    recognise_from_the_lowest()
    return [settled.get(i, float(posterior.mean[i]) * scale) for i, scale in enumerate(scales)]
