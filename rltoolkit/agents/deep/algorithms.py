"""The agents that are Stable-Baselines3's algorithms. That library is imported only when one of them is used."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from rltoolkit.agents import needs
from rltoolkit.agents.declaring import Extra, Trainer
from rltoolkit.agents.deep import tuning, zips
from rltoolkit.agents.trained.base import Progress
from rltoolkit.core import checks
from rltoolkit.envs.playing.live import LiveEnv

_SB3 = Extra(
    "sb3",
    "Stable-Baselines3",
    # PyTorch imports its compiler when the first optimiser is made.
    modules=("stable_baselines3", "rltoolkit.agents.deep.training", "torch._dynamo"),
    distributions=("stable-baselines3", "torch"),
)


def _algorithm(name: str, *actions: needs.Need) -> Trainer:
    """`name` is that of its class, and `actions` is what it needs of the actions."""

    def train(env: LiveEnv, seed: int, **options: Any) -> Iterator[Progress]:
        from rltoolkit.agents.deep import training

        return training.train(name, env, seed, **options)

    def list_options() -> list[str]:
        theirs = checks.keywords_of(getattr(zips.library(), name))
        return ["n_envs", "discount", *(option for option in theirs if option not in ("env", "seed"))]

    is_tuned = partial(tuning.is_tuned, name)
    return Trainer(train, (needs.numeric_observations, *actions), list_options, extra=_SB3, is_tuned=is_tuned)


ppo = _algorithm("PPO", needs.array_actions)
dqn = _algorithm("DQN", needs.discrete_actions)
a2c = _algorithm("A2C", needs.array_actions)
sac = _algorithm("SAC", needs.continuous_actions, needs.plannable_actions)
