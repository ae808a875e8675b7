"""Putting a log's rows in the order of time, with one row for each moment."""

from dataclasses import replace

import numpy as np

from rltoolkit.core.arrays import Bools, places
from rltoolkit.core.errors import InputError
from rltoolkit.files.logs.records import Notes, Records, median_step, run_numbers

# Stamps are coarser than the sampling if this share of the rows, and this many, have new readings under an old stamp.
_COARSE_SHARE = 0.02
_FEWEST_SHARING = 3
# Under coarse stamps the rows are evenly spaced if this share of the stamps have about the usual number of rows:
# within one row, and this share of that number.
_STEADY_SHARE = 0.9
_COUNT_SLACK = 0.2
# Rows were written twice if this share of the repeated times repeat their values too. After a restart they do not.
_COPIED_SHARE = 0.9
# Sorting a stray row into place cuts the file in three places. Sorting runs that restart would shuffle them together.
_CUTS_PER_SLIP = 4


def in_order(records: Records, path: str, notes: Notes) -> Records:
    """The rows from oldest to newest. A clock that restarts begins a new run, and the times are made to rise."""
    records = _with_times(records, notes)
    steps = np.diff(records.times)[records.joined]
    if (steps > 0).all():
        return _rising(records)
    if not steps.any():
        raise InputError(f"{path}: the times must change from row to row, but they are all the same.")
    if np.sum(steps < 0) > np.sum(steps > 0):
        records = records[::-1]
    records = replace(records, runs=run_numbers(records.joined))
    if _is_coarse(records):
        return _rising(_spread(records))
    return _rising(_merged(_sorted(_without_copies(records, notes), notes), notes))


def _with_times(records: Records, notes: Notes) -> Records:
    """A row with no time is placed evenly between its neighbours. At either end, or if empty, it is left out."""
    known = np.flatnonzero(np.isfinite(records.times))
    if len(known) in (0, len(records)):
        return records
    rows = np.arange(len(records))
    is_void = np.isnan(records.times) & np.isnan(records.values).all(axis=1)
    outside = (rows < known[0]) | (rows > known[-1]) | is_void
    if outside.any():
        notes.append(f"Left out {outside.sum()} row(s) with no time, the first on line {records.lines[outside][0]}.")
    return replace(records, times=np.interp(rows, known, records.times[known]))[~outside]


def _ties(records: Records) -> Bools:
    """(n - 1,) the next row has the same time."""
    return np.asarray((np.diff(records.times) == 0) & records.joined)


def _conflicts(records: Records) -> Bools:
    """(n - 1,) the next row has the same time, and another value in a column that both have."""
    differs = np.abs(np.diff(records.values, axis=0)) > 0
    both_read = (records.written[1:] & records.written[:-1])[:, : records.states].any(axis=1)
    return np.asarray(_ties(records) & both_read & differs.any(axis=1))


def _is_coarse(records: Records) -> bool:
    return bool(_conflicts(records).sum() >= max(_COARSE_SHARE * len(records), _FEWEST_SHARING))


def _spread(records: Records) -> Records:
    """Times of their own for rows that share a stamp."""
    firsts = np.flatnonzero(np.append(True, ~_ties(records)))
    counts = np.diff(firsts, append=len(records))
    jumps = np.diff(records.times[firsts])
    tick = median_step(jumps[jumps > 0])
    ticks = np.rint(jumps / tick)
    # A stamp beside a gap, or at an end, may have only some of its rows.
    is_full = np.append(False, ticks == 1) & np.append(ticks == 1, False)
    full_counts = counts[is_full] if is_full.any() else counts.max(keepdims=True)
    rate = full_counts.mean()
    if np.mean(np.abs(full_counts - rate) <= 1 + _COUNT_SLACK * rate) < _STEADY_SHARE:
        return replace(records, times=records.times + tick * places(counts) / np.repeat(counts, counts))
    # At about a row a tick, rounding alone skips a stamp now and then.
    longest = 1 if rate >= 2 else 2
    is_break = (ticks < 0) | (ticks > longest)
    joined = records.joined
    joined[firsts[1:][is_break] - 1] = False
    period = tick / rate
    if longest > 1:
        period = np.diff(records.times)[joined].mean()
    return replace(records, times=period * np.arange(len(records)), runs=run_numbers(joined))


def _without_copies(records: Records, notes: Notes) -> Records:
    import pandas as pd

    frame = pd.DataFrame(np.column_stack([records.runs, records.times, records.values]))
    copies = frame.duplicated().to_numpy()
    if copies.sum() < _COPIED_SHARE * frame.duplicated([0, 1]).sum():
        copies = copies & np.append(False, _ties(records))
    if copies.any():
        notes.append(f"Left out {copies.sum()} repeated row(s), the first on line {records.lines[copies].min()}.")
    return records[~copies]


def _sorted(records: Records, notes: Notes) -> Records:
    """Sorted by time within each run, if the steps backward are slips and not restarts."""
    backward = (np.diff(records.times) < 0) & records.joined
    if not backward.any():
        return records
    order = np.lexsort((records.times, records.runs))
    cuts = np.sum(np.diff(order) != 1)
    new_conflicts = _conflicts(records[order]).sum() - _conflicts(records).sum()
    if cuts > _CUTS_PER_SLIP * backward.sum() or new_conflicts >= backward.sum():
        return records
    notes.append(f"Sorted the rows by time, which first goes backward on line {records.lines[1:][backward][0]}.")
    return records[order]


def _merged(records: Records, notes: Notes) -> Records:
    """One row for each time, with the last value that each column was given then."""
    import pandas as pd

    ties = _ties(records)
    if not ties.any():
        return records
    conflicts = _conflicts(records)
    if conflicts.any():
        line = records.lines[:-1][conflicts][0]
        notes.append(f"Left out {conflicts.sum()} row(s) for a later one with the same time, the first on line {line}.")
    firsts = np.flatnonzero(np.append(True, ~ties))
    values = pd.DataFrame(records.values).groupby(run_numbers(ties)).last().to_numpy(float)
    return replace(records[firsts], values=values, written=np.logical_or.reduceat(records.written, firsts))


def _rising(records: Records) -> Records:
    """The runs laid end to end on one axis of time, with a new run wherever the clock goes back."""
    steps = np.diff(records.times)
    runs = run_numbers(records.joined & (steps > 0))
    shifts = np.append(0, np.cumsum(np.where(steps > 0, 0, 1 - steps)))
    return replace(records, times=records.times + shifts, runs=runs)
