"""The value of each action in one state, term by term:  Q(s, a) = sum over its outcomes of  p (r + discount V')."""

import math
from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rltoolkit.core.arrays import Floats, Ints
from rltoolkit.mdp.model import MDP
from rltoolkit.mdp.one_row import NOWHERE, RowOutcomes, outcomes_of


class Term(NamedTuple):
    """One outcome: `probability` * (`reward` + discount * `next_value`) = `amount`.

    Attributes:
        next_state, next_index: Its label and number. They are None where the model says only that the episode ends.
        next_value: 0 where it `ends`.
        outcomes: How many it stands for. For several it has their total probability, and their mean reward and value.
    """

    probability: float
    reward: float
    next_value: float
    amount: float
    next_state: Hashable
    next_index: int | None
    ends: bool
    outcomes: int = 1


@dataclass(frozen=True, eq=False)
class ActionSum:
    """One available action. Its numbers are costs if the model's are.

    Attributes:
        action, index: Its label and number. `name` is what to call it.
        total: The sum of its `terms`.
        q: Its value: the total, less the gain where the solution is for the average reward.
        best: No other action can be told to be better.
        probability: That the policy takes it.
    """

    action: Hashable
    index: int
    name: str
    total: float
    q: float
    best: bool
    probability: float
    _outcomes: RowOutcomes = field(repr=False)
    _next_values: Floats = field(repr=False)
    _discount: float = field(repr=False)
    _mdp: MDP = field(repr=False)

    @cached_property
    def terms(self) -> tuple[Term, ...]:
        """The likeliest first. Outcomes that are alike in every way are one term."""
        return self.likeliest(None)

    @property
    def averaged(self) -> bool:
        """Whether each term has the action's mean reward, in place of its own."""
        return self._outcomes.averaged

    def likeliest(self, most: int | None) -> tuple[Term, ...]:
        """At most so many terms. The last stands for all the rest, so they still add up."""
        probabilities, places = _merged(self._outcomes)
        if most is None or len(places) <= most:
            return tuple(map(self._term, probabilities.tolist(), places.tolist()))
        kept = most - 1
        shown = map(self._term, probabilities[:kept].tolist(), places[:kept].tolist())
        weights = probabilities[kept:]
        probability = float(weights.sum())
        reward = float(weights @ self._outcomes.rewards[places[kept:]]) / probability
        value = float(weights @ self._next_values[places[kept:]]) / probability
        amount = probability * (reward + discounted(self._discount, value))
        return *shown, Term(probability, reward, value, amount, None, None, False, len(weights))

    def _term(self, probability: float, place: int) -> Term:
        reward = float(self._outcomes.rewards[place]) + 0.0  # Adding 0 turns -0.0 into 0.0.
        value = float(self._next_values[place])
        amount = probability * (reward + discounted(self._discount, value))
        ends = bool(self._outcomes.ends[place])
        successor = int(self._outcomes.successors[place])
        if successor == NOWHERE:
            return Term(probability, reward, value, amount, None, None, ends)
        return Term(probability, reward, value, amount, self._mdp.state_labels[successor], successor, ends)


def action_sums(mdp: MDP, state: int, next_values: Floats, discount: float) -> list[ActionSum]:
    """One for each row of a state, from the (S,) values V'. None is yet marked as the best, or as taken."""
    first, end = mdp.pairs.first[state : state + 2].tolist()
    sums = []
    for row, action in zip(range(first, end), mdp.pairs.actions_in(state).tolist(), strict=True):
        outcomes = outcomes_of(mdp, row)
        values = np.where(outcomes.ends, 0.0, next_values[outcomes.successors])
        expected_reward = float(outcomes.probabilities @ outcomes.rewards)
        total = expected_reward + discounted(discount, float(outcomes.probabilities @ values))
        label = mdp.action_labels[action]
        sums.append(
            ActionSum(label, action, mdp.action_name(action), total, total, False, 0.0, outcomes, values, discount, mdp)
        )
    return sums


def discounted(discount: float, value: float) -> float:
    """At discount 0 even an infinite value counts for nothing."""
    if discount == 0 and math.isinf(value):
        return 0.0
    return discount * value


def _merged(outcomes: RowOutcomes) -> tuple[Floats, Ints]:
    """The probability of each different outcome, from the greatest down, and the place of its first listing."""
    keys = (outcomes.ends, outcomes.rewards, outcomes.successors)
    order = np.lexsort(keys)
    is_new = np.any([key[order][1:] != key[order][:-1] for key in keys], axis=0)
    starts = np.flatnonzero(np.append(True, is_new))
    probabilities = np.add.reduceat(outcomes.probabilities[order], starts)
    places = order[starts]
    ranking = np.lexsort((places, -probabilities))
    return probabilities[ranking], places[ranking]
