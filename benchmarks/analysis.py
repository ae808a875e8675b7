"""Time rl.analyze against QuantEcon's MarkovChain, and soft solves against a plain NumPy loop.

    python benchmarks/analysis.py [CASE ...]

A chain is timed from a matrix in hand to its stationary distribution, and each side's best of five counts. Ours is
timed both with and without building the MDP. QuantEcon gets the quicker of a dense and a sparse matrix. It makes each
class dense, so it sits out the largest chains. Every answer is checked here against x = x P, state by state.
"""

import argparse
import time
from functools import partial

import families
import numpy as np
from quantecon import MarkovChain
from scipy import sparse

import rltoolkit as rl

REPEATS = 5
# A run that takes longer than this is not repeated.
LONG_SECONDS = 3
LARGEST_FOR_PEER = 3000
TOLERANCE = 1e-6


def dense(states):
    return np.random.default_rng(0).dirichlet(np.ones(states), states)


def normalised(matrix):
    return sparse.csr_array(sparse.diags_array(1 / matrix.sum(axis=1)) @ matrix)


def banded(states, width=2):
    offsets = range(-width, width + 1)
    rng = np.random.default_rng(0)
    return normalised(sparse.diags_array([1 + rng.random(states - abs(k)) for k in offsets], offsets=offsets))


def grid(side):
    return normalised(sparse.kronsum(banded(side, 1), banded(side, 1), format="csr"))


def at_random(states, successors=5):
    rng = np.random.default_rng(0)
    targets = rng.integers(states, size=(states, successors))
    targets[:, 0] = np.roll(np.arange(states), 1)
    sources = np.repeat(np.arange(states), successors)
    return normalised(sparse.csr_array((rng.random(targets.size), (sources, targets.ravel()))))


CHAINS = {
    **{f"dense-{states}": partial(dense, states) for states in (3, 10, 30, 100, 300, 1000, 2000)},
    **{f"banded-{states}": partial(banded, states) for states in (100, 2000, 1_000_000)},
    **{f"grid-{side}": partial(grid, side) for side in (15, 45, 300)},
    **{f"random-{states}": partial(at_random, states) for states in (100, 500, 1000, 2000, 100_000)},
}
# Each is a problem and a temperature.
SOFT = {
    "soft-garnet": (partial(families.garnet, 20_000, 8, 5, 0.99), 0.1),
    "soft-garnet-0.999": (partial(families.garnet, 2000, 8, 5, 0.999), 0.1),
    "soft-grid": (partial(families.grid, 100, 0.999), 0.01),
    "soft-inventory": (partial(families.inventory, 300, 12), 1.0),
}


def timed(run):
    """Its result and its least time, after a run that may compile."""
    least = np.inf
    for _ in range(REPEATS + 1):
        started = time.perf_counter()
        result = run()
        seconds = time.perf_counter() - started
        if seconds > LONG_SECONDS and least < np.inf:
            return result, min(least, seconds)
        least = min(least, seconds)
    return result, least


def model_of(matrix):
    return rl.MDP(matrix if sparse.issparse(matrix) else matrix[:, None], np.zeros(matrix.shape[0]))


def peer_stationary(matrix):
    return MarkovChain(matrix).stationary_distributions[0]


def race_chain(name):
    matrix = CHAINS[name]()
    mdp = model_of(matrix)
    stationary, alone = timed(lambda: rl.analyze(mdp).stationary)
    _, with_model = timed(lambda: rl.analyze(model_of(matrix)).stationary)
    np.testing.assert_allclose(stationary @ matrix, stationary, rtol=1e-9, atol=1e-300)
    line = f"{name:18} {1e3 * alone:10.3f} ms, {1e3 * with_model:10.3f} ms with the model"
    if mdp.n_states > LARGEST_FOR_PEER:
        return line
    forms = [sparse.csr_matrix(matrix), sparse.csr_matrix(matrix).toarray()]
    theirs, seconds = min((timed(partial(peer_stationary, form)) for form in forms), key=lambda pair: pair[1])
    np.testing.assert_allclose(stationary, theirs, rtol=1e-7)
    return f"{line}; QuantEcon {1e3 * seconds:10.3f} ms: {seconds / alone:.1f}x, {seconds / with_model:.1f}x"


def soft_sweeps(transitions, rewards, discount, temperature):
    """Soft value iteration, until its change proves the tolerance."""
    matrix = transitions.reshape(rewards.size, -1)
    values = np.zeros(len(rewards))
    while True:
        q = rewards + discount * (matrix @ values).reshape(rewards.shape)
        best = q.max(axis=1)
        before = values
        values = best + temperature * np.log(np.exp((q - best[:, None]) / temperature).sum(axis=1))
        if np.abs(values - before).max() * discount / (1 - discount) <= TOLERANCE:
            return values


def race_soft(name):
    make, temperature = SOFT[name]
    problem = make()
    solution, ours = timed(lambda: rl.solve(rl.MDP(*problem), temperature=temperature, tolerance=TOLERANCE))
    values, theirs = timed(partial(soft_sweeps, *problem, temperature))
    assert np.abs(solution.values - values).max() <= 2 * TOLERANCE
    return f"{name:18} {1e3 * ours:10.3f} ms; NumPy sweeps {1e3 * theirs:10.3f} ms: {theirs / ours:.1f}x"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"any of: {', '.join([*CHAINS, *SOFT])}")
    for case in parser.parse_args().cases or [*CHAINS, *SOFT]:
        if case not in CHAINS | SOFT:
            parser.error(f"unknown case {case}")
        print(race_chain(case) if case in CHAINS else race_soft(case), flush=True)
