"""No agent names an action that is not available."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

import rltoolkit as rl
from rltoolkit.agents.exact_returns import ExactReturns

LEARNERS = ["q-learning", "sarsa", "learned-tabular"]


@pytest.fixture
def machine(root):
    return rl.make(root / "envs/machine.csv", max_episode_steps=50)


class Strict(gym.Env):
    """Somebody else's environment, with masks in `info`, which fails on an action that they rule out."""

    def __init__(self, env):
        self.observation_space, self.action_space, self.hidden = env.observation_space, env.action_space, env

    def reset(self, *, seed=None, options=None):
        observation, self.info = self.hidden.reset(seed=seed)
        return observation, self.info

    def step(self, action):
        assert self.info["action_mask"][action]
        *result, self.info = self.hidden.step(action)
        return *result, self.info


class Shuffled(gym.Env):
    """One observation. Action a pays a, and a new one of the three is ruled out at each step."""

    observation_space, action_space = spaces.Discrete(1), spaces.Discrete(3, start=1)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return 0, self.deal()

    def step(self, action):
        assert self.mask[action - 1]
        return 0, float(action), False, False, self.deal()

    def deal(self):
        self.mask = self.np_random.permutation([0, 1, 1]).tolist()
        return {"action_mask": self.mask}


@pytest.mark.parametrize("name", LEARNERS)
@pytest.mark.parametrize("wrap", [lambda env: env, gym.wrappers.RecordEpisodeStatistics, Strict])
def test_learners_keep_to_the_mask(name, wrap, machine):
    mdp = rl.to_mdp(machine)
    agent = rl.train(name, wrap(machine), steps=3000, seed=0)
    agent.save("agent.rlt")
    assert mdp.available[np.arange(4), rl.load("agent.rlt").predict(np.arange(4))[0]].all()
    assert (np.isfinite(agent.q_values) == mdp.available).all()


@pytest.mark.parametrize("name", LEARNERS)
@pytest.mark.parametrize("wrap", [lambda env: env, gym.Wrapper])
def test_states_that_were_never_visited(name, wrap):
    mdp = rl.problems.car_rental(6, 3)
    agent = rl.train(name, wrap(rl.to_env(mdp)), steps=3, seed=0)
    assert mdp.available[np.arange(mdp.n_states), agent.policy].all()
    assert (agent.q_values[~mdp.available] == -np.inf).all()


@pytest.mark.parametrize("name", LEARNERS)
@pytest.mark.parametrize("wrap", [lambda env: env, Strict])
def test_targets_do_not_look_ahead_to_an_unavailable_action(name, wrap):
    mdp = rl.MDP(np.ones((1, 2, 1)), [[0, -1]], 0.9, available=[[False, True]])
    agent = rl.train(name, wrap(rl.to_env(mdp)), steps=3000, discount=0.9, seed=0)
    assert agent.values == pytest.approx(-10, abs=0.1)


@pytest.mark.parametrize("name", [*LEARNERS, "random"])
def test_masks_that_the_observation_does_not_tell(name):
    agent = rl.train(name, Shuffled(), steps=3000, seed=0, **({} if name == "random" else {"discount": 0}))
    assert rl.evaluate(agent, Shuffled(), 2, seed=0).mean >= 1900


def test_random_play_is_uniform_over_what_is_available(machine):
    mdp = rl.to_mdp(machine)
    uniform = mdp.available / mdp.available.sum(axis=1, keepdims=True)
    rl.train("random", machine, seed=0).save("random.rlt")
    agent = rl.load("random.rlt")
    states = np.repeat(np.arange(4), 2000)
    plays = [(states, agent.predict(states)[0])]
    vector = gym.vector.SyncVectorEnv(
        [lambda: Strict(rl.make(mdp, max_episode_steps=9))] * 3, autoreset_mode="Disabled"
    )
    for env in (machine, Strict(machine), vector):
        steps = rl.collect(env, 8000, seed=0)
        plays.append((steps.states[:, 0].astype(int), steps.actions))
    for states, actions in plays:
        counts = np.zeros(uniform.shape)
        np.add.at(counts, (states, actions), 1)
        assert not counts[~mdp.available].any()
        assert (counts / counts.sum(axis=1, keepdims=True))[:3] == pytest.approx(uniform[:3], abs=0.1)
    low, high = rl.evaluate(agent, Strict(machine), 200, seed=0).interval
    assert low < ExactReturns(machine, mdp, 50).of(agent) < high


def test_taxis_exact_random_return_is_that_of_its_masks():
    env = gym.make("Taxi-v4")
    agent = rl.train("random", env)
    low, high = rl.evaluate(agent, env, 100, seed=0).interval
    assert -200 < ExactReturns(env, rl.to_mdp(env), 200).of(agent) == pytest.approx((low + high) / 2, abs=high - low)


@pytest.mark.parametrize(
    "answer", [np.full(4, 2), np.zeros((4, 3)), np.full((4, 3), 1 / 3), np.arange(12.0).reshape(4, 3)]
)
def test_arrays_as_agents(answer, machine):
    mdp = rl.to_mdp(machine)
    states = np.repeat(np.arange(4), 30)
    agent = rl.train(lambda env, steps, seed: answer, machine)
    assert mdp.available[states, agent.predict(states)[0]].all()
    rl.evaluate(answer, Strict(machine), 3, seed=0)


@pytest.mark.parametrize("plug_in", ["dyna.py", "sweeps.py"])
def test_the_example_plug_ins(plug_in, machine, root):
    env = Strict(machine) if plug_in == "dyna.py" else machine
    agent = rl.train(root / "agents" / plug_in, env, steps=500, seed=0)
    assert rl.compare(rl.to_mdp(machine), agent).unavailable_states == 0


def test_compare_counts_an_unavailable_action_as_wrong(machine):
    mdp = rl.to_mdp(machine)
    policy = rl.solve(mdp).policy.copy()
    policy[mdp.state_index("broken")] = mdp.action_index("run")  # The world would replace it, which is best.

    class Lookup:
        def predict(self, observation):
            return policy[observation], None

    for answer in (policy, np.eye(3)[policy], Lookup()):
        marks = rl.compare(mdp, answer)
        assert (marks.optimal, marks.wrong_states, marks.unavailable_states) == (False, 1, 1)
        assert marks.max_regret < 1e-4
        assert "state 'broken': takes 'run' (not available), best is 'replace'" in str(marks)
    trained = rl.train(lambda env, steps, seed: Lookup(), machine)
    assert trained.predict(mdp.state_index("broken"))[0] == mdp.action_index("replace")
