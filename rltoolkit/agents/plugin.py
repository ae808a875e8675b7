"""Users' own agents: a `train(env, steps, seed, **options)` that returns an agent, or yields them as it learns."""

import contextlib
import functools
import inspect
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from rltoolkit.agents.answers import Reader
from rltoolkit.agents.trained.base import Progress
from rltoolkit.core import checks
from rltoolkit.core.errors import InputError
from rltoolkit.envs.live import LiveEnv, StepsSpent
from rltoolkit.files import plugins

ACCESS = ("model", "simulator", "known reward", "samples", "unknown")
_DEFAULT_STEPS = 100_000


def trainer(source: Any) -> tuple[str, Callable[..., Iterator[Progress]], str, int]:
    """The name, trainer, access and default steps of a plug-in file or function."""
    if callable(source):
        name, function, told = getattr(source, "__name__", "agent"), source, source
    else:
        told = plugins.load(Path(source), "train")
        name, function = Path(source).stem, told.train
    access = getattr(told, "ACCESS", "unknown")
    checks.among("ACCESS", [access], ACCESS)
    try:
        inspect.signature(function).bind_partial("env", "steps", "seed")
    except TypeError:
        raise InputError(f"{name}: a plug-in's function must be train(env, steps, seed, **options).") from None

    @functools.wraps(function)
    def run(env: LiveEnv, seed: int, **options: Any) -> Iterator[Progress]:
        reader, count = Reader(env, seed, options.get("discount"), access), 0
        # A learner that yields may simply run until the cap stops it.
        with contextlib.suppress(StepsSpent), plugins.blamed(unless=StepsSpent):
            result = function(env, env.cap, seed, **options)
            for count, item in enumerate(result if isinstance(result, Iterator) else [result], 1):
                yield reader.progress(item, f"Iteration {count}")
                reported = env.steps
        if count and env.steps > reported:  # What it last yielded may have gone on learning.
            yield reader.progress(item, f"Iteration {count}")
        if not count:
            spent = f" It must stop after the {env.cap} steps that it is given." * (env.steps == env.cap)
            raise InputError(f"{name} gave no agent.{spent}")

    return name, run, access, checks.whole("STEPS", getattr(told, "STEPS", _DEFAULT_STEPS), 0)
