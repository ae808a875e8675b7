"""A suite, checked and spelled out as single runs, each named by everything that its result depends on."""

import functools
import importlib.metadata
import math
import os
import platform
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import gymnasium

import rltoolkit
from rltoolkit import checks
from rltoolkit.agents import catalog, tuning
from rltoolkit.benchmark import fingerprints
from rltoolkit.benchmark.fingerprints import digest
from rltoolkit.benchmark.suite import MAX_RUNS, AgentEntry, EnvEntry, Suite
from rltoolkit.envs import loading, plugins, worlds, wrappers
from rltoolkit.envs.wrappers import Env
from rltoolkit.errors import InputError


@dataclass(frozen=True)
class Source:
    """An environment or agent as a worker needs it: `name` with `options`, and the contents of its `files`."""

    label: str
    name: Any
    options: dict[str, Any]
    files: dict[Path, bytes]
    digest: str


@dataclass(frozen=True)
class Job:
    """One run. `tuned` is None for an agent that has no settings tuned for particular environments."""

    env: Source
    agent: Source
    seed: int
    steps: int
    episodes: int
    curve_episodes: int
    threshold: float | None
    access: str
    tuned: bool | None
    versions: dict[str, str]

    @functools.cached_property
    def key(self) -> str:
        return digest(
            self.env.digest,
            self.agent.digest,
            self.seed,
            self.steps,
            self.episodes,
            self.curve_episodes,
            self.threshold,
            self.versions,
        )


def jobs_of(suite: Suite) -> list[Job]:
    """Every run, once all of the suite is known to be sound."""
    combinations = [
        sum(math.prod(map(len, entry.grid.values())) for entry in entries) for entries in (suite.envs, suite.agents)
    ]
    if math.prod(combinations) * len(suite.seeds) > MAX_RUNS:
        raise InputError(f"The suite has more than {MAX_RUNS:,} runs, which is the limit. Split it.")
    titles = [[str(entry.name), entry.label, *(label for label, _ in entry.variants())] for entry in suite.envs]
    checks.among(
        "environment in an agent's envs",
        (name for entry in suite.agents for name in entry.envs or ()),
        [t for group in titles for t in group if t],
    )
    agents = [(entry, *agent) for entry in suite.agents for agent in _agents(entry, suite.folder)]
    jobs: list[Job] = []
    for place, names in zip(suite.envs, titles, strict=True):
        for source, env in _environments(place, suite.folder):
            refusal = functools.cache(functools.partial(catalog.refusal, env=env))
            for entry, agent, kind in agents:
                if entry.envs is None or {*names[:2], source.label} & set(entry.envs):
                    _check_pair(kind, agent, source, env, refusal)
                    jobs += _runs(suite, place, entry, source, agent, env, kind)
            if env is not place.name:
                wrappers.close(env)
    listed = Counter((job.env.label, job.agent.label, job.seed) for job in jobs)
    for (env_label, agent_label, _), count in listed.items():
        if count > 1:
            raise InputError(f"{agent_label} is listed twice for {env_label}. Remove one, or give each its own label.")
    return jobs


@functools.cache
def versions(*others: str) -> dict[str, str]:
    """What results depend on. Ours includes a digest of the source, since a checkout changes under one number."""
    package = Path(rltoolkit.__file__).parent
    own = digest(
        *(
            file.read_bytes().replace(b"\r", b"")
            for file in sorted(package.rglob("*.py"))
            if file.parent.name not in ("cli", "viewer", "drawing")
        )
    )
    libraries = {
        name: importlib.metadata.version(name)
        for name in ("gymnasium", "numba", "numpy", "scikit-learn", "scipy", *others)
    }
    return {"python": platform.python_version(), "rltoolkit": f"{rltoolkit.__version__}+{own[:8]}", **libraries}


def _check_pair(kind: catalog.Kind, agent: Source, source: Source, env: Env, refusal: Any) -> None:
    kind.check(env, agent.options)
    convert = catalog.CONVERTERS.get(kind.access)
    if convert and kind.name in catalog.KINDS and (reason := refusal(convert)):
        raise InputError(f"{agent.label} cannot run on {source.label}. {reason}")


def _runs(
    suite: Suite, place: EnvEntry, entry: AgentEntry, source: Source, agent: Source, env: Env, kind: catalog.Kind
) -> Iterator[Job]:
    budgets = list(dict.fromkeys(entry.steps or place.steps or suite.steps or [kind.steps])) if kind.steps else [0]
    spec = env.unwrapped.spec
    threshold = place.threshold if place.threshold is not None or spec is None else spec.reward_threshold
    tuned = tuning.is_tuned(kind.name.upper(), env) if kind.is_sb3 else None
    used = versions(*sorted({*("stable-baselines3", "torch") * kind.is_sb3, *_packages(env, source, agent)}))
    for steps in budgets:
        if kind.steps and not steps and kind.name in catalog.KINDS:
            raise InputError(f"{agent.label} learns from steps of the environment, so steps must be at least 1.")
        named = replace(agent, label=f"{agent.label} steps={steps}") if len(budgets) > 1 else agent
        for seed in suite.seeds:
            yield Job(
                source,
                named,
                seed,
                steps,
                suite.episodes,
                suite.curve_episodes,
                threshold,
                kind.access_with(agent.options),
                tuned,
                used,
            )


def _environments(entry: EnvEntry, folder: Path) -> Iterator[tuple[Source, Env]]:
    for label, options in entry.variants():
        name = _located(entry.name, folder)
        with fingerprints.reading() as data:
            env, files = loading.make(name, **options), _files(name)
        inner, spec = env.unwrapped, env.unwrapped.spec
        facts = [
            *_identity(name, files, "make"),
            options,
            data,
            wrappers.time_limit(env),
            [type(layer) for layer in (inner, *wrappers.changes(env))],
        ]
        if isinstance(name, str) and name not in loading.BUILT_IN and spec is not None:
            registered = gymnasium.registry[spec.id]
            facts += [registered.kwargs, registered.entry_point, registered.additional_wrappers]
            name = (
                name if ":" in name else registered
            )  # A worker's registry lacks whatever the user's script registered.
        yield Source(label, name, options, files, digest(facts)), env


def _agents(entry: AgentEntry, folder: Path) -> Iterator[tuple[Source, catalog.Kind]]:
    name = entry.name if entry.name in tuple(catalog.KINDS) else _located(entry.name, folder)
    with fingerprints.reading() as data:
        kind, files = catalog.find(name), _files(name)
    for label, options in entry.variants():
        yield Source(label, name, options, files, digest(_identity(name, files, "train"), options, data)), kind


def _identity(name: Any, files: dict[Path, bytes], function: str) -> list[Any]:
    """The thing itself; or its files' contents, wherever they lie, and whatever a plug-in's function refers to."""
    module = sys.modules[plugins.module_name(name)] if files and name.suffix == ".py" else None
    return [name.name, *files.values(), getattr(module, function, None)] if files else [name]


def _located(name: Any, folder: Path) -> Any:
    """A file's full path, looked for beside the suite and then here; or the name as it is."""
    if not isinstance(name, str | os.PathLike) or name in loading.BUILT_IN:
        return name
    return next(
        (path.resolve() for path in (folder / name, Path(name).expanduser()) if path.is_file()), os.fspath(name)
    )


def _files(name: Any) -> dict[Path, bytes]:
    if not isinstance(name, Path):
        return {}
    beside = worlds.map_file(name) if name.suffix == ".toml" else None
    paths = plugins.sources(name) if name.suffix == ".py" else [name, beside] if beside else [name]
    return {path.resolve(): path.read_bytes() for path in paths}


def _packages(env: Env, *sources: Source) -> Iterator[str]:
    """The installed distributions that the environment comes from, or that plug-ins import."""
    names = {
        wrappers.package_of(env.unwrapped),
        *(name for source in sources for file in source.files for name in plugins.imported(file)),
    }
    for name in names - {"rltoolkit", "gymnasium", "numpy", *sys.stdlib_module_names}:
        yield from _distributions().get(name, ())


_distributions = functools.cache(importlib.metadata.packages_distributions)
