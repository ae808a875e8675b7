"""What a view may read and ask for: one agent's run in one environment. The viewer provides it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import gymnasium

from rltoolkit.core.arrays import Action, Array, Bools, Floats, Observation
from rltoolkit.drawing import style
from rltoolkit.drawing.cached import Turns
from rltoolkit.mdp.model import MDP
from rltoolkit.simulation.decision import Decision
from rltoolkit.simulation.simulator import Simulator
from rltoolkit.simulation.transitions import Transitions

Env = gymnasium.Env[Observation, Action]
ResetOptions = dict[str, Any] | None
Change = Callable[[Env], Env]
Resume = Callable[[Observation], ResetOptions]

# How many of an episode's latest steps are kept.
HISTORY = 300


class _OnDemand:
    """A table that may be given as a function, which is called when the table is first read."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __set__(self, instance: object, table: Floats | Callable[[], Floats] | None) -> None:
        vars(instance)[self._name] = table

    def __get__(self, instance: object, owner: type | None = None) -> Floats | None:
        if instance is None:  # The field's default.
            return None
        fields = vars(instance)
        if callable(fields[self._name]):
            fields[self._name] = fields[self._name]()
        table: Floats | None = fields[self._name]
        return table


@dataclass(frozen=True, eq=False)
class Knowledge:
    """What an agent offers to be drawn. Whatever it lacks is None.

    Attributes:
        values: (S,), from its table.
        q_values: (S, A), from its table or its latest sweep.
        policy: From its table: the (S,) numbers of its actions, or their (S, A) probabilities.
        actions: The A actions that its table numbers.
        costs: Whether its values are costs, of which less is better.
        unknown: (S,) mask of the states for which its table has nothing.
        value_of: Gives the (n,) values of n observations.
        action_for: Gives its actions for n observations. Asking leaves the run as it was.
        mdp: The finite model that it plans in.
        learned: The simulator that it learned, and `data`, the steps that it had by its latest fit.
        looks_ahead: Whether it holds a plan in its memory, or has a policy that it made in its learned simulator.
        forecast: Gives its learned simulator's mean next states, for (n, d) states and n actions.
        working: How its algorithm came by its latest values: its `Progress.working`.
        swept: (S,): if its values are one sweep of value iteration, those that the sweep began with. They, and not
            `values`, are then the V' in its Q-values r + discount * P V'.
        agent: The agent itself. Asking it to act may disturb the run.
    """

    values: Floats | None = None
    q_values: _OnDemand = _OnDemand()
    policy: Array | None = None
    actions: Array | None = None
    value_of: Callable[[Array], Floats] | None = None
    action_for: Callable[[Array], Array] | None = None
    mdp: MDP | None = None
    forecast: Callable[[Floats, Array], Floats] | None = None
    working: object = None
    swept: Floats | None = None
    agent: object = None
    learned: Simulator | None = None
    data: Transitions | None = None
    looks_ahead: bool = False
    costs: bool = False
    unknown: Bools | None = None

    @property
    def visits(self) -> Floats | None:
        """(S, A) tries of each action, if its `working` counts them. For a learner of state values, A is 1."""
        visits: Floats | None = getattr(self.working, "visits", None)
        return visits

    @property
    def tried(self) -> Bools | None:
        """Where `visits` is above 0."""
        tried: Bools | None = getattr(self.working, "tried", None)
        return tried

    @cached_property
    def value_range(self) -> tuple[float, float] | None:
        """The least and the greatest of its finite `values`."""
        if self.values is None:
            return None
        return style.value_range(self.values)


class Step(Protocol):
    """An action and what followed. A reset is a step whose action is None."""

    @property
    def observation(self) -> Observation: ...
    @property
    def action(self) -> Action: ...
    @property
    def reward(self) -> float: ...

    @property
    def decision(self) -> Decision | None:
        """What lay behind the action, where that is known. None too if the state was then changed by hand."""


class Episode(Protocol):
    @property
    def steps(self) -> Sequence[Step]:
        """The latest, up to `HISTORY` of them. There are none until the first reset."""

    @property
    def length(self) -> int:
        """The actions taken in all."""

    @property
    def over(self) -> bool: ...


class Run(Protocol):
    @property
    def env(self) -> Env:
        """The viewer's own copy. An edit replaces it."""

    @property
    def episode(self) -> Episode: ...

    @property
    def knowledge(self) -> Knowledge:
        """A new object whenever the agent changes, so that a picture of it can be kept until then."""

    @property
    def value_range(self) -> tuple[float, float] | None:
        """The ends of the colour scale that agents side by side share. None if the view is to choose its own."""

    @property
    def phase(self) -> float:
        """How far the latest step's animation has come, from 0 to 1."""

    @property
    def version(self) -> int:
        """Counts resets and steps. It goes down again as the user steps back."""

    @property
    def rewound(self) -> bool:
        """Whether the user has stepped back, so that the environment's own state is later than what is shown."""

    @property
    def training(self) -> bool:
        """Whether the agent is still learning or planning. Meanwhile, the environment is the trainer's to change."""

    @property
    def busy(self) -> bool:
        """Whether the trainer is at work on its own thread, so that the environment's state may change at any time."""

    @property
    def is_unhurried(self) -> bool:
        """Whether this is a still or a recording, where a frame may take as long as it needs."""

    @property
    def turns(self) -> Turns:
        """For a `CachedPicture` to take with all the others in the window."""

    def replace_observation(self, observation: Observation) -> None:
        """Say what the agent now sees, after the view has changed the environment's state."""

    def edit(self, change: Change, resume: Resume | None = None) -> None:
        """Give every agent on the screen a changed finite world, or raise `InputError` if that has no solution.

        `change` makes a new unwrapped environment from the old. `resume` gives the options with which the new one's
        `reset` carries on from an observation, or None to start afresh.
        """

    def say(self, words: str) -> None:
        """Show a message for a few seconds."""
