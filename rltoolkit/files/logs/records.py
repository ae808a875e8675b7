"""What the steps of reading a log hand to each other."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from rltoolkit.core.arrays import Bools, Floats, Ints

# Sentences on what was left out or resampled. Each step adds its own, and they become one warning.
Notes = list[str]


@dataclass(frozen=True)
class Records:
    """A log's n rows, with columns for the states, then the actions, then any reward.

    Attributes:
        values: (n, c), with NaN where there is none.
        written: (n, c) the cell is not empty. It may still say that its value is missing.
        times: (n,) in seconds or the log's own unit. Without a time column they count the rows.
        runs: (n,) changes where a new run starts.
        lines: (n,) in the file.
        on_change: (c,) the column is logged only when it changes, so its value is known between the rows.
        states: How many of the columns are states. `actions`: how many are actions.
    """

    values: Floats
    written: Bools
    times: Floats
    runs: Ints
    lines: Ints
    on_change: Bools
    states: int
    actions: int

    def __len__(self) -> int:
        return len(self.times)

    def __getitem__(self, rows: Ints | Bools | slice) -> Self:
        return replace(
            self,
            values=self.values[rows],
            written=self.written[rows],
            times=self.times[rows],
            runs=self.runs[rows],
            lines=self.lines[rows],
        )

    @property
    def action_columns(self) -> slice:
        return slice(self.states, self.states + self.actions)

    @property
    def joined(self) -> Bools:
        """(n - 1,) the next row is in the same run."""
        return np.asarray(self.runs[1:] == self.runs[:-1])


def run_numbers(joined: Bools) -> Ints:
    """(n,) each row's run, from whether each of the n - 1 steps stays in one."""
    return np.append(0, np.cumsum(~joined))


def latest(marked: Bools) -> Ints:
    """For each row, the last marked one up to it, or else the first row."""
    return np.maximum.accumulate(np.where(marked, np.arange(len(marked)), 0))


def median_step(steps: Floats) -> float:
    """The median, as a step that occurs: that of a logger with two rates is one of them."""
    return float(np.quantile(steps, 0.5, method="lower"))
