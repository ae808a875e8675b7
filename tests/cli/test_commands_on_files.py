import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import rltoolkit as rl


def test_solve_prints_the_lectures_grid_on_any_console():
    command = [sys.executable, "-m", "rltoolkit", "solve", "gridworld"]
    printed = subprocess.check_output(command, text=True, env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert ["0.780", "0.746", "0.709", "0.491"] in [line.split() for line in printed.splitlines()]
    assert list("^<<<") in [line.split() for line in printed.splitlines()]


def test_json_is_alone_on_standard_output(cli):
    Path("loud.py").write_text("import rltoolkit as rl\nprint('hello')\ndef make(n=1): return rl.MDP([[[1]]], [-n], 1)")
    assert json.loads(cli("solve", "loud.py", "--set", "n=2", "--json").out)["values"] == [None]
    answer = json.loads(cli("solve", "Taxi-v4", "--json").out)
    assert (answer["start_value"], len(answer["policy"]), answer["converged"]) == (pytest.approx(6.327464), 500, True)
    assert "q-learning" in json.loads(cli("list", "--json").out)["agents"]


@pytest.mark.parametrize("kind", ["map", "world", "table", "mdp", "simulator", "env", "agent"])
def test_new_writes_a_file_that_works_and_never_overwrites(cli, kind):
    name = cli("new", kind, "mine").out.split()[1].rstrip(".")
    if kind == "agent":
        assert rl.compare(rl.to_mdp(rl.make("gridworld")), rl.train(name, "gridworld", seed=0)).regret < 0.05
    else:
        assert json.loads(cli("check", name, "--json").out)["ok"]
        trained = json.loads(cli("train", name, "--out", "a.rlt", "--steps", 2000, "--seed", 0, "--json").out)
        assert trained["mean_return"] > rl.evaluate(rl.train("random", name), name, seed=0).mean
        cli("demo", name, "--agent", "a.rlt", "--record", "a.png", "--speed", 20)
    assert "already exists" in cli("new", kind, name, code=2).err


def test_check_finds_real_faults(cli):
    Path("a.txt").write_text("S.#G")
    assert "Unreachable goals or ends: row 0, column 3" in cli("check", "a.txt", code=1).out
    cli("new", "env", "a.py")
    source = Path("a.py").read_text()
    Path("a.py").write_text("import random\n" + source.replace("self.np_random.random()", "random.random()"))
    assert "One seed gives different episodes" in cli("check", "a.py", code=1).out
    Path("a.py").write_text(source.replace("-1.0,", "1 / self.position,"))
    for words in (cli("check", "a.py", code=1).out, cli("train", "a.py", "--out", "a.rlt", code=2).err):
        assert "ZeroDivisionError" in words
        assert "1 / self.position" in words


def test_a_start_that_cannot_reach_the_goal(cli):
    Path("a.txt").write_text(".#..G")
    assert rl.to_mdp(rl.make("a.txt")).start == pytest.approx([0, 0, 0.5, 0.5, 0])
    words = cli("solve", "a.txt", "--discount", 1).out
    assert "-inf marks 1 state, such as row 0, column 0" in words
    assert "Start value -inf" not in words
    Path("a.txt").write_text("S#..G")
    assert "An episode may start there" in cli("solve", "a.txt", "--discount", 1).out


def test_a_first_seed_keeps_the_suites_number_of_seeds(cli):
    Path("s.toml").write_text('envs = ["gridworld"]\nagents = ["random"]\nseeds = 2\n')
    runs = json.loads(cli("bench", "s.toml", "--seed", 7, "--jobs", 1, "--out", "runs", "--json").out)["runs"]
    assert [run["seed"] for run in runs] == [7, 8]
