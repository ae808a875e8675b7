from dataclasses import replace

import numpy as np
import pytest
from gymnasium import spaces

import rltoolkit as rl


def line(step, low=-1.0, high=1.0, actions=2, **options):
    start = lambda count, rng: rng.uniform(low, high, (count, 1))  # noqa: E731
    return rl.Simulator(step, actions=spaces.Discrete(actions), start=start, bounds=(low, high), **options)


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (lambda s, a, rng: (np.where(s > 0.5, np.nan, s), 0, False), "simulator gave NaN.*from state"),
        (lambda s, a, rng: (s[:, 0], 0, False), "next_states have shape"),
        (lambda s, a, rng: (s, [0, 0, 0], False), "rewards have shape"),
        (lambda s, a, rng: (s, 0), "three things"),
    ],
)
@pytest.mark.parametrize("plan", [rl.discretize, rl.fitted_value_iteration])
def test_a_bad_simulator_is_named(step, message, plan):
    with pytest.raises(rl.InputError, match=message):
        plan(line(step))


def still(states, actions, rng):
    return states, 0.0, False


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"step": 3}, "step must be a function"),
        ({"start": lambda count, rng: np.zeros(count)}, "finite numbers of shape"),
        ({"observe": abs}, "both observe and state_of"),
        ({"names": "ab"}, "one name for each"),
        ({"bounds": ([0, 0], [1, 1])}, "each with 1 numbers"),
        ({"bounds": (1, 0)}, "below its high bound"),
        ({"angles": [1]}, "angles must list"),
        ({"actions": spaces.MultiBinary(2)}, "Discrete or a one-dimensional Box"),
        ({"actions": spaces.Box(-np.inf, np.inf, (1,))}, "needs limits"),
        ({"actions": spaces.Box(-1, 1, (9,))}, "19,683 choices"),
    ],
)
def test_a_bad_setting_is_named(changes, message):
    with pytest.raises(rl.InputError, match=message):
        rl.discretize(replace(line(still), **changes))


@pytest.mark.parametrize(("states", "actions"), [([0.0], [0]), ([[0.0]], 0), ([[0.0]], [0, 1]), ([[0.0, 0.0]], [0])])
def test_a_step_takes_a_batch(states, actions):
    with pytest.raises(rl.InputError, match="A step takes"):
        line(still)(states, actions)


def test_huge_numbers_are_finite():
    assert line(still)([[1e200]], [0])[0] == 1e200


@pytest.mark.parametrize("levels", ["x", -3])
def test_bad_action_levels_are_refused_even_where_actions_are_discrete(levels):
    with pytest.raises(rl.InputError, match="action_levels must be a whole number"):
        rl.discretize(line(still), action_levels=levels)
