"""Which of the pairs that a constructor lists are available, and what they pay.

The rewards are read before the transitions, since a reward of -inf rules its pair out, and the rest of it is ignored.
"""

import math
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from rltoolkit.core.arrays import Array, Bools, Floats, Ints
from rltoolkit.core.compiled import inlined, kernel
from rltoolkit.core.errors import InputError
from rltoolkit.mdp.pairs import NO_ROW, Pairs, describe, grouped
from rltoolkit.mdp.rows import INDEX

# Kernels take these in place of None: no pair is ruled out, and every state lists every action.
_ALL_ALLOWED = np.empty(0, np.bool_)
_ALL_LISTED = np.empty(0, INDEX)


class Terms(NamedTuple):
    """What is known of a model before its rows are."""

    state_labels: Sequence[Hashable]
    action_labels: Sequence[Hashable]
    terminal: Bools
    minimize: bool

    def describe(self, pairs: Pairs, row: int) -> str:
        return describe(self.state_labels, self.action_labels, pairs, row)


class Choice(NamedTuple):
    """The available pairs. A terminal state that has none is given the first action, so that a policy can name one.

    Attributes:
        rewards: By row, to be maximised.
        in_terminal: Whether each row is that of a terminal state.
        listed: Where each row was listed (NO_ROW if it was not), or None if the rows are those that were listed.
    """

    pairs: Pairs
    rewards: Floats
    in_terminal: Bools
    listed: Ints | None


def forbidding(minimize: bool) -> float:
    """The reward, or cost, that marks an action as unavailable."""
    return math.inf if minimize else -math.inf


def not_finite(reward: float, minimize: bool) -> str:
    """What is wrong with a reward that is neither finite nor forbidding."""
    kind = "cost" if minimize else "reward"
    return f"the {kind} is {reward}, and must be finite, or {forbidding(minimize)} to forbid the action."


def choose(pairs: Pairs, rewards: Floats, allowed: Bools | None, terms: Terms) -> Choice:
    """Those of L `pairs` that are (L,) `allowed`, and whose (L,) `rewards` (or costs) do not rule them out."""
    sign = -1.0 if terms.minimize else 1.0
    given = (pairs.first, rewards, sign, _ALL_ALLOWED if allowed is None else allowed, terms.terminal)
    faulty_state, count, added = _survey(*given)
    if faulty_state < len(terms.terminal):
        raise InputError(_fault(pairs, rewards, allowed, terms, faulty_state))
    signed = np.empty(count + added)
    in_terminal = np.zeros(count + added, np.bool_)
    if count == len(rewards) and not added:
        _copy_all(pairs.first, rewards, sign, terms.terminal, signed, in_terminal)
        return Choice(pairs, signed, in_terminal, None)
    first = np.empty_like(pairs.first)
    actions = np.empty(count + added, INDEX)
    listed = np.empty(count + added, np.int64)
    listed_actions = _ALL_LISTED if pairs.actions is None else pairs.actions
    _copy_available(*given, listed_actions, first, actions, signed, in_terminal, listed)
    return Choice(grouped(first, actions, pairs.n_actions), signed, in_terminal, listed)


def _fault(pairs: Pairs, rewards: Floats, allowed: Bools | None, terms: Terms, state: int) -> str:
    """What is wrong with a state that `_survey` refused."""
    for row in range(pairs.first[state], pairs.first[state + 1]):
        reward = rewards[row]
        if reward == forbidding(terms.minimize) or (allowed is not None and not allowed[row]):
            continue
        if not math.isfinite(reward):
            return f"{terms.describe(pairs, row)}: {not_finite(reward, terms.minimize)}"
        if terms.terminal[state] and reward != 0:
            return (
                f"{terms.describe(pairs, row)}: a terminal state is worth 0, but its reward is {reward:g}. "
                "To pay a reward and then stop, use `ending`."
            )
    return f"No action is available in state {terms.state_labels[state]!r}. Give it one, or list it in `terminal`."


@inlined
def _is_available(reward: float, allowed: Bools, row: int) -> bool:
    return reward != -np.inf and (len(allowed) == 0 or bool(allowed[row]))


@kernel
def _survey(first: Array, rewards: Floats, sign: float, allowed: Bools, terminal: Bools) -> tuple[int, int, int]:
    """The first faulty state (or else S), how many pairs are available, and how many terminal states have none."""
    count = 0
    added = 0
    for state in range(len(terminal)):
        before = count
        is_faulty = False
        for row in range(np.uint64(first[state]), np.uint64(first[state + 1])):
            reward = sign * rewards[row]
            if _is_available(reward, allowed, row):
                count += 1
                is_faulty |= (not reward < np.inf) | (terminal[state] & (reward != 0))
        if is_faulty or (count == before and not terminal[state]):
            return state, count, added
        added += count == before
    return len(terminal), count, added


@kernel
def _copy_all(first: Array, rewards: Floats, sign: float, terminal: Bools, signed: Floats, in_terminal: Bools) -> None:
    for row in range(len(rewards)):
        signed[row] = sign * rewards[row]
    for state in range(len(terminal)):
        if terminal[state]:
            for row in range(first[state], first[state + 1]):
                in_terminal[row] = True


@kernel
def _copy_available(
    first: Array,
    rewards: Floats,
    sign: float,
    allowed: Bools,
    terminal: Bools,
    actions: Array,
    new_first: Array,
    new_actions: Array,
    signed: Floats,
    in_terminal: Bools,
    listed: Ints,
) -> None:
    """Fill the last five arrays."""
    count = 0
    for state in range(len(terminal)):
        new_first[state] = count
        for row in range(np.uint64(first[state]), np.uint64(first[state + 1])):
            reward = sign * rewards[row]
            if _is_available(reward, allowed, row):
                new_actions[count] = actions[row] if len(actions) else row - first[state]
                signed[count] = reward
                in_terminal[count] = terminal[state]
                listed[count] = row
                count += 1
        if count == new_first[state]:
            new_actions[count] = 0
            signed[count] = 0.0
            in_terminal[count] = True
            listed[count] = NO_ROW
            count += 1
    new_first[-1] = count
