import json
import signal
import subprocess
import sys
import time
import zipfile
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from sklearn.neighbors import KNeighborsRegressor

import rltoolkit as rl

SAVED = Path(__file__).parents[1] / "saved"


ROUND_TRIPS = {
    "value-iteration": ("gridworld", {}),
    "q-learning": ("CartPole-v1", {"steps": 500}),
    "sarsa": ("Blackjack-v1", {"steps": 200}),
    "random": ("cliff", {}),
    "fitted-value-iteration": ("inverted-pendulum", {}),
    "learned-linear": ("CartPole-v1", {"steps": 100}),
    "discretized": ("Pendulum-v1", {"bins": 15, "depth": 0, "discount": 0.95}),
    "lqr": (rl.make("inverted-pendulum", continuous=True), {"steps": 100}),
    "fitted-q": ("CartPole-v1", {"steps": 300, "rounds": 2}),
}


def actions(agent, world):
    env = rl.make(world)
    return np.array([agent.predict(env.reset(seed=seed)[0])[0] for seed in range(40)])


@pytest.mark.parametrize("name", ROUND_TRIPS)
def test_a_saved_agent_is_data_and_acts_the_same(name):
    world, options = ROUND_TRIPS[name]
    agent = rl.train(name, world, seed=0, **options)
    agent.save("agent.rlt")
    loaded = rl.load("agent.rlt")
    assert (actions(loaded, world) == actions(agent, world)).all()
    assert (loaded.name, loaded.finished, loaded.env_steps) == (name, True, agent.env_steps)
    with pytest.raises(rl.InputError, match="already exists"):
        agent.save("agent.rlt")


@pytest.mark.parametrize("name", ROUND_TRIPS)
def test_agents_saved_in_format_1_still_open(name):
    expected = json.loads((SAVED / "1" / "actions.json").read_text())[name]
    assert actions(rl.load(SAVED / "1" / f"{name}.rlt"), ROUND_TRIPS[name][0]) == pytest.approx(np.array(expected))


def test_other_files_saved_in_format_1_still_open():
    assert rl.load(SAVED / "1" / "simulator.rlt").B[:, 0] == pytest.approx([0, 0.39, 0, -0.585], abs=0.01)
    assert rl.read_results(SAVED / "1" / "benchmark")["exact_return"].tolist() == [-13]


def test_an_agent_that_acts_through_an_env_needs_it_again():
    agent = rl.train("fitted-value-iteration", "CartPole-v1", seed=0)
    agent.save("agent.rlt")
    with pytest.raises(rl.InputError, match=r"rl.load\(path, env\)"):
        rl.load("agent.rlt")
    rl.load("agent.rlt", gym.make("CartPole-v1")).save("again.rlt")
    assert (actions(rl.load("again.rlt", "CartPole-v1"), "CartPole-v1") == actions(agent, "CartPole-v1")).all()
    with pytest.raises(rl.InputError, match="observation space"):
        rl.load(SAVED / "1" / "value-iteration.rlt", "cliff")


@pytest.mark.filterwarnings("ignore::rltoolkit.ConvergenceWarning")
def test_pickled_parts_need_trust():
    agent = rl.train(
        "fitted-value-iteration", "inverted-pendulum", regressor=KNeighborsRegressor(), states=200, max_iterations=3
    )
    agent.save("agent.rlt")
    with pytest.raises(rl.InputError, match="--trust"):
        rl.load("agent.rlt")
    assert (actions(rl.load("agent.rlt", trust=True), "CartPole-v1") == actions(agent, "CartPole-v1")).all()


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        ({"version": 99}, "newer rltoolkit"),
        ({"version": 1, "value": {"kind": "system", "fields": {}}}, "damaged"),
        ({"version": 1, "value": {"pickle": "contents.json"}}, "damaged"),
        ({"version": 1, "value": 7}, "damaged"),
    ],
)
def test_a_strange_file_is_refused(contents, message):
    with zipfile.ZipFile("agent.rlt", "w") as file:
        file.writestr("contents.json", json.dumps(contents))
    with pytest.raises(rl.InputError, match=message):
        rl.load("agent.rlt")


def test_a_cut_file_is_refused():
    Path("agent.rlt").write_bytes((SAVED / "1" / "lqr.rlt").read_bytes()[:900])
    with pytest.raises(rl.InputError, match="damaged"):
        rl.load("agent.rlt")


def test_ctrl_c_saves_the_agent_so_far():
    Path("slow.py").write_text(
        "import time\ndef train(env, steps, seed):\n yield [1] * 12\n open('begun', 'w')\n time.sleep(99)"
    )
    process = subprocess.Popen(
        [sys.executable, "-m", "rltoolkit", "train", "gridworld", "--agent", "slow.py", "--out", "a.rlt"]
    )
    while not Path("begun").exists() and process.poll() is None:
        time.sleep(0.05)
    process.send_signal(signal.SIGINT)
    assert process.wait(30) == 130
    assert (rl.load("a.rlt").finished, rl.load("a.rlt").predict(0)[0]) == (False, 1)
