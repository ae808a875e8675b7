"""Reading the policies and starting points that users hand to solvers."""

from typing import Any

import numpy as np

from rltoolkit import checks
from rltoolkit.arrays import Array, Floats
from rltoolkit.errors import InputError
from rltoolkit.finite.intake import SUM_TOLERANCE
from rltoolkit.finite.model import MDP
from rltoolkit.finite.rows import INDEX, Rows, follow, from_matrix


def check_model(mdp: object) -> MDP:
    if not isinstance(mdp, MDP):
        raise InputError(f"Expected an MDP, not {type(mdp).__name__}. For an environment, use rl.to_mdp(env).")
    return mdp


def first_values(mdp: MDP, values: Any) -> Floats:
    """(S,) rewards to start from, out of an array or a `Solution`. Infinities carry no hint, and become 0."""
    if values is None:
        return np.zeros(mdp.n_states)
    array = checks.floats("initial_values", values if np.iterable(values) else getattr(values, "values", values))
    if array.shape != (mdp.n_states,) or np.isnan(array).any():
        raise InputError(f"initial_values must be {mdp.n_states} numbers with no NaN, not shape {array.shape}.")
    return np.where(np.isfinite(array), mdp.sign * array, 0.0)


def chosen_rows(mdp: MDP, policy: Any) -> Array:
    """The row of each state's action. In a terminal state, any action will do."""
    actions = checks.floats("policy", policy)
    if actions.shape != (mdp.n_states,):
        raise InputError(
            f"A policy must be {mdp.n_states} actions or ({mdp.n_states}, {mdp.n_actions}) chances, not shape "
            f"{actions.shape}."
        )
    if mdp.terminal.any():
        actions = np.where(mdp.terminal, mdp.available.argmax(axis=1), actions)
    valid = (actions >= 0) & (actions < mdp.n_actions) & (actions == np.floor(actions))
    rows = mdp.rows.first[:-1] + np.where(valid, actions, 0).astype(INDEX)
    if (wrong := ~valid | (mdp.rows.rewards[rows] == -np.inf)).any():
        state = int(wrong.argmax())
        raise InputError(
            f"The policy takes action {actions[state]:g} in {mdp.describe(state)}, where it is not available."
        )
    return rows


def chain_of(mdp: MDP, policy: Any) -> Rows:
    """The Markov chain of (S,) actions or (S, A) chances."""
    chances = checks.floats("policy", policy)
    if chances.shape != (mdp.n_states, mdp.n_actions):
        return follow(mdp.rows, chosen_rows(mdp, policy))
    from scipy import sparse

    chances = np.where(mdp.terminal[:, None], mdp.available / mdp.available.sum(axis=1, keepdims=True), chances)
    totals = chances.sum(axis=1)
    wrong = ~(abs(totals - 1) <= SUM_TOLERANCE) | ((chances < 0) | ((chances > 0) & ~mdp.available)).any(axis=1)
    if wrong.any():
        state = int(wrong.argmax())
        raise InputError(
            f"The policy's chances in {mdp.describe(state)} are {chances[state].tolist()}. "
            "They must sum to 1 over the available actions."
        )
    rows = mdp.rows
    weights = sparse.csr_array(((chances / totals[:, None]).ravel(), np.arange(chances.size), rows.first.astype(int)))
    weights.eliminate_zeros()
    return from_matrix(
        weights @ rows.matrix(), np.arange(mdp.n_states), weights @ rows.rewards, weights @ rows.ends > 0
    )
