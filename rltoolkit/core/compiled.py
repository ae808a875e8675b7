"""Compiling kernels, and running them on several threads.

Kernels release the interpreter lock and run on an ordinary thread pool. Numba's own `prange` is not
used: one of its back ends dies in a forked child, and the other when two threads call it at once.

A kernel may call those of another file that its own imports: a change in either compiles it anew. It should read no
other file's constants, whose changes the cache does not notice.
It never returns an array inside a tuple, because Numba then turns Ctrl-C into a `SystemError`.
"""

import contextlib
import functools
import hashlib
import os
import pickle
import sys
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.typing.templates import infer_getattr, make_overload_method_template
from numba.extending import overload, register_jitable

from rltoolkit.core import interpreting

Function = TypeVar("Function", bound=Callable[..., Any])
Result = TypeVar("Result")
Record = TypeVar("Record", bound=type)

# Casts for indices inside kernels. Numba spares an unsigned one the test for being negative.
signed = cast(Callable[[Any], int], np.int64)
unsigned = cast(Callable[[Any], int], np.uint32)

# Waking a thread costs about as much as this many multiply-adds.
_WORK_PER_THREAD = 100_000
_INTERNAL = {"error_model": "numpy", "fastmath": {"contract"}, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
_CACHE_FAULTS = (OSError, EOFError, pickle.UnpicklingError)
# Code that is compiled into its caller, and allocates nothing.
_INLINED = {"fastmath": {"contract"}, "forceinline": True, "_nrt": False}


# Each module that has kernels -> its source file, and those of every such module that it draws on.
_SOURCES: dict[str, set[str]] = {}
# The name of a method that kernels may call -> each class that has one -> its function.
_METHODS: dict[str, dict[type, Callable[..., object]]] = {}


class _OptionalCache(FunctionCache):  # type: ignore[misc]
    """Numba's cache on disk. One that is full, read-only or damaged costs a compilation, and not the run.

    Numba stamps it with the kernel's own file. This adds those of the kernels that it may call.
    """

    def __init__(self, function: Callable[..., object], sources: set[str]) -> None:
        super().__init__(function)
        others = sorted(sources - {function.__code__.co_filename})
        if others:
            stamps = [hashlib.sha256(Path(source).read_bytes()).digest() for source in others]
            self._cache_file._source_stamp = (self._cache_file._source_stamp, *stamps)

    def has_code(self) -> bool:
        with contextlib.suppress(*_CACHE_FAULTS):
            return bool(self._cache_file._load_index())
        return False

    def load_overload(self, signature: object, context: object) -> object:
        try:
            return super().load_overload(signature, context)
        except _CACHE_FAULTS:
            with contextlib.suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: object, result: object) -> None:
        with contextlib.suppress(*_CACHE_FAULTS):
            super().save_overload(signature, result)


def _note_sources(function: Callable[..., object]) -> set[str]:
    """Record and return the files on which the compiled code of a function's module depends."""
    sources = _SOURCES.setdefault(function.__module__, {function.__code__.co_filename})
    for value in function.__globals__.values():
        if isinstance(value, ModuleType):
            sources |= _SOURCES.get(value.__name__, set())
        elif callable(value):
            sources |= _SOURCES.get(getattr(value, "__module__", ""), set())
    return sources


def _compile(function: Function, also_from: Iterable[str] = (), **options: object) -> Function:
    """`also_from` are files that it draws on, but that its own does not import."""
    if numba.config.DISABLE_JIT:
        return np.errstate(all="ignore")(function)  # As compiled code does.
    compiled = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options)(function)
    sources = _note_sources(function).union(also_from)
    with contextlib.suppress(RuntimeError, OSError):  # With no folder to write to, each process compiles anew.
        compiled._cache = _OptionalCache(function, sources)
    interpreting.permit(compiled, getattr(compiled._cache, "has_code", lambda: False))
    return cast(Function, compiled)


def kernel(function: Function) -> Function:
    """Compile `function` on its first call, keeping the order of its sums."""
    return _compile(function, fastmath={"contract"})


def vector_kernel(function: Function) -> Function:
    """Compile `function`, letting its sums be reordered to fill vector registers."""
    return _compile(function, fastmath={"contract", "reassoc", "nsz"})


def inlined(function: Function) -> Function:
    """Compile `function` into each kernel that calls it."""
    return _compile(function, (), **_INLINED)


def subroutine(function: Function) -> Function:
    """A function that only kernels and other subroutines call. It is plain Python where an `uncompiled` one does.

    It gets no entry from Python, which would take longer to compile than the function itself.
    """
    _note_sources(function)
    return cast(Function, register_jitable(**_INTERNAL)(function))


def inlined_subroutine(function: Function) -> Function:
    """A `subroutine` that is compiled into its callers. It may make no arrays."""
    _note_sources(function)
    return cast(Function, register_jitable(**_INTERNAL, forceinline=True, _nrt=False)(function))


def exact_kernel(function: Function) -> Function:
    """Compile `function` so that it rounds exactly as Python would."""
    return _compile(function, fastmath=False)


def exact_inlined(function: Function) -> Function:
    """Both `inlined` and `exact_kernel`."""
    return _compile(function, fastmath=False, forceinline=True, _nrt=False)


def compiled_as(original: Callable[..., object]) -> Callable[[Function], Function]:
    """Let kernels call `original`, a built-in that Numba does not know, by compiling this function in its place."""

    def register(function: Function) -> Function:
        options = {"error_model": "numpy", "forceinline": True, "_nrt": False}
        overload(original, jit_options=options, strict=False)(lambda *types: function)
        _note_sources(function)
        return function

    return register


def with_methods(record: Record) -> Record:
    """Let kernels call the public methods of a named tuple. Each is compiled into its caller.

    Methods of the same name must take the same number of arguments, in whichever class.
    """
    for name, method in vars(record).items():
        if isinstance(method, FunctionType) and not name.startswith("_"):
            if name not in _METHODS:
                _METHODS[name] = _declare_method(name, method)
            _METHODS[name][record] = method
            _note_sources(method)
    return record


def _declare_method(name: str, example: Callable[..., object]) -> dict[type, Callable[..., object]]:
    """Numba's `overload_method`, but only for the classes that are put in the result.

    The original would hide a field of this name in every other named tuple.
    """
    methods: dict[type, Callable[..., object]] = {}

    @functools.wraps(example)  # Numba reads the signature.
    def find(*types: Any) -> Callable[..., object]:
        return methods[types[0].instance_class]

    template = make_overload_method_template(numba.types.BaseNamedTuple, name, find, inline="never")

    class Template(template):  # type: ignore[misc, valid-type]
        def resolve(self, record: Any, attribute: str) -> object:
            if record.instance_class not in methods:
                return None
            return super().resolve(record, attribute)

    infer_getattr(Template)
    overload(find, jit_options={"error_model": "numpy", **_INLINED}, strict=False)(find)
    return methods


@functools.cache
def _specialised(function: Any, record: type) -> Any:
    copy = FunctionType(function.__code__, function.__globals__, function.__name__)
    copy.__qualname__ = f"{function.__qualname__}.{record.__name__}"  # This names its files in the cache.
    return _compile(copy, _SOURCES[record.__module__], **_INLINED)


def kernel_for(record: type, function: Function) -> Function:
    """`function` as a kernel that is given a named tuple `with_methods`, whose file its own need not import.

    Each class has a cache of its own, which notices a change in that file.
    """
    return cast(Function, _specialised(function, record))


def uncompiled(function: Function) -> Function:
    """A kernel as plain Python, which takes numbers of any type."""
    return cast(Function, getattr(function, "py_func", function))


def thread_count() -> int:
    """The cores that this process may use. NUMBA_NUM_THREADS sets it, as joblib does in its workers."""
    return int(numba.config.NUMBA_NUM_THREADS)


def one_blas_thread() -> contextlib.AbstractContextManager[object]:
    """A context for many small matrix products, on which BLAS's threads only get in each other's way."""
    limit: contextlib.AbstractContextManager[object] = _blas().limit(limits=1, user_api="blas")
    return limit


class _Announcer(event.Listener):  # type: ignore[misc]
    """Says so on stderr, the first time that a kernel has to be compiled."""

    has_spoken = False

    def on_start(self, compilation: object) -> None:
        if not self.has_spoken:
            print("Compiling, which takes a few seconds and is needed only once.", file=sys.stderr)
        self.has_spoken = True

    def on_end(self, compilation: object) -> None:
        """Numba requires it."""


@functools.cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


@functools.cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One pool a process: a forked child inherits its parent's pool but none of the threads."""
    return ThreadPoolExecutor(thread_count(), thread_name_prefix="rltoolkit")


def in_parallel(function: Callable[..., Result], count: int, work: int, *arguments: object) -> list[Result]:
    """Call `function(low, high, *arguments)` on slices of range(count), as many as `work` is worth."""
    parts = min(thread_count(), work // _WORK_PER_THREAD, count)
    if parts <= 1:
        return [function(0, count, *arguments)]
    edges = [count * part // parts for part in range(parts + 1)]
    pool = _pool(os.getpid())
    try:
        others = [pool.submit(function, edges[part], edges[part + 1], *arguments) for part in range(1, parts)]
    except RuntimeError as error:
        raise MemoryError(f"{error}. Set NUMBA_NUM_THREADS=1 to use none") from None
    return [function(0, edges[1], *arguments), *(other.result() for other in others)]


# The command line sets this. It cannot call here itself without slowing --help by Numba's import.
if os.environ.pop("RLTOOLKIT_SAY_COMPILING", None):
    event.register("numba:compile", _Announcer())
