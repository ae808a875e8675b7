"""Families of finite models for timing solvers.

Each gives (transitions, rewards, discount): a sparse (S*A, S) matrix or an (S, A, S) array, and (S, A) rewards.
"""

import numpy as np
from scipy import ndimage, sparse, stats


def as_matrix(successors, chances):
    """The sparse matrix of (S, A, K) successors, with repeats merged."""
    states, actions, width = successors.shape
    pointers = np.arange(0, successors.size + 1, width, dtype=np.int32)
    data = np.broadcast_to(chances, successors.shape).flatten()
    matrix = sparse.csr_matrix((data, successors.astype(np.int32).ravel(), pointers), (states * actions, states))
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    return matrix


def slippery(free, seed, discount):
    """Walk the largest connected part of a mask to one goal, slipping sideways one move in five."""
    parts, _ = ndimage.label(free)
    cells = np.argwhere(parts == np.bincount(parts[free]).argmax()) + 1
    here = np.arange(len(cells))
    numbers = np.full(np.add(free.shape, 2), -1)
    numbers[tuple(cells.T)] = here
    beside = np.column_stack([numbers[tuple((cells + step).T)] for step in [(-1, 0), (0, 1), (1, 0), (0, -1)]])
    goal = np.random.default_rng(seed).integers(len(cells))
    stays = (beside < 0) | (here == goal)[:, None]
    beside = np.where(stays, here[:, None], beside)
    veer = (np.arange(4)[:, None] + [0, -1, 1]) % 4
    return as_matrix(beside[:, veer], [0.8, 0.1, 0.1]), np.tile(-1.0 * (here != goal)[:, None], 4), discount


def grid(side=400, discount=0.999, seed=0):
    """A field with a fifth of its cells blocked: value has far to travel."""
    return slippery(np.random.default_rng(seed).random((side, side)) > 0.2, seed, discount)


def moving_ai(path, discount=0.999, seed=0):
    """A Moving AI map."""
    return slippery(np.array([list(line) for line in path.read_text().split()[7:]]) == ".", seed, discount)


def garnet(states=100_000, actions=10, branching=10, discount=0.99, seed=0):
    """Random successors: mixes at once, so the cost is memory traffic."""
    rng = np.random.default_rng(seed)
    shape = states, actions
    matrix = as_matrix(rng.integers(states, size=(*shape, branching)), rng.dirichlet([1] * branching, shape))
    return matrix, rng.random(shape), discount


def dense(states=1000, actions=10, discount=0.99, seed=0):
    """Every state can follow every other."""
    rng = np.random.default_rng(seed)
    return rng.dirichlet([1] * states, (states, actions)), rng.random((states, actions)), discount


def inventory(states=10_000, actions=20, discount=0.999):
    """Stock against Poisson demand with mean 8: banded, with many actions."""
    orders, demands = np.arange(actions), np.arange(21)
    chances = np.append(stats.poisson.pmf(demands[:-1], 8), stats.poisson.sf(19, 8))
    held = np.minimum(np.add.outer(np.arange(states), orders), states - 1)
    left = np.maximum(np.subtract.outer(held, demands), 0)
    costs = 2 * orders + 4 * (orders > 0) + 0.002 * held
    return as_matrix(left, chances), 5 * (held - left @ chances) - costs, discount


def queue(side=250, discount=0.999):
    """Two queues in tandem, each served slowly or quickly: mixes slowly and never ends."""
    front, back = np.indices((side, side)).reshape(2, -1)
    arrives, passes, leaves = front < side - 1, (front > 0) & (back < side - 1), back > 0
    shifts = np.column_stack([side * arrives, (1 - side) * passes, -1 * leaves, 0 * front])
    speeds = np.array([[0.2, 0.2], [0.35, 0.2], [0.2, 0.35], [0.35, 0.35]])
    chances = np.array([[0.25, one, two, 0.75 - one - two] for one, two in speeds])
    successors = np.tile((np.arange(side * side)[:, None] + shifts)[:, None], (1, 4, 1))
    return as_matrix(successors, chances), -np.add.outer((front + 1.5 * back) / side, speeds.sum(1)), discount


def car(side=300, discount=0.999):
    """Mountain car on an interpolated grid: nearly deterministic flow."""
    low, width = np.array([-1.2, -0.07]), np.array([1.8, 0.14])
    position, speed = (low + width * np.indices((side, side)).reshape(2, -1).T / (side - 1)).T[..., None]
    arrived = position >= 0.5
    speed = (speed + 0.001 * np.arange(-1, 2) - 0.0025 * np.cos(3 * position)).clip(-0.07, 0.07)
    position = (position + speed).clip(-1.2, 0.6)
    speed[(position == -1.2) & (speed < 0)] = 0
    place = (np.stack([position, speed], axis=2) - low) / width * (side - 1)
    corner = place.astype(int).clip(0, side - 2)
    offsets = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
    weights = (1 - np.abs((place - corner).clip(0, 1)[:, :, None] - offsets)).prod(axis=3)
    successors = (corner[:, :, None] + offsets) @ [side, 1]
    successors = np.where(arrived[..., None], np.arange(side * side)[:, None, None], successors)
    return as_matrix(successors, weights), np.tile(arrived - 1.0, 3), discount


def shuffled(problem, seed=0):
    """The same problem with its states numbered at random."""
    matrix, rewards, discount = problem
    states, actions = rewards.shape
    order = np.random.default_rng(seed).permutation(states)
    matrix = matrix[(order[:, None] * actions + np.arange(actions)).ravel()][:, order]
    return matrix.sorted_indices(), rewards[order], discount


def toy_text(name, discount=0.99):
    """A Gymnasium table, with an extra state that episodes end in, as the peers need."""
    import gymnasium

    table = gymnasium.make(name).unwrapped.P
    end, actions = len(table), len(table[0])
    matrix, rewards = np.zeros((end + 1, actions, end + 1)), np.zeros((end + 1, actions))
    matrix[end, :, end] = 1
    for state, choices in table.items():
        for action, outcomes in choices.items():
            for chance, after, reward, terminated in outcomes:
                matrix[state, action, end if terminated else after] += chance
                rewards[state, action] += chance * reward
    return sparse.csr_matrix(matrix.reshape(-1, end + 1)), rewards, discount
