from pathlib import Path

import pytest

import rltoolkit as rl
from rltoolkit.agents.exact_returns import exact_return, optimal_return


def test_exact_returns_match_samples_and_the_optimum_uses_the_clock():
    env = rl.make("FrozenLake8x8-v1")
    agent, mdp = rl.train("value-iteration", env), rl.to_mdp(env)
    assert (exact_return(agent, env, mdp, 200), optimal_return(mdp, 200)) == pytest.approx((0.863, 0.913), abs=5e-4)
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
    assert (exact_return(rl.train("mine.py", env), env, rl.to_mdp(env), 50) is not None) == known
