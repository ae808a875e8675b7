"""Time the building of finite models, beside QuantEcon's DiscreteDP where it has the same layout.

    python benchmarks/building.py [pairs] [de-moor] [outcomes] [aiyagari] [sweep]

Each figure is the best of five runs after a first, which compiles. Memory is the peak that one more run allocates.
Where both sides solve, each starts from the same arrays, QuantEcon's time is that of its quicker method, and their
values must agree.
"""

import argparse
import time
import tracemalloc
from functools import partial

import numpy as np
from quantecon.markov import DiscreteDP
from scipy import sparse, stats

import rltoolkit as rl

TOLERANCE = 1e-6
REPEATS = 5
METHODS = ("policy_iteration", "modified_policy_iteration")


def measured(run):
    """The result, the least seconds, and the peak in MB."""
    result = run()
    seconds = []
    for _ in range(REPEATS):
        start = time.perf_counter()
        run()
        seconds.append(time.perf_counter() - start)
    tracemalloc.start()
    run()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return result, min(seconds), peak / 1e6


def show(title, seconds, megabytes, note=""):
    print(f"{title:48}{1e3 * seconds:10.2f} ms{megabytes:9.1f} MB  {note}")


def our_model(rewards, transitions, discount, *pairs):
    """From DiscreteDP's own arguments."""
    if pairs:
        return rl.MDP.from_pairs(*pairs, transitions, rewards, discount)
    return rl.MDP(transitions, rewards, discount)


def our_values(problems):
    return [rl.solve(our_model(*problem), tolerance=TOLERANCE, progress=False).values for problem in problems]


def their_values(problems, method):
    # Its values are within epsilon / 2 of the optimum.
    return [DiscreteDP(*problem).solve(method, epsilon=2 * TOLERANCE, max_iter=10**6).v for problem in problems]


def race(title, problems):
    """Build and solve each problem, on both sides."""
    ours, our_seconds, our_megabytes = measured(partial(our_values, problems))
    runs = {method: measured(partial(their_values, problems, method)) for method in METHODS}
    method = min(runs, key=lambda method: runs[method][1])
    theirs, seconds, megabytes = runs[method]
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=2 * TOLERANCE)
    show(f"{title}: ours", our_seconds, our_megabytes, f"{seconds / our_seconds:.2f} times its speed")
    show(f"{title}: QuantEcon", seconds, megabytes, method)


def as_pairs(rewards, transitions, discount, convert=sparse.csr_matrix):
    """A problem with (S, A) rewards, in the layout of pairs."""
    states, actions = np.nonzero(rewards > -np.inf)
    return rewards[states, actions], convert(transitions[states, actions]), discount, states, actions


def pairs(states=6000, discount=0.95):
    """18,000 pairs: each state's actions are the numbers of three others, which it moves to nine times in ten."""
    rng = np.random.default_rng(0)
    sources = np.arange(states).repeat(3)
    actions = np.sort((np.arange(states)[:, None] + [1, 7, 50]) % states).ravel()
    columns = np.column_stack([actions, sources]).ravel()
    rows = np.arange(len(sources)).repeat(2)
    transitions = sparse.csr_matrix((np.tile([0.9, 0.1], len(sources)), (rows, columns)))
    problem = rng.random(len(sources)), transitions, discount, sources, actions
    show("pairs, built: ours", *measured(lambda: our_model(*problem))[1:])
    show("pairs, built: QuantEcon", *measured(lambda: DiscreteDP(*problem))[1:])
    race("pairs, built and solved", [problem])


def de_moor(life=4, most_ordered=10, most_demanded=100):
    """Perishable stock by age, sold oldest first, against gamma demand with a mean of 4 and a deviation of 2."""
    up_to = stats.gamma(4).cdf(np.arange(most_demanded) + 0.5)
    # The far tail rounds to 0, and would not be stepped.
    probabilities = np.maximum(np.diff(up_to, prepend=0, append=1), 1e-30)

    def step(stock, order, demand):
        for age in reversed(range(life)):
            sold = np.minimum(stock[:, age], demand)
            stock[:, age] -= sold
            demand -= sold
        cost = 3 * order + 5 * demand + 7 * stock[:, -1] + stock[:, :-1].sum(axis=1)
        return np.column_stack([order, stock[:, :-1]]), cost

    shape = (most_ordered + 1,) * life
    options = {"actions": most_ordered + 1, "shocks": most_demanded + 1, "probabilities": probabilities}
    mdp = through_dynamics("De Moor", step, shape=shape, minimize=True, **options)
    show("De Moor, solved", *measured(lambda: rl.solve(mdp, tolerance=TOLERANCE, progress=False))[1:])


def outcomes(side=500):
    """A walk with a cheap step, in which hardly any outcomes merge."""

    def step(places, moves, gusts):
        return (places + np.column_stack([moves, gusts])) % side, -np.abs(moves)

    through_dynamics("walk", step, shape=(side, side), actions=range(-2, 3), shocks=range(-4, 4))


def through_dynamics(title, step, **options):
    mdp, seconds, megabytes = measured(lambda: rl.MDP.from_dynamics(step, **options))
    shocks = options["shocks"]
    count = mdp.n_states * mdp.n_actions * (shocks if isinstance(shocks, int) else len(shocks))
    show(f"{title}, {mdp.n_states:,} states, built", seconds, megabytes, f"{count / seconds / 1e6:.0f} M outcomes/s")
    return mdp


def aiyagari(points=200, interest=0.03, wage=0.956, discount=0.96):
    """A household saves against two levels of income. The action is next period's assets."""
    assets = np.linspace(1e-10, 20, points)
    income = wage * np.array([0.1, 1.0])
    persistence = np.array([[0.9, 0.1], [0.1, 0.9]])
    consumption = ((1 + interest) * assets[:, None] + income).reshape(-1, 1) - assets
    rewards = np.log(consumption, out=np.full(consumption.shape, -np.inf), where=consumption > 0)
    by_income = np.einsum("ab,zy->zaby", np.eye(points), persistence).reshape(2, points, -1)
    problem = rewards, np.tile(by_income, (points, 1, 1)), discount
    race("Aiyagari, dense", [problem])
    race("Aiyagari, sparse pairs", [as_pairs(*problem)])


def sweep(count=1000, most_stock=15, most_stored=5):
    """A thousand small models of storing part of a harvest, which differ in their curvature and discount."""
    stock = np.arange(most_stock + 1)
    stored = np.arange(most_stored + 1)
    consumption = stock[:, None] - stored
    harvest = stock - stored[:, None]
    most_harvested = most_stock - most_stored
    rows = ((harvest >= 0) & (harvest <= most_harvested)) / (most_harvested + 1)
    transitions = np.tile(rows, (len(stock), 1, 1))
    rng = np.random.default_rng(0)
    problems = [
        (np.where(consumption >= 0, np.abs(consumption) ** power, -np.inf), transitions, discount)
        for power, discount in rng.uniform([0.2, 0.8], [0.8, 0.99], (count, 2))
    ]
    race("sweep, dense", problems)
    race("sweep, dense pairs", [as_pairs(*problem, convert=np.asarray) for problem in problems])
    race("sweep, sparse pairs", [as_pairs(*problem) for problem in problems])


CASES = {case.__name__.replace("_", "-"): case for case in (pairs, de_moor, outcomes, aiyagari, sweep)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    for name in parser.parse_args().cases or CASES:
        CASES[name]()
