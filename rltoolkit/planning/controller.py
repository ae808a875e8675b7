"""Linear state feedback, as an agent and as a file to run elsewhere."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rltoolkit.core import checks, notebook
from rltoolkit.core.arrays import Array, Floats
from rltoolkit.core.errors import InputError
from rltoolkit.learning import exports
from rltoolkit.simulation.simulator import wrapped

LAW = "action = clip(hold - gain @ (state - target), low, high)"


@dataclass(frozen=True, eq=False)
class Controller:
    """action = clip(hold - gain @ (state - target), low, high), with differences of angles wrapped to +-pi.

    Attributes:
        gain: (k, d).
        target: (d,) the state that is held, and `hold`, (k,), the action that holds it.
        poles: The eigenvalues of A - B gain, largest first. They hold while the action is not clipped.
        cost_to_go: The matrix P.
        delay: With a delay, the state is followed by the last `delay` actions, oldest first.
        state_of: Gives the states behind observations, for `predict`, where those differ.
        sample_time: How often it must be called: that of the log, where it is known.
    """

    gain: Floats
    target: Floats
    hold: Floats
    low: Floats
    high: Floats
    poles: Array
    cost_to_go: Floats
    names: Sequence[str]
    angles: Sequence[int] = ()
    delay: int = 0
    state_of: Callable[[Array], Floats] | None = None
    action_names: Sequence[str] = ()
    sample_time: float | None = None

    @property
    def can_hold(self) -> bool:
        """Whether the action that holds the target is within the limits."""
        return not ((self.hold < self.low) | (self.hold > self.high)).any()

    def __call__(self, states: Floats) -> Floats:
        """The actions for (n, d) states."""
        actions = self.hold - wrapped(states - self.target, self.angles) @ self.gain.T
        return np.asarray(np.minimum(np.maximum(actions, self.low), self.high))

    def value(self, states: Floats) -> Floats:
        errors = wrapped(states - self.target, self.angles)
        return np.asarray(-((errors @ self.cost_to_go) * errors).sum(axis=1))

    def predict(
        self,
        observation: ArrayLike,
        state: Floats | None = None,
        episode_start: ArrayLike | None = None,
        deterministic: bool = True,
    ) -> tuple[Floats, Floats | None]:
        """As an agent. Given only the plant's state, it keeps its pending actions in the `state` that it returns."""
        states = np.atleast_2d(checks.floats("observation", observation))
        if not np.isfinite(states).all():
            raise InputError(f"An observation must be finite numbers, not {observation!r}.")
        if self.state_of is not None:
            states = np.asarray(self.state_of(states), float)
        missing = len(self.target) - states.shape[1]
        if missing == 0:
            actions = self(states)
            memory = None
        elif missing == self.delay * len(self.hold):
            pending = self._pending_actions(len(states), state, episode_start)
            actions = self(np.hstack([states, pending]))
            memory = np.hstack([pending[:, len(self.hold) :], actions])
        else:
            raise InputError(f"The controller takes {', '.join(self.names)}, not {states.shape[1]} numbers.")
        if np.ndim(observation) > 1:
            return actions, memory
        return actions[0], memory

    def _repr_html_(self) -> str:
        actions = self.action_names or [f"a{row}" for row in range(len(self.gain))]
        unnamed = range(len(self.names), len(self.target))
        coordinates = [*self.names, *(f"s{column}" for column in unnamed)]
        by_state = np.column_stack([self.target, self.gain.T])
        by_action = np.column_stack([self.hold, self.low, self.high])
        return notebook.page(
            notebook.heading(f"{type(self).__name__}: action = clip(hold - gain (state - target), low, high)"),
            notebook.matrix("state", coordinates, ["target", *(f"gain of {name}" for name in actions)], by_state),
            notebook.matrix("action", actions, ["hold", "low", "high"], by_action),
        )

    def _pending_actions(self, count: int, memory: Floats | None, episode_start: ArrayLike | None) -> Floats:
        """(count, delay * k). At the start of an episode they are as near to 0 as the limits allow."""
        if episode_start is None:
            if memory is None:
                raise InputError(
                    "With a delay, the controller needs its last actions. Begin with predict(observation, "
                    "episode_start=True), and then pass back the state that it returns."
                )
            episode_start = False
        idle = np.tile(np.clip(0.0, self.low, self.high), (count, self.delay))
        if memory is None:
            return idle
        return np.where(np.reshape(episode_start, (-1, 1)), idle, memory)

    def to_control(self) -> Any:
        """As python-control's `StateSpace`, from readings to actions, as departures from the target and unclipped.

        The minus sign is inside, so the loop is `control.feedback(plant, controller, sign=1)`.
        """
        A, B, C, D = self._feedback()
        return exports.state_space(A, B, C, D, self.sample_time, self.names[: D.shape[1]], self.action_names)

    def _feedback(self) -> tuple[Floats, Floats, Floats, Floats]:
        """Its state is the pending actions, which move up one place as the new one joins at the back."""
        count = len(self.hold)
        pending = self.delay * count
        direct, of_pending = np.hsplit(-self.gain, [len(self.target) - pending])
        joins = np.eye(pending, count, count - pending)
        return np.eye(pending, k=count) + joins @ of_pending, joins @ direct, of_pending, direct

    def to_json(self) -> str:
        return json.dumps(self.describe(), indent=2) + "\n"

    def describe(self) -> dict[str, Any]:
        """Everything needed to run it elsewhere. A missing limit is null."""
        return {
            "law": LAW,
            "sample_time": self.sample_time,
            "state": list(self.names),
            "actions": list(self.action_names),
            "gain": self.gain.tolist(),
            "target": self.target.tolist(),
            "hold": self.hold.tolist(),
            "low": _finite_or_none(self.low),
            "high": _finite_or_none(self.high),
            "wrapped_angles": [self.names[index] for index in self.angles],
            "delay": self.delay,
            "poles": [{"real": pole.real, "imaginary": pole.imag} for pole in self.poles.astype(complex).tolist()],
        }


def _finite_or_none(values: Floats) -> list[float | None]:
    return [value if np.isfinite(value) else None for value in values.tolist()]
