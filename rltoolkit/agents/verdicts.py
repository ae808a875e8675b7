"""Telling the user how well a learner really did, from the episodes that it played."""

from collections.abc import Sequence

import numpy as np

from rltoolkit.agents import needs
from rltoolkit.core.arrays import Floats
from rltoolkit.envs.advice import learners
from rltoolkit.envs.wrappers import Env

POOR = "Poor: it did not clearly beat random play."

# A gain counts if it is more than this many standard errors, and this share of the scores' size.
_STANDARD_ERRORS = 1.5
_LEAST_GAIN = 0.1
# A learner's first and last episodes are this share of them all, and no more than so many.
_END_SHARE = 0.1
_MOST_EPISODES = 50
_PLANNING_LEARNERS = ("learned-tabular", "learned-model")


def is_better(
    score: float,
    baseline: float,
    returns: Sequence[float],
    baseline_returns: Sequence[float],
    least_gain: float = _LEAST_GAIN,
) -> bool:
    """The returns behind the two scores, as far as there are any, say how much they vary."""
    variance = sum(np.var(some, ddof=1) / len(some) for some in (returns, baseline_returns) if len(some) > 1)
    if min(returns, default=-np.inf) > max(baseline_returns, default=np.inf):  # One disaster would inflate it.
        variance = 0.0
    return bool(score - baseline > max(_STANDARD_ERRORS * np.sqrt(variance), least_gain * abs(baseline)))


def mean_of(returns: Sequence[float]) -> str:
    episodes = "1 whole episode" if len(returns) == 1 else f"{len(returns):,} whole episodes"
    return f"{np.mean(returns):.6g} over {episodes}"


def advice(env: Env, better: str | None) -> str:
    """`better` is an agent that suits more tasks than the one that failed, if there is any that plans."""
    if better is None:
        if "ppo" not in learners(env):
            return "Try more steps."
        is_bounded = needs.continuous_actions(env) is None and needs.plannable_actions(env) is None
        better = "sac" if is_bounded else "ppo"
        return f"Try more steps, or {better}, which needs no model but many more of them."
    return f"Try {better}, or more steps."


def from_episodes(env: Env, name: str, episodes: Floats) -> str:
    """For a learner that never plays wholly at random. Its first episodes, before it has learned, stand in for that."""
    returns = episodes[:, 1].tolist()
    count = min(int(_END_SHARE * len(returns)) + 1, _MOST_EPISODES)
    if len(returns) < 2 * count:
        return "It finished too few episodes to show whether it learned. Give it more steps."
    first, last = returns[:count], returns[-count:]
    text = f"While still exploring, it scored {mean_of(last)} at the end, and {mean_of(first)} before it had learned."
    if is_better(float(np.mean(last)), float(np.mean(first)), last, first):
        return text
    return (
        f"In doubt: its last episodes were not clearly better than its first. {text} Unless it learned at once, it has "
        f"had too few steps or has yet to find the reward. {advice(env, _planning_learner(env, name))}"
    )


def _planning_learner(env: Env, other_than: str) -> str | None:
    """The learner of a model that fits the environment."""
    name = next((name for name in learners(env) if name in _PLANNING_LEARNERS), None)
    # A table of states that seldom recur would do no better.
    if name == other_than or (name == "learned-tabular" and needs.finite_observations(env)):
        return None
    return name
