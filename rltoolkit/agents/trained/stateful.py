"""An agent on a continuous state that has a memory: of its recent past, of its plan, or both."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from rltoolkit.agents.trained.base import Flags
from rltoolkit.agents.trained.continuous import ContinuousAgent
from rltoolkit.core.arrays import Action, Array, Floats, Memory, Observation
from rltoolkit.core.errors import InputError
from rltoolkit.envs.wrappers import Env
from rltoolkit.learning import fence
from rltoolkit.simulation import rollouts
from rltoolkit.simulation.simulator import Policy, Simulator

if TYPE_CHECKING:
    from rltoolkit.learning.automatic.observer import Observer


class Recollection(NamedTuple):
    """The last states, the actions taken in them, and the policy's own memory. Each has a row for each episode."""

    states: Floats
    actions: Array
    plan: Floats | None


@dataclass(frozen=True, eq=False, repr=False)
class StatefulAgent(ContinuousAgent):
    """`observer`, if there is one, builds its states from the observations so far."""

    observer: "Observer | None" = None

    def predict(
        self, observation: Observation, state: Memory = None, episode_start: Flags = None, deterministic: bool = True
    ) -> tuple[Action, Memory]:
        states = self.states(observation)
        plan = None
        if state is not None:
            if not isinstance(state, Recollection) or len(state.states) != len(states):
                raise InputError("state must be None, or what predict last returned for as many observations.")
            is_new = np.reshape(False if episode_start is None else episode_start, (-1, 1))
            if self.observer is not None:
                advanced = self.observer.advanced(state.states, state.actions, states[:, : self.observer.size])
                states = np.where(is_new, states, advanced)
            if state.plan is not None:
                plan = np.where(is_new, 0.0, state.plan)
        actions, plan = rollouts.act(self.policy, states, plan)
        return self._as_asked(actions, observation), Recollection(states, actions.copy(), plan)

    def overruled(self, memory: Recollection, action: Action) -> Recollection:
        """Its memory, when another action was taken in place of the one that it chose."""
        return memory._replace(actions=np.reshape(action, memory.actions.shape))


def acting_in(
    env: Env, simulator: Simulator, policy: Policy, value: Callable[[Floats], Floats] | None
) -> ContinuousAgent:
    """The agent for a policy of a simulator's states. It has a memory only if one of those two needs it."""
    parts = (env.observation_space, env.action_space, policy, value, simulator.state_of)
    observer = fence.memory_of(simulator)
    if observer is not None or hasattr(policy, "act_with_memory"):
        return StatefulAgent(*parts, observer=observer)
    return ContinuousAgent(*parts)
