import json
import os
import subprocess
import sys

import numpy as np
import pytest

import rltoolkit as rl
from rltoolkit.core import compiled, interpreting


@pytest.fixture
def add_ones(tmp_path, monkeypatch):
    """A kernel that has never been compiled, and which changes its argument."""
    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path))

    def add_ones(arrays, times):
        for _ in range(times):
            arrays[0][0] += 1
        return arrays[0][0]

    return compiled.kernel(add_ones)


def test_a_small_call_is_interpreted_only_under_an_allowance(add_ones):
    with interpreting.allowance():
        assert add_ones((np.zeros(3),), 5) == 5
    assert not add_ones.signatures
    assert add_ones((np.zeros(3),), 5) == 5
    assert add_ones.signatures


@pytest.mark.parametrize(("size", "times"), [(3, 10**7), (10**6, 5)])
def test_a_long_or_large_call_takes_effect_once_and_is_compiled(add_ones, size, times):
    array = np.zeros(size)
    tracer = sys.gettrace()
    with interpreting.allowance():
        add_ones((array,), times)
    assert array[0] == times
    assert add_ones.signatures
    assert sys.gettrace() is tracer


def test_overflow_is_left_to_compiled_code(add_ones):
    with interpreting.allowance():
        assert add_ones((np.full(1, 255, np.uint8),), 2) == 1
    assert add_ones.signatures


@pytest.mark.parametrize("world", ["gridworld", "gambler", "Taxi-v4"])
def test_the_first_solve_of_a_small_world_compiles_nothing(world, tmp_path):
    line = [sys.executable, "-m", "rltoolkit", "solve", world, "--json"]
    done = subprocess.run(line, capture_output=True, text=True, env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)})
    assert not list(tmp_path.rglob("*.nbi"))
    assert json.loads(done.stdout)["values"] == pytest.approx(rl.solve(rl.to_mdp(rl.make(world))).values, abs=1e-9)
