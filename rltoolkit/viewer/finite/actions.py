"""What a diagram calls actions."""

from rltoolkit.core.arrays import Array
from rltoolkit.drawing.diagrams.scales import ActionScale
from rltoolkit.envs.spaces.layout import Layout
from rltoolkit.viewer.finite import coordinates

# Up to this many actions that have only their numbers are taken for choices, and not for amounts.
_MOST_NUMBERED = 6


def scale_of(world: Layout, listed: Array) -> ActionScale:
    """`listed` is the (A,) or (A, d) actions that a table numbers."""
    title = world.titles.action or "Action"
    if world.titles.action_names:
        return ActionScale(title, list(map(coordinates.shortened, world.titles.action_names)))
    labels = listed.tolist()
    if world.is_ours:
        labels = [world.action_label(number) for number in range(len(listed))]
    elif listed.ndim > 1:
        labels = [_label(row) for row in labels]
    numbers = coordinates.numbers_of(labels)
    if numbers is None:
        return ActionScale(title, [coordinates.shortened(coordinates.name_of(label)) for label in labels])
    names = list(map(coordinates.written, numbers.tolist()))
    if labels == list(range(len(labels))) and len(labels) <= _MOST_NUMBERED and not world.titles.action:
        return ActionScale(title, [f"action {name}" for name in names])
    return ActionScale(title, names, numbers)


def _label(levels: list[float]) -> object:
    rounded = tuple(float(f"{level:.4g}") for level in levels)
    if len(rounded) == 1:
        return rounded[0]
    return rounded
