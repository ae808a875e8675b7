"""What charts call the cart and pole's coordinates and pushes, and how far they reach."""

import math

import numpy as np

from rltoolkit.envs.framing import Framing
from rltoolkit.mdp.titles import Titles
from rltoolkit.worlds.pendulum.physics import ANGLE, NAMES, SPIN, Pendulum

_UNITS = ("m", "m/s", "rad", "rad/s")
# Past this angle, in radians, a pole's spin no longer grows in step with how far it has fallen.
_WIDEST_LEAN = 1.0
# How far a chart reaches, in multiples of `typical_spin`.
_SPIN_REACH = 2.5


def typical_spin(physics: Pendulum) -> float:
    """The spin that would just carry the pole from its limit back to upright, in radians a second."""
    natural_frequency = math.sqrt(max(physics.gravity, 1) / (4 / 3 * physics.half_length))
    return min(physics.angle_limit, _WIDEST_LEAN) * natural_frequency


def titles(physics: Pendulum) -> Titles:
    states = [f"{name} ({unit})" for name, unit in zip(NAMES, _UNITS, strict=True)]
    if physics.continuous:
        return Titles(states, action=f"push (× {physics.force:g} N)")
    return Titles(states, action_names=("push left", "push right"))


def framing(physics: Pendulum) -> Framing:
    reach = np.full(len(NAMES), np.inf)
    reach[SPIN] = _SPIN_REACH * typical_spin(physics)
    return Framing(axes=(ANGLE, SPIN), limits=(-reach, reach))
