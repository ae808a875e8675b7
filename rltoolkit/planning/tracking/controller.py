"""Offset-free control (Muske and Badgwell, 2002): state feedback on an estimate of the state and of a steady load.

The load is whatever steadily pushes on the readings that the model does not know of. A Kalman filter estimates it
beside the state, and the point to regulate about moves so that the readings still rest at their set point:

    estimate += kalman_gain @ (reading - estimate[:p])                    estimate = [state, load]
    shift     = [wanted - setpoint, load]
    action    = clip(hold + hold_gain @ shift - gain @ (state - target - target_gain @ shift), low, high)
    estimate  = A @ estimate + B @ action + offset

The load's estimate sums the errors, and so is integral action. It cannot wind up, because the filter is told the
action as it was clipped.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from rltoolkit.core import checks
from rltoolkit.core.arrays import Floats
from rltoolkit.core.errors import InputError
from rltoolkit.planning.controller import Controller
from rltoolkit.planning.tracking.margins import Margins, System
from rltoolkit.simulation.simulator import wrapped

LAW = "action = clip(hold + hold_gain @ shift - gain @ (state - target - target_gain @ shift), low, high)"


class KalmanFilter(NamedTuple):
    """A steady Kalman filter of [state, load], which starts from `start_offset + start_gain @ reading`."""

    A: Floats
    B: Floats
    offset: Floats
    kalman_gain: Floats
    start_offset: Floats
    start_gain: Floats


@dataclass(frozen=True, eq=False, kw_only=True)
class TrackingController(Controller):
    """What `lqr` makes of an identified model. `predict` takes the readings, and returns its estimate as its memory.

    Attributes:
        setpoint: The value to hold each of the `controlled` readings at.
        target_gain, hold_gain: How `target` and `hold` move with [a change of set point, load].
        poles: Those of the whole loop, filter included.
        margins: On the model. `checks` has those on each model that was fitted to a part of the log.
        method: What was chosen for it, in words.
    """

    estimator: KalmanFilter
    controlled: Sequence[str]
    setpoint: Floats
    target_gain: Floats
    hold_gain: Floats
    margins: Margins | None = None
    checks: Sequence[Margins] = ()
    method: str = ""
    # For a caller that never passes the memory back. It holds one estimate, or none.
    _kept: list[Floats] = field(default_factory=list, compare=False, repr=False)

    @property
    def readings(self) -> Sequence[str]:
        return self.names[: self.estimator.kalman_gain.shape[1]]

    def with_target(self, target: ArrayLike | Mapping[str, float]) -> Self:
        """The same controller with another set point. Go on with the same memory, and it keeps what it has learned."""
        if isinstance(target, Mapping):
            checks.among("controlled reading", target, self.controlled)
            target = [target.get(name, old) for name, old in zip(self.controlled, self.setpoint, strict=True)]
        wanted = np.atleast_1d(checks.floats("target", target))
        if wanted.shape != self.setpoint.shape or not np.isfinite(wanted).all():
            raise InputError(f"The target must be a finite number for each of {', '.join(self.controlled)}.")
        change = wanted - self.setpoint
        moved_target = self.target + self.target_gain[:, : len(change)] @ change
        moved_hold = self.hold + self.hold_gain[:, : len(change)] @ change
        return replace(self, setpoint=wanted, target=moved_target, hold=moved_hold, _kept=list(self._kept))

    def predict(
        self,
        observation: ArrayLike,
        state: Floats | None = None,
        episode_start: ArrayLike | None = None,
        deterministic: bool = True,
    ) -> tuple[Floats, Floats | None]:
        """The action for these readings, and the memory to pass back as `state`. Call it once each sample time.

        With no `state`, it acts on the readings alone if they are the whole state, and so has no integral action. If
        they are not, it keeps the memory itself. Given the whole state, it is plain LQR.
        """
        readings = np.atleast_2d(checks.floats("observation", observation))
        hides_state = len(self.readings) < len(self.target)
        if readings.shape[1] != len(self.readings):
            if readings.shape[1] != len(self.target):
                raise InputError(f"The controller takes {', '.join(self.readings)}, not {readings.shape[1]} numbers.")
            return super().predict(observation)
        keeps_memory = state is None and hides_state
        if keeps_memory and self._kept and len(self._kept[0]) == len(readings):
            state = self._kept[0]
        estimates = self._estimates(readings, state, episode_start)
        if np.isinf(readings).any() or np.isnan(estimates).any():
            raise InputError(f"An observation must be finite numbers, or NaN once under way; not {observation!r}.")
        actions, memory = self._step(readings, estimates)
        self._kept[:] = [memory] if keeps_memory else []
        if np.ndim(observation) > 1:
            return actions, memory
        return actions[0], memory

    def _estimates(self, readings: Floats, memory: Floats | None, episode_start: ArrayLike | None) -> Floats:
        """Those from before these readings. At a start, the plant is taken to be at rest with no load."""
        fresh = self.estimator.start_offset + readings @ self.estimator.start_gain.T
        if memory is None:
            return fresh
        if np.shape(memory) != fresh.shape:
            raise InputError(
                f"state must be what predict last returned, of shape {fresh.shape}, not {np.shape(memory)}."
            )
        return np.where(np.reshape(episode_start if episode_start is not None else False, (-1, 1)), fresh, memory)

    def _step(self, readings: Floats, estimates: Floats) -> tuple[Floats, Floats]:
        A, B, offset, kalman_gain, _, _ = self.estimator
        size = len(self.target)
        surprises = wrapped(readings - estimates[:, : readings.shape[1]], self.angles)
        estimates = estimates + np.nan_to_num(surprises) @ kalman_gain.T  # A missing reading is no surprise.
        estimates = wrapped(estimates, self.angles, self.target)
        loads = estimates[:, size:]
        targets = self.target + loads @ self.target_gain[:, len(self.setpoint) :].T
        holds = self.hold + loads @ self.hold_gain[:, len(self.setpoint) :].T
        actions = np.clip(
            holds - wrapped(estimates[:, :size] - targets, self.angles) @ self.gain.T, self.low, self.high
        )
        return actions, estimates @ A.T + actions @ B.T + offset

    def system(self) -> System:
        """From departures of [readings, set point] to those of the action, while that is not clipped."""
        A, B, _, kalman_gain, _, _ = self.estimator
        of_setpoint, of_load = np.hsplit(self.hold_gain + self.gain @ self.target_gain, [len(self.setpoint)])
        of_estimate = np.hstack([-self.gain, of_load])
        kept = np.eye(len(A)) - kalman_gain @ np.eye(len(self.readings), len(A))
        closed = A + B @ of_estimate
        inputs = np.hstack([closed @ kalman_gain, B @ of_setpoint])
        return System(closed @ kept, inputs, of_estimate @ kept, np.hstack([of_estimate @ kalman_gain, of_setpoint]))

    def _feedback(self) -> tuple[Floats, Floats, Floats, Floats]:
        system = self.system()
        return system.A, system.B[:, : len(self.readings)], system.C, system.D[:, : len(self.readings)]

    def describe(self) -> dict[str, Any]:
        """Everything needed to run it elsewhere. A missing limit is null, and so is a margin that has no end."""
        return {
            **super().describe(),
            "law": LAW,
            "readings": list(self.readings),
            "controlled": list(self.controlled),
            "setpoint": self.setpoint.tolist(),
            "target_gain": self.target_gain.tolist(),
            "hold_gain": self.hold_gain.tolist(),
            **{name: matrix.tolist() for name, matrix in self.estimator._asdict().items()},
            "margins": self.margins and self.margins.describe(),
            "checks": [margins.describe() for margins in self.checks],
            "method": self.method,
        }
