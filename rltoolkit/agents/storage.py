"""`load`: opening a saved agent, simulator, model or solution."""

from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from rltoolkit.agents import deep
from rltoolkit.agents.answers import table_agent
from rltoolkit.agents.deep import zips
from rltoolkit.agents.trained import matching
from rltoolkit.agents.trained.base import Agent
from rltoolkit.core import checks
from rltoolkit.core.errors import InputError
from rltoolkit.envs.conversion import to_mdp, to_simulator
from rltoolkit.envs.loading import as_env
from rltoolkit.envs.spaces.fitting import check_spaces, spaces_of
from rltoolkit.envs.spaces.layout import Layout
from rltoolkit.envs.tables import transitions
from rltoolkit.envs.wrappers import Env
from rltoolkit.files import workbooks
from rltoolkit.files.saved import archive
from rltoolkit.simulation.simulator import Simulator


def load(path: str | Path, env: object = None, *, trust: bool = False) -> Any:
    """Whatever `save` wrote, a model that Stable-Baselines3 saved, or a policy as CSV or .xlsx.

    An agent that acts through somebody else's simulator needs `env` again. Given a finite `env`, an agent is matched
    with it by label. A file that holds pickled objects (Stable-Baselines3 models, users' estimators or functions) can
    run code, and opens only with `trust=True`.
    """
    world = None if env is None else as_env(env)
    suffix = Path(path).suffix.lower()
    if suffix == ".json":
        raise InputError(f"{path} is for running elsewhere. To run that controller here, use rl.lqr or the lqr agent.")
    if suffix == ".csv" or workbooks.is_workbook(path):
        return _load_policy(Path(path), world)
    zipped = zips.read(Path(path), trust)
    if zipped is not None:
        if world is None:
            return deep.adopt(zipped.model, *spaces_of(zipped.model))
        return matching.settled_in(deep.adopt(zipped.model, *spaces_of(world)), Layout.of(world))
    lender = _Lender(path, world)
    loaded = archive.load(path, trust=trust, borrow=lender.lend)
    if not isinstance(loaded, Agent):
        return loaded
    vars(loaded)["borrowed"] = lender.lent  # So that saving it again stores those parts by name too.
    if world is not None:
        loaded = loaded.fitted_to(Layout.of(world))
        check_spaces(loaded, world)
    return loaded


class _Lender:
    """Supplies the parts of an environment's simulator that a file stores only by name."""

    def __init__(self, path: str | Path, env: Env | None) -> None:
        self._path = path
        self._env = env
        self.lent: dict[str, object] = {}

    @cached_property
    def _simulator(self) -> Simulator:
        if self._env is None:
            raise InputError(
                f"{self._path} acts through its environment's simulator. Pass that too: rl.load(path, env)."
            )
        return to_simulator(self._env)

    def lend(self, name: str) -> object:
        checks.among("part of a simulator", [name], ("simulator", "reward", "terminated", "state_of"))
        part = self._simulator if name == "simulator" else getattr(self._simulator, name)
        if part is None:
            raise InputError(f"{self._path} was trained with its environment's own {name}, and this one has none.")
        self.lent[name] = part
        return part


def _load_policy(path: Path, env: Env | None) -> Agent:
    if env is None:
        raise InputError(f"{path} is a policy by name, so it needs its environment: rl.load(path, env).")
    policy = transitions.read_policy(path, to_mdp(env, check=False))
    world = Layout.of(env)
    agent = table_agent(world, policy, timed=policy.ndim == 2)
    return matching.settled_in(replace(agent, name=path.name), world)
