import json
from pathlib import Path

import pytest

import rltoolkit as rl


@pytest.mark.parametrize("typed", ["2", "(0, 2)", "0,2", "row 0, column 2"])
def test_a_cell_is_explained_as_in_python(cli, typed):
    printed = cli("solve", "gridworld", "--explain", typed).out
    assert printed.startswith(str(rl.solve(rl.to_mdp(rl.make("gridworld"))).explain(2)))
    assert "6 is row 1, column 2" in printed


@pytest.mark.parametrize(
    ("typed", "label"), [("007", "007"), ("7", "7"), ("Full tank", "full tank"), ("1,2", "(1, 2)"), ("-3", "-3")]
)
def test_a_state_is_found_by_its_label_as_people_type_it(cli, typed, label):
    rows = [f'"{name}",stay,"{name}",1,1' for name in ("007", "7", "full tank", "(1, 2)", "-3")]
    Path("t.csv").write_text("\n".join(["state,action,next state,probability,reward", *rows]))
    assert cli("solve", "t.csv", "--explain", typed).out.startswith(f"State {label} has")
    assert "Did you mean 'full tank'" in cli("solve", "t.csv", "--explain", "ful tank", code=2).err


def test_it_goes_with_the_other_options(cli):
    options = ["--horizon", 3, "--step", 2, "--temperature", 0.5, "--out", "plan.csv", "--json"]
    answer = json.loads(cli("solve", "forest", "--explain", 2, *options).out)["explanation"]
    assert [(one["action"], one["q"]) for one in answer["actions"]] == [("wait", 4), ("cut", 2)]
    assert Path("plan.csv").exists()


def test_a_wrong_state_or_step_is_refused_and_nothing_is_written(cli):
    assert "off the map" in cli("solve", "gridworld", "--explain", "3,0", "--out", "x.csv", code=2).err
    assert "from 0 to 11" in cli("solve", "gridworld", "--explain", "12", code=2).err
    assert "--horizon" in cli("solve", "gridworld", "--explain", "1", "--step", 1, code=2).err
    assert not Path("x.csv").exists()
