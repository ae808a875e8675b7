"""One agent in its own copy of the environment: first learning, then playing episodes."""

import contextlib
import copy
from collections.abc import Mapping
from typing import Protocol

from rltoolkit.agents.trained.base import Agent, Progress
from rltoolkit.core.arrays import Action, Observation
from rltoolkit.core.errors import InputError
from rltoolkit.drawing.cached import Turns
from rltoolkit.drawing.run import Change, Knowledge, ResetOptions, Resume
from rltoolkit.envs import wrappers
from rltoolkit.envs.playing.episodes import Episode, Info, kept
from rltoolkit.envs.playing.players import Player
from rltoolkit.envs.playing.steering import Leap, Step
from rltoolkit.envs.wrappers import Env
from rltoolkit.simulation.decision import Decision
from rltoolkit.viewer.entrants import Entrant
from rltoolkit.viewer.feed import Feed
from rltoolkit.viewer.offers import knowledge_of
from rltoolkit.viewer.timeline import Frame, History, Timeline

# Of the many steps that may come between two pictures, only the last few can be gone back to.
_FRAMES_AT_ONCE = 30


class Host(Protocol):
    """Does for a view what concerns all the lanes. `beat` counts the times that it has asked them to go on."""

    beat: int

    patience: float | None
    turns: Turns

    def edit(self, change: Change, resume: Resume | None = None) -> None: ...
    def say(self, words: str) -> None: ...


class Lane:
    """The `Run` that a view draws. It shows its timeline's current frame, which is the latest unless it is `rewound`.

    Attributes:
        room: Bytes for the timeline.
        feed: The trainer, until it has finished.
        units_due: Steps or sweeps that time has called for, and that the trainer has yet to be allowed.
        settings, in_force: What a person has set of its learner's settings, and what those last were.
        takes_actions: Whether its learner has been seen to learn from a person's actions.
    """

    def __init__(self, entry: Entrant, env: Env, host: Host, room: float) -> None:
        self.entry = entry
        self.env = env
        self.room = room
        self.feed: Feed | None = None
        self.busy = False
        self.phase = 1.0
        self.value_range: tuple[float, float] | None = None
        self.settings: Mapping[str, float] = {}
        self.in_force: Mapping[str, float | None] = {}
        self.takes_actions = False
        self._host = host
        self._version = 0
        self._played = 0
        self._known: tuple[Progress | None, Knowledge] = (None, Knowledge())
        self._forget()

    def _forget(self) -> None:
        """Be as before any training."""
        self._progress: Progress | None = None
        self._episode = History()
        self._steps = 0
        self.units_due = 0.0
        self._residuals: list[float] = []
        self._returns: list[float] = []
        self._live: Episode | None = None
        self._player: Player | None = None
        self._missed: list[tuple[Observation, Info]] = []
        self._awaits_report = False
        self._begin_timeline()

    # What is shown.

    @property
    def frame(self) -> Frame:
        return self.timeline.current

    @property
    def rewound(self) -> bool:
        return self.timeline.behind > 0

    @property
    def progress(self) -> Progress | None:
        return self.frame.progress

    @property
    def agent(self) -> Agent | None:
        if self.progress is None:
            return None
        return self.progress.agent

    @property
    def knowledge(self) -> Knowledge:
        """It is worked out only for a report that somebody looks at."""
        progress = self.progress
        if progress is not self._known[0]:
            self._known = (progress, Knowledge() if progress is None else knowledge_of(progress))
        return self._known[1]

    @property
    def episode(self) -> History:
        return self.frame.episode if self.rewound else self._episode

    @property
    def version(self) -> int:
        return self.frame.version

    @property
    def training(self) -> bool:
        return self.frame.training

    @property
    def residuals(self) -> list[float]:
        return self._residuals[: self.frame.residuals]

    @property
    def returns(self) -> list[float]:
        """Of the episodes that it has played since training."""
        return self._returns[: self.frame.returns]

    @property
    def is_playing(self) -> bool:
        """Whether it has begun an episode of its own."""
        return self._live is not None

    @property
    def is_unhurried(self) -> bool:
        return self._host.patience is None

    @property
    def turns(self) -> Turns:
        return self._host.turns

    @property
    def learns_from_samples(self) -> bool:
        """Whether it must, or has been seen to."""
        return self.entry.samples_only or (self.entry.learns and self._steps > 0)

    def edit(self, change: Change, resume: Resume | None = None) -> None:
        self._host.edit(change, resume)

    def say(self, words: str) -> None:
        self._host.say(words)

    # Training.

    def train(self) -> None:
        """Start training afresh, in the background."""
        self.stop()
        env = self.env
        training = self.entry.training
        self.feed = Feed(lambda on_step: training(env, on_step))
        self.feed.settings = self.settings
        self.busy = True
        self.phase = 1.0
        self._forget()

    def stop(self) -> None:
        if self.feed is not None:
            self.feed.stop()
        self.feed = None
        self.busy = False

    def tune(self, settings: Mapping[str, float]) -> None:
        self.settings = settings
        if self.feed is not None:
            self.feed.settings = settings

    def learn(self, units: float, patience: float | None) -> None:
        """Let training go on by some units, waiting at most `patience` seconds for it."""
        feed = self.feed
        assert feed is not None
        feed.allow(units)
        self.busy = not feed.wait(patience)
        finished = feed.done  # Read first, so that no event can come after it.
        self.in_force = feed.in_force or self.in_force
        self.takes_actions |= feed.takes_actions
        for later in reversed(range(len(feed.events))):
            self._take(feed.events.popleft(), is_kept=later < _FRAMES_AT_ONCE)
        if finished:
            if self._progress is None:
                raise InputError(f"{self.entry.name} gave no agent.")
            self.stop()
            self._awaits_report = False
            self._mark(amends=True)

    def adopt(self, progress: Progress) -> None:
        """Act by a newer agent from now on."""
        self._progress = progress
        self._player = None
        if self.feed is not None:
            self._steps = max(self._steps, progress.agent.env_steps)
        if progress.residual is not None:
            self._residuals.append(progress.residual)
        self._mark(amends=self._awaits_report)
        self._awaits_report = False

    def _take(self, event: Step | Leap | Progress, is_kept: bool) -> None:
        if isinstance(event, Progress):
            self.adopt(event)
            return
        if isinstance(event, Leap):
            self._record(Step(event.observation))
            self._episode.length = event.length
            self._episode.total = event.total
            self._steps += event.steps
        else:
            self._record(event)
            self._steps += event.action is not None
        if is_kept:
            self._mark()
        self._awaits_report = is_kept  # A step and the report of what it taught are one frame.

    # Edits.

    def start_with(self, progress: Progress, seed: int, options: ResetOptions) -> None:
        """Play by this agent, with nothing before it to go back to."""
        self._progress = progress
        self._residuals = list(self._residuals)
        self._returns = []
        self._begin_episode(seed, options)
        self._begin_timeline()

    def set_aside(self) -> "Lane":
        """A lane that takes over this one's trainer, at rest, and all that it has now."""
        self._begin_timeline()
        earlier = copy.copy(self)
        if self.feed is not None:
            self.feed.hold()
        self.feed = None
        return earlier

    def become(self, earlier: "Lane") -> None:
        """Carry on from a lane that was set aside."""
        self.stop()
        vars(self).update(vars(earlier), _version=self._version + 1, settings=self.settings)
        self.tune(self.settings)
        self.phase = 1.0
        self._begin_timeline()

    # Playing.

    def reset(self, seed: int, number: int) -> None:
        """Begin the episode of this `number`, in which the agent starts with no memory."""
        self._played = number
        self._begin_episode(seed, None)
        self._mark()

    def _begin_episode(self, seed: int, options: ResetOptions) -> None:
        limit = wrappers.time_limit(self.env) or wrappers.DEFAULT_LIMIT
        self._live = Episode(self.env, limit, seed=seed, options=options)
        self._player = None
        self._missed = []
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
            self._returns.append(live.total)
        self._mark()

    def replace_observation(self, observation: Observation) -> None:
        assert self._live is not None
        self.timeline.behind = 0
        self._live.observation = observation
        self._episode.steps[-1] = self._episode.steps[-1]._replace(observation=observation, decision=None)
        self._mark(amends=True)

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
            self._episode = History()
        else:
            self._episode.length += 1
        self._episode.steps.append(step._replace(observation=kept(step.observation)))
        self._episode.total += step.reward
        self._version += 1

    def _begin_timeline(self) -> None:
        self.timeline = Timeline(self.room)
        self._mark()

    def _mark(self, amends: bool = False) -> None:
        """Put the lane as it is now on its timeline."""
        frame = Frame(
            beat=self._host.beat,
            version=self._version,
            progress=self._progress,
            episode=self._episode.copy(),
            training=self.feed is not None,
            steps=self._steps,
            played=self._played,
            residuals=len(self._residuals),
            returns=len(self._returns),
        )
        self.timeline.add(frame, amends)
