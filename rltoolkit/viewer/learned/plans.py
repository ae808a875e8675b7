"""What an agent means to do next. Finding out leaves it as it was."""

import contextlib
import dataclasses
from typing import NamedTuple

import numpy as np

from rltoolkit.agents.trained.continuous import ContinuousAgent
from rltoolkit.agents.trained.stateful import Recollection
from rltoolkit.core.arrays import Array, Floats
from rltoolkit.core.errors import InputError
from rltoolkit.drawing.forecasts import HORIZON, state_at
from rltoolkit.drawing.run import Episode, Step
from rltoolkit.learning.forecasting import observations_of
from rltoolkit.planning.controller import Controller
from rltoolkit.planning.mpc import PredictiveController
from rltoolkit.simulation.noise import calm_generator
from rltoolkit.simulation.simulator import Policy, Simulator

# Running a policy forward costs as much as 25 real steps do, so it is done only this often.
_REFRESH_STEPS = 5


class Plan(NamedTuple):
    """From the episode's step number `start`: the observations that it expects, and the action to take at each.

    Attributes:
        is_held: Whether the agent holds this in its memory. If not, it is the agent's policy run in its model.
    """

    start: int
    observations: Floats
    actions: Array
    is_held: bool


class Plans:
    """Keeps a policy's run from one frame to the next."""

    def __init__(self) -> None:
        self._made_for: tuple[Step, object] | None = None
        self._plan: Plan | None = None

    def latest(self, episode: Episode) -> Plan | None:
        """That of the agent which took the latest step, if one did and it has any."""
        steps = episode.steps
        if not steps or steps[-1].decision is None:
            return None
        _, agent, memory = steps[-1].decision
        policy = _policy_of(agent)
        if isinstance(policy, PredictiveController) and isinstance(memory, Recollection) and memory.plan is not None:
            actions, states = policy.plan_in(memory.plan[0])
            return _plan(episode.length, policy.simulator, states, actions, is_held=True)
        model = getattr(agent, "model", None)
        if policy is None or not isinstance(model, Simulator) or hasattr(policy, "act_with_memory"):
            return None
        back = 0
        while (episode.length - back) % _REFRESH_STEPS and _agent_of(steps[-1 - back]) is agent:
            back += 1
        start = steps[-1 - back]
        if self._made_for is None or self._made_for[0] is not start or self._made_for[1] is not agent:
            states, actions = _run_forward(policy, model, state_at(model, steps, len(steps) - 1 - back))
            self._made_for = (start, agent)
            self._plan = _plan(episode.length - back, model, states, actions, is_held=False)
        return self._plan


def looks_ahead(agent: object) -> bool:
    return isinstance(_policy_of(agent), PredictiveController) or isinstance(getattr(agent, "model", None), Simulator)


def _plan(start: int, model: Simulator, states: Floats, actions: Array, is_held: bool) -> Plan | None:
    if not len(states):
        return None
    return Plan(start, observations_of(model, states), actions, is_held)


def _policy_of(agent: object) -> Policy | None:
    """None for somebody else's `predict`, which asking might disturb."""
    if isinstance(agent, ContinuousAgent):
        return agent.policy
    inner = getattr(agent, "inner", None)
    if isinstance(inner, Controller):
        return inner
    return None


def _agent_of(step: Step) -> object:
    if step.decision is None:
        return None
    return step.decision.agent


def _run_forward(policy: Policy, model: Simulator, state: Floats) -> tuple[Floats, Array]:
    """The states and actions, with no noise, from a (1, d) state up to any end."""
    if dataclasses.is_dataclass(policy) and not isinstance(policy, type):
        policy = dataclasses.replace(policy)  # A copy draws random numbers of its own.
    rng = calm_generator()
    states = []
    actions = []
    with np.errstate(all="ignore"), contextlib.suppress(InputError):  # A bad model may overflow.
        for _ in range(HORIZON + _REFRESH_STEPS):
            action = policy(state)
            states.append(state[0])
            actions.append(action[0])
            state, _, [has_ended] = model(state, action, rng)
            if has_ended:
                break
    return np.array(states), np.array(actions)
