"""Search seeded random families for a model on which rl.solve is slower than exact policy iteration with splu.

    python benchmarks/cliffs.py [FAMILY ...] [--first-seed N] [--seeds N] [--all]

Each seed draws a family's size, shape and discount, and may shuffle its states, keep one action, or let episodes end
in place of the discount. The peer runs in a child process, which is stopped once it has taken four times as long as
we did. The cases in which we take longer than it does are listed, and the exit status is 1 if one takes over twice.
"""

import argparse
import multiprocessing
import sys
import time

import families as f
import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

import rltoolkit as rl

DISCOUNTS = [0.9, 0.99, 0.999, 0.9999, 0.99999]
LEAD_WORTH_TIMING = 4
CLIFF = 2


def size(rng, most=50_000):
    return int(np.exp(rng.uniform(np.log(100), np.log(most))))


def moving(rng, successors, costs=None):
    """Random probabilities for (S, A, K) successors, the same in every state on half of the seeds."""
    states, actions, width = successors.shape
    chances = rng.dirichlet([rng.choice([0.5, 3])] * width, (rng.choice([1, states]), actions))
    if costs is None:
        costs = rng.random((states, actions))
    return f.as_matrix(successors, chances), -np.broadcast_to(costs, (states, actions))


def wear(rng):
    """Wear grows by a few steps at a time. Replacing, or a rare failure, starts it again."""
    states, jump = size(rng), rng.integers(2, 12)
    here = np.arange(states)[:, None]
    worn = np.minimum(here + np.arange(jump), states - 1)
    chances = np.append(rng.dirichlet([2] * jump), 10 ** rng.uniform(-7, -2))
    successors = np.stack(
        [np.column_stack([worn, 0 * here]), np.broadcast_to(np.arange(jump + 1), (states, jump + 1))], 1
    )
    successors[-1, 0] = 0
    costs = np.column_stack([(here / states) ** 2, np.full(states, states * rng.uniform(0.001, 0.3))])
    return f.as_matrix(successors, chances / chances.sum()), -costs


def repair(rng):
    """The same, but a repair takes away only a share of the wear."""
    states, jump = size(rng), rng.integers(2, 6)
    here = np.arange(states)[:, None, None]
    kept = np.array([1, rng.uniform(0.3, 0.95), rng.uniform(0, 0.3)])[:, None]
    successors = ((here * kept).astype(int) + np.arange(jump)) % states
    return moving(rng, successors, here[:, 0] / states + (1 - kept.T) * states * rng.uniform(0.001, 0.1))


def two_parts(rng):
    """Two parts wear, and either or both can be replaced."""
    side = int(size(rng) ** 0.5)
    one, two = np.indices((side, side)).reshape(2, -1, 1, 1)
    kept_one, kept_two = np.indices((2, 2))[:, ::-1, ::-1].reshape(2, 4, 1)
    by_one, by_two = np.indices((2, 2)).reshape(2, 4)
    successors = (one * kept_one + by_one) % side * side + (two * kept_two + by_two) % side
    costs = (one + two) / side + (2 - kept_one - kept_two) * side * rng.uniform(0.05, 1)
    return moving(rng, successors, costs[..., 0])


def ring(rng):
    """Drift round a ring, with a few short cuts on some seeds."""
    states = size(rng)
    steps = rng.integers(-rng.integers(3), rng.integers(2, 30), (3, rng.integers(1, 5)))
    successors = (np.arange(states)[:, None, None] + steps) % states
    jumps = rng.random(successors.shape) < rng.choice([0, 1e-3, 1e-2])
    return moving(rng, np.where(jumps, rng.integers(states, size=jumps.shape), successors))


def line(rng):
    """Births and deaths at controlled rates."""
    states = size(rng)
    successors = np.tile((np.arange(states)[:, None, None] + [-1, 0, 1]).clip(0, states - 1), (1, 3, 1))
    return moving(rng, successors, np.add.outer(np.linspace(-1, rng.uniform(-1, 1), states) ** 2, rng.random(3) / 10))


def lattice(rng):
    """A biased walk in two or three dimensions, in a box or on a torus."""
    dimensions = rng.integers(2, 4)
    shape = (int(size(rng, 30_000) ** (1 / dimensions)),) * dimensions
    cells = np.indices(shape).reshape(dimensions, -1, 1, 1)
    steps = np.hstack([np.eye(dimensions, dtype=int), -np.eye(dimensions, dtype=int)])
    steps = steps[:, : rng.integers(dimensions, 2 * dimensions + 1)]
    after = np.ravel_multi_index(tuple(cells + steps[:, None, None]), shape, mode=rng.choice(["clip", "wrap"]))
    return moving(rng, np.tile(after, (1, 3, 1)), np.sin(6 * cells / shape[0]).sum(0)[..., 0] + rng.random(3) / 10)


def tree(rng):
    """Up to the parent or down to a child. A leaf's children are the root."""
    states, children = size(rng), rng.integers(2, 5)
    here = np.arange(states)[:, None]
    below = here * children + np.arange(1, children + 1)
    successors = np.column_stack([np.maximum(here - 1, 0) // children, np.where(below < states, below, 0)])
    return moving(rng, np.tile(successors[:, None], (1, 2, 1)))


def islands(rng):
    """Blocks that mix quickly, in a ring that mixes slowly."""
    block = int(rng.choice([5, 30, 200]))
    states = block * (size(rng, 20_000) // block + 2)
    first = np.arange(states)[:, None, None] // block * block
    successors = first + rng.integers(block, size=(states, 3, 4))
    successors[..., 0] = (successors[..., 0] + block * rng.choice([-1, 1], (states, 3))) % states
    rare = 10 ** rng.uniform(-6, -1)
    return f.as_matrix(successors, [rare, *[(1 - rare) / 3] * 3]), rng.random((states, 3)) + np.sin(first[..., 0])


def hubs(rng):
    """A few states draw most of the moves, and the first leads everywhere."""
    states = size(rng)
    onward = np.broadcast_to((np.arange(states)[:, None, None] + 1) % states, (states, 2, 1))
    popular = np.minimum(rng.zipf(2, (states, 2, 1)) - 1, states - 1)
    rare = 10 ** rng.uniform(-4, -0.5)
    matrix = f.as_matrix(np.concatenate([onward, popular], 2), [1 - rare, rare])
    return sparse.vstack([np.full((2, states), 1 / states), matrix[2:]], format="csr"), rng.random((states, 2))


def layers(rng):
    """Time is part of the state. On half of the seeds it is a season, and comes round again."""
    width = int(rng.choice([3, 30, 300]))
    states = width * (size(rng) // width + 2)
    here = np.arange(states)[:, None, None]
    successors = (here // width + 1) * width + (here + rng.integers(-3, 4, (states, 3, 3))) % width
    return moving(
        rng, np.where(successors < states, successors, rng.choice([successors % states, here + 0 * successors]))
    )


def tangle(rng):
    """One, two or three random successors."""
    states = size(rng, 20_000)
    return moving(rng, rng.integers(states, size=(states, rng.integers(2, 6), rng.integers(1, 4))))


def savings(rng):
    """Choose next period's assets, while income follows a chain of its own."""
    incomes, assets = rng.integers(2, 6), size(rng, 5000)
    held, income = np.indices((assets, incomes)).reshape(2, -1, 1)
    saved = (held + np.arange(-5, 6)).clip(0, assets - 1)
    chances = 0.1 * rng.dirichlet([1] * incomes, incomes) + 0.9 * np.eye(incomes)
    spent = 6 + income + held * rng.uniform(0, 0.01) + held - saved
    return f.as_matrix(saved[..., None] * incomes + np.arange(incomes), chances[income]), np.log(spent)


def maze(rng):
    return f.grid(int(size(rng) ** 0.5), seed=rng.integers(1000))[:2]


FAMILIES = [wear, repair, two_parts, ring, line, lattice, tree, islands, hubs, layers, tangle, savings, maze]


def draw(family, seed):
    """The arguments of rl.MDP, its `ending`, and a description."""
    rng = np.random.default_rng([seed, *family.__name__.encode()])
    matrix, rewards = family(rng)
    discount = rng.choice(DISCOUNTS)
    text = f"{family.__name__} {seed}: {len(rewards):,} states, {discount}"
    if rng.random() < 0.25:
        matrix, rewards = matrix[:: rewards.shape[1]], rewards[:, :1]
        text += ", one action"
    if rng.random() < 0.3:
        matrix, rewards, _ = f.shuffled((matrix, rewards, discount), seed)
        text += ", shuffled"
    if rng.random() < 0.25:
        return (discount * matrix, rewards, 1.0), np.full(rewards.shape, 1 - discount), text + " as ending"
    return (matrix, rewards, discount), None, text


def policy_iteration(matrix, rewards, discount):
    states, actions = rewards.shape
    here = np.arange(states)
    identity = sparse.identity(states, format="csr")
    policy = rewards.argmax(axis=1)
    while True:
        values = splu((identity - discount * matrix[here * actions + policy]).tocsc()).solve(rewards[here, policy])
        q = rewards + discount * (matrix @ values).reshape(states, actions)
        better = q.max(axis=1) > q[here, policy] + 1e-13 * np.abs(values).max()
        if not better.any():
            return values
        policy = np.where(better, q.argmax(axis=1), policy)


def timed(function):
    """The best of three runs, or of two if they are long, and the result."""
    best = np.inf
    for run in range(3):
        start = time.perf_counter()
        result = function()
        best = min(best, time.perf_counter() - start)
        if run and best > 0.5:
            break
    return best, result


def peer(problem, limit):
    """Its seconds and values, or (inf, None) if it takes longer than `limit`."""
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    child = context.Process(target=lambda: sender.send(timed(lambda: policy_iteration(*problem))))
    child.start()
    result = receiver.recv() if receiver.poll(3 * limit + 0.05) else (np.inf, None)
    child.kill()
    child.join()
    return result


def race(family, seed, show_all):
    """Our time as a multiple of the peer's."""
    problem, ending, text = draw(family, seed)
    ours, solution = timed(lambda: rl.solve(rl.MDP(*problem, ending=ending), progress=False))
    theirs, values = peer(problem, LEAD_WORTH_TIMING * ours)
    assert solution.converged, text
    if values is not None:  # The peer's own rounding grows with the horizon.
        assert np.abs(values - solution.values).max() <= solution.error_bound + 1e-7 * np.abs(values).max(), text
    if show_all or ours > theirs:
        print(f"{text:70} {1e3 * ours:8.1f} ms, splu {1e3 * theirs:8.1f} ms {ours / theirs:6.2f}", flush=True)
    return ours / theirs


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("families", nargs="*", help=", ".join(family.__name__ for family in FAMILIES))
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--all", action="store_true", help="list every case")
    options = parser.parse_args()
    chosen = [family for family in FAMILIES if family.__name__ in options.families or not options.families]
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    ratios = np.array([race(family, seed, options.all) for family in chosen for seed in seeds])
    print(f"{len(ratios)} models. Our time is at most {ratios.max():.2f} times the peer's.")
    print(f"It is over 1 on {(ratios > 1).sum()}, and under 1/2 on {(ratios < 0.5).sum()}.")
    sys.exit(int(ratios.max() > CLIFF))


if __name__ == "__main__":
    main()
