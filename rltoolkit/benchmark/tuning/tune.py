"""`tune`: search on some seeds, and then put the best settings and the defaults to the test on others."""

import importlib.util
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from rich.console import Console

from rltoolkit.agents import catalog
from rltoolkit.benchmark import results, showing
from rltoolkit.benchmark.jobs import Job, jobs_of
from rltoolkit.benchmark.results import Folder, Record
from rltoolkit.benchmark.reuse import built, fingerprints
from rltoolkit.benchmark.session import Session
from rltoolkit.benchmark.suite import MAX_RUNS, Options, Suite
from rltoolkit.benchmark.tuning import outcome, usual, writing
from rltoolkit.benchmark.tuning import space as spaces
from rltoolkit.benchmark.tuning.outcome import Tuning
from rltoolkit.benchmark.tuning.searching import Problem, Search
from rltoolkit.benchmark.tuning.trials import Ledger, Trial, best_of
from rltoolkit.benchmark.workers.dispatch import Workers
from rltoolkit.core import checks
from rltoolkit.core.errors import InputError, missing_extra
from rltoolkit.envs import loading

if TYPE_CHECKING:
    import pandas as pd

# The search's seeds count from here, so that a benchmark's, which count from 0, are never among them.
_FIRST_SEARCH_SEED = 1_000_000


def tune(
    agent: object,
    env: object,
    *,
    out: str | Path,
    trials: int = 50,
    space: Mapping[str, object] | str | Path | None = None,
    options: Options | None = None,
    steps: int | None = None,
    seeds: int = 3,
    test_seeds: int = 10,
    episodes: int = 100,
    seed: int = 0,
    timeout: float | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: bool = True,
) -> Tuning:
    """Search for the settings with which an agent earns most. The same call resumes in `out`.

    Args:
        agent, env: As in a suite: each a name, a file, an object, or a table with `name` and `options`.
        trials: How many in all, with the defaults and any already in `out`.
        space: By option: a list of choices, `(low, high)` or `(low, high, "log")`. Or a TOML file of them.
        options: The agent's options that are held fixed.
        seeds, test_seeds: How many runs judge each trial, and how many others test the best.
        seed: For the choice of trials.
    """
    if importlib.util.find_spec("optuna") is None:
        raise missing_extra("Optuna", "tune")
    total = checks.whole("trials", trials)
    seeds = checks.whole("seeds", seeds)
    test_seeds = checks.whole("test_seeds", test_seeds)
    if total * seeds + 2 * test_seeds > MAX_RUNS:
        raise InputError(f"The search has more than {MAX_RUNS:,} runs, which is the limit.")
    suite = _suite(agent, env, options, steps=steps, episodes=episodes, timeout=timeout)
    console = showing.console_for(progress)
    with Workers(jobs, scheduler) as workers:
        workers.expect(total * seeds, Path(out))
        problem = _problem(suite, space, seeds, checks.whole("seed", seed, 0))
        _check_folder(Path(out).expanduser())
        with results.opened(Path(out), console.print) as folder:
            ledger = Ledger(folder.path, _identity(problem))
            session = Session(folder, workers)
            made = _search(Search(problem, ledger, session), ledger, total, console)
            best = best_of(made)
            if best is None:
                results.write_table(writing.trial_table(problem, made), folder.path / writing.TRIALS)
                raise InputError(f"Every trial failed. The last said: {made[-1].error}")
            tests = _tests(problem, best, range(test_seeds))
            todo = session.start(tests)
            trial_table = writing.trial_table(problem, made)  # So pandas loads while the workers run.
            showing.show_progress(session, len(todo), console)
            found = _outcome(problem, trial_table, best, session.rows(tests), folder)
            writing.write(folder.path, found, suite, tests[0])
            return found


def _suite(agent: object, env: object, options: Options | None, **settings: object) -> Suite:
    """Of a single run."""
    if options is not None and not isinstance(options, Mapping):
        raise InputError(f"options must be a dict of the agent's options, not {options!r}.")
    suite = Suite(envs=[env], agents=[agent], seeds=1, **settings)
    [entry] = suite.agents
    return suite.model_copy(update={"agents": [entry.model_copy(update={"options": entry.options | (options or {})})]})


def _problem(suite: Suite, given: Mapping[str, object] | str | Path | None, seeds: int, seed: int) -> Problem:
    planned = jobs_of(suite)
    if len(planned) != 1:
        raise InputError("A search is of one agent in one environment, with one budget and no grid.")
    [job] = planned
    fixed = job.agent.options
    kind = built.seeded(lambda: catalog.find(job.agent.name))
    if given is None:
        env = built.seeded(lambda: loading.as_env(job.env.name, **job.env.options))
        space = usual.space_for(kind, env, fixed, job.steps)
    else:
        space = _users_space(given, kind, fixed)
    trainer = kind.trainer(fixed)
    required = set(trainer.option_names() or ()) - {*trainer.defaults(), *fixed}
    has_defaults = kind.built_in or trainer.extra is not None or not required
    return Problem(job, space, range(_FIRST_SEARCH_SEED, _FIRST_SEARCH_SEED + seeds), seed, has_defaults)


def _users_space(given: Mapping[str, object] | str | Path, kind: catalog.Kind, fixed: Options) -> spaces.Space:
    trainer = kind.trainer(fixed)
    real = [name for name, default in trainer.defaults().items() if isinstance(default, float)]
    real += [name for name, one in usual.declared(kind, fixed).items() if not getattr(one, "whole", True)]
    space = spaces.read(given, real)
    names = trainer.option_names()
    if names is not None:
        checks.among(f"option of {kind.name}", [name.partition(".")[0] for name in space], names)
    for name in space:
        if spaces.is_set(name, fixed):
            raise InputError(f"{name} is both held fixed and in the space. Remove it from one.")
    return space


def _identity(problem: Problem) -> dict[str, object]:
    """What must stay the same for trials to be compared."""
    job = problem.job
    return {
        "environment": job.env.digest,
        "agent or fixed options": job.agent.digest,
        "steps": job.steps,
        "space": fingerprints.digest([(name, vars(dimension)) for name, dimension in problem.space.items()]),
        "seeds": len(problem.seeds),
        "episodes": job.episodes,
        "seed": problem.sampler_seed,
    }


def _check_folder(path: Path) -> None:
    if Ledger.is_in(path):
        return
    if (path / "runs").is_dir() and any((path / "runs").glob("*.json")):
        raise InputError(f"{path} holds a benchmark, whose results a search would replace. Choose another folder.")
    for name in (writing.TRIALS, writing.SETTINGS, writing.SUITE):
        if (path / name).exists():
            raise InputError(f"{path / name} exists, and was not made by a search. Choose another folder.")


def _search(search: Search, ledger: Ledger, total: int, console: Console) -> list[Trial]:
    """The trials, in order. Those that were made before count, even if they are more than were asked for now."""
    while total in ledger.trials and total - 1 in ledger.trials:
        total += 1
    done = sum(number < total for number in ledger.trials)
    if done:
        console.print(f"Resuming after {done} finished trials.")
    with showing.progress_bar(console) as bar:
        task = bar.add_task("Trials", total=total, completed=done)
        for count, trial in enumerate(search.until(total), done + 1):
            bar.advance(task)
            if trial.error or not console.is_terminal:
                console.print(f"[{count}/{total}] Trial {trial.number}: {trial.error or format(trial.final, '.6g')}")
    made = [ledger.trials[number] for number in range(total) if number in ledger.trials]
    if len(made) < total:
        console.print(f"The space is used up after {len(made)} trials.")
    return made


def _tests(problem: Problem, best: Trial, seeds: Sequence[int]) -> list[Job]:
    """The runs of the best settings, and then those of the defaults if they are others."""
    if best.point is None:
        return problem.runs(None, seeds, outcome.DEFAULTS)
    runs = problem.runs(best.point, seeds, outcome.BEST)
    if problem.job.tuned:  # The settings that came for the environment are no longer those in use.
        runs = [replace(run, tuned=False) for run in runs]
    if problem.has_defaults:
        runs += problem.runs(None, seeds, outcome.DEFAULTS)
    return runs


def _outcome(problem: Problem, trials: "pd.DataFrame", best: Trial, rows: list[Record], folder: Folder) -> Tuning:
    defaults = [row for row in rows if row["agent"] == outcome.DEFAULTS]
    chosen = [row for row in rows if row["agent"] == outcome.BEST] or defaults
    improved, verdict = outcome.judged(chosen, defaults)
    options = spaces.nested(problem.params(best.point), problem.job.agent.options)
    return Tuning(options, best.number, improved, verdict, trials, folder.tabulate(rows))
