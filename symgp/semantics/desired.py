"""Desired outputs: what a site would have to give for the whole expression to meet an aim."""

from __future__ import annotations

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from symgp.algebra.interning import Interned
from symgp.algebra.sites import Path
from symgp.semantics.spine import SpineStep, steps
from symgp.semantics.values import Values

# Each even or periodic function on the path doubles the solutions, so only the nearest are kept.
_MOST_CHOICES = 4
_NEWTON_STEPS = 12
# A guess counts as a solution if the operation takes it this close to what is wanted.
_RELATIVE_TOLERANCE, _ABSOLUTE_TOLERANCE = 1e-7, 1e-14
_as_float = lru_cache(maxsize=64)(float)  # SymPy would evaluate pi at every call.


class Desired(NamedTuple):
    """The desired outputs of a site are the values that would meet the aim, on each row.

    Each column of `choices` holds those of one row, padded with NaN. A row without a choice is one
    where any value would do, if `is_free`, and otherwise none.
    """

    choices: np.ndarray
    is_free: np.ndarray

    def nearest_to(self, outputs: Any) -> np.ndarray:
        """One choice for each row, or NaN."""
        if len(self.choices) == 1:
            return self.choices[0]
        return _nearest(self.choices, outputs, 1)[0]


@np.errstate(all="ignore")
def desired_outputs(root: Interned, path: Path, aim: np.ndarray, values: Values) -> Desired:
    """Invert the operations from the root down to a site (Pawlak, Wieloch and Krawiec 2015).

    Inverses, their mirror images and their periods come from the primitives' records. Of endless
    solutions, those within half a period of the present output are kept, and of many the nearest
    four. The root must be defined on every row.

    >>> import sympy
    >>> from symgp.algebra.canonical import Builder
    >>> x, y = sympy.symbols("x y")
    >>> values = Values([x, y], np.array([[1.0, 0.0, 1.0], [5.0, 5.0, 5.0]]))
    >>> root = Builder().intern(x * y**2)
    >>> desired = desired_outputs(root, (1, 0), np.array([9.0, 0.0, -1.0]), values)
    >>> desired.choices.T.tolist(), desired.is_free.tolist()
    ([[3.0, -3.0], [nan, nan], [nan, nan]], [False, True, False])
    """
    choices, is_free = aim[None], np.zeros(len(aim), dtype=bool)
    for step in steps(root, path, values):
        name, other = step.primitive.name, step.arguments[step.position - 1]
        if name == "add":
            choices = choices - other
        elif name == "mul":
            if not other.all():
                is_free |= (other == 0) & (choices == 0).any(axis=0)
            choices = choices / other
        elif name == "pow" and step.position == 1:
            is_free |= (((other == 0) | (other == 1)) & (choices == other)).any(axis=0)
            choices = np.log(choices) / np.log(np.where(other > 0, other, np.nan))
        else:
            if name == "pow" and not other.all():
                is_free |= (other == 0) & (choices == 1).any(axis=0)
            choices = _solutions(step, choices)
        choices[np.isinf(choices)] = np.nan
    if is_free.any():
        choices[:, is_free] = np.nan
    return Desired(choices, is_free)


def _solutions(step: SpineStep, wanted: np.ndarray) -> np.ndarray:
    """The guesses that the operation really maps to what is wanted."""
    guesses = np.array(_guesses(step, wanted))
    reached = step.primitive.evaluate(*step.with_argument(guesses))
    is_right = (
        np.abs(reached - wanted) <= _RELATIVE_TOLERANCE * np.abs(wanted) + _ABSOLUTE_TOLERANCE
    )
    choices = np.where(is_right, guesses, np.nan).reshape(-1, wanted.shape[1])
    if len(choices) > 1:
        is_used = is_right.any(axis=2).ravel()
        choices = choices[is_used] if is_used.any() else choices[:1]
    if len(choices) > _MOST_CHOICES:
        return _nearest(choices, step.arguments[step.position], _MOST_CHOICES)
    return choices


def _guesses(step: SpineStep, wanted: np.ndarray) -> list[np.ndarray]:
    """Arguments that may give what is wanted: an inverse, with its mirror images and shifts."""
    primitive, present = step.primitive, step.arguments[step.position]
    if primitive.name == "pow":
        root = np.abs(wanted) ** (1 / step.arguments[1])
        return [root, -root]
    if primitive.invert is not None:
        principal = np.real(primitive.invert(wanted))
    else:  # A function that never rounds passes on an argument, or its magnitude or sign.
        principal = wanted if primitive.is_exact else _by_newton(step, wanted)
    guesses = [principal, -principal] if primitive.parity == "even" else [principal]
    if primitive.period is None:
        return guesses
    period = _as_float(primitive.period)
    if primitive.parity == "odd":
        guesses.append(period / 2 - principal)
    return [guess + period * np.rint((present - guess) / period) for guess in guesses]


def _by_newton(step: SpineStep, wanted: np.ndarray) -> np.ndarray:
    guess = step.arguments[step.position] + np.zeros_like(wanted)
    function, derivative = step.primitive.evaluate, step.primitive.partials[step.position]
    for _ in range(_NEWTON_STEPS):
        arguments = step.with_argument(guess)
        guess = guess - np.real((function(*arguments) - wanted) / derivative(*arguments))
    return guess


def _nearest(choices: np.ndarray, outputs: Any, count: int) -> np.ndarray:
    """On each row, the `count` choices that are nearest to the present output."""
    order = np.abs(choices - outputs).argsort(axis=0, kind="stable")  # NaN sorts last.
    return choices[order[:count], np.arange(choices.shape[1])]
