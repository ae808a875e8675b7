"""Reading somebody's answer (values, a Q table, a policy, a `Solution` or an agent) as a policy for a model."""

from collections.abc import Hashable, Iterable
from typing import Literal, NamedTuple, Protocol, get_args, runtime_checkable

import numpy as np

from rltoolkit.core import checks
from rltoolkit.core.arrays import Array, Bools, Floats
from rltoolkit.core.errors import InputError, unknown
from rltoolkit.mdp import coordinates, frames, graph, unlabelled
from rltoolkit.mdp.labels import Labels, Match, key
from rltoolkit.mdp.model import MDP
from rltoolkit.solvers import by_label, choices, policies
from rltoolkit.solvers.solution import BaseSolution, Solution, q_by_row

Kind = Literal["values", "q", "policy"]
# What errors call it.
_NAME = "The answer"


class Reading(NamedTuple):
    """An answer in the model's numbers: its policy, any (S,) or (S, A) values, and the states to mark it in."""

    policy: Array
    values: Floats | None
    marked: Bools


@runtime_checkable
class _TabularAgent(Protocol):
    """An agent that can list its policy, and may know the labels of the world that it was made for."""

    labels: Labels | None

    def policy_table(self) -> Array: ...


def read(mdp: MDP, answer: object, kind: Kind | None) -> Reading:
    """By the rules in `compare`."""
    if kind is not None and kind not in get_args(Kind):
        raise unknown("kind", kind, get_args(Kind))
    policies.refuse_path(answer)
    if isinstance(answer, BaseSolution):
        return _read_solution(mdp, answer)
    if hasattr(answer, "predict"):
        return _read_agent(mdp, answer)
    answer = coordinates.by_state(answer, mdp.state_labels)
    marked = _everywhere(mdp)
    if frames.is_frame(answer):
        policy, values = _read_frame(mdp, answer, kind)
    elif by_label.is_by_label(answer):
        policy, values = _read_cells(mdp, by_label.cells_of(mdp, answer, _NAME), kind)
    else:
        rows = in_places(mdp, answer)
        policy, values = _read_array(mdp, rows, kind)
        if rows is not answer:
            marked = ~mdp.terminal  # Its own world may go on from those.
    return Reading(_checked(mdp, policy), values, marked)


def as_run(mdp: MDP, policy: Array) -> Array:
    """A reading's policy, with the first available action in place of any that is not, as an environment runs it."""
    if policy.ndim == 2:
        return policies.probabilities_as_run(mdp.available, policy)
    return np.where(mdp.rows_of(policy) >= 0, policy, policies.first_actions(mdp))


def in_places(mdp: MDP, answer: object) -> object:
    """An array with a row for each state's own number, as one with a row for each place. Any other is left as it is."""
    if not isinstance(answer, np.ndarray | list | tuple) or getattr(answer, "ndim", 1) == 0:
        return answer
    labels = unlabelled.of_array(mdp, len(answer))
    if labels is None:
        return answer
    matching = policies.matched(mdp, labels)
    if matching is None or matching.absent.any():
        return answer
    if isinstance(answer, np.ndarray):
        return answer[matching.states]
    return [answer[number] for number in matching.states]


def interpret(shape: tuple[int, int], answer: object, kind: Kind | None = None) -> tuple[Kind, Array]:
    """What an array stands for, by the rule in `compare`, in a world of `shape` = (S, A)."""
    array = checks.floats(_NAME, answer)
    if array.shape not in (shape[:1], shape) or np.isnan(array).any():
        raise InputError(
            f"Expected {shape[0]} values or actions, or a {shape} table, with no NaN; got shape {array.shape}."
        )
    if kind is None:
        kind = _likely_kind(array, np.asarray(answer).dtype.kind in "iu", shape[1])
    if (kind, array.ndim) in (("values", 2), ("q", 1)):
        raise InputError(f"An array of shape {array.shape} cannot be of kind {kind!r}.")
    return kind, array


def greedy(mdp: MDP, q: Floats) -> Array:
    """The (S,) best available actions of an (S, A) Q table."""
    return _greedy(mdp, mdp.sign * mdp.by_row(q))


def _greedy(mdp: MDP, q: Floats) -> Array:
    """The same from a reward for each row. At discount 1 a tied action may never end, so others come first."""
    best = choices.tied_rows(mdp.rows, q, 0.0)
    policy = choices.first_marked(mdp.rows, best)
    if mdp.discount == 1:
        rows = graph.restrict(mdp.rows, best)
        order = graph.can_end(rows)
        policy[order] = graph.ending_policy(rows, order)[order]
    return mdp.actions_of(policy)


def is_float_policy(mdp: MDP, array: Array) -> bool:
    """Whether (S,) floats are actions after all, as when a policy began as np.zeros(S)."""
    if array.ndim != 1 or not array.any() or not np.isin(array, np.arange(mdp.n_actions)).all():
        return False
    backed_up = mdp.sign * choices.best_by_state(mdp.rows, q_by_row(mdp, array))
    return not np.allclose(backed_up, array)


def difference(left: Floats, right: Floats) -> Floats:
    """left - right, which is 0 for equal infinities."""
    return np.subtract(left, right, out=np.zeros(left.shape), where=left != right)


def _likely_kind(array: Floats, is_whole: bool, actions: int) -> Kind:
    if array.ndim == 1:
        if is_whole and array.min() >= 0 and array.max() < actions:
            return "policy"
        return "values"
    if array.min() >= 0 and np.allclose(array.sum(axis=1), 1):
        return "policy"
    return "q"


def _read_solution(mdp: MDP, answer: BaseSolution) -> Reading:
    if answer.horizon is not None:
        raise InputError(
            f"This plan is for {answer.horizon} steps, and an answer with no horizon is needed. "
            "Use policy_value(mdp, policy, horizon)."
        )
    matching = policies.matched(mdp, answer.mdp.labels)
    _, values = interpret((answer.mdp.n_states, answer.mdp.n_actions), answer.values)
    silent = answer.mdp.terminal
    if matching is not None:
        values = matching.values(values, 0.0)
        silent = silent[matching.states] | matching.absent
    # One model may call a state terminal where another only ends every episode that enters it.
    marked = silent == mdp.terminal
    if not marked.all():
        marked |= policies.acted_in(mdp)
    policy = policies.of_solution(mdp, answer, matching)
    # A bias, or values that count entropy, are no estimate of the optimal values.
    is_plain = isinstance(answer, Solution) and answer.temperature is None
    return Reading(policy, values if is_plain else None, marked)


def _read_agent(mdp: MDP, agent: object) -> Reading:
    """An agent with labels is matched by them. Any other is asked in the numbers that fit its spaces."""
    if not isinstance(agent, _TabularAgent) or agent.labels is None:
        return Reading(_checked(mdp, _actions_of(mdp, agent)), None, _everywhere(mdp))
    matching = policies.matched(mdp, agent.labels)
    policy = policies.renumbered(mdp, agent.policy_table(), matching)
    marked = _everywhere(mdp) if matching is None else ~matching.absent
    if agent.labels.states.origin == "found" and mdp.labels.states.origin != "found":
        # Its own world had no actions in a state that only ends lead to, and this one may list some.
        marked &= policies.acted_in(mdp)
    return Reading(policy, None, marked)


def _everywhere(mdp: MDP) -> Bools:
    return np.ones(mdp.n_states, np.bool_)


def _actions_of(mdp: MDP, agent: object) -> Array:
    """(S,): what somebody else's agent does in each state."""
    labels = unlabelled.of_agent(mdp, agent)
    matching = None if labels is None else policies.matched(mdp, labels)
    if matching is not None:
        return _actions_by_label(mdp, agent, matching)
    for name, count in (("observation", mdp.n_states), ("action", mdp.n_actions)):
        space = getattr(agent, f"{name}_space", None)
        if space is not None and getattr(space, "n", None) != count:
            raise InputError(f"The agent was trained on {name}s in {space}, but this model numbers {count:,} of them.")
    if not hasattr(agent, "observation_space") and mdp.labels.states.origin == "found" and unlabelled.own_numbers(mdp):
        raise InputError(
            f"This model's states ({mdp.labels.states}) are not numbered as they are labelled, and the agent does not "
            f"say which it observes. Give it an observation_space: Discrete({mdp.n_states}) for their places in "
            "state_labels, or one that holds the labels themselves."
        )
    return _asked(agent, range(mdp.n_states))


def _actions_by_label(mdp: MDP, agent: object, matching: Match) -> Array:
    observations = matching.source.states.keys
    acting = np.flatnonzero(~mdp.terminal)
    chosen = _asked(agent, [observations[number] for number in matching.states[acting]])
    texts = matching.source.actions.texts
    actions = np.zeros(mdp.n_states)
    for state, action in zip(acting, map(key, chosen), strict=True):
        if action not in texts:
            raise InputError(f"The agent chose {action}, which is not among its actions ({matching.source.actions}).")
        actions[state] = matching.action(texts.index(action))
    return actions


def _asked(agent: object, observations: Iterable[Hashable]) -> Floats:
    """Its first action for each."""
    predict = checks.predictor(agent)
    actions = []
    for observation in observations:
        action, _ = predict(observation, state=None, episode_start=np.ones(1, np.bool_), deterministic=True)
        actions.append(np.asarray(action).item())
    return np.array(actions, float)


def _read_frame(mdp: MDP, frame: frames.Frame, kind: Kind | None) -> tuple[Array, Floats | None]:
    """A Series or a DataFrame. One with columns of actions and of values is marked on both, unless `kind` picks one."""
    has_actions = frames.column(frame, "action", mdp.labels) is not None
    has_values = frames.column(frame, "value", mdp.labels) is not None
    if has_values and kind is None:
        policy, values = _read_frame(mdp, frame, "values")
        if has_actions:
            policy = policies.policy_in_frame(mdp, frame, _NAME)
        return policy, values
    if kind in ("values", "q"):
        return _read_array(mdp, policies.values_in_frame(mdp, frame, _NAME), kind)
    array = policies.policy_in_frame(mdp, frame, _NAME)
    # The rows that it leaves out, for terminal states, must not make probabilities look like a Q table.
    if array.ndim == 2 and kind is None and len(frame) < mdp.n_states and not mdp.terminal.all():
        kind = _likely_kind(array[~mdp.terminal], is_whole=False, actions=mdp.n_actions)
    return _read_array(mdp, array, kind)


def _read_array(mdp: MDP, answer: object, kind: Kind | None) -> tuple[Array, Floats | None]:
    """Its policy, and its values if it has any."""
    if isinstance(answer, np.ndarray) and answer.dtype.kind in "OU":
        answer = answer.tolist()
    if isinstance(answer, list | tuple) and any(isinstance(item, str) for item in answer):
        answer = [0 if label is None else mdp.action_index(label) for label in answer]
    found, array = interpret((mdp.n_states, mdp.n_actions), answer, kind)
    if found == "policy" or (kind is None and is_float_policy(mdp, array)):
        return array, None
    if found == "values":
        return _greedy(mdp, q_by_row(mdp, array)), array
    return greedy(mdp, array), array


def _read_cells(mdp: MDP, cells: by_label.Cells, kind: Kind | None) -> tuple[Array, Floats | None]:
    """What a dict or a function gives for each state."""
    if not by_label.is_table(mdp, cells):
        if kind == "policy" or (kind is None and by_label.names_actions(mdp, cells)):
            return by_label.policy(mdp, cells, _NAME), None
        return _read_array(mdp, by_label.values(mdp, cells, _NAME), kind)
    table = by_label.table(mdp, cells, _NAME, absent=np.nan)
    absent = np.isnan(table)
    table[absent] = 0.0
    if kind is None:
        kind = _likely_kind(table[~mdp.terminal], is_whole=False, actions=mdp.n_actions)
    lacking = absent & mdp.available & ~mdp.terminal[:, None]
    if kind == "q" and lacking.any():
        state, action = np.argwhere(lacking)[0].tolist()
        raise InputError(
            f"{_NAME} has no number for action {mdp.action_labels[action]!r} in {mdp.describe(state)}. Q-values need "
            "one for each available action, and probabilities must sum to 1 in each state."
        )
    return _read_array(mdp, table, kind)


def _checked(mdp: MDP, policy: Array) -> Array:
    """(S, A) probabilities as they are, or (S,) actions as whole numbers. In a terminal state, anything will do."""
    if policy.ndim == 2:
        return policy
    policy = np.where(mdp.terminal, 0, policy)
    strange = ~((policy >= 0) & (policy < mdp.n_actions) & (policy == np.floor(policy)))
    if strange.any():
        state = int(strange.argmax())
        raise InputError(
            f"The policy takes action {policy[state]:g} in {mdp.describe(state)}, where it is not available: "
            f"actions are numbered from 0 to {mdp.n_actions - 1}."
        )
    return policy.astype(np.int64)
