"""A table's column of times, as loggers and spreadsheets write them."""

import re
import warnings
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from rltoolkit.core.arrays import Floats
from rltoolkit.files import tables, time_headings
from rltoolkit.files.tables import Table

if TYPE_CHECKING:
    import pandas as pd

# This many of the first cells tell how a column is written.
_SAMPLE_CELLS = 20
_MINUTE = 60
_HOUR = 3600
_DAY = 86400

# Unix times from 2001 to 2065. A thousand times as much counts milliseconds, and so on.
_EPOCH_SECONDS = (1e9, 3e9)
# By their number of digits. A counter soon has a value, such as a 60th minute, that none of them can read.
_COMPACT_LAYOUTS = {
    6: ["%H%M%S"],
    8: ["%Y%m%d"],
    12: ["%Y%m%d%H%M", "%y%m%d%H%M%S"],
    14: ["%Y%m%d%H%M%S"],
    17: ["%Y%m%d%H%M%S%f"],
}
# So it takes this many rows to tell the two apart, unless the digits start as a year does.
_FEWEST_COMPACT = 100

# Hours ahead of UTC. Only differences matter, so a name that is not here does no harm unless the log changes it.
_ZONES = {"ACST": 9.5, "ACDT": 10.5, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13, "EET": 2, "EEST": 3, "WEST": 1}
_ZONES |= {"BST": 1, "CET": 1, "CEST": 2, "MEZ": 1, "MESZ": 2, "AST": -4, "ADT": -3, "EST": -5, "EDT": -4, "CST": -6}
_ZONES |= {"CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7, "AKST": -9, "AKDT": -8}
_ZONE_NAME = re.compile(
    r" ?[(\[]?(?<![A-Za-z])(UTC|ME[S]?Z|MSK|(?!OCT|SAT|SEPT)[A-Z]{2,3}T|[A-Z][a-z]+/[\w/]+)\b[)\]]?"
)
_OFFSET = re.compile(r":\d\d(\.\d+)? ?(Z|[+-]\d\d?:?(\d\d)?)$")
# Clocks change on a Sunday in one of these months, before this hour.
_SUNDAY = 6
_CHANGE_MONTHS = (3, 4, 9, 10, 11)
_CHANGE_BEFORE = 5

_CLOCK = re.compile(
    r"-?(\d+( ?d(ays?)?,? *|\.))?\d+(:\d\d?){1,3}([.,:]\d+)?( ?[ap]m)?(?-i: ?Z| [A-Z]{3,4})?", re.IGNORECASE
)
_DURATION = re.compile(r"P[\dT][\dTDHMS.]+|(\d+(\.\d+)? ?(days?|d|h|min|ms|m|sec|s) ?)+")
_DATE = re.compile(r"(\d{1,4}[-/. ]\w{1,9}[-/. ]\d{2,4}|(19|20)\d{6})([ T]00:00(:00(\.0+)?)?)?")
_DAY_OR_MONTH = r"(mon|tue|wed|thu|fri|sat|sun|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[.,]* +"
_STAMP = re.compile(
    rf"({_DAY_OR_MONTH})*(-?(?=\d).*\d:\d|\d{{1,4}}(?P<mark>[-/.])\w{{1,9}}(?P=mark)\d\d|\d{{8}}[T_ -]\d{{4}}).*",
    re.IGNORECASE,
)
# Each is rewritten as pandas reads it: a decimal comma, a colon before milliseconds, and days before the hours.
_CLOCK_SPELLINGS = {
    r"(?<=\d),(?=\d)|:(?=\d{3}$)": ".",
    r"^(\d+)(?: ?d(?:ays?)?,? *|[.:](?=\d+:\d+:))": r"\1 days ",
    r" ?Z$| [A-Z]{3,4}$": "",
}


def seconds(table: Table, column: int, strict: bool = True) -> Floats:
    """A column's times in seconds, with NaN where one is missing. Numbers of no known unit stay as they are.

    A date and a time of day in two columns are read together, whichever is asked for. A stamp that cannot be read is
    refused if `strict`, and is otherwise missing.
    """
    if not is_stamped(table, column):
        return _from_numbers(table, column)
    words = _with_other_half(table, column)
    times = _from_stamps(words, table.label(column))
    for row in np.flatnonzero(np.isnan(times)).tolist():
        cell = table.columns[column][row].strip()
        if strict and cell.casefold() not in tables.MISSING:
            raise table.error(row, column, f"expected a time, not {cell!r}.")
    return times


def is_stamped(table: Table, column: int) -> bool:
    """Whether a column holds dates or clock times, as opposed to plain numbers or words."""
    return _mostly(_STAMP, table.columns[column]) or _mostly(_DURATION, table.columns[column])


def is_stamp(word: str) -> bool:
    return bool(_STAMP.fullmatch(word) or _DURATION.fullmatch(word))


def _mostly(pattern: re.Pattern[str], cells: Sequence[str]) -> bool:
    """Whether most of the first cells that are not missing match the pattern."""
    sample = [cell.strip() for cell in cells[:_SAMPLE_CELLS] if cell.strip().casefold() not in tables.MISSING]
    return bool(sample) and 2 * sum(bool(pattern.fullmatch(cell)) for cell in sample) >= len(sample)


def _with_other_half(table: Table, column: int) -> list[str]:
    """A column's cells, joined with those of the column beside it if one has dates and the other times of day."""
    for date, clock in ((column, column + 1), (column - 1, column), (column, column - 1), (column + 1, column)):
        if min(date, clock) < 0 or max(date, clock) >= len(table.header):
            continue
        sample = [cell.strip() for cell in table.columns[date][:_SAMPLE_CELLS]]
        if not all(map(_DATE.fullmatch, sample)) or not _mostly(_CLOCK, table.columns[clock]):
            continue
        days = {cell: re.sub(r"[ T]00:00.*", "", cell) for cell in set(table.words(date))}
        return [f"{days[day]} {time}" for day, time in zip(table.words(date), table.words(clock), strict=True)]
    return table.words(column)


def _from_numbers(table: Table, column: int) -> Floats:
    values = table.numbers(column, blank=np.nan)
    known = values[np.isfinite(values)]
    if not len(known):
        return values
    compact = _from_digits(table, column, len(known))
    if compact is not None:
        return compact
    low, high = _EPOCH_SECONDS
    epoch_units = [unit for unit in (1, 1e-3, 1e-6, 1e-9) if low < unit * np.median(known) < high]
    unit = time_headings.unit(table.label(column)) or next(iter(epoch_units), 1)
    if epoch_units:
        values = values - known.min()  # Scaled as they are, they would lose their last digits.
    return values * unit


def _from_digits(table: Table, column: int, count: int) -> Floats | None:
    """Times such as 20240309220000, or None unless a column's `count` numbers are all written so."""
    first = table.columns[column][0].strip().partition(".")[0]
    starts_as_year = len(first) > len("HHMMSS") and first.startswith(("19", "20"))
    if len(first) not in _COMPACT_LAYOUTS or not (starts_as_year or count >= _FEWEST_COMPACT):
        return None
    words = table.words(column)
    if sum(len(word.partition(".")[0]) == len(first) for word in words) != count:
        return None
    fraction = ".%f" * ("." in words[0])
    best = min((_parsed(words, layout + fraction) for layout in _COMPACT_LAYOUTS[len(first)]), key=_implausibility)
    if best.count() != count:
        return None
    if len(first) == len("HHMMSS"):
        return _unwrapped(_elapsed(best), _DAY)
    return _without_clock_changes(best)


def _from_stamps(words: list[str], label: str) -> Floats:
    if _mostly(_DURATION, words):
        return _durations([word.replace("d", "D") for word in words])
    if _mostly(_CLOCK, words):
        return _from_clock(words, label)
    return _from_dates(words)


def _from_clock(words: list[str], label: str) -> Floats:
    """Times of day, which may pass midnight, or elapsed times."""
    import pandas as pd

    cells = pd.Series(words, dtype=object)
    for spelling, plain in _CLOCK_SPELLINGS.items():
        if any(re.search(spelling, word) for word in (words[0], words[-1])):
            cells = cells.str.replace(spelling, plain, regex=True)
    first = next(word for word in words if _CLOCK.fullmatch(word))
    period = _DAY
    if re.search("[ap]m", first, re.IGNORECASE):
        times = _elapsed(_parsed(list("2000-01-01 " + cells), "mixed"))
    else:
        pairs = cells.str.count(":") == 1
        if _counts_minutes(cells, pairs, label):
            cells = cells.mask(pairs, "0:" + cells)
            period = _HOUR
        else:
            cells = cells.mask(pairs, cells + ":00")
        times = _durations(list(cells))
    return _unwrapped(times, period)


def _durations(words: list[str]) -> Floats:
    import pandas as pd

    return np.array(pd.to_timedelta(pd.Series(words, dtype=object), errors="coerce").dt.total_seconds(), float)


def _unwrapped(times: Floats, period: float) -> Floats:
    """Times that go on rising where a clock starts its next `period`, if none of them is past its end."""
    known = np.isfinite(times)
    if known.any() and times[known].max() < period:
        times[known] = np.unwrap(times[known], period=period)
    return times


def _counts_minutes(cells: "pd.Series[str]", pairs: "pd.Series[bool]", label: str) -> bool:
    """Whether the `pairs`, cells such as 12:30, are minutes and seconds rather than hours and minutes."""
    import pandas as pd

    if not pairs.any():
        return False
    if cells[pairs].str.contains(".", regex=False).any() or (cells.str.count(":") > 1).any():
        return True
    words = set(time_headings.words_in(label))
    if words & {"h", "hh", "hours"}:
        return False
    leading = pd.to_numeric(cells[pairs].str.partition(":")[0], errors="coerce")
    return bool(words & {"mm", "ss", "min", "s"}) or bool(leading.max() > _DAY / _HOUR)


def _from_dates(words: list[str]) -> Floats:
    """Seconds from the earliest."""
    import pandas as pd

    first = next((word for word in words if _STAMP.match(word)), "")
    ahead: Floats = np.zeros(len(words))
    if _ZONE_NAME.search(first):
        cells = pd.Series(words, dtype=object)
        names = cells.str.extract(_ZONE_NAME, expand=False).mask(cells.str.contains(r"[+-]\d\d:?\d\d\b(?!-)"))
        ahead += _HOUR * names.map(_ZONES).fillna(0).to_numpy(float)
        words = cells.str.replace(_ZONE_NAME, "", regex=True).str.replace(r" \(.*\)$", "", regex=True).tolist()
    if re.search(r"\d_\d|:\d\d,\d|^\d{8}-", first):
        words = [re.sub(r"_|(?<=^\d{8})-", "T", re.sub(r"(?<=:\d\d),(?=\d)", ".", word)) for word in words]

    readings = [_parsed(words, "ISO8601")]
    if not _is_whole(readings[0], words):
        readings += [_parsed(words, day_first=False), _parsed(words, day_first=True)]
    if not any(_is_whole(reading, words) for reading in readings):
        readings += [_parsed(words, "mixed"), _parsed(words, "mixed", day_first=True)]
    best = min(readings, key=_implausibility)
    if ahead.any() or _OFFSET.search(first):
        return _elapsed(best - pd.to_timedelta(ahead, "s"))
    return _without_clock_changes(best)


def _parsed(words: list[str], layout: str | None = None, day_first: bool = False) -> "pd.Series[pd.Timestamp]":
    """NaT for a word that does not fit the `layout` (pandas' `format`)."""
    import pandas as pd

    cells = pd.Series(words, dtype=object)
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # It remarks on each layout that it guesses.
        return pd.to_datetime(cells, errors="coerce", utc=True, format=layout, dayfirst=day_first, cache=False)


def _is_whole(moments: "pd.Series[pd.Timestamp]", words: list[str]) -> bool:
    return all(words[row].casefold() in tables.MISSING for row in np.flatnonzero(moments.isna()).tolist())


def _elapsed(moments: "pd.Series[pd.Timestamp]") -> Floats:
    return np.array((moments - moments.min()).dt.total_seconds(), float)


def _implausibility(moments: "pd.Series[pd.Timestamp]") -> tuple[int, float]:
    """How many could not be read, and then how far they travel.

    01/02 may be day first or month first. Only the steps matter, and the wrong order makes them leap.
    """
    return int(moments.isna().sum()), float(np.nansum(np.abs(np.diff(_elapsed(moments)))))


def _without_clock_changes(moments: "pd.Series[pd.Timestamp]") -> Floats:
    """Local times as seconds from the earliest, less each hour that summer time skips or repeats."""
    times = _elapsed(moments)
    steps = np.diff(times)
    moves = steps[np.abs(steps) > 0]
    if not len(moves):
        return times
    usual = np.median(moves)
    if (steps * np.sign(usual) < -2 * _HOUR).any():  # The rows are not one sequence, so no shift holds for the rest.
        return times
    surplus = steps - usual
    slack = np.clip(abs(usual) / 2, 1, _MINUTE)
    rows = np.flatnonzero(np.abs(np.abs(surplus) - _HOUR) <= slack)
    dates = moments.iloc[np.where(steps[rows] > 0, rows + 1, rows)].dt  # The later of each two.
    is_night = (dates.day_of_week == _SUNDAY) & dates.month.isin(_CHANGE_MONTHS) & (dates.hour < _CHANGE_BEFORE)
    is_once = ~dates.floor("D").duplicated(keep=False)  # Several in a day are how the log is kept.
    changes = rows[(is_night & is_once).to_numpy()]
    shifts = np.zeros(len(times))
    shifts[changes + 1] = _HOUR * np.sign(surplus[changes])
    return np.asarray(times - np.cumsum(shifts))
