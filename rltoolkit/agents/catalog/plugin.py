"""Users' own agents: a `train(env, steps, seed, **options)` that returns an agent, or yields them as it learns."""

import contextlib
import inspect
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from rltoolkit.agents.answers import Reader
from rltoolkit.agents.catalog.kind import Kind
from rltoolkit.agents.declaring import Trainer
from rltoolkit.agents.trained.base import Progress
from rltoolkit.core import checks
from rltoolkit.core.errors import InputError
from rltoolkit.envs.playing.live import LiveEnv, StepsSpent
from rltoolkit.files import plugins

ACCESS = ("model", "simulator", "known reward", "samples", "unknown")
# What the deep baselines get, so that a learner which does not say is compared with them fairly.
_DEFAULT_STEPS = 100_000


def from_file(path: Path) -> Kind:
    module = plugins.load(path, "train")
    return _kind(path.stem, module.train, module)


def from_function(function: Callable[..., object]) -> Kind:
    return _kind(getattr(function, "__name__", "agent"), function, function)


def _kind(name: str, function: Callable[..., object], owner: object) -> Kind:
    """`owner` may have an `ACCESS` and a default number of `STEPS`."""
    access = getattr(owner, "ACCESS", "unknown")
    checks.among("ACCESS", [access], ACCESS)
    try:
        inspect.signature(function).bind_partial("env", "steps", "seed")
    except TypeError:
        raise InputError(f"{name}: a plug-in's function must be train(env, steps, seed, **options).") from None
    steps = checks.whole("STEPS", getattr(owner, "STEPS", _DEFAULT_STEPS), 0)

    def train(env: LiveEnv, seed: int, **options: Any) -> Iterator[Progress]:
        reader = Reader(env, seed, options.get("discount"), access)
        return _reports(name, env, reader, lambda: function(env, env.cap, seed, **options))

    declared = Trainer(train, list_options=lambda: _option_names(function), list_defaults=lambda: _defaults(function))
    return Kind(name, access, steps, declared, "A plug-in")


def _defaults(function: Callable[..., object]) -> dict[str, object]:
    given = list(inspect.signature(function).parameters)[: len(("env", "steps", "seed"))]
    return {name: value for name, value in checks.defaults_of(function).items() if name not in given}


def _option_names(function: Callable[..., object]) -> list[str] | None:
    if checks.takes_anything(function):
        return None
    return checks.keywords_of(function)[len(("env", "steps", "seed")) :]


def _reports(name: str, env: LiveEnv, reader: Reader, run: Callable[[], object]) -> Iterator[Progress]:
    count = 0
    # A learner that yields may simply run until the cap stops it.
    with contextlib.suppress(StepsSpent), plugins.blamed(unless=StepsSpent):
        result = run()
        answers = result if isinstance(result, Iterator) else [result]
        for count, answer in enumerate(answers, 1):
            yield reader.progress(answer, f"Iteration {count}")
            reported = env.steps
    if not count and env.steps == env.cap:
        raise InputError(f"{name} gave no agent. It must stop after the {env.cap} steps that it is given.")
    if not count:
        raise InputError(f"{name} gave no agent.")
    if env.steps > reported:  # What it last yielded may have gone on learning.
        yield reader.progress(answer, f"Iteration {count}")
