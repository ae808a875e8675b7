"""`watch` and `show`."""

import json

import nbclient
import nbformat
import numpy as np
import pytest
from PIL import Image

import rltoolkit as rl


def test_the_tour_reaches_the_exit_and_balances_and_records_itself_with_no_display(cli):
    output = cli("demo", "--speed", 8, "--json")
    (walk,), (balance,), (swing,) = json.loads(output.out)["returns"]
    assert walk > 0.5
    assert balance == 500
    assert swing > 170
    assert "rltoolkit-demo.gif" in output.err
    assert Image.open("rltoolkit-demo.gif").n_frames > 30


def test_agents_side_by_side_meet_the_same_episodes():
    solution = rl.solve(rl.to_mdp(rl.make("gridworld")))
    watched = rl.watch(
        [solution, "policy-iteration", "q-learning"], "gridworld", record="a.png", episodes=8, steps=500, seed=1
    )
    assert watched.returns[0] == watched.returns[1]
    assert len(set(watched.returns[0])) > 1


def test_a_notebook_plays_inline():
    cells = [
        "import rltoolkit as rl; s = rl.solve(rl.to_mdp(rl.make('cliff')))",
        "rl.watch(s, 'cliff', speed=9)",
        "rl.show(s, 'cliff')",
    ]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
    nbclient.execute(notebook, timeout=120)
    assert 'type="range"' in notebook.cells[1].outputs[0].data["text/html"]
    assert "image/png" in notebook.cells[2].outputs[0].data


def test_show_has_the_layers_of_the_view():
    solution = rl.solve(rl.to_mdp(rl.make("gridworld")))
    pictures = [rl.show(solution, "gridworld", layer=layer) for layer in ("values", "q-values", "policy", "map")]
    assert len({picture.tobytes() for picture in pictures}) == 4
    assert rl.show(solution, "gridworld") == pictures[0]
    with pytest.raises(rl.InputError, match="q-values"):
        rl.show(solution, "gridworld", layer="qvalues")


@pytest.mark.parametrize(
    ("agent", "options", "message"),
    [
        (["random"] * 9, {}, "At most 8"),
        ("random", {"size": 500}, "width, height"),
        (np.zeros(12, int), {"rate": 1}, "already trained"),
        (iter([]), {}, "gave no agent"),
    ],
)
def test_refusals(agent, options, message):
    with pytest.raises(rl.InputError, match=message):
        rl.watch(agent, "gridworld", record="a.png", **options)
