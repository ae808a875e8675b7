"""Reading the labels of states as coordinates: numbers, tuples and dataclasses, with a few odd labels among them."""

import ast
import contextlib
import dataclasses
import math
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from enum import Enum
from numbers import Real
from typing import Self

import numpy as np

from rltoolkit.core.arrays import Bools, Floats, Ints
from rltoolkit.drawing import lettering
from rltoolkit.drawing.axes import Axis
from rltoolkit.mdp.coordinates import Coordinates
from rltoolkit.mdp.labels import key
from rltoolkit.mdp.titles import Titles

NO_LEVEL = -1
# Labels of another form than the rest go in a legend, which has room for this many. Terminal states need none.
_MOST_ODD = 8
# Whole numbers get the levels between them too, unless there would be this many times as many.
_MOST_FILLING = 2
# Up to this many levels each get a tick.
_FEW_LEVELS = 12
_LONGEST_NAME = 24
_NO_YES = ("no", "yes")


@dataclass(frozen=True, eq=False)
class Coordinate:
    """Its levels are its `numbers`, in ascending order, and then its `words`.

    Attributes:
        level_of: (S,): each state's level, or NO_LEVEL.
        names: For the numbers 0, 1, 2, ... An empty one leaves the number as it is.
    """

    title: str
    numbers: Floats
    words: tuple[str, ...]
    level_of: Ints
    names: Sequence[str] = ()

    def __len__(self) -> int:
        return len(self.numbers) + len(self.words)

    def name(self, level: int) -> str:
        if level >= len(self.numbers):
            return shortened(self.words[level - len(self.numbers)])
        number = float(self.numbers[level])
        if number.is_integer() and 0 <= number < len(self.names) and self.names[int(number)]:
            return shortened(self.names[int(number)])
        return written(number)

    def level(self, value: object) -> int | None:
        """The level that has this value or this name."""
        atom = _atom(value)
        if atom in self.words:
            return len(self.numbers) + self.words.index(str(atom))
        if atom in self.names:
            atom = float(self.names.index(atom))
        if isinstance(atom, float) and atom in self.numbers:
            return int(self.numbers.searchsorted(atom))
        return None

    def axis(self, levels: range) -> Axis:
        """For a cell at each of these levels, in this order. Evenly spaced numbers lie at their own values."""
        if self.words or not _is_even(self.numbers):
            places = np.array(levels, float)
            half = levels.step / 2
        else:
            places = self.numbers[levels]
            half = levels.step * float(np.diff(self.numbers[:2]).sum() or 1) / 2
        axis = Axis(self.title, places[0] - half, places[-1] + half, whole=bool((places % 1 == 0).all()))
        if len(levels) > _FEW_LEVELS and not self.words and not any(self.names) and _is_even(self.numbers):
            return axis
        every = math.ceil(len(levels) / _FEW_LEVELS**2)
        ticks = sorted(zip(places[::every].tolist(), map(self.name, levels[::every]), strict=True))
        return axis._replace(ticks=ticks)

    def among(self, states: Bools) -> Self:
        """With only the levels of these states."""
        used, levels = np.unique(self.level_of[states], return_inverse=True)
        level_of = np.full(len(states), NO_LEVEL)
        level_of[states] = levels
        return replace(self, numbers=self.numbers[used], level_of=level_of)


def of_lattice(ranges: Sequence[range]) -> list[Coordinate]:
    """For states that are all the combinations of these numbers, in C order."""
    levels = np.indices([len(one) for one in ranges], np.int32).reshape(len(ranges), -1)
    numbers = (np.arange(one.start, one.stop, one.step, dtype=float) for one in ranges)
    return [Coordinate("", *parts) for parts in zip(numbers, [()] * len(ranges), levels, strict=True)]


def of_labels(labels: Sequence[Hashable], terminal: Bools) -> list[Coordinate]:
    """There are none if the labels are mostly names, or have no common form."""
    if isinstance(labels, range) and labels.step > 0:
        return of_lattice([labels])
    if isinstance(labels, Coordinates):
        return of_lattice([range(count) for count in labels.shape])
    rows = list(map(_parts, labels))
    lengths = np.fromiter(map(len, rows), int)
    [(length, _)] = Counter(lengths.tolist()).most_common(1)
    regular = lengths == length
    if length == 1:
        regular &= [len(row) == 1 and isinstance(_atom(row[0]), float) for row in rows]
    odd = np.count_nonzero(~regular & ~terminal)
    if not length or odd > _MOST_ODD or odd >= np.count_nonzero(regular & ~terminal):
        return []
    states = np.flatnonzero(regular)
    columns = zip(*(rows[state] for state in states.tolist()), strict=True)
    found = [_coordinate(column, states, len(labels)) for column in columns]
    fields = _field_names(labels[states[0]])
    return [replace(one, title=_title(name)) for one, name in zip(found, fields, strict=True)]


def titled(found: Sequence[Coordinate], titles: Titles, fields: Sequence[str] = ()) -> list[Coordinate]:
    """By the `titles` if there is one for each; or else by the names of their `fields`, or by their places."""
    candidates = [list(titles.states), list(map(_title, fields)), [one.title for one in found]]
    chosen = next(names for names in candidates if len(names) == len(found))
    result = []
    for place, (one, title) in enumerate(zip(found, chosen, strict=True)):
        default = "State" if len(found) == 1 else f"State[{place}]"
        result.append(replace(one, title=title or default, names=titles.level_names.get(title, one.names)))
    return result


def written(number: float) -> str:
    """A whole number has no commas, for it may be a year."""
    if number.is_integer() and abs(number) < 10_000:
        return lettering.true_minus(str(int(number)))
    return lettering.number(number)


def shortened(name: str, longest: int = _LONGEST_NAME) -> str:
    if len(name) <= longest:
        return name
    half = longest // 2
    return f"{name[:half]}…{name[1 - half :]}"


def name_of(label: Hashable) -> str:
    """With no names of classes or fields."""
    if isinstance(label, Enum):
        return label.name
    if isinstance(label, tuple) or dataclasses.is_dataclass(label):
        return f"({', '.join(map(name_of, _parts(label)))})"
    return key(label)


def numbers_of(labels: Sequence[Hashable]) -> Floats | None:
    """If all are numbers, or read as numbers."""
    atoms = list(map(_atom, labels))
    if all(isinstance(atom, float) for atom in atoms):
        return np.array(atoms)
    return None


def _coordinate(column: Sequence[Hashable], states: Ints, n_states: int) -> Coordinate:
    atoms = {value: _atom(value) for value in dict.fromkeys(column)}
    numbers = _filled(np.unique([atom for atom in atoms.values() if isinstance(atom, float)]))
    words = tuple(dict.fromkeys(atom for atom in atoms.values() if isinstance(atom, str)))
    places = {atom: level for level, atom in enumerate([*numbers.tolist(), *words])}
    levels = {value: places[atom] for value, atom in atoms.items()}
    level_of = np.full(n_states, NO_LEVEL)
    level_of[states] = np.fromiter(map(levels.__getitem__, column), int)
    if all(isinstance(value, bool | np.bool_) for value in atoms):
        return Coordinate("", numbers, words, level_of, _NO_YES)
    return Coordinate("", numbers, words, level_of)


def _filled(numbers: Floats) -> Floats:
    """So that a row of walls, say, keeps its place on a map."""
    if len(numbers) < 2 or (numbers % 1).any() or np.abs(numbers).max() > np.iinfo(np.int32).max:
        return numbers
    step = np.gcd.reduce(np.diff(numbers).astype(int))
    if np.ptp(numbers) / step >= _MOST_FILLING * len(numbers):
        return numbers
    return np.arange(numbers[0], numbers[-1] + 1, step)


def _is_even(numbers: Floats) -> bool:
    steps = np.diff(numbers)
    return bool(np.allclose(steps, steps[:1], atol=0))


def _parts(label: object) -> tuple[Hashable, ...]:
    """With any nesting undone. A table from a file has its tuples as text."""
    if isinstance(label, str) and label.startswith("("):
        with contextlib.suppress(ValueError, TypeError, SyntaxError, MemoryError, RecursionError):
            parsed = ast.literal_eval(label)
            hash(parsed)
            label = parsed
    if isinstance(label, tuple):
        if all(type(part) is int for part in label):  # The commonest case, and there may be millions.
            return label
        return tuple(part for item in label for part in _parts(item))
    if dataclasses.is_dataclass(label):
        return _parts(tuple(getattr(label, field.name) for field in dataclasses.fields(label) if field.compare))
    return (label,)


def _field_names(label: object) -> list[str]:
    """One for each of its `_parts`. It is empty where there is none."""
    names: Sequence[str] = getattr(label, "_fields", ())
    if dataclasses.is_dataclass(label):
        names = [field.name for field in dataclasses.fields(label) if field.compare]
    if not names:
        if isinstance(label, tuple):
            return [name for item in label for name in _field_names(item)]
        return [""] * len(_parts(label))
    result = []
    for name in names:
        inner = _field_names(getattr(label, name))
        if len(inner) == 1:
            result.append(name)
        else:
            result += [one or f"{name}[{place}]" for place, one in enumerate(inner)]
    return result


def _title(field: str) -> str:
    """A lone letter is a symbol, and keeps its case."""
    words = field.replace("_", " ").strip()
    if len(words) <= 1:
        return words
    return words[0].upper() + words[1:]


def _atom(value: object) -> float | str:
    """A finite number, also if it is written as text; or else a name."""
    if isinstance(value, Enum):
        return value.name
    if isinstance(value, Real | np.bool_ | str):
        with contextlib.suppress(ValueError, OverflowError):
            if math.isfinite(float(value)):
                return float(value)
    return name_of(value)
