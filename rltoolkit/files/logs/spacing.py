"""The evenly spaced times at which a log is read: its own rows where they allow it, and else a grid."""

from dataclasses import dataclass

import numpy as np

from rltoolkit.core.arrays import Bools, Floats, Ints
from rltoolkit.files.logs.records import median_step, places, run_numbers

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


def grid(times: Floats, joined: Bools) -> Grid:
    """The grid for (n,) rising times. `joined[t]`: row t + 1 is in the same run, as at least one is."""
    steps = np.diff(times)
    usual = median_step(steps[joined])
    is_short = joined & (steps < LONG_GAP * usual)
    ratios = steps[is_short] / usual
    if _changes_rate(ratios):
        # The rate that lasts longest, which is mostly the slower. Rows made up between slow ones would bias a fit.
        lasting = np.quantile(ratios, 0.5, weights=ratios, method="inverted_cdf")
        return _resampled(times, is_short, float(lasting * usual))
    is_off_beat = np.abs(ratios - np.rint(ratios).clip(1)) > _JITTER
    if _are_few(is_off_beat):
        return _own_rows(times, is_short, np.rint(steps / usual))
    if _only_stamps_jitter(ratios):
        return _own_rows(times, is_short, np.rint(steps / usual - _MOST_JITTER).clip(1))
    return _resampled(times, is_short, usual * max(ratios.mean(), 1))  # No more rows than the log has.


def _are_few(strays: Bools) -> bool:
    return bool(strays.sum() <= max(_STRAY_SHARE * len(strays), _STRAY_STEPS))


def _changes_rate(ratios: Floats) -> bool:
    blocks = ratios[: len(ratios) - len(ratios) % _RATE_STEPS].reshape(-1, _RATE_STEPS)
    rates = np.median(blocks, axis=1)
    # Jitter and lost rows move a median too, but they scatter the steps around it.
    scatter = np.median(np.abs(blocks - rates[:, None]), axis=1)
    return not _are_few(np.abs(rates - 1) > _RATE_SLACK + scatter)


def _only_stamps_jitter(ratios: Floats) -> bool:
    if len(ratios) < 2 * _SUMMED_STEPS or ratios.std() > _MOST_JITTER:
        return False
    sums = np.convolve(ratios, np.ones(_SUMMED_STEPS), "valid")
    return bool(np.median(np.abs(sums - np.median(sums))) < _JITTER_GROWTH * np.median(np.abs(ratios - 1)))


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
