import pytest

import rltoolkit as rl


def test_average_reward_of_a_periodic_chain(table):
    solution = rl.solve_average(table([(1, 1), (0, 1.9)], [(0, 3)]))
    assert (solution.gain, solution.policy.tolist()) == (pytest.approx(2, abs=1e-6), [0, 0])
    assert solution.bias == pytest.approx([0, 1], abs=1e-6)
    ring = rl.solve_average(table(*([((state + 1) % 500, state == 0)] for state in range(500))))
    assert ring.gain == pytest.approx(1 / 500)


def test_average_reward_is_refused_where_it_is_not_one_number(table):
    with pytest.raises(rl.InputError, match="depends on the start: 2 from state 1, but 1 from state 0"):
        rl.solve_average(table([(0, 1)], [(1, 2)]))
    with pytest.raises(rl.InputError, match="can end in state 0"):
        rl.solve_average(table([(None, 1)]))


def test_the_cap_gives_a_warning_and_a_true_bound():
    mdp = rl.problems.garnet(100, 3, 2)
    with pytest.warns(rl.ConvergenceWarning, match="iteration cap"):
        capped = rl.solve_average(mdp, max_iterations=3)
    assert abs(capped.gain - rl.solve_average(mdp).gain) <= capped.error_bound


def test_a_gain_that_cannot_be_afforded_is_refused(table, monkeypatch):
    mdp = table([[(1, 0, 1), (1e-30, 1, 1)]], [[(1, 1, 0), (3e-30, 0, 0)]])
    assert rl.solve_average(mdp).gain == pytest.approx(0.75)
    monkeypatch.setattr("rltoolkit.solvers.average.FULL_BUDGET", 0)
    with pytest.raises(rl.InputError, match="cannot be found"):
        rl.solve_average(mdp)
