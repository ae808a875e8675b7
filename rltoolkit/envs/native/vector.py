"""Many copies of one of our environments, stepped as arrays."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from rltoolkit.core import checks
from rltoolkit.core.arrays import Array, Bools, Floats, Ints
from rltoolkit.core.compiled import kernel
from rltoolkit.core.errors import InputError

if TYPE_CHECKING:
    from rltoolkit.envs.native.base import NativeEnv

Stepped = tuple[Array, Floats, Bools, Bools, dict[str, Any]]

_NO_LIMIT = 2**62
# Starts are drawn at least this many at a time, since a call to draw them costs more than a step.
_POOL_SIZE = 4096
# The age of a copy whose episode has ended, and which the next step restarts.
_ENDED = -1


class NativeVectorEnv(VectorEnv[Any, Any, Any]):
    """`num_envs` copies of `single`, an unwrapped environment of ours, in any of Gymnasium's autoreset modes.

    The copies share one random generator, which `reset(seed=)` seeds.
    """

    def __init__(
        self,
        single: "NativeEnv",
        num_envs: int,
        max_episode_steps: int | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
    ) -> None:
        if single.render_mode == "human":
            raise InputError("A vector environment renders as rgb_array or ansi, not human.")
        self.single = single
        self.num_envs = checks.whole("num_envs", num_envs)
        self.render_mode = single.render_mode
        self.autoreset_mode = AutoresetMode(autoreset_mode)
        self.metadata = single.metadata | {"autoreset_mode": self.autoreset_mode, "render_modes": ["rgb_array", "ansi"]}
        self.single_observation_space = single.observation_space
        self.single_action_space = single.action_space
        self.observation_space = batch_space(single.observation_space, self.num_envs)
        self.action_space = batch_space(single.action_space, self.num_envs)
        self._limit = _NO_LIMIT
        if max_episode_steps and max_episode_steps > 0:  # Gymnasium passes -1 for none.
            self._limit = max_episode_steps
        self._next_step = self.autoreset_mode is AutoresetMode.NEXT_STEP
        self._same_step = self.autoreset_mode is AutoresetMode.SAME_STEP
        self._dynamics = single.vector_dynamics()
        self._states: Array | None = None

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        """A list of seeds starts each copy as a single environment would with its seed. `options` go to every copy."""
        seeds = self._seed_for_each(seed)
        super().reset(seed=_one_seed(seed))
        self._rng = self.np_random
        options = dict(options or {})
        mask = options.pop("reset_mask", None)
        if self._states is None or mask is None:
            mask = np.ones(self.num_envs, np.bool_)
            self._states = self._dynamics.starts(self.num_envs, self._rng)
            self._ages = np.zeros(self.num_envs, np.int64)
            self._pool = self._states[:0]
            self._used = 0
        else:
            self._restart(self._states, np.asarray(mask, np.bool_))
        if options or seeds:
            for row in np.flatnonzero(mask).tolist():
                self._states[row] = self._single_start(seeds[row] if seeds else None, options)
        return self._dynamics.show(self._states.astype(self._dynamics.dtype))

    def step(self, actions: Array) -> Stepped:
        if self._states is None:
            raise not_reset()
        count = self.num_envs
        dynamics = self._dynamics
        if self._used + count > len(self._pool):
            self._pool = dynamics.starts(count + max(count, _POOL_SIZE), self._rng)
            self._used = 0
        states, rewards, terminated = dynamics.step(self._states, actions, self._rng)
        rounded = np.empty(states.shape, dynamics.dtype)
        truncated = np.empty(count, np.bool_)
        self._used = _finish_step(
            states,
            rewards,
            terminated,
            truncated,
            rounded,
            self._ages,
            self._limit,
            self._next_step,
            self._pool,
            self._used,
        )
        self._states = states
        if self._same_step:
            observations, info = self._restart_now(states, rounded, terminated | truncated)
        else:
            observations, info = dynamics.show(rounded)
        return observations, rewards, terminated, truncated, info

    def render(self) -> tuple[Any, ...]:
        if self._states is None:
            raise not_reset()
        frames = []
        for row in self._states:
            self.single.state = self._dynamics.state(row)
            frames.append(self.single.render())
        return tuple(frames)

    def _seed_for_each(self, seed: Any) -> list[int | None]:
        """Empty unless there is one for each copy."""
        if not np.ndim(seed):
            return []
        if len(seed) != self.num_envs:
            raise InputError(f"Give one seed, or one for each of the {self.num_envs} copies, not {len(seed)}.")
        return [None if one is None else int(one) for one in seed]

    def _single_start(self, seed: int | None, options: dict[str, Any]) -> Any:
        if seed is None:
            self.single.np_random = self._rng
        self.single.reset(seed=seed, options=options)
        return self.single.state

    def _restart(self, states: Array, over: Bools) -> None:
        if over.any():
            states[over] = self._dynamics.starts(int(over.sum()), self._rng)
            self._ages[over] = 0

    def _restart_now(self, states: Array, rounded: Array, over: Bools) -> tuple[Array, dict[str, Any]]:
        """Same-step autoreset: the last observation of each episode that is `over` goes into `info`."""
        if not over.any():
            return self._dynamics.show(rounded)
        last, final_info = self._dynamics.show(rounded.copy())
        finals = np.full(self.num_envs, None, object)
        for row in np.flatnonzero(over).tolist():
            finals[row] = last[row]
        self._restart(states, over)
        rounded[over] = states[over]
        observations, info = self._dynamics.show(rounded)
        ending = {"final_obs": finals, "_final_obs": over, "final_info": final_info, "_final_info": over.copy()}
        return observations, ending | info


def entry_point(make_single: Callable[..., "NativeEnv"]) -> Callable[..., NativeVectorEnv]:
    """What Gymnasium's `make_vec` calls, for an id whose single environments `make_single` makes."""

    def create(
        num_envs: int,
        max_episode_steps: int | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        **options: object,
    ) -> NativeVectorEnv:
        limit = max_episode_steps or getattr(options.get("model"), "max_steps", None)
        return NativeVectorEnv(make_single(**options), num_envs, limit, autoreset_mode)

    return create


def not_reset() -> ResetNeeded:
    return ResetNeeded("Call reset() before step().")


def _one_seed(seed: Any) -> int | None:
    """Gymnasium allows a seed for each copy, and these share a generator."""
    if np.ndim(seed):
        given = [int(one) for one in seed if one is not None]
        return int(np.random.SeedSequence(given).generate_state(1)[0]) if given else None
    single: int | None = seed
    return single


@kernel
def _finish_step(
    states: Array,
    rewards: Floats,
    terminated: Bools,
    truncated: Bools,
    rounded: Array,
    ages: Ints,
    limit: int,
    next_step: bool,
    pool: Array,
    used: int,
) -> int:
    """Restart from the pool each copy that had ended, apply the time limit, and copy the states into `rounded`.

    Only under `next_step` autoreset is a copy marked as ended. Returns how much of the pool is now used.
    """
    for row in range(len(ages)):
        if ages[row] == _ENDED:
            for axis in range(states.shape[1]):
                states[row, axis] = pool[used, axis]
            rewards[row] = 0.0
            terminated[row] = False
            used += 1
    for row in range(len(ages)):
        age = ages[row] + 1
        truncated[row] = age >= limit
        ages[row] = _ENDED if next_step & (terminated[row] | (age >= limit)) else age
    source = states.reshape(-1)
    target = rounded.reshape(-1)
    for place in range(len(source)):
        target[place] = source[place]
    return used
