"""Sparing a small job the compiler.

Compiling the solver takes seconds, and plain Python solves a textbook's model in a tenth of one. So a command that
solves one model may start with an allowance of lines of Python. A kernel that has never been compiled spends it, if its
arrays are small. When it runs out, the call is undone and made again by compiled code.

A program gets no allowance: it may solve many models, and would meet the compiler when it least expected to.
"""

import contextlib
import functools
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from types import FrameType
from typing import Any

import numpy as np

# About half a second. Lines are counted, and not seconds, so that a job goes the same way on any machine.
_LINES = 1_500_000
# A kernel with more array elements than this would only waste the allowance.
_MOST_ELEMENTS = 100_000
# With arrays, these are the arguments whose changes can be undone.
_IMMUTABLE = (int, float, str, np.generic, type(None))


class _Spent(Exception):
    """The allowance ran out."""


@dataclass
class _Allowance:
    """`deferred` holds the compilations that it has put off."""

    lines: int = 0
    deferred: list[Callable[[], object]] = field(default_factory=list)

    def count_line(self, frame: FrameType, event: str, value: object) -> Any:
        self.lines -= 1
        if self.lines == 0:
            raise _Spent
        return self.count_line

    def give_up(self) -> None:
        """The job needs the compiler after all. With every kernel on disk, it will not be interpreted next time."""
        self.lines = 0
        deferred, self.deferred = self.deferred, []
        for compile_kernel in deferred:
            compile_kernel()


_allowance = _Allowance()


@contextlib.contextmanager
def allowance() -> Iterator[None]:
    """Meanwhile, kernels that have never been compiled start as plain Python."""
    _allowance.lines = _LINES
    try:
        yield
    finally:
        _allowance.lines = 0
        _allowance.deferred.clear()


def permit(kernel: Any, is_on_disk: Callable[[], bool]) -> None:
    """Step in where Numba finds that it has no code for a call's arguments, which costs other calls nothing."""
    compile_for = kernel._compile_for_args

    def code_for(*arguments: object) -> object:
        if sys.gettrace() == _allowance.count_line:  # Its caller is being interpreted.
            return kernel.py_func
        if _allowance.lines > 0 and not is_on_disk():
            if _is_small(arguments):
                _allowance.deferred.append(functools.partial(compile_for, *arguments))
                return functools.partial(_attempt, kernel)
            _allowance.give_up()
        return compile_for(*arguments)

    kernel._compile_for_args = code_for


def _attempt(kernel: Any, *arguments: object) -> object:
    arrays = [leaf for leaf in _leaves(arguments) if isinstance(leaf, np.ndarray) and leaf.flags.writeable]
    originals = [array.copy() for array in arrays]
    # Compiled code has its own rules for overflow and division by zero, so those are left to it too.
    with contextlib.suppress(_Spent, ArithmeticError), np.errstate(all="ignore", over="raise"), _counting_lines():
        return kernel.py_func(*arguments)
    for array, original in zip(arrays, originals, strict=True):
        array[...] = original
    _allowance.give_up()
    return kernel(*arguments)


@contextlib.contextmanager
def _counting_lines() -> Iterator[None]:
    debugger = sys.gettrace()
    sys.settrace(_allowance.count_line)
    try:
        yield
    finally:
        sys.settrace(debugger)


def _is_small(arguments: tuple[object, ...]) -> bool:
    leaves = list(_leaves(arguments))
    if not all(isinstance(leaf, (np.ndarray, *_IMMUTABLE)) for leaf in leaves):
        return False
    return sum(leaf.size for leaf in leaves if isinstance(leaf, np.ndarray)) <= _MOST_ELEMENTS


def _leaves(value: object) -> Iterator[object]:
    if isinstance(value, tuple):
        for part in value:
            yield from _leaves(part)
    else:
        yield value
