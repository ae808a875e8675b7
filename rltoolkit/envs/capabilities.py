"""What an environment offers besides `reset` and `step`. Ask here, and never what an environment is called.

An environment, ours or anybody's, may define any of these methods (docs/offers.md has an example):

    as_mdp()                                               its finite model
    as_simulator()                                         its simulator
    as_vector(num_envs, max_episode_steps, autoreset_mode) many copies, stepped as arrays
    as_batch()                                             a `Batch`, which plays seeded episodes side by side
    goal_states(), state_name(state)                       for `check`
    text_map()                                             for `rltoolkit solve`, and figures
    axis_titles()                                          for figures and explanations
    chart_framing()                                        for charts, which ask in `framing.py`
    view()                                                 for the viewer, which asks in `viewer/offers.py`
    tuned_settings()                                       for Stable-Baselines3

Gymnasium's own environments cannot, so `registry.stock_facts` answers for them.

An offer describes the `reset` and `step` of the class that makes it. It lapses in a subclass or an object that
replaces either, and under a wrapper that may change the problem. Each function here takes the environment with its
wrappers, and gives None where there is no offer.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv

from rltoolkit.core.arrays import Bools
from rltoolkit.core.errors import InputError
from rltoolkit.envs import registry, wrappers
from rltoolkit.envs.playing import batches
from rltoolkit.envs.playing.batches import Batch, Copies
from rltoolkit.envs.wrappers import Env
from rltoolkit.mdp.model import MDP
from rltoolkit.mdp.sampling import Sampler
from rltoolkit.mdp.titles import Titles
from rltoolkit.simulation.simulator import Simulator

Offered = TypeVar("Offered")

_DYNAMICS = ("reset", "step")
_MODELS = ("as_mdp", "as_simulator")


@dataclass(frozen=True)
class TextMap:
    """A world whose states are the cells of a map, numbered row by row.

    Attributes:
        symbols: Rows of cells. "." and "S" mark those in which a choice of action is worth showing.
        arrows: A character for each action.
    """

    symbols: list[list[str]]
    arrows: str


@dataclass(frozen=True)
class TunedSettings:
    """Options for Stable-Baselines3 to start from.

    Attributes:
        options: An algorithm's name, such as "PPO" -> its options, and the `steps` that they were tuned for.
        tuned_here: Whether they were tuned on this very problem, and not on one like it.
    """

    options: Mapping[str, Mapping[str, object]]
    tuned_here: bool = True


# Models


def model(env: Env) -> MDP | None:
    """The finite model that the innermost environment states, for its labels, discount and available actions.

    Its numbers are that environment's observations and actions. It is given even where the offer has lapsed, and
    nothing has checked it: to plan, use `to_mdp`. Gymnasium's tables `P` do not count.
    """
    inner = env.unwrapped
    offer = _method(inner, "as_mdp")
    if offer is None:
        return None
    mdp = _checked(offer(), MDP, env, "as_mdp")
    if not (_numbers(inner.observation_space, mdp.n_states) and _numbers(inner.action_space, mdp.n_actions)):
        raise InputError(
            f"The model of {wrappers.name_of(env)} is {mdp!r}, which does not fit {inner.observation_space} and "
            f"{inner.action_space}. Observations and actions must be the model's numbers."
        )
    return mdp


def simulator(env: Env) -> Simulator | None:
    """The simulator that it offers, under its time limit, for its names, angles and rules.

    Unless the environment `is_native`, nothing has checked it: to plan, use `to_simulator`.
    """
    if not standing(env, "as_simulator"):
        return None
    offered = stated_simulator(env)
    limit = wrappers.time_limit(env)
    if offered is None or offered.max_steps == limit:
        return offered
    return replace(offered, max_steps=limit)


def stated_simulator(env: Env) -> Simulator | None:
    """The simulator that the innermost environment states, even where the offer has lapsed."""
    offer = _method(env.unwrapped, "as_simulator")
    if offer is None:
        return None
    return _checked(offer(), Simulator, env, "as_simulator")


def is_native(env: Env) -> bool:
    """Whether its model or simulator is all there is to it: `step` only samples that, and no wrapper changes it.

    Our own worlds are, and so are their subclasses that leave `reset`, `step` and the model alone.
    """
    inner = env.unwrapped
    if not getattr(inner, "samples_its_model", False) or wrappers.changes(env):
        return False
    return _keeps(inner, _owner(inner, "samples_its_model"), _DYNAMICS + _MODELS)


def is_familiar(env: Env) -> bool:
    """Whether it is ours or Gymnasium's own, unchanged, and so is known to keep the conventions."""
    return is_native(env) or _is_stock(env)


def is_trusted(env: Env) -> bool:
    """Whether its model or table, and its start, are known to be true, so that they need no test against `step`."""
    return is_native(env) or (_is_stock(env) and registry.stock_facts(env.unwrapped).table_is_true)


# Fast paths. Each does without `reset` and `step`, so each is None if a wrapper or a window must see those.


def sampler(env: Env) -> Sampler | None:
    """The arrays from which a compiled loop may draw the steps of a finite world."""
    if not (is_native(env) and _is_unwatched(env)):
        return None
    offered = getattr(env.unwrapped, "sampler", None)
    return offered if isinstance(offered, Sampler) else None


def vector(
    env: Env,
    num_envs: int,
    max_episode_steps: int | None,
    autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
) -> VectorEnv[Any, Any, Any] | None:
    """`num_envs` copies that are stepped as arrays, and cut their episodes at `max_episode_steps`."""
    offer = standing(env, "as_vector")
    if offer is None or not _is_unwatched(env):
        return None
    mode = AutoresetMode(autoreset_mode)
    offered: object = offer(num_envs, max_episode_steps, mode)
    envs = _checked(offered, VectorEnv, env, "as_vector")
    if envs.num_envs != num_envs or envs.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP) != mode:
        raise InputError(f"as_vector() of {wrappers.name_of(env)} must give {num_envs} copies in {mode}.")
    return envs


def batch(env: Env) -> Batch | None:
    """What plays the very episodes that `reset(seed=)` and `step` would, side by side, with no time limit.

    It is the environment's own fast batch or, where `copies_are_faithful`, a copy for each episode. Anybody
    else's fast batch is first tested against `step`.
    """
    offer = standing(env, "as_batch")
    if offer is not None and _is_unwatched(env):
        offered: Batch = offer()
        if not is_native(env) or _owner(env.unwrapped, "as_batch") is not _owner(env.unwrapped, "step"):
            batches.check(env, offered)
        return offered
    if copies_are_faithful(env):
        return Copies(env)
    return None


def copies_are_faithful(env: Env) -> bool:
    """Whether episodes may be played on shallow copies, with nothing on the outside to notice."""
    if not _is_unwatched(env):
        return False
    return is_native(env) or (_is_stock(env) and registry.stock_facts(env.unwrapped).safe_to_copy)


# Descriptions, which hold under wrappers and in subclasses


def goal_states(env: Env) -> Bools | None:
    """(S,): the states that ought to be reachable, if it says. Its other terminal states need not be.

    By default, those of an environment that offers its model are the states that are terminal or can end an episode.
    """
    offer = _method(env.unwrapped, "goal_states")
    if offer is not None:
        return np.asarray(offer(), np.bool_)
    mdp = model(env)
    if mdp is None:
        return None
    return np.asarray(np.logical_or.reduceat(mdp.rows.ends, mdp.rows.first[:-1]))


def state_name(env: Env, mdp: MDP, state: int) -> str:
    """What to call a state in a message. By default, what `mdp` calls it."""
    offer = _method(env.unwrapped, "state_name") or mdp.describe
    return str(offer(state))


def text_map(env: Env) -> TextMap | None:
    """Its map, on which values and a policy can be printed."""
    inner = env.unwrapped
    offer = _method(inner, "text_map") or registry.stock_facts(inner).text_map
    if offer is None:
        return None
    return _checked(offer(), TextMap, env, "text_map")


def titles(env: Env, stated: MDP | None) -> Titles:
    """Words for the innermost environment's states and actions: those that it offers, or else its `stated` model's."""
    inner = env.unwrapped
    offered = offered_titles(env, stated)
    actions = inner.action_space
    if not isinstance(actions, spaces.Discrete) or actions.n != len(
        offered.action_names
    ):  # A subclass may have other spaces.
        offered = replace(offered, action_names=())
    if offered.shape and not _numbers(inner.observation_space, math.prod(offered.shape)):
        offered = replace(offered, states=(), level_names={}, shape=())
    return offered


def offered_titles(env: Env, stated: MDP | None = None) -> Titles:
    """As they were given. For a Box of actions, `action_names` name its axes."""
    offer = _method(env.unwrapped, "axis_titles")
    if offer is not None:
        return _checked(offer(), Titles, env, "axis_titles")
    if stated is not None:
        return stated.titles
    return registry.stock_facts(env.unwrapped).titles or Titles()


def tuned_settings(env: Env) -> TunedSettings | None:
    """The settings for Stable-Baselines3 that suit it. Where it has been changed, they were not `tuned_here`."""
    inner = env.unwrapped
    offer = _method(inner, "tuned_settings")
    if offer is None:
        stock = registry.stock_facts(inner).tuned_settings
        return stock(env) if stock else None
    offered = offer()
    if offered is None:
        return None
    settings = _checked(offered, TunedSettings, env, "tuned_settings")
    if standing(env, "tuned_settings"):
        return settings
    return replace(settings, tuned_here=False)


def _method(inner: Env, name: str) -> Any:
    """The bound method, if there is one. Data that happens to have its name is no offer."""
    method = getattr(inner, name, None)
    if not callable(method):
        return None
    return method


def standing(env: Env, name: str) -> Any:
    """The method that makes an offer, unless the offer has lapsed."""
    inner = env.unwrapped
    offer = _method(inner, name)
    if offer is None or wrappers.changes(env):
        return None
    if not _keeps(inner, _owner(inner, name), _DYNAMICS):
        return None
    return offer


def _owner(inner: Env, name: str) -> type:
    """The class from which an environment has this attribute."""
    return next((owner for owner in type(inner).__mro__ if name in vars(owner)), type(inner))


def _keeps(inner: Env, owner: type, methods: tuple[str, ...]) -> bool:
    """Whether an environment has these methods as `owner` has them."""
    if any(name in vars(inner) for name in methods):
        return False
    return all(getattr(type(inner), name, None) is getattr(owner, name, None) for name in methods)


def _is_stock(env: Env) -> bool:
    """Whether it is one of Gymnasium's own, not subclassed and not changed."""
    inner = env.unwrapped
    return registry.is_stock(inner) and _keeps(inner, type(inner), _DYNAMICS) and not wrappers.changes(env)


def _is_unwatched(env: Env) -> bool:
    return not wrappers.watchers(env) and env.render_mode != "human"


def _numbers(space: spaces.Space[Any], count: int) -> bool:
    """Whether a space is the numbers 0 to count - 1."""
    return isinstance(space, spaces.Discrete) and space.start == 0 and space.n == count


def _checked(offered: object, kind: type[Offered], env: Env, method: str) -> Offered:
    if not isinstance(offered, kind):
        raise InputError(
            f"{method}() of {wrappers.name_of(env)} returned {type(offered).__name__}, in place of {kind.__name__}."
        )
    return offered
