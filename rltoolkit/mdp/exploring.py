"""Finding a model's states and actions by following a step function, and numbering them."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import partial
from numbers import Integral
from typing import Any, NamedTuple, SupportsInt, TypeAlias, TypeGuard

import numpy as np

from rltoolkit.core.arrays import Ints
from rltoolkit.core.errors import InputError
from rltoolkit.mdp.labels import Search
from rltoolkit.mdp.outcomes import Outcome, Outcomes, describe_row, pack
from rltoolkit.mdp.rows import INDEX

# A user's state or action: any hashable value. Their functions may be declared for whichever type they use.
Label: TypeAlias = Any
Step: TypeAlias = Callable[[Label, Label], Iterable[Sequence[Any]]]
Actions: TypeAlias = Callable[[Label], Iterable[Hashable]]

_WHOLE_NUMBERS = (int, Integral)  # The test for `int` is much the quicker.


class Explored(NamedTuple):
    """States and actions in the order of their numbers, which `outcomes` uses."""

    outcomes: Outcomes
    states: Sequence[Hashable]
    actions: Sequence[Hashable]
    state_search: Search
    action_search: Search


class _Found(NamedTuple):
    """States and actions in the order found, and numbered so. `rows[i]` is for `row_actions[i]` in `row_states[i]`."""

    states: list[Hashable]
    actions: list[Hashable]
    rows: list[list[Outcome]]
    row_states: list[int]
    row_actions: list[int]


def explore(step: Step, starts: Iterable[Hashable], actions: Actions | Sequence[Hashable], limit: int) -> Explored:
    """Follow `step` from the starts, to at most `limit` states."""
    listed = not callable(actions)
    actions_in = actions if callable(actions) else lambda state: actions
    found = _breadth_first_search(step, starts, actions_in, limit)
    state_labels = _in_order(found.states)
    action_labels = _in_order(found.actions)
    state_places = _places(found.states, state_labels)
    action_places = _places(found.actions, action_labels)

    row_places = state_places[found.row_states] * len(action_labels) + action_places[found.row_actions]
    rows: list[Sequence[Outcome]] = [()] * (len(state_labels) * len(action_labels))
    for place, row in zip(row_places.tolist(), found.rows, strict=True):
        rows[place] = row
    outcomes = pack(rows, len(state_labels), partial(describe_row, state_labels, action_labels))
    outcomes = outcomes._replace(successors=state_places[outcomes.successors].astype(INDEX))
    state_search = Search(state_places, listed=False)
    return Explored(outcomes, state_labels, action_labels, state_search, Search(action_places, listed))


def _breadth_first_search(step: Step, starts: Iterable[Hashable], actions_in: Actions, limit: int) -> _Found:
    state_numbers = {state: number for number, state in enumerate(starts)}
    action_numbers: dict[Hashable, int] = {}
    queue = list(state_numbers)
    queued = set(state_numbers)  # A state that only ends lead to has a number, but is not followed.
    rows = []
    row_states = []
    row_actions = []
    for state in queue:
        for action in actions_in(state):
            row: list[Outcome] = []
            for outcome in step(state, action) or ():
                probability, next_state, reward, terminated = _unpack(outcome, state, action)
                if probability == 0:
                    continue
                successor = state_numbers.setdefault(next_state, len(state_numbers))
                row.append((probability, successor, reward, terminated))
                if not terminated and next_state not in queued:
                    queued.add(next_state)
                    queue.append(next_state)
            if not row:
                raise InputError(f"State {state!r}, action {action!r}: the function gave no outcome.")
            rows.append(row)
            row_states.append(state_numbers[state])
            row_actions.append(action_numbers.setdefault(action, len(action_numbers)))
        if len(state_numbers) > limit:
            raise InputError(
                f"More than {limit:,} states can be reached, such as {state!r}. Bound the state, or raise max_states."
            )
    actions = list(action_numbers) or [0]  # A model has at least one, even if no state can take it.
    return _Found(list(state_numbers), actions, rows, row_states, row_actions)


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


def _unpack(outcome: Sequence[Any], state: Hashable, action: Hashable) -> tuple[float, Hashable, float, bool]:
    """One item from the user's function. It may leave out `terminated`, or the state after an end."""
    try:
        if len(outcome) == 3:
            probability, next_state, reward = outcome
            terminated = False
        else:
            probability, next_state, reward, terminated = outcome
        hash(next_state)
    except (TypeError, ValueError):
        raise InputError(
            f"State {state!r}, action {action!r}: the function must give a list of (probability, next state, "
            f"reward[, terminated]) with hashable states, but one item was {outcome!r}."
        ) from None
    if terminated and next_state is None:
        next_state = state
    return probability, next_state, reward, bool(terminated)
