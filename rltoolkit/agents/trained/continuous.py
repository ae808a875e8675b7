"""An agent that acts on a continuous state."""

from collections.abc import Callable
from dataclasses import dataclass
from math import isfinite
from typing import Any

import numpy as np

from rltoolkit.agents.trained.base import Agent
from rltoolkit.core import checks
from rltoolkit.core.arrays import Array, Floats
from rltoolkit.core.errors import InputError


@dataclass(frozen=True, eq=False, repr=False)
class ContinuousAgent(Agent):
    """Acts by `policy(states)`. `value(states)` is what it steers by, and `model` a simulator that it learned."""

    policy: Callable[[Floats], Array]
    value: Callable[[Floats], Floats] | None = None
    state_of: Callable[[Array], Floats] | None = None
    model: Any = None

    def states(self, observations: Any) -> Floats:
        """The (n, d) states behind one observation or a batch."""
        array, shape = checks.floats("observation", observations), self.observation_space.shape or ()
        if shape not in (array.shape, array.shape[1:]) or not isfinite(array.sum()):
            raise InputError(
                f"An observation must be finite numbers of shape {shape}, or a batch of them; not {observations!r}."
            )
        rows = array.reshape(1 if array.shape == shape else len(array), -1)
        return rows if self.state_of is None else np.asarray(self.state_of(rows), float)

    def predict(
        self, observation: Any, state: Any = None, episode_start: Any = None, deterministic: bool = True
    ) -> tuple[Any, None]:
        actions = self.policy(self.states(observation))
        single = len(actions) == 1 and np.shape(observation) == self.observation_space.shape
        if actions.ndim == 1:
            return int(actions[0]) if single else actions, None
        return (actions[0] if single else actions).astype(self.action_space.dtype), None
