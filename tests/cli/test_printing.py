import json
from pathlib import Path

import pytest

from rltoolkit.cli import common


def test_options_are_read_as_python_values_where_they_can_be():
    given = ["slip=0.1", "step-reward=−1", "on=TRUE", "goal=2,3", "name=lake", "target.x=1", "target.y=none", "map=1"]
    expected = {"slip": 0.1, "step_reward": -1, "on": True, "goal": (2, 3), "name": "lake", "map": "1"}
    assert common.options(given) == expected | {"target": {"x": 1, "y": None}}


def test_a_table_keeps_long_names_and_markup_as_text(cli, monkeypatch):
    monkeypatch.setenv("COLUMNS", "30")
    name = "[red]:smile: " + "long " * 40 + "name[/red]"
    Path("t.csv").write_text(f"state,action,next state,probability,reward\n{name},stay,{name},1,1234.5\n")
    header, row, *_ = cli("solve", "t.csv", "--discount", 0).out.splitlines()
    assert row == f"{name}  stay    1234.5"
    assert header.split() == ["state", "action", "value"]


def test_a_map_shows_values_and_arrows(cli):
    assert "0.855  0.896  0.932     +1" in cli("solve", "gridworld").out
    assert "\n ← ↑ ↑ ↑\n" in cli("solve", "FrozenLake-v1", "--method", "policy-iteration").out
    assert "Values" not in cli("solve", "maze", "--method", "value-iteration").out


def test_a_long_table_is_cut_short(cli):
    assert "and 480 more states" in cli("solve", "Taxi-v4").out


def test_a_huge_value_shows_only_the_digits_that_are_known(cli):
    assert (
        "Start value 8.1e+29 "
        in cli("solve", "forest", "--set", "wait_reward=1e30", "--horizon", 3, "--discount", 1).out
    )


def test_the_list_names_worlds_and_agents(cli):
    printed = cli("list").out
    assert all(name in printed for name in ("four-rooms", "learned-linear", "200,000"))


def test_training_says_how_it_planned(cli):
    words = "train", "inverted-pendulum", "--agent", "fitted-value-iteration", "--seed", 0, "--episodes", 2
    answer = json.loads(cli(*words, "--param", "shaping=true", "--out", "a.rlt", "--json").out)
    assert "shaping" in answer["method"]
    assert answer["mean_return"] == pytest.approx(500)
