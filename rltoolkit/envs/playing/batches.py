"""Playing seeded episodes side by side, so that an agent decides for all of them at once."""

import copy
from collections.abc import Mapping, Sequence
from typing import Any, Protocol, TypeAlias

import numpy as np

from rltoolkit.core.arrays import Array, Bools, Floats, Ints
from rltoolkit.core.errors import InputError
from rltoolkit.envs import wrappers
from rltoolkit.envs.spaces import masks
from rltoolkit.envs.wrappers import Env

# Each episode's `info`, for the masks that an agent must obey. None where there are none to read.
Infos: TypeAlias = Sequence[Mapping[str, Any]] | None

# A batch is tested on a few short episodes, which is all that it can cost without losing its point.
_TEST_SEEDS = (0, 1, 2)
_TEST_STEPS = 50
# Arithmetic on arrays may round otherwise, and observations are often in single precision.
_TOLERANCE = 1e-4


class Batch(Protocol):
    """An episode for each seed: the one that the environment's own `reset(seed=)` and `step` would give."""

    def reset(self, seeds: Sequence[int]) -> tuple[Array, Infos]:
        """Start the episodes, in place of any earlier ones. Returns their observations, a row each, and infos."""

    def step(self, running: Ints, actions: Array) -> tuple[Array, Floats, Bools, Infos]:
        """Step the episodes whose numbers are `running`, with a row of `actions` each.

        Returns observations, rewards, terminated and infos, for those episodes alone.
        """


class Copies:
    """A `Batch` that plays each episode on a shallow copy of the environment.

    Without `with_masks` it gives no infos: an agent has the available actions of a finite model beforehand.
    """

    def __init__(self, env: Env, with_masks: bool = True) -> None:
        self._template = copy.copy(env.unwrapped)
        _, info = self._template.reset(seed=0)
        self._with_masks = with_masks and masks.KEY in info
        self._copies: list[Env] = []

    def reset(self, seeds: Sequence[int]) -> tuple[Array, Infos]:
        self._copies = [copy.copy(self._template) for _ in seeds]
        starts = [env.reset(seed=seed) for env, seed in zip(self._copies, seeds, strict=True)]
        observations, infos = zip(*starts, strict=True)
        return np.array(observations), self._shown(infos)

    def step(self, running: Ints, actions: Array) -> tuple[Array, Floats, Bools, Infos]:
        copies = self._copies
        # A table such as `P` is indexed faster by Python's numbers than by NumPy's.
        moves = actions.tolist() if actions.ndim == 1 else actions
        steps = [copies[episode].step(move) for episode, move in zip(running.tolist(), moves, strict=True)]
        observations, rewards, terminated, _, infos = zip(*steps, strict=True)
        return np.array(observations), np.array(rewards, float), np.array(terminated, np.bool_), self._shown(infos)

    def _shown(self, infos: Infos) -> Infos:
        if not self._with_masks:
            return None
        return infos


def check(env: Env, batch: Batch) -> None:
    """Raise an `InputError` if a batch is seen to play other episodes than the environment does."""
    actions = copy.deepcopy(env.action_space)
    actions.seed(0)
    moves = np.array([[actions.sample() for _ in _TEST_SEEDS] for _ in range(_TEST_STEPS)])
    for episode, played in enumerate(_side_by_side(batch, moves)):
        real = _alone(env.unwrapped, _TEST_SEEDS[episode], moves[:, episode])
        if len(real) != len(played) or not np.allclose(real, played, _TOLERANCE, _TOLERANCE):
            raise InputError(
                f"as_batch() of {wrappers.name_of(env)} disagrees with its reset and step, in the episode with seed "
                f"{_TEST_SEEDS[episode]}. Scores from it would be wrong. Mend it, or leave it out."
            )


def _side_by_side(batch: Batch, moves: Array) -> list[list[float]]:
    """For each test seed, every number that its episode gives under its column of `moves`."""
    observations, _ = batch.reset(_TEST_SEEDS)
    numbers = [np.ravel(observation).tolist() for observation in observations]
    running = np.arange(len(_TEST_SEEDS))
    for row in moves:
        observations, rewards, terminated, _ = batch.step(running, row[running])
        for place, episode in enumerate(running):
            numbers[episode] += [*np.ravel(observations[place]), rewards[place], terminated[place]]
        running = running[np.logical_not(terminated)]
        if not len(running):
            break
    return numbers


def _alone(env: Env, seed: int, moves: Array) -> list[float]:
    """The same for one episode of the environment itself."""
    observation, _ = env.reset(seed=seed)
    numbers: list[float] = np.ravel(observation).tolist()
    for move in moves:
        observation, reward, terminated, truncated, _ = env.step(move)
        numbers += [*np.ravel(observation), float(reward), terminated]
        if terminated or truncated:
            break
    return numbers
