"""Resetting and stepping: one loop for a single environment, and one for a batch.

Every learner, check and score in the package goes through these. To watch a policy:

    for transition in Episode(env, seed=0).play(policy): ...

A learner that chooses as it learns takes the steps itself:

    for episode in until_cap(env):
        while not episode.over:
            transition = episode.step(choose(episode.observation))

`players` turns an agent into a policy, with its memory and the environment's masks.
"""

import copy
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import compress
from typing import Any, NamedTuple, Protocol, TypeAlias, TypeVar

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import iterate

from rltoolkit.core.arrays import Action, Array, Bools, Floats, Ints, Observation
from rltoolkit.envs.playing.batches import Batch
from rltoolkit.envs.playing.live import LiveEnv
from rltoolkit.envs.spaces import masks
from rltoolkit.envs.wrappers import Env

Info: TypeAlias = Mapping[str, Any]
# One that has memory also offers `restart()`.
Policy: TypeAlias = Callable[[Observation, Info], Action]
Value = TypeVar("Value")


class Transition(NamedTuple):
    """(s, a, r, s'). `truncated` says that the episode stopped here without having terminated."""

    observation: Observation
    action: Action
    reward: float
    next_observation: Observation
    terminated: bool
    truncated: bool


class Episode:
    """An episode under way. Making one resets the environment, with any `seed` and `options`.

    Attributes:
        observation, info: The latest. The observation is a copy, which the environment cannot change.
        length, total: Its steps so far, and the sum of their rewards.
        over: The environment ended it, or it has reached `limit` steps.
        cut: Only `limit` ended it.
    """

    def __init__(
        self, env: Env, limit: int | None = None, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> None:
        if options is None:  # A quickly written environment may not take any.
            observation, info = env.reset(seed=seed)
        else:
            observation, info = env.reset(seed=seed, options=options)
        self.env = env
        self.limit = limit
        self.observation = kept(observation)
        self.info: Info = info
        self.length = 0
        self.total = 0.0
        self.over = False
        self.cut = False

    def step(self, action: Action) -> Transition:
        before = self.observation
        observation, reward, terminated, truncated, self.info = self.env.step(action)
        reward = float(reward)
        self.observation = kept(observation)
        self.length += 1
        self.total += reward
        if terminated or truncated:
            self.over = True
        elif self.length == self.limit:
            self.over = self.cut = True
        truncated = self.over and not terminated
        return Transition(before, kept(action), reward, self.observation, bool(terminated), truncated)

    def play(self, policy: Policy) -> Iterator[Transition]:
        """The rest of the episode, a step at a time. The policy starts with no memory."""
        if hasattr(policy, "restart"):
            policy.restart()
        while not self.over:
            yield self.step(policy(self.observation, self.info))


def until_cap(env: LiveEnv, limit: int | None = None) -> Iterator[Episode]:
    """A learner's episodes, of at most `limit` steps each. The last is cut where its steps run out."""
    assert env.cap is not None
    while env.steps < env.cap:
        left = env.cap - env.steps
        yield Episode(env, min(limit or left, left))


def kept(value: Value) -> Value:
    """A copy of anything that an environment might go on to change in place."""
    if type(value) is int:  # The commonest case, and the quickest to tell.
        return value
    if isinstance(value, np.ndarray):
        return value.copy()
    if isinstance(value, dict | list):
        return copy.deepcopy(value)
    if isinstance(value, tuple) and not all(type(part) is int for part in value):
        return copy.deepcopy(value)
    return value


class BatchStep(NamedTuple):
    """One step of the `running` copies of a batch, with a row for each.

    Attributes:
        real: False where the step only reset its copy, and so is no transition.
        next_observations: What the step led to, even in a copy that has been reset since.
    """

    running: Ints
    real: Bools
    observations: Observation
    actions: Array
    rewards: Floats
    next_observations: Observation
    terminated: Bools
    truncated: Bools


class ParallelEpisodes(Protocol):
    """Episodes under way in n copies of an environment.

    Attributes:
        observations: The latest of all n, as a vector environment gives them.
        starting: (n,): which of those are the first of an episode.
        running: The numbers of the copies that need an action, in order.
        info: Holds any masks, with a row for each running copy.
    """

    observations: Observation
    starting: Bools
    running: Ints
    info: Info

    def step(self, actions: Array) -> BatchStep:
        """Take one action in each running copy."""

    def unbatched(self) -> Sequence[Observation]:
        """The n observations, each as a single environment would give it."""


def play_batch(episodes: ParallelEpisodes, policy: Callable[[ParallelEpisodes], Array]) -> Iterator[BatchStep]:
    """Steps of all the copies at once, for as long as any is running."""
    while len(episodes.running):
        yield episodes.step(policy(episodes))


class VectorEpisodes:
    """A Gymnasium vector environment as `ParallelEpisodes` that run for ever, in whichever autoreset mode it has.

    Its steps hold observations as `convert` gives them. That must make a copy.
    """

    def __init__(
        self, env: VectorEnv[Any, Any, Any], seed: int, convert: Callable[[Sequence[Observation]], Array]
    ) -> None:
        self._env = env
        self._convert = convert
        self._mode = AutoresetMode(env.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP))
        self._real = np.ones(env.num_envs, np.bool_)
        self.info: Info
        self.observations, self.info = env.reset(seed=seed)
        self._converted = convert(self.unbatched())
        self.starting = np.ones(env.num_envs, np.bool_)
        self.running: Ints = np.arange(env.num_envs)

    def unbatched(self) -> Sequence[Observation]:
        if isinstance(self.observations, np.ndarray):
            return self.observations  # type: ignore[return-value]
        return list(iterate(self._env.observation_space, self.observations))

    def step(self, actions: Array) -> BatchStep:
        real = self._real
        before = self._converted
        self.observations, rewards, terminated, truncated, self.info = self._env.step(actions)
        after = self._converted = self._convert(self.unbatched())
        over = terminated | truncated
        if self._mode is AutoresetMode.NEXT_STEP:  # The step after an end only resets.
            self.starting = ~real
            self._real = ~over
        else:
            self.starting = over
        if self._mode is AutoresetMode.SAME_STEP and over.any():
            after = after.copy()
            after[over] = self._convert(list(self.info["final_obs"][over]))
        if self._mode is AutoresetMode.DISABLED and over.any():
            self._reset(over)
        return BatchStep(
            self.running, real, before, np.array(actions), np.array(rewards), after, terminated.copy(), truncated.copy()
        )

    def _reset(self, copies: Bools) -> None:
        self.observations, info = self._env.reset(options={"reset_mask": copies})
        self._converted = self._convert(self.unbatched())
        if masks.KEY in self.info and masks.KEY in info:
            self.info[masks.KEY][copies] = info[masks.KEY][copies]


class SeededEpisodes:
    """One episode for each seed, side by side in an environment's fast `batch`, and cut at `limit` steps.

    Attributes:
        returns, lengths, terminated: (n,), for the episodes that are over.
    """

    def __init__(self, batch: Batch, seeds: Sequence[int], limit: int) -> None:
        self._batch = batch
        self._limit = limit
        self._steps = 0
        self._totals = np.zeros(len(seeds))  # Of the running episodes.
        self._all = np.ones(len(seeds), np.bool_)
        self._none = ~self._all
        self.observations, infos = batch.reset(seeds)
        self.info = masks.gathered(infos)
        self.starting = self._all
        self.running: Ints = np.arange(len(seeds))
        self.returns = np.zeros(len(seeds))
        self.lengths = np.zeros(len(seeds), np.int64)
        self.terminated = np.zeros(len(seeds), np.bool_)

    def unbatched(self) -> Sequence[Observation]:
        return list(self.observations)

    def step(self, actions: Array) -> BatchStep:
        running = self.running
        before = self.observations.take(running, axis=0)
        after, rewards, terminated, infos = self._batch.step(running, actions)
        self._steps += 1
        self._totals += rewards
        self.starting = self._none
        count = len(running)
        if count == len(self.observations):
            self.observations = after.copy()
        else:
            self.observations[running] = after
        truncated = self._none[:count]
        if self._steps == self._limit:
            truncated = ~terminated
        over = terminated | truncated
        if np.count_nonzero(over):
            self._finish(over, terminated)
        if infos is not None:
            self.info = masks.gathered(list(compress(infos, ~over)))
        return BatchStep(running, self._all[:count], before, actions, rewards, after, terminated, truncated)

    def _finish(self, over: Bools, terminated: Bools) -> None:
        """Both have a row for each running episode."""
        finished = self.running[over]
        self.returns[finished] = self._totals[over]
        self.lengths[finished] = self._steps
        self.terminated[finished] = terminated[over]
        self.running = self.running[~over]
        self._totals = self._totals[~over]
