import json
from pathlib import Path

import pandas as pd
import pytest

import rltoolkit as rl

pytestmark = pytest.mark.usefixtures("without_drawing")


def contents(*folders):
    return {path: path.read_bytes() for folder in folders for path in folder.rglob("*") if path.is_file()}


def test_runs_count_once_seeds_pool_and_agents_come_along(runs, folder, cli):
    records = runs("a", [0.1, 0.2, 0.3, 0.4])
    records[3]["agent_file"] = "agents/last.rlt"
    records[2]["agent_file"] = "../secret"
    Path("secret").write_text("mine")
    one, two = folder("one", [*records[:2], *runs("a", [None], first_seed=2)]), folder("two", records[1:])
    (two / "agents").mkdir()
    rl.train("value-iteration", "cliff").save(two / "agents/last.rlt")
    before = contents(one, two)
    assert len(json.loads(cli("report", one, two, "--out", "both", "--json").out)["runs"]) == 4
    merged = rl.read_results("both")
    assert merged["score"].tolist() == [0.1, 0.2, 0.3, 0.4]
    assert merged["agent_file"].notna().tolist() == [False, False, False, True]
    assert rl.evaluate(rl.load(Path("both", merged["agent_file"][3])), "cliff", 1).mean == -13
    assert contents(one, two) == before
    assert rl.report("both", one, out="both").equals(merged)
    assert len(rl.read_results("both", everything=True)) == 4


@pytest.mark.parametrize(
    ("change", "column", "labels"),
    [
        ({"agent_options": '{"epsilon": 0.5}'}, "agent", ["a [default]", "a [epsilon=0.5]"]),
        ({"step_cap": 50}, "agent", ["a [steps=1000]", "a [steps=50]"]),
        ({"agent_digest": "222222"}, "agent", ["a [variant 111111]", "a [variant 222222]"]),
        ({"env_options": '{"slip": 0}'}, "env", ["world [default]", "world [slip=0]"]),
    ],
)
def test_one_label_with_different_settings_is_kept_apart(runs, folder, change, column, labels):
    one = folder("one", runs("a", [0.1, 0.2], agent_digest="111111"))
    two = folder("two", runs("a", [0.8, 0.9], first_seed=1, **{"agent_digest": "111111"} | change))
    with pytest.warns(rl.ToolkitWarning, match="kept apart"):
        rl.report(one, two, out="both")
    assert rl.report("both")[column].tolist() == [labels[0]] * 2 + [labels[1]] * 2


def test_runs_with_other_references_are_put_on_one_scale(runs, folder):
    one, two = folder("one", runs("a", [0.5])), folder("two", runs("b", [0.25], reference_return=30.0, score=0.5))
    with pytest.warns(rl.ToolkitWarning, match="other references"):
        assert rl.report(one, two, out="both")["score"].tolist() == [0.5, 0.25]


def test_aggregates_compare_agents_only_on_the_same_environments(runs, folder, cli):
    records = [*runs("a", [1, 1]), *runs("b", [0.5, 0.5]), *runs("c", [1, 1]), *runs("a", [0, 0], env="only-a")]
    records += [*runs("a", [0, 0], "hard"), *runs("b", [0, 0], "hard"), *runs("c", [None, None], "hard")]
    printed = cli("report", folder("out", records)).out
    overall = pd.read_csv("out/summary.csv").query("env == '(all)'")
    assert dict(zip(overall["agent"], overall["score_mean"], strict=True)) == {"a": 0.5, "b": 0.25}
    assert all(words in printed for words in ("there: only-a", "each environment: c", "2 failed"))


def test_a_lost_run_is_reported(runs, folder, cli):
    rl.report(folder("one", runs("a", [0.1, 0.2, 0.3])), out="copy")
    next(Path("copy/runs").glob("*.json")).unlink()
    assert "2 (1 failed)" in cli("report", "copy").out
    assert rl.report("copy", out="again")["status"].tolist().count("missing") == 1


def test_a_folder_in_which_every_run_failed_says_so(runs, folder, cli):
    assert "0 (2 failed)" in cli("report", folder("out", runs("a", [None, float("nan")]))).out
    assert "not a finite number" in Path("out/report.html").read_text(encoding="utf-8")


def test_nothing_of_the_users_is_overwritten(runs, folder):
    one, two = folder("one", runs("a", [0.1])), folder("two", runs("b", [0.2]))
    Path("results.csv").write_text("mine")
    for sources, out, words in [
        ([one, two], None, "--out"),
        ([one, two], one, "of its own"),
        ([one], ".", "of its own"),
        ([one, "nowhere"], "new", "no benchmark"),
    ]:
        with pytest.raises(rl.InputError, match=words):
            rl.report(sources, out=out)
    assert sorted(path.name for path in Path().iterdir()) == ["one", "results.csv", "two"]
