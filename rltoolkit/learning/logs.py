"""Reading a log from a real device: a row for each step."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from rltoolkit.core import checks
from rltoolkit.core.arrays import Bools, Floats, Ints
from rltoolkit.core.errors import DataWarning, InputError
from rltoolkit.files.logs import reading
from rltoolkit.files.logs.records import Notes, Records, latest
from rltoolkit.learning.learned_simulator import residuals
from rltoolkit.learning.linear_least_squares import least_squares
from rltoolkit.simulation.series import Series
from rltoolkit.simulation.transitions import Transitions

# A device has no episodes, so those of a simulator fitted to its log are given this length.
_EPISODE_STEPS = 200

_LONGEST_GUESSED_DELAY = 8
# Delays are compared on at least this many rows for each unknown, and for speed on no more than this in all.
_ROWS_PER_UNKNOWN = 8
_MOST_DELAY_ROWS = 50_000
# Twice the log-likelihood ratio must be far past chance, and the fall in log squared error worth having.
_DELAY_EVIDENCE = 30
_DELAY_GAIN = 0.05
# An error below this share of a reading's variance is rounding, and is no evidence for a delay.
_ROUNDING = 1e-20


def read_log(
    path: str | Path,
    *,
    states: str | Sequence[str],
    actions: str | Sequence[str],
    episode: str | None = None,
    time: str | None = None,
    reward: str | None = None,
    angles: str | Sequence[str] = (),
    degrees: bool = False,
    radians: str | Sequence[str] = (),
    delay: int | Literal["auto"] = 0,
) -> Transitions:
    """Transitions from the named columns of a CSV file or a workbook. Row t's action leads to row t + 1.

    A column is named by its heading, or by its number from 1. In a log with a row for each value, name the entities.

    Args:
        episode: A column whose value changes when a new run starts.
        time: A column of numbers or timestamps, by default the one that evidently is. A gap or a restart breaks the
            run, and uneven steps are resampled.
        angles: State columns that wrap, in radians or, with `degrees`, in degrees (which become radians).
        radians: Those of the angles that go past a turn, and yet are in radians.
        delay: How many rows an action takes to arrive, or "auto" for the delay that fits clearly best.

    Steps that touch a missing reading or a dropout are left out. One `DataWarning` reports all that was left out or
    resampled. With no delay, the result's `series` has every row.
    """
    request = reading.Request(
        states=_listed(states),
        actions=_listed(actions),
        rewards=_listed(reward or ()),
        episode=episode,
        time=time,
        angles=_listed(angles),
        radians=_listed(radians),
        degrees=degrees,
    )
    if not request.states or not request.actions:
        raise InputError("Name at least one state column and one action column.")
    notes: Notes = []
    table = reading.read(path, request, notes)
    records = table.records
    log = _Log(
        states=records.values[:, : records.states],
        actions=records.values[:, records.action_columns],
        rewards=records.values[:, records.action_columns.stop :],
        joined=_without_missing(records, notes),
        angles=table.angles,
        names=table.names[: records.states],
        action_names=table.names[records.action_columns],
        sample_time=table.sample_time,
    )
    lag = _likeliest_delay(log) if delay == "auto" else checks.whole("delay", delay, 0)
    rows = log.usable(lag)
    if not len(rows):
        cause = f"{path} has no run of {lag + 2} rows without a break, so it holds no transitions."
        raise InputError(" ".join([cause, *notes]))
    if notes:
        warnings.warn(" ".join([f"{path}:", *notes]), DataWarning, stacklevel=2)
    data = log.transitions(rows, lag)
    if lag == 0:
        vars(data)["series"] = _series(records)
    return data


@dataclass(frozen=True)
class _Log:
    """Readings, oldest first. `joined[t]`: row t + 1 follows from row t. `rewards` has one column or none."""

    states: Floats
    actions: Floats
    rewards: Floats
    joined: Bools
    angles: list[int]
    names: list[str]
    action_names: list[str]
    sample_time: float | None

    def usable(self, delay: int) -> Ints:
        """The rows with no break from `delay` rows before them to one row after."""
        breaks = np.append(0, np.cumsum(~self.joined))
        count = max(len(breaks) - delay - 1, 0)
        return np.flatnonzero(breaks[delay + 1 :] == breaks[:count]) + delay

    def transitions(self, rows: Ints, delay: int) -> Transitions:
        rewards = self.rewards[rows] if self.rewards.size else None
        truncated = np.append(np.diff(rows) > 1, True)
        return Transitions(
            states=self.states[rows],
            actions=self.actions[rows - delay],
            rewards=rewards,
            next_states=self.states[rows + 1],
            truncated=truncated,
            delay=delay,
            angles=self.angles,
            names=self.names,
            action_names=self.action_names,
            max_steps=_EPISODE_STEPS,
            sample_time=self.sample_time,
        )


def _listed(names: str | Sequence[str]) -> list[str]:
    if isinstance(names, str):
        return [names]
    return [str(name) for name in names]


def _without_missing(records: Records, notes: Notes) -> Bools:
    """(n - 1,) the steps that stay in a run and lack no value. The row that a step arrives in needs only its state."""
    is_missing = np.isnan(records.values)
    lacks_start = np.asarray(is_missing[:-1].any(axis=1))
    lacks_end = is_missing[1:, : records.states].any(axis=1)
    whole = records.joined & ~lacks_start & ~lacks_end
    # Rows that the log never had are reported as such.
    is_logged = np.asarray(records.written.any(axis=1))
    lost = records.joined & ~whole & is_logged[:-1] & is_logged[1:]
    if lost.any():
        step = int(lost.argmax())
        line = records.lines[step if lacks_start[step] else step + 1]
        notes.append(f"{lost.sum()} steps were left out for missing readings, the first on line {line}.")
    return np.asarray(whole)


def _series(records: Records) -> Series:
    """Every run of two rows or more. An unknown action ends a run, and a missing reading does not."""
    actions = records.values[:, records.action_columns]
    is_known = np.asarray(np.isfinite(actions).all(axis=1))
    joined = records.joined & is_known[:-1]
    continues = np.append(False, joined)
    kept = continues | np.append(joined, False)
    edges = np.append(np.flatnonzero(~continues[kept]), kept.sum())
    return Series(records.values[kept, : records.states], actions[latest(is_known)[kept]], edges)


def _likeliest_delay(log: _Log) -> int:
    """The delay whose fit leaves the least error on the same rows, if it clearly beats none."""
    unknowns = log.states.shape[1] + log.actions.shape[1] + 1
    delays = range(_LONGEST_GUESSED_DELAY + 1)
    longest = max((delay for delay in delays if len(log.usable(delay)) >= _ROWS_PER_UNKNOWN * unknowns), default=0)
    if not longest:
        return 0
    rows = log.usable(longest)[:_MOST_DELAY_ROWS]
    misfits = [_misfit(log.transitions(rows, delay)) for delay in range(longest + 1)]
    best = int(np.argmin(misfits))
    if misfits[0] - misfits[best] > max(_DELAY_EVIDENCE / len(rows), _DELAY_GAIN):
        return best
    return 0


def _misfit(data: Transitions) -> float:
    """The sum, over coordinates, of the log of a linear fit's mean squared error."""
    errors = residuals(least_squares(data), data)
    floor = _ROUNDING * data.states.var(axis=0) + np.finfo(float).tiny
    return float(np.log(np.square(errors).mean(axis=0) + floor).sum())
