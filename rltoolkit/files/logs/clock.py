"""Finding a log's time column, where none is named."""

from collections.abc import Collection

import numpy as np

from rltoolkit.core.errors import InputError
from rltoolkit.files import timestamps
from rltoolkit.files.tables import Table

# A column is judged by this many of the first rows.
_SAMPLE_ROWS = 5000
# The share of its steps that go one way, under a heading such as `time`. The rest may be restarts and slips.
_ONE_WAY = 0.75
# Under any other heading it must be plainer: `minute` may be the minute of the hour, and a date that of a service.
_PLAINLY_ONE_WAY = 0.99
_PLAINLY_CHANGING = 0.5
# Stamps that change less often than this, as the dates of a few sessions do, say nothing of the steps.
_FEWEST_CHANGES = 3
_MOST_SECONDS_SHARED = 3600
# A capital T is as often a temperature. As a time, its steps differ by less than this share.
_EVEN_STEPS = 0.01


def find(table: Table, taken: Collection[int]) -> int | None:
    """The column, not among those `taken`, that is evidently the time. Of several, the one that changes most often."""
    sample = table.take(np.arange(min(len(table.lines), _SAMPLE_ROWS)))
    ranks = {}
    for column in range(len(table.header)):
        changes = 0 if column in taken else _changes(sample, column)
        if changes:
            ranks[column] = (changes, timestamps.is_stamped(sample, column))
    return max(ranks, key=ranks.__getitem__, default=None)


def _changes(table: Table, column: int) -> int:
    """How many times a column changes, if it is evidently the time, and else 0."""
    heading = table.header[column]
    is_named = timestamps.names_time(heading)
    is_stamped = timestamps.is_stamped(table, column)
    if not (is_named or is_stamped or timestamps.names_unit(heading)):
        return 0
    try:
        times = timestamps.seconds(table, column, strict=False)
    except InputError:
        return 0
    steps = np.diff(times[np.isfinite(times)])
    moves = steps[steps != 0]
    if len(moves) < max(min(_FEWEST_CHANGES, len(steps)), 1):
        return 0
    one_way = max(np.mean(moves > 0), np.mean(moves < 0))
    is_changing = len(moves) > _PLAINLY_CHANGING * len(steps)
    if heading == "T" and not is_stamped:
        is_evident = np.median(np.abs(steps / np.median(moves) - 1)) < _EVEN_STEPS and one_way > _ONE_WAY
    elif is_stamped and is_changing:
        is_evident = is_named or one_way > _ONE_WAY
    elif is_stamped:
        is_evident = one_way > _ONE_WAY and np.median(moves) < _MOST_SECONDS_SHARED
    elif is_named:
        is_evident = one_way > _ONE_WAY and (is_changing or heading.casefold() != "epoch")
    else:
        is_evident = one_way > _PLAINLY_ONE_WAY and is_changing
    return len(moves) if is_evident else 0
