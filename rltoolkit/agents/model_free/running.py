"""Running a learner in an environment: compiled where that is one of our finite worlds, and else step by step."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Generic, Protocol, TypeVar

import numpy as np

from rltoolkit.agents.model_free.watched import WatchedRun
from rltoolkit.agents.tabular.tables import Table
from rltoolkit.core.arrays import Action, Observation
from rltoolkit.core.compiled import kernel_for
from rltoolkit.envs import capabilities
from rltoolkit.envs.playing.episodes import Info, until_cap
from rltoolkit.envs.playing.live import LiveEnv
from rltoolkit.envs.spaces.layout import Layout
from rltoolkit.envs.spaces.masks import SeenMasks
from rltoolkit.learning.model_free import loop
from rltoolkit.learning.model_free.updates import Updates
from rltoolkit.learning.model_free.witnesses import Journal
from rltoolkit.mdp.sampling import Sampler

Rule = TypeVar("Rule", bound=loop.Learner)

# How many times a run reports its progress. A large table, which each report copies, is reported less often.
_REPORTS = 100
_FEWEST_REPORTS = 4
# A report may copy this many entries for each step since the last: compiled, in Python, and while somebody watches.
_COMPILED_ENTRIES_PER_STEP = 1
_STEPPED_ENTRIES_PER_STEP = 50
_WATCHED_ENTRIES_PER_STEP = 500


class Rows(Protocol):
    """Numbers the observations and actions of an environment, as a `Table` does."""

    @property
    def env(self) -> LiveEnv: ...
    @property
    def shape(self) -> tuple[int, int]: ...
    @property
    def moves(self) -> list[Action]: ...
    @property
    def masks(self) -> SeenMasks: ...
    def row(self, observation: Observation, info: Info) -> int: ...


@dataclass
class Run(Generic[Rule]):
    """Iterating over it trains the learner, and yields that whenever a report is due.

    Attributes:
        draws: The uniform numbers that the learner takes at each step.
        episodes: It stops after so many, if the steps last.
    """

    rows: Rows
    learner: Rule
    seed: int
    draws: int = 0
    episodes: int | None = None
    _journal: Journal | None = field(default=None, init=False)

    def updates(self) -> Updates | None:
        """The last update of each entry of its table, if it has one of states or cells and is being watched."""
        if self._journal is None:
            return None
        return self._journal.so_far()

    def __iter__(self) -> Iterator[Rule]:
        env = self.rows.env
        if env.on_step:
            return self._watched()
        rng = np.random.default_rng(self.seed)
        sampler = capabilities.sampler(env.env)
        if sampler is None:
            return self._stepped(rng)
        return self._compiled(sampler, rng)

    def _watched(self) -> Iterator[Rule]:
        env = self.rows.env
        assert env.cap is not None
        states, actions = self.rows.shape
        stride = max(1, states * actions // _WATCHED_ENTRIES_PER_STEP)
        width = loop.LOOP_DRAWS + self.draws
        has_fixed_rows = isinstance(self.rows, Table) and (
            self.rows.indexer.lattice is not None or Layout.of(env).is_finite
        )
        if env.steering is not None and has_fixed_rows:
            self._journal = Journal(self.learner, self.rows.shape)
        episodes = self.episodes or env.cap
        return iter(WatchedRun(self.rows, self.learner, self.seed, width, episodes, stride, self._journal))

    def _compiled(self, sampler: Sampler, rng: np.random.Generator) -> Iterator[Rule]:
        env = self.rows.env
        assert env.cap is not None
        run = kernel_for(type(self.learner), loop.run)
        world = sampler, len(self.rows.moves), env.limit, env.cap
        masks = self.rows.masks.restricting
        stride = self._steps_between_reports(_COMPILED_ENTRIES_PER_STEP)
        width = loop.LOOP_DRAWS + self.draws
        log = np.empty((loop.CHUNK // width + 1, 2))
        episode = (*loop.Episode(),)
        episodes_left = self.episodes or env.cap
        while env.steps < env.cap and episodes_left:
            count = min(len(log), stride - env.steps % stride, env.cap - env.steps)
            uniforms = rng.random((count, width))
            episode, steps, ended = run(self.learner, masks, world, episode, env.steps, uniforms, log[:episodes_left])
            env.add_steps(steps, log[:ended])
            episodes_left -= ended
            if env.steps % stride == 0 or env.steps == env.cap or not episodes_left:
                yield self.learner

    def _stepped(self, rng: np.random.Generator) -> Iterator[Rule]:
        rows = self.rows
        env = rows.env
        begin = kernel_for(type(self.learner), loop.begin)
        advance = kernel_for(type(self.learner), loop.advance)
        stride = self._steps_between_reports(_STEPPED_ENTRIES_PER_STEP)
        width = loop.LOOP_DRAWS + self.draws
        uniforms = rng.random(width)
        for number, episode in enumerate(until_cap(env), 1):
            state = rows.row(episode.observation, episode.info)
            action = begin(self.learner, rows.masks.restricting, state, env.steps, uniforms)
            while not episode.over:
                time = env.steps
                age = episode.length
                step = episode.step(rows.moves[action])
                next_state = rows.row(episode.observation, episode.info)
                outcome = state, action, step.reward, next_state, step.terminated, episode.over
                action = advance(self.learner, rows.masks.restricting, outcome, time, age, uniforms)
                state = next_state
                rng.random(out=uniforms)
                if env.steps % stride == 0 or env.steps == env.cap:
                    yield self.learner
            if number == self.episodes:
                yield self.learner
                return

    def _steps_between_reports(self, entries_per_step: int) -> int:
        env = self.rows.env
        assert env.cap is not None
        states, actions = self.rows.shape
        return max(1, env.cap // _REPORTS, min(states * actions // entries_per_step, env.cap // _FEWEST_REPORTS))


def longest_episode(env: LiveEnv) -> int:
    assert env.cap is not None
    return min(env.limit, env.cap)
