"""Files whose columns have types already: NumPy's .npy and .npz, and Parquet."""

from __future__ import annotations

import io
import math
import zipfile
from collections.abc import Callable
from decimal import Decimal
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from symgp.inputs.files.archives import check_unpacked
from symgp.inputs.files.cells import LARGEST_WHOLE, loses_digits
from symgp.inputs.files.time_cells import is_time, read_times
from symgp.inputs.times import holds_times
from symgp.inputs.validation import default_names, listed

_BYTES_IN_A_DOUBLE = 8
_LEAVE_OUT = "leave it out with --ignore"


class StoredColumn(NamedTuple):
    """A stored column has a name, and is read only if it is wanted, since it may hold anything.

    `read` gives its values, and for each whether it is missing.
    """

    name: str
    read: Callable[[], tuple[np.ndarray, np.ndarray]]


def numpy_columns(content: bytes) -> tuple[list[StoredColumn], list[str]]:
    """The columns of an .npy or .npz file, and notes. Nothing is ever unpickled."""
    if not content.startswith(b"PK"):
        return _columns_in({"x": _array_in(content, "the file")}, is_named=False)
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        check_unpacked(sum(member.file_size for member in archive.infolist()))
        arrays = {}
        for member in archive.infolist():
            name = member.filename.removesuffix(".npy")
            try:
                with archive.open(member) as file:
                    stored = file.read(member.file_size)
            except Exception as error:  # Each method of compression has errors of its own.
                raise ValueError(f"the array {name!r} cannot be unpacked: {error}") from None
            arrays[name] = _array_in(stored, f"the array {name!r}")
    return _columns_in(arrays, is_named=True)


def _array_in(content: bytes, label: str) -> np.ndarray:
    try:
        array: np.ndarray = np.load(io.BytesIO(content), allow_pickle=False)
    except (ValueError, EOFError, MemoryError, SyntaxError, OverflowError) as error:
        if "pickle" in str(error) and content.startswith(b"\x93NUMPY"):
            raise ValueError(
                f"{label} holds Python objects, and unpickling them could run code; "
                "save it as an array of numbers"
            ) from None
        raise ValueError(f"{label} is damaged: {error}") from None
    return array


def _columns_in(
    arrays: dict[str, np.ndarray], is_named: bool
) -> tuple[list[StoredColumn], list[str]]:
    found: list[tuple[str, np.ndarray]] = []
    notes = []
    for name, array in arrays.items():
        if array.ndim == 0:
            notes.append(f"Skipped the array {name!r}, which is a single value.")
        elif array.dtype.names and array.ndim == 1:
            found += [(field, array[field]) for field in array.dtype.names]
        elif array.ndim > 2 or array.dtype.names:
            raise ValueError(f"an array has the shape {array.shape}, and not rows and columns")
        elif is_named and array.shape[1:] in ((), (1,)):
            found.append((name, array.reshape(-1)))
        else:
            table = array[:, None] if array.ndim == 1 else array
            names = [name + default[1:] for default in default_names(table.shape[1])]
            found += zip(names, table.T, strict=True)
            whose = f"The columns of the array {name!r}" if is_named else "The array's columns"
            notes.append(f"{whose} have no names, so they are {listed(names)}.")
    return [StoredColumn(name, partial(_with_gaps, values)) for name, values in found], notes


def _with_gaps(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    is_missing = values != values if values.dtype.kind in "fmM" else np.zeros(len(values), bool)
    return values, is_missing


def parquet_columns(content: bytes) -> tuple[list[StoredColumn], list[str]]:
    """The columns of a Parquet file, and notes. A pandas index comes first, as it does in a CSV."""
    try:
        import pyarrow
        import pyarrow.parquet
    except ImportError:
        raise ValueError("reading Parquet needs pyarrow: pip install 'symgp[parquet]'") from None
    try:
        file = pyarrow.parquet.ParquetFile(pyarrow.BufferReader(content))
        schema, about = file.schema_arrow, file.metadata
        pandas = schema.pandas_metadata or {}
    except (pyarrow.ArrowException, OSError, ValueError) as error:
        raise ValueError(f"the file is not Parquet that can be read: {error}") from None
    check_unpacked(about.num_rows * about.num_columns * _BYTES_IN_A_DOUBLE)
    check_unpacked(sum(about.row_group(i).total_byte_size for i in range(about.num_row_groups)))
    # Parquet has no type for categories that are numbers, so pandas lists them beside the data.
    categories = {
        column.get("field_name")
        for column in pandas.get("columns", ())
        if column.get("pandas_type") == "categorical"
    }

    def read(name: str) -> tuple[np.ndarray, np.ndarray]:
        try:
            column = file.read([name], use_threads=False).column(name)
        except (pyarrow.ArrowException, OSError) as error:
            raise ValueError(f"column {name!r} cannot be read: {error}") from None
        if name in categories or pyarrow.types.is_dictionary(column.type):
            raise ValueError(f"column {name!r} is a category, which holds labels; {_LEAVE_OUT}")
        return _from_arrow(column)

    index = [name for name in pandas.get("index_columns", ()) if isinstance(name, str)]
    unnamed = [
        name
        for name in index
        if name.startswith("__index_level_")
        and not pyarrow.types.is_temporal(schema.field(name).type)
    ]
    names = [name for name in schema.names if name not in unnamed]
    names.sort(key=lambda name: name not in index)
    notes = ["Skipped the frame's index, which has no name."] if unnamed else []
    return [StoredColumn(name, partial(read, name)) for name in names], notes


def _from_arrow(column: Any) -> tuple[np.ndarray, np.ndarray]:
    is_missing = column.is_null(nan_is_null=True).to_numpy()
    # Around a null, Arrow would turn whole numbers into doubles.
    present = column.filter(~is_missing)
    given = present.to_numpy()
    if getattr(column.type, "tz", None):
        given = np.array(present.to_pylist(), object)
    values = np.zeros(len(column), given.dtype)
    values[~is_missing] = given
    return values, is_missing


def checked_column(
    name: str, values: np.ndarray, date_order: str | None, place: Callable[[int], str]
) -> tuple[np.ndarray, list[str]]:
    """The column as a table holds it, and notes. `place` names a row in messages."""
    if holds_times(values):
        return values, []
    kind = values.dtype.kind
    if isinstance(values[0], str):
        if is_time(values[0]):
            return read_times(values.tolist(), date_order, place)
        raise ValueError(
            f"column {name!r} holds text, such as {str(values[0])!r:.40}; {_LEAVE_OUT}"
        )
    if isinstance(values[0], Decimal):
        return values if any(map(loses_digits, values)) else values.astype(float), []
    if values.ndim != 1 or kind not in "biuf":
        raise ValueError(f"column {name!r} holds {values[0]!r:.40}, not a number; {_LEAVE_OUT}")
    if kind in "iu" and max(int(values.max()), -int(values.min())) > LARGEST_WHOLE:
        return values.astype(object), []
    with np.errstate(all="ignore"):
        doubles = values.astype(float)
    if (is_lost := ~np.isfinite(doubles) | ((doubles == 0) & (values != 0))).any():
        row = int(is_lost.argmax())
        fault = "is infinite, or too large" if math.isinf(doubles[row]) else "is too small"
        raise ValueError(f"{place(row)}: {values[row]!s} {fault} for a double")
    return doubles, []
