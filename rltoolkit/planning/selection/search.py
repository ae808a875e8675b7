"""Choosing among plans. Each is judged by episodes in a simulator, never by its own values."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, TypeAlias

import numpy as np

from rltoolkit.core import checks
from rltoolkit.core.arrays import Array, Floats
from rltoolkit.core.errors import ConvergenceWarning, InputError
from rltoolkit.simulation import rollouts
from rltoolkit.simulation.rollouts import Trial
from rltoolkit.simulation.simulator import Policy, Simulator, successors

Shaping: TypeAlias = bool | Literal["auto"]

# Scores closer than this share of their size count as a tie, which the simpler plan wins.
_TIE = 0.003
# Enough states to tell whether a simulator is noisy.
_PROBE_STATES = 32
# A drifting policy is safe if it lasts this many times the time limit.
_OVERTIME = 2


@dataclass(frozen=True)
class Plan:
    """A policy with the value function that it steers by, and how it did in the simulator.

    Attributes:
        method: Every choice that was made for it, in words.
        shaped: Whether it was planned on a shaped reward. It is judged on the true one in any case.
        fragile: Whether it survived its trial only because time ran out.
    """

    policy: Policy
    value: Callable[[Floats], Floats]
    method: str
    shaped: bool
    trial: Trial
    fragile: bool = False

    def clearly_beats(self, other: "Plan") -> bool:
        return self.trial.score > other.trial.score + _TIE * abs(other.trial.score)


@dataclass(frozen=True)
class Task:
    """What the candidates for one problem share.

    Attributes:
        model: Plans are made in it.
        arena: Plans are judged in it. It differs from `model` where that was learned.
        actions: The actions to plan over.
        experience: (n, d) states met in the real environment, if there are any.
        thorough: Whether the slowest candidates are worth trying. They are not for a plan that is soon replaced.
    """

    model: Simulator
    arena: Simulator
    actions: Array
    seed: int
    experience: Floats | None = None
    thorough: bool = True

    @cached_property
    def random(self) -> Trial:
        """Episodes of random play."""
        return rollouts.wander(self.arena, self.actions, self.seed)

    @cached_property
    def is_survival(self) -> bool:
        """Whether episodes end, and it pays to put that off."""
        return self.random.survival_pays

    @cached_property
    def home(self) -> Floats:
        return rollouts.home(self.model)

    @property
    def is_learned(self) -> bool:
        return self.experience is not None

    @property
    def typical_states(self) -> Floats:
        return self.random.visited if self.experience is None else self.experience

    @cached_property
    def box(self) -> tuple[Floats, Floats]:
        """The model's bounds, made finite."""
        return rollouts.box(self.model, self.typical_states)

    def samples(self, given: int | None) -> int:
        """The successors to average: as given, or else 1 for a deterministic model and 8 for a noisy one."""
        default = self._default_samples  # Probed in any case, so that giving the default changes no count of steps.
        return default if given is None else checks.whole("samples", given)

    @cached_property
    def _default_samples(self) -> int:
        probe = self.typical_states[:: 1 + len(self.typical_states) // _PROBE_STATES]
        next_states, _, _ = successors(self.model, probe, self.actions, None, np.random.default_rng(self.seed))
        return len(next_states)

    def trial(self, policy: Policy, episodes: int) -> Trial:
        return rollouts.run(self.arena, policy, episodes, self.seed)

    def only_just_survives(self, policy: Policy, trial: Trial) -> bool:
        """Whether a policy that never failed is drifting to an end, which a rare episode would reach in time."""
        if not (self.is_survival and trial.unbeatable):
            return False
        drifts = trial.drifts_from(self.home)
        if self.is_learned:
            # A slack hold on the state is enough: the least error in the model would turn it into a real drift.
            reach, random_reach = (np.abs(one.visited - self.home).max(axis=0) for one in (trial, self.random))
            return drifts or bool((reach > random_reach).any())
        if not drifts:
            return False
        steps, episodes = trial.rewards.shape
        return bool(rollouts.run(self.arena, policy, episodes, self.seed, _OVERTIME * steps).ended.any())

    def is_solved_by(self, plan: Plan) -> bool:
        """Whether no plan could do better."""
        return self.is_survival and plan.trial.unbeatable and not plan.fragile


class Contest:
    """Keeps the `best` plan so far. One on a shaped reward wins only by doing better than the true reward can."""

    def __init__(self, task: Task) -> None:
        self.task = task
        self.best: Plan | None = None

    def improvements(self, plans: Iterable[Plan]) -> Iterator[Plan]:
        """Each plan that beats all before it, until one solves the task."""
        for plan in plans:
            if self.best is None or self._prefers(plan, self.best):
                self.best = plan
                yield plan
            if self.task.is_solved_by(plan):
                return

    def _prefers(self, plan: Plan, best: Plan) -> bool:
        if self.task.is_solved_by(plan):
            return True
        if plan.shaped == best.shaped:
            return plan.trial.score > best.trial.score
        if plan.shaped:
            return plan.clearly_beats(best)
        return not best.clearly_beats(plan)


def check_shaping(shaping: object) -> None:
    if not isinstance(shaping, bool | np.bool_) and not (isinstance(shaping, str) and shaping == "auto"):
        raise InputError(f"shaping must be 'auto', True or False, not {shaping!r}.")


def describe(task: Task, reward: str, choices: list[str], samples: int) -> str:
    """A plan's `method`: its reward, the planner's own choices, and those that every planner makes."""
    words = [reward, *choices]
    if samples > 1:
        words.append(f"{samples} samples")
    if task.actions.ndim > 1:
        words.append(f"{len(task.actions)} actions")
    return ", ".join(words)


def warn_if_no_better(task: Task, plan: Plan) -> None:
    if plan.trial.score <= task.random.score and not plan.trial.unbeatable:
        warnings.warn(
            f"In the simulator, the plan scores {plan.trial.score:.4g}, which is no better than random play "
            f"({task.random.score:.4g}). Try other settings, or another agent.",
            ConvergenceWarning,
            stacklevel=2,
        )
