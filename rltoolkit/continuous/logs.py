"""Reading a log from a real device: a row for each step."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np

from rltoolkit import checks
from rltoolkit.arrays import Array, Bools, Floats, Ints
from rltoolkit.continuous.linear import fit_linear
from rltoolkit.continuous.simulator import wrapped
from rltoolkit.continuous.transitions import Transitions
from rltoolkit.errors import DataWarning, InputError
from rltoolkit.files import tables

_LONGEST_GUESSED_DELAY = 8
# A device has no episodes, so those of a simulator fitted to its log are given this length.
_EPISODE_STEPS = 200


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
    delay: int | Literal["auto"] = 0,
) -> Transitions:
    """Transitions from the named columns of a CSV file. Row t's action leads to row t + 1.

    Args:
        episode: A column whose value changes when a new run starts.
        time: A column of numbers or timestamps. A step over 1.5 times the usual, or backward, starts a new run.
        angles: State columns that wrap, in radians or, with `degrees`, in degrees (which become radians).
        delay: How many rows an action takes to arrive, or "auto" for the delay that fits clearly best.

    A missing reading, or a lone one far out of range, makes a gap too, and is reported.
    """
    state_names, action_names, angle_names = (
        [names] if isinstance(names, str) else list(names) for names in (states, actions, angles)
    )
    if not state_names or not action_names:
        raise InputError("Name at least one state column and one action column.")
    wanted = {tables.key(name) for name in (*state_names, *action_names, episode, time, reward) if name}
    table = tables.read(
        path, lambda cells: 100 * sum(tables.key(cell) in wanted for cell in cells) + tables.wordiness(cells)
    )
    columns = [table.require(name) for name in (*state_names, *action_names, *([reward] if reward else []))]
    if len(set(columns)) < len(columns):
        raise InputError(f"{path}: a column is named twice among the states, actions and reward.")
    values = np.column_stack([table.numbers(column, blank=np.nan) for column in columns])
    names, size = [table.header[column] for column in columns], len(state_names)
    checks.among("state column", (table.header[table.require(name)] for name in angle_names), names[:size])
    turning = [columns.index(table.require(name)) for name in angle_names]
    values[:, turning] = _radians(values[:, turning], degrees, table, [columns[index] for index in turning])
    times = _seconds(table, table.require(time)) if time else None
    runs, lines = np.array(table.words(table.require(episode)), object) if episode else None, np.array(table.lines)
    if times is not None and np.median(np.diff(times, append=times[-1])) < 0:  # The newest row comes first.
        values, times, lines, runs = values[::-1], times[::-1], lines[::-1], None if runs is None else runs[::-1]
    for axis in set(range(size)) - set(turning):
        values[_glitches(values[:, axis], lines, f"{path}, column {names[axis]!r}"), axis] = np.nan
    end, joined = size + len(action_names), _joined(str(path), values, size, lines, runs, times)
    log = _Log(values[:, :size], values[:, size:end], values[:, end] if reward else None, joined)
    facts = {"angles": turning, "names": names[:size], "action_names": names[size:end], "max_steps": _EPISODE_STEPS}
    lag = _likeliest_delay(log, facts) if delay == "auto" else checks.whole("delay", delay, 0)
    if not len(rows := log.usable(lag)):
        raise InputError(f"{path} has no run of {lag + 2} rows without a break, so it holds no transitions.")
    return log.transitions(rows, lag, facts)


@dataclass(frozen=True)
class _Log:
    """`joined[t]`: row t + 1 follows from row t."""

    states: Floats
    actions: Floats
    rewards: Floats | None
    joined: Bools

    def usable(self, delay: int) -> Ints:
        breaks = np.append(0, np.cumsum(~self.joined))
        return np.flatnonzero(breaks[delay + 1 :] == breaks[: max(len(breaks) - delay - 1, 0)]) + delay

    def transitions(self, rows: Ints, delay: int, facts: dict[str, Any]) -> Transitions:
        paid, cut = None if self.rewards is None else self.rewards[rows], np.append(np.diff(rows) > 1, True)
        return Transitions(
            self.states[rows], self.actions[rows - delay], paid, self.states[rows + 1], None, cut, delay=delay, **facts
        )


def _glitches(readings: Floats, lines: Ints, where: str) -> Ints:
    """Rows that leap far outside the usual range and straight back. One such reading can ruin a least-squares fit."""
    known = np.flatnonzero(np.isfinite(readings))
    if len(known) < 30:
        return known[:0]
    values = readings[known]
    (low, high), steps = np.quantile(values, [0.02, 0.98]), np.diff(values)
    arrives, leaves = np.append(-steps[0], steps), np.append(steps, -steps[-1])
    leaps = (arrives * leaves < 0) & (np.minimum(abs(arrives), abs(leaves)) > 10 * np.quantile(abs(steps), 0.9))
    rows = known[leaps & (np.maximum(low - values, values - high) > (high - low) / 2) & (high > low)]
    if len(rows):
        first = f"{readings[rows[0]]:g} on line {lines[rows[0]]}"
        warnings.warn(
            f"{where}: left out {len(rows)} reading(s) as glitches, the first being {first}.", DataWarning, stacklevel=3
        )
    return np.asarray(rows)


def _joined(path: str, values: Floats, size: int, lines: Ints, runs: Array | None, times: Floats | None) -> Bools:
    joined = np.ones(len(values) - 1, np.bool_)
    if runs is not None:
        runs = runs[np.maximum.accumulate(np.where(runs == "", 0, np.arange(len(runs))))]  # A blank repeats the last.
        joined &= runs[1:] == runs[:-1]
    if times is not None and joined.any():
        steps = np.diff(times)
        if not (usual := np.median(steps[joined])) > 0:
            raise InputError(f"{path}: the times must change from row to row, but their usual step is {usual:g}.")
        joined &= (steps > 0.5 * usual) & (steps < 1.5 * usual)
    # The last row of a run needs no action.
    missing = np.isnan(values[:-1]).any(axis=1) | np.isnan(values[1:, :size]).any(axis=1)
    if (lost := joined & missing).any():
        line = lines[int(lost.argmax()) + int(not np.isnan(values[lost.argmax()]).any())]
        warnings.warn(
            f"{path}: {lost.sum()} steps were left out for missing readings, the first on line {line}.",
            DataWarning,
            stacklevel=3,
        )
    return np.asarray(joined & ~missing)


def _seconds(table: tables.Table, column: int) -> Floats:
    words = table.words(column)
    if not any(":" in word or word.count("-") + word.count("/") > 1 or word.count(".") > 1 for word in words[:3]):
        return table.numbers(column)
    import pandas as pd

    texts, readings = pd.Series(words), []
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        for order in ({"format": "ISO8601"}, {"dayfirst": False}, {"dayfirst": True}, {"format": "mixed"}):
            moments = pd.to_datetime(texts, errors="coerce", utc=True, **order)
            readings.append((moments - moments.min()).dt.total_seconds().to_numpy())
            if order == {"format": "ISO8601"} and not moments.isna().any():
                break
            if order == {"dayfirst": True} and any(not np.isnan(reading).any() for reading in readings):
                break
    # 01/02 may be day first or month first. Only the steps matter, and the wrong order makes them leap.
    best = min(readings, key=lambda reading: (np.isnan(reading).sum(), np.nansum(np.abs(np.diff(reading)))))
    if np.isnan(best).any():
        row = int(np.isnan(best).argmax())
        raise table.error(row, column, f"expected a time, not {words[row]!r}.")
    return np.asarray(best)


def _radians(angles: Floats, degrees: bool, table: tables.Table, columns: list[int]) -> Floats:
    if degrees:
        return np.radians(angles)
    for column, values in zip(columns, angles.T, strict=True):
        if (beyond := np.abs(values) > 2 * np.pi + 0.1).any():
            steps = np.abs(np.diff(values))
            doubt = table.error(
                int(beyond.argmax()),
                column,
                f"{values[beyond][0]:g} is over a turn in radians. If it is in degrees, pass --degrees.",
            )
            if np.nanmax(steps) > 100 or np.mean(steps > 2) > 0.1:
                raise doubt
            warnings.warn(str(doubt), DataWarning, stacklevel=3)
    return angles


def _likeliest_delay(log: _Log, facts: dict[str, Any]) -> int:
    """The delay whose fit leaves the least error on the same rows, if it clearly beats none."""
    unknowns = log.states.shape[1] + log.actions.shape[1] + 1
    longest = max(
        (delay for delay in range(_LONGEST_GUESSED_DELAY + 1) if len(log.usable(delay)) >= 8 * unknowns), default=0
    )
    if not longest:
        return 0
    rows, misfits = log.usable(longest)[:50_000], []
    for delay in range(longest + 1):
        data = log.transitions(rows, delay, facts)
        errors = wrapped(data.next_states - fit_linear(data)(data.states, data.actions), data.angles)
        misfits.append(np.log(np.square(errors).mean(axis=0) + 1e-20 * data.states.var(axis=0) + 1e-300).sum())
    best = int(np.argmin(misfits))
    # Twice the log-likelihood ratio must be far past chance, and the gain worth having.
    return best if misfits[0] - misfits[best] > max(30 / len(rows), 0.05) else 0
