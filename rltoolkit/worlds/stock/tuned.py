"""Settings for Stable-Baselines3 and sb3-contrib on Gymnasium's classic-control tasks, so that baselines are fair.

The figures are those of RL Baselines3 Zoo 2.9.2 (Antonin Raffin and others, MIT licence), and `steps` is its budget.
It lists no toy-text task. Where it only restates one of the library's defaults, the entry may leave that out.
"""

from collections.abc import Mapping
from dataclasses import dataclass

from rltoolkit.envs import capabilities, wrappers
from rltoolkit.envs.capabilities import TunedSettings
from rltoolkit.envs.wrappers import Env

Settings = dict[str, object]
# Attributes of Gymnasium's classic-control environments that concern only their windows.
_DISPLAY = ("screen", "isopen")


@dataclass(frozen=True)
class Task:
    """One of the zoo's environments.

    Attributes:
        limit: Its time limit.
        settings: An algorithm's name -> its options there.
        for_variants: What to start from in a changed form of it, if anything is known to suit those.
    """

    limit: int
    settings: Mapping[str, Settings]
    for_variants: Mapping[str, Settings] | None = None

    def offer(self, env: Env) -> TunedSettings | None:
        """`env` is of the task's class, under any wrappers."""
        if capabilities.is_familiar(env) and wrappers.time_limit(env) == self.limit and _is_as_made(env.unwrapped):
            return TunedSettings(self.settings)
        if self.for_variants is None:
            return None
        return TunedSettings(self.for_variants, tuned_here=False)


def _is_as_made(inner: Env) -> bool:
    """Whether its constants, such as gravity, are those that its class has when given no options."""
    fresh = type(inner)()
    constants = {
        name: value
        for name, value in {**vars(type(fresh)), **vars(fresh)}.items()
        if isinstance(value, int | float | str | list) and not name.lower().startswith(_DISPLAY)
    }
    return all(_is_same(getattr(inner, name, None), value) for name, value in constants.items())


def _is_same(given: object, constant: object) -> bool:
    return (given == constant) is True  # An array in place of a number compares as an array.


def _without(name: str, settings: Settings) -> Settings:
    return {key: value for key, value in settings.items() if key != name}


# fmt: off
_ARS: Settings = {
    "policy": "MlpPolicy", "normalize": {"norm_obs": True, "norm_reward": False}, "learning_rate": 0.018,
    "n_delta": 4, "n_top": 1, "delta_std": 0.1, "zero_policy": False, "policy_kwargs": {"net_arch": [16]},
}

_DQN_CART_POLE: Settings = {
    "steps": 50_000, "learning_rate": 2.3e-3, "batch_size": 64, "buffer_size": 100_000, "learning_starts": 1000,
    "gamma": 0.99, "target_update_interval": 10, "train_freq": 256, "gradient_steps": 128,
    "exploration_fraction": 0.16, "exploration_final_eps": 0.04, "policy_kwargs": {"net_arch": [256, 256]},
}
_CART_POLE: dict[str, Settings] = {
    "PPO": {
        "steps": 100_000, "n_envs": 8, "n_steps": 32, "batch_size": 256, "gae_lambda": 0.8, "gamma": 0.98,
        "n_epochs": 20, "learning_rate": "lin_0.001", "clip_range": "lin_0.2",
    },
    "A2C": {"steps": 500_000, "n_envs": 8},
    "TRPO": {
        "steps": 100_000, "n_envs": 2, "n_steps": 512, "batch_size": 512, "cg_damping": 1e-3, "gae_lambda": 0.98,
        "gamma": 0.99, "learning_rate": 1e-3, "n_critic_updates": 20,
    },
    "DQN": _DQN_CART_POLE,
    "QRDQN": _DQN_CART_POLE | {"policy_kwargs": {"net_arch": [256, 256], "n_quantiles": 10}},
    "ARS": {"steps": 50_000, "policy": "LinearPolicy", "n_delta": 2},
}
# These are known to suit other carts and poles too.
ANY_CART_POLE = {name: _without("steps", _CART_POLE[name]) for name in ("PPO", "A2C", "DQN")}
CART_POLE = Task(500, _CART_POLE, for_variants=ANY_CART_POLE)

_PPO_ACROBOT: Settings = {
    "steps": 1_000_000, "normalize": True, "n_envs": 16, "n_steps": 256, "gae_lambda": 0.94, "gamma": 0.99,
    "n_epochs": 4,
}
_DQN_ACROBOT: Settings = {
    "steps": 100_000, "learning_rate": 6.3e-4, "batch_size": 128, "buffer_size": 50_000, "learning_starts": 0,
    "gamma": 0.99, "target_update_interval": 250, "train_freq": 4, "gradient_steps": -1,
    "exploration_fraction": 0.12, "exploration_final_eps": 0.1, "policy_kwargs": {"net_arch": [256, 256]},
}
ACROBOT = Task(500, {
    "PPO": _PPO_ACROBOT,
    "RecurrentPPO": _PPO_ACROBOT,
    "A2C": {"steps": 500_000, "normalize": True, "n_envs": 16},
    "TRPO": {"steps": 100_000, "normalize": True, "n_envs": 2, "n_steps": 1024},
    "DQN": _DQN_ACROBOT,
    "QRDQN": _DQN_ACROBOT | {"policy_kwargs": {"net_arch": [256, 256], "n_quantiles": 25}},
    "ARS": _ARS | {"steps": 500_000},
})

_DQN_MOUNTAIN_CAR: Settings = {
    "steps": 120_000, "learning_rate": 4e-3, "batch_size": 128, "buffer_size": 10_000, "learning_starts": 1000,
    "gamma": 0.98, "target_update_interval": 600, "train_freq": 16, "gradient_steps": 8,
    "exploration_fraction": 0.2, "exploration_final_eps": 0.07, "policy_kwargs": {"net_arch": [256, 256]},
}
MOUNTAIN_CAR = Task(200, {
    "PPO": {
        "steps": 1_000_000, "normalize": True, "n_envs": 16, "n_steps": 16, "gae_lambda": 0.98, "gamma": 0.99,
        "n_epochs": 4,
    },
    "A2C": {"steps": 1_000_000, "normalize": True, "n_envs": 16},
    "TRPO": {"steps": 100_000, "normalize": True, "n_envs": 2, "n_steps": 1024, "n_critic_updates": 20},
    "DQN": _DQN_MOUNTAIN_CAR,
    "QRDQN": _DQN_MOUNTAIN_CAR | {"policy_kwargs": {"net_arch": [256, 256], "n_quantiles": 25}},
    "ARS": _ARS | {"steps": 500_000, "n_delta": 8},
})

_SAC_MOUNTAIN_CAR: Settings = {
    "steps": 50_000, "learning_rate": 3e-4, "buffer_size": 50_000, "batch_size": 512, "ent_coef": 0.1,
    "train_freq": 32, "gradient_steps": 32, "gamma": 0.9999, "tau": 0.01, "learning_starts": 0, "use_sde": True,
    "policy_kwargs": {"log_std_init": -3.67, "net_arch": [64, 64], "use_expln": True},
}
_TD3_MOUNTAIN_CAR: Settings = {
    "steps": 300_000, "noise_type": "ornstein-uhlenbeck", "noise_std": 0.5, "train_freq": 1, "gradient_steps": 1,
    "learning_rate": 1e-3, "batch_size": 256, "policy_kwargs": {"net_arch": [400, 300]},
}
CONTINUOUS_MOUNTAIN_CAR = Task(999, {
    "PPO": {
        "steps": 20_000, "normalize": True, "batch_size": 256, "n_steps": 8, "gamma": 0.9999,
        "learning_rate": 7.77e-5, "ent_coef": 0.00429, "clip_range": 0.1, "n_epochs": 10, "gae_lambda": 0.9,
        "max_grad_norm": 5, "vf_coef": 0.19, "use_sde": True,
        "policy_kwargs": {"log_std_init": -3.29, "ortho_init": False},
    },
    "A2C": {
        "steps": 100_000, "normalize": True, "n_envs": 4, "n_steps": 100, "use_sde": True, "sde_sample_freq": 16,
        "policy_kwargs": {"log_std_init": 0.0, "ortho_init": False},
    },
    "TRPO": {"steps": 50_000, "normalize": True, "n_envs": 2, "use_sde": True, "sde_sample_freq": 4},
    "SAC": _SAC_MOUNTAIN_CAR,
    "TQC": _SAC_MOUNTAIN_CAR,
    "CrossQ": {
        "steps": 50_000, "learning_rate": 7e-4, "buffer_size": 50_000, "train_freq": 32, "gradient_steps": 32,
        "gamma": 0.9999, "learning_starts": 100, "use_sde": True, "policy_delay": 2,
        "policy_kwargs": {"use_expln": True, "log_std_init": -1, "net_arch": [64, 64]},
    },
    "TD3": _TD3_MOUNTAIN_CAR,
    "DDPG": _TD3_MOUNTAIN_CAR,
    "ARS": _ARS | {"steps": 500_000, "delta_std": 0.2},
})

_SAC_PENDULUM: Settings = {"steps": 20_000, "learning_rate": 1e-3}
_TD3_PENDULUM: Settings = {
    "steps": 20_000, "gamma": 0.98, "buffer_size": 200_000, "learning_starts": 10_000, "noise_type": "normal",
    "noise_std": 0.1, "train_freq": 1, "gradient_steps": 1, "learning_rate": 1e-3,
    "policy_kwargs": {"net_arch": [400, 300]},
}
PENDULUM = Task(200, {
    "PPO": {
        "steps": 100_000, "n_envs": 4, "n_steps": 1024, "gae_lambda": 0.95, "gamma": 0.9, "n_epochs": 10,
        "learning_rate": 1e-3, "clip_range": 0.2, "use_sde": True, "sde_sample_freq": 4,
    },
    "A2C": {
        "steps": 1_000_000, "normalize": True, "n_envs": 8, "n_steps": 8, "gae_lambda": 0.9, "vf_coef": 0.4,
        "gamma": 0.9, "learning_rate": "lin_7e-4", "use_sde": True,
        "policy_kwargs": {"log_std_init": -2, "ortho_init": False},
    },
    "TRPO": {
        "steps": 100_000, "n_envs": 2, "n_steps": 1024, "gamma": 0.9, "n_critic_updates": 15, "use_sde": True,
        "sde_sample_freq": 4,
    },
    "SAC": _SAC_PENDULUM,
    "TQC": _SAC_PENDULUM,
    "CrossQ": {"steps": 20_000, "policy_delay": 2, "policy_kwargs": {"net_arch": [256, 256]}},
    "TD3": _TD3_PENDULUM,
    "DDPG": _TD3_PENDULUM,
    "ARS": _ARS | {"steps": 2_000_000},
})
# fmt: on
