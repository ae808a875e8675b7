"""Time `tune` and `bench` against the plain loops that a user might write instead, each as a new process.

    python benchmarks/tuning.py

The loops make as many runs, with `rl.train` and `rl.evaluate`, and keep only a mean return. Ours also keep learning
curves, exact returns, agents and a folder that resumes, and `bench` draws its report. Each loop is timed on one core
and on all, and the quicker counts. A ratio above 1 is in our favour.
"""

import subprocess
import sys
import tempfile
import time

TRIALS = 40
SEARCH_SEEDS = 3
TEST_SEEDS = 10
ENVS = ("gridworld", "four-rooms")
AGENTS = ("q-learning", "sarsa", "expected-sarsa")
SEEDS = 10
COMMAND = ("-m", "rltoolkit")


def mean_return(agent, env, seed, **options):
    import rltoolkit as rl

    return rl.evaluate(rl.train(agent, env, seed=seed, **options), env, 100, seed).mean


def optuna_loop(jobs):
    """In memory, and in the same space. Optuna's jobs are threads, which our kernels let run at once."""
    from concurrent.futures import ThreadPoolExecutor

    import optuna

    def objective(trial):
        options = {
            "learning_rate": trial.suggest_float("learning_rate", 0.01, 1, log=True),
            "epsilon": trial.suggest_float("epsilon", 0.001, 0.5, log=True),
            "exploration": trial.suggest_float("exploration", 0.01, 1, log=True),
            "initial_value": trial.suggest_categorical("initial_value", [0.0, 1.0]),
            "discount": trial.suggest_categorical("discount", [0.9, 0.95, 0.98, 0.99, 0.995, 0.999]),
        }
        seeds = range(TEST_SEEDS, TEST_SEEDS + SEARCH_SEEDS)
        return sum(mean_return("q-learning", "gridworld", seed, **options) for seed in seeds) / SEARCH_SEEDS

    def test(options):
        return [mean_return("q-learning", "gridworld", seed, **options) for seed in range(TEST_SEEDS)]

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=0))
    study.optimize(objective, TRIALS, n_jobs=jobs)
    with ThreadPoolExecutor(1 if jobs == 1 else None) as threads:
        print(list(threads.map(test, [study.best_params, {}])))


def joblib_loop(jobs):
    from joblib import Parallel, delayed

    runs = [delayed(mean_return)(agent, env, seed) for env in ENVS for agent in AGENTS for seed in range(SEEDS)]
    print(Parallel(jobs)(runs))


def seconds(*arguments):
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        subprocess.run([sys.executable, *map(str, arguments)], cwd=folder, check=True, capture_output=True)
        return time.perf_counter() - start


def compare(title, command, loop):
    ours = seconds(*COMMAND, *command, "--out", "out")
    one_core, all_cores = (seconds(__file__, loop.__name__, jobs) for jobs in (1, -1))
    ratio = min(one_core, all_cores) / ours
    print(f"| {title} | {ours:.1f} | {one_core:.1f} | {all_cores:.1f} | {ratio:.2f} |", flush=True)


def main():
    bench = ["bench", *(f"--env={env}" for env in ENVS), *(f"--agent={agent}" for agent in AGENTS)]
    seconds(*COMMAND, *bench, "--seeds", 1, "--out", "out")  # So that no timing includes compiling.
    print("| Job | Ours, s | Loop on one core, s | Loop on all, s | Ratio |\n|---|---|---|---|---|")
    tune = ["tune", "gridworld", "--agent", "q-learning", "--trials", TRIALS]
    compare(f"`tune`, {TRIALS} trials, against Optuna", tune, optuna_loop)
    runs = len(ENVS) * len(AGENTS) * SEEDS
    compare(f"`bench`, {runs} runs, against joblib", [*bench, "--seeds", SEEDS], joblib_loop)


if __name__ == "__main__":
    match sys.argv[1:]:
        case [loop, jobs]:
            {"optuna_loop": optuna_loop, "joblib_loop": joblib_loop}[loop](int(jobs))
        case _:
            main()
