"""Reading somebody's answer (values, a Q table, a policy, a `Solution` or an agent) as a policy for a model."""

from collections.abc import Hashable, Iterable
from typing import Literal, NamedTuple, Protocol, get_args, runtime_checkable

import numpy as np

from rltoolkit.core import checks
from rltoolkit.core.arrays import Array, Bools, Floats
from rltoolkit.core.errors import InputError, unknown
from rltoolkit.mdp import frames, graph, unlabelled
from rltoolkit.mdp.labels import Labels, Match, key
from rltoolkit.mdp.model import MDP
from rltoolkit.solvers import policies
from rltoolkit.solvers.solution import Solution, q_values, tied

Kind = Literal["values", "q", "policy"]


class Reading(NamedTuple):
    """An answer in the model's numbers: its policy, the (S,) errors of any values, and the states to mark it in."""

    policy: Array
    errors: Floats | None
    marked: Bools


@runtime_checkable
class _TabularAgent(Protocol):
    """An agent that can list its policy, and may know the labels of the world that it was made for."""

    labels: Labels | None

    def policy_table(self) -> Array: ...


def read(mdp: MDP, answer: object, kind: Kind | None, best: Solution) -> Reading:
    """The errors are measured from the `best` solution."""
    if isinstance(answer, Solution):
        return _read_solution(mdp, answer, best)
    if hasattr(answer, "predict"):
        return _read_agent(mdp, answer)
    if frames.is_frame(answer):
        policy, errors = _read_frame(mdp, answer, kind, best)
        return Reading(_checked(mdp, policy), errors, _everywhere(mdp))
    rows = in_places(mdp, answer)
    policy, errors = _read_array(mdp, rows, kind, best)
    if rows is answer:
        return Reading(_checked(mdp, policy), errors, _everywhere(mdp))
    return Reading(_checked(mdp, policy), errors, ~mdp.terminal)  # Its own world may go on from those.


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
    array = checks.floats("The answer", answer)
    if array.shape not in (shape[:1], shape) or np.isnan(array).any():
        raise InputError(
            f"Expected {shape[0]} values or actions, or a {shape} table, with no NaN; got shape {array.shape}."
        )
    if kind is None:
        kind = _likely_kind(array, np.asarray(answer).dtype.kind in "iu", shape[1])
    if kind not in get_args(Kind):
        raise unknown("kind", kind, get_args(Kind))
    if (kind, array.ndim) in (("values", 2), ("q", 1)):
        raise InputError(f"An array of shape {array.shape} cannot be of kind {kind!r}.")
    return kind, array


def greedy(mdp: MDP, q: Floats) -> Array:
    """The (S,) best available actions of a Q table. At discount 1 a tied action may never end, so others come first."""
    best = tied(mdp, q, 0.0)
    actions = np.asarray(best.argmax(axis=1))
    if mdp.discount == 1:
        rows = graph.restrict(mdp.rows, mdp.by_row(best))
        order = graph.can_end(rows)
        actions[order] = mdp.actions_of(graph.ending_policy(rows, order)[order])
    return actions


def is_float_policy(mdp: MDP, array: Array) -> bool:
    """Whether (S,) floats are actions after all, as when a policy began as np.zeros(S)."""
    if array.ndim != 1 or not array.any() or not np.isin(array, np.arange(mdp.n_actions)).all():
        return False
    backed_up = mdp.sign * (mdp.sign * q_values(mdp, array)).max(axis=1)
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


def _read_solution(mdp: MDP, answer: Solution, best: Solution) -> Reading:
    if answer.horizon is not None:
        raise InputError("compare marks answers with no horizon. Use policy_value(mdp, policy, horizon).")
    matching = policies.matched(mdp, answer.mdp.labels)
    _, values = interpret(answer.mdp.available.shape, answer.values)
    silent = answer.mdp.terminal
    if matching is not None:
        values = matching.values(values, 0.0)
        silent = silent[matching.states] | matching.absent
    # One model may call a state terminal where another only ends every episode that enters it.
    marked = silent == mdp.terminal
    if not marked.all():
        marked |= policies.acted_in(mdp)
    policy = policies.renumbered(mdp, answer.policy, matching)
    return Reading(policy, np.abs(difference(values, best.values)), marked)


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


def _read_frame(mdp: MDP, frame: frames.Frame, kind: Kind | None, best: Solution) -> tuple[Array, Floats | None]:
    """A Series or a DataFrame. One with columns of actions and of values is marked on both, unless `kind` picks one."""
    name = "The answer"
    has_actions = frames.column(frame, "action", mdp.labels) is not None
    has_values = frames.column(frame, "value", mdp.labels) is not None
    if has_values and kind is None:
        policy, errors = _read_frame(mdp, frame, "values", best)
        if has_actions:
            policy = policies.policy_in_frame(mdp, frame, name)
        return policy, errors
    if kind in ("values", "q"):
        return _read_array(mdp, policies.values_in_frame(mdp, frame, name), kind, best)
    array = policies.policy_in_frame(mdp, frame, name)
    # The rows that it leaves out, for terminal states, must not make probabilities look like a Q table.
    if array.ndim == 2 and kind is None and len(frame) < mdp.n_states and not mdp.terminal.all():
        kind = _likely_kind(array[~mdp.terminal], is_whole=False, actions=mdp.n_actions)
    return _read_array(mdp, array, kind, best)


def _read_array(mdp: MDP, answer: object, kind: Kind | None, best: Solution) -> tuple[Array, Floats | None]:
    """Its policy, and the errors of its values if it has any."""
    if isinstance(answer, np.ndarray) and answer.dtype.kind in "OU":
        answer = answer.tolist()
    if isinstance(answer, list | tuple) and any(isinstance(item, str) for item in answer):
        answer = [0 if label is None else mdp.action_index(label) for label in answer]
    found, array = interpret((mdp.n_states, mdp.n_actions), answer, kind)
    if found == "policy" or (kind is None and is_float_policy(mdp, array)):
        return array, None
    if found == "values":
        return greedy(mdp, q_values(mdp, array)), np.abs(difference(array, best.values))
    errors = np.where(mdp.available, np.abs(difference(array, best.q_values)), 0.0)
    return greedy(mdp, array), errors.max(axis=1)


def _checked(mdp: MDP, policy: Array) -> Array:
    """(S, A) probabilities as they are, or (S,) actions as whole numbers. In a terminal state, anything will do."""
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
