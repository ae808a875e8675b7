"""The ways to evaluate a slow chain, against SciPy. Work is counted here, and timed in benchmarks/cliffs.py."""

import sys
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse
from scipy.sparse.linalg import spsolve

import rltoolkit as rl
from rltoolkit.mdp import graph
from rltoolkit.solvers.numerics import elimination, lu

sys.path.append(str(Path(__file__).parents[3] / "benchmarks"))
import cliffs
import families


def direct_values(mdp):
    return spsolve(sparse.csc_array(sparse.eye_array(mdp.n_states) - mdp.discount * mdp.transitions), mdp.rewards[:, 0])


def torus(side, discount):
    row, column = np.indices((side, side)).reshape(2, -1, 1)
    successors = np.stack([(row + 1) % side * side + column, row * side + (column + 1) % side], axis=2)
    return rl.MDP(families.as_matrix(successors, [0.9, 0.1]), np.sin(row * column), discount)


@pytest.mark.parametrize("family", cliffs.FAMILIES)
def test_each_family_agrees_with_exact_policy_iteration(family, monkeypatch):
    monkeypatch.setattr(cliffs, "size", lambda rng, most=None: int(rng.integers(100, 1500)))
    for seed in range(4):
        problem, ending, text = cliffs.draw(family, seed)
        solution = rl.solve(rl.MDP(*problem, ending=ending))
        expected = cliffs.policy_iteration(*problem)
        assert np.abs(solution.values - expected).max() <= solution.error_bound + 1e-8 * np.abs(expected).max(), text


@pytest.mark.parametrize("family", [cliffs.wear, cliffs.line, cliffs.tree])
@pytest.mark.parametrize("seed", range(3))
def test_elimination_takes_a_few_passes_where_nothing_fills_in(family, seed):
    matrix, rewards = family(np.random.default_rng(seed))
    mdp = rl.MDP(*families.shuffled((matrix[:: rewards.shape[1]], rewards[:, :1], 0.999), seed))
    solved = np.empty((mdp.n_states, 3))
    assert elimination.solve_directly(mdp.rows, mdp.rows.first[:-1], 0.999, 40.0 * mdp.rows.work, solved) < np.inf
    np.testing.assert_allclose(solved[:, elimination.VALUE], direct_values(mdp), rtol=1e-9)
    np.testing.assert_allclose(solved[:, elimination.STEPS], 1000, rtol=1e-11)


def test_neither_factorisation_takes_on_a_random_graph():
    rows = rl.MDP(*families.garnet(8000, 1, 4)).rows
    assert graph.fans_out(rows)
    assert elimination.solve_directly(rows, rows.first[:-1], 0.99, 40.0 * rows.work, np.empty((8000, 3))) == np.inf
    assert lu.factorise(rows, 0.99, 1000.0 * rows.work) is None


def test_a_drift_round_a_torus_turns_to_the_lu(monkeypatch):
    mdp = torus(120, 0.99999)
    assert graph.is_wide_lattice(mdp.rows)
    factorise, made = lu.factorise, []
    monkeypatch.setattr(lu, "factorise", lambda *arguments: made.append(factorise(*arguments)) or made[-1])
    np.testing.assert_allclose(rl.solve(mdp).values, direct_values(mdp), rtol=0, atol=2e-6)
    np.testing.assert_allclose(made[0].solve(mdp.rewards[:, 0]), direct_values(mdp), rtol=1e-8)
