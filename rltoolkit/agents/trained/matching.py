"""Carrying an agent to a finite world that may number its states and actions otherwise, by their labels.

A table is rearranged once. Any other agent is asked through a `RenumberedAgent`.
"""

import copy
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from rltoolkit.agents.trained import numbering
from rltoolkit.agents.trained.base import Agent
from rltoolkit.agents.trained.renumbered import RenumberedAgent
from rltoolkit.agents.trained.table import TableAgent, TimedAgent
from rltoolkit.agents.trained.uniform import RandomAgent
from rltoolkit.core.arrays import Bools
from rltoolkit.core.errors import InputError
from rltoolkit.envs.spaces.indexing import Indexer
from rltoolkit.envs.spaces.layout import Layout
from rltoolkit.mdp.labels import Axis, Keys, Match, match, unchanged
from rltoolkit.simulation.simulator import action_grid
from rltoolkit.solvers import policies

# The fields that tell how an agent was trained.
_HISTORY = ("name", "method", "env_steps", "simulator_steps", "finished", "settings")


def fitted_to(agent: Agent, world: Layout) -> Agent:
    """The agent for `world`: in its numbers, matched by label, and naming only the actions that it allows."""
    if isinstance(agent, RenumberedAgent):
        return fitted_to(agent.inner, world)
    if isinstance(agent, RandomAgent):  # Names make no difference to it.
        return settled_in(agent, world)
    _refuse_old_order(agent, world)
    if not _can_match(agent, world):
        return agent
    assert agent.labels is not None
    matching = match(agent.labels, world.labels)
    if matching is None and _shares_spaces(agent, world):
        return settled_in(agent, world)
    return renumbered(agent, matching or unchanged(agent.labels, world.labels), world)


def _refuse_old_order(agent: Agent, world: Layout) -> None:
    """An agent from format 1 counts in the order found, and there is no renumbering it through a wrapper."""
    if agent.knows_labels or world.hidden is None:
        return
    for kind, axis in world.hidden._asdict().items():
        if kind in agent.discovered and axis.is_reordered:
            raise InputError(
                f"This agent is from release 0.1.0, which numbered this world's {kind} in the order in which "
                "from_function found them. They now keep their own numbers, and the agent cannot be matched with "
                "those through a wrapper of observations or actions. Train it again."
            )


def _can_match(agent: Agent, world: Layout) -> bool:
    """A space that has no labels on either side is not matched. It must simply be the same, as `check_spaces` tests."""
    if not (numbering.is_finite(agent) and world.is_finite):
        return False
    named_states = agent.state_labels is not None or world.names_states
    named_actions = agent.action_labels is not None or world.names_actions
    same_states = agent.observation_space == world.observation_space
    same_actions = agent.action_space == world.action_space
    return (named_states or same_states) and (named_actions or same_actions)


def _shares_spaces(agent: Agent, world: Layout) -> bool:
    return agent.observation_space == world.observation_space and agent.action_space == world.action_space


def settled_in(agent: Agent, world: Layout) -> Agent:
    """An agent that already uses the numbers of `world`, with that world's labels and mask."""
    if world.is_ours and _shares_spaces(agent, world):
        agent = _copied(agent, available=world.available, **_label_fields(world))
    elif world.is_finite and world.hidden is None and _shares_spaces(agent, world):
        agent = _copied(agent, knows_labels=True)  # Its observations and actions are all the labels that it has.
    if isinstance(agent, TableAgent) and agent.available is not None:
        return _table_as_run(agent, agent.available)
    return agent


def _copied(agent: Agent, **changes: object) -> Agent:
    """`replace` without the constructor, which in a user's subclass may not take these fields."""
    copied = copy.copy(agent)
    vars(copied).update(changes)
    for name in list(vars(copied)):
        if isinstance(getattr(type(agent), name, None), cached_property):
            del vars(copied)[name]
    return copied


def _table_as_run(agent: TableAgent, available: Bools) -> TableAgent:
    """In place of any action that is not available comes the one that the world would run."""
    if isinstance(agent, TimedAgent):
        schedule = policies.as_run(available, agent.schedule).astype(agent.schedule.dtype)
        return replace(agent, policy=schedule[0], schedule=schedule)
    if agent.policy.ndim == 2:
        return replace(agent, policy=policies.probabilities_as_run(available, agent.policy))
    return replace(agent, policy=policies.as_run(available, agent.policy))


def renumbered(agent: Agent, matching: Match, world: Layout) -> Agent:
    """The agent in the numbers of `world`, which is the target of `matching`."""
    if isinstance(agent, TableAgent):
        return settled_in(_rearranged(agent, matching, world), world)
    history = {name: getattr(agent, name) for name in _HISTORY}
    return settled_in(RenumberedAgent(world.observation_space, world.action_space, agent, matching, **history), world)


def _rearranged(agent: TableAgent, matching: Match, world: Layout) -> TableAgent:
    return replace(
        agent,
        observation_space=world.observation_space,
        action_space=world.action_space,
        indexer=Indexer(world.observation_space),
        actions=action_grid(world.action_space),
        available=None,
        unknown=_unknown_states(agent, matching, world.terminal),
        **_label_fields(world),
        **_rearranged_tables(agent, matching, world.terminal),
    )


def _unknown_states(agent: TableAgent, matching: Match, terminal: Bools) -> Bools | None:
    unknown = matching.absent
    if agent.unknown is not None:
        unknown = unknown | agent.unknown[matching.states]
    unknown = unknown & ~terminal
    if not unknown.any():
        return None
    return unknown


def _rearranged_tables(agent: TableAgent, matching: Match, terminal: Bools) -> dict[str, Any]:
    tables: dict[str, Any] = {}
    if agent.policy.ndim == 2:
        tables["policy"] = matching.probabilities(agent.policy.astype(float), terminal)
    else:
        tables["policy"] = matching.policy(agent.policy, terminal)
    if agent.values is not None:
        tables["values"] = matching.values(agent.values, 0.0)
    if agent.q_values is not None:
        worst = np.inf if agent.minimize else -np.inf
        tables["q_values"] = np.where(matching.absent[:, None], 0.0, matching.table(agent.q_values, worst))
    if isinstance(agent, TimedAgent):
        tables["schedule"] = matching.policy(agent.schedule, terminal)
    return tables


def _label_fields(world: Layout) -> dict[str, Any]:
    """A finite world's labels, as an agent keeps them."""
    axes = world.labels._asdict()
    return {
        "state_labels": _names(world.labels.states),
        "action_labels": _names(world.labels.actions),
        "knows_labels": world.hidden is None,
        "discovered": tuple(kind for kind, axis in axes.items() if axis.origin == "found"),
    }


def _names(axis: Axis) -> Keys | None:
    if axis.origin == "numbered":
        return None
    return axis.texts
