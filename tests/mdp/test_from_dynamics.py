import itertools
import pickle
import tracemalloc

import numpy as np
import pytest

import rltoolkit as rl
from rltoolkit.mdp import tabulating

DEMAND = [0.2, 0.3, 0.0, 0.4, 0.1]


def perishable(stock, order, demand):
    """The oldest stock, in the last column, is sold first and spoils overnight. It changes its arguments."""
    for age in reversed(range(stock.shape[1])):
        sold = np.minimum(stock[:, age], demand)
        stock[:, age] -= sold
        demand -= sold
    return np.column_stack([order, stock[:, :-1]]), -(3 * order + 5 * demand + 7 * stock[:, -1])


def perishable_by_units(stock, order):
    """The same, one unit at a time."""
    for demand, probability in enumerate(DEMAND):
        ages = [age for age, count in enumerate(stock) for _ in range(count)]
        left = ages[: max(len(ages) - demand, 0)]
        cost = 3 * order + 5 * max(demand - len(ages), 0) + 7 * left.count(len(stock) - 1)
        yield probability, (order, *(left.count(age) for age in range(len(stock) - 1))), -cost


def shop(step=perishable, **options):
    defaults = {"shape": (3, 3, 3), "actions": 3, "shocks": range(5), "probabilities": DEMAND, "discount": 0.9}
    return rl.MDP.from_dynamics(step, **defaults | options)


@pytest.fixture(params=["whole", "in chunks, and made again"])
def size(request, monkeypatch):
    """Small models stand for large ones."""
    if request.param != "whole":
        for name, value in {"_CHUNK": 9, "_MOST_KEPT": 0, "_WORTH_ESTIMATING": 0}.items():
            monkeypatch.setattr(tabulating, name, value)


def test_it_is_the_model_that_a_function_of_single_states_gives(size):
    mdp = shop()
    starts = dict.fromkeys(itertools.product(range(3), repeat=3), 1 / 27)
    expected = rl.MDP.from_function(perishable_by_units, start=starts, actions=range(3), discount=0.9)
    assert mdp.state_labels == expected.state_labels
    assert mdp.transitions.toarray() == pytest.approx(expected.transitions.toarray())
    assert mdp.rewards == pytest.approx(expected.rewards)
    assert len(mdp.rows.probabilities) == expected.transitions.nnz
    assert rl.to_env(mdp).P == rl.to_env(pickle.loads(pickle.dumps(mdp))).P
    for row in range(27 * 3):
        assert np.array(mdp.outcomes.of(row)) == pytest.approx(np.array(expected.outcomes.of(row)))
    assert rl.compare(expected, rl.solve(mdp)).optimal


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("sign", [1, -1])
def test_random_dynamics_give_the_sums_that_define_a_model(size, seed, sign):
    rng = np.random.default_rng(seed)
    shape = tuple(rng.integers(1, 5, rng.integers(1, 4)))
    outcomes = states, actions, shocks = np.prod(shape), 3, 4
    successors = rng.integers(states, size=outcomes)
    ends = rng.random(outcomes) < 0.2
    rewards = np.where(rng.random(outcomes) < [[0], [0.2], [0.2]], -np.inf, rng.normal(size=outcomes))
    chances = rng.dirichlet(np.ones(shocks))
    terminal = rng.random(shape) < 0.2

    def step(points, action, shock):
        assert not terminal[tuple(points.T)].any()
        place = np.ravel_multi_index(points.T, shape), action, shock
        after = np.column_stack(np.unravel_index(successors[place], shape))
        return np.where(np.isinf(rewards[place])[:, None], np.nan, after), sign * rewards[place], ends[place]

    mdp = rl.MDP.from_dynamics(
        step, shape=shape, actions=actions, shocks=shocks, probabilities=chances, terminal=terminal, minimize=sign < 0
    )
    acting = ~terminal.ravel()
    taken = np.isfinite(rewards).all(axis=2) & acting[:, None]
    going_on = np.einsum("saw,w,sawt->sat", ~ends, chances, np.eye(states)[successors])
    assert (mdp.available[acting] == taken[acting]).all()
    assert mdp.transitions.toarray().reshape(going_on.shape) == pytest.approx(going_on * taken[..., None])
    assert mdp.rewards == pytest.approx(np.where(taken, sign * rewards @ chances, 0))
    assert mdp.ending[taken] == pytest.approx((ends @ chances)[taken])
    assert not rl.solve(mdp).values[~acting].any()


def test_states_are_known_by_their_coordinates():
    mdp = shop(start=(0, 1, 2), terminal=(2, 2, 2))
    solution = rl.solve(mdp)
    assert [mdp.state_index(label) for label in [(0, 1, 2), [0, 1, 2], np.array([0, 1, 2]), 5]] == [5] * 4
    assert (mdp.state_labels[5], mdp.state_labels[-1]) == ((0, 1, 2), (2, 2, 2))
    assert mdp.state_labels[1:3] == ((0, 0, 1), (0, 0, 2))
    assert (mdp.start.argmax(), np.flatnonzero(mdp.terminal).tolist()) == (5, [26])
    assert solution.value((0, 1, 2)) == solution.values.reshape(3, 3, 3)[0, 1, 2] == solution.start_value
    assert solution.to_frame()["state"][5] == (0, 1, 2)
    assert shop(terminal=[(0, 0, 1), (1, 0, 0)]).terminal.nonzero()[0].tolist() == [1, 9]
    assert shop(start=np.full((3, 3, 3), 1 / 27)).start == pytest.approx(1 / 27)
    for label in [(0, 3, 0), (0, 0), (0, 0.5, 0), "a"]:
        with pytest.raises(rl.InputError, match=r"they run from \(0, 0, 0\) to \(2, 2, 2\)"):
            solution.action(label)


@pytest.mark.parametrize("shape", [4, (4,)])
def test_a_walk_along_one_axis_may_end_by_leaving_it(shape):
    def step(places, moves, shocks):
        after = places[:, 0] + moves
        return after, -1, (after < 0) | (after > 3)

    mdp = rl.MDP.from_dynamics(step, shape=shape, actions=[-1, 1], discount=1, start=3)
    solution = rl.solve(mdp)
    assert solution.values.tolist() == [-1, -2, -2, -1]
    assert (solution.action(1), solution.action((2,))) == (-1, 1)
    assert rl.to_env(mdp).P[3][1] == [(1, 3, -1, True)]


@pytest.mark.parametrize(
    ("actions", "reward", "best"),
    [
        (["rest", "work"], lambda actions, shocks: actions == "work", "work"),
        (["rest", 2], lambda actions, shocks: actions == 2, 2),
        (np.linspace(0, 1, 3), lambda actions, shocks: -abs(actions - shocks[:, 1]), 0.5),
        ([(0, 1), (1, 0)], lambda actions, shocks: (actions * shocks).sum(axis=1), (1, 0)),
    ],
)
def test_step_is_given_the_values_of_actions_and_shocks(actions, reward, best):
    mdp = rl.MDP.from_dynamics(
        lambda states, *rest: (states, reward(*rest)), shape=1, actions=actions, shocks=[(3, 0.5), (4, 0.5)]
    )
    assert rl.solve(mdp).action(0) == best


def spoilt(part, value):
    """The shop's step, with one part of one outcome changed."""

    def step(stock, order, demand):
        here = (stock == (1, 0, 2)).all(axis=1) & (order == 2) & (demand == 3)
        results = [np.array(result, float) for result in (*perishable(stock, order, demand), 0 * order)]
        results[part][here] = value
        return results

    return step


PLACE = r"State \(1, 0, 2\), action 2, shock 3: "


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"step": spoilt(0, 3)}, PLACE + r"the next state is \(3.0, 3.0, 3.0\), which is outside the shape"),
        ({"step": spoilt(0, [0, -1, 0])}, PLACE + ".* outside"),
        ({"step": spoilt(0, np.inf)}, PLACE + ".* outside"),
        ({"step": spoilt(0, 0.5)}, PLACE + ".* whole numbers"),
        ({"step": spoilt(0, np.nan)}, PLACE + ".* whole numbers"),
        ({"step": spoilt(1, np.nan)}, PLACE + "the reward is nan"),
        ({"step": spoilt(1, np.inf)}, PLACE + "the reward is inf"),
        ({"step": spoilt(1, -np.inf), "minimize": True}, PLACE + "the cost is -inf"),
        ({"step": spoilt(2, 0.5)}, "ends that are true or false, not 0.5"),
        ({"step": lambda s, a, w: s}, r"must return \(next states, rewards\) or .*not ndarray"),
        ({"step": lambda s, a, w: (s[:, :2], a)}, r"next states of shape \(\d+, 3\)"),
        ({"step": lambda s, a, w: (s, a[:, None])}, "rewards of shape"),
        ({"step": lambda s, a, w: (s, "much")}, "rewards from step must be"),
        ({"step": lambda s, a, w: (s, -np.inf)}, r"No action is available in state \(0, 0, 0\)"),
        ({"step": None}, "step must be a function"),
        ({"shape": (3, 0)}, "Each size in shape"),
        ({"shape": ()}, "at least one coordinate"),
        ({"shape": (1000,) * 8}, "the limit is"),
        ({"actions": 0}, "actions, if it is not a list"),
        ({"actions": []}, "at least one value"),
        ({"actions": [1, 1]}, "2 different names"),
        ({"shocks": [(1, 2), 3]}, "same number of parts"),
        ({"probabilities": [1]}, "each of the 5 shocks"),
        ({"probabilities": [0.19] * 5}, "sum to 1, not 0.95"),
        ({"probabilities": [2, -1, 0, 0, 0]}, "the least is -1"),
        ({"discount": 2}, "discount must be"),
    ],
)
def test_bad_input_names_its_cause(size, options, message):
    with pytest.raises(rl.InputError, match=message):
        shop(**options)


def test_too_many_entries_are_refused_after_one_chunk():
    calls = []

    def step(states, actions, shocks):
        calls.append(len(states))
        return shocks, 0

    with pytest.raises(rl.InputError, match="the limit is"):
        rl.MDP.from_dynamics(step, shape=10**5, actions=100, shocks=1000)
    assert len(calls) == 1


def test_a_step_that_has_changed_is_noticed_where_it_is_needed_again(monkeypatch):
    prices = [1]

    def build():
        return shop(lambda states, actions, shocks: (states, prices[-1] * shocks))

    small = build()
    monkeypatch.setattr(tabulating, "_MOST_KEPT", 0)
    large = build()
    prices.append(2)
    assert small.outcomes.rewards.max() == 4
    with pytest.raises(rl.InputError, match="step now gives other results"):
        rl.to_env(large).reset()


def test_outcomes_that_are_merged_are_never_all_held():
    shop()  # Compiling takes memory too.
    tracemalloc.start()
    try:
        mdp = shop(shape=(8,) * 4, actions=8, shocks=400, probabilities=None)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 2 * mdp.n_states * mdp.n_actions * 400


def test_arrays_in_the_shape_of_the_grid_and_points_of_a_line():
    def step(places, moves, shocks):
        return np.minimum(places + moves[:, None], 2), -places.sum(axis=1)

    square = rl.MDP.from_dynamics(step, shape=(3, 3), actions=2, shocks=None, discount=0.5)
    policy = rl.solve(square).policy
    np.testing.assert_array_equal(rl.policy_value(square, policy.reshape(3, 3)), rl.policy_value(square, policy))
    corner = np.arange(9).reshape(3, 3) == 8
    assert rl.analyze(square, np.ones((3, 3), int)).steps_to(corner).tolist() == [2, 2, 2, 2, 1, 1, 2, 1, 0]
    line = rl.MDP.from_dynamics(step, shape=(3,), actions=2, probabilities=[0.5, 0.5], discount=0.5)
    np.testing.assert_allclose(rl.policy_value(line, {(0,): 0, (1,): 0, (2,): 0}), [0, -2, -4], atol=1e-9)
