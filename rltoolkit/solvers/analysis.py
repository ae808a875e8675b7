"""`analyze`: what a policy does, as a Markov chain."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from rltoolkit.core import notebook
from rltoolkit.core.arrays import Array, Floats, Ints, read_only
from rltoolkit.core.errors import InputError
from rltoolkit.mdp.fields import States
from rltoolkit.mdp.model import MDP
from rltoolkit.mdp.rows import Rows
from rltoolkit.solvers import answers, by_label, choices, policies
from rltoolkit.solvers.answers import Kind
from rltoolkit.solvers.chains import hitting, long_run, moves
from rltoolkit.solvers.chains.endless import Endless, endless
from rltoolkit.solvers.chains.moves import TRANSIENT

if TYPE_CHECKING:
    import pandas as pd

# More would not be read.
_STATES_SHOWN = 5


@dataclass(frozen=True, eq=False, repr=False)
class Analysis:
    """The Markov chain of a policy in `mdp`. Each answer is worked out when it is first asked for.

    An episode that is over stays in the state where it ended, and earns nothing more.
    """

    mdp: MDP
    # The (S,) rows that the policy takes, or the probability of each row.
    _choice: Array

    @cached_property
    def stationary(self) -> Floats:
        """(S,): the long-run share of the time in each state, from the model's start. It sums to 1."""
        if self._irreducible is not None:
            return read_only(self._irreducible)
        return read_only(self._endless.folded(self._within_classes * self._class_probabilities[self._classes]))

    @cached_property
    def occupancy(self) -> Floats:
        """(S,): the mean discounted number of visits to each state, from the model's start.

        Its product with the policy's rewards is the start's value. At discount 1 it is inf where visits never stop.
        """
        classes = self._classes[: self.mdp.n_states]
        return read_only(long_run.visits(self._chain, self.mdp.discount, classes, self.mdp.start))

    @cached_property
    def gain(self) -> float:
        """The long-run average reward (or cost) a step, from the model's start."""
        if not self._class_gains.any():
            return 0.0
        return float(self._class_probabilities @ self._class_gains) + 0.0

    @cached_property
    def gains(self) -> Floats:
        """(S,): the same from each state."""
        gains = self._class_gains[self._classes]
        passing = self._classes == TRANSIENT
        if np.ptp(self._class_gains) > 0:
            # Apart, so that nothing is subtracted until the end.
            above, below = (
                hitting.until_leaving(self._endless.chain, passing, 0.0, np.maximum(part, 0.0), "These gains")
                for part in (gains, -gains)
            )
            gains = above - below
        return read_only(gains[: self.mdp.n_states] + 0.0)

    @cached_property
    def classes(self) -> list[Ints]:
        """The recurrent classes, as arrays of state numbers, in the order of their first states.

        A terminal state is one by itself, as is any other in which every step ends the episode on the spot.
        """
        recurrent = long_run.members(self._classes[: self.mdp.n_states])
        resting = np.flatnonzero(self._endless.resting)[:, None]
        return sorted([*recurrent, *resting], key=lambda states: states[0])

    def reach(self, states: States) -> Floats:
        """(S,) probabilities of ever being in `states`: one label, a list of them, or an (S,) mask."""
        chain, originals, _ = self._endless
        return hitting.probabilities(chain, by_label.state_mask(self.mdp, states)[originals])[: self.mdp.n_states]

    def steps_to(self, states: States) -> Floats:
        """(S,) mean steps until first being in `states`. It is 0 in them, and inf unless getting there is sure."""
        chain, originals, _ = self._endless
        return hitting.mean_steps(chain, by_label.state_mask(self.mdp, states)[originals])[: self.mdp.n_states]

    def to_frame(self) -> "pd.DataFrame":
        """A table with the columns state, stationary, occupancy and class, which is missing for a transient state."""
        import pandas as pd

        numbers = np.full(self.mdp.n_states, np.nan)
        for number, states in enumerate(self.classes):
            numbers[states] = number
        columns = {"stationary": self.stationary, "occupancy": self.occupancy, "class": pd.array(numbers, "Int64")}
        return pd.DataFrame({"state": pd.Series(list(self.mdp.state_labels), dtype=object), **columns})

    def __repr__(self) -> str:
        return f"Analysis({self.mdp.n_states:,} states, {self._described_classes()})"

    def __str__(self) -> str:
        likeliest = np.argsort(-self.stationary, kind="stable")[:_STATES_SHOWN].tolist()
        shown: dict[Hashable, float] = {self.mdp.state_labels[state]: self.stationary[state] for state in likeliest}
        return "\n".join(
            [
                f"{self.mdp.n_states:,} states, {self._described_classes()}",
                f"Average {'cost' if self.mdp.minimize else 'reward'} a step: {self.gain:.6g}",
                "In the long run, most often in:",
                *(f"  state {label!r}: {share:.3g}" for label, share in shown.items() if share > 0),
            ]
        )

    def _repr_html_(self) -> str:
        """The states that it is most often in. A chain that is beyond floating point says so."""
        heading = notebook.heading(repr(self))
        try:
            order = np.lexsort((-self.occupancy, -self.stationary))
            average = f"Average {'cost' if self.mdp.minimize else 'reward'} a step: {self.gain:.6g}"
        except InputError as error:
            return notebook.page(heading, notebook.paragraphs(str(error)))
        labels = self.mdp.state_labels
        rows = ((labels[state], self.stationary[state], self.occupancy[state]) for state in map(int, order))
        table = notebook.table(["state, the commonest first", "stationary", "occupancy"], rows, len(order))
        return notebook.page(heading, notebook.paragraphs(average), table)

    def _described_classes(self) -> str:
        count = len(self.classes)
        transient = self.mdp.n_states - sum(map(len, self.classes))
        return f"{transient:,} transient, {count:,} recurrent {'class' if count == 1 else 'classes'}"

    @cached_property
    def _chain(self) -> Rows:
        return policies.followed(self.mdp.rows, self._choice)

    @cached_property
    def _irreducible(self) -> Floats | None:
        return long_run.if_irreducible(self._chain)

    @cached_property
    def _endless(self) -> Endless:
        return endless(self.mdp, self._choice, self._chain)

    @cached_property
    def _classes(self) -> Ints:
        """The class of each state of the endless chain."""
        return moves.closed_classes(self._endless.chain)

    @cached_property
    def _within_classes(self) -> Floats:
        if self._irreducible is not None:
            return self._irreducible
        return long_run.within_classes(self._endless.chain, self._classes)

    @cached_property
    def _class_probabilities(self) -> Floats:
        return long_run.class_probabilities(self._endless.chain, self._classes, self._endless.padded(self.mdp.start))

    @cached_property
    def _class_gains(self) -> Floats:
        return self.mdp.sign * long_run.class_means(self._classes, self._within_classes, self._endless.chain.rewards)


def analyze(mdp: MDP, policy: object = None, *, kind: Kind | None = None) -> Analysis:
    """The long run of a policy: where it spends its time, what it earns a step, and what it reaches.

    `policy` and `kind` are as in `compare`, so values or a Q table stand for their greedy policy. A model that offers
    no choice needs none.
    """
    policies.check_model(mdp)
    if policy is None:
        return Analysis(mdp, _only_choice(mdp))
    table = answers.read(mdp, policy, kind).policy
    if hasattr(policy, "predict"):  # An agent may not know what is available, and an environment would let it play.
        table = answers.as_run(mdp, table)
    return Analysis(mdp, policies.choice_of(mdp, table))


def _only_choice(mdp: MDP) -> Array:
    rows = mdp.rows
    if rows.is_chain:
        return rows.first[:-1]
    has_choice = (np.bincount(rows.owners()[rows.rewards > -np.inf]) > 1) & ~mdp.terminal
    if has_choice.any():
        raise InputError(
            f"There is a choice of actions in {mdp.describe(int(has_choice.argmax()))}, so analyze needs a policy. "
            "For the best one, pass rl.solve(mdp)."
        )
    return choices.first_available(rows)
