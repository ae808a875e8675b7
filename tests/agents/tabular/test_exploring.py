"""`learned-tabular` finds rewards that nothing so far has hinted at, and says when it has not finished looking."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

import rltoolkit as rl


def earned(agent, mdp, horizon):
    return rl.policy_value(mdp.replace(discount=1), agent.policy, horizon=horizon) @ mdp.start


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (1e-6, 0), (10_000, 0), (1, -2)])
def test_regret_on_the_river_is_small_at_any_scale_and_sign(scale, shift, seal):
    river = rl.problems.river_swim()
    env = rl.to_env(river.replace(rewards=scale * river.rewards + shift), max_steps=20)
    rewards = []
    *_, last = rl.train_steps("learned-tabular", seal(env), seed=0, on_step=lambda step: rewards.append(step.reward))
    assert 1000 * 3.397 - (sum(rewards) - 20_000 * shift) / scale < 270
    assert last.agent.policy.tolist() == [1] * 6
    assert "not finished" not in last.agent.verdict


def test_without_the_survey_it_settles_for_the_small_reward():
    agent = rl.train("learned-tabular", rl.make("river-swim", max_episode_steps=20), steps=4000, seed=0, survey=False)
    assert agent.policy[0] == 0


def test_a_long_river_that_never_ends(seal):
    assert rl.train("learned-tabular", seal(rl.make("river-swim", length=30)), seed=0).policy.tolist() == [1] * 30


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("size", "slip"), [(20, 0), (10, 0.1)])
def test_the_deep_sea(size, slip, seed, seal):
    sea = rl.problems.deep_sea(size, seed, slip)
    agent = rl.train("learned-tabular", seal(rl.to_env(sea)), steps=10_000, seed=seed)
    assert earned(agent, sea, size) > 0.95 * rl.solve(sea).values[0]


def test_states_beyond_the_time_limit_do_not_hold_it_up(seal):
    """The top row of a long corridor cannot be walked in time, and the goal is a few steps below."""
    env = rl.make("gridworld", map="S" + "." * 20 + "\n" + ("." + "#" * 20 + "\n") * 6 + "G" + "#" * 20, slip=0)
    env = gym.wrappers.TimeLimit(seal(env), 8)
    agent = rl.train("learned-tabular", env, steps=2000, seed=0)
    assert rl.evaluate(agent, env, 1).lengths.tolist() == [7]
    assert "not finished" not in agent.verdict


def test_it_says_when_it_has_not_finished_exploring():
    agent = rl.train("learned-tabular", rl.make("deep-sea", size=30), steps=600, seed=0)
    assert agent.verdict.startswith("In doubt: it has not finished exploring")
    assert "not finished exploring" in repr(agent)


def test_once_it_has_found_the_goal_no_agent_that_it_reports_is_lured_by_the_unknown():
    env = rl.make("maze", size=15, seed=1)
    reports = rl.train_steps("learned-tabular", env, steps=2500, seed=0)
    mdp = rl.to_mdp(env)
    limit = env.spec.max_episode_steps
    after_the_goal = [report.agent for report in reports if (report.episodes[:, 1] > -limit).any()]
    assert len(after_the_goal) > 3
    assert all(earned(agent, mdp, limit) > -limit for agent in after_the_goal)


class Seeking(gym.Env):
    """An agent and a target, placed at random on a square. Reaching it pays 1."""

    action_space = spaces.Discrete(4)

    def __init__(self, side, bound):
        self.side = side
        self.observation_space = spaces.Dict({name: spaces.Box(0, bound, (2,), int) for name in ("agent", "target")})

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        cells = self.np_random.choice(self.side**2, 2, replace=False)
        self.agent, self.target = np.column_stack(np.divmod(cells, self.side))
        return {"agent": self.agent, "target": self.target}, {}

    def step(self, action):
        self.agent = (self.agent + [(1, 0), (0, 1), (-1, 0), (0, -1)][action]).clip(0, self.side - 1)
        found = bool((self.agent == self.target).all())
        return {"agent": self.agent, "target": self.target}, float(found), found, False, {}


@pytest.mark.parametrize(("side", "bound", "steps"), [(5, 4, None), (3, 1000, 2000)])
def test_a_dict_of_places_whether_listed_or_numbered_as_met(side, bound, steps):
    env = Seeking(side, bound)
    agent = rl.train("learned-tabular", env, steps=steps, seed=0)
    assert rl.evaluate(agent, env, 200, seed=0).lengths.max() <= 2 * (side - 1)
    assert agent.verdict.startswith("It tried every action")
