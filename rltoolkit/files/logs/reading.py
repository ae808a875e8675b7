"""The steps from a log's file to evenly spaced rows."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from rltoolkit.core import checks
from rltoolkit.core.arrays import Floats, Ints
from rltoolkit.core.errors import InputError
from rltoolkit.files import timestamps
from rltoolkit.files.logs import angles, clock, dropouts, holding, layout, long_layout, ordering, resampling
from rltoolkit.files.logs.records import Notes, Records, latest
from rltoolkit.files.tables import Table

# A time column that nobody named is not believed if it breaks the log at more than this share of its steps.
_MOST_BREAKS = 0.5
# A sample time is rounded to this many digits, which drops what subtracting stamps adds.
_TIME_DIGITS = 7


@dataclass(frozen=True)
class Request:
    """The columns to read, as `read_log` describes them. `rewards` has one name or none."""

    states: list[str]
    actions: list[str]
    rewards: list[str]
    episode: str | None
    time: str | None
    angles: list[str]
    radians: list[str]
    degrees: bool

    @property
    def values(self) -> list[str]:
        return [*self.states, *self.actions, *self.rewards]


@dataclass(frozen=True)
class Rows:
    """A log's `records`, and what their columns are called. `labels` add any units, and `angles` are states."""

    records: Records
    names: list[str]
    labels: list[str]
    angles: list[int]
    radians: list[int]
    sample_time: float | None = None


def read(path: str | Path, request: Request, notes: Notes) -> Rows:
    """Rows one step apart within each run, with NaN for what is missing or dropped out, and angles in radians."""
    others = [name for name in (request.episode, request.time) if name]
    table = layout.read(path, [*request.values, *others], notes)
    entities = long_layout.find(table, request.values)
    if entities is not None:
        return _cleaned(_long(table, request, entities), table.path, request.degrees, notes)
    columns = [table.named_or_numbered(name) for name in request.values]
    rows = _wide(table, request, columns)
    if request.time:
        times = timestamps.seconds(table, clock.named(table, request.time))
        return _cleaned(_timed(rows, times, table.path), table.path, request.degrees, notes)

    taken = [*columns, *map(table.named_or_numbered, others)]
    found = clock.find(table, taken)
    if found is not None:
        own_notes: Notes = []
        try:
            times = timestamps.seconds(table, found, strict=False)
            timed = _cleaned(_timed(rows, times, table.path), table.path, request.degrees, own_notes)
        except InputError:
            timed = None  # If the times are not at fault, the error comes again below.
        if timed is not None and np.sum(~timed.records.joined) <= _MOST_BREAKS * (len(timed.records) - 1):
            notes += own_notes
            return timed
        notes.append(f"The times in {table.header[found]!r} could not be used, so the rows were taken as they stand.")
    if clock.counts_down(table, taken):
        rows = replace(rows, records=replace(rows.records, times=-rows.records.times))
    return replace(_cleaned(rows, table.path, request.degrees, notes), sample_time=None)


def _wide(table: Table, request: Request, columns: list[int]) -> Rows:
    """A log with a column for each value. Its times count the rows."""
    values = np.column_stack([table.numbers(column, blank=np.nan) for column in columns])
    written = np.ones(values.shape, np.bool_)
    for place, column in enumerate(columns):
        rows = np.flatnonzero(np.isnan(values[:, place]))
        written[rows, place] = [bool(table.columns[column][row].strip()) for row in rows.tolist()]
    records = Records(
        values=values,
        written=written,
        times=np.arange(len(values), dtype=float),
        runs=_episodes(table, request.episode),
        lines=np.array(table.lines),
        on_change=np.zeros(len(columns), np.bool_),
        states=len(request.states),
        actions=len(request.actions),
    )
    if len(set(columns)) < len(columns):
        raise InputError(f"{table.path}: a column is named twice among the states, actions and reward.")
    names = [table.header[column] for column in columns]
    labels = [table.label(column) for column in columns]
    return _named(records, names, labels, request, lambda name: table.header[table.named_or_numbered(name)])


def _long(table: Table, request: Request, entities: long_layout.Entities) -> Rows:
    """A log with a row for each value. Its entities keep the names that they were asked for by."""
    if len(set(entities.names)) < len(entities.names):
        raise InputError(f"{table.path}: an entity is named twice among the states, actions and reward.")
    column = clock.required(table, request.time)
    runs = _episodes(table, request.episode)
    records = long_layout.records(table, entities, column, runs, len(request.states), len(request.actions))
    asked = dict(zip(entities.names, request.values, strict=True))
    labels = [name + unit for name, unit in zip(request.values, long_layout.units(table, entities), strict=True)]

    def spelling(name: str) -> str:
        return asked.get(long_layout.match(name, entities.names) or "", name)

    return _named(records, request.values, labels, request, spelling)


def _named(
    records: Records, names: list[str], labels: list[str], request: Request, spelling: Callable[[str], str]
) -> Rows:
    """`spelling` gives the one of the `names` that a name in the request stands for."""
    angle_names = list(dict.fromkeys(map(spelling, request.angles)))
    checks.among("state column", angle_names, names[: records.states])
    radian_names = [name for name in map(spelling, request.radians) if name in angle_names]
    return Rows(records, names, labels, list(map(names.index, angle_names)), list(map(names.index, radian_names)))


def _episodes(table: Table, episode: str | None) -> Ints:
    """(n,) a number for each row's episode. An empty cell repeats the one above it."""
    import pandas as pd

    if not episode:
        return np.zeros(len(table.lines), np.int64)
    cells = np.array(table.words(table.named_or_numbered(episode)), object)
    return pd.factorize(cells[latest(cells != "")])[0]


def _timed(rows: Rows, times: Floats, path: str) -> Rows:
    if np.isnan(times).all():
        raise InputError(f"{path}: the column of times is empty.")
    return replace(rows, records=replace(rows.records, times=times))


def _cleaned(rows: Rows, path: str, degrees: bool, notes: Notes) -> Rows:
    for name, column in zip(rows.names, rows.records.values.T, strict=True):
        if np.isnan(column).all():
            raise InputError(f"{path}: {name!r} has no values. Each is empty or missing.")
    records = ordering.in_order(rows.records, path, notes)
    records = holding.held(records, rows.names, notes)
    values = _without_dropouts(records, rows, notes)
    for axis in rows.angles:
        if axis not in rows.radians:
            name = rows.names[axis]
            values[:, axis] = angles.in_radians(values[:, axis], records.lines, path, name, rows.labels[axis], degrees)
    records, step = resampling.evenly_spaced(replace(records, values=values), rows.angles, notes)
    return replace(rows, records=records, sample_time=step and float(f"{step:.{_TIME_DIGITS}g}"))


def _without_dropouts(records: Records, rows: Rows, notes: Notes) -> Floats:
    """The records' values, with NaN for each dropout."""
    values = records.values.copy()
    readings = records.values[:, : records.states]
    dropped = np.zeros(values.shape, np.bool_)
    for column in range(records.states + records.actions):
        if column >= records.states:
            found = dropouts.in_actions(values[:, column], readings, dropped[:, : records.states])
        elif column in rows.angles:  # An angle leaps each time that it wraps.
            found = dropouts.error_codes(values[:, column])
        else:
            found = dropouts.in_readings(values[:, column], values[:, records.action_columns], records.runs)
        dropped[:, column] = found
        if found.any():
            first = f"{values[found, column][0]:g} on line {records.lines[found][0]}"
            what = f"{found.sum()} reading(s) of {rows.names[column]!r}"
            notes.append(f"Left out {what} as dropouts or glitches, the first being {first}.")
            values[found, column] = np.nan
    return values
