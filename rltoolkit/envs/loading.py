"""`make`: an environment from a name, a file or a model."""

import inspect
import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec

from rltoolkit.core import checks
from rltoolkit.core.errors import InputError, unknown
from rltoolkit.envs import wrappers
from rltoolkit.envs.conversion import to_env
from rltoolkit.envs.tables import transitions
from rltoolkit.envs.wrappers import Env
from rltoolkit.files import plugins, text
from rltoolkit.mdp.model import MDP
from rltoolkit.simulation.simulator import Simulator
from rltoolkit.worlds import problems
from rltoolkit.worlds.grid import building
from rltoolkit.worlds.grid.env import GridWorld
from rltoolkit.worlds.grid.rules import Grid

PROBLEMS: dict[str, tuple[str, Any]] = {
    "forest": ("When to cut a stand of trees", problems.forest),
    "gambler": ("Stake money on a coin", problems.gambler),
    "car-rental": ("Jack's car rental", problems.car_rental),
    "inventory": ("Order stock against Poisson demand", problems.inventory),
    "garnet": ("A random model of any size", problems.garnet),
}
BUILT_IN = {
    **{name: summary for name, (summary, _) in building.NAMED.items()},
    "inverted-pendulum": "A pole on a cart: CartPole-v1, with its physics as options",
    **{name: summary for name, (summary, _) in PROBLEMS.items()},
}

_FILE_ENDINGS = (".py", ".txt", ".csv", ".tsv", ".map", ".toml", ".rlt", ".xlsx")
# A grid world's time limit: enough to visit each open cell a few times, and never very short.
_STEPS_PER_CELL = 4
_FEWEST_GRID_STEPS = 200


def make(
    source: Any, /, *, render_mode: str | None = None, max_episode_steps: int | None = None, **options: Any
) -> Env:
    """An environment from a built-in name, a Gymnasium id, a file, an `MDP` or a `Simulator`.

    A file is a map (.txt, .csv, .tsv, .map), a world (.toml), a table of transitions (.csv), a plug-in (.py) or a
    saved simulator (.rlt). `options` go to whatever makes it. An environment is returned as it is.
    """
    limit = None if max_episode_steps is None else checks.whole("max_episode_steps", max_episode_steps)
    if isinstance(source, EnvSpec):
        return _environment(gymnasium.make(source, max_episode_steps=limit, **options), render_mode, None)
    if not isinstance(source, str | os.PathLike):
        checks.among("option", options, [])
        return _environment(source, render_mode, limit)
    name = os.fspath(source)
    path = file_of(name)
    if path is not None:
        env = _from_file(path, render_mode, limit, options)
    elif name in building.NAMED:
        env = _environment(building.NAMED[name][1](**options), render_mode, limit)
    elif name in PROBLEMS:
        checks.keywords("option", PROBLEMS[name][1], options)
        env = _environment(PROBLEMS[name][1](**options), render_mode, limit)
    else:
        env = _registered(
            "rltoolkit/InvertedPendulum-v0" if name == "inverted-pendulum" else name, render_mode, limit, options
        )
    if path is not None or name in BUILT_IN:
        vars(env.unwrapped)["title"] = Path(name).name
    return env


def as_env(source: Any) -> Env:
    """What callers pass as `env`: an environment, or anything that `make` takes."""
    return source if isinstance(source, gymnasium.Env) else make(source)


def file_of(name: str) -> Path | None:
    """The file that a name stands for. A built-in name or a Gymnasium id wins over a file that is called the same."""
    if name in BUILT_IN or name in gymnasium.registry:
        return None
    path = Path(name).expanduser()
    if path.is_file():
        return path
    if path.suffix.lower() in _FILE_ENDINGS or path.is_dir():
        raise InputError(f"There is no file {name}.")
    return None


def _environment(thing: Any, render_mode: str | None, limit: int | None, draw: Any = None) -> Env:
    if isinstance(thing, Grid):
        env: Env = GridWorld(thing, render_mode)
        env.spec = replace(gymnasium.spec("rltoolkit/GridWorld-v0"), kwargs={"map": thing, "render_mode": render_mode})
        open_cells = int(np.count_nonzero(~thing.terminal))
        return gymnasium.wrappers.TimeLimit(env, limit or max(_FEWEST_GRID_STEPS, _STEPS_PER_CELL * open_cells))
    if isinstance(thing, MDP | Simulator):
        return to_env(thing, max_steps=limit, render_mode=render_mode, draw=draw)
    if not isinstance(thing, gymnasium.Env):
        cause = f"Expected a name, a path, a Gymnasium environment, an MDP or a Simulator, not {type(thing).__name__}."
        if hasattr(thing, "num_envs"):
            cause += " Give a single environment, not a vector of them."
        raise InputError(cause)
    if render_mode is not None and thing.render_mode != render_mode:
        checks.among("render_mode", [render_mode], thing.metadata.get("render_modes", []))
        thing.unwrapped.render_mode = render_mode
    return thing if limit is None else wrappers.limited(thing, limit)


def _from_file(path: Path, render_mode: str | None, limit: int | None, options: dict[str, Any]) -> Env:
    suffix = path.suffix.lower()
    if suffix == ".py":
        return _from_plugin(path, render_mode, limit, options)
    if suffix == ".toml":
        return _environment(building.read_world(path, **options), render_mode, limit)
    if suffix == ".rlt":
        return _environment(_saved_simulator(path, **options), render_mode, limit)
    source = text.read(path)
    if transitions.is_table(source):
        checks.keywords("option", transitions.read_transitions, options, skip=["path"])
        return _environment(transitions.read_transitions(path, **options), render_mode, limit)
    return _environment(building.read_map(path, source, **options), render_mode, limit)


def _from_plugin(path: Path, render_mode: str | None, limit: int | None, options: dict[str, Any]) -> Env:
    module = plugins.load(path, "make")
    checks.keywords(f"option of {path.name}", module.make, options)
    if render_mode and "render_mode" in inspect.signature(module.make).parameters:
        options = options | {"render_mode": render_mode}
    with plugins.blamed():
        thing = module.make(**options)
    if not isinstance(thing, gymnasium.Env | MDP | Simulator):
        raise InputError(
            f"{path}: make() must return a Gymnasium environment, an MDP or a Simulator, not {type(thing).__name__}."
        )
    limit = limit or getattr(module, "MAX_STEPS", None)
    return _environment(thing, render_mode, limit, getattr(module, "draw", None))


def _saved_simulator(path: Path, target: Any = None, trust: bool = False, **others: Any) -> Simulator:
    from rltoolkit.files.saved import archive
    from rltoolkit.learning.learned_simulator import LearnedSimulator

    checks.among("option", others, ["target", "trust"])
    simulator = archive.load(path, trust=trust, borrow=lambda name: None)
    if not isinstance(simulator, LearnedSimulator):
        raise InputError(f"{path} holds an agent, not a simulator. Pass it with --agent, or to rl.load.")
    if target is None and simulator.step.reward is None:
        raise InputError(
            f"{path} has no reward. Give it a target, such as --set target.{(simulator.names or 's')[0]}=0."
        )
    return simulator if target is None else simulator.with_task(target=target)


def _registered(name: str, render_mode: str | None, limit: int | None, options: dict[str, Any]) -> Env:
    if render_mode is not None:
        options = options | {"render_mode": render_mode}
    try:
        with plugins.blamed():
            return gymnasium.make(name, max_episode_steps=limit, **options)
    except (gymnasium.error.UnregisteredEnv, gymnasium.error.DeprecatedEnv):
        refusal = unknown("environment", name, [*BUILT_IN, *gymnasium.registry])
        raise InputError(f"{refusal} For one from another package, write module:Env-v0.") from None
    except (gymnasium.error.Error, ImportError) as error:
        raise InputError(f"Cannot make {name!r}: {error}") from None
    except (TypeError, KeyError) as error:
        spec = gymnasium.registry.get(name.rpartition(":")[2])
        if spec is not None and isinstance(spec.entry_point, str):
            checks.keywords(
                f"option of {name}", gymnasium.envs.registration.load_env_creator(spec.entry_point), options
            )
        raise InputError(f"Cannot make {name!r} with {options}: {error}") from error
