"""Inputs that are logged only when they change, so that an empty cell means "as before"."""

from dataclasses import replace

import numpy as np

from rltoolkit.core.arrays import Floats
from rltoolkit.files.logs.records import Notes, Records, latest

# No logger loses this share of an input's values.
_MOSTLY_EMPTY = 0.5
# With fewer empty cells, down to this share, it shows in that the values written hardly ever repeat.
_OFTEN_EMPTY = 0.1
_RARE_REPEATS = 0.02


def held(records: Records, names: list[str], notes: Notes) -> Records:
    """Rows in order of time, with each input that is logged on change carried on through its empty cells."""
    values = records.values.copy()
    on_change = records.on_change.copy()
    # A row with no reading either says nothing of how one column is logged.
    has_reading = np.asarray(np.isfinite(values[:, : records.states]).any(axis=1))
    for column in range(records.states, records.states + records.actions):
        given = records.written[:, column]
        has_value = np.isfinite(values[:, column])
        if has_value.all() or not has_reading.any():
            continue
        on_change[column] |= np.mean(~given[has_reading]) >= _MOSTLY_EMPTY
        if not on_change[column]:
            if np.mean(~has_value[has_reading]) >= _MOSTLY_EMPTY:  # Some programs write NaN for an empty cell.
                given = has_value
            if np.mean(~given[has_reading]) < _OFTEN_EMPTY or not never_repeats(values[given, column]):
                continue
            on_change[column] = True
            notes.append(f"Took the {np.sum(~given)} empty cells of {names[column]!r} to repeat the value before.")
        values[:, column] = values[latest(given), column]
    return replace(records, values=values, on_change=on_change)


def never_repeats(values: Floats) -> bool:
    """Whether a value that is written is hardly ever the same as the last."""
    changes = np.diff(values)
    return bool(np.sum(changes == 0) <= _RARE_REPEATS * len(changes))
