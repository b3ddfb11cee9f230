"""Finding the waves in a residual, and choosing among the parameters that give one on the rows.

Whole turns of a phase change nothing, nor, on evenly spaced rows, do whole turns between one row
and the next. A fit with no starting values lands on any of these aliases.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np
import scipy  # Its subpackages load on first use.
import sympy

from symgp.algebra.canonical import Builder
from symgp.algebra.interning import Interned
from symgp.algebra.reading import with_numbers
from symgp.algebra.rewriting.exact_builder import terms_of
from symgp.algebra.rewriting.rules import Forms, rewritten_everywhere
from symgp.fitting.components import WAVES
from symgp.fitting.parameters import Parametric
from symgp.semantics.dataset import Dataset
from symgp.semantics.tolerance import NEARLY_EXACT_ERROR
from symgp.semantics.values import evaluate

_TURN = 2 * math.pi
# A faster wave must fit better than a slower one by two standard deviations.
_CHI_SQUARED = 4.0
# An angle's parameters may have far to go, and the formula's are then nearly right.
_ANGLE_STEPS, _SETTLING_STEPS = 80, 20
# Gaps between rows that differ by less than this share are equal but for rounding.
_EQUAL_GAPS = 1e-4
# A phase is in radians, so this many decimals are far finer than any noise.
_PHASE_DECIMALS = 9
# Uneven rows can show waves beyond Nyquist's frequency for their median gap; up to so many times.
_BEYOND_NYQUIST = 3
# The periodogram moves rows to a grid with so many cells a gap, and has so many points a peak.
_CELLS_A_GAP, _OVERSAMPLING, _MOST_CELLS = 3, 5, 1 << 21
# Fewer rows would match some frequency by chance, among the many that a fine grid allows.
_MANY_GAPS = 100
# An angle of two terms is sought up to so many turns of each, on a grid with so many cells a turn.
_MOST_PAIRED_TURNS, _CELLS_A_TURN = 128, 4


def strongest_frequencies(times: np.ndarray, signal: np.ndarray, count: int) -> np.ndarray:
    """The angular frequencies of the highest peaks of a periodogram. The times may be uneven.

    >>> times = np.random.default_rng(0).uniform(0, 10, 200)
    >>> strongest_frequencies(times, np.sin(45 * times), 1).round(1)
    array([45.])
    """
    gaps, span = np.diff(np.unique(times)), np.ptp(times)
    if not len(gaps) or not np.isfinite(span):
        return np.empty(0)
    gap = max(gaps.min(), np.median(gaps) / _BEYOND_NYQUIST)
    cells, steps = _CELLS_A_GAP, gaps / gaps.min()
    # A sample of even rows shows every frequency that all of them do.
    if _are_on_grid(gaps) and len(gaps) > _MANY_GAPS and 2 * steps.sum() <= _MOST_CELLS:
        gap, cells = span / steps.round().sum(), 2
    gap = max(gap, cells * span / _MOST_CELLS)
    cell = gap / cells
    grid = np.bincount(np.rint((times - times.min()) / cell).astype(int), signal)
    length = scipy.fft.next_fast_len(min(_OVERSAMPLING * len(grid), 2 * _MOST_CELLS), real=True)
    heights = np.abs(scipy.fft.rfft(grid, length)[: length // (2 * cells) + 2])
    before, here, after = heights[:-2], heights[1:-1], heights[2:]
    peaks = np.flatnonzero((here > before) & (here >= after))
    peaks = peaks[np.argsort(-here[peaks])[:count]]
    # The top of a parabola through three points.
    shifts = (after - before)[peaks] / (4 * here - 2 * before - 2 * after)[peaks]
    # At Nyquist's frequency itself, amplitude and phase cannot be told apart, nor descended from.
    return np.minimum((peaks + 1 + shifts) * _TURN / (length * cell), math.pi / gap - 0.5 / span)


def _are_on_grid(gaps: np.ndarray) -> bool:
    """Whether every gap is a whole multiple of the least."""
    steps = gaps / gaps.min()
    return bool((np.abs(steps - steps.round()) < _EQUAL_GAPS * steps).all())


def strongest_pairs(times: np.ndarray, signal: np.ndarray, count: int) -> np.ndarray:
    """The likeliest (v, w) of a wave in v*times[0] + w*times[1], as a plane wave or a chirp is.

    >>> x, z = times = np.random.default_rng(0).uniform(0, 10, (2, 200))
    >>> strongest_pairs(times, np.sin(9 * z - 5 * x), 1).round()
    array([[-5.,  9.]])
    """
    turns = np.array([min(len(np.unique(each)) // 2, _MOST_PAIRED_TURNS) for each in times])
    cells, spans = _CELLS_A_TURN * turns, np.ptp(times, axis=1)
    places = (times.T - times.min(axis=1)) / spans * cells
    grid = np.zeros(2 * cells, np.float32)  # The padding gives two points a turn.
    np.add.at(grid, tuple(np.rint(places).astype(int).T), signal / np.abs(signal).max())
    halves = np.arange(1 - 2 * turns[0], 2 * turns[0])
    heights = np.abs(scipy.fft.rfft2(grid)[halves, : 2 * turns[1]])
    first, second = np.unravel_index(np.argsort(-heights, axis=None)[:count], heights.shape)
    return np.asarray(np.c_[halves[first], second] * math.pi / spans)


def with_slowest_waves(root: Interned, data: Dataset, builder: Builder) -> Interned:
    """A formula with the same values on the rows, whose waves skip no turn of an even column.

    >>> x, builder = sympy.Symbol("x"), Builder()
    >>> data = Dataset.of(["x"], [np.arange(9.0)], np.arange(9.0))
    >>> with_slowest_waves(builder.intern(sympy.sin(6.5 * x)), data, builder).expr
    sin(0.216814692820414*x)
    """
    columns = dict(zip(data.symbols, data.columns, strict=True))

    def slowest(term: Interned) -> list[Interned]:
        if term.head is not sympy.Mul or len(term.args) != 2:
            return [term]
        rate, variable = term.args[0].value, term.args[1]
        if rate is None or not variable.expr.is_Symbol:
            return [term]
        values = np.unique(columns[variable.expr])
        gaps = np.diff(values)
        if not len(gaps) or abs(rate) * gaps.min() <= math.pi or not _are_on_grid(gaps):
            return [term]
        step = gaps.sum() / np.round(gaps / gaps.min()).sum()
        slow = float(_wrapped(rate * step) / step)
        # A grid that passes through zero needs no phase, but for a trace of rounding.
        phase = round(_wrapped((rate - slow) * values[0]), _PHASE_DECIMALS)
        return [builder.scale(slow, variable), builder.number(phase)]

    def slower_wave(node: Interned) -> Forms:
        if node.head in (sympy.sin, sympy.cos):
            terms = [new for term in terms_of(node.args[0]) for new in slowest(term)]
            if len(terms) > len(terms_of(node.args[0])):
                yield builder.apply(node.head, builder.add(terms))

    return rewritten_everywhere(builder, root, slower_wave)


def plainest_waves(
    model: Parametric, whole: Dataset, point: np.ndarray, free: Sequence[int]
) -> np.ndarray:
    """A point that fits as well, with the slowest waves, positive signs and small phases.

    Only `free` and linear parameters move. `model` is on a sample of the `whole` rows.
    """
    waves = model.expr.atoms(*WAVES)
    for angle in sympy.ordered({wave.args[0] for wave in waves}):
        moving = [i for i in free if angle.has(model.parameters[i])]
        if moving:
            point = _with_plainest(angle, moving, model, whole, point)
            # An alias by the last recorded digit may have hidden one by the spacing of the rows.
            point = _with_plainest(angle, moving, model, whole, point)
    return point


def _with_plainest(
    angle: sympy.Expr, moving: list[int], model: Parametric, whole: Dataset, point: np.ndarray
) -> np.ndarray:
    """The point with the `moving` parameters set to the plainest alias of one angle."""
    data, symbols = model.data, [model.parameters[i] for i in moving]
    numbers = dict(zip(model.parameters, point.tolist(), strict=True))
    form = with_numbers(angle, {p: v for p, v in numbers.items() if p not in symbols})
    with_origin = np.hstack([np.zeros((len(data.columns), 1)), data.columns, whole.columns])
    angles = evaluate(with_numbers(angle, numbers), data.names, with_origin)
    if not np.isfinite(angles).all():
        return point
    phase, on_sample, on_whole = angles[0], angles[1 : 1 + len(data)], angles[1 + len(data) :]
    # A phase moves the angle alike on every row, and its sign is not held against it.
    jacobian = Parametric(form, symbols, data).jacobian(point[moving])
    sign_matters = np.ones(len(point), bool)
    sign_matters[moving] = np.ptp(jacobian, axis=1) > 1e-9 * np.abs(jacobian).max(axis=1)
    error = model.projected(point[None])[1][0]
    allowed = error * (1 + _CHI_SQUARED / len(data)) + NEARLY_EXACT_ERROR
    middle = np.sort(on_whole)[len(on_whole) // 2]
    for ratio in _slowings(on_whole):
        # The slower wave agrees with this one on the middle row, or is its negative there.
        shifted = phase + (middle - phase) * (1 - ratio)
        offsets = sorted({_wrapped(shifted), _wrapped(shifted + math.pi), _wrapped(phase)}, key=abs)
        trials = np.tile(point, (2 * len(offsets), 1))
        for trial, (offset, sign) in zip(trials, product(offsets, (1, -1)), strict=True):
            wanted = data.with_target(sign * ((on_sample - phase) * ratio + offset))
            trial[moving] = _best_of_both_signs(Parametric(form, symbols, wanted), point[moving])
        points, errors = model.projected(trials)
        # Rows that are only roughly even leave a slower wave a little off its minimum.
        if not (errors <= allowed).any():
            points, errors = model.descended(points, _SETTLING_STEPS)
        equals = points[errors <= allowed]
        if len(equals):
            return equals[(equals[:, sign_matters] < 0).sum(axis=1).argmin()]
    return point


def _best_of_both_signs(angle: Parametric, start: np.ndarray) -> np.ndarray:
    """Fit an angle to its wanted values, from the start and from its negative."""
    points, errors = angle.descended(np.array([start, -start]), _ANGLE_STEPS)
    return points[errors.argmin()]


def _slowings(angles: np.ndarray) -> Iterator[float]:
    """Factors on the frequency that leave at most half a turn between rows; and last, 1."""
    gaps = np.diff(np.unique(angles))
    spacings = [np.median(gaps), *_divisors(gaps)] if len(gaps) else []
    for gap in spacings:
        if gap > math.pi:
            # Over the whole span, the errors of single gaps cancel.
            step = np.ptp(angles) / np.round(gaps / gap).sum()
            yield _wrapped(step) / step
    yield 1.0


def _divisors(gaps: np.ndarray) -> Iterator[float]:
    """Euclid's steps towards the gaps' common measure, while that could hide a turn."""
    step, negligible = gaps.min(), _EQUAL_GAPS * gaps.min()
    while step > max(math.pi, negligible):
        yield step
        rests = np.abs(gaps - step * np.round(gaps / step))
        step = min(rests[rests > negligible], default=0.0)


def _wrapped(angle: float) -> float:
    """The equal angle between -pi and pi."""
    return math.remainder(angle, _TURN)
