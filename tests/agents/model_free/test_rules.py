"""The model-free learners, against exact values and against their equations written out plainly."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

import rltoolkit as rl

NEW = ["expected-sarsa", "double-q-learning", "monte-carlo", "dyna-q", "sarsa-lambda", "reinforce"]
ALL = ["q-learning", "sarsa", *NEW, "td-lambda"]


def recorded(name, world, steps, **options):
    """The trained agent, and its episodes as lists of (s, a, r, s', terminated)."""
    seen = []
    *_, progress = rl.train_steps(name, world, steps=steps, seed=0, on_step=seen.append, **options)
    episodes = []
    for before, step in zip([None, *seen], seen, strict=False):
        if step.action is None:
            episodes.append([])
        else:
            episodes[-1].append((before.observation, step.action, step.reward, step.observation, step.terminated))
    return progress.agent, episodes


@pytest.mark.parametrize("name", NEW)
def test_each_comes_near_the_optimum_of_a_slippery_world_on_its_defaults(name):
    agent = rl.train(name, "gridworld", seed=0)
    agent.save("agent.rlt")
    assert rl.compare(rl.to_mdp(rl.make("gridworld")), rl.load("agent.rlt")).regret < 0.03


@pytest.mark.parametrize("name", ALL)
def test_the_compiled_loop_learns_just_what_stepping_does(name, seal):
    """The cliff's steps take no random numbers, so the two runs are the same."""
    env = rl.make("cliff", max_episode_steps=1000)
    compiled, stepped = (rl.train(name, world, steps=2500, discount=0.95, seed=3) for world in (env, seal(env)))
    assert np.array_equal(compiled.policy, stepped.policy)
    assert compiled.values == pytest.approx(stepped.values)
    assert compiled.values.min() < -1


@pytest.mark.parametrize("name", ALL)
def test_a_time_limit_is_not_an_end(name):
    env = rl.to_env(rl.MDP([[[1.0]]], [1.0], 0.9), max_steps=1)
    assert rl.train(name, env, steps=20_000, seed=0).values == pytest.approx(10, abs=0.1)


class Dealt(gym.Env):
    """Action a pays a, one of the three is ruled out at random, and taking that one fails."""

    action_space = spaces.Discrete(3, start=1)

    def __init__(self, observation_space):
        self.observation_space = observation_space
        self.observation = observation_space.sample()

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.observation, self.deal()

    def step(self, action):
        assert self.mask[action - 1]
        return self.observation, float(action), True, False, self.deal()

    def deal(self):
        self.mask = self.np_random.permutation([0, 1, 1])
        return {"action_mask": self.mask}


HUGE = spaces.Dict({"board": spaces.Box(0, 9, (5, 5), int), "turn": spaces.Discrete(2)})


@pytest.mark.parametrize(
    ("name", "space"),
    [*((name, HUGE) for name in NEW), ("sarsa-lambda", spaces.Box(0, 1, (2,))), ("reinforce", spaces.Box(0, 1, (2,)))],
)
def test_masks_are_obeyed_in_any_space_and_after_saving(name, space):
    env = Dealt(space)
    rl.train(name, env, steps=1500, seed=0).save("agent.rlt")
    assert rl.evaluate(rl.load("agent.rlt"), env, 300, seed=0).mean > 2.5  # The best is 8/3, and random play gets 2.


def test_expected_sarsa_learns_the_values_of_its_exploring_policy_among_available_actions():
    mdp = rl.MDP(np.ones((1, 3, 1)), [[9, 1, 0]], 0.5, available=[[False, True, True]])
    agent = rl.train("expected-sarsa", mdp, steps=2000, epsilon=0.4, exploration=0, learning_rate=0.5, seed=0)
    value = 0.8 / (1 - 0.5)
    assert agent.q_values[0] == pytest.approx([-np.inf, 1 + 0.5 * value, 0.5 * value])


@pytest.mark.parametrize("first_visit", [True, False])
def test_monte_carlo_is_its_equation(first_visit):
    options = {"learning_rate": 0.2, "discount": 0.9, "first_visit": first_visit}
    agent, episodes = recorded("monte-carlo", "random-walk", 300, **options)
    q = np.zeros(5)
    for episode in episodes:
        *_, last, terminated = episode[-1]
        rewards = [step[2] for step in episode] + [0 if terminated else q[last]]
        states = [step[0] for step in episode]
        for t, state in enumerate(states):
            if not (first_visit and state in states[:t]):
                q[state] += 0.2 * (np.polyval(rewards[t:][::-1], 0.9) - q[state])
    assert agent.values == pytest.approx(q)


@pytest.mark.parametrize("name", ["td-lambda", "sarsa-lambda"])
@pytest.mark.parametrize("traces", ["replacing", "accumulating"])
def test_traces_are_their_equation(name, traces):
    options = {"learning_rate": 0.1, "discount": 0.9, "trace_decay": 0.8, "traces": traces}
    agent, episodes = recorded(name, "random-walk", 300, **options)
    v = np.zeros(5)
    for episode in episodes:
        z = np.zeros(5)
        for state, _, reward, next_state, terminated in episode:
            z *= 0.9 * 0.8
            z[state] = 1 + z[state] * (traces == "accumulating")
            v += 0.1 * (reward + 0.9 * v[next_state] * (not terminated) - v[state]) * z
    assert agent.values == pytest.approx(v, abs=1e-4)


def test_reinforce_with_a_learning_rate_is_its_equation():
    bandit = rl.MDP.from_table({0: {action: [(1.0, 0, action, True)] for action in range(3)}}, discount=1)
    agent, episodes = recorded("reinforce", bandit, 40, learning_rate=0.1, baseline=False)
    h = np.zeros(3)
    for ((_, action, reward, _, _),) in episodes:
        h += 0.1 * reward * (np.eye(3)[action] - np.exp(h) / np.exp(h).sum())
    assert agent.policy[0] == pytest.approx(np.exp(h) / np.exp(h).sum())


def test_reinforce_finds_the_short_corridors_random_policy():
    """Sutton and Barto's example 13.1: the states look alike, and the best is to go right 59% of the time."""

    def step(state, action):
        after = max(state + (1 if (action == "right") != (state == 1) else -1), 0)
        return [(1.0, min(after, 2), -1.0, after == 3)]

    corridor = rl.to_env(rl.MDP.from_function(step, start=0, actions=["left", "right"], discount=1))
    blind = gym.wrappers.TransformObservation(corridor, lambda state: 0, spaces.Discrete(1))
    assert rl.train("reinforce", blind, steps=30_000, learning_rate=2**-11, seed=0).policy[0, 1] == pytest.approx(
        0.59, abs=0.07
    )


def test_dyna_plans_with_every_outcome_and_not_only_the_last():
    gamble = rl.MDP.from_table(
        {0: {0: [(0.25, 0, 4.0, True), (0.75, 1, 0.0, False)]}, 1: {0: [(1, 1, -1, True)]}}, discount=1
    )
    agent = rl.train("dyna-q", gamble, steps=5000, learning_rate=0.001, planning_steps=50, seed=0)
    assert agent.values == pytest.approx([0.25, -1], abs=0.15)


def test_sarsa_lambda_drives_up_the_mountain():
    agent = rl.train("sarsa-lambda", "MountainCar-v0", seed=0)
    assert agent.env_steps == 100_000
    assert rl.evaluate(agent, "MountainCar-v0", 20, seed=0).mean > -125


def test_tiles_need_no_bounds_and_take_continuous_actions():
    agent = rl.train("sarsa-lambda", "CartPole-v1", steps=15_000, seed=0)
    assert rl.evaluate(agent, "CartPole-v1", 5, seed=0).mean > 100
    assert agent.predict(np.full((3, 4), 1e30))[0].shape == (3,)
    swinging = rl.train("sarsa-lambda", "Pendulum-v1", steps=50, seed=0)
    assert swinging.predict(np.zeros(3))[0] in swinging.action_space


@pytest.mark.parametrize("form", ["actions", "probabilities", "solution", "agent", "file", "function"])
def test_td_lambda_finds_the_values_of_a_policy_in_any_form(form):
    mdp = rl.problems.forest()
    solution = rl.solve(mdp)
    agent = rl.train("value-iteration", mdp)
    agent.save("agent.rlt")
    mixed = np.tile([0.7, 0.3], (mdp.n_states, 1))
    given = {
        "actions": solution.policy,
        "probabilities": mixed,
        "solution": solution,
        "agent": agent,
        "file": "agent.rlt",
        "function": solution.action,
    }
    exact = rl.policy_value(mdp, mixed if form == "probabilities" else solution.policy)
    assert rl.td_lambda(given[form], mdp, seed=0) == pytest.approx(exact, rel=0.03)


def test_td_lambda_values_the_books_blackjack_policy_from_a_function_of_observations():
    """Sutton and Barto's figure 5.1: sticking only on 20 or 21 is good only there."""
    env = gym.make("Blackjack-v1")
    values = rl.td_lambda(lambda hand: int(hand[0] < 20), env, episodes=5000, discount=1, seed=0).reshape(32, 11, 2)
    assert values[20, 1:, 0].mean() == pytest.approx(0.6, abs=0.15)
    assert values[14:19, 1:, 0].mean() == pytest.approx(-0.62, abs=0.15)


def test_td_lambda_stops_after_its_episodes(seal):
    walk = rl.make("random-walk")
    for world in (walk, seal(walk)):
        *_, progress = rl.train_steps("td-lambda", world, episodes=7, seed=0)
        assert progress.episodes[6:, 0].tolist() == [progress.agent.env_steps]


def test_td_lambda_follows_an_agent_that_numbered_its_states_as_it_met_them():
    env = Dealt(HUGE)
    learner = rl.train("q-learning", env, steps=500, seed=0)
    assert rl.td_lambda(None, env, steps=3000, seed=0)[1] == pytest.approx(2, abs=0.15)
    greedy = int(learner.policy[1]) + 1
    expected = 2 / 3 * greedy + (6 - greedy) / 6  # Where that is ruled out, either of the others.
    assert rl.td_lambda(learner, env, steps=3000, seed=0)[1] == pytest.approx(expected, abs=0.15)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("dyna-q", {"planning_steps": -1}, "planning_steps must be a whole number"),
        ("monte-carlo", {"first_visit": "no"}, "first_visit must be true or false"),
        ("sarsa-lambda", {"trace_decay": 2}, "trace_decay must be a finite number from 0 to 1"),
        ("sarsa-lambda", {"traces": "replace"}, "Did you mean 'replacing'"),
        ("reinforce", {"learning_rate": 0}, "learning_rate must be above 0"),
        ("td-lambda", {"trace_decay": 1, "traces": "accumulating", "learning_rate": 1}, "grown without bound"),
        ("td-lambda", {"policy": rl.solve(rl.to_mdp(rl.make("cliff")), horizon=3)}, "has a memory"),
    ],
)
def test_bad_options_are_named(name, options, message):
    with pytest.raises(rl.InputError, match=message):
        rl.train(name, "cliff", steps=20_000, seed=0, **options)
