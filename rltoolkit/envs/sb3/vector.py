"""Our vector environments as Stable-Baselines3 wants them."""

from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode

from rltoolkit.core.errors import missing_extra
from rltoolkit.envs.native.vector import NativeVectorEnv
from rltoolkit.envs.vectors import make_vec

try:
    from stable_baselines3.common.vec_env import DummyVecEnv, VecEnv
except ImportError:
    raise missing_extra("Stable-Baselines3", "sb3") from None


def to_sb3(source: Any, num_envs: int = 1, /, **options: Any) -> VecEnv:
    """A Stable-Baselines3 `VecEnv` of `num_envs` copies of whatever `rl.make` takes."""
    envs: Any = make_vec(source, num_envs, autoreset_mode=AutoresetMode.SAME_STEP, **options)
    if isinstance(envs, NativeVectorEnv):
        return _Adapter(envs)
    return DummyVecEnv([lambda env=env: env for env in envs.envs])  # type: ignore[misc]


class _Adapter(VecEnv):
    def __init__(self, envs: NativeVectorEnv) -> None:
        self.envs = envs
        super().__init__(envs.num_envs, envs.single_observation_space, envs.single_action_space)

    def reset(self) -> Any:
        observations, _ = self.envs.reset(seed=self._seeds[0])
        self._reset_seeds()
        return observations

    def step_async(self, actions: Any) -> None:
        self._actions = actions

    def step_wait(self) -> Any:
        observations, rewards, terminated, truncated, info = self.envs.step(self._actions)
        infos: list[dict[str, Any]] = [{"TimeLimit.truncated": cut} for cut in (truncated & ~terminated).tolist()]
        for lane in np.flatnonzero(terminated | truncated):
            infos[lane]["terminal_observation"] = info["final_obs"][lane]
        return observations, rewards.astype(np.float32), terminated | truncated, infos

    def get_images(self) -> Any:
        return self.envs.render()

    def close(self) -> None:
        self.envs.close()

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [getattr(self.envs, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        setattr(self.envs, attr_name, value)

    def env_method(self, method_name: str, *method_args: Any, indices: Any = None, **method_kwargs: Any) -> list[Any]:
        raise NotImplementedError("These copies are rows of arrays, and have no methods of their own.")

    def env_is_wrapped(self, wrapper_class: Any, indices: Any = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]
