"""Logged experience: steps (s, a, r, s'), and how they are given to a model."""

import copy
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any, Self, TypeAlias

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike

from rltoolkit.core import checks, notebook
from rltoolkit.core.arrays import Action, Array, Bools, Floats, Ints
from rltoolkit.core.errors import InputError
from rltoolkit.simulation.series import Series
from rltoolkit.simulation.simulator import check_angles, wrapped

ActionSpace: TypeAlias = spaces.Space[Action]
# A field that takes anything like an array, and holds an array from then on. A dataclass cannot say so in types.
Column: TypeAlias = Any

_COLUMNS = ("states", "actions", "rewards", "next_states", "terminated", "truncated")
# Keeps an error short.
_LENGTHS_LISTED = 10


@dataclass(frozen=True, eq=False, repr=False)
class Transitions:
    """n steps, in the order in which they happened.

    Attributes:
        states, next_states: (n, d). One-dimensional arrays become a single column.
        actions: (n,) whole numbers for discrete actions, or (n, k) values.
        rewards: (n,), or None for a log with none.
        terminated: (n,) the episode ended here. `truncated`: it was only cut short.
        action_space: By default Discrete for (n,) whole-number types, and else a Box of the range seen.
        angles: Coordinates in radians that wrap.
        names, action_names: For reports.
        delay: How many steps before each row its action was commanded.
        sample_time: The time that a step takes, where it is known.
        series: The log that these steps came from, with the rows around its missing readings. A part of them has none.
    """

    states: Column
    actions: Column
    rewards: Column
    next_states: Column
    terminated: Column = None
    truncated: Column = None
    _: KW_ONLY
    action_space: Any = None
    angles: Sequence[int] = ()
    names: Sequence[str] = ()
    action_names: Sequence[str] | None = None
    max_steps: int | None = None
    delay: int = 0
    sample_time: float | None = None
    series: Series | None = field(default=None, init=False, compare=False)

    def __post_init__(self) -> None:
        states = _table("states", self.states)
        next_states = _table("next_states", self.next_states)
        if not states.size:
            raise InputError("There are no transitions.")
        count, dimension = states.shape
        columns = {
            "actions": _actions(self.actions, self.action_space),
            "next_states": next_states,
            "terminated": _flags(self.terminated, count),
            "truncated": _flags(self.truncated, count),
        }
        if self.rewards is not None:
            columns["rewards"] = _table("rewards", self.rewards).ravel()
        for name, column in columns.items():
            if len(column) != count or (column is next_states and column.shape != states.shape):
                raise InputError(f"{name} has shape {column.shape}, which does not match states, {states.shape}.")
        self.__dict__.update(
            columns,
            states=states,
            action_space=_action_space(columns["actions"], self.action_space),
            angles=check_angles(self.angles, dimension),
            names=tuple(self.names or (f"s{index}" for index in range(dimension))),
        )

    @classmethod
    def from_episodes(
        cls,
        states: Sequence[ArrayLike],
        actions: Sequence[ArrayLike],
        rewards: Sequence[ArrayLike] | None = None,
        **options: Any,
    ) -> Self:
        """From an array of T + 1 states for each episode, and its T actions (a last, unused one is dropped)."""
        paths = [np.asarray(episode) for episode in states]
        lengths = [len(path) - 1 for path in paths]
        if max(lengths, default=0) < 1:
            raise InputError("There are no transitions: an episode needs at least two states.")
        all_rewards = None
        if rewards is not None:
            all_rewards = _joined("rewards", rewards, lengths)
        is_last_step = np.isin(np.arange(1, sum(lengths) + 1), np.cumsum(lengths))
        return cls(
            states=_joined("states", paths, lengths),
            actions=_joined("actions", actions, lengths),
            rewards=all_rewards,
            next_states=_joined("states", [path[1:] for path in paths], lengths),
            truncated=is_last_step,
            **options,
        )

    def __len__(self) -> int:
        return len(self.states)

    def __getitem__(self, rows: int | slice | Sequence[int] | Array) -> Self:
        """Some of the steps. Where the next one is left out, a step counts as truncated."""
        picked = np.atleast_1d(np.arange(len(self))[rows])
        columns = {name: getattr(self, name)[picked] for name in _COLUMNS if getattr(self, name) is not None}
        columns["truncated"][:-1] |= np.diff(picked) != 1
        return replace(self, **columns)

    @property
    def changes(self) -> Floats:
        """(n, d): s' - s, where an angle takes the short way round."""
        return wrapped(self.next_states - self.states, self.angles)

    @property
    def episodes(self) -> Ints:
        """(n,) the number of each step's episode. A state that is not the last step's next starts a new one."""
        ended = (self.terminated | self.truncated)[:-1]
        jumped = (self.next_states[:-1] != self.states[1:]).any(axis=1)
        return np.append(0, np.cumsum(ended | jumped))

    @property
    def ages(self) -> Ints:
        """(n,) how many steps of its episode came before each."""
        episodes = self.episodes
        return np.arange(len(self)) - np.searchsorted(episodes, episodes)

    @property
    def first_states(self) -> Floats:
        return np.asarray(self.states[np.diff(self.episodes, prepend=-1) > 0])

    def delayed_by(self, steps: int) -> Self:
        """With each action arriving so many steps later. Those at the start of an episode then have none, and go."""
        if steps <= 0:
            return self
        kept = np.flatnonzero(self.ages >= steps)
        if not len(kept):
            raise InputError(
                f"No run has {steps + 2} rows without a break, so with that delay there are no transitions."
            )
        return replace(self[kept], actions=self.actions[kept - steps], delay=self.delay + steps).with_series(
            self.series
        )

    def with_series(self, series: Series | None) -> Self:
        """The same steps, known to have come from this log."""
        copied = copy.copy(self)
        vars(copied)["series"] = series
        return copied

    def as_series(self) -> Series:
        """A run of rows for each episode, with each action in the row where it was commanded."""
        if self.series is not None:
            return self.series
        lasts = np.flatnonzero(np.diff(self.episodes, append=-1))
        lengths = np.diff(lasts, prepend=-1)
        edges = np.append(0, np.cumsum(lengths + 1 + self.delay))
        # The actions on their way when an episode starts need rows of their own, which have no readings.
        rows = np.arange(len(self)) + np.repeat(np.arange(len(lasts)), lengths) * (1 + self.delay)
        readings = np.full((edges[-1], self.states.shape[1]), np.nan)
        readings[rows + self.delay] = self.states
        readings[rows + self.delay + 1] = self.next_states
        latest_steps = np.searchsorted(rows, np.arange(edges[-1]), side="right") - 1
        return Series(readings, action_inputs(self.actions, self.action_space)[latest_steps], edges)

    def __repr__(self) -> str:
        return f"Transitions({len(self):,} steps in {self.episodes[-1] + 1:,} episodes)"

    def _repr_html_(self) -> str:
        actions = self.actions.reshape(len(self), -1)
        action_names = self.action_names or [f"a{column}" for column in range(actions.shape[1])]
        rewards = [None] * len(self) if self.rewards is None else self.rewards
        rows = (
            [self.episodes[step], *self.states[step], *actions[step].tolist(), rewards[step]]
            for step in range(len(self))
        )
        header = ["episode", *self.names, *action_names, "reward"]
        return notebook.page(notebook.heading(repr(self)), notebook.table(header, rows, len(self)))


def check_transitions(data: object) -> Transitions:
    if not isinstance(data, Transitions):
        raise InputError(
            f"Expected Transitions, not {type(data).__name__}. Use rl.collect, rl.read_log or rl.Transitions."
        )
    return data


def action_inputs(actions: Array, space: ActionSpace) -> Floats:
    """Actions as a model's inputs: a Box's values, or indicators of each discrete action but the first."""
    if isinstance(space, spaces.Discrete):
        return np.asarray(actions[:, None] == np.arange(space.start + 1, space.start + space.n), float)
    return np.asarray(actions, float).reshape(len(actions), -1)


def model_inputs(states: Floats, actions: Array, space: ActionSpace) -> Floats:
    """A row [s, a] for each step."""
    return np.concatenate([states, action_inputs(actions, space)], axis=1)


def _table(name: str, given: ArrayLike) -> Floats:
    """A copy with a row of finite numbers for each step."""
    array = np.array(checks.floats(name, given), ndmin=1)
    if not array.size:
        return array.reshape(len(array), 0)
    table = array.reshape(len(array), -1)
    if not np.isfinite(table).all():
        row = int(np.isfinite(table).all(axis=1).argmin())
        raise InputError(f"Row {row} of {name} is {table[row].tolist()}. Every number must be finite.")
    return table


def _flags(given: ArrayLike | None, count: int) -> Bools:
    if given is None:
        return np.zeros(count, np.bool_)
    return np.array(given, np.bool_).ravel()


def _actions(given: ArrayLike, space: ActionSpace | None) -> Array:
    """(n,) whole numbers if they are discrete, and else (n, k) values."""
    table = _table("actions", given)
    array = np.asarray(given)
    look_discrete = array.ndim == 1 and array.dtype.kind in "iub"
    if isinstance(space, spaces.Discrete) or (space is None and look_discrete):
        return table[:, 0].astype(np.int64)
    return table


def _action_space(actions: Array, given: ActionSpace | None) -> ActionSpace:
    """The space that was given, or else the smallest that holds the actions."""
    if given is not None and not isinstance(given, spaces.Discrete):
        return given
    low = actions.min(axis=0)
    high = actions.max(axis=0)
    if given is not None:
        if low < given.start or high >= given.start + given.n:
            raise InputError(f"The actions run from {low} to {high}, outside {given}.")
        return given
    if actions.ndim == 2:
        return spaces.Box(low, high, dtype=np.float64)
    first = min(int(low), 0)
    return spaces.Discrete(int(high) + 1 - first, start=first)


def _joined(name: str, episodes: Sequence[ArrayLike], lengths: list[int]) -> Array:
    """The episodes end to end, each cut to its number of steps."""
    arrays = [np.asarray(episode) for episode in episodes]
    pairs = list(zip(arrays, lengths, strict=False))
    if len(arrays) != len(lengths) or any(len(array) not in (steps, steps + 1) for array, steps in pairs):
        raise InputError(f"Each episode needs one of its {name} for each step: {lengths[:_LENGTHS_LISTED]} of them.")
    return np.concatenate([array[:steps] for array, steps in pairs if steps > 0])
