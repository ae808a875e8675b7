"""A finite model as a CSV table of transitions, and a policy as a CSV table of actions."""

import csv
import difflib
import io
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rltoolkit.core.arrays import Bools, Ints
from rltoolkit.core.errors import InputError
from rltoolkit.envs.tables import endings, naming
from rltoolkit.envs.tables.naming import Names, Rows
from rltoolkit.files import output, tables, text
from rltoolkit.files.tables import Table
from rltoolkit.mdp import pairs
from rltoolkit.mdp.model import MDP
from rltoolkit.mdp.outcomes import Outcomes
from rltoolkit.mdp.rows import INDEX
from rltoolkit.mdp.validation import SUM_TOLERANCE
from rltoolkit.solvers.solution import Solution

COLUMNS = {
    "state": ("state", "from", "from state", "current state"),
    "action": ("action", "decision"),
    "next": ("next state", "next", "to", "to state", "successor"),
    "probability": ("probability", "prob", "prob.", "p", "chance"),
    "reward": ("reward", "profit", "payoff"),
    "cost": ("cost",),
}
_TITLES = {tables.key(title) for titles in COLUMNS.values() for title in titles}
# State, action, next state, probability, and reward or cost.
_NEEDED_TITLES = 5
# How far into a file its header is looked for.
_OPENING_CHARACTERS = 20_000
# Caps that keep an error short, and quick to make.
_LINES_LISTED = 12
_NAMES_SEARCHED = 5000

# A name, as an option gives it: `--set start=3` arrives as a number.
Name = str | int


def is_table(source: str) -> bool:
    """Whether some text is a table of transitions, and not a map."""
    opening = source[:_OPENING_CHARACTERS].casefold()
    return any(word in opening for word in ("state", "action", "decision", "prob"))


def has_header(source: str) -> bool:
    """Whether some text has a line with all the headings that a table of transitions needs."""
    return tables.find_header("The table", source, _known_titles).score >= _NEEDED_TITLES


def is_european(path: Path) -> bool:
    """Whether a file is a table whose cells are separated by semicolons."""
    return path.suffix.lower() == ".csv" and is_table(text.read(path)) and _read(path).separator == ";"


def read_transitions(
    path: Path,
    *,
    discount: float | None = None,
    start: Name | None = None,
    terminal: Name | Sequence[Name] = (),
    terminated: Name | None = None,
    ignore: Name | Sequence[Name] = (),
    match_case: bool | None = None,
) -> MDP:
    """Columns: state, action, next state, probability, reward (or cost, to minimise) and optionally terminated.

    Args:
        start: By default the first state listed.
        terminal: States that end the episode. Any other state with no rows must be one that only an end leads to.
        terminated: The column that marks ends, by its heading or its number from 1, if its heading does not say so.
        ignore: Yes-or-no columns that have no bearing on the model.
        match_case: Whether names that differ only in letter case are different. By default the table must show it.
    """
    if match_case not in (None, True, False):
        raise InputError(f"match_case must be true or false, not {match_case!r}.")
    table = _read(path)
    columns = _Columns.find(table)
    rewards = table.numbers(columns.reward)
    rows = _rows(table, columns, _ends(table, columns, terminated, ignore))
    start_name = rows.states[0] if start is None else naming.spelling(str(start))
    terminal_names = [naming.spelling(name) for name in _listed(terminal)]

    state_case = match_case
    if state_case is None:
        state_case = naming.case_separates_states(rows, start_name, terminal_names, table.path)
    state_labels, numbers = naming.numbered([*rows.states, *rows.next_states], state_case)
    sources, targets = np.split(numbers, 2)
    action_case = match_case
    if action_case is None:
        action_case = naming.case_separates_actions(rows, sources, table.path)
    action_labels, actions = naming.numbered(rows.actions, action_case)

    # States are numbered as met, so those with rows of their own come first.
    rowless = np.arange(len(state_labels)) > sources.max()
    is_terminal = _marked(state_labels, "terminal state", terminal_names)
    _check_successors(table, columns, rows, (rowless & ~is_terminal)[targets])
    keys, pair_numbers = np.unique(sources * len(action_labels) + actions, return_inverse=True)
    _check_probabilities(table, columns, rows, pair_numbers)

    pair_states, pair_actions = np.divmod(keys, len(action_labels))
    listed, _ = pairs.listed(pair_states, pair_actions, len(state_labels), len(action_labels))
    order = np.argsort(pair_numbers, kind="stable")
    indptr = np.append(0, np.cumsum(np.bincount(pair_numbers))).astype(INDEX)
    successors = targets[order].astype(INDEX)
    return MDP.from_outcomes(
        Outcomes(indptr, rows.probabilities[order], successors, rewards[order], rows.terminated[order]),
        listed,
        discount,
        terminal=is_terminal | rowless,
        start=np.arange(len(state_labels)) == 0 if start is None else _marked(state_labels, "start", [start_name]),
        state_labels=state_labels,
        action_labels=action_labels,
        minimize=columns.is_cost,
    )


def write_solution(solution: Solution, path: Path, european: bool = False) -> None:
    """State, action and value, under the model's names. With a horizon, a column follows for each later step.

    `european` asks for semicolons and decimal commas.
    """
    separator = ";" if european else ","
    decimal_mark = "," if european else "."
    names = [output.inert(str(name)) for name in solution.mdp.action_labels]
    later = [f"action after {step}" for step in range(1, solution.horizon or 0)]
    page = io.StringIO()
    writer = csv.writer(page, delimiter=separator, lineterminator="\n")
    writer.writerow(["state", "action", "value", *later])
    for number, (state, action, value) in enumerate(solution.rows()):
        chosen = [names[choice] for choice in np.atleast_1d(solution.policy[..., number]).tolist()]
        if action is None:  # The state is terminal.
            chosen = [""] * len(chosen)
        first, *rest = chosen or [""]
        writer.writerow([output.inert(str(state)), first, repr(value).replace(".", decimal_mark), *rest])
    output.write_csv(path, page.getvalue())


def read_policy(path: Path, mdp: MDP) -> Ints:
    """The (S,) actions in a file from `write_solution`, which may have been edited; or (T, S), if it has more steps."""
    table = tables.read(path, _policy_titles)
    states = Names(_unescaped(str(label)) for label in mdp.state_labels)
    actions = Names(_unescaped(str(label)) for label in mdp.action_labels)
    state_column = table.require("state")
    action_columns = _action_columns(table)
    policy = np.tile(np.where(mdp.terminal, 0, -1), (len(action_columns), 1))
    for row in range(len(table.lines)):
        state = _number_in(table, row, state_column, states, "state")
        if mdp.terminal[state]:
            continue
        name = states.labels[state]
        for step, column in enumerate(action_columns):
            action = _number_in(table, row, column, actions, "action")
            if mdp.pairs.row(state, action) == pairs.NO_ROW:
                raise table.error(row, column, f"{actions.labels[action]!r} is not an action available in {name!r}.")
            if policy[step, state] not in (-1, action):
                raise table.error(row, column, f"an earlier row gives state {name!r} another action. Keep one.")
            policy[step, state] = action
    if (policy < 0).any():
        raise InputError(f"{path} has no row for {mdp.describe(int(policy[0].argmin()))}.")
    if len(policy) == 1:
        return np.asarray(policy[0])
    return policy


def _read(path: Path) -> Table:
    return tables.read(path, _known_titles)


def _known_titles(cells: list[str]) -> int:
    return sum(tables.key(cell) in _TITLES for cell in cells)


def _policy_titles(cells: list[str]) -> int:
    """A workbook may hold the model beside its policy. Only the model has next states."""
    keys = {tables.key(cell) for cell in cells}
    is_model = not keys.isdisjoint(map(tables.key, COLUMNS["next"]))
    return 2 * len(keys & {"state", "action"}) - is_model


@dataclass(frozen=True)
class _Columns:
    """Where a table keeps each part of a transition."""

    state: int
    action: int
    next_state: int
    probability: int
    reward: int
    is_cost: bool

    @classmethod
    def find(cls, table: Table) -> "_Columns":
        state = table.require(*COLUMNS["state"])
        action = table.require(*COLUMNS["action"])
        next_state = table.require(*COLUMNS["next"])
        probability = table.require(*COLUMNS["probability"])
        cost = table.find(*COLUMNS["cost"])
        if cost is None:
            return cls(state, action, next_state, probability, table.require(*COLUMNS["reward"]), is_cost=False)
        if table.find(*COLUMNS["reward"]) is not None:
            raise InputError(f"{table.path} has both a reward and a cost column. Keep one.")
        return cls(state, action, next_state, probability, cost, is_cost=True)


def _listed(names: Name | Sequence[Name]) -> list[str]:
    if isinstance(names, str) or not isinstance(names, Iterable):
        return [str(names)]
    return [str(name) for name in names]


def _ends(table: Table, columns: _Columns, terminated: Name | None, ignore: Name | Sequence[Name]) -> Bools:
    ignored = _listed(ignore)
    if isinstance(ignore, str) and ignore not in table.header:
        ignored = ignore.split(",")
    used = {columns.state, columns.action, columns.next_state, columns.probability, columns.reward}
    used.update(table.named_or_numbered(name) for name in ignored)
    others = [column for column in range(len(table.header)) if column not in used]
    chosen = None if terminated is None else table.named_or_numbered(str(terminated))
    return endings.read_ends(table, others, chosen)


def _rows(table: Table, columns: _Columns, terminated: Bools) -> Rows:
    states = _filled_down(table, columns.state)
    actions = _filled_down(table, columns.action)
    next_states = _spellings(table, columns.next_state)
    for row in _blanks(next_states):
        if not terminated[row]:
            raise table.error(row, columns.next_state, "the cell is empty, and needs a name.")
        next_states[row] = states[row]
    return Rows(states, actions, next_states, table.numbers(columns.probability), terminated)


def _spellings(table: Table, column: int) -> list[str]:
    cells = table.columns[column]
    spellings = {cell: naming.spelling(cell) for cell in set(cells)}
    return list(map(spellings.__getitem__, cells))


def _filled_down(table: Table, column: int) -> list[str]:
    """Merged cells are saved as a name with blanks below it."""
    names = _spellings(table, column)
    if not names[0]:
        raise table.error(0, column, "the cell is empty, and needs a name.")
    for row in _blanks(names):
        names[row] = names[row - 1]
    return names


def _blanks(names: list[str]) -> list[int]:
    if all(names):  # This is the usual case, and much quicker to test.
        return []
    return [row for row, name in enumerate(names) if not name]


def _marked(labels: list[str], kind: str, names: Sequence[str]) -> Bools:
    """(S,) which states are among `names`."""
    marked = np.zeros(len(labels), np.bool_)
    if names:
        states = Names(labels)
        marked[[states.find(kind, name) for name in names]] = True
    return marked


def _check_successors(table: Table, columns: _Columns, rows: Rows, leads_nowhere: Bools) -> None:
    """A row that goes on to a state with no rows is taken for a typing mistake."""
    wrong = leads_nowhere & ~rows.terminated & (rows.probabilities > 0)
    if not wrong.any():
        return
    row = int(wrong.argmax())
    name = rows.next_states[row]
    cause = f"state {name!r} has no rows of its own."
    known = list(dict.fromkeys(rows.states))[:_NAMES_SEARCHED]
    for close in difflib.get_close_matches(name, known, n=1):
        cause += f" Did you mean {close!r}?"
    raise table.error(row, columns.next_state, f"{cause} If it ends the episode, mark this row as terminated.")


def _check_probabilities(table: Table, columns: _Columns, rows: Rows, pair_numbers: Ints) -> None:
    """`pair_numbers` tell each row's state and action."""
    negative = rows.probabilities < 0
    if negative.any():
        row = int(negative.argmax())
        raise table.error(row, columns.probability, f"a probability cannot be {rows.probabilities[row]:g}.")
    totals = np.bincount(pair_numbers, rows.probabilities)[pair_numbers]
    wrong = np.abs(totals - 1) > SUM_TOLERANCE
    if wrong.any():
        row = int(wrong.argmax())
        pair = f"state {rows.states[row]!r}, action {rows.actions[row]!r}"
        others = np.flatnonzero(pair_numbers == pair_numbers[row])
        lines = ", ".join(str(table.lines[other]) for other in others[:_LINES_LISTED])
        cause = f"the probabilities of {pair} (lines {lines}) add up to {totals[row]:.6g}, not 1."
        raise table.error(row, columns.probability, cause)


def _action_columns(table: Table) -> list[int]:
    """The column of actions for each step, in the order of the steps."""
    later = sum(bool(re.fullmatch(r"actionafter\d+", tables.key(heading))) for heading in table.header)
    return [table.require("action"), *(table.require(f"action after {step + 1}") for step in range(later))]


def _unescaped(name: str) -> str:
    """A name without the apostrophe that keeps it from being a formula, which a spreadsheet may or may not save."""
    name = name.strip()
    if output.inert(name[1:]) == name:
        return name[1:]
    return name


def _number_in(table: Table, row: int, column: int, names: Names, kind: str) -> int:
    """The number of the state or action that a cell names."""
    name = _unescaped(table.columns[column][row])
    found = names.matches(name) or names.matches(name.removeprefix("'"))
    if not found:
        raise table.error(row, column, f"the model has no {kind} {name!r}.")
    if len(found) > 1:
        choices = " or ".join(repr(names.labels[number]) for number in found)
        raise table.error(row, column, f"{name!r} may be the {kind} {choices}. Spell it as the model does.")
    return found[0]
