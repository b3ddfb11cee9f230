"""Products of one polynomial in each column, on coordinates scaled to [-1, 1]."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cache
from itertools import combinations_with_replacement

import numpy as np
from numpy.polynomial import legendre, polynomial

# By a column's position: the values of its polynomials, with a row for each degree.
Tables = dict[int, np.ndarray]


@dataclass(frozen=True, eq=False)
class PolynomialBasis:
    """The basis is Legendre polynomials, or plain powers, of each `(x - centre) / radius`.

    Where `is_logged`, `log|x|` takes the place of `x`. A term is a row of degrees, one a column.
    """

    is_logged: np.ndarray
    centre: np.ndarray
    radius: np.ndarray
    is_orthogonal: bool = True

    @classmethod
    def spanning(
        cls, columns: np.ndarray, is_logged: np.ndarray | None = None, orthogonal: bool = True
    ) -> PolynomialBasis:
        """The basis whose coordinates just cover the columns. Plain powers are taken about zero."""
        is_logged = np.zeros(len(columns), dtype=bool) if is_logged is None else is_logged
        warped = columns.copy()
        warped[is_logged] = np.log(np.abs(columns[is_logged]))
        low, high = warped.min(axis=1), warped.max(axis=1)
        centre = low / 2 + high / 2 if orthogonal else np.zeros(len(low))
        radius = np.maximum(high - centre, centre - low)
        return cls(is_logged, centre, np.where(radius > 0, radius, 1.0), orthogonal)

    def coordinate(self, axis: int, column: np.ndarray) -> np.ndarray:
        warped = np.log(np.abs(column)) if self.is_logged[axis] else column
        return (warped - self.centre[axis]) / self.radius[axis]

    def coordinate_derivative(self, axis: int, column: np.ndarray) -> np.ndarray:
        """The derivative of the coordinate in its column, on each row."""
        return (1 / column if self.is_logged[axis] else np.ones(len(column))) / self.radius[axis]

    def tables(self, columns: np.ndarray, degrees: np.ndarray) -> Tables:
        """For each column of positive degree, its polynomials up to that degree, a row each."""
        axes = np.flatnonzero(degrees).tolist()
        if not axes:
            return {}
        coordinates = np.array([self.coordinate(axis, columns[axis]) for axis in axes])
        vander = legendre.legvander if self.is_orthogonal else polynomial.polyvander
        stacked = vander(coordinates, int(degrees.max())).transpose(0, 2, 1)
        return {axis: table[: degrees[axis] + 1] for axis, table in zip(axes, stacked, strict=True)}

    def differentiated(self, table: np.ndarray) -> np.ndarray:
        """The derivatives, in the coordinate, of the polynomials in one column's table."""
        differentiate = legendre.legder if self.is_orthogonal else polynomial.polyder
        return differentiate(np.eye(len(table))).T @ table[:-1]

    def in_powers(self, axis: int, degree: int, origin: float, unit: float) -> np.ndarray:
        """Row k holds the k-th polynomial's coefficients in powers of `(x - origin) / unit`."""
        shift, scale = (origin - self.centre[axis]) / self.radius[axis], unit / self.radius[axis]
        rows = np.zeros((degree + 1, degree + 1))
        rows[0, 0] = 1.0
        for k in range(degree):
            raised = shift * rows[k] + scale * np.roll(rows[k], 1)
            by_bonnet = ((2 * k + 1) * raised - k * rows[k - 1]) / (k + 1)
            rows[k + 1] = by_bonnet if self.is_orthogonal else raised
        return rows


def design(tables: Tables, terms: np.ndarray, rows: int) -> np.ndarray:
    """The design matrix, transposed: the values of the terms, a row each."""
    values = np.ones((len(terms), rows))
    for axis, table in tables.items():
        using = np.flatnonzero(terms[:, axis])
        if 3 * len(using) > len(terms):  # Multiplying all is faster than picking many.
            values *= table[terms[:, axis]]
        elif len(using):
            values[using] *= table[terms[using, axis]]
    return values


def complete_terms(degrees: np.ndarray, most: int) -> np.ndarray:
    """All terms within these degrees, up to the highest order that needs at most `most`."""
    axes = np.flatnonzero(degrees)
    order = 0
    while order < degrees.sum() and math.comb(len(axes) + order + 1, order + 1) <= most:
        order += 1
    packed = _up_to_order(len(axes), order)
    terms = np.zeros((len(packed), len(degrees)), dtype=int)
    terms[:, axes] = packed
    return terms[(terms <= degrees).all(axis=1)]


@cache
def _up_to_order(count: int, order: int) -> np.ndarray:
    """All terms in `count` columns up to a total degree, the lowest first."""
    choices = (
        choice
        for size in range(order + 1)
        for choice in combinations_with_replacement(range(count), size)
    )
    return np.array([np.bincount(np.array(c, dtype=int), minlength=count) for c in choices])


def with_lower_terms(terms: np.ndarray) -> np.ndarray:
    """The terms and all that divide them, from the lowest order to the highest."""
    found = {tuple(term) for term in terms.tolist()}
    pending = sorted(found)
    while pending:
        term = pending.pop()
        for axis, degree in enumerate(term):
            if degree and (lower := (*term[:axis], degree - 1, *term[axis + 1 :])) not in found:
                found.add(lower)
                pending.append(lower)
    return np.array(sorted(found, key=lambda term: (sum(term), term)))
