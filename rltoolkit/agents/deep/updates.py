"""Stable-Baselines3's loop of rollouts and updates, fitted to a budget of steps.

Its own `learn` rounds a budget up to whole rollouts, and makes its last update when a falling rate has reached 0.
Here the last rollout ends with the budget, and a schedule is read at the start of the rollout that is learned from.
"""

import contextlib
import math
from collections.abc import Iterator

from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.off_policy_algorithm import OffPolicyAlgorithm
from stable_baselines3.common.on_policy_algorithm import OnPolicyAlgorithm
from stable_baselines3.common.type_aliases import TrainFrequencyUnit

from rltoolkit.agents.deep import classes
from rltoolkit.agents.deep.classes import AlgorithmClass
from rltoolkit.agents.deep.zips import Algorithm
from rltoolkit.envs.playing.live import StepsSpent

# As in `learn`.
_EPISODES_PER_LOG = 4


def can_run(owner: AlgorithmClass) -> bool:
    """Whether its `learn` is the libraries' loop of rollouts and updates, for which `rounds` stands in."""
    return issubclass(owner, OnPolicyAlgorithm | OffPolicyAlgorithm) and classes.keeps_the_librarys(owner, "learn")


def has_made_none(model: Algorithm) -> bool:
    """Whether it is known not to have been updated. Only the libraries' own classes are sure to keep count."""
    return classes.package_of(type(model)) in classes.LIBRARIES and model._n_updates == 0


def silence(model: Algorithm) -> None:
    """Unless logs were asked for. Otherwise it makes a folder for them."""
    if not (model.verbose or model.tensorboard_log):
        model.set_logger(Logger(None, []))


def resize_rollouts(model: Algorithm, length: int) -> None:
    """Make an on-policy model's rollouts `length` steps of each environment. Each makes the buffer's arrays afresh."""
    buffer = model.rollout_buffer
    model.n_steps = length
    buffer.buffer_size = length
    if hasattr(buffer, "hidden_state_shape"):  # A recurrent policy's memory at each step.
        buffer.hidden_state_shape = (length, *buffer.hidden_state_shape[1:])


def rounds(model: Algorithm, budget: int) -> Iterator[None]:
    """Yields after each rollout and its update. `budget` is a multiple of the number of environments."""
    silence(model)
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
    usual = model.n_steps
    # Steps too few for a rollout of their own join the last one: a whole update from a handful would be mostly noise.
    if left < 2 * usual:
        resize_rollouts(model, left)
    model.collect_rollouts(model.env, callback, model.rollout_buffer, n_rollout_steps=model.n_steps)
    model._update_current_progress_remaining(start, budget)
    if model.logger.output_formats:
        model.dump_logs(start // (usual * model.n_envs) + 1)
    with _no_batch_of_one(model):
        model.train()
    resize_rollouts(model, usual)


@contextlib.contextmanager
def _no_batch_of_one(model: Algorithm) -> Iterator[None]:
    """Advantages are divided by their spread within each batch, and a single step has none."""
    if not getattr(model, "normalize_advantage", False):
        yield
        return
    steps = model.n_steps * model.n_envs
    usual = getattr(model, "batch_size", None)
    model.normalize_advantage = steps > 1
    while usual and steps > model.batch_size and steps % model.batch_size == 1:
        model.batch_size += 1
    yield
    model.normalize_advantage = True
    if usual:
        model.batch_size = usual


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
            log_interval=_EPISODES_PER_LOG if model.logger.output_formats else None,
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
