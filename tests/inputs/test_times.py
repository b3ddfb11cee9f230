import datetime as dt
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import Workbook

from symgp.inputs.files.time_cells import is_time
from symgp.inputs.table import ReadOptions, table_in
from symgp.inputs.times import TimeScale, has_times, on_scales, time_scales

MOMENTS = [dt.datetime(2024, 3, 1, 9, 30), dt.datetime(2024, 3, 14, 17, 5)]


def read(*cells, separator=";", **options):
    text = "".join(f"{cell}{separator}{row}.5\n" for row, cell in enumerate(cells))
    return table_in(io.BytesIO(f"t{separator}y\n{text}".encode()), ReadOptions(**options))


def numbers(values):
    scales = time_scales({"t": values})
    return on_scales({"t": values}, scales)["t"].tolist(), str(scales[0])


@pytest.mark.parametrize(
    "form",
    [
        "%Y-%m-%dT%H:%M:%S.%f",
        "%Y/%m/%d %H:%M",
        "%d/%m/%Y %H:%M",
        "%m/%d/%Y %I:%M:%S %p",
        "%d.%m.%Y %H:%M",
        "%d-%b-%y %H:%M",
        '"%B %d, %Y %H:%M"',
    ],
)
@pytest.mark.parametrize("separator", ",;\t")
def test_dates_as_people_write_them(form, separator):
    table = read(*(moment.strftime(form) for moment in MOMENTS), separator=separator)
    assert (table["t"].tolist(), table["y"].tolist()) == (MOMENTS, [0.5, 1.5])


@pytest.mark.parametrize("header", ["t\n", ""])
@pytest.mark.parametrize("form", ["%Y-%m-%d %H:%M", "%b %d, %Y %H:%M"])
def test_a_single_column_of_dates(header, form):
    text = header + "\n".join(moment.strftime(form) for moment in MOMENTS)
    (column,) = table_in(io.BytesIO(text.encode()), ReadOptions()).values()
    assert column.tolist() == MOMENTS


@pytest.mark.parametrize("cell", ["1.234.567", "03/07", "2019/2020", "3:1", "May", "-", "1-2", ""])
def test_what_is_no_time(cell):
    assert not is_time(cell)


def test_the_order_of_day_and_month_is_not_guessed():
    with pytest.raises(ValueError, match=r"line 3.* 1 February 2024 \(.*dmy\) or 2 January 2024"):
        read("01/01/2024", "01/02/2024")
    for order, day in {"dmy": "2024-02-01", "mdy": "2024-01-02"}.items():
        assert read("01/02/2024", date_order=order)["t"][0] == np.datetime64(day)
    with pytest.raises(ValueError, match=r"13 February 2024 .* or 24 February 2013"):
        read("13/02/24")


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (("13/01/2024", "01/13/2024"), "line 3, column 't': '01/13/2024' is not a date in any"),
        (("2024-02-28", "2024-02-30"), "line 3, column 't': '2024-02-30' is not a date"),
        (("2024-02-28", "45351"), "'45351' is not a date, as '2024-02-28' above is"),
        (("2024-02-28", "12:00"), "'12:00' is not a date"),
        (("2024-02-28", ""), "line 3, column 't': the value is missing"),
        (("2024-02-28 25:00",), "no valid time of day"),
        (("2024-02-28 12:00 CST",), "time zone 'CST' has no one meaning"),
        (("2024-02-28 12:00Z", "2024-02-29 12:00"), "only one of .* has a time zone"),
    ],
)
def test_faulty_dates(cells, cause):
    with pytest.raises(ValueError, match=cause):
        read(*cells)


def test_offsets_from_utc_count():
    table = read("2024-03-31T01:00+01:00", "2024-03-31 03:00 +0200", "2024-03-30 21:00-05")
    assert numbers(table["t"]) == ([0, 1, 2], "t is the time in hours since 2024-03-31 UTC.")


@pytest.mark.parametrize(
    ("cells", "seconds", "remark"),
    [
        (("0:00:05", "26:00:00", "-0:00:01"), [5, 93_600, -1], ""),
        (("1 day, 0:00:01", "-1 days +23:59:59", "2 days"), [86_401, -1, 172_800], ""),
        (("12:30 AM", "1:00 pm"), [1800, 46_800], ""),
        (("1:30", "2:00"), [5400, 7200], "as hours and minutes"),
        (("1:30", "2:00.5"), [90, 120.5], "as minutes and seconds"),
        (("23:59:00", "00:01:00"), [86_340, 60], "pass midnight"),
    ],
)
def test_durations(cells, seconds, remark):
    table = read(*cells)
    assert (table["t"] / np.timedelta64(1, "s")).tolist() == seconds
    assert remark in table.notes[0] if remark else not table.notes


def test_times_in_a_workbook():
    book, file = Workbook(), io.BytesIO()
    book.active.append(["t", "took", "at"])
    book.active.append([dt.date(2024, 3, 1), dt.timedelta(hours=26), dt.time(9, 30)])
    book.active.append([MOMENTS[1], dt.timedelta(seconds=90), dt.time(10)])
    book.save(file)
    assert [c.tolist() for c in table_in(io.BytesIO(file.getvalue()), ReadOptions()).values()] == [
        [dt.datetime(2024, 3, 1), MOMENTS[1]],
        [dt.timedelta(hours=26), dt.timedelta(seconds=90)],
        [dt.timedelta(hours=9.5), dt.timedelta(hours=10)],
    ]


def zoned_columns():
    """Three midnights in Prague, where the second day had only 23 hours."""
    days = pd.date_range("2024-03-30", periods=3, tz="Europe/Prague")
    yield from (days, pd.Series(days), list(days), days.to_pydatetime())
    polars, arrow = pytest.importorskip("polars"), pytest.importorskip("pyarrow")
    yield from (arrow.chunked_array([arrow.array(days)]), polars.Series(arrow.array(days)))
    yield pd.Series(days).convert_dtypes(dtype_backend="pyarrow")


def test_every_library_keeps_its_time_zone():
    for column in zoned_columns():
        assert numbers(column) == (
            [0, 24, 47],
            "t is the time in hours since 2024-03-29 23:00 UTC.",
        )


@pytest.mark.parametrize(
    ("values", "expected", "meaning"),
    [
        (np.array(["1500-02", "1500-01"], "M8[M]"), [31, 0], "the time in days since 1500-01-01"),
        ([dt.date(2024, 3, 1), dt.date(2024, 3, 8)], [0, 7], "the time in days since 2024-03-01"),
        (pd.period_range("2024-02", periods=2, freq="M"), [0, 29], "in days since 2024-02-01"),
        (np.array([2**60, 2**60 + 1], "M8[ns]"), [976, 977], "in nanoseconds since 2006-07-14"),
        (pd.to_timedelta([10, 300], "s"), [10, 300], "a duration in seconds"),
        ([dt.timedelta(days=9, seconds=1)], [9 + 1 / 86_400], "a duration in days"),
        (np.array([1, 25], "m8[ms]"), [1, 25], "a duration in milliseconds"),
    ],
)
def test_the_origin_and_the_unit(values, expected, meaning):
    found, statement = numbers(values)
    assert found == pytest.approx(expected, rel=1e-15)
    assert meaning in statement


@given(st.lists(st.datetimes(), min_size=1, max_size=4), st.datetimes())
def test_numbers_are_the_time_since_the_origin(fitted, new):
    (scale,) = time_scales({"t": fitted})
    origin = dt.datetime.fromisoformat(scale.origin)
    unit = dt.timedelta(**{scale.unit: 1})
    assert origin == min(fitted)
    assert scale.numbers([new])[0] == pytest.approx((new - origin) / unit, rel=1e-9)


def test_dates_share_an_origin():
    start, end = np.array([["2024-03-01", "2024-03-02"], ["2024-03-05", "2024-03-09"]], "M8[D]")
    columns = {"start": start, "end": end}
    assert on_scales(columns, time_scales(columns))["end"].tolist() == [4, 8]


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        ({"t": np.array(["2024-03-01", "NaT"], "M8[D]")}, "missing value .* in row 1"),
        ({"t": [MOMENTS[0], None]}, "missing value .* in row 1"),
        ({"t": [MOMENTS[0], 3]}, "has 3 in row 1"),
        ({"t": [MOMENTS[0], MOMENTS[1].replace(tzinfo=dt.UTC)]}, "mixes dates without"),
        ({"t": MOMENTS, "u": pd.DatetimeIndex(MOMENTS, tz="UTC")}, "'u' has a time zone"),
        ({"t": np.array([1, 2], "m8[M]")}, "convert it to plain numbers"),
    ],
)
def test_faulty_columns(columns, cause):
    with pytest.raises(ValueError, match=cause):
        time_scales(columns)


@pytest.mark.parametrize("given", [[1.0], pd.DatetimeIndex(MOMENTS, tz="UTC"), [dt.timedelta(1)]])
def test_a_scale_takes_only_its_own_kind(given):
    with pytest.raises(ValueError, match="'t' held dates without a time zone when"):
        TimeScale("t", "days", "2024-03-01").numbers(given)


def test_which_tables_have_times():
    days = np.array(MOMENTS, "M8[ns]")
    for table in ({"t": days}, pd.DataFrame(days), days[:, None], [[1, MOMENTS[0]]]):
        assert has_times(table)
    for table in ({"t": [1], "u": 3}, np.ones((2, 2)), [[1, "a"]], [], None, "2024-03-01"):
        assert not has_times(table)
