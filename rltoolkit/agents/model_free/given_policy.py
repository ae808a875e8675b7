"""The policy that `td-lambda` is given, in whatever form, as a table of probabilities."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from rltoolkit.agents import storage
from rltoolkit.agents.answers import Reader
from rltoolkit.agents.tabular.tables import Table
from rltoolkit.agents.trained.base import Agent
from rltoolkit.agents.trained.table import TableAgent
from rltoolkit.core.arrays import Array, Floats
from rltoolkit.core.errors import InputError
from rltoolkit.envs.spaces import finite
from rltoolkit.envs.spaces.fitting import check_spaces
from rltoolkit.envs.spaces.indexing import UNMET, Indexer, MetStates
from rltoolkit.envs.spaces.layout import Layout, stated_model
from rltoolkit.envs.wrappers import Env
from rltoolkit.solvers import policies

_TOO_MANY = "These observations are too many to list, so the policy must be a tabular agent's."


def as_table(policy: object, rows: Table) -> tuple[Table, Floats]:
    """Rows that suit the policy, and (S, A) weights in proportion to its probabilities."""
    if policy is None:
        return rows, np.ones(rows.shape)
    agent = _as_agent(policy, rows.env.env)
    if isinstance(rows.indexer, MetStates):
        if not (isinstance(agent, TableAgent) and isinstance(agent.indexer, MetStates)):
            raise InputError(_TOO_MANY)
        rows = replace(rows, indexer=replace(agent.indexer, room=rows.indexer.room))
        table = agent.policy[np.r_[: agent.indexer.size, np.full(rows.shape[0] - agent.indexer.size, UNMET)]]
    else:
        _, memory = agent.predict(rows.indexer.observation(0), None, np.ones(1, np.bool_))
        if memory is not None:
            raise InputError("td-lambda values a policy that depends on the state alone, and this one has a memory.")
        table = agent.policy_table()
    if table.ndim == 1:
        table = table[:, None] == np.arange(len(rows.actions))
    return rows, np.array(table, float, order="C")


def _as_agent(policy: object, env: Env) -> Agent:
    if isinstance(policy, str | Path):
        policy = storage.load(policy, env)
    elif (callable(policy) or isinstance(policy, Mapping)) and not hasattr(policy, "predict"):
        policy = _tabulated(policy, env)
    agent = Reader(env, access="samples").agent(policy)
    check_spaces(agent, env)
    return agent


def _tabulated(policy: Any, env: Env) -> Array:
    """A dict or a function: of the labels of a world that has a model, and else from observations to actions."""
    mdp = stated_model(env)
    if mdp is not None and Layout.of(env).is_ours:
        return np.asarray(policies.as_array(mdp, policy))
    if not finite.is_small(env.observation_space):
        raise InputError(_TOO_MANY)
    states = Indexer(env.observation_space)
    actions = Indexer(env.action_space)
    if callable(policy):
        return np.array([actions.one(policy(states.observation(state))) for state in range(states.size)])
    labels = finite.labels(env.observation_space)
    missing = [label for label in labels if label not in policy]
    if missing:
        raise InputError(f"The policy has no action for the observation {missing[0]!r}.")
    return np.array([actions.one(policy[label]) for label in labels])
