"""A model-based learner's verdict: how it really scored, how its model forecast, and what to try if poorly."""

from typing import NamedTuple

import numpy as np

from rltoolkit.agents import verdicts
from rltoolkit.agents.model_based.scores import Score
from rltoolkit.core.arrays import Floats
from rltoolkit.envs.wrappers import Env
from rltoolkit.learning import fence
from rltoolkit.simulation.noise import calm_generator, mean_model
from rltoolkit.simulation.rollouts import going_on_pays
from rltoolkit.simulation.simulator import Simulator, wrapped
from rltoolkit.simulation.transitions import Transitions

# A model that misses by more than this share of what it forecasts is the likely cause of poor play. Errors in the
# dynamics add up over the steps of a plan, so less is allowed of them.
_POOR_DYNAMICS = 0.15
_POOR_REWARD = 0.3
# Less than that is worth another round. An end that is forecast a step or two early is not.
_SURPRISING_REWARD = 0.05
_FALSE_ENDS_AT_AN_EDGE = 4
# Play that never ends, and earns this share of the best reward at every step, leaves little to gain.
_NEARLY_ALL = 0.9


class Misses(NamedTuple):
    """How a model's forecasts, a step ahead, missed on steps that came after it was fitted.

    Attributes:
        dynamics: The mean error over the mean change, for the coordinate where that is the median.
        reward: The mean error over the rewards' mean deviation, or None if they never varied.
        unforeseen_failures, false_ends: Bad ends that came unforecast, and ends that were forecast and did not come.
    """

    dynamics: float
    reward: float | None
    unforeseen_failures: int
    false_ends: int
    steps: int

    @property
    def are_surprising(self) -> bool:
        has_wrong_ends = self.unforeseen_failures > 0 or self.false_ends > _FALSE_ENDS_AT_AN_EDGE
        return has_wrong_ends or self.dynamics > _POOR_DYNAMICS or (self.reward or 0) > _SURPRISING_REWARD


def misses(model: Simulator, transitions: Transitions, fitted_to: int) -> Misses:
    """For a model that had seen the first `fitted_to` of the transitions."""
    states, next_states = np.split(fence.states_seen(model, transitions), 2)
    later = slice(fitted_to, None)
    forecasts, rewards, ends = mean_model(model)(states[later], transitions.actions[later], calm_generator())
    observer = fence.memory_of(model)
    present = None if observer is None else observer.size
    errors = _mean_size(wrapped(forecasts - next_states[later], model.angles))[:present]
    changes = _mean_size(wrapped(next_states - states, model.angles))[:present]
    dynamics = float(np.median(errors[changes > 0] / changes[changes > 0])) if changes.any() else 0.0
    reward = None
    if np.ptp(transitions.rewards) > 0:
        deviation = _mean_size(transitions.rewards - transitions.rewards.mean())
        reward = float(_mean_size(rewards - transitions.rewards[later]) / deviation)
    ended = transitions.terminated[later]
    failures = 0
    if ended.any() and going_on_pays(transitions.rewards, transitions.rewards[later][ended].mean()):
        failures = int((ended & ~ends).sum())
    return Misses(dynamics, reward, failures, int((ends & ~ended).sum()), len(forecasts))


def _mean_size(values: Floats) -> Floats:
    return np.asarray(np.abs(values).mean(axis=0))


def verdict(
    env: Env, played: Score | None, random: Score | None, missed: Misses | None, data: Transitions, is_fixed: bool
) -> str:
    """`data` are all the steps. `is_fixed` if the model's form was not chosen from them."""
    if played is None or random is None:
        return "No plan was tried in the environment, so nothing shows how good it is. Give it more steps."
    sentences = [f"{_scored('Its last plans', played)}. {_scored('Random play', random)}."]
    if missed is not None:
        sentences.append(_forecasts(missed))
    # Where the task is to last, a little random play may have done so too.
    most = data.rewards.max()
    is_at_best = most > 0 and not played.ends and played.total >= _NEARLY_ALL * most * played.steps
    is_at_best |= _always_reaches_a_goal(played, data)
    if not (is_at_best or verdicts.is_better(played.estimate, random.estimate, played.returns, random.returns)):
        sentences.insert(0, verdicts.POOR)
        sentences.append(f"The likely cause: {_cause(missed, data)}.")
        sentences.append(verdicts.advice(env, "learned-model" if is_fixed else None))
    return " ".join(sentences)


def _always_reaches_a_goal(played: Score, data: Transitions) -> bool:
    """Whether each of its whole episodes ended, as did the latest of all, better than going on would have."""
    paid = data.rewards[data.terminated][-played.ends :]
    all_ended = 0 < played.ends == len(played.returns)
    return all_ended and len(paid) > 0 and not going_on_pays(data.rewards, paid.min())


def _scored(who: str, score: Score) -> str:
    if score.returns and sum(score.returns) == score.total:
        return f"{who} scored {verdicts.mean_of(score.returns)}"
    text = f"{who} earned {score.total / score.steps:.4g} a step over {score.steps:,} steps"
    if score.returns:
        text += f", and scored {verdicts.mean_of(score.returns)}"
    return text


def _forecasts(missed: Misses) -> str:
    text = f"On {missed.steps:,} new steps, its model missed by {missed.dynamics:.1%} of a usual step"
    if missed.reward is not None:
        text += f", and its reward by {missed.reward:.1%} of the usual spread"
    return f"{text}."


def _cause(missed: Misses | None, data: Transitions) -> str:
    if not data.terminated.any() and np.ptp(data.rewards) == 0:
        return "no step has paid more than another, so it has yet to find the goal"
    if missed is not None and missed.dynamics > _POOR_DYNAMICS:
        return "the model does not follow the dynamics, which may be too curved for it, noisy or partly hidden"
    if missed is not None and (missed.reward or 0) > _POOR_REWARD:
        return "the reward was not learned"
    return "the model is right where it has been, so either the planner does not suit the task or no play does better"
