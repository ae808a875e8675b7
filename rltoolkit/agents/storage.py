"""`load`: opening a saved agent or simulator."""

import functools
from pathlib import Path
from typing import Any

from rltoolkit import checks
from rltoolkit.agents import deep
from rltoolkit.agents.base import Agent, TableAgent, TimedAgent
from rltoolkit.agents.deep import zips
from rltoolkit.agents.evaluation import check_spaces
from rltoolkit.continuous.simulator import action_grid
from rltoolkit.envs import tables
from rltoolkit.envs.conversion import to_mdp, to_simulator
from rltoolkit.envs.indexing import Indexer
from rltoolkit.envs.loading import as_env
from rltoolkit.envs.wrappers import Env
from rltoolkit.errors import InputError
from rltoolkit.files import archive


def load(path: str | Path, env: Any = None, *, trust: bool = False) -> Any:
    """An agent or simulator from `save`, a model that Stable-Baselines3 saved, or a policy as CSV.

    An agent that acts through somebody else's simulator needs `env` again. A file that holds pickled objects
    (Stable-Baselines3 models, users' estimators or functions) can run code, and opens only with `trust=True`.
    """
    if env is not None:
        env = as_env(env)
    borrowed = {}
    simulator = functools.cache(lambda: to_simulator(env))

    def borrow(name: str) -> object:
        if env is None:
            raise InputError(f"{path} acts through its environment's simulator. Pass that too: rl.load(path, env).")
        checks.among("part of a simulator", [name], ("simulator", "reward", "terminated", "state_of"))
        borrowed[name] = part = simulator() if name == "simulator" else getattr(simulator(), name)
        if part is None:
            raise InputError(f"{path} was trained with its environment's own {name}, and this one has none.")
        return part

    if Path(path).suffix.lower() == ".json":
        raise InputError(f"{path} is for running elsewhere. To run that controller here, use rl.lqr or the lqr agent.")
    if Path(path).suffix.lower() == ".csv":
        return _load_policy(Path(path), env)
    zipped = zips.read(Path(path), trust)
    if zipped is not None:
        return _adopt(zipped.model, env)
    loaded = archive.load(path, trust=trust, borrow=borrow)
    if isinstance(loaded, Agent):
        vars(loaded)["borrowed"] = borrowed
        if env is not None:
            check_spaces(loaded, env)
    return loaded


def _load_policy(path: Path, env: Any) -> Agent:
    if env is None:
        raise InputError(f"{path} is a policy by name, so it needs its environment: rl.load(path, env).")
    policy = tables.read_policy(path, to_mdp(env, check=False))
    parts = env.observation_space, env.action_space, Indexer(env.observation_space), action_grid(env.action_space)
    return (
        TableAgent(*parts, policy, name=path.name)
        if policy.ndim == 1
        else TimedAgent(*parts, policy[0], schedule=policy, name=path.name)
    )


def _adopt(model: Any, env: Env | None) -> Agent:
    world = model if env is None else env
    return deep.adopt(model, world.observation_space, world.action_space)
