"""Handing linear systems to python-control, which is imported only then."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rltoolkit.core.arrays import Floats
from rltoolkit.core.errors import missing_extra
from rltoolkit.learning.delays import with_delay
from rltoolkit.learning.learned_simulator import LearnedSimulator


def plant(A: Floats, B: Floats, model: LearnedSimulator) -> Any:
    """From a model's actions to its readings, with its delay added to these matrices."""
    A, B = with_delay(A, B, model.delay)
    size = model.reading_count
    direct = np.zeros((size, B.shape[1]))
    return state_space(
        A, B, np.eye(size, len(A)), direct, model.sample_time, model.input_names, (model.names or ())[:size]
    )


def state_space(
    A: Floats, B: Floats, C: Floats, D: Floats, sample_time: float | None, inputs: Sequence[str], outputs: Sequence[str]
) -> Any:
    """x' = A x + B u and y = C x + D u. With no sample time, it is discrete with a step that is left open."""
    try:
        import control
    except ImportError:
        raise missing_extra("python-control", "control") from None
    return control.ss(A, B, C, D, sample_time or True, inputs=_signals(inputs), outputs=_signals(outputs))


def _signals(names: Sequence[str]) -> list[str] | None:
    """python-control keeps the full stop for joining a system's name to a signal's."""
    return [name.replace(".", "_") for name in names] or None
