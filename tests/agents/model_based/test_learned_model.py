"""The agent `learned-model`, on sealed environments, and every learner's verdict."""

import json

import gymnasium as gym
import numpy as np
import pytest

import rltoolkit as rl
from rltoolkit.agents.model_based.scores import Scorecard, Stint


def shuffled(env, seed):
    rng = np.random.default_rng(seed)
    (size,) = env.observation_space.shape
    order, scale = rng.permutation(size), 10 ** rng.uniform(-2, 2, size)
    space = gym.spaces.Box(-np.inf, np.inf, (size,), float)
    return gym.wrappers.TransformObservation(env, lambda observation: observation[order] * scale, space)


@pytest.mark.parametrize(
    ("world", "steps", "episodes", "mark"),
    [
        ("CartPole-v1", 200, 10, 495),
        ("Pendulum-v1", 400, 20, -220),
        ("MountainCar-v0", 600, 20, -104),
        ("Acrobot-v1", 2000, 10, -80),
        ("swing-up", 1000, 3, 175),
    ],
)
def test_it_learns_from_few_steps_in_any_order_and_units(seal, world, steps, episodes, mark):
    env = seal(shuffled(rl.make(world), seed=1))
    agent = rl.train(None, env, steps=steps, seed=0)
    assert (agent.name, env.steps) == ("learned-model", steps)
    assert not agent.verdict.startswith("Poor")
    agent.save("agent.rlt")
    loaded = rl.load("agent.rlt")
    assert loaded.verdict == agent.verdict
    assert rl.evaluate(loaded, env, episodes, seed=1).mean >= mark


class Oven(gym.Env):
    """Sees its temperature and a set point, and loses heat through a door that it cannot see."""

    observation_space = gym.spaces.Box(-np.inf, np.inf, (2,), float)
    action_space = gym.spaces.Box(0, 1, (1,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.heat, self.age = 20.0, 0
        self.goal, self.leak = self.np_random.uniform([60, 0], [120, 6])
        return np.array([self.heat, self.goal]), {}

    def step(self, action):
        self.heat += 25 * float(np.clip(action[0], 0, 1)) - 0.1 * (self.heat - 20) - self.leak
        self.age += 1
        return np.array([self.heat, self.goal]), -abs(self.heat - self.goal), False, self.age == 40, {}


def test_it_follows_a_goal_under_a_hidden_load():
    agent = rl.train(None, Oven(), steps=600, seed=0)
    assert "of memory" in agent.method
    errors = rl.collect(Oven(), 400, seed=1, agent=agent).rewards.reshape(10, 40)[:, -15:]
    assert errors.min() > -0.3


def test_one_seed_gives_one_agent():
    first, second = (rl.train("learned-model", "Pendulum-v1", steps=150, seed=3) for _ in range(2))
    assert (first.method, first.verdict) == (second.method, second.verdict)
    assert np.array_equal(first.value(np.eye(2)), second.value(np.eye(2)))


@pytest.mark.parametrize("steps", [1, 2, 7, 9, 12, 33])
@pytest.mark.parametrize("world", ["CartPole-v1", "Pendulum-v1"])
def test_any_budget_gives_an_agent_and_a_verdict(seal, world, steps):
    env = seal(rl.make(world))
    agent = rl.train("learned-model", env, steps=steps, seed=0)
    assert env.steps == steps
    assert agent.verdict
    assert env.action_space.contains(agent.predict(env.reset(seed=0)[0])[0])


@pytest.mark.parametrize(
    "options", [{"planner": "lqr"}, {"planner": "mpc", "horizon": 8}, {"reward": "known"}, {"model": "linear"}]
)
def test_its_parts_work_with_the_others(options):
    env = rl.make("inverted-pendulum", continuous=True)
    assert rl.evaluate(rl.train("learned-model", env, steps=250, seed=0, **options), env, 3, seed=1).mean == 500


def test_a_model_that_does_not_suit_the_task_says_so_and_names_one_that_does(seal):
    with pytest.warns(rl.DataWarning, match="far from linear"):
        agent = rl.train("lqr", seal(rl.make("Pendulum-v1")), steps=800, seed=0)
    assert agent.verdict.startswith("Poor")
    assert "Try learned-model" in agent.verdict
    low, high = agent.model.bounds
    assert ((low <= agent.policy.target) & (agent.policy.target <= high)).all()


def test_a_goal_that_was_never_found_is_given_as_the_cause():
    verdict = rl.train("learned-model", "MountainCar-v0", steps=80, seed=0).verdict
    assert verdict.startswith("Poor")
    assert "yet to find the goal" in verdict


def test_the_command_prints_the_verdict(cli):
    words = ["train", "CartPole-v1", "--agent", "learned-model", "--steps", 150, "--seed", 0, "--episodes", 0]
    assert "Verdict: Its last plans" in cli(*words, "--out", "a.rlt").out
    assert "Random play" in json.loads(cli(*words, "--out", "b.rlt", "--json").out)["verdict"]


@pytest.mark.parametrize(("world", "is_in_doubt"), [("cliff", False), ("MountainCar-v0", True)])
def test_a_learner_with_no_model_is_judged_by_its_episodes(world, is_in_doubt):
    verdict = rl.train("q-learning", world, steps=20_000, seed=0).verdict
    assert verdict.startswith("In doubt") == is_in_doubt
    assert ("learned-model" in verdict) == is_in_doubt


@pytest.mark.parametrize(("recent", "kept"), [([20, 30], "early"), ([20, 400], "last"), ([20], "last")])
def test_an_earlier_agent_is_kept_only_after_a_collapse(recent, kept):
    space = gym.spaces.Discrete(1)
    early, late, last = (rl.Agent(space, space, method=name) for name in ("early", "late", "last"))
    played = [(None, 20, 20), (early, 500, 520), *((late, total, 1000) for total in recent)]
    stints = [Stint(agent, total, total, 1.0, total < 500, True, end) for agent, total, end in played]
    earlier, _ = Scorecard(stints, 500).best_agent(last)
    assert (earlier or last).method == kept


def line(reward, *, gain=1.0, ends=None, steps=40):
    """x' = gain x + a / 10, as an environment that can only be stepped once it is sealed."""

    def step(states, actions, rng):
        after = gain * states + 0.1 * actions
        return after, reward(states[:, 0], actions[:, 0], after[:, 0]), ends is not None and np.abs(after[:, 0]) > ends

    def start(count, rng):
        return rng.uniform(-0.05, 0.05, (count, 1))

    return rl.to_env(rl.Simulator(step, actions=gym.spaces.Box(-1, 1, (1,)), start=start, max_steps=steps))


@pytest.mark.parametrize(
    ("world", "mark"),
    [
        pytest.param(line(lambda x, a, after: -((after - 0.05) ** 2), gain=1.6, steps=100), -0.01, id="runs away"),
        pytest.param(line(lambda x, a, after: x * a, gain=0.9), 25, id="paid only through the action"),
        pytest.param(line(lambda x, a, after: abs(x - 1) - abs(after - 1)), 0.9, id="paid for progress"),
        pytest.param(
            line(lambda x, a, after: 10.0 * (after > 0.8) - 10.0 * (after < -0.8) - 0.01, ends=0.8), 9.8, id="two ends"
        ),
    ],
)
@pytest.mark.parametrize("seed", range(2))
def test_other_kinds_of_task(seal, world, mark, seed):
    agent = rl.train(None, seal(world), steps=600, seed=seed)
    assert rl.evaluate(agent, world, 5, seed=1).mean > mark
    assert not agent.verdict.startswith("Poor")


def test_a_planners_policy_may_have_a_method_called_act():
    class Idle:
        def __call__(self, states):
            return np.zeros((len(states), 1))

        act = __call__

    agent = rl.train("model-based", "swing-up", planner=lambda simulator: Idle(), steps=100, seed=0)
    assert agent.predict(np.zeros(4))[0] == 0
