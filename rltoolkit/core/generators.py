"""The global random generators of Python, NumPy and PyTorch. Other people's code uses them; ours leaves them be."""

import contextlib
import random
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np


def states() -> tuple[Any, ...]:
    torch = sys.modules.get("torch")
    return random.getstate(), np.random.get_state(), torch and torch.get_rng_state()  # noqa: NPY002


def restore(saved: tuple[Any, ...]) -> None:
    random.setstate(saved[0])
    np.random.set_state(saved[1])  # noqa: NPY002
    if saved[2] is not None:
        sys.modules["torch"].set_rng_state(saved[2])


def seed(number: int) -> None:
    random.seed(number)
    np.random.seed(number % 2**32)  # noqa: NPY002
    if "torch" in sys.modules:
        sys.modules["torch"].default_generator.manual_seed(number)


@contextlib.contextmanager
def kept() -> Iterator[None]:
    """Puts them back afterwards."""
    before = states()
    try:
        yield
    finally:
        restore(before)
