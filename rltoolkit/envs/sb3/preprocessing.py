"""What Stable-Baselines3's vector wrappers do to observations, as data that stays with a trained model.

Each stage takes one observation or a batch. Its `key` is the entry of a Dict observation that it works on, or None.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rltoolkit.core.arrays import Action, Array, Bools, Floats, Memory, Observation


@dataclass(frozen=True, eq=False)
class Normalize:
    """`VecNormalize`, frozen: (observation - mean) / sqrt(variance + epsilon), clipped to +-`clip`."""

    key: str | None
    mean: Floats
    variance: Floats
    epsilon: float
    clip: float

    def __call__(self, observation: Array) -> Array:
        standard = (observation - self.mean) / np.sqrt(self.variance + self.epsilon)
        return np.asarray(np.clip(standard, -self.clip, self.clip), np.float32)


@dataclass(frozen=True, eq=False)
class ChannelsFirst:
    """`VecTransposeImage`: from (height, width, channels) to (channels, height, width)."""

    key: str | None

    def __call__(self, observation: Array) -> Array:
        return np.moveaxis(observation, -1, -3)


@dataclass(frozen=True, eq=False)
class StackFrames:
    """`VecFrameStack`: the last `count` observations joined along `axis`, oldest first, with zeros before an episode.

    `axis` is negative, so that it is the same for a batch.
    """

    key: str | None
    count: int
    axis: int

    def __call__(self, observation: Array, earlier: Array | None, episode_start: Bools | None) -> Array:
        """`earlier` is what this gave on the step before."""
        if earlier is None:
            earlier = np.zeros_like(observation).repeat(self.count, self.axis)
        elif episode_start is not None:
            fresh = np.reshape(episode_start, (-1,) + (1,) * (earlier.ndim - 1))
            earlier = np.where(fresh, np.zeros_like(earlier), earlier)
        _, kept = np.split(earlier, [observation.shape[self.axis]], self.axis)
        return np.concatenate([kept, observation], self.axis)


Stage = Normalize | ChannelsFirst | StackFrames


@dataclass(frozen=True, eq=False)
class Preprocessed:
    """A model behind its `stages`. If any of them stacks frames, its memory is (those frames, the model's memory)."""

    model: Any
    stages: tuple[Stage, ...]

    def predict(
        self,
        observation: Observation,
        state: Memory = None,
        episode_start: Bools | None = None,
        deterministic: bool = True,
    ) -> tuple[Action, Memory]:
        earlier: dict[int, Array] = {}
        if state is not None and any(isinstance(stage, StackFrames) for stage in self.stages):
            earlier, state = state
        observation, frames = self.staged(observation, earlier, episode_start)
        action, memory = self.model.predict(observation, state, episode_start, deterministic)
        if frames:
            return action, (frames, memory)
        return action, memory

    def staged(
        self, observation: Observation, earlier: dict[int, Array], episode_start: Bools | None
    ) -> tuple[Observation, dict[int, Array]]:
        """The observation as the model sees it, and the frames stacked by each stage, by its number."""
        parts: dict[str | None, Any] = dict(observation) if isinstance(observation, dict) else {None: observation}
        frames = {}
        for number, stage in enumerate(self.stages):
            part = np.asarray(parts[stage.key])
            if isinstance(stage, StackFrames):
                frames[number] = stage(part, earlier.get(number), episode_start)
                parts[stage.key] = frames[number]
            else:
                parts[stage.key] = stage(part)
        return parts.get(None, parts), frames
