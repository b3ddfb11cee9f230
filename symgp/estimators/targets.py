"""From what a user hands to a fit, to checked rows for each target."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from symgp.exact.regression.rows import ExactRows, exact_rows
from symgp.inputs.column_units import ColumnUnits, column_units
from symgp.inputs.quantities import (
    Measured,
    errors_of,
    measured_columns,
    plain_table,
    table_in_units,
)
from symgp.inputs.table import Table
from symgp.inputs.times import (
    TimeScale,
    errors_on_scales,
    time_scales,
    with_times_counted,
)
from symgp.inputs.unit import Unit
from symgp.inputs.unit_reading import read_unit
from symgp.inputs.validation import (
    checked_covariance,
    checked_errors,
    checked_target,
    checked_weights,
    column_labels,
    is_covariance,
    is_quantity,
    listed,
    named_columns,
    split_targets,
)
from symgp.methods.record import Run
from symgp.search.prior.declaration import Prior
from symgp.semantics.dataset import Dataset


@dataclass(frozen=True)
class Target:
    """A column to explain, its rows, and their number before repeats were merged.

    `exact` holds the same rows without rounding, if they were given as exact numbers. `attached`
    has the units that came with the columns and the target, by name. `times` says what the
    numbers mean in those that were dates or durations.
    """

    name: str
    data: Dataset
    rows: int
    exact: ExactRows | None = None
    attached: Mapping[str, Unit | str] = field(default_factory=dict)
    times: tuple[TimeScale, ...] = ()

    def units(self, prior: Prior | None) -> ColumnUnits:
        """The units that the prior states, and where it states none, the columns' own."""
        prior = prior or Prior()
        known = {*self.data.names, *prior.constants}
        if unknown := prior.units.keys() - known:
            raise ValueError(
                f"units names {min(unknown)!r}, but the columns are {listed(self.data.names)}; "
                "the target's goes in target_unit"
            )
        # A named constant may have the name that an unnamed target was given.
        name = _unused(self.name, tuple(known))
        stated = {**prior.units, **({} if prior.target_unit is None else {name: prior.target_unit})}
        found = column_units(self.data.names, name, self.attached, stated)
        if not (self.times and (found.inputs or found.target)):
            return found
        counted = {scale.column: read_unit(scale.unit) for scale in self.times}
        return column_units(self.data.names, name, {**self.attached, **counted}, stated)


def targets_of(
    X: Any,
    y: Any,
    sample_weight: Any = None,
    y_error: Any = None,
    x_error: Any = None,
    units: Mapping[str, str] | None = None,
) -> list[Target]:
    """A `Target` for each column of y, with exact rows if the numbers are exact.

    Weights and uncertainties mark the numbers as measurements, which doubles can hold. `units`
    are the texts in a file's row of units, which a `Table` brings along by itself.
    """
    texts = {k: v for each in (X, y) if isinstance(each, Table) for k, v in each.units.items()}
    texts |= units or {}
    X, times = with_times_counted(X)
    x_error = errors_on_scales(x_error, times)
    inputs, outputs = measured_columns(X) or {}, _measured_targets(y)
    if inputs:
        X = plain_table(X, {name: column.values for name, column in inputs.items()})
    attached = texts | {name: c.unit for name, c in inputs.items() if c.unit is not None}
    x_error, targets = _in_units_of(inputs, x_error), []
    for place, (name, output) in enumerate(outputs.items()):
        label = "the target y" if len(outputs) == 1 else f"the target {name!r}"
        error = y_error if len(outputs) == 1 else _error_of(y_error, name, place, len(outputs))
        if own_times := time_scales({name: output.values}):
            output = Measured(own_times[0].numbers(output.values))
            error = None if error is None else own_times[0].uncertainty(error)
        errors = _all_errors(inputs, output, error, x_error, label)
        target = _target_of(X, output.values, name, label, sample_weight, *errors)
        target = replace(
            target, times=(*times, *(replace(s, column=target.name) for s in own_times))
        )
        unit = output.unit or (texts.get(name) if name == target.name else None)
        targets.append(replace(target, attached=attached | ({target.name: unit} if unit else {})))
    return targets


def as_predicted(y: Any, runs: Sequence[Run]) -> np.ndarray:
    """Targets as the runs predict them: plain numbers, in their order, units and time scales."""
    for run in runs:
        y = table_in_units(y, run.result.units, run.target)
    given, names = _measured_targets(y), [run.target for run in runs]
    if len(given) != len(runs):
        raise ValueError(f"y has {len(given)} target(s), but the model has {len(runs)}")
    columns = []
    for run, name in zip(runs, names if set(names) == set(given) else given, strict=True):
        values = given[name].in_unit(run.result.units.target, "the target y")
        scale = run.time_scale(run.target)
        columns.append(values if scale is None else scale.numbers(values))
    return np.column_stack(columns)


def _measured_targets(y: Any) -> dict[str, Measured]:
    """Each target by name, with its unit and its uncertain numbers apart."""
    table = measured_columns(y)
    if table is not None and column_labels(y) is not None:
        return table
    if table is not None:
        return {
            f"y{place}" if table.keys() - {"x0"} else "y": c
            for place, c in enumerate(table.values())
        }
    whole = Measured.of(y, "the target y")
    if whole.unit is None and whole.uncertain is None:
        return {name: Measured(values) for name, values in split_targets(y).items()}
    name = getattr(y, "name", None)
    return {name if isinstance(name, str) and name else "y": whole}


def _in_units_of(inputs: Mapping[str, Measured], x_error: Any) -> Any:
    """The inputs' stated errors, with any quantities as numbers in their columns' units."""
    if is_quantity(x_error) and x_error.ndim == 0 and inputs:
        x_error = dict.fromkeys(inputs, x_error)
    stated = measured_columns(x_error)
    if stated is None:
        return x_error
    names = stated if column_labels(x_error) is not None else [*inputs, *stated][: len(stated)]
    numbers = {}
    for name, error in zip(names, stated.values(), strict=True):
        unit = inputs[name].unit if name in inputs else None
        numbers[name] = error.in_unit(unit, f"X_error for column {name!r}", are_differences=True)
    return plain_table(x_error, numbers)


def _all_errors(
    inputs: Mapping[str, Measured], output: Measured, y_error: Any, x_error: Any, label: str
) -> tuple[Any, Any]:
    """The errors of a target and of the inputs: those stated, and those that the numbers carry."""
    stated = Measured.of(y_error, "y_error")
    unit = output.unit
    if unit and stated.unit and is_covariance(stated.values, len(output.values)):
        unit = Unit.of(2 * unit.factors)
    y_error = stated.in_unit(unit, "y_error", are_differences=True)
    own, of_inputs = errors_of(inputs, output, label)
    if own is not None and y_error is not None:
        raise ValueError(f"{label} carries its own uncertainties, so leave out y_error")
    if of_inputs and x_error is not None:
        labels = column_labels(x_error)
        if labels is None or of_inputs.keys() & set(map(str, labels)):
            raise ValueError(
                f"the columns {listed(of_inputs)} carry their own uncertainties, "
                "so X_error may only name others"
            )
        of_inputs |= {str(key): x_error[key] for key in labels}
    return y_error if own is None else own, of_inputs or x_error


def _target_of(
    X: Any, values: Any, name: str, label: str, sample_weight: Any, y_error: Any, x_error: Any
) -> Target:
    """One target of plain numbers, checked."""
    is_plain = sample_weight is None and y_error is None and x_error is None
    if is_plain and (exact := exact_rows(X, values)) is not None:
        return Target(_unused(name, exact.names), exact.dataset, len(exact), exact)
    names, columns = named_columns(X)
    rows = columns.shape[1]
    target, weights = checked_target(values, rows, label), checked_weights(sample_weight, rows)
    correlations = None
    if y_error is not None and is_covariance(y_error, rows):
        y_error, correlations = checked_covariance(y_error, rows)
        if weights is not None or x_error is not None:
            raise ValueError(
                "a covariance matrix as y_error cannot go with sample_weight or X_error"
            )
    errors = checked_errors(y_error, x_error, names, rows)
    data = Dataset.of(names, columns, target, weights, errors, correlations)
    return Target(_unused(name, names), data, rows)


def _unused(name: str, inputs: Sequence[str]) -> str:
    """The target's name, with primes added until no input has it."""
    return _unused(f"{name}'", inputs) if name in inputs else name


def _error_of(y_error: Any, name: str, place: int, count: int) -> Any:
    """One target's part of the uncertainties of several."""
    labels = column_labels(y_error)
    if labels is not None:
        return {str(label): y_error[label] for label in labels}.get(name)
    if np.ndim(y_error) == 0:
        return y_error
    if np.shape(y_error)[1:] != (count,):
        raise ValueError(
            "y_error must be one number, have the shape of y, or be given by name, "
            "as covariance matrices for several targets must be"
        )
    return (y_error if is_quantity(y_error) else np.asarray(y_error))[:, place]
