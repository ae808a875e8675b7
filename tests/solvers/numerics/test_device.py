import sys
import warnings

import numpy as np
import pytest
from scipy import sparse

import rltoolkit as rl


@pytest.fixture(params=["stand-in", "cuda"])
def gpu(request, monkeypatch):
    """A real GPU where there is one; and always the device code on NumPy and SciPy, whose interface CuPy copies."""
    if request.param == "stand-in":
        monkeypatch.setattr("rltoolkit.solvers.numerics.device._cupy", lambda: (np, sparse))
    elif not pytest.importorskip("cupy").is_available():
        pytest.skip("no GPU")
    return "cuda"


@pytest.mark.parametrize("name", ["garnet", "four-rooms", "inventory"])
@pytest.mark.parametrize("horizon", [None, 20])
def test_the_gpu_gives_the_same_answer(gpu, name, horizon):
    mdp = rl.to_mdp(rl.make(name))
    solution = rl.solve(mdp, horizon=horizon, device=gpu)
    assert solution.converged
    assert solution.values == pytest.approx(rl.solve(mdp, horizon=horizon).values, abs=2e-6)
    assert rl.policy_value(mdp, solution.policy, horizon) == pytest.approx(solution.values, abs=3e-6)


def test_asking_for_a_gpu_that_is_not_there(monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", None)
    with pytest.raises(rl.InputError, match=r'pip install "\.\[gpu\]"'):
        rl.solve(rl.problems.forest(), device="cuda")


@pytest.mark.parametrize("cap", [None, 50])
def test_a_cycle_that_rounding_keeps_going_ends(table, gpu, cap):
    mdp = table([(1, 1e5)], [(0, -1e5)], discount=0.999)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore" if cap else "error")
        solutions = [rl.solve(mdp, device=gpu, max_iterations=cap), rl.value_iteration(mdp, max_iterations=cap)]
    for solution in solutions:
        assert abs(solution.values[0] - 1e5 / 1.999) <= solution.error_bound + 1e-10


def test_a_discount_too_near_one_for_sweeps_ends(table, gpu):
    discount = 1 - 2.0**-35
    solution = rl.solve(table([(1, 1e5)], [(0, -1e5)], discount=discount), device=gpu)
    assert solution.values[0] == pytest.approx(1e5 / (1 + discount), abs=1e-5)
