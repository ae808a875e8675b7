import subprocess
import sys
from pathlib import Path

import pytest

import rltoolkit as rl
import rltoolkit.agents
from rltoolkit.agents import catalog

NEW_AGENT = """
import numpy as np
from rltoolkit.agents import needs
from rltoolkit.agents.answers import Reader
from rltoolkit.agents.declaring import trainer

@trainer(needs.finite_observations, needs.discrete_actions)
def train(env, seed, *, action=0):
    yield Reader(env).progress(np.full(env.observation_space.n, action))
"""


def test_a_new_agent_is_one_file_and_one_line(monkeypatch, cli):
    Path("stubborn.py").write_text(NEW_AGENT)
    monkeypatch.setattr(rltoolkit.agents, "__path__", [*rltoolkit.agents.__path__, str(Path.cwd())])
    monkeypatch.setitem(catalog.KINDS, "stubborn", catalog.Kind("stubborn", "samples", 0, "stubborn:train", "One move"))
    assert rl.train("stubborn", "gridworld", action=2).predict(0)[0] == 2
    assert "One move" in cli("list").out
    assert "stubborn" in catalog.fitting(rl.make("gridworld"))
    with pytest.raises(rl.InputError, match="Did you mean 'action'"):
        rl.train("stubborn", "gridworld", acton=2)
    with pytest.raises(rl.InputError, match="stubborn does not fit CartPole-v1"):
        rl.train("stubborn", "CartPole-v1")


def imported_by(code):
    return subprocess.check_output(
        [sys.executable, "-c", f"{code}\nimport sys; print(*sys.modules)"], text=True
    ).split()


def test_listing_imports_no_agent():
    modules = {f"rltoolkit.agents.{kind.source.partition(':')[0]}" for kind in catalog.KINDS.values()}
    assert not (modules | {"sklearn", "torch"}) & set(imported_by("from rltoolkit.agents.catalog import KINDS"))


def test_asking_what_fits_does_not_import_pytorch():
    code = "import rltoolkit as rl, rltoolkit.agents.catalog as catalog; catalog.fitting(rl.make('gridworld'))"
    assert "torch" not in imported_by(code)


@pytest.mark.parametrize("name", catalog.KINDS)
def test_the_manual_gives_each_agents_steps(name, root):
    lines = (root / "docs" / "agents.md").read_text().partition("## What they do")[0].splitlines()
    (row,) = [line for line in lines if line.startswith("| `") and f"`{name}`" in line.split("|")[1]]
    steps = catalog.KINDS[name].steps
    listed = row.split("|")[3].strip().split(", ")
    assert (f"{steps:,}" if steps else "") in listed


def test_options_are_shared_out():
    def anything(env, steps, seed, **options): ...

    kinds = [catalog.find("sarsa"), None, catalog.find(anything), catalog.find("value-iteration")]
    options = {"epsilon": 0.1, "discount": 0.9}
    assert catalog.share_out(options, kinds) == [options, {}, options, {"discount": 0.9}]
    with pytest.raises(rl.InputError, match="Did you mean 'epsilon'"):
        catalog.share_out({"epsilom": 0.1}, kinds[:2])


def test_a_learner_needs_steps():
    with pytest.raises(rl.InputError, match="at least 1"):
        rl.train("sarsa", "gridworld", steps=0)
