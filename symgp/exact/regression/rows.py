"""A user's table of exact or many-digit numbers is kept without loss."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np
import sympy
from flint import arb, fmpq

from symgp.exact.arithmetic.numbers import Numbers, fraction, log2, read_numbers, to_fmpq
from symgp.exact.arithmetic.samples import Samples
from symgp.inputs.categories import is_category
from symgp.inputs.validation import check_names, column_labels, default_names
from symgp.process.settings import flint_bits
from symgp.semantics.dataset import Dataset

# Doubles hold every whole number below this, and so many digits identify any double.
_LARGEST_WHOLE = 2**53
_DOUBLE_DIGITS = 17
# Beyond this many bits up or down, a double or its sum with others overflows.
_RANGE = 1000
# If doubles can hold so many rows, the target is not rescaled.
_ENOUGH_ROWS = 20


@dataclass(frozen=True, eq=False)
class NumberColumn:
    """A column holds machine numbers, which are converted only as needed, or any other numbers.

    `is_decimal` says that they were given as floats or decimals, and so may be measurements.
    """

    content: np.ndarray | Numbers
    is_decimal: bool = False

    @classmethod
    def read(cls, given: Any) -> NumberColumn | None:
        """The column, or None if what is given is not one column of finite real numbers."""
        if np.ma.isMaskedArray(given) or is_category(given):
            return None
        array = _array(given)
        array = array[:, 0] if array.shape[1:] == (1,) else array
        if array.ndim != 1 or not len(array) or array.dtype.kind not in "iufO":
            return None
        if array.dtype.kind == "O":
            kinds = set(map(type, array))
            if any(issubclass(kind, str | bytes | tuple) for kind in kinds):
                return None
            if not all(issubclass(kind, float | np.floating) for kind in kinds):
                is_decimal = bool(kinds & {Decimal, float, np.float64}) and not any(
                    isinstance(v, int) and abs(v) >= _LARGEST_WHOLE for v in array
                )
                try:
                    return cls(read_numbers(array), is_decimal)
                except (TypeError, ValueError):
                    return None
            array = array.astype(float)
        return cls(array, array.dtype.kind == "f") if np.isfinite(array).all() else None

    def __len__(self) -> int:
        return len(self.content)

    @property
    def digits(self) -> int | None:
        """The precision of the numbers, or None if they were not rounded."""
        return self.content.digits if isinstance(self.content, Numbers) else None

    @cached_property
    def is_whole(self) -> bool:
        if isinstance(self.content, Numbers):
            return self.digits is None and all(v.denominator == 1 for v in self.content.values)
        if self.content.dtype.kind != "f":
            return True
        return bool((self.content % 1 == 0).all() and np.abs(self.content).max() < _LARGEST_WHOLE)

    @cached_property
    def is_measured(self) -> bool:
        """Whether these are floats or short decimals, whose last digit is taken to be rounded."""
        if not isinstance(self.content, Numbers) or self.content.digits is None:
            return self.is_decimal and not self.is_whole
        if self.content.digits <= _DOUBLE_DIGITS:
            return True
        # Programs often print doubles with more digits than they have.
        numbers = zip(self.content.values, self.content.radii, strict=True)
        return all(log2(v) < _RANGE and abs(Fraction(float(v)) - v) <= r for v, r in numbers)

    @cached_property
    def exceeds_doubles(self) -> bool:
        """Whether doubles would lose some of the digits or of the range."""
        if not isinstance(self.content, Numbers):
            is_integer = self.content.dtype.kind != "f"
            return is_integer and bool(np.abs(self.content.astype(float)).max() >= _LARGEST_WHOLE)
        if self.is_measured:
            return bool(np.abs(self.magnitudes).max() > 1024)
        heights = (max(abs(v.numerator), v.denominator) for v in self.content.values)
        return self.digits is not None or max(heights) >= _LARGEST_WHOLE

    @cached_property
    def magnitudes(self) -> np.ndarray:
        """The binary logarithms of the absolute values, with 0 for zero."""
        if isinstance(self.content, Numbers):
            return np.array([log2(v) if v else 0.0 for v in self.content.values])
        return np.log2(np.abs(np.where(self.content == 0, 1.0, self.content)))

    def doubles(self, unit: Fraction = Fraction(1)) -> np.ndarray:
        """The numbers in this unit as doubles, cut off at the ends of their range."""
        if not isinstance(self.content, Numbers):
            return self.content.astype(float) / float(unit)
        top = 2**_RANGE
        return np.array([float(max(-top, min(v / unit, top))) for v in self.content.values])

    def exact(self, places: np.ndarray) -> list[fmpq]:
        """The numbers at these places, taken as exact."""
        if isinstance(self.content, Numbers):
            return [to_fmpq(self.content.values[i]) for i in places]
        if self.is_whole:
            return [fmpq(int(v)) for v in self.content[places].tolist()]
        return [to_fmpq(fraction(v)) for v in self.content[places].tolist()]

    def balls(self, places: np.ndarray) -> list[arb]:
        """The numbers at these places, as balls that cover their rounding errors."""
        if not isinstance(self.content, Numbers):
            return list(map(arb, self.exact(places)))
        radii = (arb(to_fmpq(self.content.radii[i])) for i in places)
        return [arb(v) + arb(0, r) for v, r in zip(self.exact(places), radii, strict=True)]


@dataclass(frozen=True, eq=False)
class ExactRows:
    """Exact rows are a table of which doubles would lose something, if only that it is exact."""

    names: tuple[str, ...]
    are_labelled: bool
    inputs: tuple[NumberColumn, ...]
    target: NumberColumn

    def __len__(self) -> int:
        return len(self.target)

    def renamed(self, names: Sequence[str]) -> ExactRows:
        return replace(self, names=tuple(names))

    @property
    def symbols(self) -> tuple[sympy.Symbol, ...]:
        return tuple(map(sympy.Symbol, self.names))

    @property
    def digits(self) -> int | None:
        """The precision of the least precise column; None if the target is exact."""
        if self.target.digits is None:
            return None
        # Floats among the inputs are the very numbers from which the target was calculated.
        known = (c.digits for c in self.inputs if c.digits and not c.is_measured)
        return min([self.target.digits, *known])

    def samples(self, places: np.ndarray) -> Samples:
        """The rows at these places, ready to test a formula."""
        columns = {s: c.exact(places) for s, c in zip(self.symbols, self.inputs, strict=True)}
        if self.digits is None:
            return Samples(columns, self.target.exact(places), None)
        with flint_bits(4 * (self.target.digits or 0) + 64):
            return Samples(columns, self.target.balls(places), int(self.digits * math.log2(10)))

    def blocks(self) -> Iterator[Samples]:
        """Yield all rows in blocks, a few at first, since most formulas fail at once."""
        start, size = 0, 8
        while start < len(self):
            yield self.samples(np.arange(start, min(start + size, len(self))))
            start, size = start + size, min(8 * size, 4096)

    def equal_in_doubles(self, polynomial: sympy.Expr) -> bool:
        """Whether doubles prove that a polynomial gives the target, as they can below 2**53.

        >>> rows, n = exact_rows({"n": [1, 2, 3]}, [1, 3, 6]), sympy.Symbol("n")
        >>> rows.equal_in_doubles(n * (n + 1) / 2), rows.equal_in_doubles(n**2 - n + 1)
        (True, False)
        """
        if not all(c.is_whole and not c.exceeds_doubles for c in (*self.inputs, self.target)):
            return False
        if not polynomial.is_polynomial(*self.symbols):
            return False
        y = sympy.Dummy()
        residual = sympy.Poly(polynomial - y, *self.symbols, y)
        if not (residual.domain.is_ZZ or residual.domain.is_QQ):
            return False
        terms = [(p, int(c)) for p, c in residual.clear_denoms()[1].terms()]
        largest = [max(int(np.abs(column).max()), 1) for column in self.doubles]
        if sum(abs(c) * math.prod(map(pow, largest, p)) for p, c in terms) >= _LARGEST_WHOLE:
            return False
        total = np.zeros(len(self))
        for powers, coefficient in terms:
            factors = (c for c, k in zip(self.doubles, powers, strict=True) for _ in range(k))
            total += math.prod(factors, start=float(coefficient))
        return not total.any()

    @cached_property
    def unit(self) -> Fraction:
        """What the target is divided by in `dataset`: 1 unless doubles can hold little of it."""
        magnitudes = self.target.magnitudes
        if (np.abs(magnitudes) < _RANGE).sum() >= min(_ENOUGH_ROWS, len(self) / 2):
            return Fraction(1)
        return Fraction(10) ** round(np.sort(magnitudes)[len(self) // 2] * math.log10(2))

    @cached_property
    def in_range(self) -> np.ndarray:
        """Whether doubles can hold each row."""
        fits = [np.abs(column.magnitudes) < _RANGE for column in self.inputs]
        return np.all([*fits, np.abs(self.target.magnitudes - log2(self.unit)) < _RANGE], axis=0)

    @cached_property
    def doubles(self) -> np.ndarray:
        """The inputs, and last the target in its `unit`."""
        return np.array([*(c.doubles() for c in self.inputs), self.target.doubles(self.unit)])

    @cached_property
    def dataset(self) -> Dataset:
        """The rows that doubles can hold, for the search and for plots."""
        weights = self.in_range if self.in_range.any() else None
        return Dataset.of(self.names, self.doubles[:-1], self.doubles[-1], weights)


def read_columns(data: Any) -> tuple[tuple[str, ...], bool, tuple[NumberColumn, ...]] | None:
    """The names, whether the user gave them, and the columns; None if the table is malformed."""
    if (labels := column_labels(data)) is not None:
        names, given = tuple(map(str, labels)), [data[label] for label in labels]
    elif hasattr(data, "iloc") and data.ndim == 2:  # Each column keeps its own type.
        names, given = default_names(data.shape[1]), [data[label] for label in data.columns]
    elif not np.ma.isMaskedArray(data) and (table := _array(data)).ndim == 2:
        names, given = default_names(table.shape[1]), list(table.T)
    else:
        return None
    check_names(names)
    columns = tuple(c for c in map(NumberColumn.read, given) if c is not None)
    if len(columns) != len(names) or len(set(map(len, columns))) != 1:
        return None
    return names, labels is not None, columns


def exact_rows(X: Any, y: Any) -> ExactRows | None:
    """The rows, if they are all exact or some column has more digits than a double.

    None stands for measurements, and for anything malformed, which the ordinary checks explain.

    >>> exact_rows({"n": [1, 2, 3]}, [3**40, 3**41, Fraction(1, 3)]).names
    ('n',)
    >>> print(exact_rows([[1], [2]], [0.5, 1.5]))
    None
    """
    if (labels := column_labels(y)) is not None:
        y = y[labels[0]] if len(labels) == 1 else None
    is_float_array = getattr(getattr(y, "dtype", None), "kind", None) == "f"
    if is_float_array or (target := NumberColumn.read(y)) is None:
        return None
    are_floats = isinstance(target.content, np.ndarray) and target.is_decimal
    if are_floats or (target.is_measured and not target.exceeds_doubles):
        return None
    is_float_table = isinstance(X, np.ndarray) and X.dtype.kind == "f"
    if is_float_table and not target.exceeds_doubles and np.modf(X.flat[:64])[0].any():
        return None
    if (read := read_columns(X)) is None:
        return None
    names, are_labelled, inputs = read
    if len(inputs[0]) != len(target):
        return None
    if not target.exceeds_doubles and any(column.is_measured for column in inputs):
        return None
    return ExactRows(names, are_labelled, inputs, target)


def _array(given: Any) -> np.ndarray:
    """What is given as an array, without rounding its integers. It is empty if there is none."""
    try:
        array = np.asarray(given)
    except (ValueError, TypeError):
        return np.empty(0)
    # NumPy rounds a list's integers if one is above 2**63, or if there is a float among them.
    if array.dtype.kind == "f" and isinstance(given, list | tuple) and array.size:
        return np.array(given, dtype=object) if np.abs(array).max() >= _LARGEST_WHOLE else array
    return array
