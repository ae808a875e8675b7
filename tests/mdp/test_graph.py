"""Each answer is compared with one found by trying every policy, or every set of states, of a small random model."""

import itertools

import numpy as np
import pytest

import rltoolkit as rl
from rltoolkit.mdp import graph
from rltoolkit.mdp.rows import follow

STATES = 5
ACTIONS = 2
EVERY_STATE = np.arange(STATES)


@pytest.fixture(params=range(40))
def model(request):
    """The rows, the (S, A, S) edges, and the (S, A) steps that may end."""
    rng = np.random.default_rng(request.param)
    edges = (rng.integers(STATES, size=(STATES, ACTIONS, 2, 1)) == EVERY_STATE).any(axis=2)
    edges[rng.integers(STATES)] = rng.integers(STATES) == EVERY_STATE
    ends = rng.random((STATES, ACTIONS)) < 0.15
    share = 1 / (edges.sum(axis=2) + ends)
    return rl.MDP(edges * share[..., None], np.zeros(STATES), ending=ends * share).rows, edges, ends


def paths(edges):
    """(S, S): which state leads to which, in any number of steps."""
    return np.linalg.matrix_power(edges + np.eye(STATES), STATES) > 0


def test_reachability(model):
    rows, edges, _ = model
    leads_to = paths(edges.any(axis=1))
    assert (graph.reachable(rows, EVERY_STATE == 0) == leads_to[0]).all()
    assert set(graph.reaching(rows, EVERY_STATE == 0)) == set(np.flatnonzero(leads_to[:, 0]))
    assert sorted(graph.upstream_order(graph.predecessors(rows), np.array([0]))) == list(EVERY_STATE)


def test_the_states_that_are_sure_to_end_and_a_policy_that_makes_them(model):
    rows, edges, ends = model
    expected = np.zeros(STATES, bool)
    for policy in itertools.product(range(ACTIONS), repeat=STATES):
        leads_to = paths(edges[EVERY_STATE, policy])
        endless = ~leads_to[:, ends[EVERY_STATE, policy]].any(axis=1)
        expected |= ~leads_to[:, endless].any(axis=1)
    safe, order = graph.sure_to_end(rows)
    assert set(order) == set(np.flatnonzero(expected))
    assert set(order) <= set(graph.sure_to_end(follow(rows, graph.ending_policy(safe, order)))[1])


def test_end_components(model):
    rows, edges, ends = model
    expected = np.zeros((STATES, ACTIONS), bool)
    for members in map(np.array, itertools.product([False, True], repeat=STATES)):
        stays = members[:, None] & ~ends & ~edges[..., ~members].any(axis=2)
        leads_to = paths((edges & stays[..., None]).any(axis=1))
        if leads_to[np.ix_(members, members)].all():
            expected |= stays
    _, inside = graph.end_components(rows, np.ones(STATES * ACTIONS, bool))
    assert (inside == expected.ravel()).all()
