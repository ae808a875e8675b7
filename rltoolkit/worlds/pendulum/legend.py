"""What charts call the cart and pole's coordinates and pushes, and how far they reach."""

import math

import numpy as np

from rltoolkit.envs.legend import Legend
from rltoolkit.worlds.pendulum.physics import NAMES, Pendulum

_UNITS = ("m", "m/s", "rad", "rad/s")
# Past this angle, in radians, a pole's spin no longer grows in step with how far it has fallen.
_WIDEST_LEAN = 1.0
# How far a chart reaches, in multiples of `typical_spin`.
_SPIN_REACH = 2.5


def typical_spin(physics: Pendulum) -> float:
    """The spin that would just carry the pole from its limit back to upright, in radians a second."""
    natural_frequency = math.sqrt(max(physics.gravity, 1) / (4 / 3 * physics.half_length))
    return min(physics.angle_limit, _WIDEST_LEAN) * natural_frequency


def legend(physics: Pendulum) -> Legend:
    coordinates = [f"{name} ({unit})" for name, unit in zip(NAMES, _UNITS, strict=True)]
    actions = ["push left", "push right"]
    if physics.continuous:
        actions = [f"push (× {physics.force:g} N)"]
    reach = np.array([np.inf, np.inf, np.inf, _SPIN_REACH * typical_spin(physics)])
    return Legend(coordinates, actions, axes=("theta", "theta_dot"), limits=(-reach, reach))
