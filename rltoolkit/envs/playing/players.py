"""Policies for the loops in `episodes`: an agent with its memory, or random play. Both keep to masks.

An agent has Stable-Baselines3's `predict(observation, state, episode_start, deterministic) -> (action, state)`.
`state` is its memory, which may be any object: whatever it returns, it is given back at the next step.
"""

import contextlib
import copy
from collections.abc import Callable, Iterator
from types import MappingProxyType
from typing import Any, TypeAlias

import numpy as np
from gymnasium import spaces

from rltoolkit.core import checks
from rltoolkit.core.arrays import Action, Array, Bools, Ints, Memory, Observation
from rltoolkit.core.errors import InputError
from rltoolkit.envs.playing.episodes import Info, ParallelEpisodes, kept
from rltoolkit.envs.spaces import masks
from rltoolkit.envs.spaces.indexing import Indexer

Space: TypeAlias = spaces.Space[Any]

_NO_INFO: Info = MappingProxyType({})
# `episode_start` for one observation. Copying these takes a third of the time of making them.
_STARTING = np.array([True])
_GOING_ON = np.array([False])
# Random actions are drawn this many at a time, since a call to the generator costs far more than a number does.
_DISCRETE_DRAWS = 256
_CONTINUOUS_DRAWS = 64


class Player:
    """An agent as a policy for one environment. It carries the agent's memory until `restart`."""

    def __init__(self, agent: object, space: Space, deterministic: bool = True) -> None:
        self._agent = agent
        self._predict = _predictor(agent)
        self._space = space
        self._deterministic = deterministic
        self._choices = _choices_in(space)
        self.restart()

    def restart(self) -> None:
        self.memory: Memory = None
        self._episode_start = _STARTING

    def overrule(self, action: Action) -> None:
        """Tell an agent that remembers its actions that this one was taken in place of its last."""
        if hasattr(self._agent, "overruled"):
            self.memory = self._agent.overruled(self.memory, action)

    def __call__(self, observation: Observation, info: Info = _NO_INFO) -> Action:
        action, self.memory = self._predict(
            observation, state=self.memory, episode_start=self._episode_start.copy(), deterministic=self._deterministic
        )
        self._episode_start = _GOING_ON
        if self._choices is None:
            return self._obeying(observation, action, info)
        choice = action
        if type(action) is not int and np.size(action) == 1:
            # Stable-Baselines3 gives a 0-d array, which a table cannot look up.
            choice = as_integers(action, self._space).item()
        if not isinstance(choice, int) or choice not in self._choices:
            raise InputError(f"The agent chose {action!r}, which is not in {self._space}.")
        return self._obeying(observation, choice, info)

    def _obeying(self, observation: Observation, action: Action, info: Info) -> Action:
        if masks.KEY not in info:
            return action
        allowed = _obeying(self._agent, self._space, observation, action, info)
        if allowed is not action:
            self.overrule(allowed)
        return allowed


class BatchPlayer:
    """An agent as a policy for a batch. There is one memory for all the copies, and `episode_start` marks new ones."""

    def __init__(self, agent: object, space: Space, deterministic: bool = True) -> None:
        self._agent = agent
        self._predict = _predictor(agent)
        self._space = space
        self._deterministic = deterministic
        self._discrete = isinstance(space, spaces.Discrete)
        self._asked: Ints = np.empty(0, np.int64)
        self.memory: Memory = None

    def __call__(self, batch: ParallelEpisodes) -> Array:
        if self.memory is None:  # Otherwise finished copies stay in, since the memory has a row for each.
            self._asked = batch.running
        if len(self._asked) == len(batch.starting):
            observations = kept(batch.observations)  # The agent may remember them.
        else:
            observations = batch.observations.take(self._asked, axis=0)
        actions, self.memory = self._predict(
            observations,
            state=self.memory,
            episode_start=batch.starting[self._asked],
            deterministic=self._deterministic,
        )
        if self._discrete:
            actions = as_integers(actions, self._space)
        if len(self._asked) > len(batch.running):
            actions = np.asarray(actions)[np.searchsorted(self._asked, batch.running)]
        return self._obeying(batch, actions)

    def _obeying(self, batch: ParallelEpisodes, actions: Array) -> Array:
        if masks.KEY not in batch.info or not hasattr(self._agent, "choose_among"):
            return actions
        if not isinstance(self._space, spaces.Discrete):
            return actions
        actions = np.array(actions)
        rows, allowed = masks.forbidding_in_batch(batch.info, self._space, actions)
        if len(rows):
            observations = batch.unbatched()
            for row, mask in zip(rows, allowed, strict=True):
                actions[row] = self._agent.choose_among(observations[batch.running[row]], mask)
        return actions


class AnyBatchPlayer:
    """`BatchPlayer` for an agent that may have been written for one observation at a time.

    If it cannot answer for the first batch, or has a memory that `episode_start` cannot clear, each copy gets a
    `Player` of its own.
    """

    def __init__(self, agent: object, space: Space) -> None:
        self._agent = agent
        self._space = space
        self._together = BatchPlayer(agent, space)
        self._players: list[Player] = []
        self._answer = self._first

    def __call__(self, batch: ParallelEpisodes) -> Array:
        return self._answer(batch)

    def _first(self, batch: ParallelEpisodes) -> Array:
        with contextlib.suppress(Exception):  # A real fault is raised again when it is given one observation.
            actions = self._together(batch)
            one_each = np.shape(actions)[:1] == batch.running.shape
            if one_each and (self._together.memory is None or reads_episode_start(self._agent)):
                self._answer = self._together.__call__
                return actions
        self._players = [Player(self._agent, self._space) for _ in batch.running]
        self._answer = self._in_turn
        return self._in_turn(batch)

    def _in_turn(self, batch: ParallelEpisodes) -> Array:
        actions = []
        for number, observation in enumerate(batch.unbatched()):
            player = self._players[number]
            if batch.starting[number]:
                player.restart()
            actions.append(player(kept(observation), masks.of_copy(batch.info, number)))
        return np.array(actions)


def as_integers(actions: Action, space: Space) -> Ints:
    """Discrete actions as an array of integers. Booleans and whole floats will do, and nothing is rounded."""
    array = np.asarray(actions)
    if array.dtype.kind in "iu":
        return array
    fits = np.isin(array, _choices_in(space) or ())
    if not fits.all():
        raise InputError(f"The agent chose {array[~fits].tolist()[0]!r}, which is not in {space}.")
    return array.astype(np.int64)


def reads_episode_start(agent: Any) -> bool:
    """Whether `predict` is told where episodes start. An agent that passes on to another says so for that one."""
    if hasattr(agent, "reads_episode_start"):
        return bool(agent.reads_episode_start)
    return "episode_start" in checks.keywords_of(agent.predict)


class RandomPolicy:
    """Uniform actions, among those that `info` allows. It leaves the space's own generator alone."""

    def __init__(self, space: Space, seed: int) -> None:
        self._space = space
        self._actions = Indexer(space)
        self._draws = _draws(space, seed)

    def __call__(self, observation: Observation, info: Info = _NO_INFO) -> Action:
        return _obeying(self, self._space, observation, next(self._draws), info)

    def choose_among(self, observation: Observation, mask: Bools) -> Action:
        return next(action for action in self._draws if mask[self._actions.one(action)])


class RandomBatchPolicy:
    """`RandomPolicy` for a batch. `space` is that of one action, and `batch_space` that of all of them."""

    def __init__(self, space: Space, batch_space: Space, seeding: Iterator[int], masked: bool = True) -> None:
        self._space = space
        self._masked = masked
        self._rng = np.random.default_rng(next(seeding))
        self._draws = _draws(batch_space, next(seeding))

    def __call__(self, batch: ParallelEpisodes) -> Array:
        space = self._space
        if not isinstance(space, spaces.Discrete):
            drawn: Array = next(self._draws)
            return drawn
        actions: Array = space.start + self._rng.integers(space.n, size=len(batch.running))
        if self._masked:
            rows, allowed = masks.forbidding_in_batch(batch.info, space, actions)
            if len(rows):
                actions[rows] = space.start + masks.draw(allowed, self._rng)
        return actions


def _predictor(agent: Any) -> Callable[..., tuple[Action, Memory]]:
    """Checking a call costs as much as a small policy does, so it is not done twice."""
    if getattr(agent, "predict_is_checked", False):
        checked: Callable[..., tuple[Action, Memory]] = agent.predict
        return checked
    return checks.predictor(agent)


def _obeying(agent: object, space: Space, observation: Observation, action: Action, info: Info) -> Action:
    """The action or, if `info` rules it out, the agent's second choice.

    An agent offers that as `choose_among(observation, mask)`. What any other chose is left to the environment.
    """
    if not hasattr(agent, "choose_among"):
        return action
    mask = masks.forbidding(info, space, action)
    if mask is None:
        return action
    return agent.choose_among(observation, mask)


def _choices_in(space: Space) -> range | None:
    if not isinstance(space, spaces.Discrete):
        return None
    return range(int(space.start), int(space.start + space.n))


def _draws(space: Space, seed: int) -> Iterator[Action]:
    rng = np.random.default_rng(seed)
    private = copy.deepcopy(space)
    private.seed(seed)
    while True:
        if isinstance(space, spaces.Discrete):
            yield from (space.start + rng.integers(space.n, size=_DISCRETE_DRAWS)).tolist()
        elif isinstance(space, spaces.Box) and space.is_bounded() and np.issubdtype(space.dtype, np.floating):
            yield from rng.uniform(space.low, space.high, (_CONTINUOUS_DRAWS, *space.shape)).astype(space.dtype)
        else:
            yield private.sample()
