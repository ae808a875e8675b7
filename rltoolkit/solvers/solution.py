"""What a solver returns."""

import math
import warnings
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from rltoolkit.core import checks, notebook
from rltoolkit.core.arrays import Bools, Floats, Ints, read_only
from rltoolkit.core.errors import ConvergenceWarning, InputError
from rltoolkit.mdp import graph
from rltoolkit.mdp.model import MDP
from rltoolkit.solvers import choices
from rltoolkit.solvers.explaining.explanation import Explanation, Lookahead, explain
from rltoolkit.solvers.numerics.answer import Answer
from rltoolkit.solvers.numerics.bellman import Bellman, row_values
from rltoolkit.solvers.numerics.meter import Meter
from rltoolkit.solvers.numerics.tolerance import largest
from rltoolkit.solvers.soft.backup import soft_bellman, softmax

if TYPE_CHECKING:
    import pandas as pd


class BaseSolution:
    """What every solution offers, whichever sum of rewards it is the best for."""

    mdp: MDP
    policy: Ints
    error_bound: float | None
    converged: bool
    horizon: int | None = None
    temperature: float | None = None

    if TYPE_CHECKING:  # Each kind has its own, as a field or as a property.

        @property
        def values(self) -> Floats: ...

    @property
    def start_value(self) -> float:
        """The mean value of the first state."""
        possible = self.mdp.start > 0
        return float(self.mdp.start[possible] @ self.values[possible])

    @cached_property
    def q_values(self) -> Floats:
        """(S, A) values of taking each action first. An unavailable one is -inf (+inf as a cost)."""
        return read_only(self.mdp.sign * self.mdp.as_table(self._q_by_row(0), -np.inf))

    @cached_property
    def best_actions(self) -> Bools:
        """(S, A) mask of the actions that cannot be told from the best, given the error bound."""
        return read_only(self.mdp.as_table(choices.tied_rows(self.mdp.rows, self._q_by_row(0), self._margin()), False))

    @cached_property
    def probabilities(self) -> Floats:
        """(S, A) probabilities of the first action: the softmax of `q_values`, if soft, or else 1 for `policy`."""
        return self.probabilities_at(0)

    def probabilities_at(self, step: int) -> Floats:
        """(S, A) probabilities of the action to take after `step` steps."""
        mdp = self.mdp
        actions = self._policy_at(step)
        if self.temperature is None:
            by_row = graph.mask(mdp.rows_of(actions), len(mdp.rows.rewards)).astype(float)
        else:
            by_row = softmax(mdp.rows, self._q_by_row(step), self.temperature).probabilities
        return read_only(mdp.as_table(by_row, 0.0))

    def value(self, state: Hashable, step: int = 0) -> float:
        """The value of the state with this label, after `step` steps."""
        return float(self._values_at(step)[self.mdp.state_index(state)])

    def action(self, state: Hashable, step: int = 0) -> Hashable:
        """The label of the action to take in the state with this label, after `step` steps."""
        return self.mdp.action_labels[int(self._policy_at(step)[self.mdp.state_index(state)])]

    def explain(self, state: Hashable, step: int = 0) -> Explanation:
        """Why the state with this label has its value after `step` steps: each action's sum of p (r + discount V')."""
        index = self.mdp.state_index(state)
        if self.horizon is not None and _among(step, self.horizon + 1, "value") < 0:
            step = max(step + self.horizon, 0)  # As for `action`, -1 is the last step that is taken.
        value = float(self._values_at(step)[index])
        ahead = self._lookahead(index, step)
        action = None if ahead.next_values is None else int(self._policy_at(step)[index])
        return explain(self.mdp, index, value, ahead, action)

    def rows(self) -> Iterator[tuple[Hashable, Hashable, float]]:
        """For each state: its label, that of its first action (None if there is none to take), and its value."""
        mdp = self.mdp
        for state, (label, value) in enumerate(zip(mdp.state_labels, map(float, self.values), strict=True)):
            if mdp.terminal[state] or self.horizon == 0:
                yield label, None, value
            else:
                yield label, mdp.action_labels[self._policy_at(0)[state]], value

    def to_frame(self) -> "pd.DataFrame":
        """`rows` as a table with the columns state, action and value."""
        import pandas as pd

        return pd.DataFrame(self.rows(), columns=["state", "action", "value"], dtype=object).astype({"value": float})

    def save(self, path: str | Path, *, overwrite: bool = False) -> None:
        """Write the solution and its model to a file, for `rl.load`."""
        from rltoolkit.solvers import saving

        saving.save(self, path, overwrite)

    def _repr_html_(self) -> str:
        bound = "none proved" if self.error_bound is None else f"{self.error_bound:.2g}"
        facts = self._facts() | {"error bound": bound, "converged": "yes" if self.converged else "no"}
        header = ["state", "action", self._value_title]
        mdp = self.mdp
        rows = (
            (state, None if action is None else mdp.action_name(mdp.action_index(action)), value)
            for state, action, value in self.rows()
        )
        return notebook.page(
            notebook.heading(f"{type(self).__name__} of {self.mdp!r}"),
            notebook.facts(facts),
            notebook.table(header, rows, self.mdp.n_states, text_columns=2),
        )

    @property
    def _value_title(self) -> str:
        return "cost" if self.mdp.minimize else "value"

    def _facts(self) -> dict[str, object]:
        """What a notebook shows above the table."""
        return {
            f"start {self._value_title}": self.start_value,
            "horizon": self.horizon,
            "temperature": self.temperature,
        }

    def _lookahead(self, state: int, step: int) -> Lookahead:
        """What a state's value after `step` steps comes from."""
        raise NotImplementedError

    def _q_by_row(self, step: int) -> Floats:
        """The value of each row after `step` steps, as a reward."""
        raise NotImplementedError

    def _margin(self) -> float:
        """The most that the error of the values can put between two actions that are tied."""
        if self.converged and self.error_bound is not None:
            return 2 * self.error_bound
        return 0.0

    def _policy_at(self, step: int) -> Ints:
        return self.policy

    def _values_at(self, step: int) -> Floats:
        return self.values


@dataclass(frozen=True, eq=False)
class Solution(BaseSolution):
    """Values and a policy for `mdp`.

    Attributes:
        values: (S,) expected discounted reward (or cost), with `horizon` steps to go if there is one.
        policy: (S,) actions; with a horizon, (horizon, S), where `policy[t]` is for after t steps.
        error_bound: No value is further than this from the optimum, rounding included, and the policy's
            own value is within twice this. At discount 1 it is None where there is no proof.
        iterations: Full backups of the model; for policy iteration, policies evaluated.
        converged: Whether the tolerance was met.
        temperature: That of a soft solution. Its values count entropy too, it acts by `probabilities`, and its
            `policy` holds only the likeliest actions.
    """

    values: Floats
    policy: Ints
    error_bound: float | None
    iterations: int
    converged: bool
    mdp: MDP = field(repr=False)
    horizon: int | None = None
    # With a horizon: the values after one step, and those at the end (None for zeros). Part of the way through value
    # iteration, the first are those that the last sweep began with, so that `q_values` belong to the same sweep.
    _next_values: Floats | None = field(default=None, repr=False)
    _final_values: Floats | None = field(default=None, repr=False)
    temperature: float | None = None

    @property
    def discount(self) -> float:
        return self.mdp.discount

    @cached_property
    def values_by_step(self) -> Floats:
        """(horizon + 1, S): row t has the values after t steps. They are worked out again when first asked for."""
        if self.horizon is None:
            raise _NoHorizon("values_by_step needs a horizon. With none, `values` hold at every step.")
        mdp = self.mdp
        shape = (self.horizon + 1, mdp.n_states)
        checks.memory(math.prod(shape) * self.values.itemsize, "Every step's values", "Shorten the horizon.")
        table = np.zeros(shape)
        if self._final_values is not None:
            table[-1] = mdp.sign * self._final_values
        bellman = Bellman(mdp.rows, mdp.discount) if self.temperature is None else soft_bellman(mdp, self.temperature)
        for step in reversed(range(self.horizon)):
            table[step] = bellman(table[step + 1]).values
        table *= mdp.sign
        table += 0.0
        if np.abs(table[0] - self.values).max() > 2 * (self.error_bound or 0.0):
            raise InputError("This solution was saved without the values at its end. Solve the model again.")
        table[0] = self.values
        return read_only(table)

    def _lookahead(self, state: int, step: int) -> Lookahead:
        ahead = Lookahead(self.values, self.discount, margin=self._margin(), temperature=self.temperature)
        if self.horizon is None:
            if self._next_values is None:
                return ahead
            return ahead._replace(next_values=self._next_values, origin="before the last sweep")
        if step == self.horizon:
            return ahead._replace(next_values=None)
        following = self._next_values
        if step or following is None:
            following = self.values_by_step[step + 1]
        left = self.horizon - step - 1
        return ahead._replace(next_values=following, origin=f"with {left:,} {'step' if left == 1 else 'steps'} left")

    def _q_by_row(self, step: int) -> Floats:
        if self._next_values is None:
            return q_by_row(self.mdp, self.values)
        if step == 0 or self.horizon is None:
            return q_by_row(self.mdp, self._next_values)
        return q_by_row(self.mdp, self.values_by_step[1:][step])

    def _policy_at(self, step: int) -> Ints:
        if self.horizon is None:
            return self.policy
        return np.asarray(self.policy[_among(step, self.horizon, "action")])

    def _values_at(self, step: int) -> Floats:
        if self.horizon is None or step == 0:
            return self.values
        step = _among(step, self.horizon + 1, "value")
        return np.asarray(self.values_by_step[step])


class _NoHorizon(InputError, AttributeError):
    """Lets `hasattr` say no, and not fail."""


class _NoSuchStep(InputError, IndexError):
    """A step is an index, and may be caught as one."""


def _among(step: int, count: int, what: str) -> int:
    """One of `count` steps. As in an array, a negative one counts from the end."""
    if not isinstance(step, int | np.integer) or not -count <= step < count:
        raise _NoSuchStep(f"This plan has no {what} for step {step!r}: it has {count:,}, counted from 0.")
    return step


def q_by_row(mdp: MDP, values: Floats) -> Floats:
    """r + discount * P values for every row, as a reward. `values` are in the model's own terms."""
    if mdp.discount == 0:  # An infinite value would give NaN.
        return mdp.rows.rewards
    return row_values(mdp.rows, mdp.discount, mdp.sign * values)


def q_values(mdp: MDP, values: Floats) -> Floats:
    """Q(s, a) = r(s, a) + discount * sum_s' P(s' | s, a) values[s'], as an (S, A) array."""
    by_row = mdp.sign * q_by_row(mdp, values)
    if mdp.pairs.actions is None:  # All are available, and a copy would take longer than the sums did.
        return by_row.reshape(mdp.n_states, mdp.n_actions)
    return mdp.as_table(by_row, -mdp.sign * np.inf)


def tied(mdp: MDP, q: Floats, margin: float) -> Bools:
    """(S, A): the available actions whose (S, A) `q` is within `margin`, plus rounding, of the best in each state."""
    return mdp.as_table(choices.tied_rows(mdp.rows, mdp.sign * mdp.by_row(q), margin), False)


def package(mdp: MDP, answer: Answer, iterations: int, temperature: float | None = None) -> Solution:
    """An answer in the model's own terms: actions for rows, and costs if it has them."""
    values = mdp.sign * answer.values + 0.0  # Adding 0 turns -0.0 into 0.0.
    policy = mdp.actions_of(answer.policy)
    bound = None if answer.bound is None else float(answer.bound)
    converged = bool(answer.converged)
    swept = None if answer.swept is None else mdp.sign * answer.swept + 0.0
    return Solution(
        read_only(values), read_only(policy), bound, iterations, converged, mdp, None, swept, temperature=temperature
    )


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
