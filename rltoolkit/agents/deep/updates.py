"""Stable-Baselines3's loop of rollouts and updates, fitted to a budget of steps.

Its own `learn` rounds a budget up to whole rollouts, and makes its last update when a falling rate has reached 0.
Here the last rollout ends with the budget, and a schedule is read at the start of the rollout that is learned from.
"""

import contextlib
import math
from collections.abc import Iterator

from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.on_policy_algorithm import OnPolicyAlgorithm
from stable_baselines3.common.type_aliases import TrainFrequencyUnit

from rltoolkit.agents.deep.zips import Algorithm
from rltoolkit.envs.playing.live import StepsSpent


def rounds(model: Algorithm, budget: int) -> Iterator[None]:
    """Yields after each rollout and its update. `budget` is a multiple of the number of environments."""
    model.set_logger(Logger(None, []))  # Otherwise it makes a folder for logs.
    _, callback = model._setup_learn(budget)
    while model.num_timesteps < budget:
        if isinstance(model, OnPolicyAlgorithm):
            _on_policy(model, callback, budget)
        else:
            _off_policy(model, callback, budget)
        yield


def _on_policy(model: Algorithm, callback: BaseCallback, budget: int) -> None:
    start = model.num_timesteps
    left = (budget - start) // model.n_envs
    length = model.n_steps
    # Steps too few for a rollout of their own join the last one: a whole update from a handful would be mostly noise.
    if left < 2 * model.n_steps:
        length = left
    buffer = model.rollout_buffer
    buffer.buffer_size = length  # `collect_rollouts` makes the buffer's arrays afresh.
    model.collect_rollouts(model.env, callback, buffer, n_rollout_steps=length)
    model._update_current_progress_remaining(start, budget)
    model.train()
    buffer.buffer_size = model.n_steps


def _off_policy(model: Algorithm, callback: BaseCallback, budget: int) -> None:
    start = model.num_timesteps
    usual = model.train_freq
    length = usual.frequency
    if usual.unit is TrainFrequencyUnit.STEP:
        length = min(length, (budget - start) // model.n_envs)
    with contextlib.suppress(StepsSpent):  # A rollout of whole episodes is cut short by the environment's cap.
        model.collect_rollouts(
            model.env,
            callback,
            usual._replace(frequency=length),
            model.replay_buffer,
            action_noise=model.action_noise,
            learning_starts=model.learning_starts,
        )
    if model.num_timesteps <= model.learning_starts and model.num_timesteps < budget:
        return
    if model.gradient_steps < 0:  # This asks for one for each step taken.
        gradient_steps = model.num_timesteps - start
    else:
        gradient_steps = math.ceil(model.gradient_steps * length / usual.frequency)
    if gradient_steps:
        model._update_current_progress_remaining(start, budget)
        model.train(gradient_steps=gradient_steps, batch_size=model.batch_size)
