"""A model as a notebook's table."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from rltoolkit.core import notebook
from rltoolkit.mdp.one_row import NOWHERE, outcomes_of

if TYPE_CHECKING:
    from rltoolkit.mdp.model import MDP

_MOST_SUCCESSORS = 4


def as_html(mdp: "MDP") -> str:
    """A row for each of the first available pairs."""
    header = ["state", "action", "next states, with their probabilities", "cost" if mdp.minimize else "reward"]
    count = mdp.pairs.n_rows
    rows = (_row(mdp, row) for row in range(count))
    return notebook.page(notebook.heading(repr(mdp)), notebook.table(header, rows, count, text_columns=3))


def _row(mdp: "MDP", row: int) -> Sequence[object]:
    state, action = mdp.pairs.pair(row)
    if mdp.terminal[state]:
        return [mdp.state_labels[state], None, "terminal", None]
    reward = mdp.sign * float(mdp.own_rows.rewards[row])
    return [mdp.state_labels[state], mdp.action_name(action), _successors(mdp, row), reward]


def _successors(mdp: "MDP", row: int) -> str:
    outcomes = outcomes_of(mdp, row)
    nameless = outcomes.ends & ~mdp.terminal[outcomes.successors]
    successors, places = np.unique(np.where(nameless, NOWHERE, outcomes.successors), return_inverse=True)
    probabilities = np.bincount(places, outcomes.probabilities)
    order = np.argsort(-probabilities, kind="stable")
    parts = []
    for place in order[:_MOST_SUCCESSORS]:
        name = "the end" if successors[place] == NOWHERE else mdp.state_labels[int(successors[place])]
        parts.append(f"{name}: {probabilities[place]:.4g}")
    rest = order[_MOST_SUCCESSORS:]
    if len(rest):
        parts.append(f"{len(rest):,} more: {probabilities[rest].sum():.4g}")
    return "; ".join(parts)
