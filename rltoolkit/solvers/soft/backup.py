"""The soft Bellman operator at a temperature t, which is in the units of the rewards.

    Q(s, a) = r(s, a) + discount * sum_s' P(s' | s, a) V(s')
    (T V)(s) = t log sum_a exp(Q(s, a) / t)

That is the most of  sum_a pi(a) Q(s, a) + t * entropy(pi)  over all probabilities pi, and the softmax
pi(a) = exp((Q(s, a) - T V(s)) / t)  attains it. So T is monotone, and a contraction, as the plain operator is.
"""

import math
from typing import NamedTuple

import numpy as np

from rltoolkit.core.arrays import Array, Floats
from rltoolkit.core.compiled import in_parallel, kernel, unsigned
from rltoolkit.mdp import graph
from rltoolkit.mdp.model import MDP
from rltoolkit.mdp.rows import INDEX, Rows
from rltoolkit.solvers import choices
from rltoolkit.solvers.numerics.bellman import Backup, Bellman, row_values
from rltoolkit.solvers.numerics.bounds import ROUNDOFF, advantages

# An exponential costs about as much as this many multiply-adds.
_EXP_COST = 10
# Beside one for each term of its sum, a softmax loses this many roundoffs to subtraction, division, exp and log.
_ROUNDOFFS = 8


class Softmax(NamedTuple):
    """(S,) `values` t log sum exp(Q / t), the `probabilities` of the rows, and the `likeliest` row of each state."""

    values: Floats
    probabilities: Floats
    likeliest: Array


class SoftBellman(Bellman):
    """The operator T of one model. `probabilities` are those of the rows in its latest backup."""

    probabilities: Floats

    def __init__(self, rows: Rows, discount: float, temperature: float) -> None:
        super().__init__(rows, discount, skip=False)
        self.temperature = temperature
        most_rows = int(np.diff(rows.first).max())
        # On average, the Q of a row that is taken is within this of the state's value.
        self._reach = temperature * (1 + math.log(most_rows))
        self._softmax_precision = (most_rows + _ROUNDOFFS) * ROUNDOFF

    def __call__(self, values: Floats) -> Backup:
        q = row_values(self.rows, self.discount, values)
        result, self.probabilities, likeliest = softmax(self.rows, q, self.temperature)
        change = result - values
        size = float(max(np.abs(values).max(), np.abs(result).max()))
        size += self._reach * (1 + self._softmax_precision / self.precision)
        return self.checked(result, likeliest, float(change.min()), float(change.max()), size)

    def residuals(self, values: Floats, direction: float) -> Floats:
        """(S,): T V - V, moved in `direction` by its worst rounding error, which scales with the rewards."""
        result = softmax(self.rows, advantages(self.rows, self.discount, values, direction), self.temperature).values
        return np.asarray(result + direction * self._softmax_precision * (self._reach + np.abs(result)))

    def paying(self, rewards: Floats) -> "SoftBellman":
        """The operator with other rewards for the rows."""
        return SoftBellman(self.rows._replace(rewards=rewards), self.discount, self.temperature)

    def shaped(self, values: Floats, direction: float) -> "SoftBellman":
        """The operator whose fixed point is this one's less `values`. Rounding can only move it in `direction`."""
        return self.paying(advantages(self.rows, self.discount, values, direction))


def soft_bellman(mdp: MDP, temperature: float) -> SoftBellman:
    """The operator of a model. A terminal state keeps only one row, so that it earns no entropy."""
    rows = mdp.rows
    if mdp.terminal.any():
        is_first = graph.mask(choices.first_available(rows), len(rows.rewards))
        rows = graph.restrict(rows, is_first | ~mdp.terminal[rows.owners()])
    return SoftBellman(rows, mdp.discount, temperature)


def softmax(rows: Rows, q: Floats, temperature: float) -> Softmax:
    """Of the `q` of each state's rows. Where all are -inf so is the value, and the available rows are alike."""
    result = Softmax(np.empty(rows.states), np.empty(len(q)), np.empty(rows.states, INDEX))
    in_parallel(_softmax, rows.states, _EXP_COST * len(q), rows, q, temperature, result)
    return result


@kernel
def _softmax(low: int, high: int, rows: Rows, q: Floats, temperature: float, result: Softmax) -> None:
    values, probabilities, likeliest = result
    for state in range(unsigned(low), unsigned(high)):
        first = rows.first[state]
        end = rows.first[state + 1]
        choice = first
        for row in range(first, end):
            if q[row] > q[choice] or rows.rewards[choice] == -np.inf:
                choice = row
        best = q[choice]
        total = 0.0
        for row in range(first, end):
            if best > -np.inf:
                probabilities[row] = math.exp((q[row] - best) / temperature)  # At most 1, so it cannot overflow.
            else:
                probabilities[row] = rows.rewards[row] > -np.inf
            total += probabilities[row]
        for row in range(first, end):
            probabilities[row] /= total
        values[state] = best + temperature * math.log(total)
        likeliest[state] = choice
