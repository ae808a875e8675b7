"""An agent's states and actions in a finite world: their numbers, their labels, and which are available."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from gymnasium import spaces

from rltoolkit.core.arrays import Action, Array, Bools, Ints, Observation
from rltoolkit.core.errors import InputError
from rltoolkit.envs.spaces.indexing import Indexer
from rltoolkit.envs.spaces.layout import Layout, axis_of
from rltoolkit.mdp.labels import Axis, Keys, Labels

if TYPE_CHECKING:
    from rltoolkit.agents.trained.base import Agent


def is_finite(agent: "Agent") -> bool:
    return Layout(agent.observation_space, agent.action_space).is_finite


def labels_of(agent: "Agent") -> Labels | None:
    if not is_finite(agent):
        return None
    states = _axis(agent.state_labels, agent.observation_space, "states" in agent.discovered, agent.knows_labels)
    actions = _axis(agent.action_labels, agent.action_space, "actions" in agent.discovered, agent.knows_labels)
    return Labels(states, actions)


def _axis(keys: Keys | None, space: spaces.Space[Any], discovered: bool, known: bool) -> Axis:
    if keys is None:
        return replace(axis_of(space), may_be_places=not known, in_search_order=discovered)
    if discovered:
        return Axis(keys, "found")
    return Axis(keys, "listed")


def first_actions(agent: "Agent") -> Array:
    """(S,): the number of the action that it takes in each state, at the start of an episode."""
    indexer = Indexer(agent.observation_space)
    starting = np.ones(1, np.bool_)
    actions = (agent.predict(indexer.observation(state), None, starting)[0] for state in range(indexer.size))
    return np.array([action_number(agent.action_space, action) for action in actions])


def action_number(space: spaces.Space[Any], action: Action) -> int:
    try:
        return Indexer(space).one(np.asarray(action).item())
    except ValueError:
        raise InputError(f"The agent chose {action!r}, which is not in {space}.") from None


def as_run(available: Bools | None, observation: Observation, action: Action) -> Action:
    """One action or a batch. In place of any that the (S, A) mask rules out comes the one that the world would run."""
    if available is None:
        return action
    actions = np.asarray(action)
    if actions.dtype.kind not in "iu" or not 0 <= actions.min() <= actions.max() < available.shape[1]:
        return action  # Whoever plays it says what is wrong.
    states = np.reshape(observation, actions.shape)
    allowed = available[states, actions]
    if allowed.all():
        return action
    run = np.where(allowed, actions, available[states].argmax(axis=-1))
    if run.ndim == 0:
        return int(run)
    return run


def refuse_unknown(agent: "Agent", unknown: Bools, states: int | Ints) -> None:
    """Raise if any of the states is in the (S,) mask of those that the agent has nothing for."""
    met = np.atleast_1d(states)[np.atleast_1d(unknown[states])]
    if len(met):
        assert agent.labels is not None
        raise InputError(
            f"The agent has nothing for state {agent.labels.states.texts[met[0]]}, which was reached here. "
            "It was made for another world, or explored from another start."
        )
