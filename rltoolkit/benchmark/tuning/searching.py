"""The search: propose trials as soon as may be, and run them on a benchmark's workers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from rltoolkit.benchmark.jobs import Job
from rltoolkit.benchmark.reuse import fingerprints
from rltoolkit.benchmark.session import Session
from rltoolkit.benchmark.tuning.space import Space, nested
from rltoolkit.benchmark.tuning.trials import RUNS, Ledger, Point, Trial


@dataclass(frozen=True)
class Problem:
    """`job` is a run with the fixed options alone. Trial 0 is of those, unless the agent lacks defaults."""

    job: Job
    space: Space
    seeds: Sequence[int]
    sampler_seed: int
    has_defaults: bool

    def params(self, point: Point | None) -> dict[str, object]:
        """The options that a trial sets."""
        if point is None:
            return {}
        from rltoolkit.benchmark.tuning.proposing import params_at

        return params_at(self.space, point)

    def runs(self, point: Point | None, seeds: Sequence[int], label: str) -> list[Job]:
        options = nested(self.params(point), self.job.agent.options)
        agent = replace(self.job.agent, options=options, label=label)
        varied = replace(self.job, agent=agent, variation=fingerprints.digest(self.params(point)))
        return [replace(varied, seed=seed) for seed in seeds]


class Search:
    def __init__(self, problem: Problem, ledger: Ledger, session: Session) -> None:
        self._problem = problem
        self._ledger = ledger
        self._session = session
        self._under_way: dict[int, tuple[Point | None, list[Job]]] = {}

    def until(self, total: int) -> Iterator[Trial]:
        """Each new trial as it ends, until there are `total` or the space is used up."""
        first = int(self._problem.has_defaults)
        if first:
            self._start(0, None)
        # Only now, so that the workers start up while Optuna does.
        from rltoolkit.benchmark.tuning.proposing import Proposer

        proposer = Proposer(self._problem.space, self._problem.sampler_seed)
        for number in range(first, total):
            while not proposer.is_ready(number, self._ledger.trials):
                yield self._next_to_end()
            point = proposer.propose(number, self._ledger.trials, self._problem.has_defaults)
            if point is None:
                break
            self._start(number, point)
        while self._under_way:
            yield self._next_to_end()

    def _start(self, number: int, point: Point | None) -> None:
        if number not in self._ledger.trials:
            runs = self._problem.runs(point, self._problem.seeds, f"trial {number}")
            runs = [replace(run, shelf=RUNS, keeps_agent=False, wants_sample=False) for run in runs]
            self._session.start(runs)
            self._under_way[number] = point, runs

    def _next_to_end(self) -> Trial:
        records = self._session.records
        while True:
            for number, (point, runs) in self._under_way.items():
                if all(run.key in records for run in runs):
                    del self._under_way[number]
                    self._ledger.add(Trial.of(number, point, [records[run.key] for run in runs]))
                    return self._ledger.trials[number]
            next(self._session.finishing())
