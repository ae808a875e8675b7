"""Designing one tracking controller: LQR for the gain, its dual for the Kalman filter, and where to rest."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from rltoolkit.core.arrays import Floats
from rltoolkit.learning.identification.model import IdentifiedSimulator
from rltoolkit.planning.equilibrium import TIE_BREAK, half_range
from rltoolkit.planning.riccati import scaled_riccati
from rltoolkit.planning.tracking.controller import KalmanFilter, TrackingController
from rltoolkit.planning.tracking.plant import Plant

# No equation is trusted beyond this variance, in deviations of its reading squared; nor a sensor beyond that share.
_LEAST_NOISE = 1e-8
_LEAST_SENSOR_SHARE = 1e-9
# Each reading has at least this share of the noisiest one's variance.
_LEAST_NOISE_SHARE = 0.1
# A load on the actions still has this share of its variance in every direction, so that no error is left for ever.
_LEAST_LOAD_SHARE = 1e-4
# At a start, the plant is taken to be at rest. The action that would hold it there is drawn toward the middle by this
# weight, so that readings which are far from any rest cannot suggest a wild one.
_START_TIE_BREAK = 0.02


@dataclass(frozen=True, eq=False)
class Designer:
    """Makes controllers for one task, which differ in how hard they act and how fast they follow a load.

    Attributes:
        goal: (p,) the set point, with NaN for each reading that is left free.
        state_cost, action_cost: Q, on as many of the first coordinates as it has rows, and R.
    """

    model: IdentifiedSimulator
    plant: Plant
    goal: Floats
    state_cost: Floats
    action_cost: Floats
    low: Floats
    high: Floats
    _regulators: dict[float, tuple[Floats, Floats]] = field(default_factory=dict)

    def controller(self, caution: float, wandering: Floats) -> TrackingController:
        """With R times `caution`, for a load whose change in a step has the (p, p) covariance `wandering`."""
        model = self.model
        given = ~np.isnan(self.goal)
        size = len(self.plant.offset)
        constant, rest_gain = self._rest
        rest = constant + rest_gain[:, : given.sum()] @ self.goal[given]
        gain, cost_to_go = self._regulator(caution)
        names: Sequence[str] = self.plant.space.names(model.report.names, model.input_names)
        return TrackingController(
            gain=gain,
            target=rest[:size],
            hold=rest[size:],
            low=self.low,
            high=self.high,
            poles=np.empty(0),
            cost_to_go=cost_to_go,
            names=names,
            angles=model.angles,
            delay=max(model.delays),
            action_names=model.input_names,
            sample_time=model.sample_time,
            estimator=self._estimator(caution, wandering),
            controlled=tuple(names[axis] for axis in np.flatnonzero(given).tolist()),
            setpoint=self.goal[given],
            target_gain=rest_gain[:size],
            hold_gain=rest_gain[size:],
        )

    @cached_property
    def noise(self) -> tuple[Floats, Floats]:
        """The (p, p) covariances of the equation's error and of the sensor, in the units of the readings.

        They are made diagonal, and no reading is taken to be far surer than the others. A filter that leans on one sure
        reading, or on a correlation, magnifies whatever the model has wrong.
        """
        noise = self.model.predictor.noise
        sensor = noise.sensor.diagonal()
        total = noise.process.diagonal() + sensor
        process = np.maximum(total, _LEAST_NOISE_SHARE * total.max()) - sensor + _LEAST_NOISE
        units = np.square(self.model.units.scale[: len(self.goal)])
        return np.diag(process * units), np.diag(sensor * units)

    @cached_property
    def loads(self) -> dict[str, Floats]:
        """What a load may push on, and its (p, p) covariance, which is as large as the noise.

        With several readings it matters which. Where the actions are weak in some direction, only the second gives
        integral action of one speed in all. But with fewer actions than readings, it would miss some loads.
        """
        size = len(self.goal)
        variances = np.add(*self.noise).diagonal()
        if size == 1 or size > len(self.low):
            return {"readings": np.diag(variances)}
        scale = self.model.units.scale[:size]
        effects = scale[:, None] * self.plant.space.equation.weights[:, :, size:].sum(axis=0)
        along = effects @ effects.T
        along *= size / (along.diagonal() / variances).sum()
        return {"readings": np.diag(variances), "actions": along + _LEAST_LOAD_SHARE * np.diag(variances)}

    def _regulator(self, caution: float) -> tuple[Floats, Floats]:
        if caution not in self._regulators:
            system = self.plant.system
            cost = np.pad(self.state_cost, (0, len(system.A) - len(self.state_cost)))
            scales = np.split(self.plant.space.scale, [len(system.A)])
            gain, cost_to_go, _ = scaled_riccati(system.A, system.B, cost, caution * self.action_cost, *scales)
            self._regulators[caution] = gain, cost_to_go
        return self._regulators[caution]

    def _estimator(self, caution: float, wandering: Floats) -> KalmanFilter:
        """A cautious controller also trusts its sensor less, so that it passes on less noise."""
        system = self.plant.system
        of_load = self.plant.of_load
        size, count = of_load.shape
        process, sensor = self.noise
        A = np.block([[system.A, of_load], [np.zeros((count, size)), np.eye(count)]])
        C = np.eye(count, size + count)
        Q = np.zeros_like(A)
        Q[:size, :size] = of_load @ process @ of_load.T
        Q[size:, size:] = wandering
        R = sensor + (np.sqrt(caution) - 1 + _LEAST_SENSOR_SHARE) * self.loads["readings"]
        scale = np.append(self.plant.space.scale[:size], self.plant.space.scale[:count])
        _, covariance, _ = scaled_riccati(A.T, C.T, Q, R, 1 / scale, 1 / scale[:count])
        kalman_gain = np.linalg.solve(C @ covariance @ C.T + R, C @ covariance).T
        B = np.pad(system.B, ((0, count), (0, 0)))
        return KalmanFilter(A, B, np.pad(self.plant.offset, (0, count)), kalman_gain, *self._start)

    @cached_property
    def _rest(self) -> tuple[Floats, Floats]:
        return self.plant.rest(~np.isnan(self.goal), *self._preferences, TIE_BREAK)

    @cached_property
    def _start(self) -> tuple[Floats, Floats]:
        """The first estimate, as offset + gain @ reading."""
        count = len(self.goal)
        size = len(self.plant.offset)
        constant, gain = self.plant.rest(np.ones(count, np.bool_), *self._preferences, _START_TIE_BREAK)
        offset = np.zeros(size + count)
        offset[count:size] = constant[count:size]
        return offset, np.vstack([np.eye(count), gain[count:size, :count], np.zeros((count, count))])

    @cached_property
    def _preferences(self) -> tuple[Floats, Floats]:
        """The weights of [readings, actions], and where each would rather be: a mean, or between the limits."""
        count = len(self.goal)
        low, high = self.model.bounds
        ranges = np.append(half_range(low[:count], high[:count]), half_range(self.low, self.high))
        idle = self.model.units.mean.copy()
        is_limited = np.isfinite(self.high - self.low)
        idle[count:][is_limited] = (self.low[is_limited] + self.high[is_limited]) / 2
        return 1 / ranges, idle
