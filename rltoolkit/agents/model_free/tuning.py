"""A learner's exploration and learning rate, read and changed in the middle of its run."""

from collections.abc import Iterator, Mapping
from typing import Any, TypeVar

from rltoolkit.learning.model_free.acting import Exploration
from rltoolkit.learning.model_free.reinforce import Reinforce
from rltoolkit.learning.model_free.step_sizes import FALLING, StepSize

Part = TypeVar("Part")


def in_force(learner: object, time: int) -> dict[str, float | None]:
    """Its "epsilon" and its "learning_rate", if it has them. A rate that falls with the visits is None."""
    if isinstance(learner, Reinforce):  # Its step sizes are only the baseline's.
        return {"learning_rate": learner.ascent.rate}
    epsilons = [part.at(time) for part in _parts(learner) if isinstance(part, Exploration)]
    rate = next(part.fixed for part in _parts(learner) if isinstance(part, StepSize))
    settings: dict[str, float | None] = {"epsilon": epsilons[0]} if epsilons else {}
    settings["learning_rate"] = None if rate == FALLING else rate
    return settings


def tuned(part: Part, settings: Mapping[str, float]) -> Part:
    """A learner, or a part of one, with these settings fixed. It shares the original's arrays."""
    changed: Any = part
    if isinstance(part, Reinforce):
        changed = part._replace(ascent=part.ascent._replace(rate=settings.get("learning_rate", part.ascent.rate)))
    elif isinstance(part, Exploration) and "epsilon" in settings:
        changed = Exploration(settings["epsilon"], steps=0.0)
    elif isinstance(part, StepSize) and "learning_rate" in settings:
        changed = part._replace(fixed=settings["learning_rate"])
    elif isinstance(part, tuple):
        changed = type(part)(*(tuned(field, settings) for field in part))
    result: Part = changed
    return result


def _parts(whole: object) -> Iterator[object]:
    """A learner is a named tuple of arrays, constants and other named tuples."""
    yield whole
    if isinstance(whole, tuple):
        for field in whole:
            yield from _parts(field)
