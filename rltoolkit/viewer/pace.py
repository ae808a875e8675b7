"""How fast a lane goes: in sweeps or steps a second."""

import numpy as np

from rltoolkit.drawing.view import View
from rltoolkit.viewer.lane import Lane

# Training starts slowly enough to follow, for some seconds, and then doubles its pace every so many.
_SLOW_START = 4.0
_DOUBLING = 0.9
_MOST_DOUBLINGS = 20
# The pace at first: a planner's sweeps a second, and a learner's steps as a multiple of its view's rate. Short falls
# are over in a blink, so a world that does not take turns is shown in slow motion.
_SWEEP_RATE = 2.5
_TURN_BASED_LEARNING = 2
_REAL_TIME_LEARNING = 0.4

# A table of more states takes most of a frame to report and to paint, so training renews it only every so many seconds.
_LARGE_TABLE = 50_000
LARGE_TABLES_INTERVAL = 0.15

# Seconds to rest on the end of an episode.
REST = 0.9
# People cannot balance at full speed.
_HUMAN_SPEED = 0.3
# Past this many steps, an episode in a turn-based world speeds up as it goes.
_UNHURRIED_STEPS = 25


def of_training(lane: Lane, view: View, seconds: float = 0.0) -> float:
    """After so many `seconds` of it."""
    if not lane.episode.steps:
        rate = _SWEEP_RATE
    elif view.turn_based:
        rate = _TURN_BASED_LEARNING * view.rate
    else:
        rate = _REAL_TIME_LEARNING * view.rate
    doublings = max(seconds - _SLOW_START, 0) / _DOUBLING
    return float(rate * 2 ** min(doublings, _MOST_DOUBLINGS))


def is_large(lane: Lane) -> bool:
    values = getattr(lane.agent, "values", None)
    return isinstance(values, np.ndarray) and len(values) > _LARGE_TABLE


def of_play(lane: Lane, view: View, human: bool) -> float:
    if view.turn_based:
        return view.rate * max(1.0, lane.episode.length / _UNHURRIED_STEPS)
    if human:
        return view.rate * _HUMAN_SPEED
    return view.rate
