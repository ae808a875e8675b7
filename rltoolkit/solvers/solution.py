"""What a solver returns."""

import warnings
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from rltoolkit.core.arrays import Bools, Floats, Ints, read_only
from rltoolkit.core.errors import ConvergenceWarning
from rltoolkit.mdp.model import MDP
from rltoolkit.solvers.numerics.answer import Answer
from rltoolkit.solvers.numerics.bellman import row_values
from rltoolkit.solvers.numerics.meter import Meter
from rltoolkit.solvers.numerics.tolerance import largest

if TYPE_CHECKING:
    import pandas as pd

# Actions whose values differ by this share are tied, whatever the error bound: it may be nothing but rounding.
_TIED = 1e-12


@dataclass(frozen=True, eq=False)
class Solution:
    """Values and a policy for `mdp`.

    Attributes:
        values: (S,) expected discounted reward (or cost), with `horizon` steps to go if there is one.
        policy: (S,) actions; with a horizon, (horizon, S), where `policy[t]` is for after t steps.
        error_bound: No value is further than this from the optimum, rounding included, and the policy's
            own value is within twice this. At discount 1 it is None where there is no proof.
        iterations: Full backups of the model; for policy iteration, policies evaluated.
        converged: Whether the tolerance was met.
    """

    values: Floats
    policy: Ints
    error_bound: float | None
    iterations: int
    converged: bool
    mdp: MDP = field(repr=False)
    horizon: int | None = None
    _next_values: Floats | None = field(default=None, repr=False)

    @property
    def discount(self) -> float:
        return self.mdp.discount

    @property
    def start_value(self) -> float:
        """The mean value of the first state."""
        possible = self.mdp.start > 0
        return float(self.mdp.start[possible] @ self.values[possible])

    @cached_property
    def q_values(self) -> Floats:
        """(S, A) values of taking each action first. An unavailable one is -inf (+inf as a cost)."""
        if self._next_values is None:
            return read_only(q_values(self.mdp, self.values))
        return read_only(q_values(self.mdp, self._next_values))

    @cached_property
    def best_actions(self) -> Bools:
        """(S, A) mask of the actions that cannot be told from the best, given the error bound."""
        margin = 0.0
        if self.converged and self.error_bound is not None:
            margin = 2 * self.error_bound
        return read_only(tied(self.mdp, self.q_values, margin))

    def value(self, state: Hashable) -> float:
        """The value of the state with this label."""
        return float(self.values[self.mdp.state_index(state)])

    def action(self, state: Hashable, step: int = 0) -> Hashable:
        """The label of the action to take in the state with this label, after `step` steps."""
        return self.mdp.action_labels[int(self._policy_at(step)[self.mdp.state_index(state)])]

    def rows(self) -> Iterator[tuple[Hashable, Hashable, float]]:
        """For each state: its label, that of its first action (None if there is none to take), and its value."""
        mdp = self.mdp
        for state, (label, value) in enumerate(zip(mdp.state_labels, self.values.tolist(), strict=True)):
            if mdp.terminal[state] or self.horizon == 0:
                yield label, None, value
            else:
                yield label, mdp.action_labels[self._policy_at(0)[state]], value

    def to_frame(self) -> "pd.DataFrame":
        """`rows` as a table with the columns state, action and value."""
        import pandas as pd

        return pd.DataFrame(self.rows(), columns=["state", "action", "value"], dtype=object).astype({"value": float})

    def _policy_at(self, step: int) -> Ints:
        if self.horizon is None:
            return self.policy
        return np.asarray(self.policy[step])


def q_values(mdp: MDP, values: Floats) -> Floats:
    """Q(s, a) = r(s, a) + discount * sum_s' P(s' | s, a) values[s'], as an (S, A) array."""
    by_row = mdp.rows.rewards
    if mdp.discount > 0:  # Else an infinite value would give NaN.
        by_row = row_values(mdp.rows, mdp.discount, mdp.sign * values)
    return mdp.sign * mdp.as_table(by_row, -np.inf)


def tied(mdp: MDP, q: Floats, margin: float | Floats) -> Bools:
    """The available actions within `margin`, plus rounding, of the best in each state."""
    q = np.where(mdp.available, mdp.sign * q, -np.inf)
    best = q.max(axis=1, keepdims=True)
    return np.asarray(mdp.available & (q >= best - margin - _TIED * np.abs(best)))


def package(mdp: MDP, answer: Answer, iterations: int) -> Solution:
    """An answer in the model's own terms: actions for rows, and costs if it has them."""
    values = mdp.sign * answer.values + 0.0  # Adding 0 turns -0.0 into 0.0.
    policy = mdp.actions_of(answer.policy)
    bound = None if answer.bound is None else float(answer.bound)
    return Solution(read_only(values), read_only(policy), bound, iterations, bool(answer.converged), mdp)


def warn_if_unfinished(solution: Solution, tolerance: float | None, meter: Meter) -> Solution:
    """The same solution, after a warning that says why it has not converged, if it has not."""
    if solution.converged:
        return solution
    bound = solution.error_bound
    reached = "with no bound on the error"
    if bound is not None:
        reached = f"with an error of at most {bound:.2g}"
    if meter.spent:
        cause = f"Stopped at the cap of {meter.cap} iterations, {reached}. Raise max_iterations."
    elif bound is None:
        cause = (
            "The policy earns these values, but one that takes far longer may earn more, and the model is too large "
            "to settle that. Use a lower discount, or a horizon."
        )
    else:
        goal = "ten significant digits" if tolerance is None else f"tolerance {tolerance:g}"
        cause = (
            f"Floating point cannot reach {goal} on values as large as {largest(solution.values):.2g} at "
            f"discount {solution.discount:.16g}; stopped {reached}. Raise the tolerance or scale the rewards down."
        )
    warnings.warn(cause, ConvergenceWarning, stacklevel=3)
    return solution
