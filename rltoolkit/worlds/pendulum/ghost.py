"""The ghost: what a learned simulator forecasts, on its own, under the actions that were really taken."""

from collections import deque
from collections.abc import Callable

import numpy as np

from rltoolkit.core.arrays import Array, Floats
from rltoolkit.drawing.run import HISTORY, Episode

# It rejoins the real pendulum this often, since even a good model of an unstable system drifts away.
RESTART_STEPS = 25
# A bad model's forecast grows without limit, and would overflow.
_LARGEST = 1e3


class Ghost:
    """`states` are its forecasts for the latest steps of an episode. There are none without a model."""

    def __init__(self) -> None:
        self.states: deque[Floats] = deque(maxlen=HISTORY)
        self._episode: Episode | None = None
        self._length = 0

    @property
    def state(self) -> Floats | None:
        if not self.states:
            return None
        return self.states[-1]

    def follow(self, episode: Episode, forecast: Callable[[Floats, Array], Floats] | None) -> None:
        """Catch up with the episode."""
        steps = episode.steps
        if forecast is None or not steps:
            self.states.clear()
            return
        behind = episode.length - self._length
        if episode is not self._episode or behind >= len(steps) or not self.states:
            behind = min(episode.length % RESTART_STEPS, len(steps) - 1)
            self.states.clear()
            self.states.append(np.array(steps[-1 - behind].observation, float))
        for back in range(behind, 0, -1):
            state = self.states[-1]
            if (episode.length - back) % RESTART_STEPS == 0:
                state = np.array(steps[-1 - back].observation, float)
            [next_state] = forecast(state[None], np.array([steps[-back].action]))
            self.states.append(next_state.clip(-_LARGEST, _LARGEST))
        self._episode = episode
        self._length = episode.length

    def move_to(self, state: Floats) -> None:
        """Share a shove, which no model could foresee."""
        if self.states:
            self.states[-1] = state
