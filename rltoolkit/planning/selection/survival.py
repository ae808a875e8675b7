"""Whether a policy survives: not just in these episodes, but with enough to spare for rarer ones."""

import numpy as np

from rltoolkit.core.arrays import Floats
from rltoolkit.planning.selection.task import Task
from rltoolkit.simulation.rollouts import Rollout, Trial

# The episodes are looked at after these shares of the time limit, so that a clear case need not be run out.
_EARLY = 0.3
_CHECKPOINTS = (0.1, _EARLY, 0.6, 1.0)
# How much further episodes go in their second half than in their first: 1 in a steady state, and 2 in a steady drift.
_STEADY = 1.0
_SETTLED = 1.2
_DRIFTING = 1.5
_ACCELERATING = 2.0
# Fewer steps than this show nothing but the first response.
_LEAST_STEPS_TO_SETTLE = 100
# A drifting policy is safe if it lasts this many times the time limit.
_OVERTIME = 2


def survives(task: Task, rollout: Rollout, shaped: bool, may_drift: bool) -> bool:
    """`shaped` and `may_drift` are as for a `Plan`."""
    # Without noise, episodes that have settled stay so. A learned model's noise is mostly its error, which tells
    # nothing more about a plan that pulls toward the start.
    settling_suffices = shaped if task.is_learned else task.samples(None) == 1
    for share in _CHECKPOINTS:
        steps = max(round(share * rollout.time_limit), 1)
        trial = rollout.until(steps)
        if not trial.unbeatable:
            return False
        # The least error in a learned model would turn a slack hold on the state into a real drift.
        if task.is_learned and may_drift and _is_slack(task, trial):
            return False
        if settling_suffices and steps >= _LEAST_STEPS_TO_SETTLE and _has_settled(task, trial):
            return True
    if not may_drift:
        return True
    if not task.is_learned:
        return not (_spreads(task, trial, _DRIFTING) and rollout.until(_OVERTIME * steps).ended.any())
    # A model that has seen less than one whole episode is too rough to vouch for a plan that is not closing in.
    is_rough = len(task.typical_states) < steps
    return not _spreads(task, trial, _STEADY if is_rough else _DRIFTING)


def looks_promising(task: Task, rollout: Rollout) -> bool:
    """Whether the episodes neither fail nor gather speed early on. Those that gather speed may yet turn back."""
    trial = rollout.until(max(round(_EARLY * rollout.time_limit), 1))
    return trial.unbeatable and not _spreads(task, trial, _ACCELERATING)


def _has_settled(task: Task, trial: Trial) -> bool:
    return not (_spreads(task, trial, _SETTLED) or _is_slack(task, trial))


def _is_slack(task: Task, trial: Trial) -> bool:
    """Whether the episodes go further, on some axis, than random play does."""
    return bool((_reach(task, trial.visited) > _reach(task, task.random.visited)).any())


def _spreads(task: Task, trial: Trial, factor: float) -> bool:
    """Whether episodes, none of which ended, go `factor` times as far in their second half as in their first."""
    first, second = np.array_split(trial.visited, 2)
    return bool((_reach(task, second) > factor * _reach(task, first)).any())


def _reach(task: Task, states: Floats) -> Floats:
    """The furthest from the start that some (n, d) states lie, on each axis."""
    columns = np.ascontiguousarray(states.T)  # The maximum is far quicker along rows.
    return np.asarray(np.abs(columns - task.start[:, None]).max(axis=1))
