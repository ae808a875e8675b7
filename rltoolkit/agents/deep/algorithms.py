"""Stable-Baselines3's algorithms as trainers. That library is imported only when one of them is used."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from rltoolkit.agents import needs
from rltoolkit.agents.declaring import Extra, Options, Trainer
from rltoolkit.agents.deep import classes, options, tuning
from rltoolkit.agents.deep.classes import AlgorithmClass
from rltoolkit.agents.trained.base import Progress
from rltoolkit.envs.playing.live import LiveEnv
from rltoolkit.envs.wrappers import Env

_SB3 = Extra(
    "sb3",
    "Stable-Baselines3",
    # PyTorch imports its compiler when the first optimiser is made.
    modules=("stable_baselines3", "rltoolkit.agents.deep.training", "torch._dynamo"),
    distributions=("stable-baselines3", "torch"),
)


def of_class(owner: AlgorithmClass) -> Trainer:
    """Any subclass of Stable-Baselines3's `BaseAlgorithm`."""
    from rltoolkit.agents.deep import building

    packages = {classes.package_of(base) for base in owner.__mro__}
    libraries = [distribution for package, distribution in classes.LIBRARIES.items() if package in packages]
    extra = replace(_SB3, distributions=(*libraries, "torch"))
    return _trainer(owner, (needs.array_actions, partial(building.misfit, owner)), extra)


def _trainer(algorithm: str | AlgorithmClass, of_actions: tuple[needs.Need, ...], extra: Extra = _SB3) -> Trainer:
    def train(at_once: bool, env: LiveEnv, seed: int, /, **given: Any) -> Iterator[Progress]:
        from rltoolkit.agents.deep import training

        return training.train(classes.resolved(algorithm), env, seed, given, at_once)

    def check_options(env: Env, given: Options) -> None:
        tuning.chosen(classes.resolved(algorithm), env, given)

    def adapt(given: Options) -> Trainer:
        return Trainer(
            partial(train, False),
            (needs.numeric_observations, *of_actions),
            list_options=lambda: options.names(classes.resolved(algorithm)),
            check_options=check_options,
            extra=extra,
            is_tuned=partial(tuning.is_tuned, algorithm, given=given),
            tuned_steps=partial(tuning.budget, algorithm) if given.get("tuned", True) else None,
            records_settings=True,
            train_at_once=partial(train, True),
            adapt=adapt,
        )

    return adapt({})


_BOUNDED = (needs.continuous_actions, needs.plannable_actions)

ppo = _trainer("PPO", (needs.array_actions,))
dqn = _trainer("DQN", (needs.discrete_actions,))
a2c = _trainer("A2C", (needs.array_actions,))
sac = _trainer("SAC", _BOUNDED)
td3 = _trainer("TD3", _BOUNDED)
