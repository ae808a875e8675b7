"""From settings in plain form to a Stable-Baselines3 model in its vector environment."""

import copy
import inspect
import warnings
from functools import partial
from typing import Any

import gymnasium
import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.noise import ActionNoise, NormalActionNoise, OrnsteinUhlenbeckActionNoise
from stable_baselines3.common.utils import LinearSchedule, set_random_seed
from stable_baselines3.common.vec_env import DummyVecEnv, VecEnv, VecNormalize

from rltoolkit.agents.deep import classes, options
from rltoolkit.agents.deep.agent import seen, seen_space
from rltoolkit.agents.deep.classes import AlgorithmClass
from rltoolkit.agents.deep.options import Settings
from rltoolkit.agents.deep.zips import Algorithm
from rltoolkit.core.arrays import Action, Bools, Observation
from rltoolkit.core.errors import InputError
from rltoolkit.envs import wrappers
from rltoolkit.envs.playing.live import LiveEnv
from rltoolkit.envs.playing.players import RandomPolicy
from rltoolkit.envs.spaces import masks
from rltoolkit.envs.wrappers import Env
from rltoolkit.files import plugins
from rltoolkit.simulation import rollouts

_REFUSALS = (AssertionError, KeyError, NotImplementedError, RuntimeError, TypeError, ValueError)


def model(owner: AlgorithmClass, env: LiveEnv, seed: int, settings: Settings) -> Algorithm:
    """`settings` are those that `tuning.chosen` gives."""
    if inspect.isabstract(owner):
        raise InputError(f"{owner.__name__} is a base class, and not an algorithm that can be trained.")
    keywords = {name: _live(name, value) for name, value in settings.items()}
    seeding = rollouts.seeds(seed)
    copies = [env, *(env.sibling(next(seeding)) for _ in range(keywords.pop("n_envs") - 1))]
    normalize = keywords.pop("normalize")
    policy = keywords.pop("policy")
    if "noise_type" in keywords:
        keywords["action_noise"] = _noise(keywords.pop("noise_type"), keywords.pop("noise_std"), env.action_space)
    try:
        vector: VecEnv = DummyVecEnv([partial(_Numbered, one, next(seeding)) for one in copies])
        if normalize:
            # Pictures are turned first, since a replay buffer stores what VecNormalize was given.
            vector = VecNormalize(owner._wrap_env(vector), **normalize)
        with warnings.catch_warnings():
            # Some tuned settings do this on purpose, and `updates` sees to a last batch that is too short.
            warnings.filterwarnings("ignore", "You have specified a mini-batch size")
            built = _constructed(owner, policy, vector, seed, keywords)
    except _REFUSALS as error:
        cause = plugins.users_line(error) or error
        raise InputError(f"{owner.__name__} refused {wrappers.name_of(env)} or its options: {cause}") from None
    _update_in_one_call(built.policy)
    return built


def _update_in_one_call(policy: torch.nn.Module) -> None:
    """On a CPU, PyTorch's optimisers default to a Python loop over the weights. The arithmetic is the same."""
    for module in policy.modules():
        for group in getattr(getattr(module, "optimizer", None), "param_groups", ()):
            if group.get("foreach", False) is None and not group.get("fused"):
                group["foreach"] = True


def _constructed(owner: AlgorithmClass, policy: object, vector: VecEnv, seed: int, keywords: Settings) -> Algorithm:
    """A subclass may take no seed."""
    if "seed" in classes.parameters(owner):
        return owner(policy, vector, seed=seed, **keywords)
    set_random_seed(seed)
    built = owner(policy, vector, **keywords)
    built.set_random_seed(seed)
    return built


def misfit(owner: AlgorithmClass, env: Env) -> str | None:
    """Why a class cannot take these actions. Only its constructor knows, so that is asked, short of making networks."""
    if not (classes.keeps_the_librarys(owner, "__init__") and owner.policy_aliases):
        return None
    blank: Env = gymnasium.Env()
    blank.observation_space = spaces.Discrete(1)
    blank.action_space = seen_space(env.action_space)
    try:
        owner(next(iter(owner.policy_aliases)), DummyVecEnv([lambda: blank]), device="cpu", _init_setup_model=False)
    except AssertionError:
        return f"it cannot take actions in {env.action_space}"
    return None


def _live(name: str, setting: object) -> Any:
    """A setting as the constructor takes it. That writes into dicts and noise, so it is given copies."""
    first = options.falling_from(setting)
    if name in options.SCHEDULED and first is not None:
        return LinearSchedule(first, end=0.0, end_fraction=1.0)
    if name == "activation_fn" and isinstance(setting, str):
        return getattr(torch.nn, setting)
    if isinstance(setting, dict):
        return {key: _live(key, value) for key, value in setting.items()}
    if isinstance(setting, ActionNoise | list):
        return copy.deepcopy(setting)
    return setting


def _noise(kind: str, deviation: float, actions: spaces.Space[Any]) -> ActionNoise:
    """It is added to actions that are scaled to [-1, 1]."""
    if not isinstance(actions, spaces.Box):
        raise InputError(f"noise_type and noise_std are for continuous actions, not {actions}.")
    process = NormalActionNoise if kind == "normal" else OrnsteinUhlenbeckActionNoise
    return process(np.zeros(actions.shape), np.full(actions.shape, deviation))


class _Numbered(gymnasium.Wrapper[Any, Any, Any, Any]):
    """The environment in `seen_space`, with actions numbered from 0.

    Most algorithms never ask for `action_masks`, so an action that is ruled out runs an allowed one at random. It is
    then worth the mean of those, and never more than the best, which is what the trained agent takes in its place.
    """

    def __init__(self, env: LiveEnv, seed: int) -> None:
        super().__init__(env)
        self._random = RandomPolicy(env.action_space, seed)
        self._info: dict[str, Any] = {}
        self.observation_space = seen_space(env.observation_space)
        self._is_seen_as_it_is = self.observation_space is env.observation_space
        self._first_action: int | None = None
        if isinstance(env.action_space, spaces.Discrete):
            self.action_space = seen_space(env.action_space)
            self._first_action = int(env.action_space.start)

    def action_masks(self) -> Bools:
        return masks.by_choice(self._info, self.env.action_space)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        # The copies have seeds of their own. Stable-Baselines3's, seed + i, would overlap between runs.
        observation, self._info = self.env.reset(options=options)
        return self._seen(observation), self._info

    def step(self, action: Action) -> tuple[Observation, Any, bool, bool, dict[str, Any]]:
        if self._first_action is not None:
            action = int(action) + self._first_action
        if masks.KEY in self._info:
            action = self._allowed(action)
        observation, reward, terminated, truncated, self._info = self.env.step(action)
        return self._seen(observation), reward, terminated, truncated, self._info

    def _allowed(self, action: Action) -> Action:
        mask = masks.forbidding(self._info, self.env.action_space, action)
        if mask is None:
            return action
        return self._random.choose_among(None, mask)

    def _seen(self, observation: Observation) -> Observation:
        if self._is_seen_as_it_is:
            return observation
        return seen(self.env.observation_space, observation)
