"""The evenly spaced times at which a log is read: its own rows where they allow it, and else a grid."""

from dataclasses import dataclass

import numpy as np

from rltoolkit.core.arrays import Bools, Floats, Ints, places
from rltoolkit.files.logs.records import median_step, run_numbers

# A step longer than this many usual ones is a gap, about which the log says nothing.
LONG_GAP = 5.5
# A step within this share of a whole number of usual steps is on the beat.
_JITTER = 0.25
# In an even log, no more than this share of the steps, or this many, are off the beat or at another rate.
_STRAY_SHARE = 0.05
_STRAY_STEPS = 2
# A rate is the median of this many steps in a row. It is another rate if it differs by this share.
_RATE_STEPS = 31
_RATE_SLACK = 0.1
# Where only the stamps jitter, this many steps together vary as much as one does. Uneven steps add up, to 4 times that.
_SUMMED_STEPS = 16
_JITTER_GROWTH = 2
# Stamps that jitter by less than half a step keep their steps' standard deviation under this share of one.
_MOST_JITTER = 0.4
# Over a lost row a smooth signal moves twice as far, and a random walk 1.4 times. It takes this many steps to see.
_FURTHER = 1.2
_FEWEST_MOVES = 20
# A signal is smooth if it moves by less than this share of its standard deviation in a step.
_SMOOTH = 0.5


@dataclass(frozen=True)
class Grid:
    """m times, a `step` apart within each run.

    Attributes:
        rows: (m,) the log's last row at or before each time.
        is_lost: (m,) a row belongs here, and the log lacks it.
        is_resampled: The times are new, and not those of the log's rows.
    """

    times: Floats
    runs: Ints
    rows: Ints
    is_lost: Bools
    step: float
    is_resampled: bool


def grid(times: Floats, joined: Bools, readings: Floats) -> Grid:
    """The grid for (n,) rising times and (n, p) readings. `joined[t]`: row t + 1 is in the same run, as one must be."""
    steps = np.diff(times)
    usual = median_step(steps[joined])
    is_short = joined & (steps < LONG_GAP * usual)
    if not _skip(readings, joined, ~is_short[joined]):  # The gaps are not real: rows were stamped in batches.
        is_short = joined & (steps < LONG_GAP * median_step(steps[joined & ~is_short]))
        return _own_rows(times, is_short, np.ones(len(steps)))
    ratios = steps[is_short] / usual
    beats = np.rint(ratios).clip(1)
    mean = usual * ratios.mean()
    is_on_beat = _are_few(np.abs(ratios - beats) > _JITTER) and not _changes_rate(ratios / beats)
    # Stamps rounded to about a step skip a beat as regularly as a logger may lose a row, but the readings do not.
    if _only_stamps_jitter(ratios / ratios.mean()) and not (is_on_beat and _skip(readings, is_short, beats > 1)):
        return _own_rows(times, is_short, np.floor(steps / mean - _JITTER).clip(1))
    if is_on_beat:
        return _own_rows(times, is_short, np.rint(steps / usual))
    return _resampled(times, is_short, max(usual, mean))  # Rows made up beyond the log's own number would bias a fit.


def _skip(readings: Floats, counted: Bools, is_long: Bools) -> bool:
    """Whether the long ones among the steps `counted` may skip time. Smooth readings would move further in them."""
    if is_long.sum() < _FEWEST_MOVES:
        return True
    moves = np.abs(np.diff(readings, axis=0))[counted]
    is_known = np.isfinite(moves).all(axis=1)
    long_moves = moves[is_known & is_long]
    other_moves = moves[is_known & ~is_long]
    if min(len(long_moves), len(other_moves)) < _FEWEST_MOVES:
        return True
    ordinary = other_moves.mean(axis=0)
    is_smooth = ordinary < _SMOOTH * np.nanstd(readings, axis=0)
    return bool(not is_smooth.any() or (long_moves.mean(axis=0) > _FURTHER * ordinary).any())


def _are_few(strays: Bools) -> bool:
    return bool(strays.sum() <= max(_STRAY_SHARE * len(strays), _STRAY_STEPS))


def _changes_rate(ratios: Floats) -> bool:
    blocks = ratios[: len(ratios) - len(ratios) % _RATE_STEPS].reshape(-1, _RATE_STEPS)
    rates = np.median(blocks, axis=1)
    # Jitter and lost rows move a median too, but they scatter the steps around it.
    scatter = np.median(np.abs(blocks - rates[:, None]), axis=1)
    return not _are_few(np.abs(rates - 1) > _RATE_SLACK + scatter)


def _only_stamps_jitter(ratios: Floats) -> bool:
    """Whether steps, as shares of their mean, make up for each other."""
    if len(ratios) < 2 * _SUMMED_STEPS or ratios.std() > _MOST_JITTER:
        return False
    sums = np.convolve(ratios - 1, np.ones(_SUMMED_STEPS), "valid")
    return bool(np.median(np.abs(sums)) < _JITTER_GROWTH * np.median(np.abs(ratios - 1)))


def _own_rows(times: Floats, joined: Bools, beats: Floats) -> Grid:
    """The log's rows, with those that it lost put back. `beats` is each step in usual ones, and 0 breaks the run."""
    joined = joined & (beats > 0)
    steps = np.diff(times)
    counts = np.append(np.where(joined, beats, 1), 1).astype(np.int64)
    rows = np.repeat(np.arange(len(times)), counts)
    place = places(counts)
    filled = times[rows] + place * (np.append(steps, 0) / counts)[rows]
    step = float(steps[joined].sum() / beats[joined].sum())
    return Grid(filled, run_numbers(joined)[rows], rows, place > 0, step, is_resampled=False)


def _resampled(times: Floats, joined: Bools, step: float) -> Grid:
    firsts = np.flatnonzero(np.append(True, ~joined))
    lasts = np.flatnonzero(np.append(~joined, True))
    counts = 1 + np.floor(np.round((times[lasts] - times[firsts]) / step, 6)).astype(np.int64)
    runs = np.repeat(np.arange(len(firsts)), counts)
    even = np.minimum(times[firsts][runs] + step * places(counts), times[lasts][runs])
    rows = np.searchsorted(times, even, "right") - 1
    return Grid(even, runs, rows, np.zeros(len(even), np.bool_), step, is_resampled=True)
