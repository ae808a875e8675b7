"""An MDP as earlier releases laid it out, in the pickles that saved agents may hold."""

from typing import Any

import numpy as np

from rltoolkit.mdp import gathering
from rltoolkit.mdp.outcomes import Source
from rltoolkit.mdp.pairs import every_pair
from rltoolkit.mdp.rows import Rows


def upgraded(mdp: dict[str, Any]) -> dict[str, Any]:
    """The attributes of an MDP from any release, as they are now.

    There was once a row for every pair, with a reward of -inf if it was unavailable, and so too for the outcomes.
    """
    if "pairs" in mdp:
        return mdp
    rows = _with_ending(mdp)
    pairs = every_pair(mdp["n_states"], mdp["n_actions"])
    source = None if mdp["_source"] is None else Source(mdp["_source"])
    kept = np.flatnonzero(rows.rewards > -np.inf)
    if len(kept) < pairs.n_rows:
        pairs = pairs.kept(kept)
        source = source and source.taken(kept)
        indptr, successors, probabilities = gathering.sparse_rows(
            kept, rows.indptr, rows.successors, rows.probabilities
        )
        ending = rows.ending[kept] if len(rows.ending) else rows.ending
        rows = Rows(pairs.first, indptr, successors, probabilities, rows.rewards[kept], rows.ends[kept], ending)
    others = {name: value for name, value in mdp.items() if name not in ("_ending", "outcomes")}
    return others | {"own_rows": rows, "rows": rows, "pairs": pairs, "_source": source}


def _with_ending(mdp: dict[str, Any]) -> Rows:
    """In 0.1.0 an MDP kept its probabilities of ending apart from its rows, and had none for a terminal state."""
    rows: Rows = mdp["rows"]
    if rows.ending is not None:
        return rows
    ending = mdp["_ending"].copy()
    if len(ending):
        ending[mdp["_terminal"].repeat(mdp["n_actions"])] = 1.0
    return rows._replace(ending=ending)
