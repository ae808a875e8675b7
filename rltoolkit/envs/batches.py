"""Playing seeded episodes side by side, so that an agent decides for all of them at once."""

import copy
from collections.abc import Mapping, Sequence
from typing import Any, Protocol, TypeAlias

import numpy as np

from rltoolkit.core.arrays import Array, Bools, Floats, Ints
from rltoolkit.envs import wrappers
from rltoolkit.envs.spaces import masks
from rltoolkit.envs.wrappers import Env

# Each episode's `info`, for the masks that an agent must obey. None where there are none to read.
Infos: TypeAlias = Sequence[Mapping[str, Any]] | None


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
        self._template = wrappers.private_copy(env)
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
        return infos if self._with_masks else None
