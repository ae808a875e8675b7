"""Trying a user's vector wrapper on made-up steps, to see whether it leaves observations and actions alone."""

import copy
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector.utils import batch_space
from stable_baselines3.common.vec_env import VecEnv, VecEnvWrapper

# Enough to catch a wrapper that acts only now and then, as sticky actions do.
_STEPS = 200
_EPISODE_LENGTH = 50
# Draws from an unbounded space lie near 1. Larger ones show clipping, and smaller ones a dead zone.
_SCALES = (1.0, 1e3, 1e-3)


def is_transparent(wrapper: VecEnvWrapper) -> bool:
    """Whether a copy of the wrapper passes on all that it is given. One that cannot be tried counts as not."""
    if wrapper.observation_space != wrapper.venv.observation_space or wrapper.action_space != wrapper.venv.action_space:
        return False
    try:
        probe = _Probe(wrapper.venv)
        return _passes_everything_on(_copy_over(wrapper, probe), probe)
    except Exception:  # The user's code may need anything of the real environment.
        return False


def _copy_over(wrapper: VecEnvWrapper, probe: "_Probe") -> VecEnvWrapper:
    """A copy with a state of its own. A wrapper's `__getattr__` keeps it from being copied whole."""
    stand_ins = {id(wrapper.venv): probe, id(wrapper.class_attributes): wrapper.class_attributes}
    twin = object.__new__(type(wrapper))
    vars(twin).update(copy.deepcopy(vars(wrapper), stand_ins | {id(wrapper): twin}))
    return twin


def _passes_everything_on(wrapper: VecEnvWrapper, probe: "_Probe") -> bool:
    if not data_equivalence(wrapper.reset(), probe.shown, exact=True):
        return False
    for _ in range(_STEPS):
        actions = probe.draw(probe.actions)
        probe.received.clear()
        observations, *_ = wrapper.step(actions.copy())
        if not data_equivalence((observations, probe.received), (probe.shown, [actions]), exact=True):
            return False
    return True


class _Probe:
    """Stands in for a `VecEnv`. It shows random observations, and keeps the actions that it receives."""

    def __init__(self, env: VecEnv) -> None:
        self.num_envs = env.num_envs
        self.observation_space = copy.deepcopy(env.observation_space)
        self.action_space = copy.deepcopy(env.action_space)
        self.observations = batch_space(self.observation_space, env.num_envs)
        self.actions = batch_space(self.action_space, env.num_envs)
        self.observations.seed(0)
        self.actions.seed(0)
        self.shown: Any = None
        self.received: list[Any] = []
        self._steps = 0

    def draw(self, space: spaces.Space[Any]) -> Any:
        if isinstance(space, spaces.Dict):
            return {key: self.draw(part) for key, part in space.items()}
        if not isinstance(space, spaces.Box) or space.is_bounded():
            return space.sample()
        scale = _SCALES[self._steps % len(_SCALES)]
        return np.clip(scale * space.sample().astype(float), space.low, space.high).astype(space.dtype)

    def reset(self) -> Any:
        self.shown = self.draw(self.observations)
        return copy.deepcopy(self.shown)

    def step_async(self, actions: object) -> None:
        self.received.append(actions)

    def step_wait(self) -> Any:
        self._steps += 1
        observations = self.reset()
        ended = self._steps % _EPISODE_LENGTH == 0
        infos: list[dict[str, Any]] = [{"TimeLimit.truncated": False} for _ in range(self.num_envs)]
        if ended:
            for info in infos:
                info["terminal_observation"] = self.draw(self.observation_space)
        return observations, np.ones(self.num_envs, np.float32), np.full(self.num_envs, ended), infos

    def step(self, actions: object) -> Any:
        self.step_async(actions)
        return self.step_wait()
