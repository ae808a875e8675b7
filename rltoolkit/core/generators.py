"""The global random generators of Python, NumPy and PyTorch. Other people's code uses them; ours leaves them be."""

import contextlib
import random
import sys
from collections.abc import Iterator
from typing import Any, NamedTuple, TypeVar

import numpy as np

# NumPy's global generator, and scikit-learn, refuse seeds from here up.
SEED_LIMIT = 2**32

Item = TypeVar("Item")


class States(NamedTuple):
    """Each in its library's own form. `torch` is None if PyTorch has not been imported."""

    python: Any
    numpy: Any
    torch: Any


def states() -> States:
    torch_state = None
    if sys.modules.get("torch"):
        torch_state = sys.modules["torch"].get_rng_state()
    return States(random.getstate(), np.random.get_state(), torch_state)  # noqa: NPY002


def restore(saved: States) -> None:
    random.setstate(saved.python)
    np.random.set_state(saved.numpy)  # noqa: NPY002
    if saved.torch is not None:
        sys.modules["torch"].set_rng_state(saved.torch)


def seed(number: int) -> None:
    random.seed(number)
    np.random.seed(number % SEED_LIMIT)  # noqa: NPY002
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


@contextlib.contextmanager
def seeded(number: int | None) -> Iterator[None]:
    """Seeds them, and puts them back afterwards. With None it leaves them be."""
    if number is None:
        yield
        return
    with kept():
        seed(number)
        yield


def isolated(items: Iterator[Item], own: States) -> Iterator[Item]:
    """The items, made with the generators in a state of their own. Between items they are the caller's."""
    while True:
        with kept():
            restore(own)
            try:
                item = next(items)
            except StopIteration:
                return
            own = states()
        yield item
