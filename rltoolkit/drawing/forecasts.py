"""The forecasts that an agent's learned model made in the course of an episode, under the actions really taken.

Each starts from a real observation, with the model as it was at that moment, and is told nothing more but the actions.
"""

import itertools
import math
import time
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
    """Keeps what it has worked out from one frame to the next. The arguments are those of `Forecast`.

    Attributes:
        is_behind: Whether it last ran out of time, so that some forecasts may stop short.
    """

    def __init__(
        self, describe: Callable[[Floats], Floats] = np.asarray, angles: Sequence[int] = (), has_band: bool = True
    ) -> None:
        self._settings = (describe, angles, has_band)
        self.is_behind = False
        self._kept: dict[int, _Kept] = {}

    def since(self, episode: Episode, earliest: int, seconds: float = math.inf) -> list[Leg]:
        """Those that started at this step or later. It should be a multiple of `HORIZON`.

        After so many `seconds` it leaves the rest of the work to its next call. The latest forecast comes first.
        """
        deadline = time.perf_counter() + seconds
        self.is_behind = False
        steps = list(episode.steps)
        first_time = episode.length + 1 - len(steps)
        first = max(earliest - first_time, 0)
        pairs = enumerate(itertools.pairwise(map(_model_of, steps[first:])), first)
        starts = [index for index, (old, new) in pairs if (first_time + index) % HORIZON == 0 or old is not new]
        kept = {}
        legs = []
        for start, end in reversed(list(itertools.pairwise([*starts, len(steps) - 1]))):
            model = _model_of(steps[start + 1])
            if model is None:
                continue
            began = first_time + start
            wanted = steps[start : end + 1]
            one = self._kept.get(began)
            if one is None or any(old is not new for old, new in zip(one.steps, wanted, strict=False)):
                one = _Kept(Forecast(model, state_at(model, steps, start), *self._settings, seed=began), wanted[:1])
            self._extend(one, wanted, deadline)
            kept[began] = one
            legs.append(Leg(began, Band(*(rows[: len(wanted)] for rows in one.forecast.band))))
        self._kept = kept
        return legs[::-1]

    def _extend(self, kept: _Kept, steps: list[Step], deadline: float) -> None:
        """A call always takes some step, so that it catches up in the end."""
        for step in steps[len(kept.steps) :]:
            if self.is_behind:
                return
            kept.forecast.extend(np.asarray(step.action))
            kept.steps.append(step)
            self.is_behind = time.perf_counter() > deadline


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
