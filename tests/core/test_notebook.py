import numpy as np
import pytest
from bs4 import BeautifulSoup

import rltoolkit as rl
from rltoolkit.envs.checking.findings import Finding, Findings

NAME = "<script>&$"


def rows_of(thing, table=0):
    page = BeautifulSoup(thing._repr_html_(), "html.parser")
    assert page.script is None
    return [[cell.text for cell in row.find_all(["td", "th"])] for row in page.find_all("table")[table].find_all("tr")]


@pytest.fixture
def mdp():
    return rl.MDP(np.eye(2)[[[0, 1], [0, 1]]], [[0, 1], [2, 0]], 0, state_labels=[NAME, "b"], action_labels="xy")


def test_finite_models_and_their_answers_are_tables(mdp):
    solution = rl.solve(mdp)
    assert rows_of(mdp)[2] == [NAME, "y", "b: 1", "1"]
    assert rows_of(solution, 1) == [["state", "action", "value"], [NAME, "y", "1"], ["b", "x", "2"]]
    assert rows_of(rl.solve_average(mdp))[0] == ["average reward a step", "1.5"]
    assert [NAME, "0.5", "0.5"] in rows_of(rl.analyze(mdp, solution))
    assert rows_of(rl.compare(mdp, [0, 0]), 1)[1][:4] == [NAME, "x", "y", "1"]
    assert rows_of(rl.Evaluation(np.array([1.0, 3.0]), np.array([2, 2]), 10, 0))[0] == ["mean return", "2"]
    assert rows_of(Findings([Finding("problem", NAME)]))[1] == ["problem", NAME]


def test_a_large_table_is_cut_and_says_so():
    mdp = rl.to_mdp(rl.make("Taxi-v4"))
    assert len(rows_of(mdp)) == 21 and "The first 20 of 3,000 rows" in mdp._repr_html_()
    assert len(rows_of(rl.solve(mdp, horizon=2), 1)) == 21


def test_logs_learned_models_and_their_reports_are_tables():
    rng = np.random.default_rng(0)
    states = rng.normal(size=(200, 1))
    actions = rng.normal(size=(200, 1))
    data = rl.Transitions(states, actions, -(states[:, 0] ** 2), 0.5 * states + 2 * actions, names=[NAME])
    model = rl.LinearSimulator.fit(data)
    assert rows_of(data)[0] == ["episode", NAME, "a0", "reward"]
    assert rows_of(model) == [["A", NAME], [NAME, "0.5"]]
    assert rows_of(model, 1)[1][:2] == [NAME, "2"]
    assert rows_of(rl.fit_report(data))[1][0] == NAME
    controller = rl.lqr(model, target=[0])
    assert rows_of(controller)[1] == [NAME, "0", f"{controller.gain[0, 0]:.6g}"]
