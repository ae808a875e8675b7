"""Training Stable-Baselines3's algorithms under the same rules as ours."""

import contextlib
import copy
from collections.abc import Iterator
from functools import partial
from typing import Any

import gymnasium
import stable_baselines3
import torch
from gymnasium import spaces
from stable_baselines3.common.preprocessing import is_image_space
from stable_baselines3.common.utils import LinearSchedule
from stable_baselines3.common.vec_env import DummyVecEnv

from rltoolkit.agents.deep import tuning, updates
from rltoolkit.agents.deep.agent import DeepAgent, is_small_picture, seen, seen_space
from rltoolkit.agents.deep.snapshots import snapshot
from rltoolkit.agents.deep.zips import Algorithm, Model
from rltoolkit.agents.trained.base import Progress
from rltoolkit.core import checks, generators
from rltoolkit.core.arrays import Action, Observation
from rltoolkit.core.errors import InputError
from rltoolkit.envs import wrappers
from rltoolkit.envs.playing.live import LiveEnv
from rltoolkit.envs.playing.players import RandomPolicy
from rltoolkit.envs.spaces import masks
from rltoolkit.simulation import rollouts

# Enough for a smooth learning curve. Each report copies the networks.
_REPORTS = 40
# Unless the user says otherwise, random play before learning starts takes no more than this share of the budget.
_MOST_WARM_UP = 0.5


def train(
    algorithm: str, env: LiveEnv, seed: int, *, n_envs: int | None = None, discount: float | None = None, **options: Any
) -> Iterator[Progress]:
    """Other options go to the algorithm's constructor, over the tuned settings where there are any."""
    assert env.cap is not None
    settings = _settings(algorithm, env, discount, options)
    tuned_n_envs = settings.pop("n_envs", 1)
    if n_envs is None:
        n_envs = tuned_n_envs
    n_envs = min(checks.whole("n_envs", n_envs), env.cap)
    budget = env.cap - env.cap % n_envs
    run = _Isolation()
    with run.entered():
        model = _model(algorithm, env, seed, n_envs, settings)
    method = ""
    if "learning_starts" not in options:
        method = _shorten_warm_up(model, budget)
    rounds = updates.rounds(model, budget)
    while model.num_timesteps < budget:
        next_report = min(model.num_timesteps + max(budget // _REPORTS, 1), budget)
        with run.entered():
            while model.num_timesteps < next_report:
                next(rounds)
        agent = DeepAgent(env.observation_space, env.action_space, Model(snapshot(model)), method=method)
        yield Progress(agent, f"{env.steps:,} steps")


def _settings(algorithm: str, env: LiveEnv, discount: float | None, options: dict[str, Any]) -> dict[str, Any]:
    settings: dict[str, Any] = {"device": "cpu", "policy": _policy_for(seen_space(env.observation_space))}
    settings |= {name: _scheduled(value) for name, value in tuning.settings(algorithm, env).items()}
    if discount is not None:
        options = {"gamma": discount} | options
    settings |= options
    # Stable-Baselines3 writes into the dicts that it is given, which the next run would then be refused for.
    return settings | {name: copy.copy(value) for name, value in settings.items() if isinstance(value, dict)}


def _scheduled(setting: object) -> object:
    if isinstance(setting, tuning.FallingToZero):
        return LinearSchedule(setting.first, end=0.0, end_fraction=1.0)
    return setting


def _policy_for(space: spaces.Space[Any]) -> str:
    if isinstance(space, spaces.Dict):
        return "MultiInputPolicy"
    if not is_image_space(space) or is_small_picture(space):
        return "MlpPolicy"
    return "CnnPolicy"


def _model(algorithm: str, env: LiveEnv, seed: int, n_envs: int, settings: dict[str, Any]) -> Algorithm:
    seeding = rollouts.seeds(seed)
    copies = [env, *(env.sibling(next(seeding)) for _ in range(n_envs - 1))]
    try:
        vector = DummyVecEnv([partial(_Numbered, one, next(seeding)) for one in copies])
        return getattr(stable_baselines3, algorithm)(env=vector, seed=seed, **settings)
    except (AssertionError, RuntimeError, TypeError, ValueError) as error:
        raise InputError(
            f"Stable-Baselines3's {algorithm} refused {wrappers.name_of(env)} or its options: {error}"
        ) from None


def _shorten_warm_up(model: Algorithm, budget: int) -> str:
    """Leave an off-policy model some of a small budget to learn in. Says what it changed, if anything."""
    most = int(_MOST_WARM_UP * budget)
    if getattr(model, "learning_starts", 0) <= most:
        return ""
    model.learning_starts = most
    return f"learning starts after {most:,} steps"


class _Isolation:
    """Gives a run its own state of the global generators, and one thread, and puts back the caller's between turns."""

    def __init__(self) -> None:
        self._states = generators.states()

    @contextlib.contextmanager
    def entered(self) -> Iterator[None]:
        threads = torch.get_num_threads()
        with generators.kept():
            generators.restore(self._states)
            torch.set_num_threads(1)  # Small networks run faster on one, and give the same result in any worker.
            try:
                yield
            finally:
                torch.set_num_threads(threads)
            self._states = generators.states()


class _Numbered(gymnasium.Wrapper[Any, Any, Any, Any]):
    """The environment in `seen_space`, with actions numbered from 0.

    These algorithms know nothing of masks, so an action that is ruled out runs an allowed one at random. It is then
    worth the mean of those, and never more than the best, which is what the trained agent takes in its place.
    """

    def __init__(self, env: LiveEnv, seed: int) -> None:
        super().__init__(env)
        self._random = RandomPolicy(env.action_space, seed)
        self._info: dict[str, Any] = {}
        self.observation_space = seen_space(env.observation_space)
        if isinstance(env.action_space, spaces.Discrete):
            self.action_space = seen_space(env.action_space)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        # The copies have seeds of their own. Stable-Baselines3's, seed + i, would overlap between runs.
        observation, self._info = self.env.reset(options=options)
        return seen(self.env.observation_space, observation), self._info

    def step(self, action: Action) -> tuple[Observation, Any, bool, bool, dict[str, Any]]:
        if isinstance(self.env.action_space, spaces.Discrete):
            action = int(action + self.env.action_space.start)
        mask = masks.forbidding(self._info, self.env.action_space, action)
        if mask is not None:
            action = self._random.choose_among(None, mask)
        observation, reward, terminated, truncated, info = self.env.step(action)
        self._info = info
        return seen(self.env.observation_space, observation), reward, terminated, truncated, info
