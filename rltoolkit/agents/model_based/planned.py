"""From what a model and a planner return to an agent."""

from dataclasses import dataclass, replace
from typing import Any

from gymnasium import spaces

from rltoolkit.agents.trained.base import Agent
from rltoolkit.agents.trained.foreign import ForeignAgent
from rltoolkit.agents.trained.policies import conforming
from rltoolkit.agents.trained.stateful import acting_in
from rltoolkit.core.arrays import Floats
from rltoolkit.core.errors import InputError
from rltoolkit.envs.wrappers import Env
from rltoolkit.simulation.simulator import Policy, Simulator, states_of
from rltoolkit.simulation.transitions import Transitions


@dataclass(frozen=True, eq=False, repr=False)
class PlannedAgent(ForeignAgent):
    """Passes on to a plan's own `predict`, memory included. `model` is the simulator that it was made in."""

    model: Simulator


def check_model(fitted: object, transitions: Transitions) -> Simulator:
    if not isinstance(fitted, Simulator):
        raise InputError(f"The model must return an rl.Simulator, not {type(fitted).__name__}.")
    observed = transitions.states.shape[1]
    if fitted.state_of is None and fitted.dimension != observed:
        raise InputError(
            f"The model's state has {fitted.dimension} coordinates, and an observation has {observed}. "
            "Where they differ, give the Simulator observe and state_of."
        )
    return fitted


def planned_agent(env: Env, model: Simulator, plan: object, transitions: Transitions) -> Agent:
    """`plan` has a `predict`, or has a `policy` of states, or is one. Any `value` and `method` of its are kept."""
    method = str(getattr(plan, "method", ""))
    if hasattr(plan, "predict"):
        return PlannedAgent(env.observation_space, env.action_space, plan, model, method=method)
    policy = getattr(plan, "policy", plan)
    if not callable(policy):
        raise InputError(
            "The planner must return a function from (n, d) states to n actions, or something with predict; "
            f"not {type(plan).__name__}."
        )
    policy = _conforming(policy, env.action_space, states_of(model, transitions.states[:2]))
    value = getattr(plan, "value", None)
    return replace(acting_in(env, model, policy, value), model=model, method=method)


def _conforming(policy: Policy, space: spaces.Space[Any], states: Floats) -> Policy:
    """The policy itself if its actions for some states need no conversion, so that it can be saved as it is."""
    actions = policy(states)
    conformed = conforming(lambda _: actions, space)(states)
    if conformed is actions:
        return policy
    return conforming(policy, space)
