"""What a run keeps besides its figures: its agent, and the settings that trained it."""

import ast
import json
import math
import re
import warnings
from collections.abc import Mapping

import numpy as np

from rltoolkit.agents.declaring import Options, Trainer
from rltoolkit.agents.trained.base import Agent, Progress
from rltoolkit.core.errors import ToolkitWarning
from rltoolkit.files.saved import archive


def saved(agent: Agent) -> bytes | None:
    """The contents of its file, since the benchmark's folder may be on another machine. None if it cannot be saved."""
    try:
        return archive.as_bytes("agent", agent.as_saved, agent.as_saved.borrowed)
    except Exception as error:  # Pickling a plug-in's object runs its code.
        warnings.warn(f"Its agent was not kept. {_without_addresses(str(error))}", ToolkitWarning, stacklevel=2)
        return None


def settings(trainer: Trainer, options: Options, last: Progress) -> str:
    """As JSON: the options over the defaults, with what training settled on for any that were left to it."""
    if trainer.records_settings:
        return json.dumps(plain({name: _literal(words) for name, words in last.agent.settings.items()}))
    stated = trainer.defaults() | dict(options)
    chosen = {name: last.chosen.get(name) for name, value in stated.items() if value is None}
    return json.dumps(plain(stated | chosen))


def _literal(words: str) -> object:
    try:
        return ast.literal_eval(words)
    except (ValueError, SyntaxError, TypeError):
        return _without_addresses(words)


def plain(value: object) -> object:
    """What JSON can hold. Anything else is described, in the same words in every process."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if value is None or isinstance(value, int | str) or (isinstance(value, float) and math.isfinite(value)):
        return value
    return getattr(value, "__qualname__", None) or _without_addresses(repr(value))


def _without_addresses(words: str) -> str:
    return re.sub(r" at 0x[0-9a-fA-F]+", "", words)
