"""An explanation as text, and as a notebook's table. The text is ASCII, for the sake of any terminal."""

import math
from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING

from rltoolkit.core import notebook
from rltoolkit.solvers.explaining.sums import ActionSum, Term

if TYPE_CHECKING:
    from rltoolkit.solvers.explaining.explanation import Explanation

# More would not be read.
MOST_ACTIONS = 20
MOST_TERMS = 10
_MOST_NAMED = 6
_INDENT = "    "
# A number this near to 1 is 1.
_ROUNDING = 1e-12


def as_text(explanation: "Explanation", most_actions: int | None, most_terms: int | None) -> str:
    shown, others = explanation.leading(most_actions)
    terms = [one.likeliest(most_terms) for one in shown]
    sides = [[_arithmetic(term, explanation.discount) for term in its_terms] for its_terms in terms]
    left = max((len(side) for its_sides in sides for side in its_sides), default=0)
    right = max((len(_number(term.amount)) for its_terms in terms for term in its_terms), default=0)
    lines = _introduction(explanation)
    for one, its_terms, its_sides in zip(shown, terms, sides, strict=True):
        lines += ["", f"{name(one.name)}: {_total(one, explanation)}  {_mark(one, explanation)}".rstrip()]
        for term, side in zip(its_terms, its_sides, strict=True):
            lines.append(f"{_INDENT}{side:<{left}} = {_number(term.amount):<{right}}  {_destination(term, 'to ')}")
    if shown:
        lines += ["", *_conclusion(explanation, others)]
    return "\n".join(lines)


def as_html(explanation: "Explanation") -> str:
    shown, others = explanation.leading(MOST_ACTIONS)
    first, *rest = _introduction(explanation)
    if not shown:
        return notebook.page(notebook.heading(first), notebook.paragraphs(*rest))
    reward = _reward_letter(explanation)
    header = ["action", "next state", "p", reward, "V'", f"p ({reward} + {_number(explanation.discount)} V')", "", ""]
    rows: list[Sequence[object]] = []
    for one in shown:
        emphasis = notebook.Bold if one.best else str
        terms = one.likeliest(MOST_TERMS)
        for place, term in enumerate(terms):
            action = emphasis(name(one.name)) if place == 0 else None
            result = ["", ""]
            if place == len(terms) - 1:
                result = [emphasis(_total(one, explanation)), emphasis(_mark(one, explanation).removeprefix("<- "))]
            next_value = None if term.ends else term.next_value
            rows.append([action, _destination(term), term.probability, term.reward, next_value, term.amount, *result])
    return notebook.page(
        notebook.heading(first),
        notebook.paragraphs(*rest),
        notebook.table(header, rows, text_columns=2),
        notebook.paragraphs(*_conclusion(explanation, others)),
    )


def name(label: Hashable) -> str:
    """A label on one line, with nothing in it that a terminal would obey."""
    return "".join(character if character.isprintable() else " " for character in str(label))


def _introduction(explanation: "Explanation") -> list[str]:
    state = f"State {name(explanation.state)}"
    value = _number(explanation.value)
    if explanation.basis == "terminal":
        return [f"{state} is terminal: the episode is over, so V = {value}."]
    if explanation.basis == "final":
        return [f"{state} has no steps left, so V = {value}, its value at the end of the plan."]
    reward = _reward_letter(explanation)
    equation = f"Q = sum of p * ({reward} + {_number(explanation.discount)} * V')"
    kind = "cost" if explanation.minimize else "value"
    if explanation.gain is not None:
        equation += " - gain"
        kind = "bias"
    lines = [f"{state} has {kind} V = {value}.", f"For each action, {equation}."]
    if explanation.gain is not None:
        lines.append(f"The gain, or average a step, is {_number(explanation.gain)}. V' is the next state's bias.")
    if explanation.origin:
        lines.append(f"V' is the next state's {kind} {explanation.origin}.")
    if explanation.minimize:
        lines.append("These are costs, so the least is the best.")
    if any(one.averaged for one in explanation.actions):
        lines.append(f"The model is too large to keep each outcome's own {reward}, so that is the action's mean.")
    return lines


def range_of_q(first: str, last: str) -> str:
    return f"Q = {first}" if first == last else f"Q from {first} to {last}"


def _conclusion(explanation: "Explanation", others: Sequence[ActionSum]) -> list[str]:
    lines = []
    if others:
        values = [one.q for one in others]
        span = range_of_q(_number(min(values)), _number(max(values)))
        lines.append(f"... and {len(others):,} more {'action' if len(others) == 1 else 'actions'}, with {span}.")
    value = _number(explanation.value)
    backup = f"{_best_of(explanation)} = {_number(explanation.backup)}"
    best = _names([one.name for one in explanation.actions if one.best])
    if explanation.basis == "policy":
        taken = _names([one.name for one in explanation.actions if one.probability > 0])
        lines.append(f"V = {value} is what the policy earns, by {taken}. Improving it would take {best}: {backup}.")
    elif explanation.basis == "unsettled":
        lines.append(f"V = {value} has not settled: one more backup would make it {backup}, by {best}.")
    elif explanation.basis == "soft":
        lines.append(f"V = {backup}.")
    else:
        lines.append(f"V = {backup}, by {best}.")
    if explanation.basis in ("best", "soft") and _number(explanation.backup) != value:
        lines.append(f"That is within the solution's error bound of {value}.")
    if math.isinf(explanation.backup):
        lines.append("No action is sure to lead to an end, and the steps add up without limit.")
    return lines


def _best_of(explanation: "Explanation") -> str:
    if explanation.temperature is None:
        return "min Q" if explanation.minimize else "max Q"
    temperature = _number(explanation.temperature)
    sign = "-" if explanation.minimize else ""
    return f"{sign}{temperature} * log(sum of exp({sign}Q / {temperature}))"


def _total(one: ActionSum, explanation: "Explanation") -> str:
    if explanation.gain is None:
        return f"Q = {_number(one.q)}"
    if math.isinf(one.q):
        return f"Q = {_number(one.q)}, as it leads to a worse gain"
    return f"Q = {_number(one.total)} - {_factor(explanation.gain)} = {_number(one.q)}"


def _mark(one: ActionSum, explanation: "Explanation") -> str:
    marks = []
    ties = len(explanation.best_actions) > 1
    if one.best:
        marks.append("best (tied)" if ties else "best")
    if explanation.temperature is not None:
        marks.append(f"taken with probability {_number(one.probability)}")
    elif one.probability > 0 and (ties or not one.best):
        marks.append("the policy's choice")
    if not marks:
        return ""
    return "<- " + ", ".join(marks)


def _arithmetic(term: Term, discount: float) -> str:
    if term.ends:
        return f"{_number(term.probability)} * {_factor(term.reward)}"
    return f"{_number(term.probability)} * ({_number(term.reward)} + {_number(discount)} * {_factor(term.next_value)})"


def _destination(term: Term, preposition: str = "") -> str:
    if term.outcomes > 1:
        return f"{term.outcomes:,} other outcomes, averaged"
    if term.next_index is None:
        return "the episode ends"
    if term.ends:
        return f"{preposition}{name(term.next_state)}, and the episode ends"
    return preposition + name(term.next_state)


def _names(labels: Sequence[Hashable]) -> str:
    names = [name(label) for label in labels[:_MOST_NAMED]]
    if len(labels) > _MOST_NAMED:
        names[-1] = f"{len(labels) - _MOST_NAMED + 1:,} others"
    *others, last = names
    return f"{', '.join(others)} or {last}" if others else last


def _reward_letter(explanation: "Explanation") -> str:
    return "c" if explanation.minimize else "r"


def _factor(value: float) -> str:
    return f"({_number(value)})" if value < 0 else _number(value)


def _number(value: float) -> str:
    """Six digits, or as many as it takes for a discount or a probability just below 1 not to read as 1."""
    words = f"{value + 0:.6g}"
    if words == "1" and 1 - value > _ROUNDING:
        return f"{value:.13g}"
    return words
