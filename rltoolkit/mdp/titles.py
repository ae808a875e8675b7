"""What a model's numbers stand for, in words for figures and explanations."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from rltoolkit.core import checks
from rltoolkit.core.errors import InputError


@dataclass(frozen=True)
class Titles:
    """Titles for axes, with any units, such as "Stock (items)". They change no label, and no answer.

    Attributes:
        states: One for each coordinate of a state's label.
        action, value: Those of the actions and of the values.
        action_names: A name for each action, to show in place of its label.
        level_names: For some of the titles in `states`, names for that coordinate's levels 0, 1, 2, ...
        shape: For states that have only numbers: those stand for the coordinates within this shape, in C order.
    """

    states: Sequence[str] = ()
    action: str = ""
    value: str = ""
    action_names: Sequence[str] = ()
    level_names: Mapping[str, Sequence[str]] = field(default_factory=dict)
    shape: Sequence[int] = ()

    def __post_init__(self) -> None:
        if not isinstance(self.level_names, Mapping) or not all(
            isinstance(one, str) for one in (self.action, self.value)
        ):
            raise InputError("The titles of action and value must be text, and level_names a dict of lists of it.")
        levels = {title: _texts("level_names", names) for title, names in self.level_names.items()}
        vars(self).update(
            states=_texts("states", self.states),
            action_names=_texts("action_names", self.action_names),
            level_names=levels,
            shape=tuple(checks.whole("Each side of a shape", side) for side in np.ravel(self.shape).tolist()),
        )
        for title in levels:
            if title not in self.states:
                raise InputError(f"level_names has {title!r}, which is not among the titles of states: {self.states}.")


def checked(titles: object, n_states: int, n_actions: int) -> Titles:
    """For a world with so many states and actions."""
    if not isinstance(titles, Titles):
        raise InputError(f"titles must be an rl.Titles, not {type(titles).__name__}.")
    if len(titles.action_names) not in (0, n_actions):
        raise InputError(f"action_names must hold {n_actions} names, not {len(titles.action_names)}.")
    if titles.shape and math.prod(titles.shape) != n_states:
        raise InputError(f"The shape {titles.shape} does not hold {n_states:,} states.")
    return titles


def _texts(name: str, given: object) -> tuple[str, ...]:
    """One text stands for a list of one."""
    if isinstance(given, str):
        return (given,)
    if not isinstance(given, Sequence) or not all(isinstance(one, str) for one in given):
        raise InputError(f"{name} must be a list of texts, not {given!r}.")
    return tuple(given)
