"""From environments to models, and back."""

from dataclasses import replace
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from rltoolkit.core import checks
from rltoolkit.core.arrays import Floats
from rltoolkit.core.errors import InputError
from rltoolkit.envs import agreement, registry, settable, wrappers
from rltoolkit.envs.native import vector
from rltoolkit.envs.native.finite import FiniteEnv
from rltoolkit.envs.native.simulated import SimulatorEnv
from rltoolkit.envs.spaces.indexing import Indexer, digits
from rltoolkit.envs.spaces.layout import axis_of
from rltoolkit.envs.wrappers import Env
from rltoolkit.learning.linear_least_squares import LinearSimulator
from rltoolkit.mdp.model import MDP
from rltoolkit.simulation.simulator import Simulator
from rltoolkit.worlds.pendulum.env import InvertedPendulum


def to_env(
    model: MDP | Simulator, *, max_steps: int | None = None, render_mode: str | None = None, draw: Any = None
) -> Env:
    """A Gymnasium environment that samples a model. `draw(surface, state)` paints a state."""
    env = model_env(model, render_mode, draw)
    spec = gymnasium.spec(registry.MODEL)
    env.spec = replace(spec, kwargs={"model": model, "render_mode": render_mode, "draw": draw})
    limit = max_steps or getattr(model, "max_steps", None)
    return gymnasium.wrappers.TimeLimit(env, checks.whole("max_steps", limit)) if limit else env


def model_env(model: MDP | Simulator, render_mode: str | None = None, draw: Any = None) -> Env:
    if isinstance(model, MDP):
        return FiniteEnv(model, render_mode, draw)
    if not isinstance(model, Simulator):
        raise InputError(f"Expected an MDP or a Simulator, not {type(model).__name__}.")
    model = model.with_pending_actions() if isinstance(model, LinearSimulator) else model
    return SimulatorEnv(replace(model, draw=draw) if draw else model, render_mode)


vector_env = vector.entry_point(model_env)


def has_table(env: Env) -> bool:
    inner = env.unwrapped
    listed = isinstance(inner, FiniteEnv) or isinstance(getattr(inner, "P", None), dict | list)
    return listed and isinstance(env.action_space, spaces.Discrete) and digits(env.observation_space) is not None


def to_mdp(env: Env | MDP, discount: float | None = None, *, check: bool = True) -> MDP:
    """The finite model of an environment that has a table.

    Reward wrappers are applied to the table. Unless the environment is a plain one of ours or Gymnasium's, a
    copy is then stepped to test that the table is true; `check=False` skips that.
    """
    mdp = env if isinstance(env, MDP) else _table_of(check_env(env))
    if not isinstance(env, MDP) and check and not _trusted(env) and (problem := agreement.disagreement(env, mdp)):
        raise InputError(
            f"The table of {wrappers.name_of(env)} disagrees with its step: {problem}. A plan made from it would be "
            "wrong. Agents that only need samples, such as learned-tabular and q-learning, will work."
        )
    return mdp if discount is None else mdp.replace(discount=discount)


def to_simulator(env: Env | Simulator, access: settable.StateAccess | None = None) -> Simulator:
    """The simulator of an environment whose state can be set. It steps a private copy, wrappers included."""
    if isinstance(env, Simulator):
        return env
    inner, limit = check_env(env).unwrapped, wrappers.time_limit(env)
    if access is None and wrappers.is_plain(env, "rltoolkit"):
        if isinstance(inner, InvertedPendulum):
            return inner.physics.simulator(limit)
        if isinstance(inner, SimulatorEnv):
            return inner.simulator if inner.simulator.max_steps == limit else replace(inner.simulator, max_steps=limit)
    return settable.simulate(env, access)


def check_env(env: object) -> Env:
    if not isinstance(env, gymnasium.Env):
        hint = " Give a single one, not a vector of them." if hasattr(env, "num_envs") else " Make one with rl.make."
        raise InputError(f"Expected a Gymnasium environment, not {type(env).__name__}.{hint}")
    return env


def is_exact(env: Env, mdp: MDP) -> bool:
    """Whether the model's start came from the environment, or is a single state, and not from counting resets."""
    told = _told_start(env)
    return np.count_nonzero(mdp.start) == 1 or (told is not None and np.allclose(told, mdp.start, rtol=1e-9, atol=0))


def _trusted(env: Env) -> bool:
    return wrappers.is_plain(env, "rltoolkit", "gymnasium") and not getattr(env.unwrapped, "fickle_passenger", False)


def _table_of(env: Env) -> MDP:
    inner: Any = env.unwrapped
    if not has_table(env):
        continuous = isinstance(env.observation_space, spaces.Box)
        remedy = (
            "Use rl.discretize(rl.to_simulator(env)), or the discretized agent."
            if continuous
            else "Try learned-tabular or q-learning."
        )
        raise InputError(f"{wrappers.name_of(env)} has no table of transitions (`P`). {remedy}")
    mdp = inner.mdp if isinstance(inner, FiniteEnv) else MDP.from_table(_numbered_table(env))
    if mdp.n_states != Indexer(env.observation_space).size or mdp.n_actions != getattr(env.action_space, "n", None):
        raise InputError(
            f"The table of {wrappers.name_of(env)} is {mdp!r}, which does not fit {env.observation_space} and "
            f"{env.action_space}."
        )
    if isinstance(inner, FiniteEnv) and not wrappers.changes(env):
        return mdp
    if not isinstance(env.observation_space, spaces.Discrete):
        mdp = mdp.observed_as(axis_of(env.observation_space))
    mdp, shapers = mdp.replace(start=_start_of(env, mdp.n_states)), []
    if wrappers.changes(env):
        (copy := wrappers.private_copy(env)).reset(seed=0)
        shapers = [layer for layer in wrappers.layers(copy) if isinstance(layer, gymnasium.RewardWrapper)]
    if not shapers:
        return mdp
    rewards, places = np.unique(mdp.sign * mdp.outcomes.rewards, return_inverse=True)
    for shaper in reversed(shapers):
        rewards = np.array([shaper.reward(reward) for reward in rewards.tolist()], float)
    final = np.repeat(mdp.terminal, np.diff(mdp.outcomes.indptr[:: mdp.n_actions]))
    outcomes = mdp.outcomes._replace(rewards=np.where(final, 0.0, rewards[places]))
    return mdp.with_outcomes(outcomes)


def _numbered_table(env: Env) -> Any:
    """`P`, with observations that are tuples replaced by their numbers."""
    table = env.unwrapped.P  # type: ignore[attr-defined]
    if not (isinstance(table, dict) and isinstance(next(iter(table), None), tuple)):
        return table
    indexer, actions = Indexer(env.observation_space), next(iter(table.values()))
    numbered = {state: {action: [(1.0, state, 0.0, True)] for action in actions} for state in range(indexer.size)}
    for state, choices in table.items():
        numbered[indexer.one(state)] = {
            a: [(p, indexer.one(s), r, end) for p, s, r, end in choices[a]] for a in choices
        }
    return numbered


def _told_start(env: Env) -> Floats | None:
    inner = env.unwrapped
    told = inner.mdp.start if isinstance(inner, FiniteEnv) else getattr(inner, "initial_state_distrib", None)
    return None if told is None else np.asarray(told, float)


def _start_of(env: Env, states: int) -> Floats:
    """The start that the environment states, unless its resets belie it; else what they show."""
    told, count = _told_start(env), 3000
    if told is not None and wrappers.is_plain(env, "rltoolkit", "gymnasium"):
        return told
    copy, indexer = wrappers.private_copy(env), Indexer(env.observation_space)
    copy.reset(seed=0)
    seen = np.bincount([indexer.one(copy.reset()[0]) for _ in range(count)], minlength=states) / count
    if told is not None and (np.abs(seen - told) <= 6 * np.sqrt(told / count) + 6 / count * (told > 0)).all():
        return told
    return seen
