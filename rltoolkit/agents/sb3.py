"""Training Stable-Baselines3's algorithms under the same rules as ours."""

import copy
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import gymnasium
import stable_baselines3
import torch
from gymnasium import spaces
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.preprocessing import is_image_space
from stable_baselines3.common.vec_env import DummyVecEnv

from rltoolkit import checks, generators
from rltoolkit.agents import deep, tuning
from rltoolkit.agents.base import Progress
from rltoolkit.continuous import rollouts
from rltoolkit.envs import wrappers
from rltoolkit.envs.live import LiveEnv
from rltoolkit.errors import InputError

_REPORTS = 40


def train(
    algorithm: str, env: LiveEnv, seed: int, *, n_envs: int | None = None, discount: float | None = None, **options: Any
) -> Iterator[Progress]:
    """Other options go to the algorithm's constructor, over the tuned settings where there are any."""
    assert env.cap is not None
    settings = tuning.settings(algorithm, env) | ({} if discount is None else {"gamma": discount}) | options
    count = min(checks.whole("n_envs", settings.pop("n_envs", 1) if n_envs is None else n_envs), env.cap)
    settings.pop("n_envs", None)
    seeding = rollouts.seeds(seed)
    lanes = [env, *(env.sibling(next(seeding)) for _ in range(count - 1))]
    clock, space = _Clock(), deep.seen_space(env.observation_space)
    settings = {name: _scheduled(value, clock, env.cap) for name, value in settings.items()}
    # Its convolutions need at least 36 pixels a side. A picture may have its channels first or last.
    picture = is_image_space(space) and sorted(space.shape or ())[1] >= 36
    policy = settings.pop(
        "policy", "MultiInputPolicy" if isinstance(space, spaces.Dict) else "CnnPolicy" if picture else "MlpPolicy"
    )
    threads, total = torch.get_num_threads(), env.cap // count * count
    with generators.kept():
        try:
            vector = DummyVecEnv([partial(_Numbered, lane) for lane in lanes])
            model = getattr(stable_baselines3, algorithm)(
                policy, vector, seed=seed % 2**31, **{"device": "cpu"} | settings
            )
        except (AssertionError, RuntimeError, TypeError, ValueError) as error:
            raise InputError(
                f"Stable-Baselines3's {algorithm} refused {wrappers.name_of(env)} or its options: {error}"
            ) from None
        own = generators.states()
    model.set_logger(Logger(None, []))  # Otherwise each call of `learn` makes a folder.
    if algorithm == "DQN":
        line = (model.exploration_initial_eps, model.exploration_final_eps, max(model.exploration_fraction * total, 1))
        model.exploration_schedule = _Falling(tuning.Falling(*line), clock)
    while model.num_timesteps < total:
        with generators.kept():
            generators.restore(own)
            torch.set_num_threads(1)  # Small networks run faster on one, and give the same result in any worker.
            try:
                stretch = min(max(total // _REPORTS, 1), total - model.num_timesteps)
                model.learn(stretch, _Stop(total, clock), reset_num_timesteps=False)
            finally:
                torch.set_num_threads(threads)
            own = generators.states()
        agent = deep.adopt(_snapshot(model), env.observation_space, env.action_space)
        yield Progress(agent, f"{env.steps:,} steps")


ppo, dqn, a2c, sac = (partial(train, name) for name in ("PPO", "DQN", "A2C", "SAC"))


def _snapshot(model: Any) -> Any:
    """The model as it is now, which further training leaves alone."""
    frozen = copy.copy(model)
    frozen.env = None
    for holder in model.policy.modules():
        # The last distribution that a network made holds tensors of a live graph, which cannot be copied.
        if hasattr(getattr(holder, "action_dist", None), "distribution"):
            holder.action_dist.distribution = None
    frozen.policy = copy.deepcopy(model.policy)
    for alias in ("q_net", "q_net_target", "actor", "critic", "critic_target"):
        if hasattr(model, alias):
            setattr(frozen, alias, getattr(frozen.policy, alias))
    return frozen


@dataclass
class _Clock:
    steps: int = 0


@dataclass(frozen=True)
class _Falling:
    """A schedule on the steps of the whole run, since `learn` is called many times."""

    line: tuning.Falling
    clock: _Clock

    def __call__(self, progress_remaining: float) -> float:
        return self.line.first + (self.line.last - self.line.first) * min(self.clock.steps / self.line.steps, 1.0)


def _scheduled(setting: Any, clock: _Clock, total: int) -> Any:
    """A setting, with any schedule in it put on the clock of the whole run."""
    if isinstance(setting, tuning.Falling):
        return _Falling(setting, clock)
    if callable(setting) and not isinstance(setting, type) and len(checks.keywords_of(setting)) == 1:
        return lambda _: setting(1 - clock.steps / total)
    return setting


class _Stop(BaseCallback):
    """Ends training at the cap. Left alone, `learn` rounds up to whole rollouts."""

    def __init__(self, total: int, clock: _Clock) -> None:
        super().__init__()
        self.total, self.clock = total, clock

    def _on_step(self) -> bool:
        self.clock.steps, model = self.num_timesteps, self.model
        rollout = getattr(model, "rollout_buffer", None)
        # A rollout that is complete at the cap is still learned from.
        return self.num_timesteps < self.total or (rollout is not None and rollout.pos + 1 == rollout.buffer_size)


class _Numbered(gymnasium.Wrapper[Any, Any, Any, Any]):
    """The environment in `deep.seen_space`, with actions numbered from 0."""

    def __init__(self, env: LiveEnv) -> None:
        super().__init__(env)
        self.observation_space = deep.seen_space(env.observation_space)
        if isinstance(env.action_space, spaces.Discrete):
            self.action_space = spaces.Discrete(env.action_space.n)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        # The lanes have seeds of their own. Stable-Baselines3's, seed + i, would overlap between runs.
        observation, info = self.env.reset(options=options)
        return deep.seen(self.env.observation_space, observation), info

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        space = self.env.action_space
        observation, *rest = self.env.step(int(action + space.start) if isinstance(space, spaces.Discrete) else action)
        return deep.seen(self.env.observation_space, observation), *rest  # type: ignore[return-value]
