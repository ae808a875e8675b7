"""Finding a model's states and actions by following a step function, and numbering them."""

from array import array
from collections.abc import Callable, Hashable, Iterable, Sequence
from numbers import Integral
from typing import Any, NamedTuple, SupportsInt, TypeAlias, TypeGuard

import numpy as np

from rltoolkit.core.arrays import Bools, Ints
from rltoolkit.core.errors import InputError
from rltoolkit.mdp import pairs
from rltoolkit.mdp.labels import Search
from rltoolkit.mdp.outcomes import Outcomes
from rltoolkit.mdp.pairs import Pairs
from rltoolkit.mdp.rows import INDEX
from rltoolkit.mdp.validation import check_size

# A user's state or action: any hashable value. Their functions may be declared for whichever type they use.
Label: TypeAlias = Any
Step: TypeAlias = Callable[[Label, Label], Iterable[Sequence[Any]]]
Actions: TypeAlias = Callable[[Label], Iterable[Hashable]]

_WHOLE_NUMBERS = (int, Integral)  # The test for `int` is much the quicker.


class Explored(NamedTuple):
    """States and actions in the order of their numbers, which `outcomes` and `pairs` use."""

    outcomes: Outcomes
    pairs: Pairs
    states: Sequence[Hashable]
    actions: Sequence[Hashable]
    state_search: Search
    action_search: Search

    @property
    def terminal(self) -> Bools:
        """The states with no actions."""
        return np.asarray(np.diff(self.pairs.first) == 0)


def explore(
    step: Step, starts: Iterable[Hashable], actions: Actions | Sequence[Hashable], limit: int, forbidding: float
) -> Explored:
    """Follow `step` from the starts, to at most `limit` states, but not past an action whose reward is `forbidding`."""
    is_listed = not callable(actions)
    found = _BreadthFirstSearch(step, starts, forbidding)
    found.run(actions if callable(actions) else lambda state: actions, limit)
    found_actions = list(found.actions) or [0]  # A model has at least one, even if no state can take it.
    state_labels = _in_order(found.states)
    action_labels = _in_order(found_actions)
    state_places = _places(found.states, state_labels)
    action_places = _places(found_actions, action_labels)

    row_states = state_places[np.asarray(found.row_states)]
    row_actions = action_places[np.asarray(found.row_actions)]
    listed, order = pairs.listed(row_states, row_actions, len(state_labels), len(action_labels))
    outcomes = found.outcomes(state_places)
    if order is not None:
        outcomes = outcomes.taken(order)
    searches = Search(state_places, listed=False), Search(action_places, is_listed)
    return Explored(outcomes, listed, state_labels, action_labels, *searches)


class _BreadthFirstSearch:
    """Numbers states and actions in the order found. Row i is for `row_actions[i]` in `row_states[i]`.

    Outcomes go straight into typed arrays, which take a quarter of the memory that tuples would.
    """

    def __init__(self, step: Step, starts: Iterable[Hashable], forbidding: float) -> None:
        self.states = list(starts)
        self.actions: dict[Hashable, int] = {}
        self.row_states = array("I")
        self.row_actions = array("I")
        self._step = step
        self._forbidding = forbidding
        self._numbers = {state: number for number, state in enumerate(self.states)}
        self._queue = list(range(len(self.states)))
        self._is_queued = [True] * len(self.states)  # A state that only ends lead to has a number, but is not followed.
        self._indptr = array("q", [0])
        self._probabilities = array("d")
        self._successors = array("I")
        self._rewards = array("d")
        self._terminated = array("b")

    def run(self, actions_in: Actions, limit: int) -> None:
        for number in self._queue:
            state = self.states[number]
            for action in dict.fromkeys(actions_in(state)):
                self._add_row(state, action)
                self.row_states.append(number)
                self.row_actions.append(self.actions.setdefault(action, len(self.actions)))
            if len(self.states) > limit:
                raise InputError(
                    f"More than {limit:,} states can be reached, such as {state!r}. "
                    "Bound the state, or raise max_states."
                )

    def outcomes(self, places: Ints) -> Outcomes:
        """Those of the rows, with next states renumbered by `places`."""
        check_size(len(self._successors))
        return Outcomes(
            np.array(self._indptr, INDEX),
            np.asarray(self._probabilities),
            places.astype(INDEX)[np.asarray(self._successors)],
            np.asarray(self._rewards),
            np.asarray(self._terminated).view(np.bool_),
        )

    def _add_row(self, state: Hashable, action: Hashable) -> None:
        probabilities, next_states, rewards, terminated = _columns(self._step(state, action) or (), state, action)
        if self._forbidding in rewards:
            # The row is dropped when the model is built, so where it leads is no part of the world.
            next_states = [state] * len(next_states)
        try:
            self._probabilities.fromlist(probabilities)
            self._rewards.fromlist(rewards)
        except TypeError:
            raise InputError(
                f"State {state!r}, action {action!r}: each outcome must be (probability, next state, reward"
                f"[, terminated]), with numbers for {probabilities!r} and {rewards!r}."
            ) from None
        self._successors.fromlist(self._visit(next_states, terminated))
        self._terminated.fromlist(terminated)
        self._indptr.append(len(self._successors))

    def _visit(self, next_states: list[Hashable], terminated: list[int]) -> list[int]:
        """Their numbers. Those in which the episode goes on are queued."""
        numbers = []
        for place, state in enumerate(next_states):
            number = self._numbers.get(state)
            if number is None:
                number = self._numbers[state] = len(self.states)
                self.states.append(state)
                self._is_queued.append(False)
            if not (self._is_queued[number] or terminated[place]):
                self._is_queued[number] = True
                self._queue.append(number)
            numbers.append(number)
        return numbers


def _in_order(labels: list[Hashable]) -> list[Hashable]:
    """As found, unless the whole numbers among them are 0 to n - 1. Those then come first, in their own places."""
    labels = [_plain(label) if _is_whole(label) else label for label in labels]
    numbers = sorted(filter(_is_whole, labels))
    if numbers != list(range(len(numbers))):
        return labels
    others = [label for label in labels if not _is_whole(label)]
    return [*numbers, *others]


def _is_whole(label: Hashable) -> TypeGuard[int]:
    return isinstance(label, _WHOLE_NUMBERS) and not isinstance(label, bool)


def _plain(number: SupportsInt) -> int:
    """NumPy's whole numbers as Python's, which print as numbers. A member of an IntEnum keeps its name."""
    if isinstance(number, int):
        return number
    return int(number)


def _places(labels: list[Hashable], order: Sequence[Hashable]) -> Ints:
    """Where each of the labels is in `order`."""
    if labels == order:
        return np.arange(len(labels))
    numbers = {label: number for number, label in enumerate(order)}
    return np.array([numbers[label] for label in labels])


def _columns(
    outcomes: Iterable[Sequence[Any]], state: Hashable, action: Hashable
) -> tuple[list[float], list[Hashable], list[float], list[int]]:
    """The items from the user's function that can happen. One may leave out `terminated`, or the state after an end."""
    probabilities = []
    next_states = []
    rewards = []
    ends: list[int] = []
    for outcome in outcomes:
        try:
            if len(outcome) == 3:
                probability, next_state, reward = outcome
                terminated = False
            else:
                probability, next_state, reward, terminated = outcome
                terminated = bool(terminated)
            hash(next_state)
        except (TypeError, ValueError):
            raise InputError(
                f"State {state!r}, action {action!r}: the function must give a list of (probability, next state, "
                f"reward[, terminated]) with hashable states, but one item was {outcome!r}."
            ) from None
        if probability != 0:
            probabilities.append(probability)
            next_states.append(state if terminated and next_state is None else next_state)
            rewards.append(reward)
            ends.append(terminated)
    if not probabilities:
        raise InputError(f"State {state!r}, action {action!r}: the function gave no outcome.")
    return probabilities, next_states, rewards, ends
