"""Reading a log from a real device: a row for each step."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np

from rltoolkit import checks
from rltoolkit.arrays import Bools, Floats, Ints
from rltoolkit.continuous.linear import fit_linear
from rltoolkit.continuous.simulator import wrapped
from rltoolkit.continuous.transitions import Transitions
from rltoolkit.errors import DataWarning, InputError
from rltoolkit.files import tables

_LONGEST_GUESSED_DELAY = 8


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

    A row with an empty cell in one of these columns is a gap too, and is reported.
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
    end = size + len(action_names)
    log = _Log(
        values[:, :size],
        values[:, size:end],
        values[:, end] if reward else None,
        _joined(table, values, size, episode, time),
    )
    facts = {"angles": turning, "names": names[:size], "action_names": names[size:end]}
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
            self.states[rows],
            self.actions[rows - delay],
            paid,
            self.states[rows + 1],
            None,
            cut,
            delay=delay,
            **facts,
        )


def _joined(table: tables.Table, values: Floats, size: int, episode: str | None, time: str | None) -> Bools:
    joined = np.ones(len(values) - 1, np.bool_)
    if episode:
        labels = np.array(table.words(table.require(episode)), object)
        joined &= (labels[1:] == labels[:-1]) | (labels[1:] == "")
    if time:
        steps = np.diff(_seconds(table, table.require(time)))
        if joined.any() and not (usual := np.median(steps[joined])) > 0:
            raise InputError(
                f"{table.path}: the times in {time!r} must increase down the file, but their usual step is {usual:g}."
            )
        joined &= (steps > 0.5 * usual) & (steps < 1.5 * usual) if joined.any() else False
    # The last row of a run needs no action.
    missing = np.isnan(values[:-1]).any(axis=1) | np.isnan(values[1:, :size]).any(axis=1)
    if (lost := joined & missing).any():
        line = table.lines[int(lost.argmax()) + int(not np.isnan(values[lost.argmax()]).any())]
        warnings.warn(
            f"{table.path}: {lost.sum()} steps were left out for empty cells, the first on line {line}.",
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
    leaps = np.abs(np.diff(angles, axis=0)) > 100
    if not degrees and leaps.any():
        row, index = np.argwhere(leaps)[0]
        raise table.error(
            row + 1,
            columns[index],
            f"an angle leaps to {angles[row + 1, index]:g}. If it is in degrees, pass --degrees.",
        )
    return np.radians(angles) if degrees else angles


def _likeliest_delay(log: _Log, facts: dict[str, Any]) -> int:
    """The delay whose fit leaves the least error on the same rows, if it clearly beats none."""
    unknowns = log.states.shape[1] + log.actions.shape[1] + 1
    longest = max(
        (delay for delay in range(_LONGEST_GUESSED_DELAY + 1) if len(log.usable(delay)) >= 8 * unknowns),
        default=0,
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
