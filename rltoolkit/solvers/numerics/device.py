"""The Bellman operator on a GPU, through CuPy. The method, the bound and the stopping rule are the CPU's."""

import copy
from types import ModuleType
from typing import Self

import numpy as np

from rltoolkit.core import checks
from rltoolkit.core.arrays import Array, Floats
from rltoolkit.core.errors import InputError, missing_extra
from rltoolkit.mdp import gathering
from rltoolkit.mdp.rows import Rows
from rltoolkit.solvers.numerics.bellman import Backup, Bellman


def bellman_on(device: str, rows: Rows, discount: float) -> Bellman:
    checks.among("device", [device], ("cpu", "cuda"))
    if device == "cpu":
        return Bellman(rows, discount)
    return DeviceBellman(gathering.as_sparse(rows), discount, *_cupy())


class DeviceBellman(Bellman):
    """T as a sparse product, in any pair of modules that stand for NumPy and scipy.sparse.

    The model is uploaded once, and values stay on the device between backups.
    """

    parallel_only = True

    def __init__(self, rows: Rows, discount: float, arrays: ModuleType, sparse: ModuleType) -> None:
        super().__init__(rows, discount, skip=False)
        parts = rows.probabilities, rows.successors.view(np.int32), rows.indptr.view(np.int32)
        self._arrays = arrays
        self._rewards = arrays.asarray(rows.rewards)
        self._matrix = sparse.csr_matrix(tuple(map(arrays.asarray, parts)), shape=(len(rows.rewards), rows.states))
        self._matrix.sum_duplicates()  # cuSPARSE wants each row sorted, with no repeats.
        self._first = arrays.asarray(rows.first[:-1].astype(np.int64))
        counts = np.diff(rows.first)
        self._owners = None  # They are needed only where states have different numbers of rows.
        if counts.min() < counts.max():
            self._owners = arrays.asarray(rows.owners().view(np.int32))

    def __call__(self, values: Floats) -> Backup:
        arrays = self._arrays
        values = arrays.asarray(values)
        result = self._rewards + self.discount * (self._matrix @ values)
        policy = self._first
        if len(result) > len(values):
            policy = self._best_rows(result)
            result = result[policy]
        change = result - values
        size = arrays.maximum(abs(result), abs(values)).max()
        # One transfer for the three numbers: each would otherwise wait for the device.
        low, high, size = self.to_host(arrays.stack([change.min(), change.max(), size])).tolist()
        return self.checked(result, policy, low, high, size)

    def follow(self, policy: Array) -> Self:
        chain = copy.copy(self)
        chain._matrix = self._matrix[policy]
        chain._rewards = self._rewards[policy]
        chain.work = self.work * len(policy) // len(self._rewards)
        return chain

    def _best_rows(self, by_row: Floats) -> Array:
        """The first of each state's rows that has its highest value."""
        arrays = self._arrays
        states = len(self._first)
        if self._owners is None:
            policy: Array = self._first + by_row.reshape(states, -1).argmax(axis=1)
            return policy
        # CuPy has no `maximum.reduceat`, and its `minimum.at` takes 32-bit integers.
        best = arrays.full(states, -np.inf)
        arrays.maximum.at(best, self._owners, by_row)
        candidates = arrays.arange(len(by_row), dtype=np.int32)
        candidates[by_row < best[self._owners]] = len(by_row)
        first_best: Array = arrays.full(states, len(by_row), np.int32)
        arrays.minimum.at(first_best, self._owners, candidates)
        return first_best

    def to_host(self, array: Array) -> Array:
        if hasattr(array, "get"):
            return np.asarray(array.get())
        return array


def _cupy() -> tuple[ModuleType, ModuleType]:
    try:
        import cupy
        import cupyx.scipy.sparse
    except ImportError:
        raise missing_extra("CuPy and an NVIDIA GPU (or use device 'cpu')", "gpu") from None
    try:
        cupy.zeros(1)
    except RuntimeError as error:
        raise InputError(f"There is no GPU that CuPy can use ({error}). Use device 'cpu'.") from None
    return cupy, cupyx.scipy.sparse
