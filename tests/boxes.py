"""Boxes, points in them and interval back ends, for property tests."""

import importlib.util
import os
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import strategies as st

from symgp.algebra.canonical import Builder
from symgp.algebra.precise import precise_value
from symgp.algebra.primitives import BUILT_IN
from tests.strategies import SYMBOLS, build, recipes

_MAY_SKIP = importlib.util.find_spec("interval") is None and os.environ.get("CI") != "true"
needs_pyinterval = pytest.mark.skipif(_MAY_SKIP, reason="pyinterval is not installed")
both_back_ends = pytest.mark.parametrize(
    "intervals", ["mpmath", pytest.param("pyinterval", marks=needs_pyinterval)]
)

_ENDS = st.sampled_from([0.0, 1.0, -1.0, 0.5, 2.0, 1e-30, -1e30]) | st.floats(-6, 6, width=32)
boxes = st.fixed_dictionaries({s: st.tuples(_ENDS, _ENDS).map(sorted) for s in SYMBOLS})


def formulas(names=tuple(BUILT_IN), max_leaves=6):
    built = recipes(names, max_leaves).map(lambda recipe: build(Builder(), recipe).expr)
    return built.filter(lambda expr: expr.free_symbols)


def points_in(box, rng, count=8):
    """Random points, some of them on the sides of the box."""
    for _ in range(count):
        shares = rng.uniform(-0.2, 1.2, len(box))
        yield {
            symbol: min(max(low + share * (high - low), low), high)
            for (symbol, (low, high)), share in zip(box.items(), shares, strict=True)
        }


def assert_direction(expr, symbol, direction, box, rng):
    for point in points_in(box, rng, 4):
        stops = np.linspace(*box[symbol], 5)
        values = [float(precise_value(expr, point | {symbol: stop}, 120)) for stop in stops]
        finite = [direction * value for value in values if np.isfinite(value)]
        assert all(b >= a - 1e-40 for a, b in pairwise(finite)), point
