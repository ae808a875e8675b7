"""Marking somebody's answer against the optimum."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from rltoolkit.core import checks
from rltoolkit.core.arrays import Array, Bools, Floats
from rltoolkit.core.errors import InputError, unknown
from rltoolkit.mdp import graph
from rltoolkit.mdp.model import MDP
from rltoolkit.solvers import policies
from rltoolkit.solvers.policy_value import policy_value, proven_optimum
from rltoolkit.solvers.solution import Solution, q_values, tied

Kind = Literal["values", "q", "policy"]

_OPTIMUM_AIM = 1e-8
# Large values are known to ten digits, so a difference past the ninth is no mistake.
_NINE_DIGITS = 1e-9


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
        for item in self.worst:
            action = repr(item.action) if item.available else f"{item.action!r} (not available)"
            best = " or ".join(map(repr, item.best_actions))
            error = "" if item.value_error is None else f", value off by {item.value_error:.3g}"
            lines.append(f"  state {item.state!r}: takes {action}, best is {best}, regret {item.regret:.3g}{error}")
        return "\n".join(lines)


def compare(mdp: MDP, answer: Any, *, kind: Kind | None = None, tolerance: float = 1e-4) -> Comparison:
    """Mark values, a Q table, a policy, a `Solution` or an agent. Any tied action is accepted.

    (S,) names of actions, or whole-number types that could be actions, are a policy, and other numbers are
    values. An (S, A) array is a policy if every row is chances that sum to 1, and else a Q table. `kind` says so
    outright. A solution or an agent from another world is matched with this one by label.
    """
    tolerance = checks.positive("tolerance", tolerance)
    best = proven_optimum(policies.check_model(mdp), min(tolerance / 100, _OPTIMUM_AIM))
    allowed = np.maximum(tolerance, _NINE_DIGITS * np.abs(np.nan_to_num(best.values, posinf=0, neginf=0)))
    policy, errors, marked = _read(mdp, answer, kind, best)
    run = (policies.probabilities_as_run if policy.ndim == 2 else policies.as_run)(mdp.available, policy)
    regrets = np.maximum(mdp.sign * _difference(best.values, policy_value(mdp, run)), 0.0)
    regrets[~marked] = 0.0
    if errors is not None:
        errors[~marked] = 0.0
    good = tied(mdp, best.q_values, allowed[:, None])
    taken = policy > 0 if policy.ndim == 2 else np.arange(mdp.n_actions) == policy[:, None]
    wrong = (taken & ~good).any(axis=1) & ~mdp.terminal & marked
    unavailable = (taken & ~mdp.available).any(axis=1) & wrong
    # In each state, the fault to show is an unavailable action, or else one that is not among the best.
    shown = np.sum([taken, taken & ~good, taken & ~mdp.available], axis=0, dtype=np.int8).argmax(axis=1)
    badness = regrets if errors is None else np.maximum(regrets, errors)
    flagged = np.flatnonzero(wrong | (badness > allowed))
    worst = tuple(
        Mistake(
            mdp.state_labels[state],
            mdp.action_labels[shown[state]],
            tuple(mdp.action_labels[action] for action in np.flatnonzero(good[state]).tolist()),
            float(regrets[state]),
            None if errors is None else float(errors[state]),
            not unavailable[state],
        )
        for state in flagged[np.lexsort((-badness[flagged], ~wrong[flagged]))][:10]
    )
    regret = float(mdp.start[mdp.start > 0] @ regrets[mdp.start > 0])
    error = None if errors is None else float(errors.max())
    return Comparison(error, regret, float(regrets.max()), int(wrong.sum()), worst, not worst, int(unavailable.sum()))


def interpret(shape: tuple[int, int], answer: Any, kind: Kind | None = None) -> tuple[Kind, Array]:
    """What an array stands for, by the rule in `compare`, in a world of `shape` = (S, A)."""
    array = checks.floats("The answer", answer)
    if array.shape not in (shape[:1], shape) or np.isnan(array).any():
        raise InputError(
            f"Expected {shape[0]} values or actions, or a {shape} table, with no NaN; got shape {array.shape}."
        )
    if kind is None and array.ndim == 1:
        actions = np.asarray(answer).dtype.kind in "iu" and 0 <= array.min() <= array.max() < shape[1]
        kind = "policy" if actions else "values"
    elif kind is None:
        kind = "policy" if array.min() >= 0 and np.allclose(array.sum(axis=1), 1) else "q"
    if kind not in ("values", "q", "policy"):
        raise unknown("kind", kind, ("values", "q", "policy"))
    if (kind, array.ndim) in (("values", 2), ("q", 1)):
        raise InputError(f"An array of shape {array.shape} cannot be of kind {kind!r}.")
    return kind, array


def greedy(mdp: MDP, q: Floats) -> Array:
    """The (S,) best available actions of a Q table. At discount 1 a tied action may never end, so others come first."""
    best = tied(mdp, q, 0.0)
    actions = np.asarray(best.argmax(axis=1))
    if mdp.discount == 1:
        rows = graph.restrict(mdp.rows, best.ravel())
        order = graph.can_end(rows)
        actions[order] = (graph.ending_policy(rows, order) - rows.first[:-1])[order]
    return actions


def is_float_policy(mdp: MDP, array: Array) -> bool:
    """Whether (S,) floats are actions after all, as when a policy began as np.zeros(S)."""
    if array.ndim != 1 or not array.any() or not np.isin(array, np.arange(mdp.n_actions)).all():
        return False
    return not np.allclose(mdp.sign * (mdp.sign * q_values(mdp, array)).max(axis=1), array)


class _Answer(NamedTuple):
    """An answer in the model's numbers: its policy, the (S,) errors of any values, and the states to mark it in."""

    policy: Array
    errors: Floats | None
    marked: Bools


def _read(mdp: MDP, answer: Any, kind: Kind | None, best: Solution) -> _Answer:
    if isinstance(answer, Solution):
        return _read_solution(mdp, answer, best)
    if hasattr(answer, "predict"):
        return _read_agent(mdp, answer)
    policy, errors = _read_array(mdp, answer, kind, best)
    return _Answer(_checked(mdp, policy), errors, ~mdp.unreached)


def _read_solution(mdp: MDP, answer: Solution, best: Solution) -> _Answer:
    if answer.horizon is not None:
        raise InputError("compare marks answers with no horizon. Use policy_value(mdp, policy, horizon).")
    matching = policies.matched(mdp, answer.mdp.labels)
    values = interpret(answer.mdp.available.shape, answer.values)[1]
    silent = answer.mdp.terminal
    if matching is not None:
        values = matching.values(values, 0.0)
        silent = silent[matching.states] | matching.absent
    # One model may call a state terminal where another only ends every episode that enters it.
    marked = silent == mdp.terminal
    if not marked.all():
        marked |= policies.acted_in(mdp)
    policy = policies.renumbered(mdp, answer.policy, matching)
    return _Answer(policy, np.abs(_difference(values, best.values)), marked)


def _read_agent(mdp: MDP, agent: Any) -> _Answer:
    """An agent of ours offers its `labels`, and `policy_table()`. Any other is asked by the model's own numbers."""
    labels = getattr(agent, "labels", None) if hasattr(agent, "policy_table") else None
    if labels is None:
        return _Answer(_checked(mdp, _actions_of(mdp, agent)), None, ~mdp.unreached)
    matching = policies.matched(mdp, labels)
    policy = policies.renumbered(mdp, agent.policy_table(), matching)
    return _Answer(policy, None, ~mdp.unreached if matching is None else ~matching.absent)


def _actions_of(mdp: MDP, agent: Any) -> Array:
    for name, count in (("observation", mdp.n_states), ("action", mdp.n_actions)):
        space = getattr(agent, f"{name}_space", None)
        if space is not None and getattr(space, "n", None) != count:
            raise InputError(f"The agent was trained on {name}s in {space}, but this model numbers {count:,} of them.")
    predict = checks.predictor(agent)
    asked = {"state": None, "episode_start": np.ones(1, np.bool_), "deterministic": True}
    actions = np.zeros(mdp.n_states)
    for state in np.flatnonzero(~mdp.unreached).tolist():
        actions[state] = np.asarray(predict(state, **asked)[0]).item()
    return actions


def _checked(mdp: MDP, policy: Array) -> Array:
    """(S, A) chances as they are, or (S,) actions as whole numbers. In a terminal state, anything will do."""
    if policy.ndim == 2:
        return policy
    policy = np.where(mdp.terminal, 0, policy)
    strange = ~np.isin(policy, np.arange(mdp.n_actions))
    if strange.any():
        state = int(strange.argmax())
        raise InputError(
            f"The policy takes action {policy[state]:g} in {mdp.describe(state)}, where it is not available: "
            f"actions are numbered from 0 to {mdp.n_actions - 1}."
        )
    return policy.astype(np.int64)


def _read_array(mdp: MDP, answer: Any, kind: Kind | None, best: Solution) -> tuple[Array, Floats | None]:
    """Its policy, and the errors of its values if it has any."""
    if isinstance(answer, list | tuple) and any(isinstance(item, str) for item in answer):
        answer = [0 if label is None else mdp.action_index(label) for label in answer]
    found, array = interpret((mdp.n_states, mdp.n_actions), answer, kind)
    kind = "policy" if kind is None and is_float_policy(mdp, array) else found
    if kind == "policy":
        return array, None
    if kind == "values":
        q, errors = q_values(mdp, array), np.abs(_difference(array, best.values))
    else:
        q, errors = array, np.where(mdp.available, np.abs(_difference(array, best.q_values)), 0.0).max(axis=1)
    return greedy(mdp, q), errors


def _difference(left: Floats, right: Floats) -> Floats:
    """left - right, which is 0 for equal infinities."""
    return np.subtract(left, right, out=np.zeros(left.shape), where=left != right)
