"""From environments to models, and back."""

import contextlib
import itertools
from dataclasses import replace
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from rltoolkit.core import checks
from rltoolkit.core.arrays import Floats
from rltoolkit.core.errors import InputError
from rltoolkit.envs import advice, capabilities, exploring, masked_tables, registry, settable, wrappers
from rltoolkit.envs.door import entry
from rltoolkit.envs.native import vector
from rltoolkit.envs.native.base import Draw, NativeEnv
from rltoolkit.envs.native.finite import FiniteEnv
from rltoolkit.envs.native.simulated import SimulatorEnv
from rltoolkit.envs.spaces import finite
from rltoolkit.envs.spaces.indexing import Indexer, digits
from rltoolkit.envs.spaces.layout import Layout, axis_of
from rltoolkit.envs.tables.stated import table_model
from rltoolkit.envs.wrappers import Env
from rltoolkit.mdp.model import MDP
from rltoolkit.simulation.simulator import Simulator, action_grid

# How many standard errors a state's share of the resets may stray from its stated probability.
_STANDARD_ERRORS = 6


def to_env(
    model: MDP | Simulator, *, max_steps: int | None = None, render_mode: str | None = None, draw: Draw | None = None
) -> Env:
    """A Gymnasium environment that samples a model. `draw(surface, state)` paints a state."""
    if render_mode == "rgb_array_list":
        return gymnasium.wrappers.RenderCollection(
            to_env(model, max_steps=max_steps, render_mode="rgb_array", draw=draw)
        )
    env = model_env(model, render_mode, draw)
    spec = gymnasium.spec(registry.MODEL)
    env.spec = replace(spec, kwargs={"model": model, "render_mode": render_mode, "draw": draw})
    limit = max_steps or getattr(model, "max_steps", None)
    if not limit:
        return env
    return gymnasium.wrappers.TimeLimit(env, checks.whole("max_steps", limit))


def model_env(model: MDP | Simulator, render_mode: str | None = None, draw: Draw | None = None) -> NativeEnv:
    """The same with no time limit, as Gymnasium's id makes it."""
    if isinstance(model, MDP):
        return FiniteEnv(model, render_mode, draw)
    if not isinstance(model, Simulator):
        raise InputError(f"Expected an MDP or a Simulator, not {type(model).__name__}.")
    # A model with a delay is acted in with its queue of actions.
    simulator = model.with_pending_actions() if hasattr(model, "with_pending_actions") else model
    if draw:
        simulator = replace(simulator, draw=draw)
    return SimulatorEnv(simulator, render_mode)


# Gymnasium reads this to offer `rgb_array_list`.
vars(model_env)["metadata"] = NativeEnv.metadata
vector_env = vector.entry_point(model_env)


def has_table(env: Env) -> bool:
    """Whether it offers its model or has a table `P`, and its spaces are finite."""
    listed = capabilities.model(env) is not None or isinstance(wrappers.attribute(env, "P"), dict | list)
    return listed and isinstance(env.action_space, spaces.Discrete) and digits(env.observation_space) is not None


def to_mdp(env: Env | MDP, discount: float | None = None, *, check: bool = True) -> MDP:
    """The finite model of an environment that offers one or has a table `P`; or else, if it is deterministic and can
    be copied, the model that exploring it gives.

    Masks and reward wrappers are applied to it. Unless the environment is ours or Gymnasium's, and unchanged, a copy
    is then stepped to test that the model is true; `check=False` skips that.
    """
    mdp = env if isinstance(env, MDP) else _found_model(check_env(env), check)
    if discount is None:
        return mdp
    return mdp.replace(discount=discount)


def to_simulator(env: Env | Simulator, access: settable.StateAccess | None = None) -> Simulator:
    """The simulator that an environment offers or, if its state can be set, one that steps a private copy of it.

    Either is tested against `step`, unless the environment is one of ours and unchanged.
    """
    if isinstance(env, Simulator):
        return env
    env = check_env(env)
    if access is not None:
        return settable.simulate(env, access)
    offered = capabilities.simulator(env)
    if offered is None:
        return settable.simulate(env)
    if not capabilities.is_native(env):
        from rltoolkit.envs.checking import simulator_agreement  # Our own worlds start sooner without it.

        simulator_agreement.check(env, offered)
    return offered


def check_env(env: object) -> Env:
    if isinstance(env, gymnasium.Env) or entry.is_old(env):
        return entry.admitted(env)
    hint = "Make one with rl.make."
    if hasattr(env, "num_envs"):
        hint = "Give a single one, not a vector of them."
    raise InputError(f"Expected a Gymnasium environment, not {type(env).__name__}. {hint}")


def is_exact(env: Env, mdp: MDP) -> bool:
    """Whether the model's start came from the environment, or is a single state, and not from counting resets."""
    if np.count_nonzero(mdp.start) == 1:
        return True
    stated = _stated_start(env)
    return stated is not None and np.allclose(stated, mdp.start, rtol=1e-9, atol=0)


def _found_model(env: Env, check: bool) -> MDP:
    if not has_table(env):
        return _explored_model(env)
    mdp = _model_of(env)
    if check and not capabilities.is_trusted(env):
        _check_agreement(env, mdp)
    return mdp


def _explored_model(env: Env) -> MDP:
    mdp = exploring.model(env)
    if mdp is not None:
        return mdp
    remedy = advice.samples_only(env)
    if not finite.is_countable(env.observation_space):
        with contextlib.suppress(InputError):
            action_grid(to_simulator(env).actions)
            remedy = "Use rl.discretize(rl.to_simulator(env)), or the discretized agent."
    raise InputError(
        f"{wrappers.name_of(env)} has no table of transitions (`P`), and {exploring.obstacle(env)}. {remedy}"
    )


def _check_agreement(env: Env, mdp: MDP) -> None:
    from rltoolkit.envs.checking import agreement  # Our own worlds start sooner without it.

    problem = agreement.disagreement(env, mdp)
    if problem:
        raise InputError(
            f"The table of {wrappers.name_of(env)} disagrees with its step: {problem}. A plan made from it would be "
            f"wrong. {advice.samples_only(env)}"
        )


def _model_of(env: Env) -> MDP:
    mdp = _stated_model(env)
    if capabilities.is_native(env):
        return mdp
    mdp = masked_tables.under_masks(env, mdp.replace(start=_start_of(env, mdp.n_states)))
    if not isinstance(env.observation_space, spaces.Discrete):
        mdp = mdp.observed_as(axis_of(env.observation_space))
    return _under_reward_wrappers(env, mdp).replace(titles=Layout.of(env).titles)


def _stated_model(env: Env) -> MDP:
    name = wrappers.name_of(env)
    mdp = capabilities.model(env)
    if mdp is None:
        mdp = table_model(env)
    if mdp.n_states != Indexer(env.observation_space).size or mdp.n_actions != getattr(env.action_space, "n", None):
        raise InputError(
            f"The table of {name} is {mdp!r}, which does not fit {env.observation_space} and {env.action_space}."
        )
    return mdp


def _under_reward_wrappers(env: Env, mdp: MDP) -> MDP:
    """The model with each distinct reward passed through the environment's `RewardWrapper`s, innermost first."""
    if not _reward_wrappers(env):
        return mdp
    copy = wrappers.private_copy(env)
    copy.reset(seed=0)
    rewards, places = np.unique(mdp.sign * mdp.outcomes.rewards, return_inverse=True)
    for layer in reversed(_reward_wrappers(copy)):
        rewards = np.array([layer.reward(reward) for reward in rewards.tolist()], float)
    from_terminal = np.repeat(mdp.terminal, np.diff(mdp.outcomes.indptr[mdp.rows.first]))
    return mdp.with_outcomes(mdp.outcomes._replace(rewards=np.where(from_terminal, 0.0, rewards[places])))


def _reward_wrappers(env: Env) -> list[gymnasium.RewardWrapper[Any, Any]]:
    """Outermost first. A table on a wrapper already describes those within."""
    outside = itertools.takewhile(lambda layer: not hasattr(layer, "P"), wrappers.layers(env))
    return [layer for layer in outside if isinstance(layer, gymnasium.RewardWrapper)]


def _stated_start(env: Env) -> Floats | None:
    mdp = capabilities.model(env)
    if mdp is not None:
        return mdp.start
    stated = wrappers.attribute(env, "initial_state_distrib")
    if stated is None or len(stated) != Indexer(env.observation_space).size:
        return None
    return np.asarray(stated, float)


def _start_of(env: Env, states: int) -> Floats:
    """The start that the environment states, unless its resets belie it; else what they show."""
    stated = _stated_start(env)
    if stated is not None and capabilities.is_trusted(env):
        return stated
    copy = wrappers.private_copy(env)
    copy.reset(seed=0)
    indexer = Indexer(env.observation_space)
    starts = [indexer.one(copy.reset()[0]) for _ in range(exploring.RESETS)]
    seen = np.bincount(starts, minlength=states) / exploring.RESETS
    if stated is None:
        return seen
    # The second term spares a rare start, for which the normal approximation fails.
    error = np.sqrt(stated / exploring.RESETS) + (stated > 0) / exploring.RESETS
    if (np.abs(seen - stated) <= _STANDARD_ERRORS * error).all():
        return stated
    return seen
