import pytest

import rltoolkit as rl


@pytest.mark.parametrize(
    ("states", "message"),
    [
        ([[(1, 0)], [(1, 1e-9), (None, 1e9)]], "unbounded: state 1"),
        ([[(1, 0)], [(2, 3), (None, 9)], [(1, -2)]], "unbounded: state [12]"),
        ([[(1, 1)], [(0, -1)]], "not defined: state 0"),
    ],
)
def test_loops_with_no_finite_total_are_refused(solver, table, states, message):
    with pytest.raises(rl.InputError, match=message):
        solver(table(*states))


def test_a_long_slippery_corridor_is_proved_at_discount_one():
    mdp = rl.to_mdp(rl.make("maze", size=301, slip=0.3, seed=4))
    solution = rl.solve(mdp, tolerance=1e-9)
    assert solution.iterations < 10
    assert rl.policy_value(mdp, solution.policy) == pytest.approx(solution.values, abs=1e-7)


@pytest.mark.parametrize("gain", [1, 0, -0.5])
def test_a_small_loop_beside_huge_rewards_is_judged_on_its_own(solver, table, gain):
    mdp = table([(1, 1e20), (2, 1 + gain), (None, 0)], [(0, -2e20), (None, 0)], [(0, -1)])
    if gain > 0:
        with pytest.raises(rl.InputError, match=r"unbounded: state [02]"):
            solver(mdp)
    else:
        assert solver(mdp).values[0] == pytest.approx(1e20)


def test_tenths_that_cancel_only_on_paper_are_no_gain(solver, table):
    mdp = table([(1, 0.1), (None, 5)], [(2, 0.2)], [(0, -0.3)], [(0, 1e9)])
    assert solver(mdp).values[:3] == pytest.approx([5, 4.9, 4.7])
