"""Names of states and actions in a table, and whether their letter case tells them apart.

`Worn` and `worn` may be one state typed two ways, while `a` and `A` may be two states. The probabilities and the
transitions usually allow only one reading. Where they allow both, the user is asked.
"""

import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from rltoolkit.core.arrays import Bools, Floats, Ints
from rltoolkit.core.errors import InputError, unknown
from rltoolkit.mdp.validation import SUM_TOLERANCE

# A name with fewer letters is a symbol, such as `a` or `Aa`, whose case is likely to be meant.
_WORD_LETTERS = 3


def spelling(name: str) -> str:
    """A name without the differences that cannot be seen: in spaces, and in how an accent is encoded."""
    return " ".join(unicodedata.normalize("NFC", name).split())


def folded(name: str) -> str:
    return spelling(name).casefold()


class Names:
    """Finds a name's number by its spelling or, failing that, in any letter case."""

    def __init__(self, labels: Iterable[str]) -> None:
        self.labels = list(labels)
        self._exact: dict[str, list[int]] = defaultdict(list)
        self._folded: dict[str, list[int]] = defaultdict(list)
        for number, label in enumerate(self.labels):
            self._exact[label].append(number)
            self._folded[folded(label)].append(number)

    def matches(self, name: str) -> list[int]:
        return self._exact.get(name) or self._folded.get(folded(name), [])

    def find(self, kind: str, name: str) -> int:
        """The one number that a name stands for. `kind` says what the name is in an error."""
        found = self.matches(name)
        if not found:
            raise unknown(kind, name, self.labels)
        if len(found) > 1:
            raise InputError(f"The {kind} {name!r} may be {self.labels[found[0]]!r} or {self.labels[found[1]]!r}.")
        return found[0]


def numbered(names: Sequence[str], match_case: bool) -> tuple[list[str], Ints]:
    """Labels in the order met, each in its first spelling, and the number of each of `names`."""
    labels: list[str] = []
    by_key: dict[str, int] = {}
    by_name: dict[str, int] = {}
    for name in dict.fromkeys(names):
        key = name if match_case else name.casefold()
        if key not in by_key:
            by_key[key] = len(labels)
            labels.append(name)
        by_name[name] = by_key[key]
    return labels, np.fromiter(map(by_name.__getitem__, names), np.int64, len(names))


@dataclass(frozen=True)
class Rows:
    """A table of transitions by column, with each name in its `spelling`."""

    states: Sequence[str]
    actions: Sequence[str]
    next_states: Sequence[str]
    probabilities: Floats
    terminated: Bools


class _Reading(Enum):
    """What some spellings that differ only in case stand for."""

    ONE = auto()
    SEVERAL = auto()
    EITHER = auto()
    # One name if the table is careless of case elsewhere, and otherwise in doubt.
    PERHAPS_ONE = auto()
    # A word on whose reading no value depends, so that it shows nothing about the others.
    HARMLESS = auto()


def case_separates_states(rows: Rows, start: str, terminal: Collection[str], where: str) -> bool:
    """Whether states that differ only in letter case are different states."""
    groups = _clashes([*rows.states, *rows.next_states])
    if not groups:
        return False
    totals = _totals(rows.states, rows.actions, rows.probabilities)
    entered = {start, *rows.next_states}
    goes_on = np.flatnonzero(~rows.terminated & (rows.probabilities > 0)).tolist()
    needs_rows = {rows.next_states[row] for row in goes_on}.difference(terminal)
    # As when one column is in capitals. Read apart, no step would lead to any of the states.
    columns_differ = len(totals) > 1 and totals.keys().isdisjoint(rows.next_states)

    def reading(group: Sequence[str]) -> _Reading:
        acting = [name for name in group if name in totals]
        is_word = _is_word(group[0])
        if not all(_is_complete(totals[name]) for name in acting):
            return _Reading.ONE  # An action's outcomes are spread over the spellings.
        if len(acting) > 1:
            if is_word and len(entered.intersection(acting)) <= 1:
                return _Reading.PERHAPS_ONE  # Nothing leads to the other spellings.
            actions = [action for name in acting for action in totals[name]]
            if len(set(actions)) < len(actions):
                return _Reading.SEVERAL  # As one state, it would list an action twice.
            return _Reading.EITHER
        rowless = set(group).difference(acting)
        if acting and not rowless.isdisjoint(terminal):
            return _Reading.EITHER
        if rowless.isdisjoint(needs_rows):  # They are ends, whose names change no value.
            return _Reading.HARMLESS if is_word else _Reading.SEVERAL
        if is_word or columns_differ or not acting:
            return _Reading.ONE
        return _Reading.PERHAPS_ONE  # `T` may be a slip for `t`, or an end that was not marked.

    return _decide({group: reading(group) for group in groups}, "state", where)


def case_separates_actions(rows: Rows, sources: Ints, where: str) -> bool:
    """Whether actions that differ only in letter case are different actions. `sources` numbers each row's state."""
    groups = _clashes(rows.actions)
    if not groups:
        return False
    totals = _totals(rows.actions, list(map(str, sources.tolist())), rows.probabilities)

    def reading(group: Sequence[str]) -> _Reading:
        if not all(_is_whole(total) for name in group for total in totals[name].values()):
            return _Reading.ONE
        states = [state for name in group for state in totals[name]]
        if len(set(states)) < len(states):
            return _Reading.SEVERAL
        # No state has two of the spellings, so the reading changes no value.
        return _Reading.ONE if _is_word(group[0]) else _Reading.SEVERAL

    return _decide({group: reading(group) for group in groups}, "action", where)


def _decide(readings: dict[tuple[str, ...], _Reading], kind: str, where: str) -> bool:
    """Case matters throughout a table, or nowhere in it."""
    found = set(readings.values()) - {_Reading.HARMLESS}
    merging = {_Reading.ONE, _Reading.PERHAPS_ONE}
    if not found or (_Reading.ONE in found and found <= merging):
        return False
    if _Reading.SEVERAL in found and found.isdisjoint(merging):
        return True
    doubted = next(reading for reading in (_Reading.EITHER, _Reading.PERHAPS_ONE, _Reading.ONE) if reading in found)
    first, second, *_ = next(group for group, reading in readings.items() if reading is doubted)
    raise InputError(
        f"{where}: {first!r} and {second!r} differ only in letter case, and may be one {kind} or two. "
        "If two, pass --set match_case=true. If one, spell it one way, or pass --set match_case=false."
    )


def _clashes(names: Iterable[str]) -> list[tuple[str, ...]]:
    """Each group of spellings that differ only in case."""
    groups = defaultdict(list)
    for name in dict.fromkeys(names):
        groups[name.casefold()].append(name)
    return [tuple(group) for group in groups.values() if len(group) > 1]


def _totals(outer: Sequence[str], inner: Sequence[str], probabilities: Floats) -> dict[str, dict[str, float]]:
    """`totals[a][b]` is the sum of the probabilities in the rows where `outer` is a and `inner` is b."""
    totals: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    for first, second, probability in zip(outer, inner, probabilities.tolist(), strict=True):
        totals[first][second] += probability
    return totals


def _is_complete(totals: dict[str, float]) -> bool:
    """Whether a state lists all the outcomes of its actions, whichever way their case is read."""
    by_action: dict[str, float] = defaultdict(float)
    for action, total in totals.items():
        by_action[action.casefold()] += total
    return all(map(_is_whole, by_action.values()))


def _is_whole(total: float) -> bool:
    count = max(round(total), 1)
    return abs(total - count) <= count * SUM_TOLERANCE


def _is_word(name: str) -> bool:
    return sum(map(str.isalpha, name)) >= _WORD_LETTERS
