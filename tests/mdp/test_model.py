import pickle

import numpy as np
import pytest
from scipy import sparse

import rltoolkit as rl

WAIT = [[0.1, 0.9, 0], [0.1, 0, 0.9], [0.1, 0, 0.9]]
CUT = [[1, 0, 0]] * 3
P = np.stack([WAIT, CUT], axis=1)
R = np.array([[0, 0], [0, 1], [4, 2.0]])
FOREST = [26.244, 29.484, 33.484]


def forest_step(age, action):
    if action == "cut":
        return [(1, 0, age)]
    return [(0.1, 0, 4 * (age == 2)), (0.9, min(age + 1, 2), 4 * (age == 2))]


ORDER = np.array([5, 0, 3, 1, 4, 2])
BUILDERS = {
    "dense": lambda: rl.MDP(P, R, 0.9),
    "lists": lambda: rl.MDP(P.tolist(), R.tolist(), 0.9),
    "fortran order": lambda: rl.MDP(np.asfortranarray(P), np.asfortranarray(R), 0.9),
    "csr": lambda: rl.MDP(sparse.csr_matrix(P.reshape(6, 3)), R, 0.9),
    "coo": lambda: rl.MDP(sparse.coo_array(P.reshape(6, 3)), R, 0.9),
    "rewards by move": lambda: rl.MDP(P, np.repeat(R[..., None], 3, 2), 0.9),
    "sparse rewards": lambda: rl.MDP(P, sparse.csr_array(np.repeat(R.reshape(6, 1), 3, 1)), 0.9),
    "action matrices": lambda: rl.MDP.from_action_matrices([WAIT, CUT], R, 0.9),
    "sparse action matrices": lambda: rl.MDP.from_action_matrices(
        [sparse.csr_array(WAIT), sparse.csr_array(CUT)], np.repeat(R.T[..., None], 3, 2), 0.9
    ),
    "pairs": lambda: rl.MDP.from_pairs(ORDER // 2, ORDER % 2, P.reshape(6, 3)[ORDER], R.ravel()[ORDER], 0.9),
    "table": lambda: rl.MDP.from_table(
        [[[(p, t, R[s, a], False) for t, p in enumerate(P[s, a])] for a in range(2)] for s in range(3)], 0.9
    ),
    "function": lambda: rl.MDP.from_function(forest_step, start=0, actions=["wait", "cut"], discount=0.9),
    "ready": rl.problems.forest,
}


@pytest.mark.parametrize("name", BUILDERS)
def test_every_constructor_builds_the_same_model(name):
    mdp = pickle.loads(pickle.dumps(BUILDERS[name]()))
    assert mdp.transitions.toarray() == pytest.approx(P.reshape(6, 3))
    assert mdp.rewards == pytest.approx(R)
    assert rl.solve(mdp).values == pytest.approx(FOREST, abs=1e-6)


def test_a_model_is_immutable_and_apart_from_its_inputs():
    matrix, rewards = sparse.csr_array(P.reshape(6, 3)), R.copy()
    mdp = rl.MDP(matrix, rewards, 0.9)
    matrix.data[:], rewards[:] = 0, 0
    assert rl.solve(mdp).values == pytest.approx(FOREST, abs=1e-6)
    for array in (mdp.rewards, mdp.transitions.data, mdp.start, mdp.available, rl.solve(mdp).values):
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 0
    with pytest.raises(AttributeError, match="replace"):
        mdp.discount = 0.5


def test_replace_shares_the_transitions():
    mdp = rl.MDP(P, R, 0.9)
    doubled = mdp.replace(rewards=2 * R)
    assert doubled.rows.probabilities is mdp.rows.probabilities
    assert rl.solve(doubled).values == pytest.approx(2 * np.array(FOREST), abs=1e-6)
    assert rl.solve(mdp.replace(discount=0)).values.tolist() == [0, 1, 4]
    assert rl.solve(mdp.replace(discount=0, minimize=True)).values.tolist() == [0, 0, 2]
    with pytest.raises(rl.InputError, match="Did you mean 'discount'"):
        mdp.replace(discont=1)


def test_the_arrays_given_back_rebuild_the_model():
    mdp = rl.problems.gambler(10)
    again = rl.MDP(mdp.transitions, mdp.rewards, 1, ending=mdp.ending, available=mdp.available)
    assert rl.solve(again).values == pytest.approx(rl.solve(mdp).values)


@pytest.mark.parametrize("row", [np.full(10, 0.1), np.full(3, 1 / 3, np.float32)])
def test_rows_off_by_rounding_are_renormalised(row):
    mdp = rl.MDP(np.tile(row, (len(row), 1, 1)), np.ones(len(row)), 0.999)
    assert rl.solve(mdp).values == pytest.approx(1000, abs=1e-6)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ((0.45, 0.9, 0.45), r"State 2, action 1: .* sum to 1\.8,"),
        ((1.2, -0.2, 0), r"State 2, action 1: .* state 1 is -0\.2,"),
        ((np.nan, 1, 0), "State 2, action 1: .* is nan"),
        ((0, 0, 0), "sum to 0, .*`available`"),
    ],
)
def test_a_bad_row_is_named(row, message):
    bad = P.copy()
    bad[2, 1] = row
    with pytest.raises(rl.InputError, match=message):
        rl.MDP(bad, R, 0.9)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: rl.MDP(P, np.where(R == 1, np.nan, R)), "State 1, action 1: the reward is nan"),
        (lambda: rl.MDP(P, R, 1.5), "discount must be"),
        (lambda: rl.MDP(P, R.T), "rewards must have shape"),
        (lambda: rl.MDP([WAIT, CUT], R), "from_action_matrices"),
        (lambda: rl.MDP(P, R, terminal=[2]), "use `ending`"),
        (lambda: rl.MDP(P, R, terminal=[3]), "no state 3"),
        (lambda: rl.MDP(P, R, available=[[1, 1], [0, 0], [1, 1]]), "No action is available in state 1"),
        (lambda: rl.MDP(P, R, ending=np.full((3, 2), 0.5)), r"ending included\) sum to 1.5"),
        (lambda: rl.MDP(P, R, start=[0.5, 0.1, 0.1]), "sum to 1"),
        (lambda: rl.MDP(P, R, state_labels="aab"), "3 different names"),
        (lambda: rl.MDP.from_pairs([0, 0], [0, 0], [[1], [1]], [0, 0]), "listed twice"),
        (lambda: rl.MDP.from_table({0: {0: [(1, 7, 0, False)]}}), "State 0, action 0: there is no next state 7"),
        (lambda: rl.MDP.from_table({0: {0: [(1, 0)]}}), "each outcome must be"),
        (lambda: rl.MDP.from_table({0: {0: [(2, 0, 0, True), (-1, 0, 0, True)]}}), "State 0, action 0"),
        (lambda: rl.MDP.from_function(lambda s, a: [(1, s + 1, 0)], start=0, actions=[0], max_states=99), "99"),
        (lambda: rl.MDP.from_function(lambda s, a: (1, s, 0), start=0, actions=[0]), "must give a list"),
        (lambda: rl.problems.garnet(10**9, 10, 10), "limit"),
    ],
)
def test_bad_input_names_its_cause(build, message):
    with pytest.raises(rl.InputError, match=message):
        build()


def test_labels_reach_the_solution():
    def step(state, action):
        return [(1, "home", 5, True)] if action == "taxi" else [(0.5, "home", 9, True), (0.5, state, -1)]

    mdp = rl.MDP.from_function(step, start="work", actions=["taxi", "bus"], discount=1)
    solution = rl.solve(mdp)
    assert (solution.action("work"), solution.value("work")) == ("bus", pytest.approx(8))
    assert solution.to_frame()[["state", "action"]].to_numpy().tolist() == [["work", "bus"], ["home", None]]
    with pytest.raises(rl.InputError, match="Did you mean 'work'"):
        solution.action("wrk")


def test_outcomes_stay_unmerged_for_sampling():
    outcomes = [(0.5, 0, 10.0, False), (0.5, 0, -10.0, False)]
    mdp = rl.MDP.from_table({0: {0: outcomes}})
    assert mdp.rewards[0, 0] == 0
    assert mdp.replace(discount=0.5).outcomes.of(0) == outcomes


def test_rewards_may_be_sparse_and_need_not_be_finite_where_an_action_is_unavailable():
    assert (rl.MDP(P, sparse.csr_array(R)).rewards == R).all()
    available = R != 1
    assert (rl.MDP(P, np.where(available, R, np.nan), available=available).rewards == R * available).all()


def test_pairs_may_end():
    mdp = rl.MDP.from_pairs([1, 0], [0, 0], [[0, 0.5], [0, 1]], [1, 0], 1, ending=[0.5, 0])
    assert rl.solve(mdp).values == pytest.approx([2, 2])


def test_an_end_needs_no_next_state_and_new_rewards_reach_the_outcomes():
    mdp = rl.MDP.from_function(lambda state, action: [(1, None, 3, True)], start="only", actions=["stop"])
    assert mdp.state_labels == ("only",)
    assert mdp.replace(rewards=[5]).outcomes.of(0) == [(1, 0, 5, True)]
    assert mdp.replace(minimize=True).outcomes.of(0) == [(1, 0, 3, True)]
