"""A pandas Series or DataFrame as an array in a model's own order.

NumPy would take its rows as they come, which is wrong once it has been sorted. It is known by what it offers, so pandas
is never imported.
"""

from typing import Any, TypeAlias

import numpy as np

from rltoolkit.core.arrays import Array, Bools, Ints
from rltoolkit.core.errors import InputError
from rltoolkit.mdp.labels import Axis, Labels, key

# A Series or a DataFrame.
Frame: TypeAlias = Any


def is_frame(given: object) -> bool:
    return hasattr(given, "index") and hasattr(given, "to_numpy")


def aligned(name: str, frame: Frame, labels: Labels, optional: Bools | bool = False) -> Array:
    """(S,) from a Series indexed by state, or (S, A) from a DataFrame that also has a column for each action.

    It may lack the `optional` states, which get 0. `name` says what it is in an error.
    """
    frame = _by_state(frame, labels)
    cells = frame.to_numpy()
    if frame.ndim == 2:
        actions = _places(name, "action", frame.columns, labels.actions, optional=False)
        cells = cells[:, np.argsort(actions)]
    states = _places(name, "state", frame.index, labels.states, optional)
    result = np.zeros((len(labels.states), *cells.shape[1:]), cells.dtype)
    result[states] = cells
    return result


def column(given: object, heading: str, labels: Labels) -> Frame | None:
    """The "action" or "value" of each state, if `given` is laid out as `Solution.to_frame` does it and has them."""
    frame: Frame = given
    if not is_frame(frame) or frame.ndim != 2 or not _has_heading(frame, heading, labels):
        return None
    return _by_state(frame, labels)[heading]


def _has_heading(frame: Frame, heading: str, labels: Labels) -> bool:
    """Whether it has this column, and not because an action is so named."""
    return heading in frame.columns.tolist() and set(map(key, frame.columns)) != set(labels.actions.texts)


def _by_state(frame: Frame, labels: Labels) -> Frame:
    if frame.ndim == 2 and _has_heading(frame, "state", labels):
        return frame.set_index("state")
    return frame


def _places(name: str, kind: str, index: Frame, axis: Axis, optional: Bools | bool) -> Ints:
    """The model's number for each label of an index."""
    texts = [key(label) for label in index.tolist()]
    if index.has_duplicates:
        raise InputError(f"{name} lists the {kind} {texts[index.duplicated().argmax()]!r} twice.")
    if tuple(texts) == axis.texts:
        return np.arange(len(axis))
    numbers = {text: place for place, text in enumerate(axis.texts)}
    strangers = [text for text in texts if text not in numbers]
    if strangers:
        return _places_without_labels(name, kind, index, axis, strangers)

    places = np.array([numbers[text] for text in texts], np.int64)
    is_default_index = hasattr(index, "step") and index.tolist() == list(range(len(axis)))
    if is_default_index:
        raise InputError(
            f"{name} counts its {kind}s 0, 1, 2, which may be places or this model's {kind}s ({axis}). "
            f"For places, give its .to_numpy(). For labels, reindex it in the order of {kind}_labels."
        )
    missing = np.ones(len(axis), np.bool_)
    missing[places] = False
    missing &= np.logical_not(optional)
    if missing.any():
        raise InputError(f"{name} has nothing for the {kind} {axis.texts[missing.argmax()]!r}.")
    return places


def _places_without_labels(name: str, kind: str, index: Frame, axis: Axis, strangers: list[str]) -> Ints:
    """Where one side has only numbers. Those of a default index still tell the places after sorting."""
    if len(index) == len(axis):
        if set(index) == set(range(len(axis))):
            return np.array(index.tolist(), np.int64)
        # Names, or numbers that count from elsewhere, meet a model's plain numbers by position.
        if isinstance(axis.keys, range) and (len(strangers) == len(index) or index.is_monotonic_increasing):
            return np.arange(len(axis))
    raise InputError(
        f"{name} has the label {strangers[0]!r}, which is not among this model's {kind}s ({axis}). "
        "To read it by position, give its .to_numpy()."
    )
