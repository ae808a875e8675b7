"""A model holds only its available pairs, however it was given them."""

import itertools
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse

import rltoolkit as rl
from rltoolkit.mdp import sampling

S, A = 5, 3
DISCOUNT = 0.9


def random_problem(seed):
    """Transitions and rewards, with nonsense wherever an action is unavailable."""
    rng = np.random.default_rng(seed)
    available = rng.random((S, A)) < 0.5
    available[np.arange(S), rng.integers(A, size=S)] = True
    available[0, -1] = True
    weights = rng.random((S, A, S)) * (rng.random((S, A, S)) < 0.5) + np.eye(S)[rng.integers(S, size=(S, A))]
    transitions = np.where(available[..., None], weights / weights.sum(axis=2, keepdims=True), np.nan)
    return transitions, np.where(available, rng.normal(size=(S, A)), -np.inf), available


def best_values(transitions, rewards, available):
    """By trying every policy."""
    states = np.arange(S)
    return np.max(
        [
            np.linalg.solve(np.eye(S) - DISCOUNT * transitions[states, policy], rewards[states, policy])
            for policy in itertools.product(*map(np.flatnonzero, available))
        ],
        axis=0,
    )


def from_pairs(transitions, rewards, listed, convert=np.asarray, **options):
    order = np.random.default_rng(0).permutation(np.count_nonzero(listed))
    states, actions = np.argwhere(listed)[order].T
    matrix = convert(transitions[states, actions])
    return rl.MDP.from_pairs(states, actions, matrix, rewards[states, actions], DISCOUNT, **options)


def outcomes_in(transitions, rewards, state, action):
    row = np.nan_to_num(transitions[state, action], nan=1 / S)
    return [(probability, after, rewards[state, action], False) for after, probability in enumerate(row)]


def sound(transitions):
    return np.nan_to_num(transitions, nan=1 / S)


BUILDERS = {
    "dense": lambda P, R, mask, **more: rl.MDP(P, R, DISCOUNT, **more),
    "sparse": lambda P, R, mask, **more: rl.MDP(sparse.csr_array(P.reshape(-1, S)), R, DISCOUNT, **more),
    "mask": lambda P, R, mask, **more: rl.MDP(P, np.where(mask, R, np.nan), DISCOUNT, available=mask, **more),
    "by move": lambda P, R, mask, **more: rl.MDP(sound(P), np.repeat(R[..., None], S, 2), DISCOUNT, **more),
    "replaced": lambda P, R, mask, **more: rl.MDP(sound(P), np.zeros(S), DISCOUNT, **more).replace(rewards=R),
    "action matrices": lambda P, R, mask, **more: rl.MDP.from_action_matrices(P.swapaxes(0, 1), R, DISCOUNT, **more),
    "pairs": from_pairs,
    "sparse pairs": lambda P, R, mask, **more: from_pairs(P, R, mask, sparse.csr_array, **more),
    "too many pairs": lambda P, R, mask, **more: from_pairs(P, R, np.ones_like(mask), sparse.coo_array, **more),
    "table": lambda P, R, mask, **more: rl.MDP.from_table(
        [[outcomes_in(P, R, state, action) for action in range(A)] for state in range(S)], DISCOUNT, **more
    ),
    "function": lambda P, R, mask, **more: rl.MDP.from_function(
        lambda state, action: outcomes_in(P, R, state, action),
        start=dict.fromkeys(range(S)[::-1], 1 / S),
        actions=range(A)[::-1],
        discount=DISCOUNT,
        **more,
    ),
}


@pytest.mark.parametrize("name", BUILDERS)
@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("seed", range(4))
def test_every_constructor_keeps_only_the_available_pairs(name, sign, seed):
    transitions, rewards, available = random_problem(seed)
    mdp = BUILDERS[name](transitions, sign * rewards, available, minimize=sign < 0)
    assert len(mdp.rows.rewards) == available.sum()
    assert (mdp.available == available).all()
    assert mdp.rewards == pytest.approx(np.where(available, sign * rewards, 0))
    assert mdp.transitions.toarray() == pytest.approx(np.nan_to_num(transitions).reshape(-1, S))
    assert not mdp.ending.any()
    solution = rl.solve(mdp)
    assert solution.values == pytest.approx(sign * best_values(transitions, rewards, available), abs=1e-6)
    assert rl.policy_value(mdp, solution.policy) == pytest.approx(solution.values, abs=2e-6)
    assert (np.isfinite(solution.q_values) == available).all()
    for state, choices in rl.to_env(mdp).P.items():
        assert list(choices) == np.flatnonzero(available[state]).tolist()
        for action, outcomes in choices.items():
            assert sum(p * reward for p, _, reward, _ in outcomes) == pytest.approx(rewards[state, action])


@pytest.mark.parametrize("seed", range(4))
def test_rows_and_actions_translate_both_ways(seed):
    transitions, rewards, available = random_problem(seed)
    mdp = rl.MDP(transitions, rewards)
    rows = np.arange(available.sum())
    assert mdp.actions_of(rows).tolist() == np.nonzero(available)[1].tolist()
    assert [mdp.pairs.pair(row) for row in rows] == list(map(tuple, np.argwhere(available)))
    table = mdp.as_table(rows, -1)
    assert table[available].tolist() == mdp.by_row(table).tolist() == rows.tolist()
    for action in range(A):
        assert mdp.rows_of(np.full(S, action)).tolist() == table[:, action].tolist()


def test_a_state_needs_an_action_unless_it_is_terminal():
    arguments = ([2, 0], [1, 1], np.eye(3)[[1, 2]], [5, 1], 1)
    with pytest.raises(rl.InputError, match="No action is available in state 1"):
        rl.MDP.from_pairs(*arguments)
    mdp = rl.MDP.from_pairs(*arguments, terminal=[1], ending=[0, 0])
    assert mdp.available.tolist() == [[False, True], [True, False], [False, True]]
    assert mdp.ending.tolist() == [[0, 0], [1, 0], [0, 0]]
    assert rl.solve(mdp).values.tolist() == [6, 0, 5]
    assert rl.to_env(mdp).P[1] == {0: [(1, 1, 0, True)]}


def test_a_start_with_no_actions_is_a_whole_model():
    mdp = rl.MDP.from_function(lambda state, action: [], start="over", actions=[])
    assert rl.solve(mdp).values.tolist() == [0]
    assert rl.to_env(mdp).P == {0: {0: [(1, 0, 0, True)]}}


def test_the_other_infinity_is_refused():
    stay = np.ones((1, 2, 1))
    with pytest.raises(rl.InputError, match="action 1: the reward is inf, and must be finite, or -inf"):
        rl.MDP(stay, [[-np.inf, np.inf]])
    with pytest.raises(rl.InputError, match="action 0: the cost is -inf, and must be finite, or inf"):
        rl.MDP(stay, [[-np.inf, np.inf]], minimize=True)


def test_a_function_is_not_followed_past_a_forbidden_action():
    def step(stock, sold):
        return [(1, stock - sold, sold if sold <= stock else -np.inf)]

    mdp = rl.MDP.from_function(step, start=2, actions=range(3), max_states=3)
    assert mdp.available.tolist() == np.tri(3, dtype=bool).tolist()


def test_new_rewards_may_rule_out_more_of_a_world_whose_outcomes_are_made_again():
    mdp = rl.to_mdp(rl.make("gridworld"))
    table = rl.to_env(mdp).P
    for action in (1, 0):
        mdp = mdp.replace(rewards=np.where(np.arange(4) == action, -np.inf, mdp.rewards))
    for state, choices in rl.to_env(mdp).P.items():
        assert list(choices) == [2, 3]
        for action, outcomes in choices.items():
            reward = mdp.rewards[state, action]
            assert outcomes == [(p, after, reward, end) for p, after, _, end in table[state][action]]


# A ring in which each state has two actions of its own: to stay for nothing, or to move on for 1.
RING = 40_000


def ring_of_pairs():
    states = np.arange(2 * RING) // 2
    moves = np.arange(2 * RING) % 2
    matrix = sparse.csr_array((np.ones(2 * RING), (states + moves) % RING, np.arange(2 * RING + 1)))
    return rl.MDP.from_pairs(states, np.arange(2 * RING), matrix, moves, 0.5)


def ring_of_a_function():
    def step(state, action):
        return [(1, (state + action % 2) % RING, action % 2)]

    return rl.MDP.from_function(step, start=0, actions=lambda state: [2 * state, 2 * state + 1], discount=0.5)


def ring_of_a_table():
    table = [{2 * s + move: [(1, (s + move) % RING, move, False)] for move in (0, 1)} for s in range(RING)]
    return rl.MDP.from_table(table, 0.5)


def ring_in_a_file():
    lines = [f"s{s},a{2 * s + move},s{(s + move) % RING},1,{move}" for s in range(RING) for move in (0, 1)]
    Path("ring.csv").write_text("\n".join(["state,action,next,probability,reward", *lines]))
    return rl.to_mdp(rl.make("ring.csv", discount=0.5))


@pytest.mark.parametrize("build", [ring_of_pairs, ring_of_a_function, ring_of_a_table, ring_in_a_file])
def test_a_model_costs_what_it_holds(build):
    tracemalloc.start()
    try:
        mdp = build()
        solution = rl.solve(mdp.replace(start=7))
        values = rl.policy_value(mdp, solution.policy)
        env = rl.to_env(solution.mdp)
        mask = env.reset(seed=0)[1]["action_mask"]
        steps = [env.step(action)[:2] for action in (15, 0, 17)]
        frame = solution.to_frame()
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < mdp.n_states * mdp.n_actions / 10
    assert mdp.n_states * mdp.n_actions > 2**31
    assert values == pytest.approx(2)
    assert frame["action"].tolist() == list(mdp.action_labels[1::2])
    assert np.flatnonzero(mask).tolist() == [14, 15]
    assert steps == [(8, 1), (8, 0), (9, 1)]


@pytest.mark.parametrize("name", ["rewards", "available", "ending", "transitions"])
def test_a_table_that_memory_cannot_hold_is_refused(name, monkeypatch):
    monkeypatch.setattr("rltoolkit.core.checks.free_memory", lambda: 1e9)
    with pytest.raises(rl.InputError, match=r"40,000 states and 80,000 actions needs about .* GB"):
        getattr(ring_of_pairs(), name)


def test_sampling_is_the_same_with_and_without_tables(monkeypatch):
    def play():
        mdp = rl.problems.inventory(capacity=6)
        actions = np.random.default_rng(0).integers(mdp.n_actions, size=(30, 4))
        env, envs = rl.to_env(mdp), rl.make_vec(mdp, 4)
        env.reset(seed=0)
        envs.reset(seed=0)
        steps = [*map(env.step, actions[:, 0]), *map(envs.step, actions)]
        learned = rl.train("q-learning", mdp, steps=500, seed=0).q_values
        return [(*step[:2], step[-1]["action_mask"]) for step in steps], learned

    with_tables = play()
    monkeypatch.setattr(sampling, "affords_tables", lambda pairs: False)
    np.testing.assert_equal(play(), with_tables)
