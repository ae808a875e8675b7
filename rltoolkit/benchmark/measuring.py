"""Training one agent, and scoring it as it learns, without counting the time that scoring takes."""

import contextlib
import time
from collections.abc import Iterator
from typing import NamedTuple

from numba.core import event

from rltoolkit.agents import catalog, evaluation, exact_returns
from rltoolkit.agents.trained.base import Agent, Progress
from rltoolkit.agents.training import train_steps
from rltoolkit.benchmark.jobs import Job
from rltoolkit.benchmark.results import Record
from rltoolkit.core.errors import InputError
from rltoolkit.envs import capabilities, conversion, wrappers
from rltoolkit.envs.playing.live import LiveEnv
from rltoolkit.envs.playing.steering import Step
from rltoolkit.envs.wrappers import Env
from rltoolkit.mdp.model import MDP

# An exact return takes a pass over the model for each step of an episode. Past this much work it is left blank.
_EXACT_WORK = 20_000_000_000
# A curve has dozens of points, so each gets a smaller allowance.
_EXACT_WORK_PER_POINT = _EXACT_WORK // 100
# Points of a curve are 30% apart, to suit a log scale, but never more than a 25th of the budget.
_POINT_GROWTH = 0.3
_POINTS_PER_BUDGET = 25


class _Point(NamedTuple):
    steps: int
    seconds: float
    score: float


def measure(job: Job, kind: catalog.Kind, env: Env, test_env: Env) -> Record:
    """Train in `env`, and score in `test_env`."""
    scorer = _Scorer(job, test_env)
    curve = []
    due = 1.0
    for progress, seconds in _timed(train_steps(kind, env, steps=job.steps, seed=job.seed, **job.agent.options)):
        steps = progress.agent.env_steps
        if due <= steps < job.steps:
            curve.append(_Point(steps, seconds, scorer.quick(progress.agent)))
            due = steps + min(_POINT_GROWTH * steps, job.steps / _POINTS_PER_BUDGET)
    agent = progress.agent
    sampled = scorer.sampled(agent, job.episodes)
    exact = scorer.exact(agent)
    curve = [point for point in curve if point.steps < agent.env_steps]
    score = sampled if exact is None else exact
    curve.append(_Point(agent.env_steps, seconds, score))
    reached = _first_to_reach(job.threshold, curve)
    return {
        "env_steps": agent.env_steps,
        "simulator_steps": agent.simulator_steps,
        "train_seconds": seconds,
        "mean_return": sampled,
        "exact_return": exact,
        "optimal_return": scorer.optimum(),
        "steps_to_threshold": reached and reached.steps,
        "seconds_to_threshold": reached and reached.seconds,
        "time_limit": scorer.limit,
        "method": agent.method,
        "curve": [list(point) for point in curve],
    }


def _first_to_reach(threshold: float | None, curve: list[_Point]) -> _Point | None:
    if threshold is None:
        return None
    return next((point for point in curve if point.score >= threshold), None)


class _Scorer:
    """Scores agents in an environment of its own, on episodes that depend only on the run's seed."""

    def __init__(self, job: Job, env: Env) -> None:
        self.job = job
        self.env = env
        self.limit = wrappers.time_limit(env) or wrappers.DEFAULT_LIMIT
        self.mdp = _exact_model(env, self.limit)
        self._age = 0
        self._in_doubt = self.mdp is not None and not capabilities.is_trusted(env)
        if self._in_doubt:
            self.env = LiveEnv(env, None, None, self._watch)

    def _watch(self, step: Step) -> None:
        """An environment that cuts episodes short by its own rule has no return that its table can give."""
        self._age += 1
        if step.action is None:
            self._age = 0
        if step.truncated and self._age < self.limit:
            self.mdp = None

    def sampled(self, agent: Agent, episodes: int) -> float:
        return evaluation.evaluate(agent, self.env, episodes, self.job.seed).mean

    def exact(self, agent: Agent) -> float | None:
        if self.mdp is None:
            return None
        return exact_returns.exact_return(agent, self.env, self.mdp, self.limit)

    def optimum(self) -> float | None:
        if self.mdp is None:
            return None
        return exact_returns.optimal_return(self.mdp, self.limit)

    def quick(self, agent: Agent) -> float:
        """A score for a point of the curve: exact where that is cheap and the table is beyond doubt."""
        if self.mdp is not None and not self._in_doubt and self.mdp.rows.work * self.limit <= _EXACT_WORK_PER_POINT:
            exact = self.exact(agent)
            if exact is not None:
                return exact
        return self.sampled(agent, self.job.curve_episodes)


def _exact_model(env: Env, limit: int) -> MDP | None:
    """The environment's table, if that gives exact returns in reasonable time."""
    if conversion.has_table(env):
        with contextlib.suppress(InputError):
            mdp = conversion.to_mdp(env)
            if conversion.is_exact(env, mdp) and mdp.rows.work * min(limit, mdp.n_states) <= _EXACT_WORK:
                return mdp
    return None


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
