"""The settings for Stable-Baselines3 that an environment offers, so that the baselines are fair."""

from rltoolkit.envs import capabilities
from rltoolkit.envs.capabilities import FallingToZero as FallingToZero
from rltoolkit.envs.wrappers import Env


def settings(algorithm: str, env: Env) -> dict[str, object]:
    """The settings to start from. With none, Stable-Baselines3 uses its own."""
    offered = capabilities.tuned_settings(env)
    if offered is None:
        return {}
    return dict(offered.options.get(algorithm, {}))


def is_tuned(algorithm: str, env: Env) -> bool:
    """Whether those settings were tuned on this very problem."""
    offered = capabilities.tuned_settings(env)
    return offered is not None and offered.tuned_here and algorithm in offered.options
