"""Reproduction (Koza 1992)."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from symgp.operators.context import Context


def reproduction(parents: Sequence[Any], context: Context, rng: np.random.Generator) -> list[Any]:
    """Copy the parent unchanged."""
    return [parents[0]]
