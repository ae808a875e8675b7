"""Whatever a user asks to watch, as something that gives reports of progress."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from rltoolkit.agents import catalog, sweeps
from rltoolkit.agents.answers import Reader
from rltoolkit.agents.storage import load
from rltoolkit.agents.trained.base import Agent, Progress
from rltoolkit.agents.training import train_steps
from rltoolkit.core.errors import InputError
from rltoolkit.envs.playing.steering import Step
from rltoolkit.envs.spaces.fitting import check_spaces
from rltoolkit.envs.wrappers import Env

Training = Callable[[Env, Callable[[Step], None]], Iterator[Progress]]


@dataclass(frozen=True)
class Entrant:
    """What a user asked to watch.

    Attributes:
        learns: It trains from the environment, so it can do so again in an edited one.
        samples_only: It is never given the model.
    """

    name: str
    training: Training
    learns: bool = False
    samples_only: bool = False


def is_saved(agent: str | Path) -> bool:
    """Whether this names a file of a trained agent, and not an agent to train."""
    path = Path(agent)
    if str(agent) in catalog.KINDS or path.suffix == ".py" or catalog.is_algorithm(agent):
        return False
    return bool(path.suffix) or path.is_file()


def entrant(agent: object, env: Env, seed: int, steps: int | None, trust: bool, options: Mapping[str, Any]) -> Entrant:
    """From an agent's name, a plug-in, a saved file, an agent, an array, or an iterator of agents or arrays."""
    if agent is None:
        agent, _ = catalog.choose(env)
    if isinstance(agent, str | Path) and is_saved(agent):
        agent = load(agent, env, trust=trust)
    is_function = callable(agent) and not hasattr(agent, "predict")
    if isinstance(agent, str | Path | catalog.Kind) or is_function or catalog.is_algorithm(agent):
        return _to_train(catalog.find(agent), env, seed, steps, dict(options))
    if options:
        raise InputError(f"The agent is already trained, so it takes no options such as {next(iter(options))!r}.")
    if isinstance(agent, Iterator):
        return _to_animate(agent, Reader(env, seed))
    return _trained(agent, env, seed)


def _to_train(kind: catalog.Kind, env: Env, seed: int, steps: int | None, options: dict[str, Any]) -> Entrant:
    kind.check(env, options)

    def training(env: Env, on_step: Callable[[Step], None]) -> Iterator[Progress]:
        reports = train_steps(kind, env, steps=steps, seed=seed, on_step=on_step, **options)
        if kind.access == "model" and not kind.built_in:
            return sweeps.recognised(reports, env)
        return reports

    return Entrant(kind.name, training, learns=True, samples_only=kind.access == "samples")


def _to_animate(answers: Iterator[object], reader: Reader) -> Entrant:
    reports = (reader.progress(answer, f"Iteration {count}") for count, answer in enumerate(answers, 1))
    name = getattr(answers, "__name__", "your algorithm")
    return Entrant(name, lambda env, on_step: sweeps.recognised(reports, env))


def _trained(given: object, env: Env, seed: int) -> Entrant:
    reader = Reader(env, seed)
    agent = reader.agent(given)
    check_spaces(agent, env)
    name = agent.name
    if name == Agent.name and not isinstance(given, Agent | np.ndarray | list):
        name = type(given).__name__
    report = Progress(agent, agent.method, getattr(agent, "model", None), working=reader.working(given))
    return Entrant(name, lambda env, on_step: iter([report]))
