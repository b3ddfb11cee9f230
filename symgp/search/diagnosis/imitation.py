"""Whether a fit to every recorded digit shows a law, or is what any approximation would reach.

A series for a smooth function gains a few digits with each coefficient. Its ladder lists the nats
by which it misses the rows, in units of their rounding, with 0, 1, 2, ... coefficients. A formula
with k floats can match the first k by fitting. The sum of the other rungs is what it got right
unaided, and that must exceed what a choice among as simple forms could give by luck.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import combinations_with_replacement, islice

import numpy as np
import sympy

from symgp.algebra.interning import Interned
from symgp.algebra.skeleton import Skeletons
from symgp.inputs.precision import Precision
from symgp.search.diagnosis.structure import centred
from symgp.semantics.fitted import Fitted

GENERIC = "a polynomial or a ratio of them would do about as well"
CONSTANT = "the target never varies"
UNDETERMINED = "part of the formula barely shows in the data"
SYSTEMATIC = "it misses some rows in the last digits, and all to one side"

# Fitting a series in doubles loses a few bits itself.
_EPSILON = 2.0**-49
# Enough rows to fit the longest series, and the coefficients that it has beyond the formula's.
_ROWS, _FURTHER_TERMS = 64, 12
# A series that misses by no more than this many nats, in units of the rounding, meets the rows.
_MET = 0.5
# The nats that a formula must get right unaided, and more for each symbol that was chosen.
_MARGIN, _LUCK_PER_SYMBOL = 5.0, 1.0
# So many times that is beyond luck, even if some constant is only roughly determined.
_OVERWHELMING = 8
# Over a range as wide as its distance from zero, a series still gains these nats a coefficient.
_LEAST_STEP = 1.4
# The target's size may be an offset that was added, so it suggests no longer a step than this.
_LONGEST_FIRST_STEP = 7.0
# The most symbols that a formula may spend on one term of a series, if it is that series.
_SYMBOLS_PER_TERM = 6
# A float or a function must show in the rows by this many nats more than their rounding.
_VISIBLE = 2.0
# So many steps down that are alike within this factor show that the floats are a series' terms.
_EVEN_STEPS, _STEP_RATIO = 3, 2.0
# Misses are averaged over this many stretches of the only column, of at least so many rows each.
_STRETCHES, _STRETCH_ROWS = 10, 5
# A stretch's mean miss is systematic beyond so many standard errors.
_SYSTEMATIC_ERRORS = 6.0


def doubt(fitted: Fitted, precision: Precision) -> str:
    """Why a formula that meets every recorded digit may be no law, or "" if it has earned that."""
    if not _varying(fitted):
        return CONSTANT
    errors = _rounding_errors(fitted, precision)
    floats = np.nan_to_num(float_effects(fitted) / errors)
    constants = len(floats) + _exact_constants(fitted.node)
    lead = _lead_over_series(fitted, errors, constants)
    if not lead >= 1:
        return GENERIC
    floats = floats[np.abs(floats).max(axis=1) > 1]  # The others are as good as zero.
    rungs = np.log(np.linalg.svd(floats, compute_uv=False) / math.sqrt(len(errors)) + 1e-300)
    size = math.log(np.mean((fitted.data.target / errors) ** 2)) / 2
    if _barely_shows(rungs, size, lead) or not _functions_bend(fitted, errors):
        return UNDETERMINED
    return SYSTEMATIC if not precision.is_rounded and _misses_to_one_side(fitted) else ""


def _barely_shows(rungs: np.ndarray, size: float, lead: float) -> bool:
    """Whether the faintest float is within one step of the rounding, as an approximation's last is.

    An overwhelming lead excuses that, unless the floats fade evenly, as in a continued fraction.
    """
    steps = -np.diff(np.r_[size, rungs])
    last = steps[-_EVEN_STEPS:]
    is_even = len(steps) > _EVEN_STEPS and last.max() < _STEP_RATIO * last.min()
    step = steps.max(initial=0.0) if lead < _OVERWHELMING or is_even else 0.0
    return bool(len(rungs)) and not rungs[-1] > _VISIBLE + step


def _misses_to_one_side(fitted: Fitted) -> bool:
    """Whether neighbours along the only column share a miss that no rounding could give them all.

    Rounding errors differ from row to row, but the error of an approximation is smooth.
    """
    axes, data = _varying(fitted), fitted.data
    stretches = min(_STRETCHES, len(data) // _STRETCH_ROWS)
    if len(axes) != 1 or stretches < 2:
        return False
    worst_rounding = np.finfo(float).epsneg * (fitted.sensitivity + np.abs(data.target)) + 1e-300
    misses, effects = fitted.residuals / worst_rounding, float_effects(fitted) / worst_rounding
    misses = misses - np.linalg.lstsq(effects.T, misses)[0] @ effects
    for stretch in np.array_split(misses[np.argsort(data.columns[axes[0]])], stretches):
        error = stretch.std(ddof=1) / math.sqrt(len(stretch))
        if abs(stretch.mean()) > 1 + _SYSTEMATIC_ERRORS * error:
            return True
    return False


def _varying(fitted: Fitted) -> list[int]:
    """The columns that the formula uses, without those that are named constants."""
    return [axis for axis in sorted(fitted.gradient) if np.ptp(fitted.data.columns[axis])]


def _rounding_errors(fitted: Fitted, precision: Precision) -> np.ndarray:
    """Each row's error from rounding, enlarged to what the formula really reaches."""
    data = fitted.data
    sizes = np.abs(data.target)
    sizes = sizes + sum(np.abs(d * data.columns[axis]) for axis, d in fitted.gradient.items())
    errors = _EPSILON * np.where(data.target == 0, sizes + np.median(sizes) + sizes.min(), sizes)
    errors = np.where(errors > 0, errors, _EPSILON * data.spread)
    # Short values that a formula without floats gives to the last bit were not rounded at all.
    is_literal = not len(fitted.floats.values) and np.all(np.abs(fitted.residuals) < errors)
    if precision.is_rounded and not is_literal:
        steps, of_columns = precision.target_step(data), precision.column_steps(data)
        for axis, derivative in fitted.gradient.items():
            steps = np.hypot(steps, derivative * of_columns[axis])
        errors = np.hypot(errors, steps / math.sqrt(12))
    return errors * max(1.0, math.sqrt(np.mean((fitted.residuals / errors) ** 2)))


def float_effects(fitted: Fitted) -> np.ndarray:
    """The effect of each float. One that stands in several places is one float."""
    _, values, effects = fitted.floats
    sizes = np.abs(values)
    return (np.unique(sizes)[:, None] == sizes) @ effects


def _exact_constants(node: Interned) -> int:
    """The exact factors and offsets, which a fit chose as freely as it did the floats."""
    if not node.expr.free_symbols:
        return int(not isinstance(node.value, float))
    if node.head is sympy.Pow:
        return sum(_exact_constants(arg) for arg in node.args if arg.expr.free_symbols)
    numbers = [arg for arg in node.args if not arg.expr.free_symbols]
    is_sign = node.head is sympy.Mul and [number.value for number in numbers] == [-1]
    is_exact = bool(numbers) and not any(isinstance(number.value, float) for number in numbers)
    inner = sum(_exact_constants(arg) for arg in node.args if arg not in numbers)
    return inner + (is_exact and not is_sign)


def _lead_over_series(fitted: Fitted, errors: np.ndarray, constants: int) -> float:
    """What the formula gets right unaided beside the best series, over what luck could give."""
    data, symbols = fitted.data, Skeletons().of(fitted.node)[0]
    needed = _MARGIN + _LUCK_PER_SYMBOL * symbols
    rows = np.union1d(np.arange(min(len(data), _ROWS + 2 * constants)), data.extremes)
    axes, factor = _without_plain_factors(fitted)
    columns, factor = data.columns[axes][:, rows], factor[rows]
    widest = np.max(np.ptp(columns, axis=1) / np.maximum(np.abs(columns).max(axis=1), 1e-300))
    least_step = _LEAST_STEP - math.log(min(widest, 1.0) + 1e-300)
    target, scale = data.target[rows] / factor, errors[rows] / np.abs(factor)
    ladders = _ladders(columns, target, scale, constants + _FURTHER_TERMS)
    lead = float(ladders[:, constants:].sum(axis=1).min()) / needed
    calls = {part.head for _, part, _ in fitted.impacts if len(part.args) == 1}
    if lead < _OVERWHELMING and calls <= {sympy.exp, sympy.log, sympy.Abs}:
        # The formula may be such a series itself. That is a law if it ends where others go on.
        ladders[:, 0] = ladders[0, 0]  # A logarithm near zero hides the target's size.
        for ladder in ladders:
            terms = int(np.count_nonzero(ladder > _MET))
            if 0 < terms < len(ladder) and symbols <= _SYMBOLS_PER_TERM * terms:
                absent = _continued(ladder[:terms], least_step)[: len(rows) - terms]
                lead = max(lead, absent.sum() / _MARGIN)
    # Where a function has saturated, it is enough to list the rows that differ.
    values, counts = np.unique(data.target, return_counts=True)
    if counts.max() > 2:
        listed = np.log(np.maximum(np.abs(data.target - values[counts.argmax()]) / errors, 1))
        lead = min(lead, np.sort(listed)[::-1][constants:].sum() / needed)
    return lead


def _without_plain_factors(fitted: Fitted) -> tuple[list[int], np.ndarray]:
    """The columns that a series needs, and the factor that the others make, as z does in z*f(x)."""
    node, axes, factor = fitted.node, _varying(fitted), np.ones(len(fitted.data))
    parts = node.args if node.head is sympy.Mul else ()
    for part in parts:
        is_power = part.head is sympy.Pow and part.args[1].expr.is_Rational
        base = part.args[0] if is_power else part
        if not base.expr.is_Symbol:
            continue
        axis, values = fitted.data.symbols.index(base.expr), fitted.cache.vector(part)
        is_alone = sum(bool(other.uses & base.uses) for other in parts) == 1
        if is_alone and axis in axes and values.all():
            axes, factor = [other for other in axes if other != axis], factor * values
    return (axes, factor) if axes else (_varying(fitted), np.ones(len(fitted.data)))


def _continued(ladder: np.ndarray, least_step: float) -> np.ndarray:
    """The further rungs that a ladder would have had, had it gone on by its longest step."""
    steps = -np.diff(ladder)
    steps[:1] = np.minimum(steps[:1], _LONGEST_FIRST_STEP)
    step = steps.max(initial=least_step)
    return np.arange(ladder[-1] - step, 0, -step)


def _ladders(columns: np.ndarray, target: np.ndarray, errors: np.ndarray, terms: int) -> np.ndarray:
    """The ladders of polynomials and their ratios, for the target and for its logarithm.

    Each is in the columns, their squares, their logarithms or their reciprocals. A ratio P/Q is
    fitted as `target*Q = P`, which is linear.
    """
    terms = min(terms, len(target) - 1)
    targets = [(target, errors)]
    if (target > 0).all() or (target < 0).all():
        targets.append((np.log(np.abs(target)), errors / np.abs(target)))
    tables = []
    for variables in _variables(columns):
        basis = _chebyshev(variables, terms)
        for values, scale in targets:
            ratio = np.empty((2 * terms, len(values)))
            ratio[::2], ratio[1::2] = basis, basis * centred(values)
            # The first product is the target itself.
            ratio = np.delete(ratio, 1, axis=0)[:terms]
            tables += [np.vstack([series, values]) / scale for series in (basis, ratio)]
    stacked = np.nan_to_num(np.array(tables)).transpose(0, 2, 1)
    parts = np.asarray(np.linalg.qr(stacked, "r"))[:, :, -1]
    left = np.cumsum(parts[:, ::-1] ** 2, axis=1)[:, ::-1] / (len(target) - np.arange(terms + 1))
    return np.minimum.accumulate(0.5 * np.log(np.maximum(left, 1)), axis=1)


def _variables(columns: np.ndarray) -> Iterator[np.ndarray]:
    yield columns
    sizes = np.abs(columns) / np.abs(columns).max(axis=1, keepdims=True)
    yield sizes**2
    if sizes.min() > 0:
        yield np.log(sizes)
        yield 1 / sizes


def _chebyshev(variables: np.ndarray, terms: int) -> np.ndarray:
    """The first products of Chebyshev polynomials in the variables, by their total degree."""
    angles = np.arccos(np.clip([centred(variable) for variable in variables], -1, 1))
    axes = range(len(variables))
    products = (p for degree in range(terms) for p in combinations_with_replacement(axes, degree))
    degrees = np.array([[p.count(axis) for axis in axes] for p in islice(products, terms)])
    return np.cos(degrees[:, :, None] * angles).prod(axis=1)


def _functions_bend(fitted: Fitted, errors: np.ndarray) -> bool:
    """Whether the rows tell each function from a parabola, as they do not in `1e9*sin(1e-9*x)`."""
    return all(
        _bend(fitted, call, impact / errors) > _VISIBLE
        for _, call, impact in fitted.impacts
        if len(call.args) == 1 and call.expr.free_symbols and call.head is not sympy.Abs
    )


def _bend(fitted: Fitted, call: Interned, scale: np.ndarray) -> float:
    """The nats by which the formula would miss the rows, with the best parabola for this call."""
    argument, scale = fitted.cache.vector(call.args[0]), np.nan_to_num(scale)
    powers = np.vander(centred(argument), 3) * scale[:, None]
    values = np.nan_to_num(fitted.cache.vector(call) * scale)
    if not np.isfinite(powers).all():
        return math.inf
    missed = values - powers @ np.linalg.lstsq(powers, values)[0]
    return math.log(float(np.abs(missed).max()) + 1e-300)
