"""Marking somebody's answer against the optimum."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np

from rltoolkit.core import checks, notebook
from rltoolkit.core.arrays import Array, Bools, Floats, Ints
from rltoolkit.mdp.model import MDP
from rltoolkit.solvers import answers, choices, policies
from rltoolkit.solvers.answers import Kind
from rltoolkit.solvers.policy_value import policy_value, proven_optimum
from rltoolkit.solvers.solution import Solution, q_by_row

# The optimum is found to this share of the tolerance, and at least this nearly, so that its own error does not count.
_OPTIMUM_SHARE = 0.01
_OPTIMUM_AIM = 1e-8
# Large values are known to ten digits, so a difference past the ninth is no mistake.
_NINE_DIGITS = 1e-9
# More would not be read.
_MISTAKES_SHOWN = 10


@dataclass(frozen=True)
class Mistake:
    """What an answer does in one state, by label."""

    state: Hashable
    action: Hashable
    best_actions: tuple[Hashable, ...]
    regret: float
    value_error: float | None
    available: bool = True


@dataclass(frozen=True)
class Comparison:
    """How far an answer is from the optimum.

    Attributes:
        value_error: The largest error in its values or Q-values; None for a policy.
        regret: What following it loses from the start. `max_regret` is from the worst state.
        wrong_states: How many states it gives an action that is not among the best.
        worst: Up to ten states, worst first.
        optimal: Its policy, and its values if it has any, are right to within the tolerance.
        unavailable_states: In how many of the wrong states its action is not even available. The regret is that of
            taking the first available one there, as an environment does.
    """

    value_error: float | None
    regret: float
    max_regret: float
    wrong_states: int
    worst: tuple[Mistake, ...]
    optimal: bool
    unavailable_states: int = 0

    def __str__(self) -> str:
        lines = ["Optimal." if self.optimal else "Not optimal."]
        if self.value_error is not None:
            lines.append(f"Largest value error: {self.value_error:.3g}")
        lines.append(f"Regret: {self.regret:.3g} from the start, {self.max_regret:.3g} at worst")
        lines.append(f"States with a wrong action: {self.wrong_states}")
        if self.unavailable_states:
            lines.append(f"States with an action that is not available: {self.unavailable_states}")
        lines.extend(f"  {_described(mistake)}" for mistake in self.worst)
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        facts: dict[str, object] = {
            "largest value error": self.value_error,
            "regret from the start": self.regret,
            "regret at worst": self.max_regret,
            "states with a wrong action": self.wrong_states,
            "states with an action that is not available": self.unavailable_states or None,
        }
        parts = [notebook.heading("Optimal." if self.optimal else "Not optimal."), notebook.facts(facts)]
        if self.worst:
            header = ["state, the worst first", "takes", "best", "regret", "value error"]
            parts.append(notebook.table(header, map(_cells, self.worst), text_columns=3))
        return notebook.page(*parts)


def compare(mdp: MDP, answer: object, *, kind: Kind | None = None, tolerance: float = 1e-4) -> Comparison:
    """Mark values, a Q table, a policy, a `Solution` or an agent. Any tied action is accepted.

    (S,) names of actions, or whole-number types that could be actions, are a policy, and other numbers are
    values. An (S, A) array is a policy if every row is probabilities that sum to 1, and else a Q table. `kind` says so
    outright. A solution, an agent, a dict, a function or a pandas Series or DataFrame is matched with this model by
    label. A soft or an average-reward solution is marked on how it acts, and not on its values.
    """
    tolerance = checks.positive("tolerance", tolerance)
    best = proven_optimum(policies.check_model(mdp), min(_OPTIMUM_SHARE * tolerance, _OPTIMUM_AIM))
    allowed = np.maximum(tolerance, _NINE_DIGITS * np.abs(np.nan_to_num(best.values, posinf=0, neginf=0)))
    policy, values, marked = answers.read(mdp, answer, kind)

    regrets = np.where(marked, _regrets(mdp, policy, best), 0.0)
    badness = regrets
    errors = value_error = None
    if values is not None:
        errors = np.where(marked, _errors(mdp, values, best), 0.0)
        badness = np.maximum(regrets, errors)
        value_error = float(errors.max())

    good = choices.tied_rows(mdp.rows, q_by_row(mdp, best.values), allowed)
    shown = _worst_actions(mdp, policy, good)
    rows = mdp.rows_of(shown)
    wrong = ((rows < 0) | ~good[rows]) & ~mdp.terminal & marked
    unavailable = (rows < 0) & wrong
    flagged = np.flatnonzero(wrong | (badness > allowed))
    worst_first = flagged[np.lexsort((-badness[flagged], ~wrong[flagged]))]
    worst = tuple(
        _mistake(mdp, state, shown[state], good, regrets, errors, not unavailable[state])
        for state in worst_first[:_MISTAKES_SHOWN]
    )
    starts = mdp.start > 0
    return Comparison(
        value_error=value_error,
        regret=float(mdp.start[starts] @ regrets[starts]),
        max_regret=float(regrets.max()),
        wrong_states=int(wrong.sum()),
        worst=worst,
        optimal=not worst,
        unavailable_states=int(unavailable.sum()),
    )


def _regrets(mdp: MDP, policy: Array, best: Solution) -> Floats:
    """(S,): what the policy loses from each state, as an environment would run it."""
    earned = policy_value(mdp, answers.as_run(mdp, policy))
    return np.maximum(mdp.sign * answers.difference(best.values, earned), 0.0)


def _errors(mdp: MDP, values: Floats, best: Solution) -> Floats:
    """(S,): the error of each state's value, or the largest among its Q-values."""
    if values.ndim == 1:
        return np.abs(answers.difference(values, best.values))
    errors = np.abs(answers.difference(mdp.sign * mdp.by_row(values), q_by_row(mdp, best.values)))
    return choices.best_by_state(mdp.rows, np.where(mdp.rows.rewards > -np.inf, errors, 0.0))


def _worst_actions(mdp: MDP, policy: Array, good: Bools) -> Ints:
    """(S,): of the actions that the policy may take, an unavailable one, or else one whose row is not `good`."""
    if policy.ndim == 1:
        return policy
    taken = policy > 0
    faults = [taken, taken & ~mdp.as_table(good, False), taken & ~mdp.available]
    return np.asarray(np.sum(faults, axis=0, dtype=np.int8).argmax(axis=1))


def _mistake(
    mdp: MDP, state: int, action: int, good: Bools, regrets: Floats, errors: Floats | None, available: bool
) -> Mistake:
    first, end = mdp.rows.first[state : state + 2].tolist()
    best_actions = mdp.actions_of(first + np.flatnonzero(good[first:end]))
    return Mistake(
        state=mdp.state_labels[state],
        action=mdp.action_labels[action],
        best_actions=tuple(mdp.action_labels[best] for best in best_actions.tolist()),
        regret=float(regrets[state]),
        value_error=None if errors is None else float(errors[state]),
        available=available,
    )


def _cells(mistake: Mistake) -> list[object]:
    action = f"{mistake.action}" if mistake.available else f"{mistake.action} (not available)"
    return [mistake.state, action, " or ".join(map(str, mistake.best_actions)), mistake.regret, mistake.value_error]


def _described(mistake: Mistake) -> str:
    action = repr(mistake.action)
    if not mistake.available:
        action += " (not available)"
    best = " or ".join(map(repr, mistake.best_actions))
    text = f"state {mistake.state!r}: takes {action}, best is {best}, regret {mistake.regret:.3g}"
    if mistake.value_error is not None:
        text += f", value off by {mistake.value_error:.3g}"
    return text
