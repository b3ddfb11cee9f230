"""How the cells of a table spell dates, times of day and durations."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import date, datetime, timedelta, timezone
from itertools import pairwise

import numpy as np

DATE_ORDERS = ("dmy", "mdy", "ymd")
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}"
_GAP = r"(?:[-/. ]|[.,] )"
# Only these years, since 1/1000 and 3/2500 are fractions.
_YEAR, _MONTH_NUMBER = r"(?:1[89]|2[01])[0-9]{2}", r"(?:0?[1-9]|1[0-2])"
_DAY = (
    r"[0-9]{4}(?P<mark>[-/.])[0-9]{1,2}(?P=mark)[0-9]{1,2}"
    r"|[0-9]{1,2}(?P<gap>[-/.]|\. )[0-9]{1,2}(?P=gap)(?:[0-9]{4}|[0-9]{2})"
    rf"|(?:[0-9]{{1,2}}{_GAP}{_MONTH}|{_MONTH}{_GAP}[0-9]{{1,2}}){_GAP}(?:[0-9]{{4}}|[0-9]{{2}})"
    rf"|[12][0-9]{{3}}-(?:0[1-9]|1[0-2])|{_MONTH}{_GAP}[0-9]{{4}}"
    rf"|{_MONTH_NUMBER}[-/]{_YEAR}|{_YEAR}/{_MONTH_NUMBER}"
)
_CLOCK = (
    r"(?P<first>[0-9]{1,6}):(?P<second>[0-5][0-9])(?::(?P<third>[0-5][0-9]))?"
    r"(?:[.,](?P<fraction>[0-9]{1,12}))?(?:\s?(?P<half>[ap])\.?m\.?)?"
)
_ZONE = r"(?:utc|gmt)?[-+][0-9]{1,2}(?::?[0-5][0-9])?|[a-z]{1,5}"
_DATE = re.compile(rf"(?P<day>{_DAY})(?:(?:T|,? +){_CLOCK} ?(?P<zone>{_ZONE})?)?", re.I)
# Python writes "1 day, 2:00:00", and pandas "1 days 02:00:00" or "-1 days +23:00:00".
_DURATION = re.compile(
    rf"(?=.)(?:(?P<days>-?[0-9]{{1,6}}) days?,? ?\+?|(?P<minus>-)(?=.))?(?:{_CLOCK})?", re.I
)
_OFFSET = re.compile(r"(?:utc|gmt|z)?(?:([-+])([0-9]{1,2}):?([0-9]{2})?)?", re.I)
_MICROSECOND_DIGITS = 6
_HALF_DAY = timedelta(hours=12)


def is_time(cell: str) -> bool:
    """Whether the cell has the form of a date, a time of day or a duration.

    >>> [is_time(cell) for cell in ("2024-03-01", "1 Mar 2024 9:30", "25:00:00", "1.234.567")]
    [True, True, True, False]
    """
    return bool(_DATE.fullmatch(cell) or _DURATION.fullmatch(cell))


def read_times(
    cells: Sequence[str], order: str | None, place: Callable[[int], str]
) -> tuple[np.ndarray, list[str]]:
    """A column of such cells, and notes on what was assumed. `place` names a row in messages.

    It holds `timedelta64` or `datetime64` values, or `datetime` objects if there are time zones.
    """
    are_dates = bool(_DATE.fullmatch(cells[0]))
    pattern, matches = _DATE if are_dates else _DURATION, []
    for row, cell in enumerate(cells):
        if (match := pattern.fullmatch(cell)) is None:
            kind = "a date" if are_dates else "a duration or a time of day"
            raise ValueError(f"{place(row)}: {cell!r:.60} is not {kind}, as {cells[0]!r} above is")
        matches.append(match)
    values, notes = _dates(matches, order, place) if are_dates else _durations(matches, place)
    if any((match["fraction"] or "")[_MICROSECOND_DIGITS:].strip("0") for match in matches):
        notes.append(f"From {place(0)}: times were cut to microseconds.")
    return values, notes


def _durations(
    matches: list[re.Match[str]], place: Callable[[int], str]
) -> tuple[np.ndarray, list[str]]:
    values, notes = [], []
    # Only a stopwatch writes a fraction after two fields, as in 1:23.4.
    are_minutes = any(match["fraction"] and not match["third"] for match in matches)
    for row, match in enumerate(matches):
        try:
            clock = _clock(match, are_minutes)
        except ValueError as error:
            raise ValueError(f"{place(row)}: {error}") from None
        values.append(timedelta(int(match["days"] or 0)) + (-clock if match["minus"] else clock))
    if short := next((m for m in matches if m["first"] and not (m["third"] or m["half"])), None):
        fields = "minutes and seconds" if are_minutes else "hours and minutes"
        notes.append(f"From {place(0)}: read cells such as {short[0]!r} as {fields}.")
    falls = [row for row, (a, b) in enumerate(pairwise(values), 1) if b < a]
    are_times_of_day = max(values) < timedelta(days=1)
    if falls and are_times_of_day and all(values[r - 1] - values[r] > _HALF_DAY for r in falls):
        notes.append(
            f"At {place(falls[0])}: the time seems to pass midnight, but was read as earlier "
            "on the same day; put the date in the same cell if it is later."
        )
    return np.array(values, "m8[us]"), notes


def _clock(match: re.Match[str], are_minutes: bool = False) -> timedelta:
    """The time since midnight, or the duration, that the fields between colons give."""
    if not match["first"]:
        return timedelta()
    hours, minutes, seconds = int(match["first"]), int(match["second"]), int(match["third"] or 0)
    if match["half"]:
        if not 1 <= hours <= 12:
            raise ValueError(f"{match[0]!r} is not a time of day")
        hours = hours % 12 + (12 if match["half"].lower() == "p" else 0)
    elif are_minutes and not match["third"]:
        hours, minutes, seconds = 0, hours, minutes
    fraction = (match["fraction"] or "")[:_MICROSECOND_DIGITS].ljust(_MICROSECOND_DIGITS, "0")
    return timedelta(0, 3600 * hours + 60 * minutes + seconds, int(fraction))


def _dates(
    matches: list[re.Match[str]], order: str | None, place: Callable[[int], str]
) -> tuple[np.ndarray, list[str]]:
    first_rows: dict[str, int] = {}
    for row, match in enumerate(matches):
        first_rows.setdefault(match["day"], row)
    days = _days(list(first_rows), order, lambda text: place(first_rows[text]))
    values, notes = [], []
    for row, match in enumerate(matches):
        try:
            if bool(match["zone"]) != bool(matches[0]["zone"]):
                raise ValueError(
                    f"only one of {match[0]!r} and {matches[0][0]!r} above has a time zone; "
                    "give one to every date, or to none"
                )
            values.append(_moment(days[match["day"]], match))
        except (ValueError, OverflowError) as error:
            raise ValueError(f"{place(row)}: {error}") from None
    if short := next((text for text in days if not re.search("[0-9]{4}", text)), None):
        notes.append(f"At {place(first_rows[short])}: read {short!r} as {days[short].date()}.")
    if month := next((text for text in days if re.fullmatch("[0-9]+/[0-9]+", text)), None):
        notes.append(
            f"At {place(first_rows[month])}: read {month!r} as {days[month]:%B %Y}; "
            "write decimals if the column holds fractions."
        )
    return np.array(values, object if matches[0]["zone"] else "M8[us]"), notes


def _moment(day: datetime, match: re.Match[str]) -> datetime:
    clock = _clock(match)
    if clock > timedelta(days=1) or (match["fraction"] and not match["third"]):
        raise ValueError(f"{match[0]!r} has no valid time of day")
    if not match["zone"]:
        return day + clock
    if (offset := _OFFSET.fullmatch(match["zone"])) is None:
        raise ValueError(
            f"the time zone {match['zone']!r} has no one meaning; "
            "write its offset from UTC, as in +01:00"
        )
    ahead = timedelta(hours=int(offset[2] or 0), minutes=int(offset[3] or 0))
    return (day + clock).replace(tzinfo=timezone(-ahead if offset[1] == "-" else ahead))


def _days(texts: list[str], order: str | None, place: Callable[[str], str]) -> dict[str, datetime]:
    """Each text as a day, under the one order of day, month and year that suits them all."""
    readings: dict[str, dict[str, datetime]] = {}
    for each in [order] if order else DATE_ORDERS:
        readings[each] = days = {}
        with suppress(ValueError):
            for text in texts:
                days[text] = _day(text, each)
    whole = {each: days for each, days in readings.items() if len(days) == len(texts)}
    if not whole:
        text = texts[max(map(len, readings.values()))]
        how = f"in the order {order}" if order else "in any order that suits the dates above it"
        raise ValueError(f"{place(text)}: {text!r} is not a date {how}")
    if len(whole) > 1:
        for text in texts:
            meanings = {days[text].date(): each for each, days in reversed(whole.items())}
            if len(meanings) > 1:
                choices = [f"{_in_words(d)} (--date-order {o})" for d, o in meanings.items()]
                raise ValueError(f"{place(text)}: {text!r} could be {' or '.join(choices[::-1])}")
    return next(iter(whole.values()))


def _day(text: str, order: str) -> datetime:
    """The day that the text means in that order. A long year or a month's name overrules it."""
    fields = re.split(r"[-/., ]+", text)
    if len(fields) == 2:
        order = "ym" if fields[0].isdigit() and len(fields[0]) == 4 else "my"
    elif fields[0].isalpha():
        order = "mdy"
    elif len(fields[0]) == 4:
        order = "ymd"
    elif fields[1].isalpha():
        order = "dmy"
    elif order == "ymd" and len(fields[2]) == 4:
        raise ValueError("the year is not first")
    codes = []
    for part, field in zip(order, fields, strict=True):
        if field.isalpha():
            codes.append("%b" if len(field) == 3 else "%B")
        else:
            codes.append("%Y" if len(field) == 4 else f"%{part}")
    return datetime.strptime(" ".join(fields), " ".join(codes))


def _in_words(day: date) -> str:
    return f"{day.day} {day:%B} {day.year}"
