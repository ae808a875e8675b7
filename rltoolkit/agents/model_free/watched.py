"""Running a learner while somebody watches and steers.

This is `loop.run` a step at a time, with the same random numbers for the same things. So the learner ends as it would
have unwatched, and in a sampled world the compiled loop can take over any stretch that is not to be shown.
"""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Generic, NamedTuple, TypeVar

import numpy as np

from rltoolkit.agents.model_free import tuning
from rltoolkit.core.arrays import Action, Floats
from rltoolkit.core.compiled import kernel_for, uncompiled
from rltoolkit.envs import capabilities
from rltoolkit.envs.playing.episodes import Episode
from rltoolkit.envs.playing.steering import Leap, Steering, Step
from rltoolkit.learning.model_free import loop
from rltoolkit.learning.model_free.sarsa_lambda import SarsaLambda
from rltoolkit.learning.model_free.temporal_difference import Sarsa
from rltoolkit.learning.model_free.witnesses import Journal
from rltoolkit.mdp import sampling

if TYPE_CHECKING:
    from rltoolkit.agents.model_free.running import Rows

Rule = TypeVar("Rule", bound=loop.Learner)

# The rules whose target holds the action that is played next.
_NEED_NEXT_ACTION = (Sarsa, SarsaLambda)


class Outcome(NamedTuple):
    """What came of an action. An episode that has `ended` has terminated, or has reached its time limit."""

    next_state: int
    reward: float
    terminated: bool
    ended: bool


class Lesson(NamedTuple):
    """A step that is yet to be learned from: the last four arguments of `loop.advance`."""

    outcome: tuple[int, int, float, int, bool, bool]
    time: int
    age: int
    uniforms: Floats


class _Stepped:
    """Any environment, by its own `reset` and `step`."""

    def __init__(self, rows: "Rows") -> None:
        self._rows = rows

    def reset(self, uniforms: Floats) -> int:
        self._episode = Episode(self._rows.env)
        return self._rows.row(self._episode.observation, self._episode.info)

    def step(self, now: loop.Episode, uniforms: Floats) -> Outcome:
        episode = self._episode
        step = episode.step(self._rows.moves[now.action])
        return Outcome(self._rows.row(episode.observation, episode.info), step.reward, step.terminated, episode.over)


class _Sampled:
    """One of our finite worlds, drawn from as the compiled loop does. Its `state` is kept up, for its picture."""

    def __init__(self, rows: "Rows", sampler: sampling.Sampler, steering: Steering) -> None:
        self._env = rows.env
        self._n_actions = len(rows.moves)
        self._sampler = sampler
        self._steering = steering

    def reset(self, uniforms: Floats) -> int:
        self._steering.before_reset()
        state = int(uncompiled(sampling.draw_start)(self._sampler, uniforms[loop.FOR_START]))
        self._show(Step(state))
        return state

    def step(self, now: loop.Episode, uniforms: Floats) -> Outcome:
        env = self._env
        row = sampling.played_row(self._sampler, self._n_actions, now.state, now.action)
        state, reward, terminated = uncompiled(sampling.draw_step)(self._sampler, row, uniforms[loop.FOR_OUTCOME])
        truncated = now.age + 1 == env.limit
        outcome = Outcome(int(state), float(reward), bool(terminated), bool(terminated) or truncated)
        log = [(env.steps + 1, now.total + reward)] if outcome.ended else []
        env.add_steps(1, np.array(log, float).reshape(-1, 2))
        self._show(Step(outcome.next_state, now.action, outcome.reward, outcome.terminated, truncated))
        return outcome

    def run(
        self, learner: loop.Learner, masks: loop.Mask, now: loop.Episode, uniforms: Floats, episodes: int
    ) -> tuple[loop.Episode, int]:
        """Learn unseen, for at most so many `episodes`. Returns the episode in progress, and how many ended."""
        env = self._env
        assert env.cap is not None
        world = self._sampler, self._n_actions, env.limit, env.cap
        log = np.empty((min(len(uniforms), episodes), 2))
        run = kernel_for(type(learner), loop.run)
        episode, steps, ended = run(learner, masks, world, (*now,), env.steps, uniforms, log)
        now = loop.Episode(*episode)
        env.add_steps(steps, log[:ended])
        self._place(now.state)
        self._steering.leapt(Leap(steps, now.state, now.age, now.total))
        return now, ended

    def _show(self, step: Step) -> None:
        self._place(step.observation)
        self._steering(step)

    def _place(self, state: int) -> None:
        vars(self._env.unwrapped)["state"] = state


class WatchedRun(Generic[Rule]):
    """Iterating over it trains the learner, and yields that whenever the watcher wants a report.

    Args:
        width: The uniform numbers that a step takes.
        episodes: It stops after so many, if the steps last.
        stride: The steps between reports, for a watcher that leaves that to the learner.
        journal: Where its updates are written down, if they are.
    """

    def __init__(
        self, rows: "Rows", learner: Rule, seed: int, width: int, episodes: int, stride: int, journal: Journal | None
    ) -> None:
        env = rows.env
        assert env.cap is not None and env.on_step is not None
        self._rows = rows
        self._cap = env.cap
        self._steering = env.steering or Steering(env.on_step)
        self._rng = np.random.default_rng(seed)
        self._width = width
        self._stride = stride
        self._episodes_left = episodes
        self._own = learner
        self._learner = learner
        self._settings: Mapping[str, float] = {}
        self._journal = journal
        self._running = self._witnessed(learner)
        self._begin = kernel_for(type(learner), loop.begin)
        self._advance = kernel_for(type(self._running), loop.advance)
        self._now = loop.Episode()
        self._put_off: Lesson | None = None
        sampler = capabilities.sampler(env.env)
        self._world = _Stepped(rows) if sampler is None else _Sampled(rows, sampler, self._steering)

    def __iter__(self) -> Iterator[Rule]:
        env = self._rows.env
        steering = self._steering
        steering.takes_actions = True
        steering.in_force = tuning.in_force(self._learner, env.steps)
        while not self._is_finished:
            if self._now.age:
                steering.before_step()
            if isinstance(self._world, _Sampled) and steering.unseen_steps():
                self._leap(self._world)
            else:
                self._step()
            if self._is_finished or steering.wants_report(env.steps % self._stride == 0):
                steering.in_force = tuning.in_force(self._learner, env.steps)
                yield self._learner

    @property
    def _is_finished(self) -> bool:
        return self._rows.env.steps == self._cap or not self._episodes_left

    def _leap(self, world: _Sampled) -> None:
        self._retune()
        self._catch_up(None)
        steps_left = self._cap - self._rows.env.steps
        count = int(min(self._steering.unseen_steps(), steps_left, loop.CHUNK // self._width))
        uniforms = self._rng.random((count, self._width))
        self._now, ended = world.run(
            self._running, self._rows.masks.restricting, self._now, uniforms, self._episodes_left
        )
        self._episodes_left -= ended

    def _step(self) -> None:
        time = self._rows.env.steps
        uniforms = self._rng.random(self._width)
        if self._now.age == 0:
            self._start_episode(time, uniforms)
        self._retune()
        self._catch_up(self._steering.take_action())
        now = self._now
        next_state, reward, terminated, ended = self._world.step(now, uniforms)
        over = ended or time + 1 == self._cap
        lesson = Lesson((now.state, now.action, reward, next_state, terminated, over), time, now.age, uniforms)
        next_action = now.action
        if self._steering.by_hand and not over and isinstance(self._learner, _NEED_NEXT_ACTION):
            self._put_off = lesson  # The person has yet to choose that action.
        else:
            next_action = self._learn(lesson)
        self._now = loop.Episode(next_state, next_action, 0 if ended else now.age + 1, now.total + reward)
        self._episodes_left -= ended

    def _start_episode(self, time: int, uniforms: Floats) -> None:
        state = self._world.reset(uniforms)
        self._steering.before_step()
        self._retune()
        action = self._begin(self._learner, self._rows.masks.restricting, state, time, uniforms)
        self._now = loop.Episode(state, action)

    def _catch_up(self, persons: Action | None) -> None:
        """Settle the next action, which may be a person's, and learn from any step that was waiting for it."""
        action = None
        if persons is not None:
            distances = [np.abs(np.subtract(move, persons)).sum() for move in self._rows.moves]
            action = int(np.argmin(distances))
        if self._put_off is not None:
            action = self._learn(self._put_off, action)
            self._put_off = None
        if action is not None:
            self._now = self._now._replace(action=action)

    def _learn(self, lesson: Lesson, next_action: int | None = None) -> int:
        """Every step that is seen is learned from here. Returns the next action: the learner's, if none is given."""
        masks = self._rows.masks.restricting
        if next_action is None:
            return self._advance(self._running, masks, *lesson)
        kernel_for(type(self._running), loop.follow)(self._running, masks, *lesson, next_action)
        return next_action

    def _retune(self) -> None:
        settings = self._steering.settings
        if settings is not self._settings:
            self._settings = settings
            self._learner = tuning.tuned(self._own, settings)
            self._running = self._witnessed(self._learner)

    def _witnessed(self, learner: Rule) -> loop.Learner:
        if self._journal is None:
            return learner
        return self._journal.around(learner)
