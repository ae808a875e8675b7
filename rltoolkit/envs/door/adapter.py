"""The one wrapper between somebody else's environment and everything of ours. It leaves the problem as it is."""

import math
import time
from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from rltoolkit.core.arrays import Action, Observation
from rltoolkit.core.errors import InputError
from rltoolkit.core.generators import SEED_LIMIT
from rltoolkit.envs import wrappers
from rltoolkit.envs.door import old_gym
from rltoolkit.envs.spaces import finite, masks
from rltoolkit.envs.wrappers import Env


class OutOfTime(Exception):
    """An environment was used after its adapter's deadline."""


class Adapter(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Takes any seed, and gives five values from `step`, a plain reward, observations in their space's shape, and
    any mask in `info["action_mask"]`.

    Attributes:
        deadline: The `time.monotonic()` after which it, and its copies, raise `OutOfTime`.
        known: What has been found out by experiment, so that it need not be again.
    """

    def __init__(self, env: Env) -> None:
        super().__init__(env)
        self.deadline: float | None = None
        self.known = Known()
        self._asks_for_masks = callable(wrappers.attribute(env, "action_masks"))
        self._takes_options = old_gym.takes(env.reset, "options")

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        self._check_time()
        if seed is not None:
            seed = int(seed) % SEED_LIMIT
            gymnasium.Env.reset(self.unwrapped, seed=seed)  # Many a `reset` leaves this call out.
        given: dict[str, Any] = {"seed": seed}
        if options and self._takes_options:
            given["options"] = options
        result: Any = self.env.reset(**given)
        observation, info = result if _has_info(result, self.observation_space) else (result, {})
        return _shaped(observation, self.observation_space), self._with_mask(info)

    def step(self, action: Action) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        self._check_time()
        result = self.env.step(action)
        if len(result) != 5:
            result = _from_old_step(result, self)
        observation, reward, terminated, truncated, info = result
        if type(reward) is not float:
            reward = _one_number(reward, self)
        observation = _shaped(observation, self.observation_space)
        return observation, reward, bool(terminated), bool(truncated), self._with_mask(info)

    def _with_mask(self, info: dict[str, Any] | None) -> dict[str, Any]:
        if info is None:
            info = {}
        if self._asks_for_masks and masks.KEY not in info:
            action_masks: Callable[[], object] = wrappers.attribute(self.env, "action_masks")
            return info | {masks.KEY: action_masks()}
        return info

    def _check_time(self) -> None:
        if self.deadline is not None and time.monotonic() > self.deadline:
            raise OutOfTime


class Known(dict[str, Any]):
    """Results by name. A copy of the environment may go on to be changed, so it starts with none."""

    def __reduce__(self) -> tuple[Any, ...]:
        return Known, ()


def _has_info(result: Any, space: spaces.Space[Any]) -> bool:
    """Whether `reset` gave `(observation, info)`. The old interface gives the observation alone."""
    if not (isinstance(result, tuple) and len(result) == 2 and isinstance(result[1], dict | None)):
        return False
    second = finite.parts(space).get(1)
    return not (isinstance(second, spaces.Dict) and second.spaces.keys() == (result[1] or {}).keys())


def _from_old_step(result: Any, env: Env) -> tuple[Any, ...]:
    """The old interface has one flag, `done`, and says in `info` whether the clock raised it."""
    if len(result) != 4:
        raise InputError(
            f"step() of {wrappers.name_of(env)} returned {len(result)} values, in place of "
            "(observation, reward, terminated, truncated, info)."
        )
    observation, reward, done, info = result
    if not isinstance(info, dict):
        info = {}
    truncated = bool(done and info.get("TimeLimit.truncated"))
    return observation, reward, bool(done) and not truncated, truncated, info


def _one_number(reward: Any, env: Env) -> float:
    if isinstance(reward, int | np.number):
        return float(reward)
    values = np.ravel(reward)
    if len(values) != 1:
        raise InputError(
            f"{wrappers.name_of(env)} gave a vector reward, {values.tolist()}, and an agent needs one number. Combine "
            "them in a plug-in, such as with gymnasium.wrappers.TransformReward(env, lambda reward: reward @ weights)."
        )
    try:
        return float(values[0])
    except (TypeError, ValueError):
        raise InputError(
            f"{wrappers.name_of(env)} gave {type(reward).__name__} as a reward, in place of a number. If it refuses "
            'some actions in this way, mark them in info["action_mask"].'
        ) from None


def _shaped(observation: Observation, space: spaces.Space[Any]) -> Observation:
    """A number or a list where the space has an array, or the reverse, as the space has it. No value is changed."""
    if type(observation) is int and type(space) is spaces.Discrete:  # The commonest case, and the quickest to tell.
        return observation
    if isinstance(space, spaces.Dict) and isinstance(observation, dict):
        return observation | {name: _shaped(observation[name], space[name]) for name in observation.keys() & space}
    if (
        isinstance(space, spaces.Tuple)
        and isinstance(observation, tuple | list | np.ndarray)
        and len(observation) == len(space)
    ):
        return tuple(map(_shaped, observation, space))
    shape = space.shape
    if shape is None or (isinstance(observation, np.ndarray) and observation.shape == shape):
        return observation
    array = np.asarray(observation)
    if array.dtype.kind not in "biuf" or array.size != math.prod(shape):
        return observation  # Whoever reads it says what is wrong.
    converted = array.astype(space.dtype)
    if converted.dtype.kind != "f" and (converted != array).any():
        return observation
    if isinstance(space, spaces.Discrete):
        return converted.item()
    return converted.reshape(shape)
