"""Training one agent, and scoring it as it learns, without counting the time that scoring takes."""

import time
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from numba.core import event

from rltoolkit.agents import catalog
from rltoolkit.agents.trained.base import Progress
from rltoolkit.agents.training import train_steps
from rltoolkit.benchmark.jobs import Job
from rltoolkit.benchmark.results import Record
from rltoolkit.benchmark.scoring import Scorer
from rltoolkit.envs.wrappers import Env

# Points of a curve are 30% apart, to suit a log scale, but never more than a 25th of the budget.
_POINT_GROWTH = 0.3
_POINTS_PER_BUDGET = 25


class _Point(NamedTuple):
    steps: int
    seconds: float
    score: float


class Training(NamedTuple):
    """Its last report, the seconds that it took, and its curve short of the end."""

    last: Progress
    seconds: float
    curve: list[_Point]


def train(job: Job, kind: catalog.Kind, env: Env, scorer: Scorer) -> Training:
    curve = []
    due = 1.0
    reports = train_steps(kind, env, steps=job.steps, seed=job.seed, **job.agent.options)
    with event.install_listener("numba:compiler_lock", event.TimingListener()) as compiling:
        for progress, seconds in _timed(reports, compiling):
            steps = progress.agent.env_steps
            if due <= steps < job.steps:
                curve.append(_Point(steps, seconds, scorer.quick(progress.agent, job.curve_episodes, job.seed)))
                due = steps + min(_POINT_GROWTH * steps, job.steps / _POINTS_PER_BUDGET)
    last = replace(progress, agent=replace(progress.agent, finished=True))
    return Training(last, seconds, [point for point in curve if point.steps < steps])


def measurements(job: Job, training: Training, scorer: Scorer) -> Record:
    agent = training.last.agent
    sampled, exact = scorer.final(agent, job.episodes, job.seed, job.wants_sample)
    end = (agent.env_steps, training.seconds, sampled if exact is None else exact)
    return {
        "env_steps": agent.env_steps,
        "simulator_steps": agent.simulator_steps,
        "train_seconds": training.seconds,
        "train_episodes": training.last.episode_count,
        "train_return": training.last.total_return,
        "mean_return": sampled,
        "exact_return": exact,
        "time_limit": scorer.limit,
        "method": agent.method,
        "curve": [list(point) for point in (*training.curve, end)],
    }


def _timed(reports: Iterator[Progress], compiling: event.TimingListener) -> Iterator[tuple[Progress, float]]:
    """Each report, with the seconds spent inside the trainer so far, less those spent compiling."""

    def clock() -> float:
        return time.perf_counter() - (float(compiling.duration) if compiling.done else 0.0)

    seconds = 0.0
    start = clock()
    for progress in reports:
        seconds += clock() - start
        yield progress, seconds
        start = clock()
