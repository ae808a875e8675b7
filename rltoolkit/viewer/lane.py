"""One agent in its own copy of the environment: first learning, then playing episodes."""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from rltoolkit.agents import catalog
from rltoolkit.agents.answers import Reader
from rltoolkit.agents.storage import load
from rltoolkit.agents.trained.base import Agent, Progress
from rltoolkit.agents.training import train_steps
from rltoolkit.core.arrays import Floats
from rltoolkit.core.errors import InputError
from rltoolkit.envs import wrappers
from rltoolkit.envs.live import Step
from rltoolkit.envs.sampling import Player, kept
from rltoolkit.envs.spaces.fitting import check_spaces
from rltoolkit.envs.wrappers import Env
from rltoolkit.viewer.feed import Feed

Training = Callable[[Env, Callable[[Step], None]], Iterator[Progress]]


@dataclass(frozen=True)
class Entrant:
    """What a user asked to watch. `learns`: it trains from the environment, so it can do so again in an edited one."""

    name: str
    training: Training
    learns: bool = False
    steps: int = 0


def is_saved(agent: Any) -> bool:
    """Whether this names a file of a trained agent, and not an agent to train."""
    if not isinstance(agent, str | Path) or str(agent) in catalog.KINDS or Path(agent).suffix == ".py":
        return False
    return bool(Path(agent).suffix) or Path(agent).is_file()


def entrant(agent: Any, env: Env, seed: int, steps: int | None, trust: bool, options: dict[str, Any]) -> Entrant:
    """From an agent's name, a plug-in, a saved file, an agent, an array, or an iterator of agents or arrays."""
    if is_saved(agent):
        agent = load(agent, env, trust=trust)
    if (
        agent is None
        or isinstance(agent, str | Path | catalog.Kind)
        or (callable(agent) and not hasattr(agent, "predict"))
    ):
        kind = catalog.find(catalog.choose(env)[0] if agent is None else agent)
        kind.check(env, options)
        cap = kind.steps if steps is None else steps
        return Entrant(
            kind.name,
            lambda env, on_step: train_steps(kind, env, steps=steps, seed=seed, on_step=on_step, **options),
            True,
            cap,
        )
    if options:
        raise InputError(f"The agent is already trained, so it takes no options such as {next(iter(options))!r}.")
    if isinstance(agent, Iterator):
        reader, items = Reader(env, seed), agent
        reports = (reader.progress(item, f"Iteration {count}") for count, item in enumerate(items, 1))
        return Entrant(getattr(agent, "__name__", "your algorithm"), lambda env, on_step: reports)
    ready = Reader(env, seed).agent(agent)
    check_spaces(ready, env)
    name = (
        type(agent).__name__
        if ready.name == "agent" and not isinstance(agent, Agent | np.ndarray | list)
        else ready.name
    )
    return Entrant(name, lambda env, on_step: iter([Progress(ready, ready.method, getattr(ready, "model", None))]))


@dataclass
class Episode:
    """The last few hundred steps, after the reset or step that came before them."""

    steps: deque[Step] = field(default_factory=lambda: deque(maxlen=300))
    length: int = 0
    total: float = 0.0

    @property
    def over(self) -> bool:
        return bool(self.steps) and (self.steps[-1].terminated or self.steps[-1].truncated)


class Lane:
    """The state that the views draw. `phase` runs from 0 to 1 between one step and the next."""

    def __init__(self, entry: Entrant, env: Env) -> None:
        self.entry, self.env = entry, env
        self.progress: Progress | None = None
        self.feed: Feed | None = None
        self.episode, self.phase = Episode(), 1.0
        self.residuals: list[float] = []
        self.returns: list[float] = []
        self.training_returns: Floats = np.empty((0, 2))
        self.busy, self.shown = False, 0
        self._player: Player | None = None
        self._info: dict[str, Any] = {}
        self.version = 0

    @property
    def agent(self) -> Agent | None:
        return self.progress.agent if self.progress else None

    @property
    def limit(self) -> int:
        return wrappers.time_limit(self.env) or wrappers.DEFAULT_LIMIT

    def train(self) -> None:
        self.stop()
        self.progress, self.episode, self.residuals, self.returns = None, Episode(), [], []
        self.training_returns, self.shown, env = np.empty((0, 2)), 0, self.env
        self.feed = Feed(lambda on_step: self.entry.training(env, on_step))

    def stop(self) -> None:
        if self.feed is not None:
            self.feed.stop()
        self.feed, self.busy = None, False

    def learn(self, units: float, patience: float | None) -> None:
        """Let training go on by some units, waiting at most `patience` seconds for it."""
        assert self.feed is not None
        feed = self.feed
        feed.allow(0 if self.busy and units < np.inf else units)
        self.busy = not feed.wait(patience)
        finished = feed.done
        for _ in range(len(feed.events)):
            event = feed.events.popleft()
            self.shown += isinstance(event, Step) or not feed.steps
            self.see(event) if isinstance(event, Step) else self.adopt(event)
        if finished:
            if self.progress is None:
                raise InputError(f"{self.entry.name} gave no agent.")
            self.feed, self.busy = None, False

    def adopt(self, progress: Progress) -> None:
        self.progress, self._player = progress, None
        self.training_returns = progress.episodes
        if progress.residual is not None:
            self.residuals.append(progress.residual)

    def see(self, step: Step) -> None:
        if step.action is None:
            self.episode = Episode()
        self.episode.steps.append(step._replace(observation=kept(step.observation)))
        self.episode.length += step.action is not None
        self.episode.total += step.reward
        self.version += 1

    def reset(self, seed: int, options: dict[str, Any] | None = None) -> None:
        self._player, self.phase = None, 1.0
        observation, self._info = self.env.reset(seed=seed, options=options)
        self.see(Step(observation))

    def act(self, action: Any = None) -> None:
        """Take one step: the given action, or else the agent's."""
        if action is None:
            self._player = self._player or Player(self.agent, self.env.action_space)
            action = self._player(self.episode.steps[-1].observation, self._info)
        observation, reward, terminated, truncated, self._info = self.env.step(action)
        self.see(
            Step(
                observation, action, float(reward), bool(terminated), truncated or self.episode.length + 1 >= self.limit
            )
        )
        if self.episode.over:
            self.returns.append(self.episode.total)
