"""Time rl.solve against QuantEcon and mdpsolver, from arrays in hand to a 1e-6 answer.

    python benchmarks/solvers.py [CASE ...] [--map FILE.map] [--textbook]

Every peer method is screened once, in a child process with a time limit. The quickest right one is then
timed in turn with ours, and each side's best of five counts. An answer counts only if its values are within
1e-6 of a reference whose own residual is checked here with SciPy.
"""

import argparse
import multiprocessing
import time
import tracemalloc
from functools import partial
from pathlib import Path

import families as f
import mdpsolver
import numpy as np
from quantecon.markov import DiscreteDP
from scipy import sparse, stats

import rltoolkit as rl

TOLERANCE = 1e-6
MAIN = {family.__name__: family for family in (f.grid, f.garnet, f.inventory, f.queue, f.car)}
CASES = MAIN | {f"{name}-shuffled": lambda make=make: f.shuffled(make()) for name, make in MAIN.items()}
CASES |= {
    "grid-0.95": partial(f.grid, 300, 0.95, seed=1),
    "garnet-thin": partial(f.garnet, 200_000, 4, 2, 0.999, seed=1),
    "garnet-wide": partial(f.garnet, 20_000, 30, 30, 0.95, seed=2),
    "inventory-0.95": partial(f.inventory, 3000, 40, 0.95),
    "queue-0.99": partial(f.queue, 400, 0.99),
    "car-0.99": partial(f.car, 500, 0.99),
    "dense": f.dense,
    **{name: partial(f.toy_text, name) for name in ("Taxi-v4", "FrozenLake-v1", "FrozenLake8x8-v1")},
}


def ours(problem, solver=rl.solve):
    return solver(rl.MDP(*problem), tolerance=TOLERANCE, progress=False).values


def quantecon(problem, method, k=20):
    transitions, rewards, discount = problem
    pairs = np.divmod(np.arange(rewards.size), rewards.shape[1]) if sparse.issparse(transitions) else ()
    model = DiscreteDP(rewards.ravel() if pairs else rewards, transitions, discount, *pairs)
    # Its values are within epsilon / 2 of the optimum.
    return model.solve(method, epsilon=2 * TOLERANCE, max_iter=10**6, k=k).v


def with_mdpsolver(lists, algorithm, update):
    model = mdpsolver.model()
    model.mdp(**lists)
    model.solve(algorithm=algorithm, update=update, tolerance=TOLERANCE)
    return np.array(model.getValueVector())


def as_lists(problem):
    """mdpsolver's input. Making it is not timed."""
    transitions, rewards, discount = problem
    matrix = sparse.csr_matrix(transitions.reshape(rewards.size, -1))

    def nested(flat):
        rows = [row.tolist() for row in np.split(flat, matrix.indptr[1:-1])]
        return [rows[start : start + rewards.shape[1]] for start in range(0, len(rows), rewards.shape[1])]

    chances, columns = nested(matrix.data), nested(matrix.indices)
    return {"discount": discount, "rewards": rewards.tolist(), "tranMatProbs": chances, "tranMatColumns": columns}


def peers(problem):
    for k in (20, 5, 3, 1, 10, 50, 100, 300, 1000):
        yield f"QuantEcon mpi k={k}", partial(quantecon, problem, "mpi", k)
    for method in ("pi", "vi"):
        yield f"QuantEcon {method}", partial(quantecon, problem, method)
    lists = as_lists(problem)
    for algorithm, update in (("mpi", "standard"), ("mpi", "gs"), ("pi", "standard"), ("vi", "gs")):
        yield f"mdpsolver {algorithm} {update}", partial(with_mdpsolver, lists, algorithm, update)


def reference(problem):
    transitions, rewards, discount = problem
    values = rl.solve(rl.MDP(*problem), tolerance=1e-8).values
    ahead = (transitions.reshape(rewards.size, -1) @ values).reshape(rewards.shape)
    assert np.abs((rewards + discount * ahead).max(axis=1) - values).max() / (1 - discount) < TOLERANCE / 10
    return values


def timed(solver, truth):
    """Seconds taken, or infinity for a wrong answer."""
    start = time.perf_counter()
    values = solver()
    seconds = time.perf_counter() - start
    return seconds if np.abs(values - truth).max() <= 1.1 * TOLERANCE else np.inf


def screened(solver, truth, limit):
    """`timed` in a child process, which is stopped after `limit` seconds."""
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    tries = 2 if limit < 0.3 else 1  # A short run needs a second try, to be free of the new process's first costs.
    child = context.Process(target=lambda: sender.send(min(timed(solver, truth) for _ in range(tries))))
    child.start()
    seconds = receiver.recv() if receiver.poll(tries * limit + 0.1) else np.inf
    child.kill()
    child.join()
    return seconds


def race(first, second, truth, rounds=5):
    """Each one's best time. The pause lets the other's threads stop spinning."""
    best = [np.inf, np.inf]
    for _ in range(rounds):
        for side, solver in enumerate((first, second)):
            time.sleep(0.15)
            best[side] = min(best[side], seconds := timed(solver, truth))
            if seconds < 0.01:
                best[side] = min(best[side], *(timed(solver, truth) for _ in range(20)))
    return best


def peak_memory(problem):
    """The peak allocated while building and solving, as a multiple of the arrays given."""
    transitions, rewards, _ = problem
    parts = (
        (transitions.data, transitions.indices, transitions.indptr) if sparse.issparse(transitions) else (transitions,)
    )
    tracemalloc.start()
    ours(problem)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / (rewards.nbytes + sum(part.nbytes for part in parts))


def against_best_peer(name, problem):
    truth, best = reference(problem), (30.0, "none in 30 s", None)
    for label, solver in peers(problem):
        if (seconds := screened(solver, truth, best[0])) < best[0]:
            best = seconds, label, solver
    mine, theirs = race(partial(ours, problem), best[2] or (lambda: truth + 1), truth)
    memory = peak_memory(problem)
    print(
        f"| {name} | {1e3 * mine:.3g} | {1e3 * theirs:.4g} | {best[1]} | {theirs / mine:.1f} | {memory:.1f} |",
        flush=True,
    )
    return theirs / mine


def against_namesakes(name, problem):
    truth, cells = reference(problem), []
    for solver, method in ((rl.value_iteration, "vi"), (rl.policy_iteration, "pi")):
        mine = min(timed(partial(ours, problem, solver), truth) for _ in range(2))
        theirs = screened(partial(quantecon, problem, method), truth, 30)
        cells.append(f"{mine:.3g} s, " + (f"{theirs / mine:.1f}x" if theirs < np.inf else f"over {30 / mine:.1f}x"))
    print(f"| {name} | {' | '.join(cells)} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("cases", nargs="*", help=", ".join(CASES))
    parser.add_argument("--map", type=Path, help="also time a Moving AI map")
    parser.add_argument("--textbook", action="store_true", help="value and policy iteration against their namesakes")
    options = parser.parse_args()
    cases = {name: CASES[name] for name in options.cases or (MAIN if options.textbook else CASES)}
    if options.map:
        cases[options.map.stem] = partial(f.moving_ai, options.map)
    for small in (f.garnet(50), f.dense(20)):
        for method in ("vi", "pi", "mpi"):
            quantecon(small, method)  # Compiles its kernels.
    if options.textbook:
        print("| Model | value_iteration | policy_iteration |\n|---|---|---|")
        for name, make in cases.items():
            against_namesakes(name, make())
        return
    print("| Model | Ours, ms | Best peer, ms | Its method | Ratio | Memory |\n|---|---|---|---|---|---|")
    ratios = {name: against_best_peer(name, make()) for name, make in cases.items()}
    if MAIN.keys() <= ratios.keys():
        print(f"Geometric mean of the first five: {stats.gmean([ratios[name] for name in MAIN]):.1f}")


if __name__ == "__main__":
    main()
