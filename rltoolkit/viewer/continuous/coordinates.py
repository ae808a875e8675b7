"""A continuous world's state as numbers with names, units and bounds."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import gymnasium
import numpy as np
from gymnasium import spaces

from rltoolkit.core.arrays import UNBOUNDED, Array, Floats, Observation
from rltoolkit.envs import capabilities, settable, wrappers
from rltoolkit.envs.framing import Framing, framing_of
from rltoolkit.envs.playing.sampling import flattened
from rltoolkit.envs.spaces import finite
from rltoolkit.envs.wrappers import Env
from rltoolkit.viewer.naming import split

# An array of rows and columns with more numbers than this is a picture, and its pixels are no coordinates.
_LARGEST_TABLE = 100


@dataclass(frozen=True, eq=False)
class Coordinates:
    """Those of the state if observations can be turned into states and back, and else those of the observation.

    Attributes:
        titles: Each name, with its unit in brackets if that is known.
        low, high: (d,) the range worth charting. It is infinite where nothing says.
        angles: Those that wrap at pi.
        usual_axes: The two to chart until others are chosen, or the one that there is.
    """

    space: spaces.Space[Any]
    titles: tuple[str, ...]
    low: Floats
    high: Floats
    angles: tuple[int, ...] = ()
    usual_axes: tuple[int, ...] = ()
    observe: Callable[[Floats], Array] | None = None
    state_of: Callable[[Array], Floats] | None = None

    @classmethod
    def of(cls, env: Env) -> Self:
        space = env.observation_space
        low, high = _bounds(space)
        names = _observation_names(space)
        plain = cls(space, names, low, high, usual_axes=tuple(range(len(names))[:2]))
        if not is_kept(env, gymnasium.ActionWrapper):
            return plain
        state = plain._as_state(settable.known_access(env.unwrapped))
        return state._described(capabilities.offered_titles(env).states, framing_of(env.unwrapped))

    def __len__(self) -> int:
        return len(self.titles)

    @cached_property
    def names(self) -> list[str]:
        return [split(title)[0] for title in self.titles]

    @cached_property
    def units(self) -> list[str]:
        return [split(title)[1] for title in self.titles]

    @property
    def observed_size(self) -> int:
        return spaces.flatdim(self.space)

    @cached_property
    def can_be_sliced(self) -> bool:
        """Whether any numbers make an observation, so that an agent can be asked about a plane of them."""
        return all(isinstance(leaf, spaces.Box) and not is_picture(leaf) for leaf in finite.leaves(self.space))

    def first(self, count: int, chosen: Sequence[int]) -> list[int]:
        """So many of them, in order. The `chosen` have the first claim."""
        claims = dict.fromkeys([*chosen, *range(len(self))[:count]])
        return sorted(list(claims)[:count])

    def states(self, observations: Sequence[Observation]) -> Floats:
        """(n, d), from a list of observations."""
        if not len(observations):
            return np.empty((0, len(self)))
        rows = np.asarray(flattened(self.space, observations), float)
        if self.state_of is None:
            return rows
        return np.asarray(self.state_of(rows), float)

    def observations(self, states: Floats) -> Observation:
        """The batch that an agent would see in (n, d) states."""
        if self.observe is not None:
            states = np.asarray(self.observe(states))
        return finite.assembled(self.space, states.reshape(len(states), -1))

    def observation(self, state: Floats) -> Observation:
        """What an agent would see in one (d,) state."""
        if self.observe is not None:
            state = np.asarray(self.observe(state[None]))
        return finite.assembled(self.space, state.ravel())

    def unwrapped(self, states: Floats, near: Floats | None = None) -> Floats:
        """(n, d), where angles go on past pi in place of jumping. They start `near` a state, or else centre on ±pi."""
        if not self.angles or not len(states):
            return states
        columns = list(self.angles)
        smooth = np.unwrap(states[:, columns], axis=0)
        excess = np.median(smooth, axis=0) if near is None else smooth[0] - near[columns]
        states = states.copy()
        states[:, columns] = smooth - 2 * np.pi * np.rint(excess / (2 * np.pi))
        return states

    def _as_state(self, access: settable.StateAccess) -> Self:
        """What is known of the state, if that is of the size which these observations give."""
        if not self.can_be_sliced or (access.observe is None) != (access.state_of is None):
            return self
        state = self
        if access.observe is not None and access.state_of is not None:
            size = _size_of_state(access.observe, access.state_of, np.zeros(len(self)).clip(self.low, self.high))
            if size is None:
                return self
            names = tuple(f"state {axis}" for axis in range(size))
            edge = np.full(size, np.inf)
            state = replace(self, titles=names, low=-edge, high=edge, observe=access.observe, state_of=access.state_of)
        if access.names is not None and len(access.names) != len(state):
            return state
        titles = tuple(map(str, access.names or state.titles))
        named = replace(state, titles=titles, angles=tuple(access.angles), usual_axes=tuple(range(len(state))[:2]))
        return named._within(access.bounds)

    def _described(self, titles: Sequence[str], framing: Framing) -> Self:
        if len(titles) != len(self):  # There are none, or a subclass observes something else.
            return self
        return replace(self, titles=tuple(titles), usual_axes=tuple(framing.axes) or self.usual_axes)._within(
            framing.limits
        )

    def _within(self, limits: Any) -> Self:
        """With those of the limits that are finite in place of its own."""
        if limits is None or any(np.size(side) not in (1, len(self)) for side in limits):
            return self
        low, high = (np.full(len(self), np.ravel(side), float) for side in limits)
        return replace(
            self, low=np.where(low > -UNBOUNDED, low, self.low), high=np.where(high < UNBOUNDED, high, self.high)
        )


def is_picture(space: spaces.Space[Any]) -> bool:
    shape = space.shape or ()
    return len(shape) > 1 and int(np.prod(shape)) > _LARGEST_TABLE


def is_kept(env: Env, harmless: type) -> bool:
    """Whether its wrappers change only the reward, or what the `harmless` kind of wrapper does."""
    return all(isinstance(layer, gymnasium.RewardWrapper | harmless) for layer in wrappers.changes(env))


def _size_of_state(
    observe: Callable[[Floats], Array], state_of: Callable[[Array], Floats], observation: Floats
) -> int | None:
    """None if the conversions are for other observations, as they may be in a subclass."""
    try:
        with np.errstate(all="ignore"):
            states = np.asarray(state_of(observation[None]), float)
            is_same = np.size(observe(states)) == observation.size
    except (IndexError, ValueError):
        return None
    return states.shape[1] if is_same else None


def _numeric_leaves(space: spaces.Space[Any]) -> list[spaces.Box]:
    """Each as the row of numbers that `flattened` makes of it."""
    leaves = [leaf for leaf in finite.leaves(space) if not finite.is_text(leaf) and leaf.is_np_flattenable]
    if not isinstance(space, spaces.Dict) and all(part.shape == () for part in finite.parts(space).values()):
        return [leaf if isinstance(leaf, spaces.Box) else _unbounded(leaf) for leaf in leaves]
    return [box for box in map(spaces.flatten_space, leaves) if isinstance(box, spaces.Box)]


def _unbounded(leaf: spaces.Space[Any]) -> spaces.Box:
    return spaces.Box(-np.inf, np.inf, leaf.shape)


def _bounds(space: spaces.Space[Any]) -> tuple[Floats, Floats]:
    leaves = _numeric_leaves(space)
    low = np.concatenate([np.empty(0), *(leaf.low.ravel() for leaf in leaves)])
    high = np.concatenate([np.empty(0), *(leaf.high.ravel() for leaf in leaves)])
    return np.where(low > -UNBOUNDED, low, -np.inf), np.where(high < UNBOUNDED, high, np.inf)


def _observation_names(space: spaces.Space[Any]) -> tuple[str, ...]:
    """A Dict's parts lend their keys."""
    parts = space.spaces if isinstance(space, spaces.Dict) else {"observation": space}
    names = []
    for key, part in parts.items():
        size = len(_bounds(part if part is space else spaces.Dict({key: part}))[0])
        names += [f"{key} {axis}" for axis in range(size)] if size != 1 else [str(key)]
    return tuple(names)
