"""`explain`: a state's value, beside the sums that it comes from."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np

from rltoolkit.core import checks
from rltoolkit.core.arrays import Bools, Floats
from rltoolkit.core.errors import unknown
from rltoolkit.mdp.model import MDP
from rltoolkit.solvers.choices import TIED
from rltoolkit.solvers.explaining import wording
from rltoolkit.solvers.explaining.sums import ActionSum, action_sums

if TYPE_CHECKING:
    import pandas as pd

# What the value is: the best Q; the soft best; the Q of a policy that could do better; or none of those, as yet.
Basis = Literal["terminal", "final", "best", "soft", "policy", "unsettled"]

# A sum accounts for a value if they differ by no more than this share of the numbers in it.
_ROUNDING = 1e-9


class Lookahead(NamedTuple):
    """What a state's value was worked out from.

    Attributes:
        next_values: (S,) values V', or None where a plan has no step left.
        origin: Where those come from, in words, unless they are the values that are being explained.
        margin: Numbers that are this near to each other cannot be told apart.
        gain: The average that each step is charged, in a solution for the average reward.
        keeps_gain: There, the rows that do not lower it.
    """

    next_values: Floats | None
    discount: float
    origin: str = ""
    margin: float = 0.0
    temperature: float | None = None
    gain: float | None = None
    keeps_gain: Bools | None = None


@dataclass(frozen=True, eq=False, repr=False)
class Explanation:
    """Why a state has its value. It prints as text, and is a table in a notebook. `explanation[action]` is one sum.

    Attributes:
        state, index: Its label and number.
        actions: An `ActionSum` for each available action. There are none in a terminal state, or with no step left.
        backup: What those make the state worth: their best, or soft best, `q`.
        basis: How `value` follows from them.
        origin: Where the values of the next states come from, if they are not those of the same solution and step.
    """

    state: Hashable
    index: int
    value: float
    actions: tuple[ActionSum, ...]
    backup: float
    basis: Basis
    discount: float
    minimize: bool
    origin: str
    temperature: float | None
    gain: float | None

    @property
    def best_actions(self) -> tuple[Hashable, ...]:
        """Their labels, ties included."""
        return tuple(one.action for one in self.actions if one.best)

    def __getitem__(self, action: Hashable) -> ActionSum:
        found = {one.name: one for one in self.actions} | {one.action: one for one in self.actions}
        if action not in found:
            raise unknown("available action", action, (one.name for one in self.actions))
        return found[action]

    def leading(self, most: int | None) -> tuple[Sequence[ActionSum], Sequence[ActionSum]]:
        """The `most` best actions, with the policy's own among them, and then the others. Each is in their order."""
        sign = -1 if self.minimize else 1
        ranked = sorted(self.actions, key=lambda one: (-one.probability, -sign * one.q))
        first = set(ranked[:most])
        return [one for one in self.actions if one in first], [one for one in self.actions if one not in first]

    def text(self, actions: int | None = wording.MOST_ACTIONS, outcomes: int | None = wording.MOST_TERMS) -> str:
        """With at most so many actions, and so many lines for each. None shows them all."""
        for name, limit in (("actions", actions), ("outcomes", outcomes)):
            if limit is not None:
                checks.whole(name, limit)
        return wording.as_text(self, actions, outcomes)

    def rows(self) -> list[dict[str, object]]:
        """Every term of every action, by label."""
        return [
            {"action": one.action, "q": one.q, "best": one.best} | {name: getattr(term, name) for name in _TERM_COLUMNS}
            for one in self.actions
            for term in one.terms
        ]

    def to_frame(self) -> "pd.DataFrame":
        """`rows` as a table."""
        import pandas as pd

        frame = pd.DataFrame(self.rows(), columns=["action", "q", "best", *_TERM_COLUMNS], dtype=object)
        numbers = dict.fromkeys(("q", "probability", "reward", "next_value", "amount"), float)
        return frame.astype({**numbers, "best": bool, "ends": bool})

    def __repr__(self) -> str:
        return self.text()

    def _repr_html_(self) -> str:
        return wording.as_html(self)


_TERM_COLUMNS = ("next_state", "ends", "probability", "reward", "next_value", "amount")


def explain(mdp: MDP, state: int, value: float, ahead: Lookahead, policy: int | Floats | None) -> Explanation:
    """`policy` is the number of the action that is taken in this state, or the (A,) probabilities of all."""
    sums: list[ActionSum] = []
    backup = value
    basis: Basis = "terminal" if mdp.terminal[state] else "final"
    if ahead.next_values is not None and not mdp.terminal[state]:
        sums = action_sums(mdp, state, ahead.next_values, ahead.discount)
        q = _rewards_of(sums, mdp, state, ahead)
        best = q >= q.max() - ahead.margin - TIED * abs(q.max())
        top, probabilities = _choice(q, [one.index for one in sums], ahead.temperature, policy)
        backup = mdp.sign * top + 0.0
        basis = _basis(mdp.sign * value, top, q, probabilities, ahead)
        marks = zip(sums, (mdp.sign * q + 0.0).tolist(), best.tolist(), probabilities.tolist(), strict=True)
        sums = [replace(one, q=its_q, best=is_best, probability=share) for one, its_q, is_best, share in marks]
    return Explanation(
        state=mdp.state_labels[state],
        index=state,
        value=value,
        actions=tuple(sums),
        backup=backup,
        basis=basis,
        discount=ahead.discount,
        minimize=mdp.minimize,
        origin=ahead.origin,
        temperature=ahead.temperature,
        gain=ahead.gain,
    )


def _rewards_of(sums: list[ActionSum], mdp: MDP, state: int, ahead: Lookahead) -> Floats:
    """Each action's value, as a reward. One that lowers the gain loses without limit."""
    q: Floats = mdp.sign * (np.array([one.total for one in sums]) - (ahead.gain or 0.0))
    if ahead.keeps_gain is None:
        return q
    first = int(mdp.pairs.first[state])
    return np.asarray(np.where(ahead.keeps_gain[first : first + len(q)], q, -np.inf))


def _choice(
    q: Floats, actions: list[int], temperature: float | None, policy: int | Floats | None
) -> tuple[float, Floats]:
    """The best or the soft best of `q`, and the probability of each of these actions."""
    top = float(q.max())
    if temperature is not None and math.isfinite(top):
        weights = np.exp((q - top) / temperature)
        return top + temperature * math.log(weights.sum()), weights / weights.sum()
    if isinstance(policy, np.ndarray):
        return top, policy[actions]
    return top, np.array([action == policy for action in actions], float)


def _basis(value: float, top: float, q: Floats, probabilities: Floats, ahead: Lookahead) -> Basis:
    """Which equation the value satisfies. All the numbers are rewards."""
    slack = ahead.margin + _ROUNDING * float(np.abs(q[np.isfinite(q)]).max(initial=0))
    if math.isclose(value, top, rel_tol=0, abs_tol=slack):
        return "best" if ahead.temperature is None else "soft"
    taken = probabilities > 0
    if taken.any() and math.isclose(value, float(probabilities[taken] @ q[taken]), rel_tol=0, abs_tol=slack):
        return "policy"
    return "unsettled"
