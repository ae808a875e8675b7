"""Gathering experience, as the `Transitions` that models are fitted to."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector import SyncVectorEnv, VectorEnv

from rltoolkit.core import checks
from rltoolkit.core.arrays import Array, Observation
from rltoolkit.core.generators import SEED_LIMIT
from rltoolkit.envs import capabilities, wrappers
from rltoolkit.envs.native.vector import NativeVectorEnv
from rltoolkit.envs.playing.episodes import (
    BatchStep,
    ParallelEpisodes,
    Policy,
    Transition,
    VectorEpisodes,
    play_batch,
    until_cap,
)
from rltoolkit.envs.playing.live import LiveEnv
from rltoolkit.envs.playing.players import AnyBatchPlayer, Player, RandomBatchPolicy, RandomPolicy
from rltoolkit.envs.sb3 import models
from rltoolkit.envs.spaces import finite
from rltoolkit.envs.spaces.fitting import Vector, check_spaces, spaces_of
from rltoolkit.envs.spaces.layout import Layout
from rltoolkit.envs.wrappers import Env
from rltoolkit.simulation.rollouts import seeds
from rltoolkit.simulation.transitions import Transitions

# Random play in a world that offers a vector is spread over copies. Each has time for this many whole episodes, so
# that late states are as common as in one long run.
_EPISODES_PER_COPY = 4
# Fewer copies are no quicker than one environment, and more gain little.
_FEWEST_COPIES = 4
_MOST_COPIES = 256


def gather(env: Env | Vector, steps: int, seed: int | None, agent: object) -> Transitions:
    """`rl.collect`, for random play or an agent that has `predict`."""
    steps = checks.whole("steps", steps)
    seeding = seeds(seed)
    if isinstance(env, VectorEnv):
        return _from_vector(env, steps, seeding, agent)
    if agent is None:
        vector = _fast_vector(env, steps)
        if vector is not None:
            unmasked = capabilities.is_native(env) and Layout.of(env).available is None
            policy = RandomBatchPolicy(env.action_space, vector.action_space, seeding, masked=not unmasked)
            return _joined(_batch_steps(vector, policy, steps, next(seeding)), steps, _description(env))
    return _in_turn(env, steps, seeding, agent)


def one_copy(env: Env | Vector) -> Env | None:
    """The environment itself, or one of those in a vector that shows them."""
    if not isinstance(env, VectorEnv):
        return env
    if isinstance(env, SyncVectorEnv):
        return env.envs[0]
    return getattr(env, "single", None)


def as_transitions(experience: Sequence[Transition], env: Env) -> Transitions:
    before, actions, rewards, after, terminated, truncated = zip(*experience, strict=True)
    states = flattened(env.observation_space, before)
    next_states = flattened(env.observation_space, after)
    return Transitions(states, np.array(actions), rewards, next_states, terminated, truncated, **_description(env))


def flattened(space: spaces.Space[Any], observations: Sequence[Observation]) -> Array:
    """A list of observations as (n, d) numbers."""
    if isinstance(space, spaces.Dict) or any(part.shape != () for part in finite.parts(space).values()):
        return np.array([_numbers_in(space, observation) for observation in observations])
    return np.array(observations, float).reshape(len(observations), -1)


def _numbers_in(space: spaces.Space[Any], observation: Observation) -> Array:
    """As Gymnasium flattens it, less any text."""
    parts = zip(finite.leaves(space), finite.leaf_values(space, observation), strict=True)
    rows = [np.asarray(spaces.flatten(leaf, value)) for leaf, value in parts if not finite.is_text(leaf)]
    return np.concatenate([np.empty(0), *rows])


def _description(env: Env) -> dict[str, Any]:
    """What anybody can see of an environment, without its dynamics."""
    description: dict[str, Any] = {"action_space": env.action_space, "max_steps": wrappers.time_limit(env)}
    if capabilities.is_native(env):
        simulator = capabilities.simulator(env.unwrapped)
        if simulator is not None and simulator.observe is None:
            description |= {"names": simulator.names, "angles": simulator.angles}
    return description


def _fitted(agent: object, env: Env | Vector) -> object:
    """The agent for this environment, or vector of them. One that was trained on other spaces is refused."""
    fitted: Any = agent
    if models.is_sb3(agent):
        observations, actions = spaces_of(env)
        return models.preprocessed(fitted, [observations], [actions])
    if not hasattr(agent, "fitted_to"):
        return agent
    single = one_copy(env)
    if single is not None:  # The agent's own world may have numbered states and actions otherwise.
        fitted = fitted.fitted_to(Layout.of(single))
    check_spaces(fitted, env)
    return fitted


def _in_turn(env: Env, steps: int, seeding: Iterator[int], agent: object) -> Transitions:
    live = LiveEnv(env, steps, next(seeding))
    policy: Policy
    if agent is None:
        policy = RandomPolicy(env.action_space, next(seeding))
    else:
        policy = Player(_fitted(agent, env), env.action_space)
    experience: list[Transition] = []
    for episode in until_cap(live):
        experience += episode.play(policy)
    return as_transitions(experience, env)


def _fast_vector(env: Env, steps: int) -> Vector | None:
    limit = wrappers.time_limit(env) or wrappers.DEFAULT_LIMIT
    copies = min(steps // (_EPISODES_PER_COPY * limit), _MOST_COPIES)
    if copies < _FEWEST_COPIES:
        return None
    return capabilities.vector(env, copies, limit)


def _from_vector(env: Vector, steps: int, seeding: Iterator[int], agent: object) -> Transitions:
    space = env.single_action_space
    # This takes its seeds in any case, so that an agent meets the same starts as random play does.
    policy: Callable[[ParallelEpisodes], Array] = RandomBatchPolicy(space, env.action_space, seeding)
    if agent is not None:
        policy = AnyBatchPlayer(_fitted(agent, env), space)
    seed = next(seeding)
    if not isinstance(env, NativeVectorEnv):  # Each copy adds its number, and may need the sum to fit in 32 bits.
        seed %= SEED_LIMIT - env.num_envs
    return _joined(_batch_steps(env, policy, steps, seed), steps, {"action_space": space})


def _batch_steps(env: Vector, policy: Callable[[ParallelEpisodes], Array], steps: int, seed: int) -> list[BatchStep]:
    """Steps of all the copies, until they hold at least `steps` transitions."""
    episodes = VectorEpisodes(env, seed, partial(flattened, env.single_observation_space))
    log = []
    gathered = 0
    for step in play_batch(episodes, policy):
        log.append(step)
        gathered += int(np.count_nonzero(step.real))
        if gathered >= steps:
            break
    return log


def _joined(log: list[BatchStep], steps: int, description: dict[str, Any]) -> Transitions:
    """The first `steps` transitions, copy by copy, so that each episode is in one piece."""
    real = np.array([step.real for step in log])  # (time, copy)
    real &= np.cumsum(real).reshape(real.shape) <= steps

    def column(name: str) -> Array:
        by_copy = np.array([getattr(step, name) for step in log]).swapaxes(0, 1)
        return np.asarray(by_copy[real.T])

    terminated = column("terminated")
    truncated = column("truncated")
    truncated[np.cumsum(real.sum(axis=0)) - 1] = True  # Each copy's last episode is cut where collecting stopped.
    return Transitions(
        column("observations"),
        column("actions"),
        column("rewards"),
        column("next_observations"),
        terminated,
        truncated & ~terminated,
        **description,
    )
