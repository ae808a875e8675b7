"""A suite, checked and spelled out as single runs, each named by all that is known of it before it runs."""

from __future__ import annotations

import functools
import importlib.metadata
import os
import platform
import sys
import threading
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import rltoolkit
from rltoolkit.agents import catalog
from rltoolkit.benchmark import sources
from rltoolkit.benchmark.reuse import fingerprints
from rltoolkit.benchmark.sources import Source
from rltoolkit.core import checks
from rltoolkit.core.errors import InputError
from rltoolkit.envs import wrappers
from rltoolkit.envs.door import old_gym
from rltoolkit.envs.wrappers import Env
from rltoolkit.files import installed, plugins

if TYPE_CHECKING:  # A worker has no use for pydantic.
    from rltoolkit.benchmark.suite import AgentEntry, EnvEntry, Suite

_CORE_LIBRARIES = ("gymnasium", "numba", "numpy", "scikit-learn", "scipy")
# As many digits of our source's digest as a short commit name has.
_SOURCE_DIGITS = 8
# Loading a plug-in changes the import path, the loaded modules and the global generators, which threads share.
_planning = threading.RLock()


class Targets(NamedTuple):
    """The returns that the suite, or the environment itself, sets. A run is judged by them afterwards."""

    threshold: float | None
    reference: float | None
    random: float | None


@dataclass(frozen=True)
class Job:
    """One run, or one environment's calibration.

    Attributes:
        episodes: For a calibration, 0 if there is no call for random play unless the optimum is found.
        calibration: The job that finds the optimum and random play in its environment. None if it is that job.
        variation: A digest of options that a search has laid over the agent's. Such runs can share a process.
        shelf: Where it is stored within the folder's runs/, if it is to be kept out of the results.
        wants_sample: Whether its final agent plays episodes even if its exact return is known.
        tuned: None for an agent that has no settings tuned for particular environments.
        home: The folder of the script that asked for it.
        import_path: The `sys.path` for a worker on this machine.
    """

    env: Source
    agent: Source
    seed: int
    steps: int
    episodes: int
    curve_episodes: int
    targets: Targets
    timeout: float | None
    access: str
    tuned: bool | None
    versions: dict[str, str]
    home: Path
    import_path: list[str]
    calibration: Job | None = None
    keeps_agent: bool = False
    wants_sample: bool = True
    variation: str = ""
    shelf: str = ""

    @functools.cached_property
    def key(self) -> str:
        settings = (self.seed, self.steps, self.episodes, self.curve_episodes, self.variation, self.shelf)
        return fingerprints.of_bytes(ascii([self.env.digest, self.agent.digest, settings, self.versions]).encode())

    def anchors(self) -> list[str]:
        """The folders that the run could work out an absolute path from."""
        folders = (Path.cwd(), self.home, self.env.folder, self.agent.folder)
        return [str(folder) for folder in folders if folder is not None]


class _Agent(NamedTuple):
    entry: AgentEntry
    source: Source
    kind: catalog.Kind


def jobs_of(suite: Suite) -> list[Job]:
    """Every run, once all of the suite is known to be sound."""
    suite.check_size()
    _check_env_names(suite)
    with _planning:
        agents = [_Agent(entry, *agent) for entry in suite.agents for agent in sources.agents(entry, suite.folder)]
        jobs = [job for entry in suite.envs for job in _jobs_in(suite, entry, agents)]
    listed = Counter((job.env.label, job.agent.label, job.seed) for job in jobs)
    for (env_label, agent_label, _), count in listed.items():
        if count > 1:
            raise InputError(f"{agent_label} is listed twice for {env_label}. Remove one, or give each its own label.")
    return jobs


@functools.cache
def versions(*others: str) -> dict[str, str]:
    """What results depend on. Ours includes a digest of the source, since a checkout changes under one number."""
    own = f"{rltoolkit.__version__}+{source_digest(installed.PACKAGE)[:_SOURCE_DIGITS]}"
    libraries = {name: importlib.metadata.version(name) for name in (*_CORE_LIBRARIES, *others)}
    return {"python": platform.python_version(), "rltoolkit": own, **libraries}


@functools.cache
def source_digest(package: Path) -> str:
    """Of every file in a package, in whatever folder, but for hidden files and Python's caches."""
    contents = {}
    for folder, subfolders, names in os.walk(package):
        subfolders[:] = set(subfolders) - {"__pycache__"}
        for file in (Path(folder, name) for name in names if not name.startswith(".")):
            contents[file.relative_to(package).as_posix()] = file.read_bytes().replace(b"\r", b"")
    return fingerprints.digest(sorted(contents.items()))


def _check_env_names(suite: Suite) -> None:
    known = []
    for entry in suite.envs:
        known += [str(entry.name), entry.label, *(label for label, _ in entry.variants())]
    wanted = (name for entry in suite.agents for name in entry.envs or ())
    checks.among("environment in an agent's envs", wanted, list(filter(None, known)))


def _jobs_in(suite: Suite, entry: EnvEntry, agents: Sequence[_Agent]) -> Iterator[Job]:
    for source, env in sources.environments(entry, suite.folder):
        refusal = functools.cache(functools.partial(catalog.refusal, env=env))
        names = {str(entry.name), entry.label, source.label}
        calibration = _calibration(suite, entry, source, env)
        for agent in agents:
            if agent.entry.envs is None or names.intersection(agent.entry.envs):
                _check_pair(agent, source, env, refusal)
                yield from _runs(suite, entry, calibration, env, agent)
        if env is not entry.name:
            wrappers.close(env)


def _check_pair(agent: _Agent, source: Source, env: Env, refusal: Callable[..., str | None]) -> None:
    agent.kind.check(env, agent.source.options)
    convert = catalog.CONVERTERS.get(agent.kind.access)
    if convert and agent.kind.built_in and refusal(convert):
        raise InputError(f"{agent.source.label} cannot run on {source.label}. {refusal(convert)}")


def _calibration(suite: Suite, entry: EnvEntry, source: Source, env: Env) -> Job:
    threshold = entry.threshold
    if threshold is None and env.unwrapped.spec is not None:
        threshold = env.unwrapped.spec.reward_threshold
    has_reference = entry.reference is not None or threshold is not None
    return Job(
        env=source,
        agent=sources.RANDOM_PLAY,
        seed=0,
        steps=0,
        episodes=int(has_reference and entry.random is None),
        curve_episodes=0,
        targets=Targets(threshold, entry.reference, entry.random),
        timeout=suite.timeout,
        access="samples",
        tuned=None,
        versions=versions(*sorted(set(_packages(env, source)))),
        home=fingerprints.home(),
        import_path=_import_path(source),
        shelf="calibrations/",
    )


def _runs(suite: Suite, entry: EnvEntry, calibration: Job, env: Env, agent: _Agent) -> Iterator[Job]:
    """One agent's runs in one environment."""
    source = calibration.env
    trainer = agent.kind.trainer(agent.source.options)
    libraries = set(_packages(env, source, agent.source))
    if trainer.extra is not None:
        libraries.update(trainer.extra.distributions)
    tuned = None
    if trainer.is_tuned is not None:
        tuned = trainer.is_tuned(env)
    job = functools.partial(
        replace,
        calibration,
        calibration=calibration,
        shelf="",
        keeps_agent=suite.keep_agents,
        episodes=suite.episodes,
        curve_episodes=suite.curve_episodes,
        access=trainer.access or agent.kind.access,
        tuned=tuned,
        versions=versions(*sorted(libraries)),
        import_path=_import_path(source, agent.source),
    )
    budgets = _budgets(suite, entry, env, agent)
    for steps in budgets:
        named = agent.source
        if len(budgets) > 1:
            named = replace(named, label=f"{named.label} steps={steps}")
        for seed in suite.seeds:
            yield job(agent=named, seed=seed, steps=steps)


def _budgets(suite: Suite, entry: EnvEntry, env: Env, agent: _Agent) -> list[int]:
    if not agent.kind.steps:
        return [0]
    budgets = agent.entry.steps or entry.steps or suite.steps or [agent.kind.default_steps(env, agent.source.options)]
    if 0 in budgets and agent.kind.built_in:
        raise InputError(f"{agent.source.label} learns from steps of the environment, so steps must be at least 1.")
    return list(dict.fromkeys(budgets))


def _import_path(*used: Source) -> list[str]:
    """Other plug-ins' folders are kept from a run, unless it is given objects, which may have come from them."""
    if all(isinstance(source.name, str | Path) for source in used):
        return plugins.plain_import_path()
    plain = plugins.plain_import_path()
    return plain + [folder for folder in sys.path if folder not in plain]


def _packages(env: Env, *used: Source) -> Iterator[str]:
    """The installed distributions that the environment comes from, or that plug-ins import."""
    names = {name for source in used for file in source.files for name in plugins.imported(file)}
    package, _, _ = type(old_gym.original(env)).__module__.partition(".")
    names.add(package)
    for name in names - {"rltoolkit", *_CORE_LIBRARIES, *sys.stdlib_module_names}:
        yield from _distributions().get(name, ())


_distributions = functools.cache(importlib.metadata.packages_distributions)
