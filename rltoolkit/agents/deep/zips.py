"""Stable-Baselines3's own file format, which is also how a saved agent holds its model."""

import base64
import io
import json
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

from rltoolkit.agents.deep import classes
from rltoolkit.core import generators
from rltoolkit.core.errors import InputError
from rltoolkit.files.saved import archive

# An instance of one of Stable-Baselines3's algorithms, which cannot be named here without importing them.
Algorithm: TypeAlias = Any

# A zip does not name its algorithm. Most of sb3-contrib's have policies from a module of their own.
_OWN_POLICIES = {
    "sb3_contrib.ars.policies": "sb3_contrib:ARS",
    "sb3_contrib.common.maskable.policies": "sb3_contrib:MaskablePPO",
    "sb3_contrib.common.recurrent.policies": "sb3_contrib:RecurrentPPO",
    "sb3_contrib.crossq.policies": "sb3_contrib:CrossQ",
    "sb3_contrib.qrdqn.policies": "sb3_contrib:QRDQN",
    "sb3_contrib.tqc.policies": "sb3_contrib:TQC",
}
# Each of the rest has a setting that the others lack. A2C is the one with none, and DDPG is a case of TD3.
_OWN_SETTINGS = {
    "cg_max_steps": "sb3_contrib:TRPO",
    "clip_range": "stable_baselines3:PPO",
    "exploration_fraction": "stable_baselines3:DQN",
    "target_entropy": "stable_baselines3:SAC",
    "policy_delay": "stable_baselines3:TD3",
}
_SCHEDULES = ("learning_rate", "lr_schedule", "clip_range", "clip_range_vf", "exploration_schedule")
# Release 0.1.0 ran every schedule by a timer that was defined in this module, and that stopped when training did.
_OLD_SCHEDULE_MODULE = b"rltoolkit.agents.sb3"


@dataclass(frozen=True, eq=False)
class Model:
    """A model, which is saved and pickled as its zip, and so without its environment and buffers."""

    model: Algorithm

    @property
    def algorithm(self) -> str | type:
        """The name of one of Stable-Baselines3's algorithms, or anybody else's class."""
        owner: type = type(self.model)
        if owner in vars(classes.library()).values():
            return owner.__name__
        return owner

    @property
    def zipped(self) -> archive.Zip:
        buffer = io.BytesIO()
        self.model.save(buffer)
        return archive.Zip(buffer.getvalue())

    def __reduce__(self) -> tuple[Any, ...]:
        return unzip, (self.algorithm, bytes(self.zipped))


def unzip(algorithm: str | type, zipped: bytes) -> Model:
    """Runs whatever code the zip asks for."""
    owner: Any = algorithm
    if isinstance(algorithm, str):
        owner = getattr(classes.library(), algorithm, None)
    if owner is None:
        raise InputError(
            f"{algorithm} is not one of Stable-Baselines3's algorithms. Load it yourself, and pass the model."
        )
    with generators.kept():  # Loading seeds the global generators.
        return Model(owner.load(io.BytesIO(zipped), device="cpu", custom_objects=_settings_of_ours(zipped)))


def read(path: Path, trust: bool) -> Model | None:
    """The model in a file from Stable-Baselines3's own `save`, or None for any other zip."""
    with archive.reading(path) as file:
        if "_stable_baselines3_version" not in file.namelist():
            return None
        if not trust:
            raise archive.untrusted(path)
        zipped = path.expanduser().read_bytes()
        return unzip(classes.named(_algorithm_with(_settings(zipped))), zipped)


def _algorithm_with(settings: dict[str, Any]) -> str:
    home = settings["policy_class"].get("__module__")
    if home in _OWN_POLICIES:
        return _OWN_POLICIES[home]
    return next((name for setting, name in _OWN_SETTINGS.items() if setting in settings), "stable_baselines3:A2C")


def _settings(zipped: bytes) -> dict[str, Any]:
    with zipfile.ZipFile(io.BytesIO(zipped)) as file:
        return dict(json.loads(file.read("data")))


def _settings_of_ours(zipped: bytes) -> dict[str, object]:
    """The pickled settings that name our modules. Stable-Baselines3 would look for those where they used to be."""
    from rltoolkit.files.saved import pickles

    found = {}
    for name, setting in _settings(zipped).items():
        if not isinstance(setting, dict) or ":serialized:" not in setting:
            continue
        pickled = base64.b64decode(setting[":serialized:"])
        if name in _SCHEDULES and _OLD_SCHEDULE_MODULE in pickled:
            found[name] = pickles.loads(pickled)(0.0)  # It gives one number, whatever the progress.
        elif b"rltoolkit" in pickled:
            found[name] = pickles.loads(pickled)
    return found
