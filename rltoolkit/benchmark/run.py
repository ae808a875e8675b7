"""Carrying out one run inside a worker process, and noting what it reads."""

import contextlib
import importlib
import importlib.metadata
import math
import sys
import warnings
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import cloudpickle

from rltoolkit.agents import catalog
from rltoolkit.agents.declaring import Extra
from rltoolkit.benchmark import calibration, jobs, keeping, measuring, sources
from rltoolkit.benchmark.jobs import Job
from rltoolkit.benchmark.results import Record, failure, mishap
from rltoolkit.benchmark.reuse import built
from rltoolkit.benchmark.reuse.inputs import Question
from rltoolkit.benchmark.reuse.journal import Journal
from rltoolkit.benchmark.reuse.watching import Watcher
from rltoolkit.benchmark.scoring import Scorer
from rltoolkit.benchmark.sources import Source
from rltoolkit.core import generators
from rltoolkit.core.errors import InputError, ToolkitWarning
from rltoolkit.envs import loading, wrappers
from rltoolkit.envs.door import old_gym
from rltoolkit.envs.wrappers import Env
from rltoolkit.files import plugins

# What would otherwise be imported while training is timed.
_LATE_IMPORTS = ("scipy.linalg", "scipy.sparse.csgraph", "scipy.sparse.linalg", "threadpoolctl")
# Random play in a slow world is given this long, or this share of any time limit.
_RANDOM_SECONDS = 60
_RANDOM_SHARE = 0.5


def attempt(packed: bytes, watcher: Watcher) -> Record:
    """A pickled job's measurements and inputs, or why it failed."""
    watcher.journal.begin()
    try:
        with watcher.switched(on=True):  # Unpickling imports the user's modules.
            job: Job = cloudpickle.loads(packed)
    except Exception as error:
        return failure(f"The worker could not load it: {type(error).__name__}: {error}")
    if differing := _other_versions(job.versions):
        return mishap(f"The worker has {'; '.join(differing)}.")
    try:
        with _set_up(job.env, watcher.journal) as env, _set_up(job.agent, watcher.journal) as agent:
            return _watched(replace(job, env=env, agent=agent), watcher)
    except (Exception, SystemExit) as error:
        return failure(plugins.users_line(error) or f"{type(error).__name__}: {error}")


def _watched(job: Job, watcher: Watcher) -> Record:
    anchors = job.anchors()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", ToolkitWarning)
        with watcher.switched(on=True):
            kind = catalog.find(job.agent.name)
        extra = kind.trainer().extra
        _load_libraries(extra)
        watcher.journal.has_compiled_code |= extra is not None
        # A plug-in may use the global generators, and must not inherit them from whichever run came before.
        generators.seed(job.seed)
        with watcher.switched(on=True):
            result = _calibrated(job, watcher) if job.calibration is None else _trained(job, kind, watcher)
    notes = dict.fromkeys(str(warning.message) for warning in caught if issubclass(warning.category, ToolkitWarning))
    return {"status": "ok", **result, "warnings": " ".join(notes), "inputs": watcher.journal.end(anchors)}


def _trained(job: Job, kind: catalog.Kind, watcher: Watcher) -> Record:
    with generators.kept():  # A constructor that draws from them must make the same world twice.
        env = _make(job.env, watcher)
    test_env = _apart_from(env, _make(job.env, watcher))
    scorer = Scorer(test_env)
    training = measuring.train(job, kind, env, scorer)
    kept: Record = {"settings": keeping.settings(kind.trainer(job.agent.options), job.agent.options, training.last)}
    if job.keeps_agent:
        # It is saved before it is scored, since playing may change it, and the file must score the same.
        with watcher.switched(on=False), generators.kept():
            kept["saved_agent"] = keeping.saved(training.last.agent)
    result = measuring.measurements(job, training, scorer)
    wrappers.close(env)
    wrappers.close(test_env)
    return result | kept


def _calibrated(job: Job, watcher: Watcher) -> Record:
    env = _make(job.env, watcher)
    seconds = min(_RANDOM_SECONDS, _RANDOM_SHARE * (job.timeout or math.inf))
    result = calibration.calibrate(env, bool(job.episodes), seconds)
    wrappers.close(env)
    return result


def _make(source: Source, watcher: Watcher) -> Env:
    """If it turns out to be just the model that the run's key covers, it does not matter how that was read."""
    unseen = set(watcher.journal.unseen)
    env = loading.as_env(source.name, **source.options)
    with watcher.switched(on=False):
        if watcher.journal.unseen != unseen and source.model is not None and built.model(env) == source.model:
            watcher.journal.unseen = unseen
    return env


def _apart_from(env: Env, test_env: Env) -> Env:
    """One that was given as an object is the same each time, and scoring in it would upset a training episode."""
    if old_gym.original(test_env) is old_gym.original(env):
        with contextlib.suppress(InputError):
            return wrappers.working_copy(test_env, 1)
    return test_env


@contextlib.contextmanager
def _set_up(sent: Source, journal: Journal) -> Iterator[Source]:
    with sources.unpacked(sent) as source:
        journal.add_sources(source.files)
        for name in source.mentions:
            journal.suspect(name)
        for name in source.reads or ():
            # An SQLite database keeps its latest changes in a file beside it.
            for path in (Path(name), Path(f"{name}-wal"), *Path(name).rglob("*")):
                journal.asked(Question.LISTING if path.is_dir() else Question.CONTENTS, str(path))
        try:
            yield source
        finally:
            _forget_modules(source)


def _forget_modules(source: Source) -> None:
    """A later run that wants one of a plug-in's modules must be seen to import it."""
    files = set(map(str, source.files))
    if not files:
        return
    for name, module in list(sys.modules.items()):
        if getattr(module, "__dict__", {}).get("__file__") in files:
            del sys.modules[name]


def _other_versions(wanted: dict[str, str]) -> list[str]:
    try:
        here = jobs.versions(*(name for name in wanted if name not in jobs.versions()))
    except importlib.metadata.PackageNotFoundError as error:
        return [f"no {error.name}"]
    return [f"{name} {here[name]}, not {version}" for name, version in wanted.items() if here[name] != version]


def _load_libraries(extra: Extra | None) -> None:
    names = list(_LATE_IMPORTS)
    if extra is not None:
        names += extra.modules
    for name in names:
        importlib.import_module(name)
