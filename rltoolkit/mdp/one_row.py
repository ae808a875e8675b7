"""What can follow one state and action, found without a pass over the model."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from rltoolkit.core.arrays import Bools, Floats, Ints
from rltoolkit.mdp.outcomes import Outcomes
from rltoolkit.mdp.pairs import NO_ROW

if TYPE_CHECKING:
    from rltoolkit.mdp.model import MDP

# In place of a successor, where the model says only that the episode ends.
NOWHERE = -1


class RowOutcomes(NamedTuple):
    """(n,) each: the outcomes that have a chance, which may repeat. `rewards` are costs if the model's are.

    `averaged` says that the rewards may differ by outcome, but that each is given as their mean.
    """

    probabilities: Floats
    successors: Ints
    rewards: Floats
    ends: Bools
    averaged: bool = False


def outcomes_of(mdp: "MDP", row: int) -> RowOutcomes:
    """As the model was given them or, if listing them would take a pass over a large model, as its row has them."""
    mean_reward = mdp.sign * float(mdp.own_rows.rewards[row])
    source = mdp._source
    if source is None:
        return _from_rows(mdp, row, mean_reward)
    if isinstance(source.outcomes, Outcomes):
        listed = row if source.rows is None else int(source.rows[row])
        if listed == NO_ROW:
            return _from_rows(mdp, row, mean_reward)
        found = _from_outcomes(mdp, source.outcomes, listed)
        if source.pays:
            return found
        return found._replace(rewards=np.full(len(found.rewards), mean_reward))
    if source.is_costly and "outcomes" not in vars(mdp):
        return _from_rows(mdp, row, mean_reward)._replace(averaged=source.pays)
    return _from_outcomes(mdp, mdp.outcomes, row)


def _from_outcomes(mdp: "MDP", outcomes: Outcomes, row: int) -> RowOutcomes:
    first, end = outcomes.indptr[row : row + 2].tolist()
    possible = first + np.flatnonzero(outcomes.probabilities[first:end])
    probabilities = outcomes.probabilities[possible]
    successors = outcomes.successors[possible].astype(np.int64)
    ends = outcomes.terminated[possible] | mdp.terminal[successors]
    return RowOutcomes(probabilities / probabilities.sum(), successors, outcomes.rewards[possible], ends)


def _from_rows(mdp: "MDP", row: int, reward: float) -> RowOutcomes:
    rows = mdp.own_rows
    entries = slice(*rows.indptr[row : row + 2].tolist())
    possible = np.flatnonzero(rows.probabilities[entries])
    probabilities = rows.probabilities[entries][possible]
    successors = possible if rows.is_dense else rows.successors[entries][possible].astype(np.int64)
    ends = mdp.terminal[successors]
    if rows.ends[row]:
        probabilities = np.append(probabilities, rows.ending[row] if len(rows.ending) else 1.0)
        successors = np.append(successors, NOWHERE)
        ends = np.append(ends, True)
    return RowOutcomes(probabilities, successors, np.full(len(probabilities), reward), ends)
