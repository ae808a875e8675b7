"""Reading the policies and starting points that users hand to solvers."""

import math
import os
from typing import Protocol, TypeAlias, cast

import numpy as np
from numpy.typing import ArrayLike

from rltoolkit.core import checks
from rltoolkit.core.arrays import Array, Bools, Floats, Ints
from rltoolkit.core.errors import InputError
from rltoolkit.mdp import coordinates, frames, graph
from rltoolkit.mdp.labels import Labels, Match, key, match
from rltoolkit.mdp.model import MDP
from rltoolkit.mdp.rows import INDEX, Rows, follow
from rltoolkit.mdp.validation import SUM_TOLERANCE
from rltoolkit.solvers import by_label, choices
from rltoolkit.solvers.by_label import ByLabel
from rltoolkit.solvers.solution import BaseSolution


class HasValues(Protocol):
    """A `Solution`, or an agent that keeps (S,) values."""

    @property
    def values(self) -> Floats | None: ...


InitialValues: TypeAlias = ArrayLike | HasValues | ByLabel | None
# (S,) actions or (S, A) probabilities, a solution that holds them, or a dict or function of labels.
Policy: TypeAlias = ArrayLike | BaseSolution | ByLabel


def check_model(mdp: object) -> MDP:
    if not isinstance(mdp, MDP):
        raise InputError(f"Expected an MDP, not {type(mdp).__name__}. For an environment, use rl.to_mdp(env).")
    return mdp


def refuse_path(given: object) -> None:
    """Solvers read no files. Text is never a policy either: it would be taken for a list of letters."""
    if isinstance(given, str | os.PathLike):
        raise InputError(
            f"Expected a policy, values, a solution or an agent, not the name {str(given)!r}. "
            f"If that is a file, open it first: rl.load({str(given)!r})."
        )


def first_values(mdp: MDP, values: InitialValues) -> Floats:
    """(S,) rewards to start from, out of any `InitialValues`. Infinities carry no hint, and become 0."""
    if values is None:
        return np.zeros(mdp.n_states)
    if isinstance(values, BaseSolution):
        matching = matched(mdp, values.mdp.labels)
        values = values.values
        if matching is not None:
            values = matching.values(values, 0.0)
    elif frames.is_frame(values):
        values = values_in_frame(mdp, values, "initial_values")
    elif by_label.is_by_label(values):
        values = by_label.values(mdp, by_label.cells_of(mdp, values, "initial_values"), "initial_values")
    elif not np.iterable(values):
        values = getattr(values, "values", values)
    array = checks.floats("initial_values", values)
    if array.shape != (mdp.n_states,) or np.isnan(array).any():
        raise InputError(f"initial_values must be {mdp.n_states} numbers with no NaN, not shape {array.shape}.")
    return np.where(np.isfinite(array), mdp.sign * array, 0.0)


def matched(mdp: MDP, source: Labels) -> Match | None:
    """How to read an answer with these labels in `mdp`. It may lack only states in which no episode ever acts."""
    matching = match(source, mdp.labels)
    if matching is not None and (matching.absent & ~mdp.terminal).any():
        needed = matching.absent & acted_in(mdp)
        if needed.any():
            raise InputError(
                f"The answer has nothing for {mdp.describe(int(needed.argmax()))}, which can be reached here. "
                "It was made for another world, or explored from another start."
            )
    return matching


def acted_in(mdp: MDP) -> Bools:
    """(S,): the states in which some episode from the start has to act."""
    return np.asarray(graph.reachable(mdp.rows, mdp.start > 0) & ~mdp.terminal)


def first_actions(mdp: MDP) -> Ints:
    """(S,): the first available action of each state."""
    return mdp.actions_of(choices.first_available(mdp.rows))


def renumbered(mdp: MDP, policy: Array, matching: Match | None) -> Array:
    """(..., S) whole-number actions or (S, A) probabilities, in the model's numbers.

    In a state that the answer lacks, and in one where it makes no difference, the first available action is taken.
    """
    if matching is None:
        return policy
    idle = mdp.terminal | matching.absent
    first = first_actions(mdp)
    if policy.dtype.kind == "f":
        return np.where(idle[:, None], np.arange(mdp.n_actions) == first[:, None], matching.probabilities(policy, idle))
    return np.where(idle, first, matching.policy(policy, idle))


def values_in_frame(mdp: MDP, frame: frames.Frame, name: str) -> Array:
    """The numbers in a Series, a DataFrame or the "value" column of one, in the model's order."""
    values = frames.column(frame, "value", mdp.labels)
    if values is None:
        values = frame
    return frames.aligned(name, values, mdp.labels, optional=mdp.terminal)


def policy_in_frame(mdp: MDP, frame: frames.Frame, name: str) -> Array:
    """The same for a policy, whose actions become numbers if they are labels."""
    actions = frames.column(frame, "action", mdp.labels)
    if actions is not None:
        return _numbered_actions(mdp, actions, name)
    if frame.ndim == 2:
        return checks.floats(name, frames.aligned(name, frame, mdp.labels, optional=mdp.terminal))
    if _holds_labels(mdp, frame):
        return _numbered_actions(mdp, frame, name)
    return frames.aligned(name, frame, mdp.labels, optional=mdp.terminal)


def _holds_labels(mdp: MDP, series: frames.Frame) -> bool:
    """Whether a Series names actions. One of a numeric type holds their numbers or values, as an array does."""
    if series.dtype.kind in "iufb":
        return False
    cells = series.dropna().tolist()
    return any(isinstance(cell, str) for cell in cells) or set(map(key, cells)) <= set(mdp.labels.actions.texts)


def _numbered_actions(mdp: MDP, series: frames.Frame, name: str) -> Array:
    """(S,) numbers of the actions that a Series names. It may name none in a terminal state."""
    numbers = {text: number for number, text in enumerate(mdp.labels.actions.texts)}
    labels = frames.aligned(name, series.astype(object), mdp.labels, optional=mdp.terminal)
    actions = np.zeros(mdp.n_states, np.int64)
    acting = np.flatnonzero(~mdp.terminal).tolist()
    names_some = any(key(labels[state]) in numbers for state in acting)
    for state in acting:
        label = labels[state]
        if key(label) in numbers:
            actions[state] = numbers[key(label)]
        elif names_some:  # Reading this one as a number, and others as labels, would be wrong for some of them.
            raise InputError(
                f"{name} takes {label!r} in {mdp.describe(state)}, "
                f"which is not among this model's actions ({mdp.labels.actions})."
            )
        else:
            actions[state] = mdp.action_index(label)
    return actions


def as_array(mdp: MDP, policy: Policy) -> ArrayLike:
    """A policy that goes by labels, in the model's numbers. An array is left as it is."""
    refuse_path(policy)
    if isinstance(policy, BaseSolution):
        return of_solution(mdp, policy, matched(mdp, policy.mdp.labels))
    if frames.is_frame(policy):
        return policy_in_frame(mdp, policy, "policy")
    if by_label.is_by_label(policy):
        return by_label.policy(mdp, by_label.cells_of(mdp, policy, "The policy"), "The policy")
    return cast(ArrayLike, coordinates.by_state(policy, mdp.state_labels))


def of_solution(mdp: MDP, solution: BaseSolution, matching: Match | None) -> Array:
    """How a solution acts, in the model's numbers: by its `policy` or, if it is soft, by its probabilities."""
    if solution.temperature is None:
        return renumbered(mdp, solution.policy, matching)
    if solution.horizon is None:
        return renumbered(mdp, solution.probabilities, matching)
    shape = (solution.horizon, mdp.n_states, mdp.n_actions)
    checks.memory(math.prod(shape) * solution.values.itemsize, "Every step's probabilities", "Shorten the horizon.")
    schedule = np.empty(shape)
    for step in range(solution.horizon):
        schedule[step] = renumbered(mdp, solution.probabilities_at(step), matching)
    return schedule


def as_run(available: Bools, policy: Array) -> Array:
    """(..., S) actions, with the first available one in place of any that is not, as an environment runs them."""
    states = np.arange(len(available))
    return np.where(available[states, policy], policy, available.argmax(axis=1))


def probabilities_as_run(available: Bools, probabilities: Floats) -> Floats:
    """The same for (S, A) probabilities."""
    result = probabilities * available
    result[np.arange(len(available)), available.argmax(axis=1)] += (probabilities * ~available).sum(axis=1)
    return result


def chosen_rows(mdp: MDP, policy: Policy) -> Array:
    """The row of each state's action. In a terminal state, any action will do."""
    actions = checks.floats("policy", as_array(mdp, policy))
    if actions.shape == (mdp.n_states, mdp.n_actions):  # Policy iteration starts from the likeliest actions.
        return choices.first_marked(mdp.rows, choices.tied_rows(mdp.rows, _weights(mdp, actions), 0.0))
    if actions.shape != (mdp.n_states,):
        raise InputError(
            f"A policy must be {mdp.n_states} actions or ({mdp.n_states}, {mdp.n_actions}) chances, not shape "
            f"{actions.shape}."
        )
    if mdp.terminal.any():
        actions = np.where(mdp.terminal, first_actions(mdp), actions)
    valid = (actions >= 0) & (actions < mdp.n_actions) & (actions == np.floor(actions))
    rows = mdp.rows_of(np.where(valid, actions, 0))
    wrong = ~valid | (rows < 0)
    if wrong.any():
        state = int(wrong.argmax())
        action = repr(mdp.action_labels[int(actions[state])]) if valid[state] else f"{actions[state]:g}"
        raise InputError(f"The policy takes action {action} in {mdp.describe(state)}, where it is not available.")
    return rows.astype(INDEX)


def choice_of(mdp: MDP, policy: Policy) -> Array:
    """The (S,) rows that a policy takes or, if it gives probabilities, the probability of each row."""
    if isinstance(policy, BaseSolution) and policy.horizon is not None:
        raise InputError(f"This plan is for {policy.horizon} steps. Give its `policy`, with horizon={policy.horizon}.")
    array = checks.floats("policy", as_array(mdp, policy))
    if array.shape == (mdp.n_states, mdp.n_actions):
        return _weights(mdp, array)
    return chosen_rows(mdp, array)


def chain_of(mdp: MDP, policy: Policy) -> Rows:
    """The Markov chain of a policy."""
    return followed(mdp.rows, choice_of(mdp, policy))


def followed(rows: Rows, choice: Array) -> Rows:
    """The Markov chain of a result of `choice_of`."""
    if rows.is_chain:
        return rows
    if choice.dtype.kind == "f":
        return choices.mixed(rows, choice)
    return follow(rows, choice)


def _weights(mdp: MDP, probabilities: Floats) -> Floats:
    """The probability of each row, from (S, A) that sum to 1 over the available actions, or are a terminal state's."""
    uniform = mdp.available / mdp.available.sum(axis=1, keepdims=True)
    probabilities = np.where(mdp.terminal[:, None], uniform, probabilities)
    totals = probabilities.sum(axis=1)
    impossible = (probabilities < 0) | ((probabilities > 0) & ~mdp.available)
    wrong = ~(abs(totals - 1) <= SUM_TOLERANCE) | impossible.any(axis=1)
    if wrong.any():
        state = int(wrong.argmax())
        raise InputError(
            f"The policy's chances in {mdp.describe(state)} are {probabilities[state].tolist()}. "
            "They must sum to 1 over the available actions."
        )
    return mdp.by_row(probabilities / totals[:, None])
