"""The manual, the examples and the shipped plug-ins run as written."""

import json
import re
import runpy
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import rltoolkit as rl
from rltoolkit.benchmark.jobs import jobs_of

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r'^```(\w+)(?: title="(.*?)")?\n(.*?)^```', re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page_runs_and_its_links_lead_somewhere(page, cli):
    """Python blocks share their names, titled blocks are files, and console blocks are commands."""
    text, names = page.read_text(encoding="utf-8"), {}
    for language, title, code in BLOCK.findall(text):
        if title.startswith("rltoolkit/"):
            continue  # A change to the package, which the next test makes in a copy.
        if title:
            Path(title).write_text(code)
        elif language == "python":
            exec(code, names)
        elif language == "console":
            for _, program, *words in map(shlex.split, code.splitlines()):
                runpy.run_path(ROOT / words[0]) if program == "python" else cli(*words)
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", BLOCK.sub("", text)):
        path = page.parent / (target or page.name)
        assert path.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_the_lectures_commands_name_real_worlds_agents_and_options(cli, monkeypatch):
    """Each window is set up, and closed before it opens."""
    titles = []

    def present(stages, *settings):
        [stage] = stages
        titles.append(stage.title)
        stage.close()
        raise SystemExit(0)

    monkeypatch.setattr("rltoolkit.viewer.watching.present", present)
    commands = re.findall(r"`rltoolkit (.*?)`", (ROOT / "docs/teaching.md").read_text(encoding="utf-8"))
    for command in commands:
        cli(*shlex.split(command))
    assert len(titles) == sum(command.startswith("demo") for command in commands) > 10


def test_a_world_an_agent_a_model_and_a_planner_each_take_one_file_and_one_line():
    shutil.copytree(Path(rl.__file__).parent, "rltoolkit")
    answers = []
    for language, title, code in BLOCK.findall((ROOT / "docs/inside.md").read_text(encoding="utf-8")):
        if language == "python":
            Path(title).write_text(code, encoding="utf-8")
        elif language == "diff":
            anchor, added = (line[1:] for line in code.splitlines(keepends=True))
            source = Path(title).read_text(encoding="utf-8")
            Path(title).write_text(source.replace(anchor, anchor + added), encoding="utf-8")
        else:
            for words in map(shlex.split, code.splitlines()):
                flags = ["--json"] * (words[1] != "new")
                printed = subprocess.check_output([sys.executable, "-m", *words, *flags])
                answers += [json.loads(printed)] if flags else []
    river, ucb, ridge, shooting = answers
    assert river["policy"] == [1] * 8
    assert ucb["mean_return"] > 0.6
    assert ridge["mean_return"] == 500
    assert shooting["mean_return"] > rl.evaluate(rl.train("random", "puck.py", seed=0), "puck.py", seed=0).mean / 4


def test_the_map_names_files_and_functions_that_exist():
    text = (ROOT / "docs/inside.md").read_text(encoding="utf-8")
    places = re.findall(r"`(\w+/[\w/]+\.py)` \|(?: `(\w+)`)?", text)
    assert len(places) > 10
    for file, function in places:
        assert f"def {function}" in (ROOT / "rltoolkit" / file).read_text(encoding="utf-8")


def test_the_cs229_exercise_learns():
    lengths = runpy.run_path(ROOT / "examples/cs229_pendulum.py")["lengths"]
    assert lengths[-50:].mean() > 5 * lengths[:5].mean()


def test_sarsa_earns_more_on_the_cliff_and_q_learning_finds_the_shortest_path():
    found = runpy.run_path(ROOT / "examples/cliff_walking.py")
    online = {name: returns[100:].mean() for name, returns in found["online"].items()}
    assert -60 < online["q-learning"] < -40 < online["sarsa"] < online["expected-sarsa"] < -15
    assert found["greedy"]["q-learning"] == -13 > found["greedy"]["sarsa"]


def test_double_q_learning_escapes_maximization_bias():
    left = runpy.run_path(ROOT / "examples/maximization_bias.py")["left"]
    assert left["q-learning"][10:60].mean() > 0.75
    assert left["double-q-learning"][10:60].mean() < 0.35
    assert 0.04 < left["double-q-learning"][200:].mean() < 0.1 < left["q-learning"][200:].mean()


def test_td_beats_monte_carlo_on_the_random_walk_and_a_middling_lambda_beats_both():
    found = runpy.run_path(ROOT / "examples/random_walk.py")
    *td, slow_monte_carlo, fast_monte_carlo = (curve[-1, 1] for curve in found["by_episode"].values())
    assert max(td) < 0.06 < min(slow_monte_carlo, fast_monte_carlo)
    zero, *between, one = (curve[:, 1].min() for curve in found["by_rate"].values())
    assert max(between) < zero < one


def test_planning_shortens_learning_in_the_dyna_maze():
    needed = runpy.run_path(ROOT / "examples/dyna_maze.py")["needed"]
    assert needed[50] <= 3 < needed[5] <= 7 < 18 <= needed[0] <= 32


def test_the_thermostat_holds_its_target():
    assert runpy.run_path(ROOT / "examples/thermostat.py")["room"] == pytest.approx(21, abs=0.2)


@pytest.mark.parametrize(
    "suite",
    [*sorted(ROOT.glob("examples/*.toml")), ROOT / "rltoolkit/cli/templates/suite.toml"],
    ids=lambda path: path.name,
)
def test_a_shipped_suite_is_sound(suite):
    assert len(jobs_of(rl.Suite.read(suite))) >= 12


@pytest.mark.parametrize("path", sorted(ROOT.glob("envs/*.*")), ids=lambda path: path.name)
def test_a_shipped_world_is_sound_and_worth_planning_in(path):
    env = rl.make(path)
    assert [finding for finding in rl.check(env) if finding.level == "problem"] == []
    planned, random = (rl.evaluate(rl.train(name, env, seed=0), env, 20, seed=0).mean for name in (None, "random"))
    assert planned > random


@pytest.mark.parametrize(
    ("name", "world", "mark"), [("lean", "CartPole-v1", 500), ("dyna", "cliff", -13), ("sweeps", "cliff", -13)]
)
def test_a_shipped_agent_does_its_job(name, world, mark):
    assert rl.evaluate(rl.train(ROOT / f"agents/{name}.py", world, seed=0), world, 30, seed=0).mean >= mark
