"""Settings for Stable-Baselines3 that rl-baselines3-zoo tuned on CartPole-v1, so that the baselines are fair."""

from dataclasses import dataclass
from typing import Any

from rltoolkit.envs import wrappers
from rltoolkit.envs.wrappers import Env
from rltoolkit.worlds.pendulum.physics import Pendulum


@dataclass(frozen=True)
class FallingToZero:
    """A value that falls in a line from `first` to 0 over the run's own budget."""

    first: float


_CART_POLE: dict[str, dict[str, Any]] = {
    "PPO": {
        "n_envs": 8,
        "n_steps": 32,
        "batch_size": 256,
        "gae_lambda": 0.8,
        "gamma": 0.98,
        "n_epochs": 20,
        "learning_rate": FallingToZero(1e-3),
        "clip_range": FallingToZero(0.2),
    },
    "DQN": {
        "learning_rate": 2.3e-3,
        "batch_size": 64,
        "buffer_size": 100_000,
        "learning_starts": 1000,
        "gamma": 0.99,
        "target_update_interval": 10,
        "train_freq": 256,
        "gradient_steps": 128,
        "exploration_fraction": 0.16,
        "exploration_final_eps": 0.04,
        "policy_kwargs": {"net_arch": [256, 256]},
    },
    "A2C": {"n_envs": 8},
}


def _is_cart_pole(env: Env) -> bool:
    inner = env.unwrapped
    return type(inner).__name__ == "CartPoleEnv" or (
        isinstance(physics := getattr(inner, "physics", None), Pendulum) and not physics.continuous
    )


def settings(algorithm: str, env: Env) -> dict[str, Any]:
    """The settings to start from: CartPole's on any cart and pole, and else Stable-Baselines3's own."""
    return dict(_CART_POLE.get(algorithm, {})) if _is_cart_pole(env) else {}


def is_tuned(algorithm: str, env: Env) -> bool:
    """Whether those settings were tuned on this very problem."""
    return (
        bool(settings(algorithm, env))
        and not wrappers.changes(env)
        and getattr(env.unwrapped, "physics", Pendulum()) == Pendulum()
    )
