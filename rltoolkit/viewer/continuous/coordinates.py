"""A continuous world's state as numbers with names, units and bounds, and its actions' names."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import gymnasium
import numpy as np
from gymnasium import spaces

from rltoolkit.core.arrays import UNBOUNDED, Action, Array, Floats, Observation
from rltoolkit.core.errors import InputError, unknown
from rltoolkit.drawing import lettering
from rltoolkit.envs import settable, wrappers
from rltoolkit.envs.legend import Legend, legend_of
from rltoolkit.envs.playing.sampling import flattened
from rltoolkit.envs.spaces import finite
from rltoolkit.envs.wrappers import Env

# "speed (m/s)" or "speed [m/s]".
_NAME_AND_UNIT = re.compile(r"(.+?) +[(\[](.+)[)\]]")
# An array of rows and columns with more numbers than this is a picture, and its pixels are no coordinates.
_LARGEST_TABLE = 100
_ACTION_DIGITS = 3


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
        if not _is_kept(env, gymnasium.ActionWrapper):
            return plain
        return plain._as_state(settable.known_access(env.unwrapped))._described(legend_of(env.unwrapped))

    def __len__(self) -> int:
        return len(self.titles)

    @property
    def names(self) -> list[str]:
        return [split(title)[0] for title in self.titles]

    @property
    def units(self) -> list[str]:
        return [split(title)[1] for title in self.titles]

    @property
    def can_be_sliced(self) -> bool:
        """Whether any numbers make an observation, so that an agent can be asked about a plane of them."""
        return all(isinstance(leaf, spaces.Box) and not is_picture(leaf) for leaf in finite.leaves(self.space))

    def number(self, given: object) -> int:
        """The coordinate with this name, title or number."""
        if isinstance(given, str):
            for known in (self.titles, self.names, [str(number) for number in range(len(self))]):
                if given in known:
                    return known.index(given)
            raise unknown("coordinate", given, self.names)
        if isinstance(given, bool) or not isinstance(given, int | np.integer) or not 0 <= given < len(self):
            raise InputError(f"A coordinate is a name, or a number from 0 to {len(self) - 1}; not {given!r}.")
        return int(given)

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

    def _described(self, legend: Legend) -> Self:
        if legend.coordinates and len(legend.coordinates) != len(self):  # A subclass observes something else.
            return self
        named = replace(self, titles=tuple(map(str, legend.coordinates)) or self.titles)
        axes = tuple(map(named.number, legend.axes)) or self.usual_axes
        return replace(named, usual_axes=axes)._within(legend.limits)

    def _within(self, limits: Any) -> Self:
        """With those of the limits that are finite in place of its own."""
        if limits is None or any(np.size(side) not in (1, len(self)) for side in limits):
            return self
        low, high = (np.full(len(self), np.ravel(side), float) for side in limits)
        return replace(
            self, low=np.where(low > -UNBOUNDED, low, self.low), high=np.where(high < UNBOUNDED, high, self.high)
        )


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
        given = legend_of(env.unwrapped).actions
        if len(given) == len(titles) and _is_kept(env, gymnasium.ObservationWrapper):
            titles = list(map(str, given))
        return cls(space, tuple(titles))

    @property
    def are_listed(self) -> bool:
        return isinstance(self.space, spaces.Discrete)

    def numbers(self, actions: Action) -> Floats:
        """(n, k) for a batch. An action of a Discrete space is its place among the `titles`."""
        columns = [np.asarray(leaf, float) for leaf in finite.leaf_values(self.space, actions)]
        rows = np.hstack([column.reshape(len(column), -1) for column in columns])
        return np.asarray(rows - getattr(self.space, "start", 0) * self.are_listed, float)

    def rows(self, actions: Sequence[Action]) -> Floats:
        """Likewise, for a list of actions."""
        if not finite.parts(self.space):
            return self.numbers(np.concatenate([np.reshape(action, (1, -1)) for action in actions]))
        return np.array([np.hstack(list(map(np.ravel, finite.leaf_values(self.space, one)))) for one in actions], float)

    def words(self, numbers: Floats) -> str:
        """For the (k,) numbers of one action."""
        if self.are_listed:
            return self.titles[int(numbers[0])]
        return ", ".join(lettering.number(number, _ACTION_DIGITS) for number in numbers.tolist())


def split(title: str) -> tuple[str, str]:
    """Its name, and its unit or else nothing."""
    match = _NAME_AND_UNIT.fullmatch(title)
    if match is None:
        return title, ""
    return match[1], match[2]


def is_picture(space: spaces.Space[Any]) -> bool:
    shape = space.shape or ()
    return len(shape) > 1 and int(np.prod(shape)) > _LARGEST_TABLE


def _is_kept(env: Env, harmless: type) -> bool:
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
