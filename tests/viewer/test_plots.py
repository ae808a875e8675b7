"""Figures for papers."""

import numpy as np
import pytest

import rltoolkit as rl


def test_plots_for_papers():
    solution = rl.solve(rl.to_mdp(rl.make("gridworld-4x4")))
    assert "−3.00" in [text.get_text() for text in rl.plots.values(solution, "gridworld-4x4").texts]
    assert solution.best_actions[1:15].sum() == rl.plots.policy(solution, "gridworld-4x4").collections[-1].N


def test_other_worlds_get_a_point_for_each_state():
    solution = rl.solve(rl.to_mdp(rl.make("forest")))
    assert rl.plots.values(solution, "forest").lines[0].get_ydata().tolist() == solution.values.tolist()
    assert rl.plots.policy(solution, "forest").lines[-1].get_ydata().tolist() == solution.policy.tolist()


@pytest.mark.parametrize("plot", ["values", "policy"])
@pytest.mark.parametrize("world", ["gridworld", "forest"])
def test_an_agent_with_no_table_is_refused(plot, world):
    with pytest.raises(rl.InputError, match="no table"):
        getattr(rl.plots, plot)(rl.train("random", world), world)


def test_an_agent_with_no_table_is_asked_for_its_arrows():
    class Eastward(rl.Agent):
        def predict(self, observation, state=None, episode_start=None, deterministic=True):
            return np.ones_like(observation), None

    env = rl.make("gridworld")
    arrows = rl.plots.policy(Eastward(env.observation_space, env.action_space), env).collections[-1]
    assert np.sign([arrows.U, arrows.V]).tolist() == [[1] * 9, [0] * 9]
