"""Users' arrays, lists, mappings and frames as checked float64 columns."""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from symgp.inputs.categories import ADVICE, is_category

# The work with a covariance matrix grows as the cube of its rows.
MOST_CORRELATED_ROWS = 2000
# A matrix that was written out to six digits is symmetric to this; and no row's error may be so
# nearly settled by the others' that less than the second share of it is left.
_ASYMMETRY, _LEAST_OWN_ERROR = 1e-5, 1e-7


def default_names(count: int) -> tuple[str, ...]:
    return tuple(f"x{index}" for index in range(count))


def named_columns(
    data: Any, wanted: Sequence[str] | None = None
) -> tuple[tuple[str, ...], np.ndarray]:
    """The names of the columns, and their finite values in an array of shape (columns, rows).

    Columns without names are called x0, x1, ... With `wanted`, just those columns are checked
    and returned, in that order. Errors count rows from 0.

    >>> named_columns({"mass": [1, 2], "flow rate": [3, 4.5]})
    (('mass', 'flow rate'), array([[1. , 2. ],
           [3. , 4.5]]))
    >>> named_columns([[1, 2], [3, float("nan")]])
    Traceback (most recent call last):
    ValueError: column 'x1' has a missing value (NaN) in row 1
    """
    labels = column_labels(data)
    source: Any
    if labels is None:
        source = _matrix(data).T
        names, keys = default_names(len(source)), list(range(len(source)))
    else:
        source, names, keys = data, tuple(map(str, labels)), labels
    check_names(names)
    key_of = dict(zip(names, keys, strict=True))
    chosen = names if wanted is None else tuple(wanted)
    for name in chosen:
        if name not in key_of:
            raise ValueError(f"there is no column {name!r}; the columns are {listed(names)}")
    if not chosen:
        raise ValueError("the data has no columns")
    columns = [_vector(source[key_of[name]], f"column {name!r}") for name in chosen]
    for name, column in zip(chosen, columns, strict=True):
        if len(column) != len(columns[0]):
            raise ValueError(
                f"column {name!r} has {len(column)} rows, "
                f"but column {chosen[0]!r} has {len(columns[0])}"
            )
    if not len(columns[0]):
        raise ValueError("the data has no rows")
    return chosen, np.array(columns)


def checked_target(target: Any, rows: int, label: str = "the target y") -> np.ndarray:
    """One finite float64 for each row. A table with a single column will do."""
    if target is None:
        raise ValueError("fitting requires y to be passed, but the target y is None")
    return _one_per_row(target, rows, label)


def split_targets(targets: Any) -> dict[str, Any]:
    """One target or a table of several, unchecked, by name. Unnamed ones are y, or y0, y1, ..."""
    labels = column_labels(targets)
    if labels is not None:
        check_names(list(map(str, labels)))
        if not labels:
            raise ValueError("the target y has no columns")
        return {str(label): targets[label] for label in labels}
    if targets is not None and (table := _array(targets, "the target y")).shape[1:] > (1,):
        # NumPy would round a list's long integers.
        table = np.array(targets, dtype=object) if isinstance(targets, list | tuple) else table
        return {f"y{place}": table[:, place] for place in range(table.shape[1])}
    name = getattr(targets, "name", None)
    return {name if isinstance(name, str) and name else "y": targets}


def checked_weights(weights: Any, rows: int) -> np.ndarray | None:
    """One weight for each row, none negative and not all zero; None stays None."""
    if weights is None:
        return None
    values = _one_per_row(weights, rows, "sample_weight")
    if values.min() < 0:
        row = int(np.argmax(values < 0))
        raise ValueError(f"sample_weight is negative ({values[row]:g}) in row {row}")
    if not values.any():
        raise ValueError("every sample_weight is zero, which leaves no row to fit")
    return values


def checked_errors(
    y_error: Any, x_error: Any, names: Sequence[str], rows: int
) -> np.ndarray | None:
    """Standard uncertainties, a row for each column and a last one for the target; or None.

    Each is one number or one for each row. `x_error` is a table like X, or names some columns.
    """
    if y_error is None and x_error is None:
        return None
    if y_error is None:
        raise ValueError("uncertainties in the inputs need one in the target too, however small")
    labels = column_labels(x_error)
    if labels is not None:
        given = {str(label): x_error[label] for label in labels}
        if unknown := [name for name in given if name not in names]:
            raise ValueError(f"X_error names {unknown[0]!r}, but the columns are {listed(names)}")
    else:
        table = _array(0.0 if x_error is None else x_error, "X_error")
        if table.shape not in ((), (len(names),), (rows, len(names))):
            raise ValueError(f"X_error has shape {table.shape}, but X has {(rows, len(names))}")
        given = dict(zip(names, np.broadcast_to(table, (rows, len(names))).T, strict=True))
    parts = {f"X_error for column {name!r}": given.get(name, 0.0) for name in names}
    parts["y_error"] = y_error
    errors = np.empty((len(parts), rows))
    for part, (label, stated) in enumerate(parts.items()):
        errors[part] = _one_per_row(
            [stated] * rows if np.ndim(stated) == 0 else stated, rows, label
        )
    if (errors < 0).any():
        part, row = np.argwhere(errors < 0)[0]
        raise ValueError(f"{list(parts)[part]} is negative ({errors[part, row]:g}) in row {row}")
    if not errors[-1].all():
        raise ValueError(f"y_error must be above 0, but is 0 in row {int(errors[-1].argmin())}")
    return errors


def is_covariance(y_error: Any, rows: int) -> bool:
    """Whether the uncertainties of one target are a matrix, and not one number for each row."""
    shape = _array(y_error, "y_error").shape
    return len(shape) == 2 and shape[1] > 1 and (rows > 1 or shape[0] > 1)


def checked_covariance(y_error: Any, rows: int) -> tuple[np.ndarray, np.ndarray]:
    """The standard uncertainties and the correlations of a covariance matrix.

    >>> checked_covariance([[4, 3], [3, 9]], 2)
    (array([2., 3.]), array([[1. , 0.5],
           [0.5, 1. ]]))
    """
    table, label = _array(y_error, "y_error"), "the covariance matrix y_error"
    if table.shape != (rows, rows):
        raise ValueError(
            f"y_error has shape {table.shape}, but must have one number for each of the {rows} "
            f"rows, or be their covariance matrix, of shape {(rows, rows)}"
        )
    if rows > MOST_CORRELATED_ROWS:
        raise ValueError(
            f"{label} has {rows:,} rows, and the most is {MOST_CORRELATED_ROWS:,}; "
            "average neighbouring rows, or give the roots of its diagonal"
        )
    matrix = np.array(
        [_vector(column, f"column {i} of {label}") for i, column in enumerate(table.T)]
    )
    if (variances := np.diagonal(matrix)).min() <= 0:
        row = int(variances.argmin())
        raise ValueError(
            f"{label} needs a diagonal above 0, but has {variances[row]:g} in row {row}"
        )
    deviations = np.sqrt(variances)
    matrix = matrix / deviations / deviations[:, None]
    if (differences := np.abs(matrix - matrix.T)).max() > _ASYMMETRY:
        row, column = divmod(int(differences.argmax()), rows)
        raise ValueError(f"{label} is not symmetric, as in row {row} and column {column}")
    correlations = (matrix + matrix.T) / 2
    try:
        is_definite = np.diagonal(np.linalg.cholesky(correlations)).min() > _LEAST_OWN_ERROR
    except np.linalg.LinAlgError:
        is_definite = False
    if not is_definite:
        raise ValueError(f"{label} is not positive definite; each row needs some error of its own")
    return deviations, correlations


def check_names(names: Sequence[str]) -> None:
    """Refuse a name that is empty or repeated."""
    for name, count in Counter(names).items():
        if not name:
            raise ValueError("a column has an empty name")
        if count > 1:
            raise ValueError(f"{count} columns are named {name!r}; give each its own name")


def listed(names: Iterable[str], most: int = 20) -> str:
    """The names in quotes, for a message, with only a count of those past the first `most`."""
    shown = [repr(name) for name in names]
    return ", ".join(shown[:most]) + (f" and {len(shown) - most} more" if shown[most:] else "")


def column_labels(data: Any) -> list[Any] | None:
    """The keys of a mapping or the labels of a frame; None if the columns have no names."""
    if isinstance(data, Mapping) and not hasattr(data, "toarray"):  # as one sparse format is
        return list(data)
    if isinstance(data, np.ndarray):
        return list(data.dtype.names) if data.dtype.names else None
    # An Arrow table keeps its values, not its names, in `columns`.
    labels = getattr(data, "column_names", getattr(data, "columns", None))
    if labels is None:
        return None
    # A frame made from an array is labelled 0, 1, ..., which would read as numbers in a formula.
    return None if list(labels) == list(range(len(labels))) else list(labels)


def is_quantity(value: Any) -> bool:
    """Whether it is a quantity of any of Pint's registries."""
    return hasattr(type(value), "unit_items") and "pint" in sys.modules


def is_uncertain(value: Any) -> bool:
    """Whether it is a number of the package `uncertainties`."""
    return hasattr(type(value), "nominal_value") and hasattr(type(value), "derivatives")


def _array(values: Any, label: str) -> np.ndarray:
    """The values as an array of any type. `label` is what an error calls them."""
    if hasattr(values, "toarray"):
        raise TypeError(f"{label} is sparse; convert it to a dense array with .toarray()")
    first = values[0] if isinstance(values, list | tuple) and values else values
    if is_quantity(getattr(getattr(first, "array", None), "quantity", first)):
        raise TypeError(f"{label} has a unit, which would be lost here; give its magnitude")
    if np.ma.isMaskedArray(values):
        values = np.ma.filled(values.astype(object), np.nan)
    if is_category(values):
        raise ValueError(f"{label} holds a category, which is labels and not numbers; {ADVICE}")
    try:
        array = np.asarray(values)
    except ValueError:
        lengths = [np.size(np.asarray(row, dtype=object)) for row in values]
        row = next((i for i, length in enumerate(lengths) if length != lengths[0]), None)
        detail = "" if row is None else f": row {row} has {lengths[row]}, row 0 has {lengths[0]}"
        raise ValueError(f"the rows of {label} hold unequal numbers of values{detail}") from None
    # One string or complex number in a list converts all of it, hiding the row at fault.
    return np.asarray(values, dtype=object) if array.dtype.kind in "USc" else array


def _matrix(data: Any) -> np.ndarray:
    array = _array(data, "the data")
    if array.ndim == 0:
        raise TypeError(f"the data must be an array, a mapping or a frame, not {data!r:.60}")
    if not len(array):
        raise ValueError("the data has no rows")
    if array.ndim != 2:
        raise ValueError(
            f"the data must have rows and columns, but its shape is {array.shape}. "
            "Reshape your data, with X.reshape(-1, 1) if it is a single column."
        )
    if not array.shape[1]:
        # Here and below, some wording is what scikit-learn requires of an estimator.
        raise ValueError(
            f"the data has 0 feature(s) (shape={array.shape}) while a minimum of 1 is required."
        )
    return array


def _one_per_row(values: Any, rows: int, label: str) -> np.ndarray:
    array = _array(values, label)
    vector = _vector(array[:, 0] if array.shape[1:] == (1,) else array, label)
    if len(vector) != rows:
        raise ValueError(f"{label} has {len(vector)} rows, but the data has {rows}")
    return vector


def _vector(values: Any, label: str) -> np.ndarray:
    """The values as finite doubles in one dimension."""
    array = _array(values, label)
    if array.ndim != 1:
        raise ValueError(f"{label} must be one number for each row, but its shape is {array.shape}")
    if array.dtype.kind in "mM":
        raise ValueError(f"{label} holds dates or times; convert them to numbers in some unit")
    if array.dtype.kind in "biuf":
        vector = array.astype(float)
    else:
        vector = np.array([_number(item, label, row) for row, item in enumerate(array)], float)
    finite = np.isfinite(vector)
    if not finite.all():
        row = int(np.argmin(finite))
        fault = "a missing value (NaN)" if np.isnan(vector[row]) else "an infinite value (inf)"
        others = int(np.sum(~finite)) - 1
        more = f", and {others} more row(s) are not finite" if others else ""
        raise ValueError(f"{label} has {fault} in row {row}{more}")
    return vector


def _number(item: Any, label: str, row: int) -> float:
    if item is None or type(item).__name__ == "NAType":
        return np.nan
    if isinstance(item, str | bytes):
        raise ValueError(f"{label} has the text {item!r:.60} in row {row}, not a number; {ADVICE}")
    if is_quantity(item) or is_uncertain(item):
        raise TypeError(
            f"{label} has {item!r:.60} in row {row}, whose unit or error would be lost here; "
            "give plain numbers"
        )
    if isinstance(item, complex | np.complexfloating):
        raise ValueError(f"Complex data not supported: {label} has {item} in row {row}")
    try:
        value = float(item)
    except OverflowError:
        raise ValueError(f"{label} has a number too large for float64 in row {row}") from None
    except (TypeError, ValueError) as error:
        raise TypeError(f"{label} has {item!r:.60} in row {row}: {error}") from None
    if value == 0 and item != 0:
        raise ValueError(f"{label} has a number too small for float64 in row {row}")
    return value
