import numpy as np
import pytest

import rltoolkit as rl


@pytest.fixture
def counts():
    """Only action 0 in state 0 was tried: it stayed once, moved twice and ended once."""
    counts = rl.Counts(2, 2)
    for reward, next_state, terminated in [(1, 0, False), (2, 1, False), (2, 1, False), (3, 1, True)]:
        counts.add(0, 0, reward, next_state, terminated)
    return counts


def test_tried_actions_get_their_frequencies_and_untried_ones_a_uniform_guess(counts):
    mdp = counts.model(0.9, "uniform")
    assert mdp.transitions.toarray().tolist() == [[0.25, 0.5], [0.5, 0.5], [0.5, 0.5], [0.5, 0.5]]
    assert mdp.rewards.tolist() == [[2, 0], [0, 0]]
    assert mdp.ending.tolist() == [[0.25, 0], [0, 0]]


def test_an_optimist_values_the_untried_at_the_best_mean_reward_for_ever(counts):
    assert counts.model(0.9).rewards.ravel() == pytest.approx([2, 20, 20, 20])
    assert counts.model(0.9, curiosity=4).rewards[0, 0] == pytest.approx((2 + 20) / 2)
    assert rl.Counts(1, 1).model(0.9).rewards[0, 0] > 0


def test_caution_rules_out_the_untried_only_where_something_available_was_tried(counts):
    assert counts.model(0.9, cautious=True).available.tolist() == [[True, False], [True, True]]
    available = np.array([[False, True], [True, False]])
    assert (counts.model(0.9, cautious=True, available=available).available == available).all()
