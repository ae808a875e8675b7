"""`load`: opening a saved agent or simulator."""

import functools
import json
import zipfile
from pathlib import Path
from typing import Any

from rltoolkit import checks
from rltoolkit.agents import deep
from rltoolkit.agents.base import Agent, TableAgent, TimedAgent
from rltoolkit.agents.evaluation import check_spaces
from rltoolkit.continuous.simulator import action_grid
from rltoolkit.envs import tables
from rltoolkit.envs.conversion import to_mdp, to_simulator
from rltoolkit.envs.indexing import Indexer
from rltoolkit.envs.loading import as_env
from rltoolkit.errors import InputError
from rltoolkit.files import archive


def load(path: str | Path, env: Any = None, *, trust: bool = False) -> Any:
    """An agent or simulator from `save`, a model that Stable-Baselines3 saved, or a policy as CSV.

    An agent that acts through somebody else's simulator needs `env` again. A file that holds pickled objects
    (Stable-Baselines3 models, users' estimators or functions) can run code, and opens only with `trust=True`.
    """
    env, borrowed = None if env is None else as_env(env), {}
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
    loaded = _load_sb3(Path(path), trust, env) or archive.load(path, trust=trust, borrow=borrow)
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


def _load_sb3(path: Path, trust: bool, env: Any) -> Agent | None:
    """The agent in a file from Stable-Baselines3's own `save`, or None for any other file."""
    try:
        with zipfile.ZipFile(path) as file:
            if "_stable_baselines3_version" not in file.namelist():
                return None
            if not trust:
                raise archive.untrusted(path)
            fields = json.loads(file.read("data"))
    except (OSError, zipfile.BadZipFile, KeyError, json.JSONDecodeError):
        return None
    # The file does not name its algorithm, but each has a setting of its own.
    signs = {"clip_range": "PPO", "exploration_fraction": "DQN", "target_entropy": "SAC", "policy_delay": "TD3"}
    model = deep.restore(next((name for sign, name in signs.items() if sign in fields), "A2C"), path.read_bytes()).model
    own = model.observation_space, model.action_space
    fits = (
        env is not None
        and deep.seen_space(env.observation_space) == own[0]
        and deep.seen_space(env.action_space) == own[1]
    )
    return deep.adopt(model, *((env.observation_space, env.action_space) if fits else own))
