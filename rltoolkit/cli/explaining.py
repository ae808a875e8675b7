"""`rltoolkit solve --explain STATE`: finding the state that a person means, and printing its sums."""

import difflib
import re
import sys
from collections.abc import Sequence

from rltoolkit.cli import common
from rltoolkit.core.errors import InputError
from rltoolkit.envs import capabilities
from rltoolkit.envs.wrappers import Env
from rltoolkit.mdp import labels
from rltoolkit.mdp.model import MDP
from rltoolkit.solvers.explaining.explanation import Explanation

# What people leave out of a label, or add to it.
_PUNCTUATION = re.compile(r"""[\s()\[\]'"]""")
_TRUTHS = {"true": "1", "false": "0"}
_CELL = re.compile(r"(?:row)?(\d+),(?:col(?:umn)?)?(\d+)")
# Comparing a misspelling with more labels would be slow.
_MOST_COMPARED = 5000
_MOST_SUGGESTED = 3
_MOST_IN_KEY = 12


def typed_state(words: str, mdp: MDP, world: Env) -> int:
    """The number of a state, from its label, its row and column on a map, or, if no label is one, its number."""
    texts = mdp.labels.states.texts
    value = common.literal(words)
    spellings = [words]
    if isinstance(value, int | float | str | tuple):
        spellings.append(labels.key(value))
    for spelling in spellings:
        if spelling in texts:
            return texts.index(spelling)
    loose = {_loosely(spelling) for spelling in spellings}
    alike = [state for state, text in enumerate(texts) if _loosely(text) in loose]
    if len(alike) == 1:
        return alike[0]
    if alike:
        raise InputError(f"{words!r} could be {_choices([texts[state] for state in alike])}. Give one exactly.")
    text_map = capabilities.text_map(world)
    cell = _CELL.fullmatch(_loosely(words))
    if text_map is not None and cell is not None:
        return _on_map(int(cell[1]), int(cell[2]), text_map.symbols)
    if type(value) is int and 0 <= value < len(texts) and not any(map(labels.is_whole, texts)):
        return value
    raise _unknown(words, texts, on_map=text_map is not None)


def as_json(explanation: Explanation) -> dict[str, object]:
    names = ("state", "value", "backup", "basis", "discount", "gain", "best_actions")
    actions = [
        {name: getattr(one, name) for name in ("action", "name", "q", "best", "probability")}
        | {"terms": [term._asdict() for term in one.terms]}
        for one in explanation.actions
    ]
    return {name: getattr(explanation, name) for name in names} | {"actions": actions}


def print_explanation(explanation: Explanation, mdp: MDP, world: Env) -> None:
    """Where the world has its own names for states, a key to them follows."""
    lines = [str(explanation)]
    successors = (term.next_index for one in explanation.actions for term in one.likeliest(_MOST_IN_KEY))
    states = dict.fromkeys(state for state in (explanation.index, *successors) if state is not None)
    names = {state: capabilities.state_name(world, mdp, state) for state in list(states)[:_MOST_IN_KEY]}
    key = [f"  {mdp.state_labels[state]} is {name}" for state, name in names.items() if name != mdp.describe(state)]
    if key:
        lines += ["", "States:", *key]
    encoding = sys.stdout.encoding or "ascii"
    print("\n".join(lines).encode(encoding, "backslashreplace").decode(encoding))


def _loosely(text: str) -> str:
    parts = _PUNCTUATION.sub("", text).casefold().replace("−", "-").removesuffix(",").split(",")
    return ",".join(_TRUTHS.get(part, part) for part in parts)


def _on_map(row: int, column: int, symbols: list[list[str]]) -> int:
    height = len(symbols)
    width = len(symbols[0])
    if row >= height or column >= width:
        raise InputError(
            f"Row {row}, column {column} is off the map: rows run from 0 to {height - 1}, "
            f"and columns from 0 to {width - 1}."
        )
    return row * width + column


def _unknown(words: str, texts: Sequence[str], on_map: bool) -> InputError:
    advice = f"The {len(texts):,} states run from {texts[0]} to {texts[-1]}."
    if on_map:
        advice += " A cell may also be given as ROW,COLUMN."
    if not (labels.is_whole(words) and labels.is_whole(texts[0])):
        by_loose_text = {_loosely(text): text for text in texts[:_MOST_COMPARED]}
        close = difflib.get_close_matches(_loosely(words), by_loose_text, _MOST_SUGGESTED)
        if close:
            advice = f"Did you mean {_choices([by_loose_text[text] for text in close])}? {advice}"
    return InputError(f"There is no state {words!r}. {advice}")


def _choices(texts: Sequence[str]) -> str:
    return " or ".join(map(repr, texts[:_MOST_SUGGESTED]))
