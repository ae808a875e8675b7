"""Our vector environments as Stable-Baselines3 wants them."""

import time
from collections.abc import Iterable, Mapping
from functools import partial
from types import MappingProxyType
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector import AutoresetMode, SyncVectorEnv, VectorEnv

from rltoolkit.core.arrays import Array, Bools
from rltoolkit.core.errors import missing_extra
from rltoolkit.envs import wrappers
from rltoolkit.envs.spaces import masks
from rltoolkit.envs.vectors import make_vec
from rltoolkit.envs.wrappers import Env

try:
    from stable_baselines3.common.env_util import is_wrapped
    from stable_baselines3.common.monitor import Monitor
    from stable_baselines3.common.vec_env import DummyVecEnv, VecEnv
except ImportError:
    raise missing_extra("Stable-Baselines3", "sb3") from None

# What sb3-contrib calls for a mask.
_MASKS_METHOD = "action_masks"
# Which copies a call is meant for. None means all.
Indices = int | Iterable[int] | None


def to_sb3(source: object, num_envs: int = 1, /, **options: object) -> VecEnv:
    """A Stable-Baselines3 `VecEnv` of `num_envs` copies of whatever `rl.make` takes.

    It reports episodes as a `Monitor` does, and gives masks in its infos and from `env_method("action_masks")`.
    """
    envs = make_vec(source, num_envs, autoreset_mode=AutoresetMode.SAME_STEP, **options)
    if isinstance(envs, SyncVectorEnv):
        return DummyVecEnv([partial(_monitored, env) for env in envs.envs])
    return _Adapter(envs)


def _monitored(env: Env) -> Env:
    if isinstance(env.action_space, spaces.Discrete) and wrappers.attribute(env, _MASKS_METHOD) is None:
        env = _LatestMask(env)
    if is_wrapped(env, Monitor):
        return env
    return Monitor(env)


class _LatestMask(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Offers the mask in `info` as sb3-contrib asks for it."""

    _info: Mapping[str, Any] = MappingProxyType({})

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        observation, self._info = self.env.reset(seed=seed, options=options)
        return observation, self._info

    def step(self, action: Any) -> Any:
        result = self.env.step(action)
        self._info = result[-1]
        return result

    def action_masks(self) -> Bools:
        return _mask_in(self._info, self.action_space)


class _Adapter(VecEnv):
    """A Gymnasium vector that restarts its episodes in the same step, as a `VecEnv` does."""

    def __init__(self, envs: VectorEnv[Any, Any, Any]) -> None:
        self.envs = envs
        super().__init__(envs.num_envs, envs.single_observation_space, envs.single_action_space)
        self._info: dict[str, Any] = {}
        self._returns = np.zeros(self.num_envs)
        self._lengths = np.zeros(self.num_envs, np.int64)
        self._began = time.time()

    def reset(self) -> Any:
        options = self._options
        if all(data_equivalence(one, options[0]) for one in options):
            observations, self._info = self.envs.reset(seed=self._seeds[0], options=options[0] or None)
        else:
            self.envs.reset(seed=self._seeds[0])
            for row, own in enumerate(options):
                alone = np.arange(self.num_envs) == row
                observations, self._info = self.envs.reset(options=own | {"reset_mask": alone})
        self.reset_infos = _masks_by_copy(self._info, self.num_envs)
        self._returns[:] = 0
        self._lengths[:] = 0
        self._reset_seeds()
        self._reset_options()
        return observations

    def step_async(self, actions: Array) -> None:
        self._actions = actions

    def step_wait(self) -> Any:
        observations, rewards, terminated, truncated, self._info = self.envs.step(self._actions)
        self._returns += rewards
        self._lengths += 1
        infos = _masks_by_copy(self._info, self.num_envs)
        for info, cut in zip(infos, (truncated & ~terminated).tolist(), strict=True):
            info["TimeLimit.truncated"] = cut
        for row in np.flatnonzero(terminated | truncated).tolist():
            self.reset_infos[row] = dict(masks.of_copy(self._info, row))
            infos[row] |= self._finished(row)
        return observations, rewards.astype(np.float32), terminated | truncated, infos

    def _finished(self, row: int) -> dict[str, Any]:
        """The info of a copy's last step. Its count starts again."""
        episode = {"r": float(self._returns[row]), "l": int(self._lengths[row]), "t": time.time() - self._began}
        self._returns[row] = 0
        self._lengths[row] = 0
        last_mask = masks.of_copy(self._info.get("final_info", {}), row)
        return {"terminal_observation": self._info["final_obs"][row], "episode": episode, **last_mask}

    def _action_masks(self, row: int) -> Bools:
        return _mask_in(masks.of_copy(self._info, row), self.action_space)

    def _offers_masks(self, name: str) -> bool:
        return name == _MASKS_METHOD and isinstance(self.action_space, spaces.Discrete)

    def get_images(self) -> Any:
        return self.envs.render()

    def close(self) -> None:
        self.envs.close()

    def get_attr(self, attr_name: str, indices: Indices = None) -> list[Any]:
        if self._offers_masks(attr_name):
            return [partial(self._action_masks, row) for row in self._get_indices(indices)]
        return [getattr(self.envs, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: object, indices: Indices = None) -> None:
        setattr(self.envs, attr_name, value)

    def env_method(
        self, method_name: str, *method_args: object, indices: Indices = None, **method_kwargs: object
    ) -> list[Any]:
        if self._offers_masks(method_name):
            return [self._action_masks(row) for row in self._get_indices(indices)]
        raise NotImplementedError("These copies are rows of arrays, and have no methods of their own.")

    def env_is_wrapped(self, wrapper_class: type, indices: Indices = None) -> list[bool]:
        return [wrapper_class is Monitor for _ in self._get_indices(indices)]


def _masks_by_copy(info: Mapping[str, Any], count: int) -> list[dict[str, Any]]:
    if masks.KEY not in info:
        return [{} for _ in range(count)]
    return [{masks.KEY: mask} for mask in info[masks.KEY]]


def _mask_in(info: Mapping[str, Any], space: Any) -> Bools:
    """For a Discrete space. With no mask, every action is allowed."""
    mask = masks.read(info, int(space.n))
    return np.ones(space.n, np.bool_) if mask is None else mask
