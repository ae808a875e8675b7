"""Which values a planner's Q-values look ahead to, so that all that is shown of it comes from one sweep.

A sweep makes  Q_k = r + discount * P V_(k-1),  V_k = max_a Q_k,  and takes the actions that attain that maximum.
"""

import functools
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rltoolkit.agents.trained.base import Progress
from rltoolkit.agents.trained.table import TableAgent
from rltoolkit.core.arrays import Floats, Ints
from rltoolkit.core.errors import InputError
from rltoolkit.envs.conversion import has_table, to_mdp
from rltoolkit.envs.wrappers import Env
from rltoolkit.mdp.model import MDP
from rltoolkit.solvers.solution import q_values

# Values are those of a sweep if they differ from them by no more than this share of the largest: single precision.
_ROUNDING = 1e-6


class Sweep(NamedTuple):
    """A `Progress.working`: its values are one backup, in `mdp`, of the (S,) values `before`."""

    mdp: MDP
    before: Floats

    def q_values(self) -> Floats:
        return q_values(self.mdp, self.before)


class Unevaluated:
    """A `Progress.working`: it has a policy, but its values stand for nothing yet."""


def recognised(reports: Iterator[Progress], env: Env) -> Iterator[Progress]:
    """Somebody's own algorithm, with a `Sweep` on each report whose values turn out to be one. It starts from 0.

    Its actions are then the sweep's. Those of any other report look one step ahead of its own values.
    """
    model = functools.cache(lambda: _model_of(env))
    before = None
    for progress in reports:
        agent = progress.agent
        if isinstance(agent, TableAgent) and agent.values is not None:
            mdp = model()
            if mdp is not None and agent.values.shape == (mdp.n_states,):
                progress = _if_swept(progress, agent, Sweep(mdp, np.zeros(mdp.n_states) if before is None else before))
                before = agent.values
        yield progress


def _model_of(env: Env) -> MDP | None:
    if not has_table(env):
        return None
    try:
        return to_mdp(env)
    except InputError:  # Its table may be untrue to it, which a Q array need not mind.
        return None


def _if_swept(progress: Progress, agent: TableAgent, sweep: Sweep) -> Progress:
    assert agent.values is not None
    gains = sweep.mdp.sign * sweep.q_values()
    best = gains.max(axis=1)
    margin = _ROUNDING * np.abs(best[np.isfinite(best)]).max(initial=0)
    if progress.working is not None or not np.isclose(best, sweep.mdp.sign * agent.values, rtol=0, atol=margin).all():
        return progress
    if agent.q_values is not None and not np.allclose(gains, sweep.mdp.sign * agent.q_values, rtol=0, atol=margin):
        return progress
    states = np.arange(len(gains))
    policy: Ints = gains.argmax(axis=1)
    if agent.policy.ndim == 1:  # Among ties, its own choice is the one that makes headway.
        policy = np.where(gains[states, agent.policy] >= best - margin, agent.policy, policy)
    return replace(progress, agent=replace(agent, policy=policy), working=sweep)
