"""A policy of (n, d) states that a user wrote or planned, as an agent."""

import inspect
import math
from collections.abc import Callable
from typing import Any, TypeGuard

import numpy as np
from gymnasium import spaces

from rltoolkit.agents.trained.continuous import ContinuousAgent
from rltoolkit.core.arrays import Array, Floats
from rltoolkit.core.errors import InputError
from rltoolkit.envs import settable, wrappers
from rltoolkit.envs.playing.players import as_integers
from rltoolkit.envs.wrappers import Env
from rltoolkit.simulation.simulator import Policy


def conforming(policy: Policy, space: spaces.Space[Any]) -> Policy:
    """The policy, with its actions as an array in the shape that `space` has, and as integers if that is Discrete."""
    shape = space.shape or ()

    def conformed(states: Floats) -> Array:
        actions = np.asarray(policy(states))
        wanted = (len(states), *shape)
        if actions.size != math.prod(wanted):
            raise InputError(
                f"For {len(states)} states, the policy must give actions of shape {wanted}, not {actions.shape}."
            )
        if isinstance(space, spaces.Discrete):
            actions = as_integers(actions, space)
        if actions.shape == wanted:
            return actions
        return actions.reshape(wanted)

    return conformed


def offers_policy(item: object) -> bool:
    """Whether it is a function of one argument, or has such a `policy`, as a `FittedSolution` does."""
    return is_function_of_one(getattr(item, "policy", item))


def is_function_of_one(policy: Any) -> TypeGuard[Callable[[Any], Any]]:
    if not callable(policy):  # `signature` would put a whole array in its message, which is slow.
        return False
    try:
        inspect.signature(policy).bind(None)
    except (TypeError, ValueError):
        return False
    return not inspect.isclass(policy)


def policy_agent(item: object, env: Env) -> ContinuousAgent:
    """The agent for something that `offers_policy`. Any `value` of its is kept."""
    policy: Any = getattr(item, "policy", item)
    _check_actions(policy, env)
    agent = ContinuousAgent(
        env.observation_space,
        env.action_space,
        conforming(policy, env.action_space),
        getattr(item, "value", None),
        _state_of(policy, env),
    )
    _check_states(policy, agent, env)
    return agent


def _state_of(policy: Policy, env: Env) -> Callable[[Array], Floats] | None:
    """From observations to the states that the policy takes, or None if those are the same."""
    simulator = getattr(policy, "simulator", None)
    if simulator is not None and simulator.state_of is not None:
        own: Callable[[Array], Floats] = simulator.state_of
        return own
    from_experience = getattr(policy, "from_experience", False)
    if from_experience and _dimension(policy) == spaces.flatdim(env.observation_space):
        return None  # What `collect` logs is the observations.
    if env.observation_space != env.unwrapped.observation_space:  # A wrapper shows something else.
        return None
    return settable.known_access(env.unwrapped).state_of


def _dimension(policy: Policy) -> int | None:
    """The coordinates of the states that it was planned on, if it says."""
    return getattr(policy, "dimension", None)


def _check_states(policy: Policy, agent: ContinuousAgent, env: Env) -> None:
    """A function of one observation would take a batch's rows for coordinates, and might even give an answer."""
    space = env.observation_space
    assert isinstance(space, spaces.Box)
    states = agent.states(np.zeros(space.shape).clip(space.low, space.high))
    width = states.shape[1]
    planned = _dimension(policy)
    if planned not in (None, width):
        raise InputError(
            f"The policy was planned on states of {planned} coordinates, but those of {wrappers.name_of(env)} have "
            f"{width}."
        )
    try:
        agent.policy(states)
    except IndexError as error:
        raise InputError(f"A policy function must take (n, {width}) states, a row for each: {error}") from error


def _check_actions(policy: Policy, env: Env) -> None:
    """A planned policy lists the `actions` that it chooses among."""
    actions = getattr(policy, "actions", None)
    if isinstance(actions, np.ndarray) and actions.shape[1:] != env.action_space.shape:
        raise InputError(f"The policy was planned for other actions than {env.action_space}.")
