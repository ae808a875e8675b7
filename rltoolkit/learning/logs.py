"""Reading a log from a real device: a row for each step."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import numpy as np

from rltoolkit.core import checks
from rltoolkit.core.arrays import Bools
from rltoolkit.core.errors import DataWarning, InputError
from rltoolkit.files.logs import reading
from rltoolkit.files.logs.records import Notes, Records, latest
from rltoolkit.learning.failures import TooFewTransitions
from rltoolkit.simulation.series import Series
from rltoolkit.simulation.transitions import Transitions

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
        delay: How many rows an action takes to arrive, or "auto" for the delay that `identify` finds.

    Steps that touch a missing reading or a dropout are left out. One `DataWarning` reports all that was left out or
    resampled. The result's `series` has every row.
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
    rows = np.flatnonzero(_without_missing(records, notes))
    lag = 0 if delay == "auto" else checks.whole("delay", delay, 0)
    if len(rows) <= lag or (rows[lag:] - rows[: len(rows) - lag] > lag).all():
        cause = f"{path} has no run of {lag + 2} rows without a break, so it holds no transitions."
        raise InputError(" ".join([cause, *notes]))
    if notes:
        warnings.warn(" ".join([f"{path}:", *notes]), DataWarning, stacklevel=2)
    data = Transitions(
        states=records.values[rows, : records.states],
        actions=records.values[rows, records.action_columns],
        rewards=records.values[rows, -1] if reward else None,
        next_states=records.values[rows + 1, : records.states],
        truncated=np.append(np.diff(rows) > 1, True),
        angles=table.angles,
        names=table.names[: records.states],
        action_names=table.names[records.action_columns],
        max_steps=_EPISODE_STEPS,
        sample_time=table.sample_time,
    ).with_series(_series(records))
    return data.delayed_by(_likeliest_delay(data) if delay == "auto" else lag)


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


def _likeliest_delay(data: Transitions) -> int:
    from rltoolkit.learning.identification.identify import identify  # Only this needs its kernels.

    with warnings.catch_warnings(action="ignore", category=DataWarning):  # They are for a fit to give.
        try:
            return identify(data, nonlinear=False).delay
        except TooFewTransitions:
            return 0
