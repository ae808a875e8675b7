"""Logged experience."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Self

import numpy as np
from gymnasium import spaces

from rltoolkit.core import checks
from rltoolkit.core.arrays import Array, Floats, Ints
from rltoolkit.core.errors import InputError
from rltoolkit.simulation.simulator import check_angles

_COLUMNS = ("states", "actions", "rewards", "next_states", "terminated", "truncated")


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
    """

    states: Any
    actions: Any
    rewards: Any
    next_states: Any
    terminated: Any = None
    truncated: Any = None
    _: KW_ONLY
    action_space: Any = None
    angles: Sequence[int] = ()
    names: Any = None
    action_names: Any = None
    max_steps: int | None = None
    delay: int = 0

    def __post_init__(self) -> None:
        states, after = (_table(name, getattr(self, name)) for name in ("states", "next_states"))
        count, space = len(states), self.action_space
        if not states.size:
            raise InputError("There are no transitions.")
        actions = np.asarray(self.actions)
        discrete = isinstance(space, spaces.Discrete) or (
            space is None and actions.ndim == 1 and actions.dtype.kind in "iub"
        )
        actions = _table("actions", actions)
        if discrete:
            actions = actions[:, 0].astype(np.int64)
        columns = {
            "states": states,
            "actions": actions,
            "rewards": None if self.rewards is None else _table("rewards", self.rewards).ravel(),
            "next_states": after,
            **{
                name: np.zeros(count, np.bool_)
                if (flags := getattr(self, name)) is None
                else np.array(flags, np.bool_).ravel()
                for name in _COLUMNS[4:]
            },
        }
        for name, column in columns.items():
            if column is not None and (len(column) != count or (name == "next_states" and after.shape != states.shape)):
                raise InputError(f"{name} has shape {column.shape}, which does not match states, {states.shape}.")
        if space is None:
            low, high = actions.min(axis=0), actions.max(axis=0)
            space = (
                spaces.Discrete(int(high) + 1 - min(int(low), 0), start=min(int(low), 0))
                if discrete
                else spaces.Box(low, high, dtype=np.float64)
            )
        elif discrete and not space.start <= actions.min() <= actions.max() < space.start + space.n:
            raise InputError(f"The actions run from {actions.min()} to {actions.max()}, outside {space}.")
        self.__dict__.update(
            columns,
            action_space=space,
            angles=check_angles(self.angles, states.shape[1]),
            names=tuple(self.names or (f"s{index}" for index in range(states.shape[1]))),
        )

    @classmethod
    def from_episodes(
        cls, states: Sequence[Any], actions: Sequence[Any], rewards: Sequence[Any] | None = None, **options: Any
    ) -> Self:
        """From an array of T + 1 states for each episode, and its T actions (a last, unused one is dropped)."""
        lengths = [len(episode) - 1 for episode in states]

        def joined(name: str, episodes: Sequence[Any]) -> Array:
            if len(episodes) != len(lengths) or any(
                len(e) - n not in (0, 1) for e, n in zip(episodes, lengths, strict=True)
            ):
                raise InputError(f"Each episode needs one of its {name} for each step: {lengths[:10]} of them.")
            return np.concatenate([np.asarray(e)[:n] for e, n in zip(episodes, lengths, strict=True) if n > 0])

        if max(lengths, default=0) < 1:
            raise InputError("There are no transitions: an episode needs at least two states.")
        lasts = np.isin(np.arange(1, sum(lengths) + 1), np.cumsum(lengths))
        paid, after = (None if rewards is None else joined("rewards", rewards), [episode[1:] for episode in states])
        return cls(
            joined("states", states), joined("actions", actions), paid, joined("states", after), None, lasts, **options
        )

    def __len__(self) -> int:
        return len(self.states)

    def __getitem__(self, rows: Any) -> Self:
        """Some of the steps. Where the next one is left out, a step counts as truncated."""
        picked = np.atleast_1d(np.arange(len(self))[rows])
        columns: dict[str, Any] = {
            name: None if (column := getattr(self, name)) is None else column[picked] for name in _COLUMNS
        }
        columns["truncated"] = self.truncated[picked] | np.append(np.diff(picked) != 1, False)[: len(picked)]
        return replace(self, **columns)

    @property
    def episodes(self) -> Ints:
        """(n,) the number of each step's episode. A state that is not the last step's next starts a new one."""
        breaks = (self.terminated | self.truncated)[:-1] | (self.next_states[:-1] != self.states[1:]).any(axis=1)
        return np.append(0, np.cumsum(breaks))

    @property
    def first_states(self) -> Floats:
        return np.asarray(self.states[np.diff(self.episodes, prepend=-1) > 0])

    def __repr__(self) -> str:
        return f"Transitions({len(self):,} steps in {self.episodes[-1] + 1:,} episodes)"


def _table(name: str, given: Any) -> Floats:
    array = np.array(checks.floats(name, given), ndmin=1)
    array = array.reshape(len(array), -1 if array.size else 0)
    if not np.isfinite(array).all():
        row = int((~np.isfinite(array)).any(axis=1).argmax())
        raise InputError(f"Row {row} of {name} is {array[row].tolist()}. Every number must be finite.")
    return array


def check_transitions(data: object) -> Transitions:
    if not isinstance(data, Transitions):
        raise InputError(
            f"Expected Transitions, not {type(data).__name__}. Use rl.collect, rl.read_log or rl.Transitions."
        )
    return data


def action_inputs(actions: Array, space: spaces.Space[Any]) -> Floats:
    """Actions as a model's inputs: a Box's values, or indicators of each discrete action but the first."""
    if isinstance(space, spaces.Discrete):
        return np.asarray(actions[:, None] == np.arange(space.start + 1, space.start + space.n), float)
    return np.asarray(actions, float).reshape(len(actions), -1)
