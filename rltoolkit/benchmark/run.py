"""Carrying out one run, inside a worker process."""

import contextlib
import importlib
import os
import tempfile
import time
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from numba.core import event

from rltoolkit import generators
from rltoolkit.agents import catalog, evaluation
from rltoolkit.agents.base import Agent, Progress
from rltoolkit.agents.training import train_steps
from rltoolkit.benchmark.jobs import Job, Source, versions
from rltoolkit.envs import conversion, loading, plugins, wrappers
from rltoolkit.envs.live import LiveEnv, Step
from rltoolkit.envs.wrappers import Env
from rltoolkit.errors import InputError, ToolkitWarning
from rltoolkit.finite.model import MDP

# An exact return takes a pass over the model for each step of an episode. Past this much work it is left blank.
_EXACT_WORK = 20_000_000_000


def attempt(job: Job) -> dict[str, Any]:
    """The run's measurements, or why it failed."""
    try:
        with warnings.catch_warnings(record=True) as caught, _unpacked(job.env) as env, _unpacked(job.agent) as agent:
            warnings.simplefilter("always", ToolkitWarning)
            result = _measure(job, env, agent)
        notes = dict.fromkeys(
            str(warning.message) for warning in caught if issubclass(warning.category, ToolkitWarning)
        )
        return {"status": "ok", **result, "warnings": " ".join(notes)}
    except (Exception, SystemExit) as error:
        return {"status": "failed", "error": plugins.users_line(error) or f"{type(error).__name__}: {error}"}


def _measure(job: Job, env_name: Any, agent_name: Any) -> dict[str, Any]:
    here = versions(*list(job.versions)[len(versions()) :])
    if differing := [
        f"{name} {here[name]}, not {wanted}" for name, wanted in job.versions.items() if here[name] != wanted
    ]:
        raise InputError(f"The worker has {'; '.join(differing)}.")
    kind = catalog.find(agent_name)
    _load_libraries(kind)
    # A plug-in may use the global generators, and must not inherit them from whichever run came before.
    generators.seed(job.seed)
    env, judge = (loading.make(env_name, **job.env.options), _Judge(job, loading.make(env_name, **job.env.options)))
    curve, due = [], 1.0
    for progress, seconds in _timed(train_steps(kind, env, steps=job.steps, seed=job.seed, **job.agent.options)):
        if due <= (steps := progress.agent.env_steps) < job.steps:
            curve.append([steps, seconds, judge.quick(progress.agent)])
            due = steps + min(0.3 * steps, job.steps / 25)
    agent = progress.agent
    sampled, exact = judge.sampled(agent, job.episodes), judge.exact(agent)
    curve = [point for point in curve if point[0] < agent.env_steps] + [
        [agent.env_steps, seconds, sampled if exact is None else exact]
    ]
    reached = next((point for point in curve if job.threshold is not None and point[2] >= job.threshold), [None, None])
    for each in (env, judge.env):
        wrappers.close(each)
    return {
        "env_steps": agent.env_steps,
        "simulator_steps": agent.simulator_steps,
        "train_seconds": seconds,
        "mean_return": sampled,
        "exact_return": exact,
        "optimal_return": None if judge.mdp is None else evaluation.optimal_return(judge.mdp, judge.limit),
        "steps_to_threshold": reached[0],
        "seconds_to_threshold": reached[1],
        "time_limit": judge.limit,
        "method": agent.method,
        "curve": curve,
    }


class _Judge:
    """Scores agents in an environment of its own, on episodes that depend only on the run's seed."""

    def __init__(self, job: Job, env: Env) -> None:
        self.job, self.env, self.limit = job, env, wrappers.time_limit(env) or wrappers.DEFAULT_LIMIT
        self.mdp: MDP | None = None
        if conversion.has_table(env):
            with contextlib.suppress(InputError):
                mdp = conversion.to_mdp(env)
                if conversion.is_exact(env, mdp) and mdp.rows.work * min(self.limit, mdp.n_states) <= _EXACT_WORK:
                    self.mdp = mdp
        if self.mdp is not None and not wrappers.is_plain(env, "rltoolkit", "gymnasium"):
            self.env, self._age = LiveEnv(env, None, None, self._watch), 0

    def _watch(self, step: Step) -> None:
        """An environment that cuts episodes short by its own rule has no return that its table can give."""
        self._age = 0 if step.action is None else self._age + 1
        if step.truncated and self._age < self.limit:
            self.mdp = None

    def sampled(self, agent: Agent, episodes: int) -> float:
        return evaluation.evaluate(agent, self.env, episodes, self.job.seed).mean

    def exact(self, agent: Agent) -> float | None:
        return evaluation.exact_return(agent, self.env, self.mdp, self.limit) if self.mdp else None

    def quick(self, agent: Agent) -> float:
        plain = not isinstance(self.env, LiveEnv)
        exact = (
            self.exact(agent) if plain and self.mdp and self.mdp.rows.work * self.limit <= _EXACT_WORK / 100 else None
        )
        return self.sampled(agent, self.job.curve_episodes) if exact is None else exact


def _timed(training: Iterator[Progress]) -> Iterator[tuple[Progress, float]]:
    """Each report, with the seconds spent inside the trainer so far, less those spent compiling."""
    seconds = 0.0
    while True:
        compiling: list[float] = []
        with event.install_timer("numba:compiler_lock", compiling.append):
            start = time.perf_counter()
            progress = next(training, None)
            seconds += time.perf_counter() - start
        seconds -= sum(compiling)
        if progress is None:
            return
        yield progress, seconds


def _load_libraries(kind: catalog.Kind) -> None:
    """Import now what would otherwise be imported on the clock."""
    kind.load()
    for name in (
        "scipy.linalg",
        "scipy.sparse.csgraph",
        "scipy.sparse.linalg",
        "threadpoolctl",
        *["torch._dynamo"] * kind.is_sb3,
    ):
        importlib.import_module(name)


@contextlib.contextmanager
def _unpacked(source: Source) -> Iterator[Any]:
    """Its name. Where its files are missing or changed on this machine, that of a copy of them as they were sent."""
    if all(path.is_file() and path.read_bytes() == data for path, data in source.files.items()):
        yield source.name
        return
    root = os.path.commonpath([path.parent for path in source.files])
    with tempfile.TemporaryDirectory() as folder:
        for path, data in source.files.items():
            (copy := folder / path.relative_to(root)).parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(data)
        yield Path(folder) / source.name.relative_to(root)
