"""Many copies of one of our environments, stepped as arrays."""

from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from rltoolkit.core import checks
from rltoolkit.core.arrays import Array, Bools, Floats
from rltoolkit.core.compiled import kernel
from rltoolkit.core.errors import InputError
from rltoolkit.envs.native.base import not_reset
from rltoolkit.envs.native.dynamics import checked_actions, observed
from rltoolkit.mdp.sampling import draw_many

Stepped = tuple[Array, Floats, Bools, Bools, dict[str, Any]]


class NativeVectorEnv(VectorEnv[Any, Any, Any]):
    """`num_envs` copies of `single`, an unwrapped environment of ours, in any of Gymnasium's autoreset modes.

    The copies share one random generator, which `reset(seed=)` seeds.
    """

    def __init__(
        self,
        single: Any,
        num_envs: int,
        max_episode_steps: int | None = None,
        autoreset_mode: Any = AutoresetMode.NEXT_STEP,
    ) -> None:
        self.num_envs, self.render_mode, self.single = (checks.whole("num_envs", num_envs), single.render_mode, single)
        self.autoreset_mode = AutoresetMode(autoreset_mode)
        self.metadata = single.metadata | {"autoreset_mode": self.autoreset_mode, "render_modes": ["rgb_array", "ansi"]}
        if self.render_mode == "human":
            raise InputError("A vector environment renders as rgb_array or ansi, not human.")
        self.single_observation_space, self.single_action_space = (single.observation_space, single.action_space)
        self.observation_space = batch_space(single.observation_space, self.num_envs)
        self.action_space = batch_space(single.action_space, self.num_envs)
        self._limit = max_episode_steps if max_episode_steps and max_episode_steps > 0 else 2**62
        self._next_step = self.autoreset_mode == AutoresetMode.NEXT_STEP
        self._finite = hasattr(single, "as_mdp")
        self._dtype = single.observation_space.dtype
        if self._finite:
            self._advance, self._masks = self._advance_finite, single.mdp.available.view(np.int8)
            self._all_open = np.ones((self.num_envs, single.mdp.n_actions), np.int8) if self._masks.all() else None
        elif hasattr(single, "physics"):
            self._simulator = single.physics.simulator()
            self._advance = single.physics.step
        else:
            self._simulator, self._advance, self._dtype = (single.simulator, self._advance_simulator, np.dtype(float))
        self._states: Array | None = None

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> tuple[Array, dict[str, Any]]:
        if seed is not None:
            super().reset(seed=int(np.random.SeedSequence(seed).generate_state(1)[0]) if np.ndim(seed) else seed)
        self._rng, mask = self.np_random, (options or {}).get("reset_mask")
        if self._states is None or mask is None:
            self._states, self._ages = self._starts(self.num_envs), np.zeros(self.num_envs, np.int64)
            self._pool, self._used = self._states[:0], 0
        else:
            self._restart(np.asarray(mask, np.bool_))
        return self._observe(self._states.astype(self._dtype)), self._info(self._states)

    def step(self, actions: Any) -> Stepped:
        states, count = self._states, self.num_envs
        if states is None:
            raise not_reset()
        if self._used + count > len(self._pool):
            self._pool, self._used = self._starts(count + max(count, 4096)), 0
        states, rewards, terminated = self._advance(states, actions, self._rng)
        seen, truncated = np.empty(states.shape, self._dtype), np.empty(count, np.bool_)
        self._used = _settle(
            states,
            rewards,
            terminated,
            truncated,
            seen,
            self._ages,
            self._limit,
            self._next_step,
            self._pool,
            self._used,
        )
        self._states, info = states, {}
        if self.autoreset_mode is AutoresetMode.SAME_STEP and (over := terminated | truncated).any():
            finals = np.full(count, None, object)
            for lane, final in zip(np.flatnonzero(over), self._observe(seen[over]), strict=True):
                finals[lane] = final
            info = {
                "final_obs": finals,
                "_final_obs": over,
                "final_info": self._info(states),
                "_final_info": over.copy(),
            }
            seen[over] = self._restart(over)
        if self._finite:
            return seen[:, 0], rewards, terminated, truncated, info | self._info(states)
        return (seen if self._simulator.observe is None else self._observe(seen), rewards, terminated, truncated, info)

    def render(self) -> tuple[Any, ...]:
        if self._states is None:
            raise not_reset()
        frames = []
        for state in self._states:
            self.single.state = int(state[0]) if self._finite else state
            frames.append(self.single.render())
        return tuple(frames)

    def _restart(self, lanes: Bools) -> Array:
        assert self._states is not None
        fresh = self._starts(int(lanes.sum())) if lanes.any() else self._states[:0]
        self._states[lanes], self._ages[lanes] = fresh, 0
        return fresh

    def _starts(self, count: int) -> Array:
        if self._finite:
            return np.asarray(self.single.sampler.starts(self._rng.random((count, 1))))
        return np.array(self._simulator.starts(count, self._rng), order="C")

    def _observe(self, states: Array) -> Array:
        return states[:, 0] if self._finite else observed(self._simulator, states)

    def _info(self, states: Array) -> dict[str, Any]:
        if not self._finite:
            return {}
        masks = self._masks.take(states[:, 0], axis=0) if self._all_open is None else self._all_open.copy()
        return {"action_mask": masks, "_action_mask": np.ones(len(states), np.bool_)}

    def _advance_finite(self, states: Any, actions: Array, rng: np.random.Generator) -> tuple[Any, Floats, Bools]:
        count, actions, choices = len(states), np.asarray(actions), self.single.mdp.n_actions
        result = np.empty_like(states), np.empty(count), np.empty(count, np.bool_)
        if (
            actions.shape != (count,)
            or actions.dtype.kind not in "iu"
            or not draw_many(
                self.single.sampler, choices, states, actions.astype(np.int64, copy=False), rng.random(count), *result
            )
        ):
            raise InputError(f"The actions must be {count} whole numbers from 0 to {choices - 1}.")
        return result

    def _advance_simulator(self, states: Any, actions: Array, rng: np.random.Generator) -> tuple[Any, Floats, Bools]:
        after, rewards, ended = self._simulator(states, checked_actions(self.single_action_space, actions), rng)
        return np.array(after, order="C"), rewards.copy(), ended.copy()


@kernel
def _settle(
    states: Array,
    rewards: Floats,
    terminated: Bools,
    truncated: Bools,
    seen: Array,
    ages: Array,
    limit: int,
    next_step: bool,
    pool: Array,
    used: int,
) -> int:
    """Apply the time limit and, with `next_step`, restart from the pool each copy whose last step ended (age -1).

    Returns how much of the pool is now used.
    """
    for lane in range(len(ages)):
        if ages[lane] < 0:
            for axis in range(states.shape[1]):
                states[lane, axis] = pool[used, axis]
            rewards[lane], terminated[lane], used = 0.0, False, used + 1
    for lane in range(len(ages)):
        age = ages[lane] + 1
        truncated[lane] = age >= limit
        ages[lane] = -1 if next_step & (terminated[lane] | (age >= limit)) else age
    source, target = states.reshape(-1), seen.reshape(-1)
    for place in range(len(source)):
        target[place] = source[place]
    return used


def entry_point(make_single: Any) -> Any:
    def create(
        num_envs: int,
        max_episode_steps: int | None = None,
        autoreset_mode: Any = AutoresetMode.NEXT_STEP,
        **options: Any,
    ) -> NativeVectorEnv:
        limit = max_episode_steps or getattr(options.get("model"), "max_steps", None)
        return NativeVectorEnv(make_single(**options), num_envs, limit, autoreset_mode)

    return create
