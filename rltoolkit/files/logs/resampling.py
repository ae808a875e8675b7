"""A log's values at evenly spaced times. Readings are interpolated, and actions are averaged over each step."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from rltoolkit.core.arrays import Bools, Floats, Ints
from rltoolkit.files.logs import spacing
from rltoolkit.files.logs.records import Notes, Records, median_step
from rltoolkit.files.logs.spacing import Grid

# A step under this share of the usual one leads to a row between the beats.
_BETWEEN_BEATS = 0.75
# The rows keep their own pace if this share of the slowest sensor's readings have whole rows one step after them.
_PAIRED_SHARE = 0.25
# A gap or two is a pause, and is not worth a warning. More are a logger that loses rows.
_FEWEST_LOSSES = 3


def evenly_spaced(records: Records, angles: Collection[int], notes: Notes) -> tuple[Records, float | None]:
    """Rows in order of time as rows one step apart, and that step. `angles` are the columns that wrap, in radians."""
    if not records.joined.any():
        return records, None
    paced = records[_pace(records)]
    grid = spacing.grid(paced.times, paced.joined, paced.values[:, : records.states])
    result = replace(paced[grid.rows], times=grid.times, runs=grid.runs)
    if grid.is_resampled or len(paced) < len(records):
        readings = [_interpolated(records, column, grid.times, column in angles) for column in range(records.states)]
        inputs = [_averaged(records.times, column, grid) for column in records.values.T[records.states :]]
        result = replace(result, values=np.column_stack([*readings, *inputs]))
    _mark_lost(result, records, grid)

    if grid.is_resampled:
        notes.append(f"The steps in time are uneven, so the rows were resampled to a step of {grid.step:g}.")
    elif len(paced) < len(records):
        notes.append(
            f"Not every row has all readings, so the rows were resampled to the sensor's step of {grid.step:g}."
        )
    losses = np.flatnonzero(grid.is_lost[1:] & ~grid.is_lost[:-1])
    if len(losses) >= _FEWEST_LOSSES:
        line = result.lines[losses[0]]
        notes.append(
            f"Left out uneven steps, where {grid.is_lost.sum()} rows are missing, the first after line {line}."
        )
    alone = np.append(True, ~result.joined) & np.append(~result.joined, True)
    if alone.sum() >= _FEWEST_LOSSES:
        notes.append(f"Left out {alone.sum()} rows that lie between gaps, the first on line {result.lines[alone][0]}.")
    return replace(result, written=np.broadcast_to(~grid.is_lost[:, None], result.values.shape)), grid.step


def _pace(records: Records) -> Ints | slice:
    """The rows that set the step: all of them, unless some lie between the slowest sensor's readings."""
    everything = slice(None)
    if np.isfinite(records.values[:, : records.states]).all():
        return everything
    steps = np.diff(records.times)
    ratios = steps / median_step(steps[records.joined])
    is_on_beat = records.joined & (np.abs(ratios - 1) < 1 - _BETWEEN_BEATS)
    is_early = records.joined & (ratios < _BETWEEN_BEATS)
    # A sensor that has nothing new may leave its cell empty, or write NaN.
    for has_reading in (records.written, np.isfinite(records.values)):
        has_reading = has_reading[:, : records.states]
        rows = np.flatnonzero(has_reading[:, has_reading.sum(axis=0).argmin()])
        is_whole = np.asarray(has_reading.all(axis=1))
        is_pair = is_whole[1:] & is_whole[:-1]
        is_sparse = np.sum(is_pair & is_on_beat) < _PAIRED_SHARE * len(rows)
        if (is_sparse or (is_early & ~is_pair).any()) and records[rows].joined.any():
            return rows
    return everything


def _interpolated(records: Records, column: int, times: Floats, wraps: bool) -> Floats:
    """One sensor's readings at some times. They are NaN beside a missing reading, and within a gap."""
    has_value = np.isfinite(records.values[:, column])
    # Where most of what a sensor writes is NaN, that means nothing new rather than a failure.
    is_padded = 2 * has_value.sum() <= records.written[:, column].sum() + 1
    rows = np.flatnonzero(has_value if is_padded else records.written[:, column])
    if len(rows) < 2:
        return np.full(len(times), np.nan)
    own_times = records.times[rows]
    values = records.values[rows, column]
    steps = np.diff(own_times)
    changes = np.diff(values)
    if wraps:
        changes = (changes + np.pi) % (2 * np.pi) - np.pi
    is_bridged = (np.diff(records.runs[rows]) == 0) & (steps < spacing.LONG_GAP * median_step(steps))
    slopes = np.append(np.where(is_bridged, changes / steps, np.nan), np.nan)
    before = np.searchsorted(own_times, times, "right") - 1  # Before the first reading it is -1, whose slope is NaN.
    since = times - own_times[before]
    return np.asarray(values[before] + np.where(since == 0, 0, since * slopes[before]))


def _averaged(times: Floats, values: Floats, grid: Grid) -> Floats:
    """The mean over each step of the grid of values that hold from row to row. It is NaN if any of them is."""
    starts = grid.times
    ends = np.where(np.diff(grid.runs, append=-1) == 0, np.roll(starts, -1), starts)
    firsts = np.searchsorted(times, starts, "right") - 1
    lasts = np.maximum(np.searchsorted(times, ends, "left") - 1, firsts)
    integral = np.append(0, np.cumsum(np.nan_to_num(values[:-1]) * np.diff(times)))
    areas = np.interp(ends, times, integral) - np.interp(starts, times, integral)
    changes = np.append(0, np.cumsum(values[1:] != values[:-1]))
    means = np.divide(areas, ends - starts, out=values[firsts], where=changes[lasts] > changes[firsts])
    unknown = np.append(0, np.cumsum(np.isnan(values)))
    return np.where(unknown[lasts + 1] > unknown[firsts], np.nan, means)


def _mark_lost(result: Records, records: Records, grid: Grid) -> None:
    """Lost rows have no readings. Their actions are unknown too, if the row after them shows a change."""
    lost = np.flatnonzero(grid.is_lost)
    following = np.searchsorted(records.times, grid.times[lost], "right")
    inputs = records.values[:, records.states :]
    has_changed: Bools = (inputs[following] != inputs[following - 1]) & ~records.on_change[records.states :]
    result.values[lost, : records.states] = np.nan
    result.values[lost, records.states :] = np.where(has_changed, np.nan, result.values[lost, records.states :])
