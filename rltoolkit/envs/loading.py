"""`make`: an environment from a name, a file or a model."""

import contextlib
import importlib
import inspect
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

import gymnasium
from gymnasium.envs.registration import EnvSpec, load_env_creator
from gymnasium.wrappers import RenderCollection

from rltoolkit.core import checks
from rltoolkit.core.errors import InputError, unknown
from rltoolkit.envs import capabilities, registry, wrappers
from rltoolkit.envs.conversion import to_env
from rltoolkit.envs.door import entry, old_gym
from rltoolkit.envs.native.base import Draw
from rltoolkit.envs.wrappers import Env
from rltoolkit.files import plugins, text, workbooks
from rltoolkit.mdp.model import MDP
from rltoolkit.simulation.simulator import Simulator

# Each built-in name, with a line about it.
BUILT_IN = {name: world.summary for name, world in registry.WORLDS.items()}
# With those of the registered readers: a name that ends so was meant as a file, and not as a Gymnasium id.
_FILE_ENDINGS = (".py", ".txt", ".csv", ".tsv", ".rlt", ".xlsx")

Options = dict[str, Any]


@runtime_checkable
class Description(Protocol):
    """A world's own data, which knows what environment plays it."""

    def as_env(self, render_mode: str | None, max_episode_steps: int | None) -> Env: ...


def make(
    source: object, /, *, render_mode: str | None = None, max_episode_steps: int | None = None, **options: Any
) -> Env:
    """An environment from a built-in name, a Gymnasium id, a file, an `MDP` or a `Simulator`.

    A file is a map (.txt, .csv, .tsv, .xlsx, .map), a world (.toml), a table of transitions (.csv, .xlsx), a plug-in
    (.py) or a saved `MDP` or simulator (.rlt). `options` go to whatever makes it. An environment is returned as it is,
    unless it was written for the old gym.
    """
    limit = None
    if max_episode_steps is not None:
        limit = checks.whole("max_episode_steps", max_episode_steps)
    if render_mode == "rgb_array_list":
        return RenderCollection(make(source, render_mode="rgb_array", max_episode_steps=limit, **options))
    if isinstance(source, EnvSpec):
        return _environment(_from_spec(source, limit, options), render_mode, None)
    if not isinstance(source, str | os.PathLike):
        checks.among("option", options, [])
        return _environment(source, render_mode, limit)
    name = os.fspath(source)
    path = file_of(name)
    if path is not None:
        env = _from_file(path, render_mode, limit, options)
    elif name in registry.WORLDS:
        env = _built_in(registry.WORLDS[name], render_mode, limit, options)
    else:
        return _registered(name, render_mode, limit, options)
    vars(env.unwrapped)["title"] = Path(name).name
    return env


def as_env(source: object, /, **options: Any) -> Env:
    """Whatever `make` takes, as an environment that keeps the conventions. All that callers pass comes in here."""
    return entry.admitted(make(source, **options))


def as_drawable_env(source: object, /, **options: Any) -> Env:
    """`as_env`, made with a render mode if it is somebody else's and has pictures: it may prepare them only then."""
    env = as_env(source, **options)
    if not isinstance(source, str | os.PathLike) or capabilities.is_familiar(env) or "render_mode" in options:
        return env
    if env.render_mode is None and "rgb_array" in env.metadata.get("render_modes", ()):
        with contextlib.suppress(InputError):  # Its constructor may take no render mode.
            return as_env(source, render_mode="rgb_array", **options)
    return env


def file_of(name: str) -> Path | None:
    """The file that a name stands for. A built-in name or a Gymnasium id wins over a file that is called the same."""
    if name in registry.WORLDS or name in gymnasium.registry:
        return None
    path = Path(name).expanduser()
    if path.is_file():
        return path
    if path.suffix.lower() in (*_FILE_ENDINGS, *registry.READERS) or path.is_dir():
        raise InputError(f"There is no file {name}.")
    file = Path(name.rpartition(":")[0])
    if file.suffix == ".py" and file.expanduser().is_file():  # As one names an agent's class.
        raise InputError(
            f"Give {file} alone, and its make() is called. For an id that it registers, write {file.stem}:Env-v0."
        )
    return None


def _environment(thing: object, render_mode: str | None, limit: int | None, draw: Draw | None = None) -> Env:
    if isinstance(thing, MDP | Simulator):
        return to_env(thing, max_steps=limit, render_mode=render_mode, draw=draw)
    if entry.is_old(thing):
        thing = entry.admitted(thing)
    if isinstance(thing, gymnasium.Env):
        return _adjusted(thing, render_mode, limit)
    if isinstance(thing, Description):
        return thing.as_env(render_mode, limit)
    cause = f"Expected a name, a path, a Gymnasium environment, an MDP or a Simulator, not {type(thing).__name__}."
    if hasattr(thing, "num_envs"):
        cause += " Give a single environment, not a vector of them."
    raise InputError(cause)


def _adjusted(env: Env, render_mode: str | None, limit: int | None) -> Env:
    if render_mode is not None and env.render_mode != render_mode:
        checks.among("render_mode", [render_mode], env.metadata.get("render_modes", []))
        env.unwrapped.render_mode = render_mode
    if limit is None:
        return env
    return wrappers.limited(env, limit)


def _built_in(world: registry.World, render_mode: str | None, limit: int | None, options: Options) -> Env:
    if world.maker in gymnasium.registry:
        return _registered(world.maker, render_mode, limit, options)
    maker = registry.resolve(world.maker)
    checks.keywords("option", maker, options)
    return _environment(maker(**options), render_mode, limit)


def _from_file(path: Path, render_mode: str | None, limit: int | None, options: Options) -> Env:
    suffix = path.suffix.lower()
    if suffix == ".py":
        return _from_plugin(path, render_mode, limit, options)
    if suffix == ".rlt":
        return _environment(_saved_model(path, options), render_mode, limit)
    return _environment(_from_text(path, options), render_mode, limit)


def _from_text(path: Path, options: Options) -> object:
    from rltoolkit.envs.tables import transitions  # Only a file needs it, and it takes time to import.

    source = text.read(path, lambda sheet: 2 * transitions.has_header(sheet) + workbooks.symbolic(sheet))
    reader = registry.READERS.get(path.suffix.lower())
    if reader is None and transitions.is_table(source):
        checks.keywords("option", transitions.read_transitions, options, skip=["path"])
        return transitions.read_transitions(path, **options)
    read = registry.resolve(reader or registry.READERS[registry.ANY_TEXT])
    return read(path, source, **options)


def _from_plugin(path: Path, render_mode: str | None, limit: int | None, options: Options) -> Env:
    module = plugins.load(path, "make")
    checks.keywords(f"option of {path.name}", module.make, options)
    with plugins.blamed():
        thing = _made_by(module.make, render_mode, options)
    if not (isinstance(thing, gymnasium.Env | MDP | Simulator) or entry.is_old(thing)):
        raise InputError(
            f"{path}: make() must return a Gymnasium environment, an MDP or a Simulator, not {type(thing).__name__}."
        )
    limit = limit or getattr(module, "MAX_STEPS", None)
    return _environment(thing, render_mode, limit, getattr(module, "draw", None))


def _made_by(maker: Callable[..., object], render_mode: str | None, options: Options) -> object:
    if render_mode and "render_mode" in inspect.signature(maker).parameters:
        return maker(**options, render_mode=render_mode)
    if render_mode and checks.takes_anything(maker):
        with contextlib.suppress(TypeError, InputError):  # It may pass its options to something that takes no mode.
            return maker(**options, render_mode=render_mode)
    return maker(**options)


def _saved_model(path: Path, options: Mapping[str, Any]) -> MDP | Simulator:
    from rltoolkit.files.saved import archive
    from rltoolkit.solvers.solution import BaseSolution

    saved = archive.load(path, trust=options.get("trust", False), borrow=lambda name: None)
    if isinstance(saved, BaseSolution):
        saved = saved.mdp
    if isinstance(saved, MDP):
        checks.among("option", options, ["trust"])
        return saved
    return _with_task(path, saved, options)


def _with_task(path: Path, simulator: object, options: Mapping[str, Any]) -> Simulator:
    from rltoolkit.learning.learned_simulator import LearnedSimulator

    checks.among("option", options, ["target", "trust"])
    if not isinstance(simulator, LearnedSimulator):
        raise InputError(f"{path} holds an agent, not a simulator or a model. Pass it with --agent, or to rl.load.")
    if options.get("target") is not None:
        return simulator.with_task(target=options["target"])
    if simulator.step.reward is None:
        coordinate = (simulator.names or "s")[0]
        raise InputError(f"{path} has no reward. Give it a target, such as --set target.{coordinate}=0.")
    return simulator


def _registered(name: str, render_mode: str | None, limit: int | None, options: Options) -> Env:
    if render_mode is not None:
        options = options | {"render_mode": render_mode}
    try:
        with plugins.blamed():
            return _environment(_from_id(name, limit, options), None, None)
    except (gymnasium.error.UnregisteredEnv, gymnasium.error.DeprecatedEnv):
        refusal = unknown("environment", name, [*registry.WORLDS, *gymnasium.registry])
        raise InputError(f"{refusal} For one from another package, write module:Env-v0.") from None
    except (gymnasium.error.Error, ImportError) as error:
        raise InputError(f"Cannot make {name!r}: {error}") from None
    except (TypeError, KeyError) as error:
        spec = gymnasium.registry.get(name.rpartition(":")[2])
        if spec is not None and isinstance(spec.entry_point, str):
            checks.keywords(f"option of {name}", load_env_creator(spec.entry_point), options)
        raise InputError(f"Cannot make {name!r} with {options}: {error}") from error


def _from_id(name: str, limit: int | None, options: Options) -> Env:
    """From Gymnasium's registry or, failing that, the old gym's."""
    module, _, bare_name = name.rpartition(":")
    if module:
        importlib.import_module(module)
    if bare_name not in gymnasium.registry:
        _load_announced(bare_name)
    spec = gymnasium.registry.get(bare_name) or old_gym.registered(bare_name)
    if spec is None:  # Gymnasium finds the latest version, or says what is wrong.
        return gymnasium.make(name, max_episode_steps=limit, **options)
    return _from_spec(spec, limit, options)


def _from_spec(spec: Any, limit: int | None, options: Options) -> Env:
    creator = spec.entry_point
    if isinstance(creator, str):
        creator = load_env_creator(creator)
    is_foreign_class = isinstance(creator, type) and not issubclass(creator, gymnasium.Env)
    if isinstance(spec, EnvSpec) and not is_foreign_class:
        source = spec.id if gymnasium.registry.get(spec.id) is spec else spec
        return gymnasium.make(source, max_episode_steps=limit, **options)
    return _environment(old_gym.from_spec(spec, options), None, limit)


def _load_announced(name: str) -> None:
    """Register the ids of a package that announces their namespace, as Gymnasium itself did before 1.0."""
    from importlib import metadata

    namespace, _, _ = name.rpartition("/")
    if namespace:
        for announced in metadata.entry_points(group="gymnasium.envs", name=namespace):
            announced.load()()
