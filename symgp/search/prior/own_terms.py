"""Whether a user's own formula, and each of its terms, explains more than noise would.

A free peak or wave finds the best of many places in noise, which no standard error allows for. The
test is an F test that does. The user gave the form, so unlike a search's it has no price.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import scipy  # Its subpackages load on first use.
import sympy

from symgp.fitting.components import Role, components_of
from symgp.fitting.parameters import Parametric
from symgp.inference.noise_models import NoiseModel
from symgp.semantics.dataset import Dataset
from symgp.semantics.fitted import Fitted

# A formula explains nothing if noise would be fitted as closely with this chance.
_SIGNIFICANCE = 0.05
# The places of further components add less to that chance than their degrees of freedom do.
_MOST_PLACED = 3
# The other terms make up for a missing one in so many steps, or until one gains less than this.
_STEPS, _TOLERANCE = 15, 1e-4
# A term below this share of the target is only rounding.
_VANISHING = 1e-11


class IdleTerm(NamedTuple):
    """An idle term explains no more than noise would. Its own unknowns are at these `positions`.

    It `is_placed` if the fit chose its place or frequency, and `vanishes` if it is only rounding.
    """

    term: sympy.Expr
    positions: tuple[int, ...]
    is_placed: bool
    vanishes: bool


def count_placed(model: Parametric, part: sympy.Expr, positions: Sequence[int]) -> int:
    """How many of a part's components have a place or a frequency among these unknowns."""
    sought = [model.parameters[i] for i in positions if i not in model.linear]
    components = components_of(part, sought, model.data.symbols)
    return sum(bool(each.having(Role.LOCATION, Role.FREQUENCY)) for each in components)


def nats_by_chance(data: Dataset, unknowns: int, extra: int, placed: int) -> float:
    """The gain that the `extra` of so many unknowns would rarely make on noise."""
    spare = data.observations - unknowns
    if extra <= 0 or spare <= 0:
        return 0.0
    # Few rows offer few places, and are not to be asked for the impossible.
    chance = _SIGNIFICANCE / max(spare / max(placed, 1), 1) ** min(placed, _MOST_PLACED)
    return -len(data) / 2 * math.log(scipy.special.betaincinv(spare / 2, extra / 2, chance))


def idle_terms(
    model: Parametric, point: np.ndarray, fitted: Fitted, noise: NoiseModel
) -> Iterator[IdleTerm]:
    """The nonlinear terms that the others can do without, taken out in turn, the faintest first.

    Of two terms that share one peak, only one is idle. The `model` has the rows' fitted weights.
    """
    data, values = fitted.data, fitted.values
    nats = noise.negative_log_likelihood(fitted)[0]
    terms = [term for term in dict.fromkeys(_terms(model.expr)) if term.has(*data.symbols)]
    rests = {term: found for term in terms if (found := _without(model, term)) is not None}
    for term in sorted(rests, key=lambda each: rests[each].projected(point[None])[1][0]):
        if (rest := _without(model, term)) is None:
            continue
        own = [i for i in model.free if i not in rest.free]
        vanishes = np.abs(rest.outputs(point) - values).max() <= _VANISHING * np.abs(values).max()
        refitted = rest.descended(point[None], _STEPS, _TOLERANCE)[0][0]
        outputs = rest.outputs(refitted)
        without = noise.negative_log_likelihood(fitted.with_values(outputs))[0]
        placed = count_placed(model, term, own)
        if vanishes or without < nats + nats_by_chance(data, len(model.free), len(own), placed):
            yield IdleTerm(term, tuple(own), placed > 0, bool(vanishes))
            model, point, nats, values = rest, refitted, without, outputs


def _without(model: Parametric, term: sympy.Expr) -> Parametric | None:
    """The model without a term, if that has a nonlinear unknown of its own."""
    rest = model.expr.xreplace({term: sympy.S.Zero})
    own = [i for i in model.free if not rest.has(model.parameters[i])]
    if set(own) <= set(model.linear) or rest.has(sympy.zoo, sympy.nan):
        return None
    constraints = model.holding(own).constraints
    return Parametric(rest, model.parameters, model.data, model.meter, constraints)


def _terms(expr: sympy.Expr) -> Iterator[sympy.Expr]:
    """The terms of the formula, and those of any sum that is a factor in one."""
    for term in sympy.Add.make_args(expr):
        yield term
        for factor in sympy.Mul.make_args(term):
            if factor.is_Add:
                yield from (inner for inner in _terms(factor) if inner.is_Mul)
