"""An identified model, as a `Simulator`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike

from rltoolkit.core import checks, notebook
from rltoolkit.core.arrays import Array, Bools, Floats
from rltoolkit.learning import exports
from rltoolkit.learning.identification.equation import Equation
from rltoolkit.learning.identification.kalman import Predictor
from rltoolkit.learning.identification.report import ModelReport
from rltoolkit.learning.identification.rows import Rows, Units
from rltoolkit.learning.identification.state_space import StateSpace
from rltoolkit.learning.learned_simulator import LearnedSimulator, Target
from rltoolkit.learning.linear_least_squares import LinearSimulator
from rltoolkit.simulation.series import Series
from rltoolkit.simulation.simulator import Ending, Reward, wrapped
from rltoolkit.simulation.transitions import action_inputs

# A forecast filters this many of the latest readings. Those before them could add next to nothing.
_MOST_READINGS = 5000


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class IdentifiedSimulator(LearnedSimulator):
    """What `identify` returns. Its state is the readings, then any hidden state.

    Attributes:
        method: Every choice that was made for it, in words.
        report: How well it forecasts.
        predictor, units: Its equation and noise, and the units in which those are standardised.
        rivals: Equations of the same form, each fitted without one part of the log. A controller is checked on them,
            and on the model with its actions' effects multiplied by each row of the (g, k) `gains`.
    """

    method: str
    report: ModelReport
    predictor: Predictor
    units: Units
    rivals: Sequence[Equation]
    gains: Floats

    def __post_init__(self) -> None:
        super().__post_init__()
        self.predictor.check(len(self.units.mean))

    def _tables(self) -> list[str]:
        return [notebook.paragraphs(self.method), *super()._tables(), self.report._repr_html_()]

    @property
    def order(self) -> int:
        """How many steps of its past the equation draws on. At 1, the readings are the whole state."""
        return self.predictor.equation.order

    @property
    def delays(self) -> tuple[int, ...]:
        """That of each action. `delay` is the least, and the state holds the rest."""
        return tuple(self.predictor.equation.delays)

    @property
    def verdict(self) -> str:
        return self.report.verdict

    @property
    def reading_count(self) -> int:
        return len(self.report.names)

    def linear_form(self) -> tuple[Floats, Floats, Floats]:
        """A, B and the offset: its own if it is linear, and else those of its secant across the range of the log."""
        return StateSpace(self.predictor.equation.overall(), self.units, self.delay).matrices()

    def to_control(self) -> Any:
        """As python-control's `StateSpace`. A nonlinear model gives its `linear_form`."""
        A, B, _ = self.linear_form()
        return exports.plant(A, B, self)

    def target_state(self, target: Target) -> Floats:
        """It may also be a value for each reading, which leaves the hidden state free."""
        if not isinstance(target, Mapping) and np.size(target) == self.reading_count:
            target = dict(zip(self.report.names, checks.floats("target", target).ravel().tolist(), strict=True))
        return super().target_state(target)

    def estimate(self, readings: ArrayLike, actions: ArrayLike) -> Floats:
        """The state at the last of m readings, as an agent trained in this model sees it, given m - 1 actions."""
        known, applied = self._checked_log(readings, actions, spare=1)
        rows, count = self._rows(known, np.concatenate([applied, self._any_action(applied)])[: len(known)])
        last = np.array([count - 1])
        estimates = self.predictor.estimate(rows, rows.runs).states[last]
        own = StateSpace(self.predictor.equation, self.units, self.delay).states(estimates, rows, last)[0]
        size = self.reading_count
        memory = self.predictor.noise.memory
        own[:size] += self.units.scale[:size] * (memory @ estimates[0, -memory.shape[1] :])  # A drift, and not noise
        pending = rows.actions[np.maximum(last - np.arange(self.delay, 0, -1), 0)]
        return wrapped(np.append(own, pending * self.units.scale[size:] + self.units.mean[size:]), self.angles)

    def _any_action(self, applied: Array) -> Array:
        """To fill the last row, whose action leads nowhere."""
        if len(applied):
            return applied[-1:]
        if isinstance(self.actions, spaces.Discrete):
            return np.array([self.actions.start])
        return self.units.mean[None, self.reading_count :]

    def _forecast(self, readings: Floats, actions: Array) -> Floats:
        rows, count = self._rows(readings, actions)
        states = self.predictor.estimate(rows, np.array([[max(count - _MOST_READINGS, 0), count]])).states
        future = np.array([[count - 1, len(rows)]])
        forecast = self.predictor.run(states[count - 1 : count], rows.arriving(self.delays), future)
        size = self.reading_count
        return wrapped(forecast * self.units.scale[:size] + self.units.mean[:size], self.angles)

    def _rows(self, readings: Floats, actions: Array) -> tuple[Rows, int]:
        """The rows that matter, with NaN for the readings to come; and how many have been read."""
        first = max(len(readings) - _MOST_READINGS - max(self.delays), 0)
        padded = np.full((len(actions) - first, readings.shape[1]), np.nan)
        padded[: len(readings) - first] = readings[first:]
        series = Series(padded, action_inputs(actions[first:], self.actions), np.array([0, len(padded)]))
        return Rows.of(series, self.units, self.angles), len(readings) - first


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class IdentifiedLinearSimulator(IdentifiedSimulator, LinearSimulator):
    """One with no nonlinear terms, which therefore has `A`, `B` and `offset`."""


@dataclass(frozen=True, eq=False)
class RewardOfReadings:
    """A reward that was learned on the readings, which are the first `count` coordinates of a state."""

    rule: Reward
    count: int

    def __call__(self, states: Floats, actions: Array, next_states: Floats) -> Floats:
        return self.rule(states[:, : self.count], actions, next_states[:, : self.count])


@dataclass(frozen=True, eq=False)
class EndOfReadings:
    """Likewise for the end of an episode."""

    rule: Ending
    count: int

    def __call__(self, states: Floats) -> Bools:
        return self.rule(states[:, : self.count])
