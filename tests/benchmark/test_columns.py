"""What each run records: its score, regret, agent and settings."""

import json
import shutil
import threading
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

import rltoolkit as rl

SAVED = Path(__file__).parents[1] / "saved"
pytestmark = pytest.mark.usefixtures("in_process")


def bench(envs, agents, out="out", **settings):
    table = rl.bench(envs=envs, agents=agents, out=out, **{"seeds": 1, "episodes": 5, "jobs": 1} | settings)
    assert table["error"].dropna().tolist() == []
    return table


def always(action):
    return {"name": lambda env, steps, seed: np.full(env.observation_space.n, action), "label": f"always {action}"}


def trained(results):
    return [result for result in results if "curve" in result]


class Corridor(gym.Env):
    """No table. Each step costs 1, and the fourth to the right ends it with 10 more."""

    observation_space, action_space = gym.spaces.Discrete(5), gym.spaces.Discrete(2)

    def __init__(self, clock=None, starts=1, slip=0.0, prize=10):
        self.clock, self.starts, self.slip, self.prize = clock, starts, slip, prize

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place, self.age = int(self.np_random.integers(self.starts)), 0
        return self.place, {}

    def step(self, action):
        if self.np_random.random() >= self.slip:
            self.place = max(self.place + 2 * int(action) - 1, 0)
        self.age += 1
        return self.place, self.prize * (self.place == 4) - 1, self.place == 4, self.age == self.clock, {}


def test_a_score_runs_from_random_play_over_the_available_actions_to_the_cheapest():
    costs = np.array([[1, 4, 10, np.inf], [0, 0, 0, 0]])
    ending = np.zeros((2, 4, 2))
    ending[:, :, 1] = 1
    shop = rl.MDP(ending, costs, discount=1, start=0, terminal=[1], minimize=True)
    table = bench([shop], ["random", always(0), always(1), always(2), "q-learning"], steps=50)
    assert table["score"].tolist() == pytest.approx([0, 1, 0.25, -1.25, 1])
    assert table.loc[0, ["random_return", "reference_return", "reference"]].tolist() == [-5, -1, "optimum"]
    assert 0 < table["regret"][4] < 9 * 50


def test_a_score_depends_on_no_other_run_nor_on_the_seed_or_the_episodes():
    alone = bench("CartPole-v1", "q-learning", "alone", steps=300, seeds=[3])
    among = bench("CartPole-v1", ["random", "q-learning"], "among", steps=300, seeds=[0, 3], curve_episodes=1)
    assert among["score"].iloc[-1] == alone["score"][0]
    [random] = {*among["random_return"], *alone["random_return"]}
    assert random == pytest.approx(22.2, abs=1)
    assert alone["score"][0] == pytest.approx((alone["mean_return"][0] - random) / (475 - random))
    assert alone.loc[0, ["optimal_return", "regret"]].isna().all()


def test_references_change_without_training_and_a_score_is_blank_without_one(in_process, capsys):
    def pendulum(**references):
        return bench([{"name": "Pendulum-v1", "options": {"max_episode_steps": 2}, **references}], "random").iloc[0]

    assert np.isnan(pendulum()["score"])
    assert "give it a `reference`" in capsys.readouterr().err
    run = pendulum(reference=-1, random=-21, threshold=-1000)
    assert (run["score"], run["reference"]) == (pytest.approx((run["mean_return"] + 21) / 20), "given")
    assert run["steps_to_threshold"] == 0
    assert rl.read_results("out", everything=True)["score"].tolist() == [run["score"]]
    assert np.isnan(pendulum(threshold=-30, random=-21)["score"])
    assert "not clearly above random play" in capsys.readouterr().err
    assert len(trained(in_process)) == 1
    with pytest.raises(rl.InputError, match="cost as a negative number"):
        pendulum(reference=1, random=21)


def test_one_run_may_have_two_references():
    envs = [{"name": "cliff", "label": str(top), "reference": top, "random": -113} for top in (-13, 87)]
    assert bench(envs, "value-iteration")["score"].tolist() == rl.read_results("out")["score"].tolist() == [1, 0.5]


@pytest.mark.parametrize(
    ("options", "optimum"),
    [
        ({}, 6),
        ({"clock": 3}, -3),
        ({"clock": 6, "prize": -5}, -6),  # Waiting for the clock beats arriving, at -9.
        ({"starts": 3, "clock": 9}, np.nan),
        ({"slip": 0.1, "clock": 9}, np.nan),
    ],
)
def test_exploring_gives_the_optimum_only_where_it_is_sure(options, optimum, monkeypatch):
    monkeypatch.setattr("rltoolkit.benchmark.calibration._RANDOM_STEPS", 500)
    table = bench([Corridor(**options)], [always(1)])
    assert table["optimal_return"].tolist() == pytest.approx([optimum], nan_ok=True)


class Logged(gym.Wrapper):
    """Writes each episode's return as it ends, or is left."""

    def reset(self, **options):
        self.note()
        return self.env.reset(**options)

    def step(self, action):
        result = self.env.step(action)
        self.rewards.append(result[1])
        if result[2] or result[3]:
            self.note()
        return result

    def note(self):
        if getattr(self, "rewards", None):
            with Path("returns").open("a") as file:
                print(sum(self.rewards), file=file)
        self.rewards = []


def impatient(env, steps, seed):
    for step in range(steps):
        if step % 4 == 0 or env.step(step % 3)[2]:
            env.reset()
    return np.zeros(16, int)


def nested(env, steps, seed):
    return rl.train("sarsa", env, steps=steps, seed=seed)


@pytest.mark.parametrize(
    ("agent", "options"), [("learned-tabular", {}), (impatient, {}), (nested, {}), ("a2c", {"n_envs": 3})]
)
def test_regret_agrees_with_a_log_of_the_episodes(agent, options):
    def lake():
        return Logged(gym.make("FrozenLake-v1", max_episode_steps=9, reward_schedule=(5, -2, -0.1)))

    run = bench([lake()], [{"name": agent, "options": options}], steps=150, seeds=[1], keep_agents=False).iloc[0]
    Path("returns").unlink()  # It has the episodes of scoring too.
    rl.train(agent, lake(), steps=150, seed=1, **options)
    returns = np.loadtxt("returns")
    assert run["train_episodes"] == len(returns) > 10
    assert run["regret"] == pytest.approx((run["optimal_return"] - returns).sum())


def test_the_regret_of_a_compiled_learner_counts_more_episodes_than_its_curve_holds():
    """Every episode is one step, so the regret is the number of times that the arm which pays 0 was pulled."""
    bandit = rl.MDP.from_function(lambda _, arm: [(1, "end", arm, True)], start="s", actions=[0, 1])
    options = {"epsilon": 1.0}
    table = bench([bandit], [{"name": "q-learning", "options": options}, "value-iteration"], steps=40_000)
    assert table["train_episodes"].tolist() == [40_000, 0]
    assert table["regret"].tolist() == pytest.approx([20_000, 0], abs=400)


@pytest.mark.parametrize("agent", ["q-learning", "double-q-learning", "monte-carlo", "dyna-q", "sarsa-lambda"])
def test_the_regret_of_a_compiled_learner_is_that_of_the_same_run_watched(agent, in_process):
    """Some episodes end and some are cut short, across many calls of the kernel."""
    options = {"max_episode_steps": 12}
    run = bench([{"name": "gridworld", "options": options}], agent, steps=1501).iloc[0]
    steps = []
    list(rl.train_steps(agent, rl.make("gridworld", **options), steps=1501, seed=0, on_step=steps.append))
    ends = [place for place, step in enumerate(steps) if step.terminated or step.truncated]
    earned = sum(step.reward for step in steps[: ends[-1] + 1] if step.action is not None)
    assert run["train_episodes"] == len(ends)
    assert run["regret"] == pytest.approx(len(ends) * run["optimal_return"] - earned)


class Wandering:
    """Playing changes it."""

    def __init__(self, extra=None):
        self.rng, self.extra = np.random.default_rng(0), extra

    def predict(self, observation):
        return int(self.rng.integers(4)), None


def test_a_kept_agent_scores_the_same_from_a_folder_that_has_moved(cli):
    Path("mine.py").write_text(
        "import numpy as np\n"
        "class Wandering:\n"
        "    def __init__(self): self.rng = np.random.default_rng(0)\n"
        "    def predict(self, observation): return int(self.rng.integers(4)), None\n"
        "def train(env, steps, seed): return Wandering()"
    )
    bench("gridworld", ["random", "reinforce", "mine.py", "a2c"], steps=40, seeds=[2])
    Path("mine.py").unlink()
    Path("out").rename("moved")
    for run in rl.read_results("moved").itertuples():
        agent = rl.load(Path("moved", run.agent_file), trust=run.agent in ("mine.py", "a2c"))
        assert agent.finished
        assert rl.evaluate(agent, "gridworld", 5, seed=2).mean == run.mean_return


def test_an_agent_that_cannot_be_saved_costs_only_its_file(in_process):
    def locked(env, steps, seed):
        return Wandering(threading.Lock())

    for _ in range(2):
        run = bench("gridworld", locked).iloc[0]
        assert run["status"] == "ok" and run[["agent_file"]].isna().all() and "not kept" in run["warnings"]
    assert len(trained(in_process)) == 1


def test_a_missing_agent_is_made_again_unless_none_is_wanted(in_process):
    first = bench("gridworld", "sarsa", steps=100)
    shutil.rmtree("out/agents")
    assert bench("gridworld", "sarsa", steps=100, keep_agents=False)["agent_file"].isna().all()
    assert len(trained(in_process)) == 1
    assert bench("gridworld", "sarsa", steps=100)["agent_file"].equals(first["agent_file"])
    assert Path("out", first["agent_file"][0]).is_file()
    assert len(rl.read_results("out", everything=True)) == 1


def test_settings_are_the_defaults_and_the_tuned_values_under_the_options():
    def plug_in(env, steps, seed, rate=0.5, shape=(1, 2), hook=np.tanh):
        return rl.train("random", env)

    agents = [
        {"name": "sarsa", "options": {"epsilon": 0.2}},
        {"name": plug_in, "options": {"rate": 0.1}},
        "ppo",
        {"name": "ppo", "options": {"gae_lambda": 0.5}},
    ]
    table = bench([{"name": "CartPole-v1", "random": 22}], agents, steps=16, episodes=1, curve_episodes=1)
    sarsa, own, tuned, changed = map(json.loads, table["settings"])
    assert (sarsa["epsilon"], sarsa["exploration"], sarsa["discount"]) == (0.2, 0.5, 0.99)
    assert own == {"rate": 0.1, "shape": [1, 2], "hook": "tanh"}
    assert (tuned["gae_lambda"], tuned["gamma"], tuned["vf_coef"]) == (0.8, 0.98, 0.5)
    assert changed == tuned | {"gae_lambda": 0.5}
    assert table["tuned"].tolist()[2:] == [True, False]


@pytest.mark.parametrize("release", ["1", "2"])
def test_a_stored_folder_opens_and_can_be_extended(release):
    shutil.copytree(SAVED / release / "benchmark", "out")
    old = rl.read_results("out")
    assert old["exact_return"][0] == old["optimal_return"][0] == -13
    if release == "2":
        assert old["score"][0] == 1
        assert rl.evaluate(rl.load(Path("out", old["agent_file"][0])), "cliff", 1).mean == -13
    bench("gridworld", "random")
    everything = rl.read_results("out", everything=True)
    assert set(old["run"]) < set(everything["run"])
