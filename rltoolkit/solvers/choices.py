"""Choosing among each state's rows, and mixing them, with no (S, A) table."""

import numpy as np

from rltoolkit.core.arrays import Array, Bools, Floats
from rltoolkit.core.compiled import kernel, unsigned
from rltoolkit.mdp.rows import INDEX, Rows

# Actions whose values differ by this share are tied, whatever the error bound: it may be nothing but rounding.
TIED = 1e-12


def best_by_state(rows: Rows, by_row: Floats) -> Floats:
    """(S,): the greatest of each state's numbers."""
    return np.asarray(np.maximum.reduceat(by_row, rows.first[:-1].astype(np.intp)))


def tied_rows(rows: Rows, q: Floats, margin: float | Floats) -> Bools:
    """The available rows whose `q` is within `margin` (one number, or (S,)), plus rounding, of their state's best."""
    available = rows.rewards > -np.inf
    q = np.where(available, q, -np.inf)
    best = best_by_state(rows, q)
    least = best - margin - TIED * np.abs(best)
    return np.asarray(available & (q >= least[rows.owners()]))


def first_marked(rows: Rows, marked: Bools) -> Array:
    """The policy that takes each state's first marked row. Every state must have one."""
    candidates = np.flatnonzero(marked)
    return candidates[np.searchsorted(candidates, rows.first[:-1])].astype(INDEX)


def first_available(rows: Rows) -> Array:
    """The policy that takes each state's first available row."""
    return first_marked(rows, rows.rewards > -np.inf)


def mixed(rows: Rows, weights: Floats) -> Rows:
    """The Markov chain of a policy that takes each row with the probability in `weights`."""
    states = rows.states
    room = min(len(rows.probabilities), states * states)
    chain = Rows(
        first=np.arange(states + 1, dtype=INDEX),
        indptr=np.zeros(states + 1, INDEX),
        successors=np.empty(room, INDEX),
        probabilities=np.empty(room),
        rewards=np.zeros(states),
        ends=np.empty(states, np.bool_),
        ending=np.zeros(states),
    )
    entries = _mix(rows, rows.ending_probabilities(), weights, chain)
    return chain._replace(successors=chain.successors[:entries], probabilities=chain.probabilities[:entries])


@kernel
def _mix(rows: Rows, ending: Floats, weights: Floats, chain: Rows) -> int:
    """Fills in `chain`, with one entry for each successor of a state. Returns how many entries that took."""
    states = len(chain.rewards)
    after_entry = np.zeros(states, np.uint32)  # One past each successor's latest entry
    count = 0
    for state in range(states):
        for row in range(rows.first[state], rows.first[state + 1]):
            weight = weights[row]
            if weight == 0:  # Its reward may be -inf, and 0 times that is NaN.
                continue
            chain.rewards[state] += weight * rows.rewards[row]
            chain.ending[state] += weight * ending[row]
            for entry in range(rows.indptr[row], rows.indptr[row + 1]):
                successor = rows.successors[entry]
                if after_entry[successor] <= chain.indptr[state]:
                    chain.successors[count] = successor
                    chain.probabilities[count] = 0.0
                    count += 1
                    after_entry[successor] = count
                chain.probabilities[unsigned(after_entry[successor] - 1)] += weight * rows.probabilities[entry]
        chain.ends[state] = chain.ending[state] > 0
        chain.indptr[state + 1] = count
    return count
