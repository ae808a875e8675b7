"""One agent in its own copy of the environment: first learning, then playing episodes."""

import contextlib
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from rltoolkit.agents import catalog
from rltoolkit.agents.answers import Reader
from rltoolkit.agents.storage import load
from rltoolkit.agents.trained.base import Agent, Progress
from rltoolkit.agents.training import train_steps
from rltoolkit.core.arrays import Action, Floats, Observation
from rltoolkit.core.errors import InputError
from rltoolkit.drawing.run import HISTORY, Change, Knowledge, ResetOptions, Resume
from rltoolkit.envs import wrappers
from rltoolkit.envs.playing.episodes import Episode, Info, kept
from rltoolkit.envs.playing.players import Player
from rltoolkit.envs.playing.steering import Leap, Step
from rltoolkit.envs.spaces.fitting import check_spaces
from rltoolkit.envs.wrappers import Env
from rltoolkit.simulation.decision import Decision
from rltoolkit.viewer.feed import Feed
from rltoolkit.viewer.offers import knowledge_of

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
        return train_steps(kind, env, steps=steps, seed=seed, on_step=on_step, **options)

    return Entrant(kind.name, training, learns=True, samples_only=kind.access == "samples")


def _to_animate(answers: Iterator[object], reader: Reader) -> Entrant:
    reports = (reader.progress(answer, f"Iteration {count}") for count, answer in enumerate(answers, 1))
    return Entrant(getattr(answers, "__name__", "your algorithm"), lambda env, on_step: reports)


def _trained(given: object, env: Env, seed: int) -> Entrant:
    agent = Reader(env, seed).agent(given)
    check_spaces(agent, env)
    name = agent.name
    if name == Agent.name and not isinstance(given, Agent | np.ndarray | list):
        name = type(given).__name__
    report = Progress(agent, agent.method, getattr(agent, "model", None))
    return Entrant(name, lambda env, on_step: iter([report]))


@dataclass
class History:
    """An episode as it has been shown, whether a trainer played it or the lane did."""

    steps: deque[Step] = field(default_factory=lambda: deque(maxlen=HISTORY))
    length: int = 0
    total: float = 0.0

    @property
    def over(self) -> bool:
        return bool(self.steps) and (self.steps[-1].terminated or self.steps[-1].truncated)


class Host(Protocol):
    """Does for a view what concerns all the lanes."""

    def edit(self, change: Change, resume: Resume | None = None) -> None: ...
    def say(self, words: str) -> None: ...


class Lane:
    """The `Run` that a view draws.

    Attributes:
        feed: The trainer, until it has finished.
        shown: How many steps, or reports of a planner, its training has shown.
        returns: Of the episodes that it has played since.
    """

    def __init__(self, entry: Entrant, env: Env, host: Host) -> None:
        self.entry = entry
        self.env = env
        self._host = host
        self.feed: Feed | None = None
        self.busy = False
        self.phase = 1.0
        self.version = 0
        self.value_range: tuple[float, float] | None = None
        self._forget()

    def _forget(self) -> None:
        """Be as before any training."""
        self.progress: Progress | None = None
        self.knowledge = Knowledge()
        self.episode = History()
        self.shown = 0
        self.residuals: list[float] = []
        self.returns: list[float] = []
        self.training_returns: Floats = np.empty((0, 2))
        self._live: Episode | None = None
        self._player: Player | None = None
        self._missed: list[tuple[Observation, Info]] = []

    @property
    def agent(self) -> Agent | None:
        if self.progress is None:
            return None
        return self.progress.agent

    @property
    def training(self) -> bool:
        return self.feed is not None

    @property
    def learns_from_samples(self) -> bool:
        """Whether it must, or has been seen to."""
        if self.entry.samples_only:
            return True
        if not self.entry.learns:
            return False
        if self.agent is not None:
            return self.agent.env_steps > 0
        return self.feed is not None and self.feed.steps > 0

    def edit(self, change: Change, resume: Resume | None = None) -> None:
        self._host.edit(change, resume)

    def say(self, words: str) -> None:
        self._host.say(words)

    def train(self) -> None:
        """Start training afresh, in the background."""
        self.stop()
        self._forget()
        env = self.env
        self.feed = Feed(lambda on_step: self.entry.training(env, on_step))

    def stop(self) -> None:
        if self.feed is not None:
            self.feed.stop()
        self.feed = None
        self.busy = False

    def learn(self, units: float, patience: float | None) -> None:
        """Let training go on by some units, waiting at most `patience` seconds for it."""
        feed = self.feed
        assert feed is not None
        feed.allow(units)
        self.busy = not feed.wait(patience)
        finished = feed.done  # Read first, so that no event can come after it.
        for _ in range(len(feed.events)):
            event = feed.events.popleft()
            if isinstance(event, Step):
                self._record(event)
            elif isinstance(event, Leap):
                self.episode = History(length=event.length, total=event.total)
                self.episode.steps.append(Step(event.observation))
                self.version += 1
            else:
                self.adopt(event)
            if not isinstance(event, Progress) or not feed.steps:
                self.shown += 1
        if finished:
            if self.progress is None:
                raise InputError(f"{self.entry.name} gave no agent.")
            self.stop()

    def adopt(self, progress: Progress) -> None:
        """Act by a newer agent from now on."""
        self.progress = progress
        self.knowledge = knowledge_of(progress)
        self.training_returns = progress.episodes
        self._player = None
        if progress.residual is not None:
            self.residuals.append(progress.residual)

    def reset(self, seed: int, options: ResetOptions = None) -> None:
        """Begin an episode, in which the agent starts with no memory."""
        limit = wrappers.time_limit(self.env) or wrappers.DEFAULT_LIMIT
        self._live = Episode(self.env, limit, seed=seed, options=options)
        self._player = None
        self._missed.clear()
        self.phase = 1.0
        self._record(Step(self._live.observation))

    def act(self, action: Action | None = None) -> None:
        """Take one step: a person's action, or else the agent's."""
        live = self._live
        assert live is not None
        decision = Decision(self.knowledge.learned)
        if action is None:
            action = self._agents_action(live)
            assert self._player is not None
            decision = Decision(decision.model, self.agent, self._player.memory)
        else:
            self._missed.append((live.observation, live.info))
        step = live.step(action)
        self._record(Step(step.next_observation, step.action, step.reward, step.terminated, step.truncated, decision))
        if live.over:
            self.returns.append(live.total)

    def replace_observation(self, observation: Observation) -> None:
        assert self._live is not None
        self._live.observation = observation
        self.episode.steps[-1] = self.episode.steps[-1]._replace(observation=observation, decision=None)

    def _agents_action(self, live: Episode) -> Action:
        """It is first shown the steps that a person took, so that its memory covers the whole episode."""
        if self._player is None:
            self._player = Player(self.agent, self.env.action_space)
        for observation, info in self._missed:
            with contextlib.suppress(InputError):  # A person may have passed where the agent cannot act.
                self._player(observation, info)
        self._missed.clear()
        return self._player(live.observation, live.info)

    def _record(self, step: Step) -> None:
        if step.action is None:
            self.episode = History()
        else:
            self.episode.length += 1
        self.episode.steps.append(step._replace(observation=kept(step.observation)))
        self.episode.total += step.reward
        self.version += 1
