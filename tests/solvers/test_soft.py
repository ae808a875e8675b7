"""The soft optimum against plain dense sweeps and closed forms."""

import json

import numpy as np
import pytest
from scipy.special import logsumexp, softmax, xlogy

import rltoolkit as rl


def random_model(seed, discount, states=7, minimize=False):
    rng = np.random.default_rng(seed)
    chances = rng.random((states, 3, states + 1)) ** 6
    chances[..., -1] = 0.05 * (seed % 2 or discount == 1)
    chances /= chances.sum(axis=2, keepdims=True)
    available = rng.random((states, 3)) < 0.7
    available[:, 1] = True
    terminal = [2] if seed % 3 == 0 else []
    rewards = rng.normal(size=(states, 3))
    rewards[terminal] = 0
    options = {"available": available, "terminal": terminal, "minimize": minimize}
    return rl.MDP(chances[..., :-1], rewards, discount, ending=chances[..., -1], **options)


def backup(mdp, values, temperature):
    """The soft values and the probabilities, one step earlier."""
    q = mdp.rewards + mdp.discount * (mdp.transitions @ values).reshape(mdp.rewards.shape)
    scaled = np.where(mdp.available, mdp.sign * q / temperature, -np.inf)
    return np.where(mdp.terminal, 0, mdp.sign * temperature * logsumexp(scaled, axis=1)), softmax(scaled, axis=1)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("discount", [0, 0.9, 1])
@pytest.mark.parametrize("temperature", [1e-3, 0.7, 50])
def test_values_and_probabilities_match_plain_sweeps(seed, discount, temperature):
    mdp = random_model(seed, discount, minimize=seed > 3)
    values = np.zeros(mdp.n_states)
    for _ in range(20_000):
        before = values
        values, probabilities = backup(mdp, values, temperature)
        if np.abs(values - before).max() < 1e-14 * (1 + temperature):
            break
    solution = rl.solve(mdp, temperature=temperature, tolerance=1e-9)
    assert np.abs(solution.values - values).max() <= solution.error_bound + 1e-11
    assert solution.converged
    assert solution.probabilities == pytest.approx(probabilities, abs=1e-6)
    assert (solution.policy == solution.probabilities.argmax(axis=1)).all()


def test_the_values_are_the_policys_rewards_and_entropy():
    mdp = rl.problems.garnet(500, 4, 3).replace(discount=0.999)
    solution = rl.solve(mdp, temperature=0.2)
    assert solution.iterations < 12
    entropy = -xlogy(solution.probabilities, solution.probabilities).sum(axis=1)
    paid = mdp.replace(rewards=mdp.rewards + 0.2 * entropy[:, None])
    assert rl.policy_value(paid, solution) == pytest.approx(solution.values, abs=2e-6)
    assert rl.compare(mdp, solution).regret == pytest.approx(rl.compare(mdp, solution.probabilities).regret)
    assert rl.compare(mdp, solution).value_error is None


@pytest.mark.parametrize("temperature", [1e-310, 1e-12, 1, 1e12, 1e250])
@pytest.mark.parametrize("discount", [0.5, 1 - 1e-7])
def test_one_state_has_a_closed_form(temperature, discount):
    mdp = rl.MDP(np.ones((1, 3, 1)), [[1000, 1000, -1e30]], discount)
    expected = 1000 + temperature * np.log(2 + np.exp(-min(1e30 / temperature, 1e3)))
    solution = rl.solve(mdp, temperature=temperature)
    assert solution.converged
    assert solution.start_value == pytest.approx(expected / (1 - discount), rel=1e-10)


def test_no_temperature_is_the_plain_optimum():
    mdp = rl.problems.forest()
    solution = rl.solve(mdp, temperature=0)
    assert solution.temperature is None
    assert solution.probabilities.tolist() == np.eye(2)[solution.policy].tolist()
    assert rl.solve(mdp, temperature=1e-9).values == pytest.approx(solution.values)


@pytest.mark.parametrize(
    "options", [{"temperature": -1}, {"temperature": np.nan}, {"temperature": 1, "device": "cuda"}]
)
def test_bad_options_are_refused(options):
    with pytest.raises(rl.InputError, match="temperature"):
        rl.solve(rl.problems.forest(), **options)


def test_values_past_the_largest_float_are_refused():
    with pytest.raises(rl.InputError, match="too large"):
        rl.solve(rl.problems.forest(), temperature=1e307)


@pytest.mark.parametrize("discount", [0.99, 1])
def test_the_cap_gives_a_warning_and_no_false_bound(discount):
    mdp = random_model(1, discount)
    with pytest.warns(rl.ConvergenceWarning, match="cap"):
        capped = rl.solve(mdp, temperature=1, max_iterations=1)
    error = np.abs(capped.values - rl.solve(mdp, temperature=1).values).max()
    assert capped.error_bound is None or error <= capped.error_bound


def test_at_discount_one_a_loop_must_lose_with_its_entropy(table):
    mdp = table([(0, -1), (0, -1), (None, 0)])  # exp(V / t) = 1 / (1 - 2 exp(-1 / t))
    for temperature in (0.5, 1.44):
        expected = -temperature * np.log1p(-2 * np.exp(-1 / temperature))
        assert rl.solve(mdp, temperature=temperature).start_value == pytest.approx(expected, abs=1e-6)
    with pytest.raises(rl.InputError, match="unbounded: state 0"):
        rl.solve(mdp, temperature=1.45)
    with pytest.raises(rl.InputError, match="unbounded: state 0"):
        rl.solve(table([(0, 0), (None, 0)]), temperature=1)


def test_at_discount_one_a_loop_may_pay_on_the_way_round(table):
    solution = rl.solve(table([(1, 3), (None, 0)], [(0, -4)]), temperature=1)
    assert solution.values[0] == pytest.approx(-np.log1p(-np.exp(-1)))
    with pytest.raises(rl.InputError, match="gains on average"):
        rl.solve(table([(1, 5), (None, 0)], [(0, -4)]), temperature=1)


def test_at_discount_one_traps_are_worth_nothing_or_minus_infinity(table):
    solution = rl.solve(table([(1, 1), (2, 5), (None, 1)], [(1, 0)], [(2, -1)]), temperature=1)
    assert solution.values == pytest.approx([1 + np.log(2), 0, -np.inf])
    assert solution.probabilities == pytest.approx(np.array([[0.5, 0, 0.5], [1, 0, 0], [1, 0, 0]]))


@pytest.mark.parametrize("temperature", [1e-15, 1e-3])
def test_at_discount_one_tied_ways_of_different_lengths_are_proved(table, temperature):
    states = [[(None, -(30 - state)), (state + 1, -1)] for state in range(30)]
    solution = rl.solve(table(*states, [(None, 0)]), temperature=temperature)
    assert solution.values[0] == pytest.approx(-30 + temperature * np.log(31), abs=1e-9)


@pytest.mark.parametrize("minimize", [False, True])
def test_a_horizon_has_probabilities_for_every_step(minimize):
    mdp = random_model(3, 1, minimize=minimize)
    solution = rl.solve(mdp, horizon=5, temperature=0.5)
    values = earned = np.zeros(mdp.n_states)
    for step in reversed(range(5)):
        values, probabilities = backup(mdp, values, 0.5)
        earned = (probabilities * (mdp.rewards + (mdp.transitions @ earned).reshape(-1, 3))).sum(axis=1)
        assert solution.values_by_step[step] == pytest.approx(values)
        assert solution.probabilities_at(step) == pytest.approx(probabilities)
    assert solution.probabilities == pytest.approx(probabilities)
    assert rl.policy_value(mdp, solution, horizon=5) == pytest.approx(earned)


def test_an_agent_draws_from_the_probabilities():
    mdp = rl.MDP(np.zeros((1, 2, 1)), [[1, 0]], ending=np.ones((1, 2)))
    returns = rl.evaluate(rl.solve(mdp, temperature=1), rl.to_env(mdp), episodes=2000, seed=0).returns
    assert np.mean(returns) == pytest.approx(np.e / (1 + np.e), abs=0.04)


def test_the_command_takes_a_temperature(cli):
    assert "temperature 0.5" in cli("solve", "forest", "--temperature", "0.5").out
    answer = json.loads(cli("solve", "forest", "--temperature", "0.5", "--json").out)
    assert np.array(answer["probabilities"]) == pytest.approx(
        rl.solve(rl.problems.forest(), temperature=0.5).probabilities
    )
