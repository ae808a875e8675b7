"""Dicts and functions of labels, wherever a policy or values are taken."""

from collections import defaultdict

import numpy as np
import pytest

import rltoolkit as rl


@pytest.fixture
def machine():
    moves = [[[0.8, 0.2, 0], [1, 0, 0]], [[0, 0.5, 0.5], [1, 0, 0]], [[0, 0, 1], [0, 0, 1]]]
    labels = {"state_labels": ["good", "worn", "broken"], "action_labels": ["run", "mend"]}
    return rl.MDP(np.array(moves), [[10, -5], [2, -5], [0, 0]], 0.9, terminal=["broken"], **labels)


@pytest.mark.parametrize(
    ("policy", "array"),
    [
        ({"worn": "mend", "good": "run"}, [0, 1, 0]),
        ({"worn": 1, "good": 0, "broken": None}, [0, 1, 0]),
        (lambda state: {"good": "run", "worn": "mend"}[state], [0, 1, 0]),
        (defaultdict(lambda: "run", worn="mend"), [0, 1, 0]),
        ({"good": "run", "worn": {"mend": 0.75, "run": 0.25}}, [[1, 0], [0.25, 0.75], [1, 0]]),
        (lambda state: {"mend": 1}, [1, 1, 0]),
        (lambda state: np.array([0.4, 0.6]), [[0.4, 0.6]] * 3),
    ],
)
def test_labels_give_what_the_array_gives(machine, policy, array):
    for horizon in (None, 3):
        assert rl.policy_value(machine, policy, horizon) == pytest.approx(rl.policy_value(machine, array, horizon))
    assert rl.compare(machine, policy) == rl.compare(machine, array)
    assert rl.policy_iteration(machine, initial_policy=policy).policy[:2].tolist() == [0, 1]


@pytest.mark.parametrize(
    ("policy", "message"),
    [
        ({"good": "run"}, "nothing for state 'worn'"),
        ({"good": "run", "worn": "run", "new": "run"}, "'new', which is not among this model's states"),
        ({"good": "run", "worn": "sell"}, "takes 'sell' in state 'worn'"),
        ({"good": "run", "worn": {"sell": 1}}, "takes 'sell' in state 'worn'"),
        ({"good": "run", "worn": {"run": 0.5}}, "sum to 1"),
        ({"good": "run", "worn": [1, 0, 0]}, "nor a number for each"),
        ({"good": "run", "worn": "run", 0: "mend"}, "twice"),
        (lambda state: None, "takes None in state 'good'"),
    ],
)
@pytest.mark.parametrize("use", [rl.policy_value, rl.compare])
def test_faults_are_named(machine, use, policy, message):
    with pytest.raises(rl.InputError, match=message):
        use(machine, policy)


def test_a_functions_own_error_says_which_state_it_met(machine):
    with pytest.raises(KeyError) as caught:
        rl.policy_value(machine, {"good": "run"}.__getitem__)
    assert "state 'worn'" in caught.value.__notes__[0]


def test_numbers_that_are_labels_are_never_places():
    rental = rl.problems.car_rental()
    never = np.full(rental.n_states, rental.action_index(0))
    assert rl.policy_value(rental, lambda cars: 0) == pytest.approx(rl.policy_value(rental, never))
    assert rl.compare(rental, lambda cars: 0) == rl.compare(rental, never)
    with pytest.raises(rl.InputError, match="takes 7 in"):
        rl.policy_value(rental, lambda cars: 7)
    with pytest.raises(rl.InputError, match=r"takes action 5 in state \(0, 0\), where it is not available"):
        rl.policy_value(rental, lambda cars: 5)


def test_an_environment_plays_a_dict_or_a_function(machine):
    env = rl.to_env(machine)
    expected = rl.evaluate(np.array([0, 1, 0]), env, episodes=3, seed=0).returns.tolist()
    policy = {"good": "run", "worn": "mend"}
    assert rl.evaluate(policy, env, episodes=3, seed=0).returns.tolist() == expected
    assert rl.evaluate(policy.get, env, episodes=3, seed=0).returns.tolist() == expected


def test_a_tuple_may_be_an_action():
    mdp = rl.MDP(np.ones((1, 2, 1)), [[1, 2]], 0.5, action_labels=[(0, 1), (1, 0)])
    assert rl.policy_value(mdp, {0: (1, 0)}) == pytest.approx([4])


def test_dicts_of_values_and_of_q_values(machine):
    best = rl.solve(machine, tolerance=1e-9)
    values = {state: best.value(state) for state in ("worn", "good")}
    assert rl.compare(machine, values).value_error < 1e-6
    assert rl.solve(machine, horizon=0, initial_values=values).values == pytest.approx(best.values)
    rows = dict(zip(machine.state_labels, best.q_values, strict=True))
    named = {state: dict(zip(machine.action_labels, row, strict=True)) for state, row in rows.items()}
    assert rl.compare(machine, rows).value_error < 1e-6
    assert rl.compare(machine, named).value_error < 1e-6
    with pytest.raises(rl.InputError, match="'run' for state 'good', which is not a number"):
        rl.solve(machine, initial_values=lambda state: "run")
