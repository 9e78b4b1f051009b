"""Dates and times as people write them, and as features: a trend, and the cycles that they span.

A column's *notation* is kept with the run: ``time`` is "date", or "clock" for times of day and
durations; ``day_first`` says what 01/02/2024 is, or is None if no cell showed it.
"""

import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from graphgps_dgtat.data.own.numbers import MONTH, UNKNOWN, read_column, tidy
from graphgps_dgtat.data.own.options import TableOptions
from graphgps_dgtat.data.own.table import Table, first, fold

_DAY = 86_400
#: The length of each cycle, in seconds.
CYCLES = {"day": _DAY, "week": 7 * _DAY, "year": 365.2425 * _DAY}

_PER_SECOND = {"us": 1e6, "ns": 1e9}
_GAPS = ("nat", "0000-00-00", "0000-00-00 00:00:00")
_CLOCK = (
    r"(?P<hours>\d+):(?P<minutes>[0-5]\d)(?::(?P<seconds>[0-5]\d(?:\.\d+)?))? ?(?P<half>[ap]m)?"
)
_DURATION = rf"^(?:(?P<days>-?\d+) days?,? \+?)?{_CLOCK}$"
_TIME = r"((t|,? +)\d\d?:\d\d(:\d\d([.,]\d+)?)?( ?[ap]m)?( ?(z|utc|gmt|[-+]\d\d(:?\d\d)?))?)?$"
#: Day and month in either order, then the year. 1.2.10 is rather a version.
_EITHER = r"^(\d\d?)[-/.](\d\d?)[-/.](\d{4}|\d\d)\b"
_DATE = (
    r"^(\d{4}[-/.]\d\d?[-/.]\d\d?|(19|20)\d\d-(0\d|1[012])"
    r"|\d\d?[-/]\d\d?[-/](\d\d)?\d\d|\d\d?\.\d\d?\.\d{4}|\d\d\.\d\d\.\d\d"
    rf"|([a-z]+,? )?(\d\d?(st|nd|rd|th)?[-./ ]+{MONTH}[-./, ]+|{MONTH}\.? \d\d?(st|nd|rd|th)?,? )"
    rf"(\d\d)?\d\d|{MONTH}[-., ]+\d{{4}}){_TIME}"
)


def time_kind(table: Table, name: str, gaps: Sequence[str]) -> str | None:
    """Whether "date" or "clock" fills half of a column, so that its other cells are mistakes."""
    kind = table[name].type
    if pa.types.is_integer(kind) or pa.types.is_floating(kind):
        return None
    # Most columns hold no such cell, which one pattern shows.
    if first(pc.match_substring_regex(table.text(name), r"\d[-/:, ]|\pL[- ]\d|\.\d+\.")) is None:
        return None
    cells = pc.ascii_lower(tidy(table.text(name), (*gaps, *_GAPS))).drop_null()
    for kind, pattern in ("date", _DATE), ("clock", _DURATION):
        if 2 * pc.match_substring_regex(cells, pattern).true_count >= max(1, len(cells)):
            return kind
    return None


def read_times(
    table: Table,
    name: str,
    options: TableOptions,
    hint: str,
    gaps: Sequence[str],
    known: Mapping[str, Any],
) -> tuple[np.ndarray, dict[str, Any]]:
    """Seconds since 1970 in UTC, or since midnight, with NaN for gaps; and the notation.

    Args:
        known: the notation as far as it is known, which is at least its ``time``.
    """
    day_first = known.get("day_first") if options.day_first is None else options.day_first
    cells = tidy(table.text(name), (*gaps, *_GAPS))
    for unit, zone in product(_PER_SECOND, (None, "UTC")) if known["time"] == "date" else ():
        with suppress(pa.ArrowInvalid):  # as programs write them, which spares the patterns
            cells[:100].cast(kind := pa.timestamp(unit, zone))
            ticks = cells.cast(kind).cast(pa.int64()).to_numpy(zero_copy_only=False)
            return ticks / _PER_SECOND[unit], {"time": "date", "day_first": day_first}
    encoded = pc.ascii_lower(cells).fill_null("").dictionary_encode()
    texts, codes = (
        pd.Series(encoded.dictionary.to_pylist(), dtype=object),
        encoded.indices.to_numpy(),
    )
    if known["time"] == "clock":
        seconds, what = _clock_seconds(texts), "a time of day"
    else:
        dates = texts.where(pc.match_substring_regex(encoded.dictionary, _DATE).to_numpy(False), "")
        parts = dates.str.extract(_EITHER).astype(float).dropna()
        if day_first is None and (differ := parts[parts[0] != parts[1]]).size:
            day_first = _day_first(differ, texts)
            if day_first is None:
                raise table.error(
                    int((codes == differ.index[0]).argmax()),
                    f"{texts[differ.index[0]]!r} in column {name!r} could have the day or the "
                    "month first. Set dgtat.table.day_first to true or false.",
                )
        seconds, what = _date_seconds(dates, bool(day_first)), "a date"
        if len(parts) and day_first is not None:
            what += f" with the {'day' if day_first else 'month'} first (dgtat.table.day_first)"
    if (row := first((np.isnan(seconds) & (texts != "").to_numpy())[codes])) is not None:
        written = table.text(name)[row].as_py()[:60]
        raise table.error(row, f"{written!r} in column {name!r} is not {what}. {hint}")
    return seconds[codes], {"time": known["time"], "day_first": day_first}


def times_of(
    table: Table, options: TableOptions, steps: Sequence[Mapping[str, Any]] = ()
) -> np.ndarray | None:
    """The column by which rows are split, of dates or numbers, if ``table`` has it."""
    if not options.time or options.time not in table:
        return None
    name, gaps, hint = fold(options.time), (*UNKNOWN, *options.missing), "It is dgtat.table.time."
    if kind := time_kind(table, name, gaps):
        known = next((step for step in steps if step["name"] == name and "time" in step), {})
        return read_times(table, name, options, hint, gaps, {"time": kind, **known})[0]
    return read_column(table, name, options, hint, gaps)[0]


def _day_first(parts: pd.DataFrame, texts: pd.Series) -> bool | None:
    """A number over 12 is a day, and where points divide a date, the day comes first."""
    days, months = (parts[0] > 12).sum(), (parts[1] > 12).sum()
    if days or months:
        return bool(days >= months)
    return True if texts[parts.index].str.match(r"\d+\.").all() else None


def _date_seconds(dates: pd.Series, day_first: bool) -> np.ndarray:
    """The year is put first and in full, so that pandas has nothing to guess."""

    def in_full(year: str) -> str:
        return year if len(year) == 4 else f"{20 if year < '50' else 19}{year}"

    month, day = (2, 1) if day_first else (1, 2)
    dates = dates.str.replace(_EITHER, lambda m: f"{in_full(m[3])}-{m[month]}-{m[day]}", regex=True)
    short = r"^(\D*\d\d?\D+)(\d\d)(?=$|[ ,])"  # 05-jan-24
    dates = dates.str.replace(short, lambda m: m[1] + in_full(m[2]), regex=True).str.upper()
    swapped = dates.str.match(r"\d{4}[-/.](1[3-9]|[2-9]\d)")  # which pandas would turn round
    seconds = np.full(len(dates), np.nan)
    for format in ("ISO8601", "mixed"):
        left = (np.isnan(seconds) & (dates != "") & ~swapped).to_numpy()
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            parsed = pd.to_datetime(dates[left], format=format, utc=True, errors="coerce")
        seconds[left] = (parsed - pd.Timestamp(0, unit="s", tz="UTC")).dt.total_seconds()
    return seconds


def _clock_seconds(texts: pd.Series) -> np.ndarray:
    parts = texts.str.extract(_DURATION)
    days, hours, minutes, seconds = parts.drop(columns="half").astype(float).to_numpy().T
    hours = np.where(parts.half.isna(), hours, hours % 12 + 12 * (parts.half == "pm"))
    return np.nan_to_num(days) * _DAY + 3600 * hours + 60 * minutes + np.nan_to_num(seconds)


def cycles_of(seconds: np.ndarray, kind: str) -> list[str]:
    """The cycles in which the training rows differ, and of which they span more than one."""
    known = seconds[~np.isnan(seconds)]
    if kind == "clock":
        return ["day"] if known.min() >= 0 and known.max() < _DAY else []
    span = np.ptp(known)
    return [name for name, size in CYCLES.items() if span > size and np.ptp(known % size) > 3600]


def phases(seconds: np.ndarray, cycles: Sequence[str]) -> np.ndarray:
    """``[rows, 2 · cycles]``: the sine and cosine of the position in each, and 0 for gaps."""
    angles = 2 * np.pi * (seconds[:, None] / [CYCLES[name] for name in cycles] % 1)
    return np.nan_to_num(np.hstack([np.sin(angles), np.cos(angles)]))


def written(seconds: float, kind: str) -> str:
    """For a message."""
    return str(
        np.datetime64(int(seconds), "s") if kind == "date" else pd.Timedelta(seconds=seconds)
    )
