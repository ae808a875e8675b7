import errno
import json
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import gymnasium as gym
import numpy as np
import pandas as pd
import psutil
import pytest

import rltoolkit as rl
from rltoolkit.benchmark.jobs import jobs_of
from rltoolkit.files import output

RESULTS = ["env", "agent", "seed", "status", "env_steps", "mean_return", "exact_return"]
LOOPBACK = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
# Leaves a mark for each run that it starts. While the file `hold` exists, the third and later ones wait.
MARKING = """
import os, time, numpy as np, helper
def train(env, steps, seed):
    with open({marks!r}, "a") as file:
        print(str(os.getpid()).rjust(19), file=file, flush=True)
        count = file.tell() // 20
    while count > 2 and os.path.exists({hold!r}):
        time.sleep(0.05)
    return np.random.default_rng(seed + helper.SHIFT).integers(4, size=12)
"""


def bench(out="out", **settings):
    return rl.bench(out=out, progress=False, **{"envs": "gridworld", "seeds": 2, "episodes": 10, "jobs": 1} | settings)


def marking_agent():
    Path("helper.py").write_text("SHIFT = 0")
    Path("mine.py").write_text(MARKING.format(marks=str(Path("marks").absolute()), hold=str(Path("hold").absolute())))
    Path("marks").touch()
    return lambda: Path("marks").read_text().split()


def waiting_agent():
    marks = marking_agent()
    Path("hold").touch()
    Path("marks").write_text(" " * 40)
    return marks


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_one_command_gives_exact_returns_beside_the_optimum(cli):
    agents = [word for name in ("value-iteration", "q-learning", "ppo") for word in ("--agent", name)]
    printed = cli(
        "bench", "--env", "FrozenLake8x8-v1", *agents, "--seeds", 2, "--steps", 300, "--jobs", 1, "--out", "out"
    ).out
    table, page = pd.read_csv("out/results.csv").set_index(["agent", "seed"]), Path("out/report.html").read_text()
    assert table.loc[("value-iteration", 0), ["exact_return", "optimal_return"]].tolist() == pytest.approx(
        [0.863, 0.913], abs=5e-4
    )
    assert table["access"].tolist() == ["model"] * 2 + ["samples"] * 4
    assert table["env_steps"].tolist() == [0] * 2 + [300] * 4
    assert table["exact_return"].notna().all()
    assert "ppo *" in printed
    assert "The optimum may use the clock" in page
    assert "http" not in page.replace("http-equiv", "").split("base64")[0]


def test_any_number_of_workers_gives_the_same_results_for_an_env_registered_here():
    class Coin(gym.Env):
        observation_space = action_space = gym.spaces.Discrete(2)

        def reset(self, *, seed=None, options=None):
            super().reset(seed=seed)
            return 0, {}

        def step(self, action):
            return 0, self.np_random.random() + action, False, False, {}

    def careless(env, steps, seed):
        return np.random.randint(2, size=2)  # noqa: NPY002

    gym.register("Coin-v0", Coin, max_episode_steps=5, reward_threshold=6)
    settings = {
        "envs": "Coin-v0",
        "agents": [{"name": "sarsa", "grid": {"epsilon": [0.1, 0.5]}}, careless],
        "steps": 200,
        "seeds": 4,
    }
    one, two = bench("one", **settings), bench("two", **settings, jobs=2)
    assert one[RESULTS].equals(two[RESULTS])
    assert one["agent"].unique().tolist() == ["sarsa epsilon=0.1", "sarsa epsilon=0.5", "careless"]
    assert one["steps_to_threshold"][:8].between(1, 200).all()
    assert rl.read_results("one").equals(one)


def test_seeds_extend_a_folder_and_changes_neither_reuse_nor_destroy():
    marks = marking_agent()
    Path("map.txt").write_text("...1\n.#.0\nS...")
    first = bench(agents="mine.py", envs="map.txt")
    assert bench(agents="mine.py", envs="map.txt", seeds=3)[:2].equals(first)
    assert len(marks()) == 3
    for name, text in (("helper.py", "SHIFT = 1"), ("map.txt", "...2\n.#.0\nS...")):
        original, before = Path(name).read_text(), len(marks())
        Path(name).write_text(text)
        assert not set(bench(agents="mine.py", envs="map.txt")["run"]) & set(first["run"])
        assert len(marks()) == before + 2
        Path(name).write_text(original)
    assert bench(agents="mine.py", envs="map.txt").equals(first)
    assert len(marks()) == len(rl.read_results("out", everything=True)) == 7


COMMAND = [
    sys.executable,
    "-m",
    "rltoolkit",
    "bench",
    "--env",
    "gridworld",
    "--agent",
    "mine.py",
    "--seeds",
    "4",
    "--episodes",
    "10",
    "--jobs",
    "1",
    "--out",
    "out",
]


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_benchmark_resumes(stop):
    marks = marking_agent()
    Path("hold").touch()
    process = subprocess.Popen(COMMAND)
    wait_for(lambda: len(marks()) == 3 and len(list(Path("out/runs").glob("*.json"))) == 2)
    worker = psutil.Process(int(marks()[-1]))
    process.send_signal(stop)
    assert process.wait(30) != 0
    wait_for(lambda: not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE)
    Path("hold").unlink()
    resumed = bench(agents="mine.py", seeds=4)
    assert len(marks()) == 5
    assert resumed[RESULTS].equals(bench("fresh", agents="mine.py", seeds=4)[RESULTS])


def test_two_commands_on_one_folder_take_turns():
    marks = marking_agent()
    processes = [subprocess.Popen(COMMAND) for _ in range(2)]
    assert [process.wait(120) for process in processes] == [0, 0]
    assert len(marks()) == len(pd.read_csv("out/results.csv")) == 4


def test_a_full_disk_loses_nothing_finished(monkeypatch):
    marks, write = marking_agent(), output.write_text

    def filling(path, *arguments):
        if len(list(path.parent.glob("*.json"))) == 1:
            raise OSError(errno.ENOSPC, "No space left on device")
        write(path, *arguments)

    with monkeypatch.context() as patch, pytest.raises(rl.InputError, match=r"No space left.*resumes"):
        patch.setattr(output, "write_text", filling)
        bench(agents="mine.py")
    assert (bench(agents="mine.py")["status"] == "ok").all()
    assert len(marks()) == 3


def test_runs_that_raise_crash_or_hang_fail_alone(cli):
    bodies = {"raises": "1 / 0", "crashes": "__import__('os').abort()", "hangs": "__import__('time').sleep(999)"}
    for name, body in bodies.items():
        Path(f"{name}.py").write_text(f"def train(env, steps, seed):\n    {body}")
    agents = [word for name in (*(f"{name}.py" for name in bodies), "random") for word in ("--agent", name)]
    runs = json.loads(
        cli("bench", "--env", "cliff", *agents, "--seeds", 1, "--timeout", 8, "--out", "out", "--json", code=1).out
    )["runs"]
    assert [run["status"] for run in runs] == ["failed"] * 3 + ["ok"]
    for run, words in zip(runs, ["raises.py, line 2: ZeroDivisionError", "crashed", "time limit"], strict=False):
        assert words in run["error"]


def test_names_stay_text():
    label = "=cmd|<script>alert(1)</script> $\\bad{$"
    bench(agents=[{"name": "random", "label": label}, {"name": "value-iteration", "label": "_" + label}], title=label)
    assert "<script>" not in Path("out/report.html").read_text()
    assert pd.read_csv("out/results.csv")["agent"][0] == "'" + label


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('envs = ["cliff"]\nagents = ["sarsa"]\nseed = 3', "Did you mean 'seeds'"),
        ('envs = ["cliff"]\nagents = ["sarsa", "qlearning"]', "Did you mean 'q-learning'"),
        ('envs = ["cliff", "FrozenLake-v9"]\nagents = ["sarsa"]', "FrozenLake-v1"),
        ('envs = ["cliff"]\nagents = [{name = "sarsa", grid = {epsilom = [0]}}]', "Did you mean 'epsilon'"),
        ('envs = ["cliff", "CartPole-v1"]\nagents = ["value-iteration"]', "does not fit CartPole-v1"),
        ('envs = ["cliff"]\nagents = ["sarsa", "sarsa"]', "listed twice"),
        ('envs = ["cliff"]\nagents = ["sarsa"]\nepisodes = 0', "episodes"),
        ('envs = ["cliff"]\nagents = ["sarsa"]\nseeds = 1000000000', "limit"),
    ],
)
def test_a_suite_is_checked_before_anything_runs(text, message):
    Path("suite.toml").write_text(text)
    with pytest.raises(rl.InputError, match=message):
        rl.bench("suite.toml", out="out")
    assert not Path("out").exists()


def test_a_cluster_gives_the_same_results_though_a_worker_is_killed():
    from distributed import LocalCluster

    marks = marking_agent()
    Path("hold").touch()
    with LocalCluster(n_workers=2, threads_per_worker=1, **LOOPBACK) as cluster:
        process = subprocess.Popen([*COMMAND, "--scheduler", cluster.scheduler_address])
        wait_for(lambda: len(marks()) >= 3)
        # From here on, the workers have only the copies that were sent with the runs.
        sources = {name: Path(name).read_text() for name in ("mine.py", "helper.py")}
        for name in sources:
            Path(name).unlink()
        psutil.Process(int(marks()[-1])).parent().kill()
        Path("hold").unlink()
        assert process.wait(120) == 0
    for name, text in sources.items():
        Path(name).write_text(text)
    started = len(marks())
    assert started > 4
    remote = rl.read_results("out")
    kept = rl.load(Path("out", remote["agent_file"][3]))
    assert rl.evaluate(kept, "gridworld", 10, seed=3).mean == remote["mean_return"][3]
    assert remote[RESULTS].equals(bench("local", agents="mine.py", seeds=4)[RESULTS])
    assert len(marks()) == started + 4
    # Only those that looked for `hold` are made again.
    assert bench(agents="mine.py", seeds=4)["run"].eq(remote["run"]).any()


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_cluster_stops_the_runs_of_a_client_that_has_gone(stop):
    from distributed import LocalCluster

    marks = waiting_agent()
    with LocalCluster(n_workers=1, threads_per_worker=1, **LOOPBACK) as cluster:
        process = subprocess.Popen([*COMMAND, "--scheduler", cluster.scheduler_address])
        wait_for(marks)
        run = psutil.Process(int(marks()[0]))
        process.send_signal(stop)
        assert process.wait(30) != 0
        wait_for(lambda: not run.is_running())
        assert bench("next", agents="random", scheduler=cluster.scheduler_address)["status"].eq("ok").all()
    assert len(marks()) == 1


def test_a_call_that_ends_leaves_the_workers_of_another_alone():
    marks = waiting_agent()
    with ThreadPoolExecutor() as threads:
        slow = threads.submit(bench, "slow", agents="mine.py", seeds=1)
        try:
            wait_for(marks)
            quick = bench("quick", agents="random")
        finally:
            Path("hold").unlink()
    assert [*quick["status"], *slow.result()["status"]] == ["ok"] * 3
    assert not psutil.pid_exists(int(marks()[0]))


def keys(**settings):
    return [job.key for job in jobs_of(rl.Suite(**{"envs": "cliff", "agents": "random", "seeds": 1} | settings))]


def test_code_from_a_notebook_counts_by_what_it_does():
    def defined(text):
        exec(text, names := {"__name__": "__main__"})
        return names["train"]

    cell = "ACTION = 0\nclass A:\n def predict(self, o): return ACTION, None\ndef train(env, steps, seed): return A()"
    assert keys(agents=defined(cell)) == keys(agents=defined("# Moved down.\n" + cell))
    assert keys(agents=defined(cell)) != keys(agents=defined(cell.replace("= 0", "= 1")))


def test_models_data_files_and_registrations_count():
    assert keys(envs=rl.problems.forest()) == keys(envs=rl.problems.forest()) != keys(envs=rl.problems.forest(fire=0.2))
    Path("world.py").write_text(
        "import rltoolkit as rl\ndef make(): return rl.make('inverted-pendulum', force=float(open('force').read()))"
    )
    found = []
    for force in ("5", "6", "5"):
        Path("force").write_text(force)
        gym.registry.pop("Mine-v0", None)
        gym.register("Mine-v0", "gymnasium.envs.classic_control:PendulumEnv", kwargs={"g": float(force)})
        found.append(keys(envs=["world.py", "rltoolkit:Mine-v0"]))
    assert found[0] == found[2]
    assert not set(found[0]) & set(found[1])


def test_no_exact_return_from_a_start_or_a_time_limit_that_is_not_the_real_one():
    class Late(gym.Wrapper):
        def reset(self, **options):
            self.env.reset(**options)
            self.unwrapped.s = 14
            return 14, {}

    class Short(gym.Wrapper):
        def step(self, action):
            observation, reward, terminated, _, info = self.env.step(action)
            return observation, reward, terminated, self.np_random.random() < 0.1, info

    envs = [{"name": kind(gym.make("FrozenLake-v1")), "label": kind.__name__} for kind in (Late, Short)]
    late, short = bench(envs=envs, agents="value-iteration", seeds=1)["exact_return"]
    assert late == pytest.approx(0.92, abs=0.01)
    assert np.isnan(short)
