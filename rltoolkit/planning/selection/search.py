"""Choosing among plans. Each is judged by episodes in a simulator, never by its own values."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import TypeAlias

from rltoolkit.core.arrays import Floats
from rltoolkit.core.errors import ConvergenceWarning
from rltoolkit.planning.selection import survival
from rltoolkit.planning.selection.task import Task
from rltoolkit.planning.working import Attempt, Iterate
from rltoolkit.simulation.rollouts import Rollout, Trial
from rltoolkit.simulation.simulator import Policy

# Scores closer than this share of their size count as a tie, which the simpler plan wins.
_TIE = 0.003
# What an onlooker hears meanwhile.
JUDGING_IT = "Trying it in the simulator"


@dataclass(frozen=True)
class Plan:
    """A policy with any value function that it steers by. Its episodes are run only as far as a question needs.

    Attributes:
        method: Every choice that was made for it, in words.
        episodes: How many episodes judge it.
        shaped: Whether it was planned on a shaped reward. It is judged on the true one in any case.
        may_drift: Whether its values are too rough to show a slow drift, so that its episodes must.
        iterate: The last step of the algorithm that made it, for show.
    """

    task: Task
    policy: Policy
    value: Callable[[Floats], Floats] | None
    method: str
    episodes: int
    shaped: bool
    may_drift: bool
    iterate: Iterate | None = None

    @cached_property
    def solves(self) -> bool:
        """Whether the task is to survive and it does, so that no plan could do better."""
        return self.task.is_survival and survival.survives(self.task, self._rollout, self.shaped, self.may_drift)

    @property
    def looks_promising(self) -> bool:
        return survival.looks_promising(self.task, self._rollout)

    @cached_property
    def trial(self) -> Trial:
        return self.until(self.time_limit)

    def until(self, steps: int) -> Trial:
        return self._rollout.until(steps)

    @property
    def time_limit(self) -> int:
        return self._rollout.time_limit

    def clearly_beats(self, other: "Plan") -> bool:
        return self.trial.score > other.trial.score + _TIE * abs(other.trial.score)

    @cached_property
    def _rollout(self) -> Rollout:
        return Rollout(self.task.arena, self.policy, self.episodes, self.task.seed)


# The plans to try, cheapest first. It is given the list of those tried so far, which grows as it goes.
Candidates: TypeAlias = Callable[[list[Plan]], Iterator[Plan]]


def improvements(candidates: Candidates) -> Iterator[Plan]:
    """Each plan that beats all before it, until one solves the task."""
    tried: list[Plan] = []
    for plan in candidates(tried):
        plan.task.onlooker.hear(JUDGING_IT)
        tried.append(plan)
        is_best = best_of(tried) is plan
        plan.task.onlooker.note(Attempt(plan.method, None if plan.solves else plan.trial.score, is_best))
        if is_best:
            yield plan
        if plan.solves:
            return


def winner(candidates: Candidates) -> Plan:
    """The last of the `improvements`, found sooner: no plan needs a score if one of them solves the task."""
    tried: list[Plan] = []
    for plan in candidates(tried):
        if plan.solves:
            return plan
        tried.append(plan)
    return best_of(tried)


def luckiest(plans: Iterable[Plan]) -> Plan:
    """The best of some quick tries at survival. Trying again costs less than running out a doubtful one's episodes."""
    doubtful = []
    for plan in plans:
        if plan.looks_promising and plan.solves:
            return plan
        doubtful.append(plan)
    return winner(lambda _: iter(doubtful))


def best_of(plans: list[Plan]) -> Plan:
    return reduce(_better, plans)


def _better(earlier: Plan, later: Plan) -> Plan:
    """A plan on a shaped reward wins only by doing clearly better than one on the true reward."""
    if later.solves:
        later_wins = True
    elif later.shaped == earlier.shaped:
        later_wins = later.trial.score > earlier.trial.score
    elif later.shaped:
        later_wins = later.clearly_beats(earlier)
    else:
        later_wins = not earlier.clearly_beats(later)
    return later if later_wins else earlier


def describe(task: Task, reward: str, choices: list[str], samples: int) -> str:
    """A plan's `method`: its reward, the planner's own choices, and those that every planner makes."""
    words = [reward, *choices]
    if samples > 1:
        words.append(f"{samples} samples")
    if task.actions.ndim > 1:
        words.append(f"{len(task.actions)} actions")
    return ", ".join(words)


def warn_if_no_better(plan: Plan) -> None:
    random = plan.task.random
    if plan.solves or plan.trial.unbeatable or plan.trial.score > random.score:
        return
    warnings.warn(
        f"In the simulator, the plan scores {plan.trial.score:.4g}, which is no better than random play "
        f"({random.score:.4g}). Try other settings, or another agent.",
        ConvergenceWarning,
        stacklevel=2,
    )
