"""A planner's card: for each action, the sum of p (r + discount V')."""

from collections import defaultdict
from collections.abc import Sequence

from rltoolkit.core.arrays import Floats
from rltoolkit.drawing import lettering
from rltoolkit.solvers.explaining.explanation import Explanation
from rltoolkit.solvers.explaining.sums import ActionSum, Term
from rltoolkit.solvers.explaining.wording import range_of_q
from rltoolkit.viewer.explaining.sheet import Digits, Line, Sheet, counted, share, telling_apart
from rltoolkit.viewer.explaining.subject import Subject

# A card has room for so many actions, and for so many lines of them and their terms.
MOST_ACTIONS = 6
_MOST_LINES = 18
_FEWEST_TERMS = 2
_MOST_LIT = 30
_MOST_NAMED = 3


def of_sums(explanation: Explanation, subject: Subject, visits: Floats | None = None) -> Sheet:
    """With the (A,) `visits` of a learner, the sums are in the model that it counted, whose numbers are rewards."""
    title = subject.title(explanation.index)
    if not explanation.actions:
        reason = "The episode is over here." if explanation.basis == "terminal" else "The plan has no steps left."
        return Sheet([Line("title", title, f"V = {Digits()(explanation.value)}"), Line("note", reason)])
    sign = -1.0 if subject.minimize and not explanation.minimize else 1.0
    digits = telling_apart(explanation.backup, (one.q for one in explanation.actions if not one.best), sign)
    shown, others = explanation.leading(MOST_ACTIONS)
    most_terms = max(_MOST_LINES // len(shown) - 1, _FEWEST_TERMS)
    lines = [Line("title", title, f"V = {digits(explanation.value)}"), *_preamble(explanation, subject, visits)]
    for one in shown:
        lines.append(_heading(one, explanation, subject, visits, digits))
        lines += [_term(term, one, explanation.discount, subject, digits) for term in one.likeliest(most_terms)]
    if others:
        low, high = sorted((min(one.q for one in others), max(one.q for one in others)), key=lambda q: sign * q)
        lines.append(Line("note", f"{counted(len(others), 'more action')}: {range_of_q(digits(low), digits(high))}"))
    lines.append(Line("verdict", _verdict(explanation, subject, digits)))
    chosen = max(shown, key=lambda one: (one.probability, one.best))
    return Sheet(lines, {one.index: successors_of(one) for one in shown}, chosen.index)


def successors_of(one: ActionSum) -> dict[int, str]:
    """The likeliest, each with its probability."""
    probabilities: defaultdict[int, float] = defaultdict(float)
    for term in one.likeliest(_MOST_LIT):
        if term.next_index is not None:
            probabilities[term.next_index] += term.probability
    ranked = sorted(probabilities.items(), key=lambda item: -item[1])
    return {state: share(probability) for state, probability in ranked}


def listed(actions: Sequence[int], subject: Subject) -> str:
    names = [subject.action_name(action) for action in actions[:_MOST_NAMED]]
    if len(actions) > _MOST_NAMED:
        names[-1] = f"{len(actions) - _MOST_NAMED + 1:,} others"
    *others, last = names
    return f"{', '.join(others)} or {last}" if others else last


def _preamble(explanation: Explanation, subject: Subject, visits: Floats | None) -> list[Line]:
    equation = f"Q = Σ p × ({'cost' if subject.minimize else 'r'} + γ × V′)"
    if explanation.gain is not None:
        equation += f" − gain, which is {Digits()(explanation.gain)}"
    lines = [Line("note", equation)]
    if explanation.origin:
        lines.append(Line("note", f"V′ is the value {explanation.origin}."))
    if visits is not None:
        lines.append(Line("note", "p and r are estimated from its visits."))
    return lines


def _heading(one: ActionSum, explanation: Explanation, subject: Subject, visits: Floats | None, digits: Digits) -> Line:
    name = subject.action_name(one.index)
    if visits is not None:
        name += f", {counted(visits[one.index], 'visit')}"
    elif 0 < one.probability < 1:
        name += f", probability {share(one.probability)}"
    elif one.probability and not one.best:
        name += " (policy)"
    return Line("best" if one.best else "action", name, f"Q = {digits(one.q)}", one.index)


def _term(term: Term, one: ActionSum, discount: float, subject: Subject, digits: Digits) -> Line:
    if term.ends:
        arithmetic = f"{share(term.probability)} × {digits.factor(term.reward)}"
    else:
        future = f"{lettering.number(discount)} × {digits.factor(term.next_value)}"
        arithmetic = f"{share(term.probability)} × ({digits(term.reward)} + {future})"
    if term.outcomes > 1:
        place = f"{term.outcomes:,} others"
    elif term.next_index is None:
        place = "ends"
    elif term.ends:
        place = f"ends in {subject.name(term.next_index)}"
    else:
        place = subject.name(term.next_index)
    return Line("sum", arithmetic, place, one.index)


def _verdict(explanation: Explanation, subject: Subject, digits: Digits) -> str:
    best = listed([one.index for one in explanation.actions if one.best], subject)
    word = "least" if subject.minimize else "greatest"
    is_best = digits(explanation.backup) == digits(explanation.value)
    if explanation.temperature is not None:
        extreme = "minimum" if subject.minimize else "maximum"
        return f"V is the soft {extreme} of Q, at temperature {lettering.number(explanation.temperature)}."
    if explanation.basis == "best" or is_best:
        return f"V is the {word} Q: that of {best}."
    if explanation.basis == "policy":
        taken = listed([one.index for one in explanation.actions if one.probability], subject)
        return f"V is the Q of the policy’s action, {taken}. Improving it will choose {best}."
    return f"V has yet to catch up with the {word} Q, that of {best}."
