"""From the options that several learners share to the constants of their rules."""

from rltoolkit.core import checks
from rltoolkit.core.errors import unknown
from rltoolkit.envs.playing.live import LiveEnv
from rltoolkit.learning.model_free.acting import Exploration
from rltoolkit.learning.model_free.linear import Linear
from rltoolkit.learning.model_free.step_sizes import FALLING, StepSize
from rltoolkit.learning.model_free.traces import Traces, no_traces

_TRACES = ("replacing", "accumulating")


def step_size(learning_rate: float | None, discount: float, longest_scale: float) -> StepSize:
    """The default rate falls only on the time scale of the horizon 1 / (1 - discount), over which targets move.

    `longest_scale` caps that. The noisier a rule's targets are, the shorter it should be.
    """
    scale = 1 / max(1 - discount, 1 / longest_scale)
    if learning_rate is None:
        return StepSize(FALLING, scale)
    return StepSize(checks.number("learning_rate", checks.positive("learning_rate", learning_rate), 0, 1), scale)


def exploring(env: LiveEnv, epsilon: float, exploration: float) -> Exploration:
    """`exploration` is a share of the steps."""
    assert env.cap is not None
    return Exploration(checks.number("epsilon", epsilon, 0, 1), checks.number("exploration", exploration, 0) * env.cap)


def traces_of(function: Linear, discount: float, trace_decay: float, kind: str) -> Traces:
    if kind not in _TRACES:
        raise unknown("kind of traces", kind, _TRACES)
    return no_traces(function, discount * checks.number("trace_decay", trace_decay, 0, 1), kind == "replacing")
