"""Logs with a row for each value, as Home Assistant exports its history: which entity, its value, and when."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from rltoolkit.core.arrays import Bools, Floats, Ints, places
from rltoolkit.core.errors import InputError, unknown
from rltoolkit.files import tables, timestamps
from rltoolkit.files.logs import holding, layout, spacing
from rltoolkit.files.logs.records import Records, median_step
from rltoolkit.files.tables import Table

_ENTITY_HEADINGS = {"entityid", "entity", "sensor", "name", "tag", "topic", "variable", "channel", "signal", "field"}
_VALUE_HEADINGS = {"state", "value", "val", "reading", "payload", "wert"}
_UNIT_HEADINGS = {"unit", "units", "unitofmeasurement"}
# This many cells, spread over the log, tell what a column holds.
_SAMPLE_CELLS = 200

# A sensor that repeats itself does so about half as often as it makes its smallest change. So one that never does
# reports only changes, if it has this many of the smallest for each step that is this many times the usual.
_SMALLEST_CHANGES = 0.5
_LONG_STEP = 1.5
# Its polling period is the step at this quantile, if this share of the steps are within this much of a multiple of it.
_SHORT_STEP = 0.1
_ON_BEAT_SHARE = 0.9
_BEAT_SLACK = 0.2
# A silence is an outage if it lasts this many periods, or ends in a change this many times the large ordinary one.
_LONGEST_SILENCE = 1000
_SURPRISE = 2
_LARGE_CHANGE = 0.95


@dataclass(frozen=True)
class Entities:
    """The `column` that names each row's entity, and the `names` there of those that were asked for."""

    column: int
    names: list[str]


@dataclass(frozen=True)
class _History:
    """One entity's values in order of run and time, and their lines in the file."""

    values: Floats
    times: Floats
    runs: Ints
    lines: Ints


def find(table: Table, wanted: Sequence[str]) -> Entities | None:
    """Where a log names the `wanted` in its rows. None if it has any as a column, or has no such layout."""
    if any(name.isdecimal() or table.find(name) is not None for name in wanted):
        return None
    for column, heading in enumerate(table.header):
        if _holds_data(table, column):
            continue
        present = list(dict.fromkeys(table.words(column)))
        names = [match(name, present) for name in wanted]
        is_headed_so = tables.key(heading) in _ENTITY_HEADINGS and _titled(table, _VALUE_HEADINGS)
        if not any(names) and not is_headed_so:
            continue
        if None in names:
            refusal = unknown(f"entity in column {heading!r}:", wanted[names.index(None)], present)
            raise InputError(f"{table.path}: {refusal}")
        return Entities(column, [name for name in names if name])
    return None


def match(name: str, present: Sequence[str]) -> str | None:
    """The entity that a name stands for: itself, or the only one that is so called after its prefix."""
    if name in present:
        return name
    key = tables.key(name)
    found = [entity for entity in present if tables.key(entity) == key]
    found = found or [entity for entity in present if tables.key(entity).endswith((f".{key}", f"/{key}"))]
    if len(found) > 1:
        raise InputError(f"{name!r} may be {' or '.join(map(repr, found))}. Give the whole name.")
    return next(iter(found), None)


def units(table: Table, entities: Entities) -> list[str]:
    """Each entity's unit, in brackets to follow its name, or nothing if no column gives one."""
    for column in _titled(table, _UNIT_HEADINGS):
        stated = dict(zip(table.words(entities.column), table.words(column), strict=True))
        return [f" ({stated[name]})" for name in entities.names]
    return [""] * len(entities.names)


def records(table: Table, entities: Entities, clock: int, runs: Ints, states: int, actions: int) -> Records:
    """A row for each time at which any of the entities has a value. `clock` is the column of times."""
    import pandas as pd

    owners = np.array(table.words(entities.column), object)
    times = timestamps.seconds(table, clock)
    value_column = _value_column(table, {entities.column, clock})
    frames = []
    for column, name in enumerate(entities.names):
        rows = np.flatnonzero((owners == name) & np.isfinite(times))
        rows = rows[np.lexsort((times[rows], runs[rows]))]
        own = table.take(rows)
        history = _History(own.numbers(value_column, blank=np.nan), times[rows], runs[rows], np.array(own.lines))
        if column < states:
            history = _with_repeats(history)
        frames.append(pd.DataFrame(vars(history)).drop_duplicates(["runs", "times"], keep="last"))
    wide = pd.concat([frame.set_index(["runs", "times"]) for frame in frames], axis=1).sort_index()
    lines = wide[["lines"]].to_numpy(float)
    return Records(
        values=wide[["values"]].to_numpy(float),
        written=np.isfinite(lines),
        times=wide.index.get_level_values("times").to_numpy(float),
        runs=wide.index.get_level_values("runs").to_numpy(np.int64),
        lines=np.nanmin(lines, axis=1).astype(np.int64),
        on_change=np.arange(len(frames)) >= states,
        states=states,
        actions=actions,
    )


def _titled(table: Table, headings: set[str]) -> list[int]:
    return [column for column, heading in enumerate(table.header) if tables.key(heading) in headings]


def _holds_data(table: Table, column: int) -> bool:
    cells = table.columns[column]
    sample = cells[:: 1 + len(cells) // _SAMPLE_CELLS]
    return 2 * sum(map(layout.is_data, sample)) > len(sample)


def _value_column(table: Table, taken: set[int]) -> int:
    others = [column for column in range(len(table.header)) if column not in taken]
    numeric = [column for column in others if _holds_data(table, column) and not timestamps.is_stamped(table, column)]
    found = [column for column in _titled(table, _VALUE_HEADINGS) if column in others]
    if len(found) != 1:
        found = [column for column in found if column in numeric] or numeric
    if len(found) != 1:
        raise InputError(f"{table.path} has a row for each value, but which column holds it? Head that one 'value'.")
    return found[0]


def _with_repeats(history: _History) -> _History:
    """The history of a sensor that reports only changes, with the readings that it kept to itself put back."""
    steps = np.diff(history.times)
    sizes = np.abs(np.diff(history.values))
    is_change = (sizes > 0) & (steps > 0) & (np.diff(history.runs) == 0)
    if not is_change.any() or not holding.never_repeats(history.values):
        return history
    smallest = np.sum(np.rint(sizes[is_change] / sizes[is_change].min()) == 1)
    if smallest < _SMALLEST_CHANGES * np.sum(steps[is_change] > _LONG_STEP * median_step(steps[is_change])):
        return history
    period = _polling_period(steps[is_change])
    beats = np.rint(steps / (period or median_step(steps[is_change])))
    is_surprise = sizes > _SURPRISE * np.quantile(sizes[is_change], _LARGE_CHANGE)
    is_outage: Bools = (beats > _LONGEST_SILENCE) | (is_surprise & (beats > spacing.LONG_GAP))
    is_silence = ~is_outage & (np.diff(history.runs) == 0) & (beats > (1 if period else spacing.LONG_GAP))
    counts = np.append(np.where(is_silence, beats, 1), 1).astype(np.int64)
    rows = np.repeat(np.arange(len(counts)), counts)
    times = history.times[rows] + places(counts) * (np.append(steps, 0) / counts)[rows]
    return replace(
        history, values=history.values[rows], times=times, runs=history.runs[rows], lines=history.lines[rows]
    )


def _polling_period(steps: Floats) -> float | None:
    """The time of which nearly all the steps are multiples, if there is one."""
    short = np.quantile(steps, _SHORT_STEP, method="lower")
    period = float(np.median(steps[np.rint(steps / short) == 1]))
    if np.mean(np.abs(steps / period - np.rint(steps / period)) < _BEAT_SLACK) < _ON_BEAT_SHARE:
        return None
    return period
