"""Finding a model's states and actions by following a step function, and numbering them."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from numbers import Integral
from typing import Any, NamedTuple, TypeGuard

import numpy as np

from rltoolkit.core.arrays import Ints
from rltoolkit.core.errors import InputError
from rltoolkit.mdp.labels import Search
from rltoolkit.mdp.outcomes import Outcome, Outcomes, pack
from rltoolkit.mdp.rows import INDEX

Step = Callable[[Any, Any], Iterable[Sequence[Any]]]
Actions = Callable[[Any], Iterable[Hashable]]

# Whole-number states keep their own numbers if that takes at most this many rows for each state found.
# Taxi takes five from one start, which reaches only a fifth of its states.
MOST_ROWS_PER_STATE = 8


class Explored(NamedTuple):
    """`states` also holds the whole numbers that lie between those found."""

    outcomes: Outcomes
    states: Sequence[Hashable]
    actions: Sequence[Hashable]
    state_search: Search
    action_search: Search


def explore(step: Step, starts: Iterable[Hashable], actions: Actions | Sequence[Hashable], limit: int) -> Explored:
    """Follow `step` from the starts, to at most `limit` states."""
    choices = actions if callable(actions) else lambda state: actions
    found, states_found, actions_found = _search(step, starts, choices, limit)
    actions_found = actions_found or [0]
    states = _in_order(states_found, limit)
    listed = not callable(actions)
    names = _actions_in_order(actions_found, listed)
    state_places = _places(states_found, states)
    action_places = _places(actions_found, names)
    state_numbers = state_places.tolist()
    action_numbers = action_places.tolist()
    rows: list[Sequence[Outcome]] = [()] * (len(states) * len(names))
    for (state, action), row in found.items():
        rows[state_numbers[state] * len(names) + action_numbers[action]] = row

    def describe(row: int) -> str:
        return f"State {states[row // len(names)]!r}, action {names[row % len(names)]!r}"

    outcomes = pack(rows, len(states), describe)
    outcomes = outcomes._replace(successors=state_places[outcomes.successors].astype(INDEX))
    return Explored(outcomes, states, names, Search(state_places, listed=False), Search(action_places, listed))


def _search(
    step: Step, starts: Iterable[Hashable], actions: Actions, limit: int
) -> tuple[dict[tuple[int, int], list[Outcome]], list[Hashable], list[Hashable]]:
    """Breadth first. Returns each pair's outcomes, the states and the actions, all numbered in the order found."""
    numbers = {state: number for number, state in enumerate(starts)}
    queue = list(numbers)
    queued = set(numbers)
    action_numbers: dict[Hashable, int] = {}
    found: dict[tuple[int, int], list[Outcome]] = {}
    for state in queue:
        for action in actions(state):
            row = found[numbers[state], action_numbers.setdefault(action, len(action_numbers))] = []
            for outcome in step(state, action) or ():
                probability, after, reward, terminated = _unpack(outcome, state, action)
                if probability == 0:
                    continue
                row.append((probability, numbers.setdefault(after, len(numbers)), reward, terminated))
                if not terminated and after not in queued:
                    queued.add(after)
                    queue.append(after)
            if not row:
                raise InputError(f"State {state!r}, action {action!r}: the function gave no outcome.")
        if len(numbers) > limit:
            raise InputError(
                f"More than {limit:,} states can be reached, such as {state!r}. Bound the state, or raise max_states."
            )
    return found, list(numbers), list(action_numbers)


def _in_order(states: list[Hashable], limit: int) -> list[Hashable]:
    """Whole numbers first: each at its own number where there is room, and else rising. Then the rest, as found."""
    numbers = {int(state): _plain(state) for state in states if _is_whole(state)}
    others = [state for state in states if not _is_whole(state)]
    if not numbers:
        return others
    room = min(MOST_ROWS_PER_STATE * len(numbers), limit - len(others))
    fits = min(numbers) >= 0 and max(numbers) < room
    places = range(max(numbers) + 1) if fits else sorted(numbers)
    return [*(numbers.get(place, place) for place in places), *others]


def _actions_in_order(actions: list[Hashable], listed: bool) -> list[Hashable]:
    """Whole numbers rise, so 0 to A - 1 keep their own numbers. Any other list keeps the order that it was given in."""
    numbers = {int(action): _plain(action) for action in actions if _is_whole(action)}
    if len(numbers) < len(actions) or (listed and sorted(numbers) != list(range(len(actions)))):
        return actions
    return [numbers[number] for number in sorted(numbers)]


def _is_whole(label: Hashable) -> TypeGuard[int]:
    return isinstance(label, int | Integral) and not isinstance(label, bool)


def _plain(number: int | np.integer[Any]) -> int:
    """NumPy's whole numbers as Python's, which print as numbers. A member of an IntEnum keeps its name."""
    return number if isinstance(number, int) else int(number)


def _places(labels: list[Hashable], order: Sequence[Hashable]) -> Ints:
    if labels == order:
        return np.arange(len(labels))
    numbers = {label: number for number, label in enumerate(order)}
    return np.array([numbers[label] for label in labels])


def _unpack(outcome: Sequence[Any], state: Hashable, action: Hashable) -> Outcome:
    try:
        probability, after, reward, terminated = (*outcome, False) if len(outcome) == 3 else outcome
        hash(after)
    except (TypeError, ValueError):
        raise InputError(
            f"State {state!r}, action {action!r}: the function must give a list of (probability, next state, "
            f"reward[, terminated]) with hashable states, but one item was {outcome!r}."
        ) from None
    return probability, state if after is None and terminated else after, reward, bool(terminated)
