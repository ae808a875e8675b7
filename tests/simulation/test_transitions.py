import numpy as np
import pytest
from gymnasium import spaces

import rltoolkit as rl


def walk(**changes):
    fields = {"states": [0, 1, 2], "actions": [0, 1, 1], "rewards": [1, 1, 1], "next_states": [1, 2, 3]}
    return rl.Transitions(**fields | changes)


@pytest.mark.parametrize(
    ("actions", "space"),
    [
        ([1, 2, 1], spaces.Discrete(3)),
        ([-1, 1, 0], spaces.Discrete(3, start=-1)),
        ([1.0, 2.0, 1.0], spaces.Box(1, 2, (1,), np.float64)),
    ],
)
def test_the_action_space_is_the_smallest_that_holds_the_actions(actions, space):
    assert walk(actions=actions).action_space == space


def test_a_step_whose_successor_is_left_out_is_truncated():
    data = walk()
    assert data[[0, 2]].truncated.tolist() == [True, False]
    assert data[1].rewards.tolist() == [1]
    assert not data.truncated.any()
    assert repr(data[[0, 2]]) == "Transitions(2 steps in 2 episodes)"


def test_an_angle_changes_the_short_way_round():
    assert walk(states=[3, 3, 3], next_states=[-3, -3, -3], angles=[0]).changes == pytest.approx(2 * np.pi - 6)


def test_episodes_may_have_a_last_action_that_is_not_used():
    data = rl.Transitions.from_episodes([[0, 1, 2], [5, 6]], [[0, 1, 9], [1]], [[1, 2], [3]])
    assert (data.actions.tolist(), data.rewards.tolist()) == ([0, 1, 1], [1, 2, 3])
    assert data.first_states.tolist() == [[0], [5]]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: walk(states=[]), "no transitions"),
        (lambda: walk(rewards=[1, 1]), r"rewards has shape \(2,\)"),
        (lambda: walk(next_states=np.zeros((3, 2))), r"next_states has shape \(3, 2\)"),
        (lambda: walk(states=[0, np.nan, 2]), r"Row 1 of states is \[nan\]"),
        (lambda: walk(action_space=spaces.Discrete(1)), "from 0 to 1, outside"),
        (lambda: rl.Transitions.from_episodes([[0]], [[]]), "at least two states"),
        (lambda: rl.Transitions.from_episodes([[0, 1, 2]], [[0]]), "one of its actions for each step"),
        (lambda: rl.LinearSimulator.fit([1, 2]), "Expected Transitions, not list"),
    ],
)
def test_bad_input_names_its_cause(make, message):
    with pytest.raises(rl.InputError, match=message):
        make()
