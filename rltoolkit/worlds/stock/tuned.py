"""Settings for Stable-Baselines3 that rl-baselines3-zoo tuned on CartPole-v1, so that the baselines are fair."""

from rltoolkit.envs.capabilities import FallingToZero

CART_POLE: dict[str, dict[str, object]] = {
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
