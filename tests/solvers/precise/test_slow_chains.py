"""Models that take astronomically long to end or to mix, against closed forms and exact fractions."""

import itertools
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

import rltoolkit as rl


def walk(length, ups, rewards=1.0, **options):
    """Action i steps up with probability ups[i], and else down. Stepping up from the top ends the episode."""
    moves = [sparse.diags_array([[1 - up] * (length - 1), [up] * (length - 1)], offsets=[-1, 1]).tolil() for up in ups]
    for matrix, up in zip(moves, ups, strict=True):
        matrix[0, 0] = 1 - up
    ending = np.zeros((length, len(ups)))
    ending[-1] = ups
    paid = ending if rewards == "end" else np.broadcast_to(rewards, ending.shape)
    return rl.MDP.from_action_matrices(moves, paid, 1, ending=ending, start=0, **options)


def mean_time(length, up):
    """From the bottom of `walk`."""
    up = Fraction(up)
    step = total = 0
    for _ in range(length):
        step = (1 + (1 - up) * step) / up
        total += step
    return float(total)


def haddad_monmege(half, lefts, quit_for=None):
    """From the middle, go left with a probability from `lefts`; then each step goes on, or back, by a coin."""

    def step(state, action):
        if action == "quit":
            return [(1, "gone", quit_for, True)]
        if state == 0:
            return [(action, -1, 0), (1 - action, 1, 0)]
        if abs(state) == half:
            return [(1, "gone", float(state < 0), True)]
        return [(0.5, state + np.sign(state), 0), (0.5, 0, 0)]

    def actions(state):
        return [*(lefts if state == 0 else lefts[:1]), *(["quit"] if quit_for else [])]

    return rl.MDP.from_function(step, start=0, actions=actions, discount=1)


@pytest.mark.parametrize("length", [40, 150, 3000])
def test_a_certain_event_has_probability_one(length):
    mdp = walk(length, [0.25], "end")
    assert rl.policy_value(mdp, np.zeros(length, int)) == pytest.approx(np.ones(length), rel=1e-9)
    assert rl.solve(mdp).values == pytest.approx(np.ones(length))


@pytest.mark.parametrize("length", [12, 25, 45, 130, 500])
@pytest.mark.parametrize("minimize", [False, True])
def test_a_mean_time_has_nine_digits(length, minimize):
    mdp = walk(length, [0.25], minimize=minimize)
    assert rl.policy_value(mdp, np.zeros(length, int))[0] == pytest.approx(mean_time(length, 0.25), rel=1e-9)


def test_a_mean_time_past_the_largest_float_is_refused():
    with pytest.raises(rl.InputError, match="too large"):
        rl.policy_value(walk(800, [0.25]), np.zeros(800, int))


def test_a_rare_event_keeps_its_digits():
    mdp = rl.problems.gambler(200, 0.25)
    timid = rl.policy_value(mdp, np.zeros(201, int))
    assert timid[1:200] == pytest.approx((3.0 ** np.arange(1, 200) - 1) / (3.0**200 - 1), rel=1e-9, abs=0)


@pytest.mark.parametrize("states", [1, 30, 400])
@pytest.mark.parametrize("ending", [1e-9, 1e-14, 1e-40])
def test_an_end_too_rare_to_show_in_the_sum_of_a_row(states, ending):
    moves = rl.problems.garnet(states, 1, min(states, 3)).transitions * (1 - ending)
    mdp = rl.MDP(moves, np.ones(states), 1, ending=np.full((states, 1), ending))
    assert rl.policy_value(mdp, np.zeros(states, int)) == pytest.approx(np.full(states, 1 / ending), rel=1e-9)


@pytest.mark.parametrize("half", [20, 130])
def test_haddad_and_monmeges_chain(solver, half):
    solution = solver(haddad_monmege(half, [0.6]))
    assert abs(solution.start_value - 0.6) <= solution.error_bound <= 1e-6


@pytest.mark.parametrize("quit_for", [None, 0.5])
def test_a_choice_whose_advantage_is_far_below_rounding(solver, quit_for):
    solution = solver(haddad_monmege(90, [0.25, 0.75, 0.625], quit_for))
    assert solution.action(0) == 0.75
    # Whoever is one step from losing can still quit.
    assert solution.start_value == pytest.approx(0.75 if quit_for is None else (0.75 + 0.25 * 0.5), abs=1e-6)
    assert solution.error_bound <= 1e-6


@pytest.mark.parametrize(("minimize", "best"), [(True, 0.375), (False, 0.25)])
def test_the_best_of_several_slow_walks(solver, minimize, best):
    solution = solver(walk(120, [0.3125, 0.25, 0.375], minimize=minimize))
    assert solution.converged
    assert solution.start_value == pytest.approx(mean_time(120, best), rel=1e-9)


def two_wells(depth, side_gain):
    """A well that pays, a deeper one that costs, and a loop of two steps off state 0. Any state in them may quit."""

    def step(state, action):
        if action == "quit":
            return [(1, state, 0, True)]
        if state == "side":
            return [(1, 0, -1)]
        if action == "loop":
            return [(1, "side", 1 + side_gain)]
        up, reward = (0.25, 1) if state < depth else (0.75, -1)
        return [(up, min(state + 1, 3 * depth), reward), (1 - up, max(state - 1, 0), reward)]

    def actions(state):
        return {0: ["walk", "quit", "loop"], "side": ["walk"]}.get(state, ["walk", "quit"])

    return rl.MDP.from_function(step, start=0, actions=actions, discount=1)


def test_a_slow_loop_that_loses_on_average_is_bounded_unless_a_small_one_gains(solver):
    # From the rim, a third of the walks come back, and climbing the last step takes two thirds of the whole time.
    assert solver(two_wells(50, -0.5)).value(0) == pytest.approx(4 / 3 * mean_time(50, 0.25), rel=1e-9)
    with pytest.raises(rl.InputError, match="unbounded"):
        solver(two_wells(50, 1))


def test_a_level_loop_hides_no_choice_that_is_below_rounding(solver):
    lefts = (0.25, 0.75, 0.625)

    def step(state, action):
        if action == "loop":
            return [(1, "side", -1)]
        if action == "quit":
            return [(1, "gone", 0.5, True)]
        if state == "side":
            return [(1, 1, 1)]
        if state == 0:
            return [(action, -1, 0), (1 - action, 1, 0)]
        if abs(state) == 70:
            return [(1, "gone", float(state < 0), True)]
        return [(0.5, state + np.sign(state), 0), (0.5, 0, 0)]

    def actions(state):
        return ["quit", *{0: lefts, 1: [lefts[0], "loop"]}.get(state, lefts[:1])]

    mdp = rl.MDP.from_function(step, start=0, actions=actions, discount=1)
    assert solver(mdp).value(0) == pytest.approx(0.75 + 0.25 * 0.5)


def test_compare_marks_a_policy_that_walks_away_from_the_goal():
    mdp = rl.to_mdp(rl.make("gridworld", map="S...\n" + "....\n" * 50 + "...G", discount=1))
    marks = rl.compare(mdp, np.tile([0.85, 0.05, 0.05, 0.05], (mdp.n_states, 1)))
    assert not marks.optimal
    assert marks.regret > 1e30


def test_compare_accepts_the_optimum_of_a_slow_walk():
    mdp = walk(90, [0.25, 0.375], minimize=True)
    assert rl.compare(mdp, np.ones(90, int)).optimal
    assert rl.compare(mdp, rl.solve(mdp)).optimal
    assert not rl.compare(mdp, np.r_[0, np.ones(89, int)]).optimal


def test_what_cannot_be_afforded_is_refused(monkeypatch):
    monkeypatch.setattr("rltoolkit.solvers.numerics.evaluation.FULL_BUDGET", 0)
    monkeypatch.setattr("rltoolkit.solvers.optimum.FULL_BUDGET", 0)
    for value in (rl.solve, lambda mdp: rl.policy_value(mdp, np.zeros(200, int))):
        with pytest.raises(rl.InputError, match="last too long"):
            value(walk(200, [0.25]))


@st.composite
def stiff_models(draw):
    """Each row has likely outcomes and very rare ones, and one of them is nearer to the end."""
    states, actions = draw(st.integers(1, 5)), draw(st.integers(1, 2))
    weights = np.zeros((states, actions, states + 1))
    sizes = st.sampled_from([1, 1, 2.0**-30, 2.0**-70, 2.0**-200])
    for state, action in np.ndindex(states, actions):
        for successor in (draw(st.integers(state + 1, states)), draw(st.integers(0, states - 1))):
            weights[state, action, successor] += draw(sizes)
    weights /= weights.sum(axis=2, keepdims=True)
    rewards = draw(
        st.lists(st.sampled_from([0, 0, 1, -1, 3]), min_size=weights[..., 0].size, max_size=weights[..., 0].size)
    )
    paid = np.reshape(rewards, (states, actions)) * (weights[..., -1] if draw(st.booleans()) else 1)
    return rl.MDP(weights[..., :-1], paid, 1, ending=weights[..., -1])


def exact_total(mdp, policy):
    """Whatever a row lacks of summing to 1 is in its own loop."""
    here, exact = np.arange(mdp.n_states), np.vectorize(Fraction, otypes=[object])
    moves = exact(mdp.transitions.toarray()[here * mdp.n_actions + policy])
    leaving = np.diag(moves.sum(axis=1) + exact(mdp.ending[here, policy])) - moves
    system = np.column_stack([leaving, exact(mdp.rewards[here, policy])])
    for row in here:
        system[row] /= system[row, row]
        system[here != row] -= np.outer(system[here != row, row], system[row])
    return system[:, -1]


@settings(max_examples=settings().max_examples // 2)
@given(stiff_models(), st.sampled_from([rl.solve, rl.policy_iteration]))
def test_stiff_models_against_fractions(mdp, solver):
    policies = [list(policy) for policy in itertools.product(range(mdp.n_actions), repeat=mdp.n_states)]
    totals = [exact_total(mdp, policy) for policy in policies]
    best = np.max(totals, axis=0).astype(float)
    solution = solver(mdp)
    assert solution.values == pytest.approx(best, rel=1e-9, abs=1e-6)
    assert exact_total(mdp, solution.policy).astype(float) == pytest.approx(best, rel=1e-9, abs=2e-6)
    assert rl.policy_value(mdp, policies[-1]) == pytest.approx(totals[-1].astype(float), rel=1e-7, abs=1e-7)


def line(rewards, ups):
    """A walk that never ends. `ups` is (A,), or (A, S) to vary along the line."""
    states = len(rewards)
    here = np.arange(states)
    targets = np.r_[np.minimum(here + 1, states - 1), np.maximum(here - 1, 0)]
    rows = [np.broadcast_to(up, states) for up in ups]
    moves = [sparse.csr_array((np.r_[up, 1 - up], (np.tile(here, 2), targets))) for up in rows]
    return rl.MDP.from_action_matrices(moves, rewards)


def line_gain(rewards, ups):
    """By detailed balance."""
    logs = np.append(0, np.cumsum(np.log(ups[:-1]) - np.log(1 - ups[1:])))
    weights = np.exp(logs - logs.max())
    return weights @ rewards / weights.sum()


@pytest.mark.parametrize(
    ("states", "up", "seed"), [*((300, 0.8, seed) for seed in range(10, 16)), (1500, 0.95, 0), (500, 0.55, 1)]
)
def test_average_reward_of_walks_with_random_rewards(states, up, seed):
    rewards, ups = np.random.default_rng(seed).random((states, 2)), np.array([up, 1 - up])
    mdp = line(rewards, ups)
    solution = rl.solve_average(mdp)
    earned = line_gain(rewards[np.arange(states), solution.policy], ups[solution.policy])
    assert solution.gain == pytest.approx(earned, abs=1e-6)
    q = rewards + (mdp.transitions @ solution.bias).reshape(states, 2)
    assert q.max(axis=1) == pytest.approx(solution.gain + solution.bias, abs=2e-6)


@pytest.mark.parametrize("states", [30, 60, 400])
def test_average_reward_of_two_wells_that_are_all_but_cut_off(states):
    ups = np.where(np.arange(states) < states // 2, 0.2, 0.8)
    rewards = np.linspace(0, 1, states) ** 2
    solution = rl.solve_average(line(rewards[:, None], [ups]))
    assert abs(solution.gain - line_gain(rewards, ups)) <= solution.error_bound + 1e-12 <= 1e-6


def test_average_reward_after_transient_states_that_take_for_ever_to_leave():
    ups = np.r_[np.full(59, 0.25), 1]
    assert rl.solve_average(line(np.r_[np.ones(59), 0.3][:, None], [ups])).gain == pytest.approx(0.3)


def test_a_bias_past_the_largest_float_is_refused():
    ups = np.r_[np.full(19, 1e-20), 1]
    with pytest.raises(rl.InputError, match="bias is too large"):
        rl.solve_average(line(np.r_[np.ones(19), 0.3][:, None], [ups]))


def test_a_large_gain_converges_at_ten_digits():
    mdp = rl.problems.garnet(50)
    assert rl.solve_average(mdp.replace(rewards=1e13 * mdp.rewards)).gain == pytest.approx(
        1e13 * rl.solve_average(mdp, tolerance=1e-11).gain, rel=1e-10
    )
