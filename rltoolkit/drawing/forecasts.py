"""The forecasts that an agent's learned model made in the course of an episode, under the actions really taken.

Each starts from a real observation, with the model as it was at that moment, and is told nothing more but the actions.
"""

import itertools
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from rltoolkit.core.arrays import Floats
from rltoolkit.drawing.run import Episode, Step
from rltoolkit.learning import fence
from rltoolkit.learning.forecasting import Band, Forecast, state_after
from rltoolkit.simulation.simulator import Simulator

# A new forecast starts this often, since even a good model of an unstable system drifts away.
HORIZON = 25


class Leg(NamedTuple):
    """One forecast. Its first row is for the episode's step number `start`."""

    start: int
    band: Band


class _Kept(NamedTuple):
    """A forecast, and the steps that it has followed, from the one at which it started."""

    forecast: Forecast
    steps: list[Step]


class Forecasts:
    """Keeps what it has worked out from one frame to the next. The arguments are those of `Forecast`."""

    def __init__(
        self, describe: Callable[[Floats], Floats] = np.asarray, angles: Sequence[int] = (), has_band: bool = True
    ) -> None:
        self._settings = (describe, angles, has_band)
        self._kept: dict[int, _Kept] = {}

    def since(self, episode: Episode, earliest: int) -> list[Leg]:
        """Those that started at this step or later. It should be a multiple of `HORIZON`."""
        steps = list(episode.steps)
        first_time = episode.length + 1 - len(steps)
        starts = [
            index
            for index in range(max(earliest - first_time, 0), len(steps) - 1)
            if (first_time + index) % HORIZON == 0 or _model_of(steps[index]) is not _model_of(steps[index + 1])
        ]
        kept = {}
        legs = []
        for start, end in itertools.pairwise([*starts, len(steps) - 1]):
            model = _model_of(steps[start + 1])
            if model is None:
                continue
            time = first_time + start
            kept[time] = self._caught_up(time, model, steps, start, end)
            legs.append(Leg(time, Band(*(rows[: end + 1 - start] for rows in kept[time].forecast.band))))
        self._kept = kept
        return legs

    def _caught_up(self, time: int, model: Simulator, steps: list[Step], start: int, end: int) -> _Kept:
        kept = self._kept.get(time)
        wanted = steps[start : end + 1]
        if kept is None or any(one is not other for one, other in zip(kept.steps, wanted, strict=False)):
            kept = _Kept(Forecast(model, state_at(model, steps, start), *self._settings, seed=time), wanted[:1])
        for step in wanted[len(kept.steps) :]:
            kept.forecast.extend(np.asarray(step.action))
            kept.steps.append(step)
        return kept


def latest_start(episode: Episode) -> int:
    """The multiple of `HORIZON` since which the latest step was forecast."""
    return max(episode.length - 1, 0) // HORIZON * HORIZON


def state_at(model: Simulator, steps: Sequence[Step], index: int) -> Floats:
    """The model's (1, d) state at one of the steps. One with a memory draws on those before."""
    lags = getattr(fence.memory_of(model), "lags", 0)
    recent = [steps[earlier] for earlier in range(max(index - lags, 0), index + 1)]
    return state_after(model, observations_in(recent), np.array([step.action for step in recent[1:]]))


def observations_in(steps: Sequence[Step]) -> Floats:
    """(n, p)."""
    return np.array([step.observation for step in steps], float).reshape(len(steps), -1)


def _model_of(step: Step) -> Simulator | None:
    """None after a reset or a shove, which no model could foresee."""
    if step.decision is None:
        return None
    return step.decision.model
