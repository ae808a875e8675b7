"""Finding a log's time column, where none is named."""

import re
from collections.abc import Collection

import numpy as np

from rltoolkit.core.arrays import Floats
from rltoolkit.core.errors import InputError
from rltoolkit.files import time_headings, timestamps
from rltoolkit.files.tables import Table

# A column is judged by this many of the first rows.
_SAMPLE_ROWS = 5000
# The share of its steps that go one way, under a heading such as `time`. The rest may be restarts and slips.
_ONE_WAY = 0.75
# Under any other heading it must be plainer: `minute` may be the minute of the hour, and a date that of a service.
_PLAINLY_ONE_WAY = 0.99
_PLAINLY_CHANGING = 0.5
# Stamps that change less often than this, as the dates of a few trials do, say nothing of the steps.
_FEWEST_CHANGES = 3
_MOST_SECONDS_SHARED = 3600
# A capital T may be a temperature, and `run time` a motor's. As the time, most steps differ by less than this share.
_EVEN_STEPS = 0.05
_HINT = re.compile(r"^T$|(?i:time|zeit|created|recorded|logged|updated|received)")
_COUNTDOWN = re.compile(r"left|remain|until|\bto\b|_to_", re.IGNORECASE)
_COUNTER = re.compile(r"(step|index|idx|sample|row|record|tick|seq|id|no|nr|n|k|i|#)s?\.?", re.IGNORECASE)


def named(table: Table, name: str) -> int:
    """The column of this name. Of two, as in `date,time`, either will do: they are read together."""
    if "," in name and table.find(name) is None:
        return [table.named_or_numbered(part) for part in name.split(",")][-1]
    return table.named_or_numbered(name)


def required(table: Table, name: str | None) -> int:
    """The column of times in a long layout. It must have one, and many of its rows may share a time."""
    if name:
        return named(table, name)
    found = find(table, ())
    if found is not None:
        return found
    for column, heading in enumerate(table.header):
        if timestamps.is_stamped(table, column) or time_headings.names_unit(heading):
            return column
    raise InputError(f"{table.path} has a row for each value, so it needs times. Name their column with --time.")


def counts_down(table: Table, taken: Collection[int]) -> bool:
    """Whether a column of dates or of row numbers, which says nothing of the steps, shows that the newest is first."""
    sample = table.take(np.arange(0, len(table.lines), 1 + len(table.lines) // _SAMPLE_ROWS))
    for column, heading in enumerate(table.header):
        is_dated = timestamps.is_stamped(table, column)
        if column in taken or not (is_dated or _COUNTER.fullmatch(heading)):
            continue
        steps = _steps(sample, column)
        if (steps < 0).any() and (steps <= 0).all() and (is_dated or steps.all()):
            return True
    return False


def find(table: Table, taken: Collection[int]) -> int | None:
    """The column, not among those `taken`, that is evidently the time. Of several, the one that changes most often."""
    sample = table.take(np.arange(min(len(table.lines), _SAMPLE_ROWS)))
    ranks = {}
    for column in range(len(table.header)):
        changes = 0 if column in taken else _changes(sample, column)
        if changes:
            ranks[column] = (changes, timestamps.is_stamped(sample, column))
    return max(ranks, key=ranks.__getitem__, default=None)


def _steps(table: Table, column: int) -> Floats:
    """The steps between a column's times. There are none if it holds something else."""
    try:
        times = timestamps.seconds(table, column, strict=False)
    except InputError:
        return np.zeros(0)
    return np.diff(times[np.isfinite(times)])


def _changes(table: Table, column: int) -> int:
    """How many times a column changes, if it is evidently the time, and else 0."""
    heading = table.header[column]
    is_named = time_headings.names_time(heading) and heading != "T"
    is_stamped = timestamps.is_stamped(table, column)
    is_unit = time_headings.names_unit(heading)
    is_hinted = _HINT.search(heading) and not _COUNTDOWN.search(heading)
    if not (is_named or is_stamped or is_unit or is_hinted):
        return 0
    steps = _steps(table, column)
    moves = steps[steps != 0]
    if len(moves) < max(min(_FEWEST_CHANGES, len(steps)), 1):
        return 0
    one_way = max(np.mean(moves > 0), np.mean(moves < 0))
    is_changing = len(moves) > _PLAINLY_CHANGING * len(steps)
    if is_stamped and is_changing:
        is_evident = is_named or one_way > _ONE_WAY
    elif is_stamped:
        is_evident = one_way > _ONE_WAY and np.median(np.abs(moves)) < _MOST_SECONDS_SHARED
    elif is_named:
        is_evident = one_way > _ONE_WAY and (is_changing or heading.casefold() != "epoch")
    elif is_unit:
        is_evident = one_way > _PLAINLY_ONE_WAY and is_changing
    else:
        is_even = np.isclose(steps, np.median(moves), rtol=_EVEN_STEPS, atol=0)
        is_evident = one_way > _ONE_WAY and is_even.mean() > _ONE_WAY
    return len(moves) if is_evident else 0
