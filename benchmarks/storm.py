"""Time rl.solve against the model checker Storm, on queries of the Quantitative Verification Benchmark Set.

    python benchmarks/storm.py FOLDER [WORD ...]

FOLDER holds the set's models (github.com/ahartmanns/qcomp, CC-BY 4.0) as NAME.jani or NAME.jani.gz. Words pick queries.
Both sides work to an absolute 1e-6 in every state, and neither's building counts. Storm's time is that of the quickest
of its sound methods that agrees with us, each run in a child process that is stopped when it falls far behind.
"""

import argparse
import gzip
import multiprocessing
import timeit
from pathlib import Path

import numpy as np
import stormpy
from scipy import sparse, stats

import rltoolkit as rl

TOLERANCE = 1e-6
SOUND_METHODS = ("TOPOLOGICAL", "OPTIMISTIC_VALUE_ITERATION", "SOUND_VALUE_ITERATION", "INTERVAL_ITERATION")
# A model, its constants, and its properties.
QUERIES = [
    ("consensus.4", "K=4", "c2 disagree steps_max steps_min"),
    ("csma.3-2", "", "all_before_max time_max"),
    ("csma.4-2", "", "time_max"),
    ("echoring", "ITERATIONS=2", "MaxOffline1"),
    ("firewire.false", "delay=36,deadline=800", "time_max time_min"),
    ("firewire_dl", "delay=36,deadline=800", "deadline"),
    ("resource-gathering", "B=400,GOLD_TO_COLLECT=30,GEM_TO_COLLECT=30", "expsteps"),
    ("wlan.4", "COL=0", "cost_max time_min"),
    ("zeroconf", "N=1000,K=4,reset=false", "correct_max correct_min"),
]


def read(folder, name, constants, wanted):
    """Storm's model, and the property."""
    path = next(folder.glob(f"{name}.jani*"))
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8-sig") as file:
        description, found = stormpy.parse_jani_model_from_string(file.read(), property_filter=[wanted])
    if constants:
        description, found = stormpy.instantiate_constants(description, constants, found)
    return stormpy.build_model(description, found), found[0]


def where(model, condition):
    return np.isin(np.arange(model.nr_states), list(stormpy.model_checking(model, condition).get_truth_values_vector()))


def as_mdp(model, formula):
    """Each of Storm's choices is a pair. In a state that settles the question, every choice ends the episode."""
    matrix = model.transition_matrix
    first_rows = np.array([matrix.get_row_group_start(state) for state in range(model.nr_states)])
    rows = np.arange(matrix.nr_rows)
    states = np.searchsorted(first_rows, rows, "right") - 1
    entries = [(entry.value, row, entry.column) for row in range(len(rows)) for entry in matrix.get_row(row)]
    probabilities, sources, targets = map(np.array, zip(*entries, strict=True))

    path = formula.subformula
    if path.is_until_formula:
        is_goal = where(model, path.right_subformula)[states]
        is_over = is_goal | ~where(model, path.left_subformula)[states]
    else:
        is_goal = is_over = where(model, path.subformula)[states]
    if formula.is_probability_operator_formula:
        rewards = is_goal
    else:
        rewards = np.where(is_over, 0, step_rewards(model, formula, states))
    kept = ~is_over[sources]
    moves = sparse.csr_array((probabilities[kept], (sources[kept], targets[kept])), (len(rows), model.nr_states))
    options = {
        "ending": is_over,
        "start": model.initial_states[0],
        "minimize": "min" in str(formula.optimality_type).lower(),
    }
    return rl.MDP.from_pairs(states, rows - first_rows[states], moves, rewards, 1, **options)


def step_rewards(model, formula, states):
    if not formula.is_reward_operator_formula:
        return 1.0
    paid = next(iter(model.reward_models.values()))
    by_state = np.array(paid.state_rewards)[states] if paid.has_state_rewards else 0.0
    return by_state + (np.array(paid.state_action_rewards) if paid.has_state_action_rewards else 0.0)


def with_storm(model, question, method, sender):
    environment = stormpy.environments.sound()
    solver = environment.solver()
    solver.min_max().method = getattr(stormpy.environments.MinMaxMethod, method)
    for settings in (solver.min_max(), solver.native()):
        settings.precision = stormpy.Rational(f"1/{round(1 / TOLERANCE)}")
        settings.relative_termination_criterion = False

    def check():
        return stormpy.model_checking(model, question, environment=environment).get_value(model.initial_states[0])

    sender.send((float(check()), min(timeit.repeat(check, number=1, repeat=2))))


def storm_seconds(model, question, expected):
    context = multiprocessing.get_context("fork")
    best = np.inf
    for method in SOUND_METHODS:
        receiver, sender = context.Pipe(duplex=False)
        child = context.Process(target=with_storm, args=(model, question, method, sender))
        child.start()
        if receiver.poll(min(15, 4 * best + 0.2)):
            value, seconds = receiver.recv()
            if abs(value - expected) <= 2 * TOLERANCE:
                best = min(best, seconds)
        child.kill()
        child.join()
    return best


def race(folder, name, constants, wanted):
    model, question = read(folder, name, constants, wanted)
    mdp = as_mdp(model, question.get_raw_formula())
    solution = rl.solve(mdp, tolerance=TOLERANCE)
    assert solution.error_bound <= TOLERANCE
    ours = min(timeit.repeat(lambda: rl.solve(mdp, tolerance=TOLERANCE), number=1, repeat=3))
    theirs = storm_seconds(model, question, solution.start_value)
    print(
        f"| {name} {wanted} | {mdp.n_states:,} | {1e3 * ours:.3g} | {1e3 * theirs:.3g} | {theirs / ours:.1f} |",
        flush=True,
    )
    return theirs / ours


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("words", nargs="*", default=[""])
    options = parser.parse_args()
    print("| Query | States | Ours, ms | Storm, ms | Ratio |\n|---|---|---|---|---|")
    ratios = [
        race(options.folder, name, constants, wanted)
        for name, constants, properties in QUERIES
        for wanted in properties.split()
        if any(word in f"{name} {wanted}" for word in options.words)
    ]
    print(f"Geometric mean: {stats.gmean(ratios):.1f}")


if __name__ == "__main__":
    main()
