"""A learner's card: the last update of each estimate, and how far those are from the truth."""

import math

import numpy as np

from rltoolkit.core.arrays import Floats
from rltoolkit.drawing import lettering
from rltoolkit.drawing.run import Knowledge
from rltoolkit.learning.model_free.updates import Target, Update, Updates
from rltoolkit.viewer.explaining.sheet import Digits, Kind, Line, Sheet, counted, share
from rltoolkit.viewer.explaining.subject import Subject, Truth
from rltoolkit.viewer.explaining.sums import MOST_ACTIONS, listed

_NEXT_VALUES: dict[Target, tuple[str, str]] = {
    "best": ("{best} Q′", ""),
    "played": ("Q′", "Q′ is that of the action that it took next."),
    "expected": ("mean Q′", "The mean is under its ε-greedy policy."),
    "other table": (
        "Q′",
        "A coin picks one of two tables. Q′ is the other’s value of its best action. Q is their mean.",
    ),
    "return": ("G′", "G′ is the return of the rest of the episode."),
    "value": ("V′", ""),
}
# The truth itself is known only this nearly.
_KNOWN_TO = 1e-6
# Each takes four lines or five.
_MOST_UPDATES = 5


def of_updates(updates: Updates, knowledge: Knowledge, state: int, subject: Subject, truth: Truth | None) -> Sheet:
    assert knowledge.values is not None
    made = updates.of(state)
    title = subject.title(state)
    if not made:
        return Sheet(
            [Line("title", title), Line("note", "It has learned nothing here yet."), *optimal(state, subject, truth)]
        )
    latest = max(made, key=lambda action: made[action].time)
    lines = [Line("title", title, f"V = {Digits()(knowledge.values[state])}"), *_preamble(updates, subject)]
    if knowledge.q_values is None:
        lines.append(Line("action", counted(made[latest].visits, "visit"), action=latest))
        lines += _arithmetic(made[latest], latest, float(knowledge.values[state]), updates, subject)
    else:
        lines += _by_action(made, knowledge.q_values[state], state, updates, subject, truth)
    successors = {action: {update.next_state: "s′"} for action, update in made.items()}
    return Sheet([*lines, *distance(knowledge, state, subject, truth)], successors, latest)


def of_table(knowledge: Knowledge, state: int, subject: Subject, truth: Truth | None) -> Sheet:
    """For an agent that shows no working: whatever it has of Q-values, a policy and values."""
    digits = Digits()
    value = "" if knowledge.values is None else f"V = {digits(knowledge.values[state])}"
    lines = [Line("title", subject.title(state), value)]
    policy = None if knowledge.policy is None else knowledge.policy[state]
    if knowledge.q_values is not None:
        q = knowledge.q_values[state]
        gains = -q if subject.minimize else q
        for action in _leading(gains):
            kind: Kind = "best" if gains[action] == gains.max() else "action"
            lines.append(Line(kind, subject.action_name(action), f"Q = {digits(q[action])}", action))
            lines += _optimal_q(state, action, truth)
    elif policy is not None and policy.ndim:
        for action in _leading(np.where(policy > 0, policy, -np.inf)):
            lines.append(Line("action", subject.action_name(action), f"probability {share(policy[action])}", action))
    elif policy is not None:
        lines.append(Line("action", subject.action_name(int(policy)), "its action", int(policy)))
    else:
        lines.append(Line("note", "It has no values to show."))
    chosen = None if policy is None else int(policy.argmax() if policy.ndim else policy)
    return Sheet([*lines, *distance(knowledge, state, subject, truth)], chosen=chosen)


def distance(knowledge: Knowledge, state: int, subject: Subject, truth: Truth | None) -> list[Line]:
    if truth is None or knowledge.values is None or not math.isfinite(truth.values[state]):
        return optimal(state, subject, truth)
    error = float(knowledge.values[state] - truth.values[state])
    [line] = optimal(state, subject, truth)
    if abs(error) <= _KNOWN_TO:
        return [line._replace(left=f"{line.left} V has reached it.")]
    side = "low" if error < 0 else "high"
    return [line._replace(left=f"{line.left} V is {Digits()(abs(error))} too {side}.")]


def optimal(state: int, subject: Subject, truth: Truth | None) -> list[Line]:
    if truth is None:
        return []
    value = Digits()(truth.values[state])
    if truth.best_actions is None:
        return [Line("verdict", f"Its policy is truly worth {value}.")]
    best = listed(np.flatnonzero(truth.best_actions[state]).tolist(), subject)
    return [Line("verdict", f"The optimum is {value}, by {best}.")]


def _preamble(updates: Updates, subject: Subject) -> list[Line]:
    letter = "V" if updates.target == "value" else "Q"
    next_value, remark = _NEXT_VALUES[updates.target]
    next_value = next_value.format(best="min" if subject.minimize else "max")
    reward = "cost" if subject.minimize else "r"
    lines = [
        Line("note", f"target = {reward} + γ × {next_value}"),
        Line("note", f"{letter} ← {letter} + α × (target − {letter})"),
    ]
    if remark:
        lines.append(Line("note", remark))
    if updates.moved_by == "traces":
        lines.append(Line("note", "Each error is also passed back along its traces."))
    return lines


def _by_action(
    made: dict[int, Update], q: Floats, state: int, updates: Updates, subject: Subject, truth: Truth | None
) -> list[Line]:
    """The latest action is among those shown. The untried share a line."""
    gains = -q if subject.minimize else q
    best = max(gains[action] for action in made)
    latest = max(made, key=lambda action: made[action].time)
    ranked = sorted(made, key=lambda action: (action != latest, -gains[action]))
    lines = []
    for action in sorted(ranked[:_MOST_UPDATES]):
        name = f"{subject.action_name(action)}, {counted(made[action].visits, 'visit')}"
        lines.append(Line("best" if gains[action] == best else "action", name, f"Q = {Digits()(q[action])}", action))
        *working, when = _arithmetic(made[action], action, float(q[action]), updates, subject)
        lines += [*working, when._replace(right=_q_star(state, action, truth))]
    if len(ranked) > _MOST_UPDATES:
        lines.append(Line("note", f"It has tried {counted(len(ranked) - _MOST_UPDATES, 'more action')}."))
    untried = [action for action in np.flatnonzero(np.isfinite(q)).tolist() if action not in made]
    if untried:
        lines.append(Line("note", f"It has not tried {listed(untried, subject)}."))
    return lines


def _arithmetic(update: Update, action: int, now: float, updates: Updates, subject: Subject) -> list[Line]:
    """The update, what has changed the estimate since, and when it was made. `now` is in the world's terms."""
    digits = Digits(sign=-1.0 if subject.minimize else 1.0)
    target = update.target(updates.discount)
    aim = f"target = {digits(update.reward)}"
    if not update.terminated:
        aim += f" + {lettering.number(updates.discount)} × {digits.factor(update.next_value)} = {digits(target)}"
    rate = share(update.rate)
    if update.trace != 1:
        rate += f" × trace {share(update.trace)}"
    after = digits(update.after(updates.discount))
    move = f"{digits(update.before)} + {rate} × ({digits(target)} {digits.taken_away(update.before)}) = {after}"
    lines = [Line("sum", aim, action=action), Line("sum", move, action=action)]
    if updates.moved_by and after != Digits()(now):
        lines.append(Line("aside", f"then to {Digits()(now)}, by {updates.moved_by}", action=action))
    place = "it ended" if update.terminated else f"to {subject.name(update.next_state)}"
    table = f"table {update.table}, " if update.table else ""
    return [*lines, Line("aside", f"{table}step {update.time:,}: {place}", action=action)]


def _leading(gains: Floats) -> list[int]:
    """The best few of the available actions, in their own order."""
    order = np.argsort(-gains, kind="stable")[:MOST_ACTIONS]
    return sorted(order[gains[order] > -np.inf].tolist())


def _optimal_q(state: int, action: int, truth: Truth | None) -> list[Line]:
    words = _q_star(state, action, truth)
    return [Line("aside", "", words, action)] if words else []


def _q_star(state: int, action: int, truth: Truth | None) -> str:
    if truth is None or truth.q_values is None:
        return ""
    return f"optimal Q {Digits()(truth.q_values[state, action])}"
