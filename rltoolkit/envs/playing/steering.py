"""The say that a watcher has in a learner's run."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from rltoolkit.core.arrays import Action, Observation
from rltoolkit.simulation.decision import Decision


class Step(NamedTuple):
    """One step of an environment. A reset is one with no action."""

    observation: Observation
    action: Action = None
    reward: float = 0.0
    terminated: bool = False
    truncated: bool = False
    decision: Decision | None = None


class Leap(NamedTuple):
    """So many `steps` were taken unseen. They end at `observation`, in an episode of this `length` and `total`."""

    steps: int
    observation: Observation
    length: int
    total: float


class Steering:
    """An `on_step` that may also hold a learner back, hurry it, change its settings or choose its actions.

    As it stands it only passes each step on to `see`. Every learner can be held back. The rest is for those that ask,
    and with no `settings` and no actions they learn just what they would have learned unwatched.

    Attributes:
        settings: Values of "epsilon" and "learning_rate", in place of the learner's own.
        in_force: Set by the learner: those of these settings that it has. None is a rate that falls by itself.
        takes_actions: Set by the learner: whether it asks for `take_action`.
        by_hand: Whether the actions are now a person's.
    """

    def __init__(self, see: Callable[[Step], None] = lambda step: None) -> None:
        self._see = see
        self.settings: Mapping[str, float] = {}
        self.in_force: Mapping[str, float | None] = {}
        self.takes_actions = False
        self.by_hand = False

    def __call__(self, step: Step) -> None:
        self._see(step)

    def before_reset(self) -> None:
        """Return when the next episode may begin."""

    def before_step(self) -> None:
        """Return when the next step may be taken."""

    def take_action(self) -> Action | None:
        """The action that the next step is to take, or None for the learner's own."""
        return None

    def unseen_steps(self) -> float:
        """How many of the next steps a compiled loop may take without showing them."""
        return 0

    def leapt(self, leap: Leap) -> None:
        """Some of those have been taken."""

    @property
    def wants_working(self) -> bool:
        """Whether a planner is to `show` each of its iterations."""
        return False

    def show(self, progress: Any, is_step: bool) -> None:
        """A `Progress` from deep within a planner: a step of its algorithm, or else only word of what it does next."""

    def wants_report(self, is_due: bool) -> bool:
        """Whether a `Progress` is to follow the latest step. `is_due` is the learner's own answer."""
        return is_due
