"""An agent that acts on a continuous state."""

from collections.abc import Callable
from dataclasses import dataclass
from math import isfinite
from typing import Any

import numpy as np

from rltoolkit.agents.trained.base import Agent, Flags
from rltoolkit.core import checks
from rltoolkit.core.arrays import Action, Array, Bools, Floats, Memory, Observation
from rltoolkit.core.errors import InputError
from rltoolkit.envs.spaces import masks


@dataclass(frozen=True, eq=False, repr=False)
class ContinuousAgent(Agent):
    """Acts by `policy(states)`. `value(states)` is what it steers by, and `model` a simulator that it learned."""

    policy: Callable[[Floats], Array]
    value: Callable[[Floats], Floats] | None = None
    state_of: Callable[[Array], Floats] | None = None
    model: Any = None

    def states(self, observations: Observation) -> Floats:
        """The (n, d) states behind one observation or a batch."""
        array = checks.floats("observation", observations)
        shape = self.observation_space.shape or ()
        if shape == (1,) and array.ndim == 0:  # An environment may give its one number bare.
            array = array.reshape(1)
        if shape not in (array.shape, array.shape[1:]) or not isfinite(array.sum()):
            raise InputError(
                f"An observation must be finite numbers of shape {shape}, or a batch of them; not {observations!r}."
            )
        count = 1 if array.shape == shape else len(array)
        rows = array.reshape(count, -1)
        if self.state_of is None:
            return rows
        return np.asarray(self.state_of(rows), float)

    def predict(
        self, observation: Observation, state: Memory = None, episode_start: Flags = None, deterministic: bool = True
    ) -> tuple[Action, Memory]:
        return self._as_asked(self.policy(self.states(observation)), observation), None

    def choose_among(self, observation: Observation, mask: Bools) -> Action:
        """Its best action among those in an (A,) mask or, if its policy has no Q-values, the first."""
        q_values = getattr(self.policy, "q_values", None)
        scores = q_values(self.states(observation))[0] if callable(q_values) else None
        return masks.best_action(self.action_space, mask, scores)

    def _is_single(self, observation: Observation) -> bool:
        return np.ndim(observation) <= len(self.observation_space.shape or ())

    def _as_asked(self, actions: Array, observation: Observation) -> Action:
        """One action for one observation, and a batch for a batch."""
        discrete = actions.ndim == 1
        if not discrete:
            actions = actions.astype(self.action_space.dtype)
        if len(actions) != 1 or not self._is_single(observation):
            return actions
        if discrete:
            return int(actions[0])
        return actions[0]
