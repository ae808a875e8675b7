"""From the options that several learners share to the constants of their rules."""

from typing import NamedTuple

from rltoolkit.core import checks
from rltoolkit.core.errors import unknown
from rltoolkit.envs.playing.live import LiveEnv
from rltoolkit.learning.model_free.acting import Exploration
from rltoolkit.learning.model_free.linear import Linear
from rltoolkit.learning.model_free.step_sizes import FALLING, StepSize
from rltoolkit.learning.model_free.traces import Traces, no_traces

_TRACES = ("replacing", "accumulating")


class DefaultRate(NamedTuple):
    """How a rule's learning rate falls when none is given: see `StepSize`. Noisy targets need low numbers.

    The scale is the horizon 1 / (1 - discount), over which targets still move, but at most `longest_scale`.
    """

    longest_scale: float
    floor: float = 0.0


def step_size(env: LiveEnv, learning_rate: float | None, discount: float, default: DefaultRate) -> StepSize:
    assert env.cap is not None
    fixed = FALLING
    if learning_rate is not None:
        fixed = checks.number("learning_rate", checks.positive("learning_rate", learning_rate), 0, 1)
    return StepSize(fixed, 1 / max(1 - discount, 1 / default.longest_scale), default.floor, env.cap)


def exploring(env: LiveEnv, epsilon: float, exploration: float) -> Exploration:
    """`exploration` is a share of the steps."""
    assert env.cap is not None
    return Exploration(checks.number("epsilon", epsilon, 0, 1), checks.number("exploration", exploration, 0) * env.cap)


def traces_of(function: Linear, discount: float, trace_decay: float, kind: str) -> Traces:
    if kind not in _TRACES:
        raise unknown("kind of traces", kind, _TRACES)
    return no_traces(function, discount * checks.number("trace_decay", trace_decay, 0, 1), kind == "replacing")
