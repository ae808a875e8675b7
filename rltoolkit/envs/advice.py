"""Naming, in a message, agents that fit an environment. The catalog has the full rules, and a test compares the two."""

import importlib.util
from typing import Any

import gymnasium
from gymnasium import spaces

from rltoolkit.envs.spaces import finite


def learners(env: gymnasium.Env[Any, Any]) -> list[str]:
    """Some agents that need only samples and can run here, the most frugal first."""
    observations = env.observation_space
    actions = env.action_space
    bounded = isinstance(actions, spaces.Box) and len(actions.shape) == 1 and actions.is_bounded()
    names = []
    if finite.is_countable(observations):
        if bounded or finite.has_few_actions(actions):
            names += ["learned-tabular", "q-learning"]
    elif is_vector(observations) and (bounded or isinstance(actions, spaces.Discrete)):
        names += ["learned-model", "fitted-q", "learned-tabular"]
    if is_numeric(observations) and is_array(actions) and importlib.util.find_spec("stable_baselines3"):
        names.append("ppo")
    return names


def samples_only(env: gymnasium.Env[Any, Any]) -> str:
    """A sentence for an environment that cannot be planned in."""
    names = learners(env)
    if not names:
        return "No learner here fits its spaces, but a plug-in agent can."
    return f"Agents that only need samples will work: {', '.join(names)}."


def is_vector(space: spaces.Space[Any]) -> bool:
    """Whether it is a row of numbers, or a single one."""
    return isinstance(space, spaces.Box) and len(space.shape) <= 1


def is_array(space: spaces.Space[Any]) -> bool:
    return isinstance(space, spaces.Box | spaces.Discrete | spaces.MultiDiscrete | spaces.MultiBinary)


def is_numeric(space: spaces.Space[Any]) -> bool:
    """Whether a network can read it. Text that has a key of its own is left out."""
    if isinstance(space, spaces.Dict):
        readable = [part for part in space.spaces.values() if not finite.is_text(part)]
        return bool(readable) and all(is_array(leaf) for part in readable for leaf in finite.leaves(part))
    return all(map(is_array, finite.leaves(space)))
