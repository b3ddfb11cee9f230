"""Error bands: at each point, a mixture over the rivals of Student's t about each one's value."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
import scipy  # Its subpackages load on first use.

from symgp.inference.rivals import Rival
from symgp.inference.uncertainty import tail_of
from symgp.semantics.wide_range import predictions

# The first rival is the model, so the band is at least this much about it, however it was chosen.
_LEAST_WEIGHT_OF_CHOICE = 0.5
# Each halves the bracket of a quantile. These leave a millionth of it.
_BISECTIONS = 20
# Student's t has no variance with two degrees of freedom or fewer, so it is given that of three.
_LEAST_FREEDOM_FOR_VARIANCE = 3


class Band:
    """A band is the distribution of the curve at some points, or with `noise` of a measurement.

    A rival has no say where it is undefined. Where the first is undefined, all results are NaN.
    """

    @np.errstate(all="ignore")
    def __init__(
        self, rivals: Sequence[Rival], names: Sequence[str], columns: np.ndarray, noise: bool
    ) -> None:
        values = np.array([predictions(rival.expression, names, columns) for rival in rivals])
        scales = np.array([rival.error.deviations(names, columns) for rival in rivals])
        if noise:
            scatter = [r.error.noise.deviations(v) for r, v in zip(rivals, values, strict=True)]
            scales = np.hypot(scales, scatter)
        freedom = np.array([rival.error.degrees_of_freedom or 1 for rival in rivals], dtype=float)
        sources, values, shares = _with_other_levels(rivals, names, columns, values)
        scales, freedom = scales[sources], freedom[sources]
        has_say = np.isfinite(values) & ~np.isnan(scales) & (shares > 0)
        weights = np.where(has_say, _weights(rivals)[sources, None] * shares, 0.0)
        self._centre, self._freedom = values[0], freedom[:, None]
        self._weights = weights / weights.sum(axis=0)
        self._offsets = np.where(has_say, values - values[0], 0.0)
        self._scales = np.where(has_say, scales, 0.0)
        self._is_count = noise and rivals[0].error.noise.per_count > 0

    @np.errstate(all="ignore")
    def deviations(self) -> np.ndarray:
        """The root mean square distance from the first rival's value."""
        freedom = np.maximum(self._freedom, _LEAST_FREEDOM_FOR_VARIANCE)
        distances = np.hypot(self._offsets, self._scales / np.sqrt(1 - 2 / freedom))
        weighted = np.where(self._weights > 0, np.sqrt(self._weights) * distances, 0.0)
        return np.where(np.isnan(self._centre), math.nan, np.hypot.reduce(weighted, axis=0))

    @np.errstate(all="ignore")
    def interval(self, level: float) -> tuple[np.ndarray, np.ndarray]:
        """The central interval of this probability, widened if need be to hold the first rival."""
        tail = tail_of(level)
        low = self._centre - self._reach(-self._offsets, tail)
        high = self._centre + self._reach(self._offsets, tail)
        if self._is_count:
            low = np.maximum(low, np.minimum(self._centre, 0))
        return low, high

    def _reach(self, offsets: np.ndarray, tail: float) -> np.ndarray:
        """The distance above the centre beyond which lies this much probability; at least 0."""
        own = offsets + self._scales * scipy.special.stdtrit(self._freedom, 1 - tail)
        if len(own) == 1:
            return own[0]
        # A rival may be wildly off beyond the data, so the bisection is on a logarithmic scale.
        unit = np.clip(own[0], 1e-16 * np.abs(self._centre) + 1e-300, 1e300)
        low, high = np.zeros(len(unit)), np.arcsinh(np.minimum(own.max(axis=0) / unit, 1e300))
        for _ in range(_BISECTIONS):
            middle = (low + high) / 2
            scores = np.nan_to_num((offsets - unit * np.sinh(middle)) / self._scales)
            beyond = (self._weights * scipy.special.stdtr(self._freedom, scores)).sum(axis=0)
            low, high = np.where(beyond > tail, (middle, high), (low, middle))
        return np.where(np.isinf(own[0]), math.inf, unit * np.sinh(high))


def _with_other_levels(
    rivals: Sequence[Rival], names: Sequence[str], columns: np.ndarray, values: np.ndarray
) -> tuple[list[int], np.ndarray, np.ndarray]:
    """The parts of the mixture: the rival that each is from, its values, and its share of that.

    No row says where in its gap a step lies, so there both its levels count alike.
    """
    sources, levels, shares = [], [], []
    for place, (rival, own) in enumerate(zip(rivals, values, strict=True)):
        jumps = rival.error.jumps(names, columns)
        is_open = np.array([np.ones(len(own), dtype=bool), *(jump != 0 for jump in jumps)])
        sources += [place] * len(is_open)
        levels += [own, *(own + jump for jump in jumps)]
        shares.append(is_open / is_open.sum(axis=0))
    return sources, np.array(levels), np.vstack(shares)


def _weights(rivals: Sequence[Rival]) -> np.ndarray:
    weights = np.array([rival.probability for rival in rivals])
    odds = _LEAST_WEIGHT_OF_CHOICE / (1 - _LEAST_WEIGHT_OF_CHOICE)
    weights[0] = max(weights[0], odds * weights[1:].sum())
    return weights
