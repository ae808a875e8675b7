"""Series and DataFrames are read by their labels, in whatever order they come."""

import numpy as np
import pandas as pd
import pytest

import rltoolkit as rl

STATES = ["new", "worn", "bad", "gone"]
ACTIONS = ["run", "mend"]
MOVES = np.eye(4)[[[1, 0], [2, 0], [3, 0], [3, 3]]]
REWARDS = np.array([[10, 0], [6, -1], [1, -2], [0, 0]])


def machine(rewards=REWARDS, moves=MOVES, states=STATES, actions=ACTIONS, **options):
    return rl.MDP(moves, rewards, 0.9, terminal=[states[3]], state_labels=states, action_labels=actions, **options)


def by_state(cells):
    return pd.Series(cells, STATES).sort_index()


def by_pair(cells):
    return pd.DataFrame(cells, STATES, ACTIONS).sort_index().sort_index(axis=1)


MDP = machine()
BEST = rl.solve(MDP)
TABLE = BEST.to_frame().sort_values("state")
POLICIES = [
    by_state(BEST.policy),
    by_pair(np.eye(2)[BEST.policy]),
    by_pair(np.eye(2)[BEST.policy]).drop("gone"),
    TABLE,
    TABLE["action"],
    TABLE.set_index("state"),
    TABLE.set_index("state")["action"].dropna().astype("category"),
]
VALUES = [by_state(BEST.values), pd.Series(BEST.values), TABLE["value"], TABLE]


@pytest.mark.parametrize("answer", [*POLICIES, *VALUES, by_pair(BEST.q_values), BEST.to_frame()["action"].to_numpy()])
def test_a_right_answer_is_optimal_in_any_order(answer):
    assert rl.compare(MDP, answer).optimal


def test_a_table_is_marked_on_its_actions_and_its_values():
    assert rl.compare(MDP, TABLE.assign(action="mend")).wrong_states
    assert rl.compare(MDP, TABLE.assign(value=TABLE["value"] + 1)).value_error == pytest.approx(1)
    assert rl.compare(MDP, TABLE.assign(value=0.0), kind="policy").optimal


@pytest.mark.parametrize("policy", POLICIES)
def test_a_policy_is_valued_by_label(policy):
    assert rl.policy_value(MDP, policy) == pytest.approx(BEST.values)


@pytest.mark.parametrize("values", VALUES)
def test_initial_values(values):
    assert rl.solve(MDP, horizon=1, initial_values=values).values == pytest.approx(BEST.values)


def test_an_initial_policy():
    assert rl.policy_iteration(MDP, initial_policy=TABLE).iterations == 1


def test_actions_that_are_numbers_are_labels_in_a_solutions_table():
    mdp = machine(actions=[1, 0])
    table = rl.solve(mdp).to_frame()
    assert rl.compare(mdp, table).optimal
    assert rl.compare(mdp, table["action"]).optimal


def test_a_models_own_fields():
    available = np.array([[1, 0], [1, 1], [0, 1], [1, 1]], bool)
    ending = np.array([[0.5, 0], [0, 0.25], [0, 0], [0, 0]])
    moves = MOVES * (1 - ending[..., None])
    plain = machine(moves=moves, available=available, ending=ending, start="worn")
    start = pd.Series({"worn": 1.0})
    framed = machine(by_pair(REWARDS), moves, available=by_pair(available), ending=by_pair(ending), start=start)
    for field in ("rewards", "available", "ending", "start"):
        assert np.array_equal(getattr(framed, field), getattr(plain, field))
    assert MDP.replace(rewards=by_state([3, 2, 1, 0])).rewards[:, 0].tolist() == [3, 2, 1, 0]


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (by_state(BEST.values).drop("worn"), "nothing for the state 'worn'"),
        (by_state(BEST.values).rename({"worn": "torn"}), "'torn'.*to_numpy"),
        (by_state(BEST.values).rename({"worn": "new"}), "'new' twice"),
        (TABLE.assign(action=["run", 1, 1, "run"]), "takes 1 in"),
        (by_pair(BEST.q_values).T, "not among this model's actions"),
    ],
)
def test_labels_that_do_not_fit_are_refused(answer, message):
    with pytest.raises(rl.InputError, match=message):
        rl.compare(MDP, answer)


def test_a_default_index_that_may_be_labels_is_refused():
    mdp = machine(states=[2, 0, 1, 3])
    with pytest.raises(rl.InputError, match="may be places"):
        rl.compare(mdp, pd.Series(BEST.values))
    assert rl.compare(mdp, pd.Series(BEST.values, mdp.state_labels)).optimal
