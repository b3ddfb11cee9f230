"""Equivalence classes of programs (Ruberto, Vanneschi and Castelli 2019)."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from symgp.algebra.meter import Event
from symgp.operators.context import Context
from symgp.operators.selection import valid_outputs
from symgp.semantics.individual import Individual

# Projections that agree to this many decimals are taken to differ by rounding alone.
_DIGITS = 9
# Outputs that vary by less than this share of their size are constant.
_LEAST_VARIATION = 1e-12


@np.errstate(all="ignore")
def one_of_each_class(
    population: Sequence[Individual], context: Context, rng: np.random.Generator
) -> list[Any]:
    """Of members whose outputs differ only by an offset and a factor, keep the best.

    Ties go to the smaller. Members that are undefined on some row belong to no class, and go.
    """
    ranked = sorted(population, key=lambda member: (member.error, member.size))
    valid, outputs = valid_outputs(ranked, context)
    outputs /= np.abs(outputs).max(axis=1, keepdims=True)
    outputs -= outputs.mean(axis=1, keepdims=True)
    spreads = np.abs(outputs).max(axis=1, keepdims=True)
    # Two projections tell shapes apart; constants all get (0, 0).
    probes = np.cos(np.arange(2 * outputs.shape[1]) ** 2.0 + 1).reshape(-1, 2)
    marks = np.where(spreads > _LEAST_VARIATION, outputs @ probes / spreads, 0.0)
    marks *= np.sign(marks[:, :1])
    classes: dict[tuple[float, ...], Individual] = {}
    for mark, member in zip(marks.round(_DIGITS).tolist(), valid, strict=True):
        classes.setdefault(tuple(mark), member)
    context.meter.count(Event.EQUIVALENCE_CLASSES, len(valid), outputs.size)
    return list(classes.values() or population)
