"""Whether a policy survives: not just in these episodes, but with enough to spare for rarer ones."""

import numpy as np

from rltoolkit.core.arrays import Floats
from rltoolkit.planning.selection.task import Task
from rltoolkit.simulation.rollouts import Rollout, Trial

# The episodes are looked at after these shares of the time limit, so that a clear case need not be run out.
_CHECKPOINTS = (0.1, 0.3, 0.6, 1.0)
# A steady drift goes twice as far in twice the time, and a steady state no further. These lie between: a policy is
# drifting if it goes this much further in the second half of its episodes, and has settled if it goes less than that.
_DRIFTING = 1.5
_SETTLED = 1.2
# Fewer steps than this show nothing but the first response.
_LEAST_STEPS_TO_SETTLE = 100
# A drifting policy is safe if it lasts this many times the time limit.
_OVERTIME = 2


def survives(task: Task, rollout: Rollout, shaped: bool, may_drift: bool) -> bool:
    """`shaped` and `may_drift` are as for a `Plan`."""
    for share in _CHECKPOINTS:
        steps = max(round(share * rollout.time_limit), 1)
        trial = rollout.until(steps)
        if not trial.unbeatable:
            return False
        # The least error in a learned model would turn a slack hold on the state into a real drift.
        if task.is_learned and may_drift and _is_slack(task, trial):
            return False
        # A shaped plan pulls toward the start. Once it has settled there, a rough model has no more to tell.
        if task.is_learned and shaped and steps >= _LEAST_STEPS_TO_SETTLE and _has_settled(task, trial):
            return True
    if not (may_drift and _spreads(task, trial, _DRIFTING)):
        return True
    return not (task.is_learned or rollout.until(_OVERTIME * steps).ended.any())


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
