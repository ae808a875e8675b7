"""A finite model as a CSV table of transitions."""

import csv
import difflib
import io
import unicodedata
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from rltoolkit import checks
from rltoolkit.arrays import Bools, Ints
from rltoolkit.errors import InputError
from rltoolkit.files import output, tables, text
from rltoolkit.finite.intake import SUM_TOLERANCE, check_size
from rltoolkit.finite.model import MDP
from rltoolkit.finite.outcomes import Outcomes
from rltoolkit.finite.rows import INDEX
from rltoolkit.finite.solution import Solution

COLUMNS = {
    "state": ("state", "from", "from state", "current state"),
    "action": ("action", "decision"),
    "next": ("next state", "next", "to", "to state", "successor"),
    "probability": ("probability", "prob", "prob.", "p", "chance"),
    "reward": ("reward", "profit", "payoff"),
    "cost": ("cost",),
    "terminated": ("terminated", "terminal", "done", "end", "ends"),
}
_TITLES = {tables.key(title) for titles in COLUMNS.values() for title in titles}
_YES, _NO = "true yes y t 1 x wahr vrai verdadero ja oui 1.0", "false no n f 0 falsch faux falso nein non 0.0"
_FLAGS = dict.fromkeys(_YES.split(), True) | dict.fromkeys(["", *_NO.split()], False)


def is_table(source: str) -> bool:
    """Whether some text is a table of transitions, and not a map."""
    opening = source[:20_000].casefold()
    return any(word in opening for word in ("state", "action", "decision", "prob"))


def read_transitions(path: Path, *, discount: float | None = None, start: Any = None, terminal: Any = ()) -> MDP:
    """Columns: state, action, next state, probability, reward (or cost, to minimise) and optionally terminated.

    Names match whatever their letter case. The start is the first state listed, unless given. A state with no
    rows of its own must be one that only an end leads to, or be listed in `terminal`.
    """
    table = _read(path)
    state, action, after, chance = (
        table.require(*COLUMNS[name]) for name in ("state", "action", "next", "probability")
    )
    cost, reward = table.find(*COLUMNS["cost"]), table.find(*COLUMNS["reward"])
    if cost is not None and reward is not None:
        raise InputError(f"{path} has both a reward and a cost column. Keep one.")
    paid = table.numbers(table.require(*COLUMNS["reward"]) if cost is None else cost)
    chances, ended = table.numbers(chance), _flags(table)
    states, actions = _Names(), _Names()
    sources, taken = states.number(table, state), actions.number(table, action)
    acting = len(states.labels)
    targets = states.number(table, after, blanks=np.where(ended, sources, -1))
    finals = [
        states.find("terminal state", name) for name in ([terminal] if isinstance(terminal, str | int) else terminal)
    ]
    if (wrong := (targets >= acting) & ~ended & ~np.isin(targets, finals) & (chances > 0)).any():
        name = states.labels[targets[row := int(wrong.argmax())]]
        hint = _suggestion(name, states.labels[:acting])
        raise table.error(
            row,
            after,
            f"state {name!r} has no rows of its own.{hint} If it ends the episode, mark this row as terminated.",
        )
    check_size(size := len(states.labels) * len(actions.labels))
    checks.memory(
        60.0 * size,
        f"A table of {len(states.labels):,} states and {len(actions.labels):,} actions",
        "Reuse action names between states.",
    )
    rows = sources * len(actions.labels) + taken
    totals = np.bincount(rows, chances, size)
    if (wrong := chances < 0).any():
        raise table.error(int(wrong.argmax()), chance, f"a probability cannot be {chances[wrong][0]:g}.")
    if (wrong := np.abs(totals[rows] - 1) > SUM_TOLERANCE).any():
        row = int(wrong.argmax())
        pair = f"state {states.labels[sources[row]]!r}, action {actions.labels[taken[row]]!r}"
        lines = ", ".join(str(table.lines[other]) for other in np.flatnonzero(rows == rows[row])[:12])
        raise table.error(
            row, chance, f"the probabilities of {pair} (lines {lines}) add up to {totals[rows[row]]:.6g}, not 1."
        )
    order, pointers = (np.argsort(rows, kind="stable"), np.append(0, np.cumsum(np.bincount(rows, minlength=size))))
    outcomes = Outcomes(pointers.astype(INDEX), chances[order], targets[order].astype(INDEX), paid[order], ended[order])
    final = np.arange(len(states.labels)) >= acting
    final[finals] = True
    first = np.arange(len(final)) == (0 if start is None else states.find("start", start))
    return MDP.from_outcomes(
        outcomes,
        len(actions.labels),
        discount,
        terminal=final,
        start=first,
        state_labels=states.labels,
        action_labels=actions.labels,
        minimize=cost is not None,
    )


def write_solution(solution: Solution, path: Path, european: bool = False) -> None:
    """State, action and value, under the model's names. With a horizon, a column follows for each later step.

    `european` asks for semicolons and decimal commas.
    """
    page, names = io.StringIO(), [output.inert(str(name)) for name in solution.mdp.action_labels]
    writer, later = csv.writer(page, delimiter=",;"[european], lineterminator="\n"), range(1, solution.horizon or 0)
    writer.writerow(["state", "action", "value", *(f"action after {step}" for step in later)])
    for number, (state, action, value) in enumerate(solution.rows()):
        chosen = np.atleast_1d(solution.policy[..., number]).tolist()
        first, *rest = ["" if action is None else names[choice] for choice in chosen] or [""]
        writer.writerow([output.inert(str(state)), first, repr(value).replace(".", ".,"[european]), *rest])
    output.write_csv(path, page.getvalue())


def read_policy(path: Path, mdp: MDP) -> Ints:
    """The (S,) actions in a file from `write_solution`, which may have been edited; or (T, S), if it has more steps."""
    table = _read(path)
    states, actions = (
        {_folded(str(output.inert(str(name)))): number for number, name in enumerate(names)}
        for names in (mdp.state_labels, mdp.action_labels)
    )
    later = (index for index, title in enumerate(table.header) if title.casefold().startswith("action after "))
    columns, where = [table.require("action"), *later], table.require("state")
    policy = np.tile(np.where(mdp.terminal, 0, -1), (len(columns), 1))
    for row, state in enumerate(table.words(where)):
        if (number := states.get(_folded(str(output.inert(state.removeprefix("'")))))) is None:
            raise table.error(row, where, f"the model has no state {state!r}.")
        for step, column in enumerate(() if mdp.terminal[number] else columns):
            choice = actions.get(_folded(str(output.inert(table.columns[column][row].removeprefix("'")))))
            if choice is None or not mdp.available[number, choice]:
                raise table.error(
                    row, column, f"{table.columns[column][row]!r} is not an action available in {state!r}."
                )
            policy[step, number] = choice
    if (policy < 0).any():
        raise InputError(f"{path} has no row for {mdp.describe(int(policy[0].argmin()))}.")
    return policy if len(policy) > 1 else policy[0]


def is_european(path: Path) -> bool:
    """Whether a file is a table whose cells are separated by semicolons."""
    return path.suffix.lower() == ".csv" and is_table(text.read(path)) and _read(path).separator == ";"


def _read(path: Path) -> tables.Table:
    return tables.read(path, lambda cells: sum(tables.key(cell) in _TITLES for cell in cells))


class _Names:
    """Numbers names in the order met, keeping the first spelling of each."""

    def __init__(self) -> None:
        self.labels: list[str] = []
        self._numbers: dict[str, int] = {}

    def number(self, table: tables.Table, column: int, blanks: Ints | None = None) -> Ints:
        words, known = table.words(column), {"": -1}
        for word in dict.fromkeys(words):
            if word:
                known[word] = self._numbers.setdefault(_folded(word), len(self.labels))
                self.labels += [word] * (known[word] == len(self.labels))
        numbers = np.fromiter(map(known.__getitem__, words), np.int64, len(words))
        if blanks is None:  # Merged cells are saved as a name with blanks below it.
            blanks = numbers[np.maximum.accumulate(np.where(numbers < 0, 0, np.arange(len(numbers))))]
        numbers = np.where(numbers < 0, blanks, numbers)
        if (numbers < 0).any():
            raise table.error(int((numbers < 0).argmax()), column, "the cell is empty, and needs a name.")
        return numbers

    def find(self, kind: str, name: object) -> int:
        if _folded(str(name)) not in self._numbers:
            checks.among(kind, [str(name)], self.labels)
        return self._numbers[_folded(str(name))]


def _folded(name: str) -> str:
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())


def _suggestion(name: str, names: Iterable[str]) -> str:
    return "".join(f" Did you mean {close!r}?" for close in difflib.get_close_matches(name, list(names)[:5000], n=1))


def _flags(table: tables.Table) -> Bools:
    column = table.find(*COLUMNS["terminated"])
    if column is None:
        return np.zeros(len(table.lines), np.bool_)
    words = [word.casefold() for word in table.words(column)]
    for row, word in enumerate(words):
        if word not in _FLAGS:
            raise table.error(row, column, f"expected true or false, not {word!r}.")
    return np.array([_FLAGS[word] for word in words])
