from pathlib import Path

import numpy as np
import pytest

import rltoolkit as rl
from rltoolkit.agents.answers import Reader
from rltoolkit.agents.exact_returns import ExactReturns, optimal_return


def test_exact_returns_match_samples_and_the_optimum_uses_the_clock():
    env = rl.make("FrozenLake8x8-v1")
    agent, mdp = rl.train("value-iteration", env), rl.to_mdp(env)
    assert (ExactReturns(env, mdp, 200).of(agent), optimal_return(mdp, 200)) == pytest.approx((0.863, 0.913), abs=5e-4)
    assert rl.evaluate(agent, env, 600, seed=0).mean == pytest.approx(0.863, abs=0.045)


@pytest.mark.parametrize(
    ("act", "known"),
    [
        ("1", True),
        ("int(random.random() < 0.01)", False),
        ("(setattr(self, 'n', self.n + 1), int(self.n > 10**6))[1]", False),
    ],
)
def test_no_exact_return_for_memory_or_unknown_randomness(act, known):
    Path("mine.py").write_text(
        f"import random\nclass A:\n n = 0\n def predict(self, o): return {act}, None\ndef train(env, steps, "
        "seed): return A()"
    )
    env = rl.make("gridworld")
    assert (ExactReturns(env, rl.to_mdp(env), 50).of(rl.train("mine.py", env)) is not None) == known


def test_only_an_agent_that_goes_by_the_observation_has_one():
    env = rl.make("gridworld")
    mdp = rl.to_mdp(env)

    class Upward(rl.Agent):
        memory = None

        def predict(self, observation, state=None, episode_start=None, deterministic=True):
            return np.zeros(len(observation), int), self.memory

    class Remembering(Upward):
        memory = "something"

    class Ignorant:
        def predict(self, observation):
            return {}[observation], None

    def exact(answer):
        return ExactReturns(env, mdp, 50).of(Reader(env).agent(answer))

    own_spaces = env.observation_space, env.action_space
    assert exact(Upward(*own_spaces)) == exact(np.zeros(12, int)) == pytest.approx(exact(np.eye(4)[[0] * 12]))
    assert exact(Remembering(*own_spaces)) is exact(rl.solve(mdp, horizon=50)) is exact(Ignorant()) is None


def test_a_table_is_scored_under_taxis_masks():
    env = rl.make("Taxi-v4")
    always_dropping_off = Reader(env).agent(np.full(500, 5))
    # With no masks, each try would cost 10.
    assert ExactReturns(env, rl.to_mdp(env), 200).of(always_dropping_off) == pytest.approx(-200)


@pytest.mark.parametrize("slip", [0, 0.2])
def test_a_large_world_is_summed_only_where_the_policy_goes(slip):
    env = rl.make("maze", size=41, slip=slip)
    mdp = rl.to_mdp(env)
    returns = ExactReturns(env, mdp, 3000)
    for name, steps in (("value-iteration", None), ("q-learning", 5000)):
        agent = rl.train(name, env, steps=steps, seed=0)
        assert returns.of(agent, most_work=10) is None
        whole = mdp.start @ rl.policy_value(mdp.replace(discount=1), agent.policy, 3000)
        assert returns.of(agent) == returns.of(agent) == pytest.approx(whole)
