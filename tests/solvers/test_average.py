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
