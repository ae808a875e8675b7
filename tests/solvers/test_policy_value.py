import numpy as np
import pytest

import rltoolkit as rl


def test_one_policy_over_a_horizon(table):
    assert rl.policy_value(table([(0, 1)], discount=0.5), [0], 3) == pytest.approx([1.75])
    assert rl.policy_value(table([(1, 1)], [(None, 2)]), [0, 0], 10**9).tolist() == [3, 2]


def test_values_that_overflow_over_a_horizon_are_refused(table):
    with pytest.raises(rl.InputError, match="too large"):
        rl.policy_value(table([(0, 1e299)]), [0], 20)


@pytest.mark.parametrize(
    ("policy", "message"),
    [
        ([0, 0], "must be 3 actions"),
        ([0, 0, 2], "action 2 in state 2"),
        (np.full((3, 2), 0.4), "must sum to 1"),
        (rl.solve(rl.problems.forest(), horizon=2), "plan is for 2 steps"),
    ],
)
def test_a_policy_that_cannot_be_followed_is_refused(policy, message):
    with pytest.raises(rl.InputError, match=message):
        rl.policy_value(rl.problems.forest(), policy)
