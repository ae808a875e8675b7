import json
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import optuna
import pytest

import rltoolkit as rl
from rltoolkit.agents import catalog
from rltoolkit.benchmark import run
from rltoolkit.benchmark.tuning import space, usual
from rltoolkit.benchmark.tuning.space import DEFAULT, Choice, Range
from rltoolkit.envs.loading import as_env

# One step, which pays the number of the action.
ARMS = "import rltoolkit as rl\ndef make(): return rl.MDP.from_function(lambda s, a: [(1, 0, a, True)], start=0, actions=range(101))"  # noqa: E501
# It earns 100 at x = 0.7, and leaves a line for each run.
PEAK = """
import numpy as np
def train(env, steps, seed, x=0.1, fails_below=0):
    with open("runs.log", "a") as file:
        print(x, seed, file=file)
    assert x >= fails_below, "x is too low"
    return np.array([round(100 - 100 * abs(x - 0.7))])
"""
LOOPBACK = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
FIGURES = ["trial", "status", "return", "x"]


@pytest.fixture(autouse=True)
def _plug_ins(_in_a_scratch_folder, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    Path("arms.py").write_text(ARMS)
    Path("peak.py").write_text(PEAK)


def tune(agent="peak.py", env="arms.py", **settings):
    usual = {"out": "out", "space": {"x": (0, 1)}, "seeds": 1, "test_seeds": 2, "episodes": 1, "jobs": 1}
    return rl.tune(agent, env, **usual | settings)


def runs():
    return Path("runs.log").read_text().splitlines()


def test_it_closes_in_on_the_peak_and_tests_that_on_other_seeds(in_process):
    found = tune(trials=30, test_seeds=5, options={"fails_below": 0.05})
    assert found.options == {"x": pytest.approx(0.7, abs=0.02), "fails_below": 0.05}
    distances = (found.trials["x"] - 0.7).abs()
    assert (distances[10:] < 0.1).mean() > 0.4  # By chance it would be 0.2.
    assert found.trials["return"][0] == 40
    assert found.improved and "the defaults 40" in found.verdict
    searched, tested = ({line.split()[1] for line in part} for part in (runs()[:30], runs()[30:]))
    assert (len(searched), len(tested)) == (1, 5) and searched.isdisjoint(tested)
    assert rl.read_results("out")["agent"].tolist() == ["best"] * 5 + ["defaults"] * 5
    assert json.loads(Path("out/best.json").read_text())["options"] == found.options
    assert rl.bench("out/best.toml", out="again", seeds=1, jobs=1)["exact_return"][0] == found.trials["return"].max()


def test_luck_on_the_seeds_of_the_search_is_not_called_a_gain(in_process):
    def lucky(env, steps, seed, x=0.5):
        return np.random.default_rng([seed, int(1000 * x)]).integers(101, size=1)

    found = tune(lucky, trials=12, test_seeds=8)
    assert found.trials["return"].max() > found.trials["return"][0]
    assert not found.improved and "no gain" in found.verdict


def test_two_seeds_prove_nothing(in_process):
    found = tune(trials=3, space={"x": [0.7, 0.2]})
    assert found.options == {"x": 0.7}
    assert not found.improved and "more would tell" in found.verdict


def test_of_settings_that_all_reach_the_optimum_the_soonest_wins(in_process):
    def learner(env, steps, seed, delay=12):
        for step in range(1, steps + 1):
            env.reset()
            env.step(0)
            yield np.array([100 * (step > delay)])

    found = tune(learner, trials=50, space={"delay": [15, 3, 9]}, steps=20, test_seeds=5)
    assert found.trials["return"].tolist() == [100] * 4
    assert found.options == {"delay": 3}
    assert not found.improved and "best settings learn sooner" in found.verdict


def test_the_defaults_win_a_tie_and_an_agent_need_not_have_any(in_process):
    assert tune(trials=3, space={"fails_below": (0, 0.01)}).verdict.startswith("No trial beat the defaults")
    found = tune(lambda env, steps, seed, arm: np.array([arm]), trials=3, space={"arm": (4, 6)}, out="other")
    assert sorted(found.trials["arm"]) == [4, 5, 6]
    assert found.held_out["agent"].unique().tolist() == ["best"]


def test_failed_trials_count_and_are_not_repeated(in_process):
    found = tune(trials=8, options={"fails_below": 0.5})
    failed = found.trials["status"] == "failed"
    assert failed.tolist() == (found.trials["x"].fillna(0.1) < 0.5).tolist()
    assert "x is too low" in found.trials["error"][0] and "nothing to compare" in found.verdict
    before = len(runs())
    tune(trials=8, options={"fails_below": 0.5})
    assert [line.split()[0] for line in runs()[before:]] == ["0.1"] * 2  # The held-out runs of the defaults.


def test_a_worker_with_other_versions_stops_the_search_and_costs_no_trial(in_process, monkeypatch):
    tune(trials=2)
    with monkeypatch.context() as patch:
        patch.setattr(run, "_other_versions", lambda _: ["numpy 1, not 2"])
        with pytest.raises(rl.InputError, match="Trial 2 could not run\\. The worker has numpy 1"):
            tune(trials=4)
    assert tune(trials=4).trials["status"].eq("ok").all()


def test_a_folder_is_for_one_problem_once_a_trial_has_worked(in_process):
    with pytest.raises(rl.InputError, match=r"Every trial failed.*x is too low"):
        tune(trials=2, options={"fails_below": 2})
    first = tune(trials=3)
    changes = {"space": {"x": (0, 2.0)}, "steps": 7, "seeds": 2, "options": {"fails_below": 0.01}, "env": "cliff"}
    for name, value in changes.items():
        with pytest.raises(rl.InputError, match=f"different problem: it differs in its .*{name}"):
            tune(trials=3, **{name: value})
    assert tune(trials=1).trials.equals(first.trials)
    rl.bench(envs="cliff", agents="random", seeds=1, jobs=1, out="bench")
    with pytest.raises(rl.InputError, match="holds a benchmark"):
        tune(out="bench")


def test_a_search_that_is_killed_resumes_as_if_it_had_not_been(request):
    Path("peak.py").write_text(
        PEAK.replace("    assert", "    while x != 0.1 and os.path.exists('hold'): time.sleep(0.05)\n    assert")
        .replace("import numpy", "import os, time, numpy")
    )  # fmt: skip
    Path("hold").touch()
    words = "tune arms.py --agent peak.py --space x=0..1 --trials 16 --seeds 1 --test-seeds 2 --episodes 1 --out out"
    process = subprocess.Popen([sys.executable, "-m", "rltoolkit", *words.split(), "--jobs", "1"])
    try:
        while not Path("out/runs/trials/trial-0.json").exists() or len(runs()) < 2:
            assert process.poll() is None
            time.sleep(0.05)
    finally:
        process.send_signal(signal.SIGKILL)
        process.wait()
    Path("hold").unlink()
    tune(trials=13, jobs=2)
    request.getfixturevalue("in_process")
    resumed = tune(trials=16)
    searched = [line for line in runs() if line.endswith(runs()[0].split()[1])]
    assert len(searched) - 1 == len(set(searched)) == 16  # Only the run that the kill cut short was made again.
    assert resumed.trials[FIGURES].equals(tune(trials=16, out="fresh").trials[FIGURES])
    assert not resumed.trials[FIGURES][:4].equals(tune(trials=4, out="other", seed=1).trials[FIGURES])


def test_a_cluster_finds_what_this_machine_does(request):
    from distributed import LocalCluster

    with LocalCluster(n_workers=1, threads_per_worker=1, **LOOPBACK) as cluster:
        remote = tune(trials=13, scheduler=cluster.scheduler_address)
    assert len(runs()) == 13 + 2 * 2
    request.getfixturevalue("in_process")
    local = tune(trials=13, out="local")
    assert remote.trials[FIGURES].equals(local.trials[FIGURES])
    assert remote.held_out["score"].equals(local.held_out["score"])


def test_the_command_prints_one_that_trains_the_best(cli, in_process):
    Path("space.toml").write_text("epsilon = { low = 0.01, high = 0.5, log = true }")
    words = "tune gridworld --set slip=0.1 --agent sarsa-lambda --param discount=0.9 --steps 300 --trials 4 --seeds 1"
    words += " --test-seeds 1 --space space.toml --space traces=replacing,accumulating --jobs 1 --out out"
    [command] = [line for line in cli(*words.split()).out.splitlines() if "rltoolkit train" in line]
    trained = json.loads(cli(*shlex.split(command)[1:], "--seed", 0, "--json").out)
    answer = json.loads(cli(*words.split(), "--json").out)
    assert trained["mean_return"] == answer["held_out"][0]["mean_return"]
    assert {trial["traces"] for trial in answer["trials"]} == {None, "replacing", "accumulating"}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"agent": "random", "space": None}, "nothing to tune"),
        ({"space": None}, "no search space of its own"),
        ({"space": {"y": [1]}}, "Unknown option of peak 'y'"),
        ({"space": {"x": (1, 0)}}, "x: low must be below high"),
        ({"space": {"x": (0, 1, "log")}}, "start above 0"),
        ({"space": {"x": 3}}, "a list of choices"),
        ({"space": {"x": {"low": 0, "high": 1, "logg": True}}}, "Did you mean 'log'"),
        ({"options": {"x": 1}}, "both held fixed and in the space"),
        ({"agent": "value-iteration", "space": None, "options": {"discount": 0.9}}, "held fixed"),
        ({"steps": [1, 2]}, "one budget"),
        ({"trials": 0}, "trials must be"),
    ],
)
def test_a_search_is_checked_before_anything_runs(settings, message):
    with pytest.raises(rl.InputError, match=message):
        tune(**settings)
    assert not Path("out").exists()


def test_it_says_how_to_get_optuna(monkeypatch):
    monkeypatch.setitem(sys.modules, "optuna", None)
    with pytest.raises(rl.InputError, match=r"\[tune\]"):
        tune()


def test_the_forms_of_a_space():
    given = {
        "whole": "2..8",
        "share": (0, 1),
        "real": (1, 5),
        "rate": "1e-4..1e-2:log",
        "table": {"widths": [[8], [8, 8]]},
        "theirs": optuna.distributions.IntDistribution(2, 6, step=2),
    }
    assert space.read(given, real=["real"]) == {
        "whole": Range(2, 8, whole=True),
        "share": Range(0, 1),
        "real": Range(1, 5),
        "rate": Range(1e-4, 1e-2, log=True),
        "table.widths": Choice(([8], [8, 8])),
        "theirs": Choice((2, 4, 6)),
    }
    assert space.nested({"table.a": 1}, {"table": {"b": 2}}) == {"table": {"a": 1, "b": 2}}


@pytest.mark.filterwarnings("ignore::rltoolkit.ToolkitWarning")
@pytest.mark.parametrize("name", sorted(set(catalog.KINDS) - {"random", "best-planner", "td-lambda"}))
def test_each_agent_has_a_space_of_its_own_options(name):
    """The quick learners are also trained at each end of it. The others check their options before they start."""
    kind = catalog.find(name)
    fitting = [env for env in map(as_env, ("cliff", "Pendulum-v1")) if kind.fits(env)]
    assert fitting
    for env in fitting:
        dimensions = usual.space_for(kind, env, {}, 1000)
        for end in (0, -1):
            ends = {key: getattr(one, "values", None) or (one.low, one.high) for key, one in dimensions.items()}
            options = {key: values[end] for key, values in ends.items() if values[end] is not DEFAULT}
            kind.check(env, options)
            if "tabular" in kind.source or "model_free" in kind.source:
                assert rl.train(name, env, steps=20, seed=0, **options).env_steps == 20
