"""Columns of dates and durations as numbers: the time since an origin, in a unit."""

from __future__ import annotations

import datetime
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from symgp.inputs.categories import is_category
from symgp.inputs.validation import check_names, column_labels, default_names, is_quantity

_BILLION = 10**9
_NANOSECONDS_IN = {
    "days": 86_400 * _BILLION,
    "hours": 3_600 * _BILLION,
    "minutes": 60 * _BILLION,
    "seconds": _BILLION,
    "milliseconds": 10**6,
    "microseconds": 10**3,
    "nanoseconds": 1,
}
# Whole numbers are worth a small unit only while they stay easy to read: a day has 86,400 seconds.
_LARGEST_COUNT = 100_000
# Otherwise the unit is the largest that the data spans a few times.
_LEAST_SPAN = 3
_TIME_TYPES = (datetime.date, datetime.time, datetime.timedelta, np.datetime64, np.timedelta64)
_DURATIONS, _LOCAL, _ZONED = "durations", "dates without a time zone", "dates with a time zone"

# A plain number would be in a unit that the user has not seen yet.
_NEEDS_DURATION = (
    "column {!r} holds times, so give its uncertainty as a duration, "
    "such as numpy.timedelta64(30, 's') or on the command line 0:00:30"
)


class _Instants(NamedTuple):
    """Instants are a column's whole seconds since 1970 or since zero, and nanoseconds past them."""

    kind: str
    seconds: np.ndarray
    nanoseconds: np.ndarray

    def since(self, origin: np.datetime64 | None) -> np.ndarray:
        """Nanoseconds, as doubles. Subtracting first keeps every digit of nearby dates."""
        seconds, nanoseconds = self.seconds, self.nanoseconds
        if origin is not None:
            start = _split(np.array([origin]), self.kind)
            seconds, nanoseconds = seconds - start.seconds, nanoseconds - start.nanoseconds
        return seconds * float(_BILLION) + nanoseconds

    def earliest(self) -> np.datetime64:
        """The first date, to the microsecond, since nanoseconds reach only from 1678 to 2262."""
        second = self.seconds.min()
        past = self.nanoseconds[self.seconds == second].min() // 1000
        return np.datetime64(int(second), "s") + np.timedelta64(int(past), "us")


@dataclass(frozen=True)
class TimeScale:
    """A time scale says what the numbers mean that stand for a `column` of dates or durations.

    They count the `unit` since the `origin`, which is an ISO date, or None for durations. With
    `is_utc` the dates had time zones, and the origin is in UTC.

    >>> print(TimeScale("date", "days", "2024-03-01"))
    date is the time in days since 2024-03-01.
    """

    column: str
    unit: str
    origin: str | None = None
    is_utc: bool = False

    def numbers(self, values: Any) -> np.ndarray:
        """The dates or durations on this scale, with NaN for those that are missing."""
        kind = _DURATIONS if self.origin is None else _ZONED if self.is_utc else _LOCAL
        instants = _instants(values, self.column)
        if instants is None or instants.kind != kind:
            raise ValueError(
                f"column {self.column!r} held {kind} when the model was fitted, but now holds "
                f"{'numbers or text' if instants is None else instants.kind}; give it as {kind}"
            )
        origin = None if self.origin is None else np.datetime64(self.origin)
        return instants.since(origin) / _NANOSECONDS_IN[self.unit]

    def uncertainty(self, error: Any) -> Any:
        """A duration, or one for each row, in this unit."""
        is_single = _is_time(error)
        instants = _instants([error] if is_single else error, self.column)
        if instants is None or instants.kind != _DURATIONS:
            raise ValueError(_NEEDS_DURATION.format(self.column))
        numbers = instants.since(None) / _NANOSECONDS_IN[self.unit]
        return numbers[0] if is_single else numbers

    def __str__(self) -> str:
        if self.origin is None:
            return f"{self.column} is a duration in {self.unit}."
        zone = " UTC" if self.is_utc else ""
        origin = self.origin.replace("T", " ")
        return f"{self.column} is the time in {self.unit} since {origin}{zone}."


def time_scales(columns: Mapping[str, Any]) -> tuple[TimeScale, ...]:
    """A scale for each column of dates or durations.

    Dates share one unit and one origin, the earliest of them, so that they can be subtracted.

    >>> time_scales({"t": np.array([0, 90, 180], "m8[m]"), "x": [1, 2, 3]})
    (TimeScale(column='t', unit='minutes', origin=None, is_utc=False),)
    """
    found = {name: _instants(values, name) for name, values in columns.items()}
    times = {name: instants for name, instants in found.items() if instants is not None}
    dates = {name: instants for name, instants in times.items() if instants.kind != _DURATIONS}
    if len(kinds := {instants.kind: name for name, instants in dates.items()}) > 1:
        raise ValueError(
            f"column {kinds[_ZONED]!r} has a time zone and column {kinds[_LOCAL]!r} has none; "
            "give one to both, or to neither"
        )
    scales = {
        name: TimeScale(name, _unit_for(instants.since(None)))
        for name, instants in times.items()
        if name not in dates
    }
    if dates:
        origin = min(instants.earliest() for instants in dates.values())
        unit = _unit_for(np.concatenate([instants.since(origin) for instants in dates.values()]))
        text = str(np.datetime_as_string(origin, unit="auto"))
        scales |= {name: TimeScale(name, unit, text, _ZONED in kinds) for name in dates}
    return tuple(scales[name] for name in times)


def on_scales(columns: Mapping[str, Any], scales: Sequence[TimeScale]) -> dict[str, Any]:
    """The columns, with numbers in place of those that have a scale."""
    converted = {s.column: s.numbers(columns[s.column]) for s in scales if s.column in columns}
    return {**columns, **converted}


def with_times_counted(data: Any) -> tuple[Any, tuple[TimeScale, ...]]:
    """A table to fit with numbers in place of its times, and their scales."""
    if not has_times(data):
        return data, ()
    columns = columns_of(data)
    scales = time_scales(columns)
    return on_scales(columns, scales), scales


def errors_on_scales(errors: Any, scales: Sequence[TimeScale]) -> Any:
    """The inputs' uncertainties, with numbers in place of the durations for columns of times."""
    if errors is None or not scales:
        return errors
    if column_labels(errors) is None:
        raise ValueError(_NEEDS_DURATION.format(scales[0].column) + ", under its name")
    given = columns_of(errors)
    return given | {s.column: s.uncertainty(given[s.column]) for s in scales if s.column in given}


def columns_of(data: Any) -> dict[str, Any]:
    """A table's columns by name, each with its own type. Those without names are x0, x1, ..."""
    if (labels := column_labels(data)) is not None:
        check_names(list(map(str, labels)))
        return {str(label): data[label] for label in labels}
    if hasattr(data, "columns"):
        given = [data[label] for label in data.columns]
    else:
        table = data if isinstance(data, np.ndarray) else np.array(data, dtype=object)
        given = list(table.T) if table.ndim == 2 else []
    return dict(zip(default_names(len(given)), given, strict=True))


def has_times(data: Any) -> bool:
    """Whether some column of a table holds dates or durations. It looks at few values."""
    if column_labels(data) is not None or hasattr(data, "columns"):
        return any(map(holds_times, columns_of(data).values()))
    if isinstance(data, np.ndarray) and data.dtype.kind != "O":
        return data.ndim == 2 and data.dtype.kind in "mM"
    is_table = isinstance(data, list | tuple) or (isinstance(data, np.ndarray) and data.ndim == 2)
    row = data[0] if is_table and len(data) else None
    return (
        isinstance(row, list | tuple | np.ndarray) and np.iterable(row) and any(map(_is_time, row))
    )


def holds_times(values: Any) -> bool:
    """Whether a column holds dates or durations, going by its type or else its first value."""
    kind = getattr(getattr(values, "dtype", None), "kind", "O")
    if kind != "O":
        return kind in "mM"
    if is_category(values) or is_quantity(values):
        return False
    if not (isinstance(values, Collection) or hasattr(values, "__array__")):
        return False
    items = values if isinstance(values, list | tuple) else np.asarray(values).flat
    return _is_time(next((item for item in items if item is not None), None))


def _is_time(item: Any) -> bool:
    return isinstance(item, _TIME_TYPES) or type(item).__name__ == "Period"


def _instants(values: Any, name: str) -> _Instants | None:
    """The column's dates or durations, none of them missing; None if it holds other things."""
    if not holds_times(values):
        return None
    # pandas, polars and Arrow keep the zone in the column's type, and the values in UTC.
    dtype: Any = getattr(values, "dtype", getattr(values, "type", None))
    is_zoned = (getattr(dtype, "tz", None) or getattr(dtype, "time_zone", None)) is not None
    is_pandas = is_zoned and hasattr(dtype, "kind")
    array = np.asarray(values, f"M8[{dtype.unit}]" if is_pandas else None)
    array = array[:, 0] if array.shape[1:] == (1,) else array
    if array.ndim != 1 or not len(array):
        raise ValueError(
            f"column {name!r} must be one time for each row, but its shape is {array.shape}"
        )
    if array.dtype.kind == "O":
        array, is_zoned = _from_objects(array, name)
    is_masked = np.ma.getmaskarray(values).reshape(-1) if np.ma.isMaskedArray(values) else False
    if (missing := np.isnat(array) | is_masked).any():
        raise ValueError(f"column {name!r} has a missing value (NaT) in row {missing.argmax()}")
    if array.dtype.kind == "M":
        return _split(array, _ZONED if is_zoned else _LOCAL)
    if np.datetime_data(array.dtype)[0] in ("Y", "M", "generic", "ps", "fs", "as"):
        raise ValueError(
            f"column {name!r} is of the type {array.dtype}, which is no whole number of "
            "nanoseconds; convert it to plain numbers"
        )
    return _split(array, _DURATIONS)


def _split(array: np.ndarray, kind: str) -> _Instants:
    seconds = array.astype(f"{array.dtype.kind}8[s]")
    past = (array - seconds).astype("m8[ns]")
    return _Instants(kind, seconds.astype(np.int64), past.astype(np.int64))


def _from_objects(items: np.ndarray, name: str) -> tuple[np.ndarray, bool]:
    """Python's or pandas' objects as an array of NumPy's, and whether they have time zones."""
    values, kinds = [], {}
    for row, item in enumerate(items):
        if item is None or type(item).__name__ == "NAType" or item != item:
            raise ValueError(f"column {name!r} has a missing value (NaT) in row {row}")
        if not _is_time(item) or (isinstance(item, datetime.time) and item.tzinfo):
            raise ValueError(f"column {name!r} has {item!r:.60} in row {row}, among times")
        value, kind = _from_object(item)
        kinds[kind] = row
        if len(kinds) > 1:
            raise ValueError(f"column {name!r} mixes {' and '.join(kinds)}, from row {row}")
        values.append(value)
    return np.array(values), _ZONED in kinds


def _from_object(item: Any) -> tuple[Any, str]:
    item = getattr(item, "start_time", item)  # A pandas Period stands for its start.
    if isinstance(item, datetime.time):
        item = datetime.datetime.combine(datetime.date.min, item) - datetime.datetime.min
    if isinstance(item, datetime.timedelta | np.timedelta64):
        return item.to_numpy() if hasattr(item, "to_numpy") else np.timedelta64(item), _DURATIONS
    is_zoned = getattr(item, "tzinfo", None) is not None
    if is_zoned:
        item = item.astimezone(datetime.UTC).replace(tzinfo=None)
    value = item.to_numpy() if hasattr(item, "to_numpy") else np.datetime64(item)
    return value, _ZONED if is_zoned else _LOCAL


def _unit_for(nanoseconds: np.ndarray) -> str:
    """The largest unit in which the times are short whole numbers, or else span a few units."""
    span = np.abs(nanoseconds).max()
    for unit, length in _NANOSECONDS_IN.items():
        is_short = length >= _BILLION and span <= _LARGEST_COUNT * length
        if is_short and not (nanoseconds % length).any():
            return unit
    spanned = (unit for unit, length in _NANOSECONDS_IN.items() if span >= _LEAST_SPAN * length)
    return next(spanned, "nanoseconds")
