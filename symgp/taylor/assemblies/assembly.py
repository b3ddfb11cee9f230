"""An assembly: a sum of products of parts, each a flexible function of one or two columns.

One polynomial in ten columns cannot follow such a target on a thousand rows, but a polynomial for
each part can. A part is a linear combination of the rows of its `basis`, so the whole is linear in
each part, and Gauss-Newton steps fit all of them together.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import cached_property, reduce
from typing import NamedTuple

import numpy as np
import scipy.linalg
import sympy

from symgp.algebra.meter import Event, Meter
from symgp.semantics.tolerance import ROUNDING_ERROR

# A term's number, and a factor's number within it.
Slot = tuple[int, int]

# What a coefficient or a symbol must gain. It is more than noise needs, as misfit is not random.
NATS_PER_COEFFICIENT = 3.0
# With a large offset, a factor imitates a term of its own, so it must gain this much over one.
_NATS_PER_PRODUCT = 20.0
# Parts share offsets and scales, so the normal equations are singular without this much damping.
LEAST_DAMPING = 1e-11
_FIRST_DAMPING, _MOST_DAMPING, _AFTER_FAILURE, _AFTER_SUCCESS = 1e-8, 1e-1, 100.0, 0.03
# A step that lowers the error by less than this share is the last. Most fits need about five.
_TOLERANCE, _STEPS = 0.02, 8


class Part(NamedTuple):
    """A part is a function of the columns `axes`, as `coefficients` of the rows of `basis`.

    The basis holds polynomials up to `degree`, in the logarithms of the `logged` axes. Once a part
    has a `formula`, it holds 1, the formula's values and their derivatives in its constants,
    and its form costs `nats`.
    """

    axes: tuple[int, ...]
    basis: np.ndarray
    coefficients: np.ndarray
    degree: int = 0
    logged: tuple[int, ...] = ()
    formula: sympy.Expr | None = None
    nats: float = 0.0

    @classmethod
    def constant(cls, rows: int) -> Part:
        return cls((), np.ones((1, rows)), np.ones(1))

    def scaled(self, factor: float) -> Part:
        return self._replace(coefficients=factor * self.coefficients)

    @property
    def values(self) -> np.ndarray:
        return self.coefficients @ self.basis

    def through(self, values: np.ndarray, impact: np.ndarray) -> Part:
        """The part with the coefficients that come closest to these values, where they matter."""
        return self._replace(coefficients=solved(self.basis * impact, values * impact))


class Assembly:
    """An assembly has `terms` of parts, and the `target` that their sum should meet.

    Row by row, a miss counts `scale` times. The first term is a constant.
    """

    def __init__(
        self,
        terms: tuple[tuple[Part, ...], ...],
        target: np.ndarray,
        scale: np.ndarray,
        meter: Meter,
    ) -> None:
        self.terms, self.target, self.scale, self.meter = terms, target, scale, meter
        self._values = [[part.values for part in term] for term in terms]
        self.term_values = [reduce(np.multiply, values) for values in self._values]
        self.residual = scale * (target - sum(self.term_values))
        self.error = float(np.mean(self.residual**2))

    @classmethod
    def constant(cls, target: np.ndarray, scale: np.ndarray, meter: Meter) -> Assembly:
        level = Part.constant(len(target)).through(target, scale)
        return cls(((level,),), target, scale, meter)

    def __getitem__(self, slot: Slot) -> Part:
        return self.terms[slot[0]][slot[1]]

    def slots(self) -> Iterator[Slot]:
        """The places of all parts but the constant."""
        return ((t, f) for t, term in enumerate(self.terms) if t for f in range(len(term)))

    @cached_property
    def size(self) -> int:
        return sum(len(part.basis) for term in self.terms for part in term)

    @property
    def length(self) -> float:
        """A description length, by which assemblies for one target compare."""
        return self.length_with(self.error, self.size)

    def length_with(self, error: float, size: int, fewer_products: int = 0) -> float:
        products = sum(len(term) - 1 for term in self.terms) - fewer_products
        misfit = math.log(error + ROUNDING_ERROR) if error < math.inf else math.inf
        return (
            len(self.target) / 2 * misfit
            + NATS_PER_COEFFICIENT * size
            + _NATS_PER_PRODUCT * products
            + sum(part.nats for term in self.terms for part in term)
        )

    def with_term(self, number: int, parts: tuple[Part, ...]) -> Assembly:
        """The assembly with these parts as a term, which may be a new last one; or without it."""
        terms = (*self.terms[:number], *([parts] if parts else []), *self.terms[number + 1 :])
        return Assembly(terms, self.target, self.scale, self.meter)

    def with_part(self, slot: Slot, *parts: Part) -> Assembly:
        """The assembly with these factors in the place of one."""
        term = self.terms[slot[0]]
        return self.with_term(slot[0], (*term[: slot[1]], *parts, *term[slot[1] + 1 :]))

    def without_constant_factors(self) -> Assembly:
        """The same assembly, with each part that has no column taken into a neighbour."""
        slot = next((slot for slot in self.slots() if not self[slot].axes), None)
        if slot is None:
            return self
        level, rest = float(self[slot].coefficients[0]), self.with_part(slot)
        if len(self.terms[slot[0]]) == 1:
            return rest.shifted(level).without_constant_factors()
        first = slot[0], 0
        return rest.with_part(first, rest[first].scaled(level)).without_constant_factors()

    def shifted(self, offset: float) -> Assembly:
        (level,) = self.terms[0]
        return self.with_term(0, (level._replace(coefficients=level.coefficients + offset),))

    def impact(self, slot: Slot) -> np.ndarray:
        """The change in the scaled values for a unit change in one part."""
        others = (v for place, v in enumerate(self._values[slot[0]]) if place != slot[1])
        return math.prod(others, start=self.scale)

    @cached_property
    def blocks(self) -> dict[Slot, np.ndarray]:
        """For each part, the derivatives of the scaled values in its coefficients."""
        return {slot: self[slot].basis * self.impact(slot) for slot in [(0, 0), *self.slots()]}

    @cached_property
    def jacobian(self) -> np.ndarray:
        return np.vstack(list(self.blocks.values()))

    @cached_property
    def gram(self) -> np.ndarray:
        self.meter.count(Event.ASSEMBLY_STEP, len(self.blocks), self.size**2 * len(self.target))
        return self.jacobian @ self.jacobian.T

    def fitted(self, most_steps: int = _STEPS) -> Assembly:
        """The assembly after so many of Levenberg and Marquardt's steps, or at a minimum."""
        best, damping = self, _FIRST_DAMPING
        is_linear = all(len(term) == 1 for term in self.terms)
        for _ in range(most_steps):
            trial = best._moved(solved_from(best.gram, best.jacobian @ best.residual, damping))
            if trial.error < best.error:
                is_last = is_linear or trial.error > (1 - _TOLERANCE) * best.error
                best, damping = trial, max(damping * _AFTER_SUCCESS, LEAST_DAMPING)
                if is_last:
                    break
            elif (damping := damping * _AFTER_FAILURE) > _MOST_DAMPING:
                break
        return best

    def _moved(self, step: np.ndarray) -> Assembly:
        ends = np.cumsum([len(part.basis) for term in self.terms for part in term])
        shares = iter(np.split(step, ends))
        terms = tuple(
            tuple(part._replace(coefficients=part.coefficients + next(shares)) for part in term)
            for term in self.terms
        )
        return Assembly(terms, self.target, self.scale, self.meter)


def solved(rows: np.ndarray, target: np.ndarray) -> np.ndarray:
    """The multiples of the rows whose sum comes closest to the target."""
    return solved_from(rows @ rows.T, rows @ target, LEAST_DAMPING)


def solved_from(gram: np.ndarray, right: np.ndarray, damping: float) -> np.ndarray:
    """The solution of damped normal equations, which is zero if they are singular."""
    norms = np.sqrt(np.diagonal(gram)) + 1e-150
    balanced = gram / np.outer(norms, norms) + damping * np.eye(len(gram))
    _, solution, failure = scipy.linalg.lapack.dposv(balanced, right / norms)
    return np.zeros(right.shape) if failure else np.nan_to_num(solution / norms)
