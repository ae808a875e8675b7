"""A world's actions as numbers with names."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import gymnasium
import numpy as np
from gymnasium import spaces

from rltoolkit.core.arrays import Action, Floats
from rltoolkit.drawing import lettering
from rltoolkit.drawing.axes import Axis, spanning
from rltoolkit.drawing.diagrams.scales import ActionScale
from rltoolkit.envs import capabilities
from rltoolkit.envs.spaces import finite
from rltoolkit.envs.wrappers import Env
from rltoolkit.viewer.continuous.coordinates import is_kept

_DIGITS = 3
# A continuous action is written to this many decimals at most, so that a settled controller reads 0.
_DECIMALS = 6


@dataclass(frozen=True)
class Actions:
    """`titles` name each action of a Discrete space, or each number in an action of any other."""

    space: spaces.Space[Any]
    titles: tuple[str, ...]

    @classmethod
    def of(cls, env: Env) -> Self:
        space = env.action_space
        if isinstance(space, spaces.Discrete):
            titles = [f"action {space.start + place}" for place in range(space.n)]
        else:
            count = sum(int(np.prod(leaf.shape or ())) for leaf in finite.leaves(space))
            titles = [f"action {axis}" for axis in range(count)] if count > 1 else ["action"]
        offered = capabilities.offered_titles(env)
        given = offered.action_names or list(filter(None, [offered.action]))
        if len(given) == len(titles) and is_kept(env, gymnasium.ObservationWrapper):
            titles = list(map(str, given))
        return cls(space, tuple(titles))

    @property
    def are_listed(self) -> bool:
        return isinstance(self.space, spaces.Discrete)

    def limits(self, axis: int) -> tuple[float, float] | None:
        """Of one of the numbers in a continuous action, if it has both."""
        if isinstance(self.space, spaces.Box) and self.space.is_bounded():
            return float(self.space.low.flat[axis]), float(self.space.high.flat[axis])
        return None

    def axes(self, taken: Floats) -> list[Axis]:
        """For charting the (n, k) `numbers` of these actions: one for each column."""
        if self.are_listed:
            return [ActionScale("action", self.titles).axis]
        return [spanning(title, taken[:, axis], self.limits(axis) or ()) for axis, title in enumerate(self.titles)]

    def numbers(self, actions: Action) -> Floats:
        """(n, k) for a batch. An action of a Discrete space is its place among the `titles`."""
        columns = [np.asarray(leaf, float) for leaf in finite.leaf_values(self.space, actions)]
        rows = np.hstack([column.reshape(len(column), -1) for column in columns])
        return np.asarray(rows - getattr(self.space, "start", 0) * self.are_listed, float)

    def rows(self, actions: Sequence[Action]) -> Floats:
        """Likewise, for a list of actions."""
        if not finite.parts(self.space):
            return self.numbers(np.array([np.asarray(action).ravel() for action in actions]))
        return np.array([np.hstack(list(map(np.ravel, finite.leaf_values(self.space, one)))) for one in actions], float)

    def words(self, numbers: Floats) -> str:
        """For the (k,) numbers of one action."""
        if self.are_listed:
            return self.titles[int(numbers[0])]
        return ", ".join(lettering.number(round(number, _DECIMALS), _DIGITS) for number in numbers.tolist())
