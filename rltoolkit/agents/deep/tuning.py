"""The settings of a run: the user's options, over those tuned for the environment, over the library's defaults."""

from collections.abc import Mapping
from typing import Any

from gymnasium import spaces

from rltoolkit.agents.deep import classes, options
from rltoolkit.agents.deep.agent import is_small_picture, seen_space
from rltoolkit.agents.deep.classes import AlgorithmClass
from rltoolkit.agents.deep.options import Settings
from rltoolkit.core import checks
from rltoolkit.core.errors import InputError
from rltoolkit.envs import capabilities
from rltoolkit.envs.wrappers import Env

# TD3 and DDPG explore only by noise, and the library gives them none. This is the TD3 paper's, and the zoo's default.
_NOISE = {"noise_type": "normal", "noise_std": 0.1}
# Options that have no bearing on what is learned.
_INCIDENTAL = ("device", "verbose", "tensorboard_log", "stats_window_size")


def settings(algorithm: str | AlgorithmClass, env: Env) -> Settings:
    """Those that the environment offers. A subclass that keeps its base class's constructor shares its settings."""
    offered = capabilities.tuned_settings(env)
    if offered is None:
        return {}
    name = classes.name_of(algorithm)
    if name not in offered.options and not isinstance(algorithm, str):
        name = classes.definer(algorithm, "__init__").__name__
    return dict(offered.options.get(name, {}))


def budget(algorithm: str | AlgorithmClass, env: Env) -> int | None:
    """The steps that those settings were tuned for, if they say."""
    steps = settings(algorithm, env).get("steps")
    return None if steps is None else checks.whole("steps", steps)


def is_tuned(algorithm: str | AlgorithmClass, env: Env, given: Mapping[str, object] | None = None) -> bool:
    """Whether it has settings that were tuned for it on this very problem, and the options change none that matters."""
    offered = capabilities.tuned_settings(env)
    if offered is None or not offered.tuned_here or classes.name_of(algorithm) not in offered.options:
        return False
    if not given:
        return True
    owner = classes.resolved(algorithm)
    tuned = used(owner, env, {})
    changed = used(owner, env, given)
    return all(changed.get(name) == tuned.get(name) for name in {*tuned, *changed} if name not in _INCIDENTAL)


def used(owner: AlgorithmClass, env: Env, given: Mapping[str, object]) -> Settings:
    """Every setting of a run, in plain form."""
    defaults = {name: value for name, value in classes.defaults(owner).items() if value is not classes.REQUIRED}
    return defaults | chosen(owner, env, given)


def chosen(owner: AlgorithmClass, env: Env, given: Mapping[str, object]) -> Settings:
    """The settings that are not left to the class."""
    space = seen_space(env.observation_space)
    users = options.checked(owner, given)
    result = _usual(owner, space)
    if users.pop("tuned", True):
        offered = settings(owner, env)
        offered.pop("steps", None)
        result = _overridden(result, options.checked(owner, offered))
    result = _overridden(result, users)
    gamma = result.get("gamma", classes.defaults(owner).get("gamma"))
    result["normalize"] = _normalization(result["normalize"], space, gamma)
    _check_policy(owner, result["policy"])
    return result


def _usual(owner: AlgorithmClass, space: spaces.Space[Any]) -> Settings:
    defaults = classes.defaults(owner)
    usual: Settings = {"policy": defaults.get("policy", classes.REQUIRED), "n_envs": 1, "normalize": False}
    if usual["policy"] is classes.REQUIRED:
        usual["policy"] = _policy_for(owner, space)
    if "device" in defaults:
        usual["device"] = "cpu"
    if issubclass(owner, classes.library().TD3) and "action_noise" in defaults and defaults["action_noise"] is None:
        usual |= _NOISE
    return usual


def _overridden(base: Settings, changes: Settings) -> Settings:
    result = base | changes
    for name in options.OF_THE_POLICY:
        if name in result:
            result["policy_kwargs"] = (result.get("policy_kwargs") or {}) | {name: result.pop(name)}
    if changes.get("action_noise") is not None or changes.get("noise_type", "") is None:
        return {name: value for name, value in result.items() if name not in _NOISE}
    if result.keys() & _NOISE.keys():
        return _NOISE | result
    return result


def _policy_for(owner: AlgorithmClass, space: spaces.Space[Any]) -> str:
    """The class's own name for the policy that suits these observations, such as "MlpLstmPolicy"."""
    from stable_baselines3.common.preprocessing import is_image_space

    kind = "Mlp"
    if isinstance(space, spaces.Dict):
        kind = "MultiInput"
    elif is_image_space(space) and not is_small_picture(space):
        kind = "Cnn"
    return next((name for name in owner.policy_aliases if name.startswith(kind)), "MlpPolicy")


def _check_policy(owner: AlgorithmClass, policy: object) -> None:
    if owner.policy_aliases and not isinstance(policy, type):
        checks.among(f"policy of {owner.__name__}", [str(policy)], owner.policy_aliases)


def _normalization(wanted: bool | Settings | None, space: spaces.Space[Any], gamma: object) -> bool | Settings:
    """False, or the keywords of `VecNormalize`. By default it takes the rewards and all that `_is_measured`."""
    if not wanted:
        return False
    keywords: Settings = {"norm_obs": _is_measured(space), "norm_reward": True}
    if isinstance(space, spaces.Dict):
        measured = [key for key, part in space.items() if _is_measured(part)]
        keywords |= {"norm_obs": bool(measured), "norm_obs_keys": measured}
    if isinstance(gamma, float):  # Rewards are scaled by the spread of the returns that the algorithm itself sums.
        keywords["gamma"] = gamma
    if isinstance(wanted, dict):
        keywords |= wanted
    if keywords["norm_obs"] and not isinstance(space, spaces.Box | spaces.Dict):
        raise InputError(f"normalize cannot standardise observations in {space}. Leave out norm_obs.")
    if keywords.get("norm_obs_keys") and isinstance(space, spaces.Dict):
        checks.among("key in norm_obs_keys", keywords["norm_obs_keys"], list(space.keys()))
    return keywords


def _is_measured(space: spaces.Space[Any]) -> bool:
    """Whether it holds quantities. Categories have no mean, and the networks scale pictures themselves."""
    from stable_baselines3.common.preprocessing import is_image_space

    return isinstance(space, spaces.Box) and not is_image_space(space)
