"""`analyze` against dense linear algebra and closed forms."""

import numpy as np
import pytest
from scipy import sparse

import rltoolkit as rl


def limit_of(chain):
    """The Cesaro limit, which is the plain limit of the lazy chain."""
    limit = (chain + np.eye(len(chain))) / 2
    for _ in range(40):
        limit = limit @ limit
        limit /= limit.sum(axis=1, keepdims=True)
    return limit


def random_case(seed):
    rng = np.random.default_rng(seed)
    states = int(rng.integers(1, 14))
    chances = np.zeros((states, 2, states))
    for state, action in np.ndindex(states, 2):
        for share in [[1], [1], [0.7, 0.3]][rng.integers(3)]:
            chances[state, action, np.clip(state + rng.choice([-1, -1, 0, 1, 1, 4]), 0, states - 1)] += share
    terminal = np.flatnonzero(rng.random(states) < 0.15 * (seed % 2))
    chances[terminal] = np.eye(states)[terminal, None]
    rewards = rng.normal(size=(states, 2))
    rewards[terminal] = 0
    start = rng.dirichlet(np.ones(states)) if seed % 3 else 0
    mdp = rl.MDP(chances, rewards, 0.9, terminal=terminal, start=start, minimize=seed % 5 == 0)
    policy = np.eye(2)[rng.integers(2, size=states)]
    policy[rng.random(states) < 0.3 * (seed % 4 < 2)] = [0.4, 0.6]
    return mdp, policy, np.einsum("sa,sat->st", policy, chances), (policy * rewards).sum(axis=1)


@pytest.mark.parametrize("seed", range(80))
def test_everything_matches_dense_algebra(seed):
    mdp, policy, chain, rewards = random_case(seed)
    result = rl.analyze(mdp, policy if seed % 4 < 2 else policy.argmax(axis=1))
    limit = limit_of(chain)
    assert result.stationary == pytest.approx(mdp.start @ limit, abs=1e-10)
    assert result.gains == pytest.approx(limit @ rewards, abs=1e-9)
    assert result.gain == pytest.approx(mdp.start @ limit @ rewards, abs=1e-10)
    classes = {tuple(np.flatnonzero(row > 1e-9)) for row in limit[limit.diagonal() > 1e-9]}
    assert list(map(tuple, result.classes)) == sorted(classes)

    identity = np.eye(mdp.n_states)
    going = chain * ~mdp.terminal[:, None]
    assert result.occupancy == pytest.approx(mdp.start @ np.linalg.inv(identity - 0.9 * going), abs=1e-10)
    assert result.occupancy @ rewards == pytest.approx(mdp.start @ rl.policy_value(mdp, policy))

    targets = np.random.default_rng(seed).random(mdp.n_states) < 0.2
    reach = limit_of(np.where(targets[:, None], identity, chain)) @ targets
    assert result.reach(targets) == pytest.approx(reach, abs=1e-9)
    steps = np.where(targets, 0, np.inf)
    sure = (reach > 1 - 1e-9) & ~targets
    steps[sure] = np.linalg.solve((identity - chain)[np.ix_(sure, sure)], np.ones(sure.sum()))
    assert result.steps_to(targets) == pytest.approx(steps)


def test_visits_at_discount_one_are_infinite_only_in_the_classes_that_are_reached(table):
    mdp = table([[(0.5, 0, 0), (0.25, 1, 0), (0.25, None, 0)]], [(1, 0)], [(2, 0)]).replace(start=0)
    assert rl.analyze(mdp).occupancy.tolist() == [pytest.approx(2), np.inf, 0]
    assert rl.analyze(mdp).stationary == pytest.approx([0.5, 0.5, 0])
    assert rl.analyze(mdp.replace(discount=0)).occupancy.tolist() == [1, 0, 0]


def test_a_goal_is_reached_by_the_step_that_ends_the_episode():
    lake = rl.to_mdp(rl.make("FrozenLake-v1"), 1)
    result = rl.analyze(lake, rl.solve(lake))
    assert [result.reach(15)[0], result.stationary[15]] == pytest.approx([14 / 17] * 2)
    assert [states.tolist() for states in result.classes] == [[5], [7], [11], [12], [15]]
    assert result.steps_to(15)[0] == np.inf
    assert result.steps_to([5, 7, 11, 12, 15])[0] == pytest.approx(result.occupancy.sum())
    assert result.gain == 0
    cliff = rl.to_mdp(rl.make("CliffWalking-v1"))
    assert rl.analyze(cliff, rl.solve(cliff)).steps_to(47)[36] == pytest.approx(13)


@pytest.mark.parametrize("up", [0.5, 0.4])
def test_the_gamblers_ruin(up):
    goal = 1000
    inner = np.arange(1, goal)
    chances = np.r_[np.full(goal - 1, up), np.full(goal - 1, 1 - up), 1, 1]
    matrix = sparse.csr_array((chances, (np.r_[inner, inner, 0, goal], np.r_[inner + 1, inner - 1, 0, goal])))
    result = rl.analyze(rl.MDP(matrix, np.zeros(goal + 1), start=10))
    stakes = np.arange(goal + 1)
    wins = stakes / goal if up == 0.5 else (1.5**stakes - 1) / (1.5**goal - 1)
    steps = stakes * (goal - stakes) if up == 0.5 else (stakes - goal * wins) / 0.2
    np.testing.assert_allclose(result.reach(goal), wins, rtol=1e-7)
    np.testing.assert_allclose(result.steps_to([0, goal]), steps, rtol=1e-7)
    np.testing.assert_allclose(result.stationary[goal], wins[10], rtol=1e-10)


def test_many_classes_stay_sparse():
    result = rl.analyze(rl.MDP(sparse.eye_array(100_000), np.arange(100_000.0)))
    assert len(result.classes) == 100_000
    assert result.gain == pytest.approx(49_999.5)


def test_it_takes_whatever_compare_takes():
    mdp = rl.problems.garnet(20).replace(discount=0.9)
    best = rl.solve(mdp, tolerance=1e-10)
    agent = rl.train("value-iteration", rl.to_env(mdp), discount=0.9)
    by_label = dict(enumerate(best.policy.tolist()))
    expected = rl.analyze(mdp, best.policy).stationary
    for answer in (
        best,
        best.values,
        best.q_values,
        best.probabilities,
        best.to_frame(),
        agent,
        by_label,
        by_label.get,
    ):
        assert rl.analyze(mdp, answer).stationary == pytest.approx(expected)
    soft = rl.solve(mdp, temperature=1)
    assert rl.analyze(mdp, soft).gain == pytest.approx(rl.analyze(mdp, soft.probabilities).gain)


@pytest.fixture
def ring():
    cells = [(0, 0), (0, 1), (1, 1)]
    return rl.analyze(rl.MDP(np.roll(np.eye(3), 1, axis=1)[:, None], [3, 0, 0], state_labels=cells))


def test_states_are_a_label_a_collection_or_a_mask(ring):
    mask = [False, True, False]
    for states in ((0, 1), [(0, 1)], {(0, 1)}, ((0, 1),), mask, np.array(mask), np.array([[0, 1]]), np.array([1])):
        assert ring.steps_to(states) == pytest.approx([1, 0, 2])
    assert ring.reach([]).tolist() == [0, 0, 0]


def test_faults_are_named(ring, table):
    with pytest.raises(rl.InputError, match=r"\(1, 0\), which is not among"):
        ring.reach((1, 0))
    with pytest.raises(rl.InputError, match=r"shape \(3,\)"):
        ring.reach([True, False])
    with pytest.raises(rl.InputError, match="needs a policy"):
        rl.analyze(rl.problems.forest())
    with pytest.raises(rl.InputError, match="for 3 steps"):
        rl.analyze(rl.problems.forest(), rl.solve(rl.problems.forest(), horizon=3))
    with pytest.raises(rl.InputError, match="not available"):
        rl.analyze(table([(0, 0), (1, 0)], [(0, 0)]), [1, 1])


def test_it_reads_well(ring):
    assert repr(ring) == "Analysis(3 states, 0 transient, 1 recurrent class)"
    assert "Average reward a step: 1\n" in str(ring)
    assert "state (0, 1): 0.333" in str(ring)
    assert ring.to_frame().iloc[1].tolist() == [(0, 1), pytest.approx(1 / 3), pytest.approx(100 / 3), 0]
