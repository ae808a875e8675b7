"""The optimal return of an environment, and that of random play. They are found once, for all the runs in it."""

import contextlib
import math
import time

import numpy as np

from rltoolkit.agents import exact_returns
from rltoolkit.agents.trained.base import Agent
from rltoolkit.agents.training import train
from rltoolkit.benchmark.results import Record
from rltoolkit.benchmark.scoring import Scorer
from rltoolkit.core.errors import InputError
from rltoolkit.envs import conversion, exploring
from rltoolkit.envs.wrappers import Env
from rltoolkit.mdp.model import MDP
from rltoolkit.solvers.solve import solve

# Random play goes on until it has taken this many steps or episodes: on Pendulum, a standard error of 1.5%.
_RANDOM_STEPS = 50_000
_RANDOM_EPISODES = 2000
# It is played in rounds, each as large as all those before, so that a slow world is not held up by a large one.
_FIRST_ROUND = 2
# Episodes of random and of optimal play, to see whether a world ends them by a rule that its model lacks.
_PROBING_EPISODES = 20
_ROUNDING = 1e-9


def calibrate(env: Env, wants_random: bool, seconds: float) -> Record:
    """Random play is sampled only if a score could come of it, and for no longer than `seconds`.

    `random_error` is the standard error of `random_return`, and `hurried` says that the time ran out.
    """
    scorer = Scorer(env)
    player = train("random", env, seed=0)
    optimum = _optimum(scorer, player)
    found: Record = {"optimal_return": optimum, "random_return": scorer.exact(player), "random_error": 0.0}
    if found["random_return"] is None and (wants_random or optimum is not None):
        found |= _random_play(scorer, player, time.monotonic() + seconds)
    return found


def _optimum(scorer: Scorer, player: Agent) -> float | None:
    if not conversion.has_table(scorer.env):
        with contextlib.suppress(InputError):
            return _explored_optimum(scorer, player)
    if scorer.mdp is not None and scorer.in_doubt:
        _probe(scorer, player, scorer.mdp)
    if scorer.mdp is None:
        return None
    return exact_returns.optimal_return(scorer.mdp, scorer.limit)


def _explored_optimum(scorer: Scorer, player: Agent) -> float | None:
    """That of a deterministic world with one start, provided that the plan, when played, earns just that."""
    mdp = exploring.model(scorer.env)
    if mdp is None or not conversion.is_exact(scorer.env, mdp):
        return None
    scorer.watch()
    _probe(scorer, player, mdp)
    horizon = scorer.limit
    if scorer.cuts == {scorer.longest}:  # It keeps a clock of its own.
        horizon = scorer.longest
    optimum = exact_returns.optimal_return(mdp, horizon)
    earned = scorer.sampled(solve(mdp.replace(discount=1), horizon=horizon), episodes=1, seed=0).mean
    if not math.isclose(earned, optimum, rel_tol=_ROUNDING, abs_tol=_ROUNDING):
        return None
    return optimum


def _probe(scorer: Scorer, player: Agent, mdp: MDP) -> None:
    for agent in (player, solve(mdp.replace(discount=1), horizon=scorer.limit)):
        scorer.sampled(agent, _PROBING_EPISODES, seed=0)


def _random_play(scorer: Scorer, player: Agent, deadline: float) -> Record:
    returns: list[float] = []
    steps = 0
    count = _FIRST_ROUND
    hurried = False
    while count and not hurried:
        start = time.monotonic()
        played = scorer.sampled(player, count, seed=len(returns))
        seconds_each = (time.monotonic() - start) / count
        returns += played.returns.tolist()
        steps += int(played.lengths.sum())
        affordable = math.ceil(len(returns) * _RANDOM_STEPS / steps)
        count = max(min(2 * len(returns), affordable, _RANDOM_EPISODES) - len(returns), 0)
        hurried = count > 0 and time.monotonic() + count * seconds_each > deadline
    return {
        "random_return": float(np.mean(returns)),
        "random_error": float(np.std(returns, ddof=1) / math.sqrt(len(returns))),
        "random_episodes": len(returns),
        "hurried": hurried,
    }
