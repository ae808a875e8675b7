"""Reading a log from a real device: a row for each step."""

import re
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from rltoolkit.core import checks
from rltoolkit.core.arrays import Array, Bools, Floats, Ints
from rltoolkit.core.errors import DataWarning, InputError
from rltoolkit.files import tables, timestamps
from rltoolkit.files.tables import Table
from rltoolkit.learning.learned_simulator import residuals
from rltoolkit.learning.linear_least_squares import least_squares
from rltoolkit.simulation.transitions import Transitions

# A device has no episodes, so those of a simulator fitted to its log are given this length.
_EPISODE_STEPS = 200
# In the search for the header, one wanted name outweighs any number of other words.
_WANTED_SCORE = 100
# A step in time further than this share from the usual one has lost or doubled a row.
_STEP_SLACK = 0.5

# A turn in radians, with room for a sensor's noise.
_LARGEST_RADIANS = 2 * np.pi + 0.1
_SAYS_DEGREES = re.compile(r"°|(?<![a-z])(deg|degrees?)(?![a-z])", re.IGNORECASE)
_SAYS_RADIANS = re.compile(r"(?<![a-z])(rad|radians?)(?![a-z])", re.IGNORECASE)

# A glitch lies well outside these quantiles of the readings, which takes this many readings to tell.
_USUAL_RANGE = (0.02, 0.98)
_FEWEST_READINGS = 30
# It is also reached and left by steps of this many times a large ordinary one, which is at this quantile.
_LEAP = 10
_LARGE_STEP = 0.9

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
    """Transitions from the named columns of a CSV file. Row t's action leads to row t + 1.

    Args:
        episode: A column whose value changes when a new run starts.
        time: A column of numbers or timestamps. A step over 1.5 times the usual, or backward, starts a new run.
        angles: State columns that wrap, in radians or, with `degrees`, in degrees (which become radians).
        radians: Those of the angles that go past a turn, and yet are in radians.
        delay: How many rows an action takes to arrive, or "auto" for the delay that fits clearly best.

    A missing reading, or a lone one far out of range, makes a gap too, and is reported.
    """
    state_names = _listed(states)
    action_names = _listed(actions)
    if not state_names or not action_names:
        raise InputError("Name at least one state column and one action column.")
    table = _read(path, [*state_names, *action_names, episode, time, reward])
    columns = [table.require(name) for name in (*state_names, *action_names, *_listed(reward or ()))]
    if len(set(columns)) < len(columns):
        raise InputError(f"{path}: a column is named twice among the states, actions and reward.")
    names = [table.header[column] for column in columns]
    values = np.column_stack([table.numbers(column, blank=np.nan) for column in columns])
    state_end = len(state_names)
    action_end = state_end + len(action_names)

    angle_axes = _to_radians(values, table, columns[:state_end], _listed(angles), degrees, _listed(radians))

    order, joined = _sequence(table, episode, time)
    values = values[order]
    lines = np.array(table.lines)[order]
    for axis in range(state_end):
        if axis not in angle_axes:
            glitches = _glitches(values[:, axis], lines, f"{path}, column {names[axis]!r}")
            values[glitches, axis] = np.nan
    log = _Log(
        states=values[:, :state_end],
        actions=values[:, state_end:action_end],
        rewards=values[:, action_end:],
        joined=_without_missing(joined, values, state_end, lines, str(path)),
        angles=angle_axes,
        names=names[:state_end],
        action_names=names[state_end:action_end],
    )
    lag = _likeliest_delay(log) if delay == "auto" else checks.whole("delay", delay, 0)
    rows = log.usable(lag)
    if not len(rows):
        raise InputError(f"{path} has no run of {lag + 2} rows without a break, so it holds no transitions.")
    return log.transitions(rows, lag)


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
        )


def _listed(names: str | Sequence[str]) -> list[str]:
    if isinstance(names, str):
        return [names]
    return list(names)


def _read(path: str | Path, names: Sequence[str | None]) -> Table:
    wanted = {tables.key(name) for name in names if name}

    def score(cells: list[str]) -> int:
        return _WANTED_SCORE * sum(tables.key(cell) in wanted for cell in cells) + tables.wordiness(cells)

    return tables.read(path, score)


def _to_radians(
    values: Floats, table: Table, state_columns: list[int], angles: list[str], degrees: bool, radians: list[str]
) -> list[int]:
    """Convert the angles among the `values` in place, and return their coordinates."""
    angle_columns = list(dict.fromkeys(map(table.require, angles)))
    state_names = [table.header[column] for column in state_columns]
    checks.among("state column", (table.header[column] for column in angle_columns), state_names)
    radian_columns = [table.require(name) for name in radians]
    axes = [state_columns.index(column) for column in angle_columns]
    for axis, column in zip(axes, angle_columns, strict=True):
        if column in radian_columns:
            continue
        if degrees:
            values[:, axis] = np.radians(values[:, axis])
        else:
            _check_radians(values[:, axis], table, column)
    return axes


def _check_radians(angles: Floats, table: Table, column: int) -> None:
    """Refuse angles that may be in degrees. Wrapped as if they were radians, they would be noise."""
    heading = table.header[column]
    if _SAYS_RADIANS.search(heading):
        return
    if _SAYS_DEGREES.search(heading):
        raise InputError(f"{table.path}: the heading {heading!r} says degrees. Pass --degrees (degrees=True).")
    beyond = np.abs(angles) > _LARGEST_RADIANS
    if beyond.any():
        row = int(beyond.argmax())
        raise table.error(
            row,
            column,
            f"{angles[row]:g} is over a turn in radians. If it is in degrees, pass --degrees. If it is in radians, "
            f"pass --radians {heading!r} (radians={heading!r}), or head the column {heading + ' (rad)'!r}.",
        )


def _sequence(table: Table, episode: str | None, time: str | None) -> tuple[Ints, Bools]:
    """The rows from oldest to newest, and whether each next one follows on in the same run."""
    order = np.arange(len(table.lines))
    joined = np.ones(len(order) - 1, np.bool_)
    times = None
    if time:
        times = timestamps.seconds(table, table.require(time))
    if times is not None and np.median(np.diff(times, append=times[-1])) < 0:
        order = order[::-1]
    if episode:
        runs = _filled_down(np.array(table.words(table.require(episode)), object))[order]
        joined &= runs[1:] == runs[:-1]
    if times is not None and joined.any():
        steps = np.diff(times[order])
        usual = np.median(steps[joined])
        if not usual > 0:
            raise InputError(f"{table.path}: the times must change from row to row, but their usual step is {usual:g}.")
        joined &= np.abs(steps - usual) < _STEP_SLACK * usual
    return order, joined


def _filled_down(cells: Array) -> Array:
    """A blank repeats the cell above it."""
    return cells[np.maximum.accumulate(np.where(cells == "", 0, np.arange(len(cells))))]


def _glitches(readings: Floats, lines: Ints, where: str) -> Ints:
    """Rows that leap far outside the usual range and straight back. One such reading can ruin a least-squares fit."""
    known = np.flatnonzero(np.isfinite(readings))
    if len(known) < _FEWEST_READINGS:
        return known[:0]
    values = readings[known]
    low, high = np.quantile(values, _USUAL_RANGE)
    far_out = (np.maximum(low - values, values - high) > (high - low) / 2) & (high > low)
    steps = np.diff(values)
    arrives = np.append(-steps[0], steps)
    leaves = np.append(steps, -steps[-1])
    turns_back = arrives * leaves < 0
    leaps = np.minimum(abs(arrives), abs(leaves)) > _LEAP * np.quantile(abs(steps), _LARGE_STEP)
    rows = known[far_out & turns_back & leaps]
    if len(rows):
        first = f"{readings[rows[0]]:g} on line {lines[rows[0]]}"
        words = f"{where}: left out {len(rows)} reading(s) as glitches, the first being {first}."
        warnings.warn(words, DataWarning, stacklevel=3)
    return np.asarray(rows)


def _without_missing(joined: Bools, values: Floats, state_end: int, lines: Ints, path: str) -> Bools:
    """`joined`, less the steps that lack a reading. The row that a step arrives in needs only its state."""
    lacks_start = np.asarray(np.isnan(values[:-1]).any(axis=1))
    lacks_end = np.isnan(values[1:, :state_end]).any(axis=1)
    lost = joined & (lacks_start | lacks_end)
    if lost.any():
        step = int(lost.argmax())
        line = lines[step] if lacks_start[step] else lines[step + 1]
        words = f"{path}: {lost.sum()} steps were left out for missing readings, the first on line {line}."
        warnings.warn(words, DataWarning, stacklevel=3)
    return np.asarray(joined & ~lost)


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
