"""How far a feedback loop is from instability (Astrom and Murray, Feedback Systems, "Stability Margins").

With the plant P and the controller C, the loop at the actions is L = -C P and its sensitivity is S = (I + L)^-1.
Where there are several actions, each one's loop is opened in turn, and the least margin counts.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rltoolkit.core.arrays import Array, Floats

# In radians a step. Even spacing follows resonances and delays, and geometric spacing slow loops.
FREQUENCIES = np.union1d(np.geomspace(1e-6, 3, 300), np.linspace(0, np.pi, 401)[1:])
# The z-transform of a step, at those.
_STEP = 1 / (1 - np.exp(-1j * FREQUENCIES[:, None, None]))


@dataclass(frozen=True, eq=False)
class System:
    """x' = A x + B u and y = C x + D u."""

    A: Floats
    B: Floats
    C: Floats
    D: Floats

    @cached_property
    def response(self) -> Array:
        """(frequencies, outputs, inputs): C (z I - A)^-1 B + D. In Schur's form, each is one back substitution."""
        from scipy.linalg import matrix_balance, schur

        balanced, (scale, _) = matrix_balance(self.A, permute=False, separate=True)
        triangle, basis = schur(balanced, output="complex")
        inputs = basis.conj().T @ (self.B / scale[:, None])
        z = np.exp(1j * FREQUENCIES)[:, None]
        states = np.empty((len(inputs), len(z), inputs.shape[1]), complex)
        for row in reversed(range(len(inputs))):
            known = np.tensordot(triangle[row, row + 1 :], states[row + 1 :], 1)
            states[row] = (inputs[row] + known) / (z - triangle[row, row])
        return np.asarray(np.tensordot(self.C * scale @ basis, states, 1).transpose(1, 0, 2) + self.D)


class Margins(NamedTuple):
    """For a loop that is not stable, `gain` and `lower_gain` are 1, `phase` is 0 and the peak is infinite.

    Attributes:
        gain, lower_gain: The loop stays stable while the plant's gain is multiplied by anything between these.
        phase: And while it lags by this many more degrees.
        peak_sensitivity: The most that feedback magnifies a disturbance at any frequency.
    """

    gain: float
    lower_gain: float
    phase: float
    peak_sensitivity: float

    def describe(self) -> dict[str, float | None]:
        return {name: value if math.isfinite(value) else None for name, value in self._asdict().items()}


UNSTABLE = Margins(1.0, 1.0, 0.0, math.inf)


@dataclass(frozen=True, eq=False)
class Loop:
    """A plant with no direct term, under a controller whose inputs are its readings and then the set point."""

    plant: System
    controller: System

    @cached_property
    def closed(self) -> System:
        """From the set point to the readings."""
        plant = self.plant
        controller = self.controller
        size = len(plant.C)
        of_readings, of_setpoint = np.hsplit(controller.B, [size])
        direct, direct_setpoint = np.hsplit(controller.D, [size])
        A = np.block(
            [[plant.A + plant.B @ direct @ plant.C, plant.B @ controller.C], [of_readings @ plant.C, controller.A]]
        )
        B = np.vstack([plant.B @ direct_setpoint, of_setpoint])
        return System(A, B, np.pad(plant.C, ((0, 0), (0, len(controller.A)))), np.zeros((size, B.shape[1])))

    @cached_property
    def poles(self) -> Array:
        """Largest first."""
        poles = np.linalg.eigvals(self.closed.A)
        return poles[np.argsort(-np.abs(poles), kind="stable")]

    @cached_property
    def sensitivity(self) -> Array:
        """(frequencies, k, k)."""
        loop = -self._feedback @ self.plant.response
        return np.linalg.inv(np.eye(loop.shape[1]) + loop)

    @property
    def peak_sensitivity(self) -> float:
        """It means something only if the loop is stable."""
        return float(np.abs(np.einsum("fkk->fk", self.sensitivity)).max())

    @cached_property
    def margins(self) -> Margins:
        if abs(self.poles[0]) >= 1:
            return UNSTABLE
        loops = (1 / np.einsum("fkk->kf", self.sensitivity) - 1).copy()
        loops[:, -1] = loops[:, -1].real  # As it is at the highest frequency, but for rounding.
        on_axis = _at_crossings(loops, loops.imag).real
        factors = -1 / on_axis[on_axis < 0]
        lags = np.abs(np.angle(-_at_crossings(loops, np.abs(loops) - 1), deg=True))
        gain = factors[factors > 1].min(initial=math.inf)
        lower_gain = factors[factors < 1].max(initial=0)
        return Margins(float(gain), float(lower_gain), float(lags.min(initial=math.inf)), self.peak_sensitivity)

    def after_load(self) -> Floats:
        """(p, k): the sum over time of each reading's squared error, after a step of 1 in a load on each action."""
        return _energy(self.plant.response @ self.sensitivity * _STEP)

    def after_offset(self) -> Floats:
        """(p, p): likewise, after a step of 1 that is added to each reading."""
        return _energy((np.eye(len(self.plant.C)) + self.plant.response @ self.sensitivity @ self._feedback) * _STEP)

    def noise_gain(self) -> Floats:
        """(k, p): each action's variance, for white noise of variance 1 in each reading."""
        return _energy(self.sensitivity @ self._feedback)

    def after_setpoint(self, doublings: int) -> Floats:
        """(doublings, p, c): the readings 1, 2, 4... steps after a step of 1 in each set point."""
        power = self.closed.A
        states = self.closed.B
        readings = []
        for _ in range(doublings):
            readings.append(self.closed.C @ states)
            states = states + power @ states
            power = power @ power
        return np.array(readings)

    @property
    def _feedback(self) -> Array:
        return self.controller.response[:, :, : len(self.plant.C)]


def _at_crossings(values: Array, signed: Floats) -> Array:
    """The values, interpolated, wherever `signed` passes through 0 along a row."""
    before = signed[:, :-1]
    after = signed[:, 1:]
    crosses = (before != 0) & (before * after <= 0)
    share = before[crosses] / (before[crosses] - after[crosses])
    return np.asarray(values[:, :-1][crosses] + share * np.diff(values)[crosses])


def _energy(response: Array) -> Floats:
    """The sum of squares of its impulse response, by Parseval's theorem."""
    return np.asarray(np.trapezoid(np.square(np.abs(response)), FREQUENCIES, axis=0) / np.pi)
