"""A planner's working: records of its steps, for show, and the onlooker who is told of them as they happen."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from rltoolkit.core.arrays import Floats, Ints
from rltoolkit.planning.discretization import Interpolated
from rltoolkit.simulation.simulator import Policy


@dataclass(frozen=True, eq=False)
class FittedIteration:
    """One regression of fitted value iteration, or of fitted Q iteration.

    Attributes:
        number: From 1.
        states: (m, d), and `targets`, their (m,) y.
        function: The fit: from (n, d) states to (n,) values or, if there are `actions`, to (n, A) Q-values.
        actions: For fitted Q iteration, the (m,) numbers of the actions that the targets are for.
        setup: The choices that were made for it, in words.
    """

    number: int
    states: Floats
    targets: Floats
    function: Callable[[Floats], Floats]
    actions: Ints | None = None
    setup: str = ""

    def value(self, states: Floats) -> Floats:
        """V, or max_a Q."""
        values = self.function(states)
        if self.actions is None:
            return values
        return np.asarray(values.max(axis=1))

    def fitted(self, rows: slice) -> Floats:
        """What the fit gives in place of some of the targets."""
        values = self.function(self.states[rows])
        if self.actions is None:
            return values
        return values[range(len(values)), self.actions[rows]]


@dataclass(frozen=True, eq=False)
class GridSweep:
    """The values on a grid after `number` sweeps of value iteration from 0, or with None, once it has been solved."""

    number: int | None
    values: Interpolated
    setup: str = ""


Iterate = FittedIteration | GridSweep


@dataclass(frozen=True)
class Attempt:
    """A plan's `method`, and its mean return in the simulator. With no `score`, it survived every episode."""

    method: str
    score: float | None
    is_best: bool


@dataclass(frozen=True, eq=False)
class Searching:
    """A search among set-ups: what it is `doing`, if it is not over; what it has `tried`; and the iterate in hand."""

    doing: str
    tried: tuple[Attempt, ...]
    iterate: Iterate | None


def iterate_of(working: object) -> Iterate | None:
    """The one that a `Progress.working` is, or holds."""
    if isinstance(working, Searching):
        return working.iterate
    return working if isinstance(working, Iterate) else None


class Onlooker:
    """Is told what a search does. This one is nobody, and telling it must change nothing that the search finds."""

    @property
    def is_watching(self) -> bool:
        """Whether each iterate is wanted, so that it is worth making."""
        return False

    def hear(self, doing: str, afresh: bool = False) -> None:
        """What comes next, in words. `afresh` if that owes nothing to the last iterate."""

    def see(self, iterate: Iterate, policy: Policy) -> None:
        """An iterate, and the policy that goes with it."""

    def note(self, attempt: Attempt) -> None:
        """A plan has been judged."""
