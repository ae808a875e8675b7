"""Fitting a Stable-Baselines3 model to an environment: the spaces that it was trained on, and the wrappers between.

Stable-Baselines3 is imported only once there is a model, by when it has been imported anyway.
"""

import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypeGuard, TypeVar

import numpy as np
from gymnasium import spaces

from rltoolkit.core.arrays import Array
from rltoolkit.core.errors import InputError
from rltoolkit.envs.sb3.preprocessing import ChannelsFirst, Normalize, Preprocessed, StackFrames, Stage

if TYPE_CHECKING:
    from stable_baselines3.common.base_class import BaseAlgorithm
    from stable_baselines3.common.policies import BasePolicy
    from stable_baselines3.common.vec_env import VecEnvWrapper, VecFrameStack, VecNormalize

Space = spaces.Space[Any]
Wrapper = TypeVar("Wrapper")
# The methods through which Stable-Baselines3's own wrappers pass observations and actions.
_HANDLING = (
    "reset",
    "step",
    "step_async",
    "step_wait",
    "normalize_obs",
    "_normalize_obs",
    "transpose_observations",
    "transpose_image",
)


def is_sb3(thing: object) -> bool:
    """Whether this is a model of Stable-Baselines3's or the bare policy of one, subclasses included."""
    base = sys.modules.get("stable_baselines3.common.base_class")
    return base is not None and (isinstance(thing, base.BaseAlgorithm) or is_bare_policy(thing))


def is_bare_policy(thing: object) -> bool:
    """Whether this is a `model.policy`, which knows its spaces but not its wrappers."""
    policies = sys.modules.get("stable_baselines3.common.policies")
    return policies is not None and isinstance(thing, policies.BasePolicy)


def preprocessed(
    model: "BaseAlgorithm | BasePolicy", observations: Sequence[Space], actions: Sequence[Space]
) -> Preprocessed:
    """The model behind a frozen copy of the wrappers that it was trained under.

    It must have been trained on one of these spaces of observations and one of these of actions. The first of each
    is the environment's own.
    """
    from stable_baselines3.common.policies import BasePolicy

    name = type(model).__name__
    stages: tuple[Stage, ...] = ()
    if isinstance(model, BasePolicy):
        trained_on = model.observation_space
        remedy = "the model, not its policy"
    elif _lacks_statistics(model):
        raise InputError(
            f"This {name} was trained under VecNormalize, whose statistics are saved in a file apart from the model's. "
            f"Load both, and pass the model: {name}.load(path, env=VecNormalize.load(statistics, vector_env))."
        )
    else:
        trained_on, stages = _unwrap(model)
        remedy = f"{name}.load(path, env=wrapped_vector_env)"
    if not any(_same(trained_on, space, pictures_turn=True) for space in observations):
        raise InputError(
            f"This {name} was trained on observations in {trained_on}, but the environment's are in {observations[0]}. "
            f"If it was trained under a wrapper such as VecFrameStack, pass {remedy}."
        )
    if not any(_same(model.action_space, space) for space in actions):
        raise InputError(
            f"This {name} was trained on actions in {model.action_space}, but the environment's are in {actions[0]}."
        )
    return Preprocessed(model, stages)


def preprocessing(model: "BaseAlgorithm") -> tuple[Stage, ...]:
    """A frozen copy of what the wrappers of its environment now do to observations."""
    _, stages = _unwrap(model)
    return stages


def _unwrap(model: "BaseAlgorithm") -> tuple[Space, tuple[Stage, ...]]:
    """The observation space under the model's vector wrappers, and the stages from there up to the model."""
    from stable_baselines3.common.vec_env import VecEnvWrapper

    env = model.get_env()
    if env is None:
        return model.observation_space, ()
    stages: list[Stage] = []
    while isinstance(env, VecEnvWrapper):
        stages = _stages_of(env) + stages
        env = env.venv
    return env.observation_space, tuple(stages)


def _stages_of(wrapper: "VecEnvWrapper") -> list[Stage]:
    from stable_baselines3.common.vec_env import (
        VecCheckNan,
        VecFrameStack,
        VecMonitor,
        VecNormalize,
        VecTransposeImage,
        VecVideoRecorder,
    )

    from rltoolkit.envs.sb3.probing import is_transparent

    if _acts_as(wrapper, VecNormalize):
        return _normalizing(wrapper)
    if _acts_as(wrapper, VecFrameStack):
        return _stacking(wrapper)
    if _acts_as(wrapper, VecTransposeImage):
        if wrapper.skip:
            return []
        return [ChannelsFirst(key) for key in getattr(wrapper, "image_space_keys", [None])]
    if any(_acts_as(wrapper, kind) for kind in (VecMonitor, VecCheckNan, VecVideoRecorder)) or is_transparent(wrapper):
        return []
    raise InputError(
        f"The model was trained under {type(wrapper).__name__}, which may change observations or actions in a way that "
        "rltoolkit cannot repeat. Make that change with a Gymnasium wrapper, in training and here. If it changes "
        "neither, first call model.set_env with the same vector environment, less that wrapper."
    )


def _acts_as(wrapper: "VecEnvWrapper", kind: type[Wrapper]) -> TypeGuard[Wrapper]:
    """Whether it is of that class, or of a subclass that handles observations and actions by the same methods."""
    if not isinstance(wrapper, kind):
        return False
    return all(getattr(type(wrapper), name, None) is getattr(kind, name, None) for name in _HANDLING)


def _normalizing(wrapper: "VecNormalize") -> list[Stage]:
    if not wrapper.norm_obs:
        return []
    return [
        Normalize(key, moments.mean.copy(), moments.var.copy(), wrapper.epsilon, wrapper.clip_obs)
        for key, moments in _by_key(wrapper.obs_rms).items()
    ]


def _stacking(wrapper: "VecFrameStack") -> list[Stage]:
    stacks = getattr(wrapper.stacked_obs, "sub_stacked_observations", wrapper.stacked_obs)
    stages: list[Stage] = []
    for key, stack in _by_key(stacks).items():
        axis = -1
        if stack.channels_first:
            axis = -len(stack.stacked_shape)
        stages.append(StackFrames(key, stack.n_stack, axis))
    return stages


def _by_key(parts: object) -> dict[str | None, Any]:
    """Something that there is one of for each entry of a Dict observation, and else just one."""
    if isinstance(parts, dict):
        return parts
    return {None: parts}


def _lacks_statistics(model: "BaseAlgorithm") -> bool:
    """Whether the model shows that it was trained under a `VecNormalize` which it no longer has.

    All that a zip keeps of that wrapper is the last observation, both as the model saw it and as it was.
    """
    from stable_baselines3.common.on_policy_algorithm import OnPolicyAlgorithm

    seen = model._last_obs
    original = model._last_original_obs
    trained_in_its_env = model.get_env() is not None and seen is not None
    if original is None or trained_in_its_env or model.get_vec_normalize_env() is not None:
        return False
    if isinstance(model, OnPolicyAlgorithm):
        return True
    if seen is None:
        return False
    # An off-policy model keeps an original in any case, so the sign is a seen one that no environment would give.
    space = model.observation_space
    boxes = _by_key(space.spaces if isinstance(space, spaces.Dict) else space)
    return any(_rescaled(_by_key(seen)[key], _by_key(original)[key], box) for key, box in boxes.items())


def _rescaled(seen: Array, original: Array, space: Space) -> bool:
    if not isinstance(space, spaces.Box):
        return False
    return bool(seen.dtype != original.dtype) or (_within(original, space) and not _within(seen, space))


def _within(observations: Array, box: spaces.Box) -> bool:
    return bool(np.all((box.low <= observations) & (observations <= box.high)))


def _same(trained_on: Space, given: Space, pictures_turn: bool = False) -> bool:
    """Equality, whatever the precision. A model that saw pictures with their channels first turns others itself."""
    from stable_baselines3.common.preprocessing import is_image_space

    if isinstance(trained_on, spaces.Dict) and isinstance(given, spaces.Dict):
        if trained_on.keys() != given.keys():
            return False
        return all(_same(space, given[key], pictures_turn) for key, space in trained_on.items())
    if not (isinstance(trained_on, spaces.Box) and isinstance(given, spaces.Box)):
        return trained_on == given
    if pictures_turn and is_image_space(trained_on) and is_image_space(given):
        height, width, channels = given.shape
        return trained_on.shape in (given.shape, (channels, height, width))
    if trained_on.shape != given.shape:
        return False
    return bool(np.allclose(trained_on.low, given.low) and np.allclose(trained_on.high, given.high))
