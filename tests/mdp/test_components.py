import numpy as np
import pytest
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from rltoolkit.mdp.components import find_components, room_for_components, strong_components
from rltoolkit.mdp.rows import from_matrix


def random_rows(rng):
    """Moves go mostly one way, some repeat, and some have probability 0."""
    states, actions, width = rng.integers(1, 300), rng.integers(1, 3), rng.integers(1, 3)
    owners = np.arange(states).repeat(actions)
    steps = rng.choice([-1, 1]) * rng.integers(-rng.integers(4), 9, (len(owners), width))
    successors = (owners[:, None] + steps).clip(0, states - 1).ravel()
    probabilities = rng.choice([0, 0.5], len(successors), p=[0.1, 0.9])
    matrix = sparse.csr_array(
        (probabilities, successors, np.arange(0, len(successors) + 1, width)), (len(owners), states)
    )
    return from_matrix(matrix, owners, np.zeros(len(owners)), np.zeros(len(owners)))


@pytest.mark.parametrize("seed", range(60))
def test_components_are_scipys_and_come_downstream_first(seed):
    rows = random_rows(np.random.default_rng(seed))
    components = strong_components(rows)
    labels = components.labels()
    moves = rows.matrix().tocoo()
    sources, targets = rows.owners()[moves.row[moves.data > 0]], moves.col[moves.data > 0]
    edges = sparse.csr_array((np.ones(len(sources)), (sources, targets)), (rows.states,) * 2)
    count, expected = connected_components(edges, connection="strong")
    assert len(set(zip(labels, expected, strict=True))) == count == labels.max() + 1
    assert (labels[sources] >= labels[targets]).all()
    assert (components.order[components.places] == np.arange(rows.states)).all()
    assert (np.diff(labels[components.order]) >= 0).all()

    largest = np.bincount(expected).max()
    assert find_components(rows, room_for_components(rows.states), largest)
    assert largest == 1 or not find_components(rows, room_for_components(rows.states), largest - 1)


def test_a_long_cycle_needs_no_recursion():
    states = 300_000
    ring = sparse.eye_array(states, k=1) + sparse.eye_array(states, k=1 - states)
    assert (
        not strong_components(from_matrix(ring, np.arange(states), np.zeros(states), np.zeros(states))).labels().any()
    )
