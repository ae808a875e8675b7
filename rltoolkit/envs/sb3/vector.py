"""Our vector environments as Stable-Baselines3 wants them."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, SyncVectorEnv, VectorEnv

from rltoolkit.core.arrays import Array
from rltoolkit.core.errors import missing_extra
from rltoolkit.envs.vectors import make_vec

try:
    from stable_baselines3.common.vec_env import DummyVecEnv, VecEnv
except ImportError:
    raise missing_extra("Stable-Baselines3", "sb3") from None

# Which copies a call is meant for. None means all.
Indices = int | Iterable[int] | None


def to_sb3(source: object, num_envs: int = 1, /, **options: object) -> VecEnv:
    """A Stable-Baselines3 `VecEnv` of `num_envs` copies of whatever `rl.make` takes."""
    envs = make_vec(source, num_envs, autoreset_mode=AutoresetMode.SAME_STEP, **options)
    if isinstance(envs, SyncVectorEnv):
        return DummyVecEnv([lambda env=env: env for env in envs.envs])  # type: ignore[misc]
    return _Adapter(envs)


class _Adapter(VecEnv):
    """A Gymnasium vector that restarts its episodes in the same step, as a `VecEnv` does."""

    def __init__(self, envs: VectorEnv[Any, Any, Any]) -> None:
        self.envs = envs
        super().__init__(envs.num_envs, envs.single_observation_space, envs.single_action_space)

    def reset(self) -> Any:
        observations, _ = self.envs.reset(seed=self._seeds[0])
        self._reset_seeds()
        return observations

    def step_async(self, actions: Array) -> None:
        self._actions = actions

    def step_wait(self) -> Any:
        observations, rewards, terminated, truncated, info = self.envs.step(self._actions)
        infos: list[dict[str, Any]] = [{"TimeLimit.truncated": cut} for cut in (truncated & ~terminated).tolist()]
        for row in np.flatnonzero(terminated | truncated):
            infos[row]["terminal_observation"] = info["final_obs"][row]
        return observations, rewards.astype(np.float32), terminated | truncated, infos

    def get_images(self) -> Any:
        return self.envs.render()

    def close(self) -> None:
        self.envs.close()

    def get_attr(self, attr_name: str, indices: Indices = None) -> list[Any]:
        return [getattr(self.envs, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: object, indices: Indices = None) -> None:
        setattr(self.envs, attr_name, value)

    def env_method(
        self, method_name: str, *method_args: object, indices: Indices = None, **method_kwargs: object
    ) -> list[Any]:
        raise NotImplementedError("These copies are rows of arrays, and have no methods of their own.")

    def env_is_wrapped(self, wrapper_class: type, indices: Indices = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]
