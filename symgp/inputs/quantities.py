"""Columns that carry more than numbers: Pint's quantities, and the numbers of `uncertainties`.

Neither library is imported here. Whoever has such a column has imported its library already.
"""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from symgp.inputs.column_units import ColumnUnits
from symgp.inputs.table import Table
from symgp.inputs.times import holds_times
from symgp.inputs.unit import Unit
from symgp.inputs.unit_names import from_pint, pint_power
from symgp.inputs.unit_reading import read_unit
from symgp.inputs.validation import (
    MOST_CORRELATED_ROWS,
    column_labels,
    default_names,
    is_quantity,
    is_uncertain,
)


class Measured(NamedTuple):
    """A measured column has plain `values`, and any `unit` and `uncertain` numbers apart."""

    values: Any
    unit: Unit | None = None
    uncertain: np.ndarray | None = None

    @classmethod
    def of(cls, column: Any, label: str) -> Measured:
        """Any column, taken apart. `label` is what an error calls it."""
        values, unit = _without_unit(column, label)
        if "uncertainties" not in sys.modules or (items := _objects(values)) is None:
            return cls(values, unit)
        if not any(map(is_uncertain, items.flat)):
            return cls(values, unit)
        nominal = [item.nominal_value if is_uncertain(item) else item for item in items.flat]
        return cls(np.array(nominal, dtype=object).reshape(items.shape), unit, items)

    def in_unit(self, unit: Unit | None, label: str, are_differences: bool = False) -> Any:
        """Its values in the unit of the column that it stands for. Plain ones are in that."""
        if self.unit is None or self.unit.equals(unit or Unit()):
            return self.values
        if unit is None:
            raise ValueError(
                f"{label} is a quantity in {self.unit}, but that column's unit is not known; "
                "give plain numbers, or fit with units"
            )
        try:
            return self.unit.converted(np.asarray(self.values, float), unit, are_differences)
        except ValueError as error:
            raise ValueError(f"{label} is in the wrong unit: {error}") from None

    def deviations(self) -> np.ndarray:
        assert self.uncertain is not None
        found = [item.std_dev if is_uncertain(item) else 0.0 for item in self.uncertain.flat]
        return np.reshape(found, self.uncertain.shape)

    def sources(self) -> list[dict[Any, float]]:
        """For each row, how far one deviation of each independent variable moves it."""
        return [
            {
                variable: slope * variable.std_dev
                for variable, slope in (item.derivatives if is_uncertain(item) else {}).items()
                if slope and variable.std_dev
            }
            for item in (() if self.uncertain is None else self.uncertain.flat)
        ]


def measured_columns(table: Any) -> dict[str, Measured] | None:
    """A table's columns by name, or None if they are all plain or are not well formed."""
    if "pint" not in sys.modules and "uncertainties" not in sys.modules:
        return None
    labels = column_labels(table)
    if labels is not None:
        if len(set(map(str, labels))) < len(labels):
            return None
        columns = {str(label): table[label] for label in labels}
    else:
        if hasattr(table, "iloc") and table.ndim == 2:
            listed = [table[label] for label in table.columns]
        else:
            array = table if is_quantity(table) else _objects(table)
            listed = [] if array is None or array.ndim != 2 else list(array.T)
        columns = dict(zip(default_names(len(listed)), listed, strict=True))
    found = {name: Measured.of(column, f"column {name!r}") for name, column in columns.items()}
    is_plain = all(each.unit is None and each.uncertain is None for each in found.values())
    return None if is_plain else found


def plain_table(table: Any, columns: Mapping[str, Any]) -> Any:
    """The columns as a table that has names just if the given one has."""
    if column_labels(table) is not None:
        return dict(columns)
    return np.array([np.asarray(column) for column in columns.values()]).T


def in_fitted_units(
    table: Any, names: Sequence[str], units: Mapping[str, Unit], by_name: bool
) -> Any:
    """A table to predict on, with each quantity as numbers in the unit that was fitted."""
    if (measured := measured_columns(table)) is None:
        return table
    fitted = {name: name for name in names} if by_name else dict(zip(measured, names, strict=False))
    columns = {
        name: column.in_unit(units.get(fitted[name]), f"column {fitted[name]!r}")
        if name in fitted
        else column.values
        for name, column in measured.items()
    }
    return plain_table(table, columns)


def table_in_units(table: Any, units: ColumnUnits, target: str = "") -> Any:
    """A file's table, with the columns converted whose row of units gives others than these.

    Any other table is returned as it is.
    """
    if not isinstance(table, Table):
        return table
    fitted, converted = units.by_name(target), {}
    for name, text in table.units.items():
        if name not in fitted or name not in table or holds_times(table[name]):
            continue
        if text == units.overruled.get(name):
            continue
        try:
            own = read_unit(text)
        except ValueError as error:
            raise ValueError(f"column {name!r} was fitted in {fitted[name]}, but {error}") from None
        if not own.equals(fitted[name]):
            converted[name] = Measured(table[name], own).in_unit(fitted[name], f"column {name!r}")
    left = {name: text for name, text in table.units.items() if name not in converted}
    return Table(table | converted, None, table.notes, left, table.dropped) if converted else table


def errors_of(
    inputs: Mapping[str, Measured], target: Measured, label: str
) -> tuple[np.ndarray | None, dict[str, np.ndarray]]:
    """The target's deviations, or its covariance if rows share errors; and the inputs' deviations.

    A fit takes the inputs' errors as independent, so any that are not are refused.
    """
    rows = target.sources()
    uses = Counter(variable for row in rows for variable in row)
    are_shared = any(count > 1 for count in uses.values())
    for name, column in inputs.items():
        for variable in (variable for row in column.sources() for variable in row):
            uses[variable] += 1
            if uses[variable] > 1:
                raise ValueError(
                    f"the errors of column {name!r} are correlated, with each other or with "
                    "another column's, which a fit cannot allow for; to take them as independent, "
                    "give its nominal values, and its deviations as X_error"
                )
    x_error = {name: c.deviations() for name, c in inputs.items() if c.uncertain is not None}
    if not are_shared:
        return None if target.uncertain is None else target.deviations(), x_error
    if len(rows) > MOST_CORRELATED_ROWS:
        raise ValueError(
            f"{label} has correlated errors on {len(rows):,} rows, and the most is "
            f"{MOST_CORRELATED_ROWS:,}; average neighbouring rows"
        )
    return _covariance(rows), x_error


def _covariance(rows: Sequence[Mapping[Any, float]]) -> np.ndarray:
    from scipy.sparse import coo_array

    places: dict[Any, int] = {}
    entries = [
        (move, row, places.setdefault(variable, len(places)))
        for row, moves in enumerate(rows)
        for variable, move in moves.items()
    ]
    values, *indices = zip(*entries, strict=True)
    root = coo_array((values, tuple(indices)), shape=(len(rows), len(places))).tocsr()
    return (root @ root.T).toarray()


def _without_unit(column: Any, label: str) -> tuple[Any, Unit | None]:
    if "pint" not in sys.modules:
        return column, None
    # A column of pint-pandas holds a quantity.
    quantity = getattr(getattr(column, "array", column), "quantity", column)
    if is_quantity(quantity):
        return quantity.magnitude, _unit_of(quantity)
    items = _objects(column)
    if items is None or not any(map(is_quantity, items.flat)):
        return column, None
    if not all(map(is_quantity, items.flat)):
        raise ValueError(f"{label} mixes quantities with plain numbers")
    units = {item.units: _unit_of(item) for item in {q.units: q for q in items.flat}.values()}
    first = units[items.flat[0].units]
    try:
        values = [units[item.units].converted(item.magnitude, first) for item in items.flat]
    except ValueError as error:
        raise ValueError(f"{label} mixes units: {error}") from None
    return np.array(values).reshape(items.shape + np.shape(values[0])), first


def _unit_of(quantity: Any) -> Unit:
    make = type(quantity.units * 1)  # A measurement's own class needs an error.
    return Unit.of((from_pint(name, make), pint_power(p)) for name, p in quantity.unit_items())


def _objects(values: Any) -> np.ndarray | None:
    """The values as an array of objects, or None if they cannot hold anything but numbers."""
    if isinstance(values, list | tuple):
        # NumPy would take a quantity for a sequence, and strip it.
        is_table = bool(values) and all(
            isinstance(row, list | tuple) and len(row) == len(values[0]) for row in values
        )
        items = [item for row in values for item in row] if is_table else values
        array = np.fromiter(items, dtype=object, count=len(items))
        return array.reshape(len(values), len(values[0])) if is_table else array
    return np.asarray(values) if getattr(values, "dtype", None) == np.dtype(object) else None
