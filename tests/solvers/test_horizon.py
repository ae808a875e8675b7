import dataclasses

import numpy as np
import pytest

import rltoolkit as rl


@pytest.mark.parametrize("minimize", [False, True])
@pytest.mark.parametrize("horizon", [0, 1, 6])
def test_every_steps_values_are_those_of_the_shorter_plan(minimize, horizon):
    mdp = rl.problems.garnet(12).replace(minimize=minimize)
    final = np.arange(12.0)
    solution = rl.solve(mdp, horizon=horizon, initial_values=final)
    shorter = [rl.solve(mdp, horizon=left, initial_values=final).values for left in range(horizon, -1, -1)]
    assert solution.values_by_step == pytest.approx(np.array(shorter))
    assert solution.value(5, step=horizon) == 5


def test_the_forests_published_values():
    solution = rl.solve(rl.problems.forest(), horizon=3)
    assert solution.value(0) == pytest.approx(2.6973)
    assert "values_by_step" not in vars(solution)
    expected = [[2.6973, 5.9373, 9.9373], [0.81, 3.24, 7.24], [0, 1, 4], [0, 0, 0]]
    assert solution.values_by_step == pytest.approx(np.array(expected))


def test_a_step_outside_the_plan_is_refused():
    solution = rl.solve(rl.problems.forest(), horizon=3)
    with pytest.raises(rl.InputError, match="no value for step 4"):
        solution.value(0, step=4)
    with pytest.raises(IndexError, match="no action for step 3"):
        solution.action(0, step=3)
    with pytest.raises(rl.InputError, match="needs a horizon"):
        _ = rl.solve(rl.problems.forest()).values_by_step


def test_a_solution_that_lost_its_final_values_says_so():
    solution = rl.solve(rl.problems.forest(), horizon=3, initial_values=[1, 2, 3])
    with pytest.raises(rl.InputError, match="Solve the model again"):
        _ = dataclasses.replace(solution, _final_values=None).values_by_step
