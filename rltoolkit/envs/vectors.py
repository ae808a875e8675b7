"""`make_vec`: many copies of an environment."""

from functools import partial
from typing import Any

import gymnasium
from gymnasium.vector import AutoresetMode, SyncVectorEnv, VectorEnv

from rltoolkit.core import checks
from rltoolkit.envs import capabilities, wrappers
from rltoolkit.envs.loading import as_env
from rltoolkit.envs.playing.live import LiveEnv
from rltoolkit.envs.wrappers import Env


def make_vec(
    source: object, num_envs: int, /, *, autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP, **options: Any
) -> VectorEnv[Any, Any, Any]:
    """`num_envs` copies of whatever `rl.make` takes.

    Those that offer it, as our own worlds and models do, are stepped as arrays. Any others, and any with a wrapper,
    are stepped in turn.
    """
    num_envs = checks.whole("num_envs", num_envs)
    env = as_env(source, **options)
    while isinstance(env, LiveEnv):
        env = env.env
    offered = capabilities.vector(env, num_envs, wrappers.time_limit(env), autoreset_mode)
    if offered is not None:
        return offered

    def another(number: int) -> Env:
        if isinstance(source, gymnasium.Env):
            return wrappers.working_copy(env, number)
        return as_env(source, **options)

    return SyncVectorEnv([partial(another, number) for number in range(num_envs)], autoreset_mode=autoreset_mode)
