import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import rltoolkit as rl


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_it_is_a_sound_environment():
    check_env(gym.make("rltoolkit/SwingUp-v0").unwrapped, skip_render_check=True)
    assert [finding for finding in rl.check(rl.make("swing-up")) if finding.level == "problem"] == []
    assert rl.make_vec("swing-up", 3).reset(seed=0)[0].shape == (3, 4)


def test_it_starts_hanging_and_pays_for_being_upright_in_the_middle():
    simulator = rl.to_simulator(rl.make("swing-up"))
    assert np.abs(simulator.starts(50, np.random.default_rng(0))[:, 2]).min() > 3
    _, rewards, ended = simulator([[0, 0, 0, 0], [0, 0, np.pi, 0], [1.6, 0, 0, 0], [2.39, 1, 0, 0]], np.zeros((4, 1)))
    np.testing.assert_allclose(rewards[:3], [1, 0, 0.5], atol=1e-9)
    assert ended.tolist() == [False, False, False, True]


def test_a_free_swing_keeps_its_height():
    simulator = rl.to_simulator(rl.make("swing-up"))
    states, heights = np.array([[0, 0, np.pi - 0.5, 0]]), []
    for _ in range(200):
        states, _, _ = simulator(states, [[0.0]])
        heights.append(np.pi - abs(states[0, 2]))
    assert max(heights[-40:]) == pytest.approx(0.5, abs=0.05)


def test_it_takes_the_pendulums_options_but_has_no_limit_on_the_angle():
    assert rl.make("swing-up", continuous=False).action_space == gym.spaces.Discrete(2)
    with pytest.raises(rl.InputError, match="angle_limit"):
        rl.make("swing-up", angle_limit=1)
