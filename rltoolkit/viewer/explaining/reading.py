"""Which card suits what an agent offers, and how far all its values are from the truth."""

from dataclasses import replace

import numpy as np

from rltoolkit.agents.tabular.counting import Estimate
from rltoolkit.drawing import lettering
from rltoolkit.drawing.run import Knowledge
from rltoolkit.learning.model_free.updates import Updates
from rltoolkit.mdp.model import MDP
from rltoolkit.solvers.explaining.explanation import Explanation, Lookahead, explain
from rltoolkit.solvers.explaining.sums import action_sums
from rltoolkit.solvers.solution import BaseSolution
from rltoolkit.viewer.explaining import sums, updates
from rltoolkit.viewer.explaining.sheet import Line, Sheet
from rltoolkit.viewer.explaining.subject import Subject, Truth

# An agent's Q-values are the model's sums if they are this near to them.
_SAME = 1e-6
_ERROR_DIGITS = 2


def sheet_of(knowledge: Knowledge, state: int, subject: Subject, truth: Truth | None) -> Sheet:
    working = knowledge.working
    if subject.world.is_ours and subject.world.terminal[state]:
        return Sheet([Line("title", subject.title(state)), Line("note", "The episode is over here, so V = 0.")])
    if isinstance(working, Updates):
        return updates.of_updates(working, knowledge, state, subject, truth)
    if isinstance(working, Estimate):
        return _of_estimate(working, knowledge, state, subject, truth)
    if isinstance(working, BaseSolution):
        return sums.of_sums(working.explain(working.mdp.state_labels[state]), subject)
    mdp = knowledge.mdp or subject.mdp
    if mdp is None or mdp.n_states != len(subject.world.labels.states):
        return updates.of_table(knowledge, state, subject, truth)
    explanation = _look_ahead(knowledge, state, mdp)
    if explanation is not None and truth is None:
        return sums.of_sums(explanation, subject)
    sheet = updates.of_table(knowledge, state, subject, truth)
    shown = {line.action for line in sheet.lines}
    outcomes = action_sums(mdp, state, np.broadcast_to(0.0, mdp.n_states), 0.0)
    return replace(sheet, successors={one.index: sums.successors_of(one) for one in outcomes if one.index in shown})


def truth_for(knowledge: Knowledge, subject: Subject, wait: bool) -> Truth | None:
    """What a learner is after, at its own discount: the optimum or, if it only predicts, its policy's values."""
    working = knowledge.working
    if isinstance(working, Updates):
        return subject.truth(working.discount, knowledge.policy if working.target == "value" else None, wait)
    if isinstance(working, Estimate):
        return subject.truth(working.solution.discount, None, wait)
    return subject.truth(None, None, wait)


def distances(knowledge: Knowledge, truth: Truth) -> list[tuple[str, str]]:
    """For the panel. An action that was never tried does not count as found."""
    states = truth.states
    facts = []
    if knowledge.values is not None and len(states):
        error = float(np.abs(knowledge.values.take(states) - truth.values.take(states)).mean())
        facts.append(("Mean error of V", lettering.number(error, _ERROR_DIGITS)))
    if knowledge.policy is not None and truth.best_actions is not None:
        actions = knowledge.policy if knowledge.policy.ndim == 1 else knowledge.policy.argmax(axis=1)
        pairs = states * truth.best_actions.shape[1] + actions.take(states)
        found = truth.best_actions.take(pairs)
        if knowledge.tried is not None:
            found &= knowledge.tried.take(pairs)
        count = np.count_nonzero(found)
        facts.append(("Optimal actions", f"{count:,} of {len(states):,}"))
    return facts


def _of_estimate(estimate: Estimate, knowledge: Knowledge, state: int, subject: Subject, truth: Truth | None) -> Sheet:
    visits = estimate.visits[state]
    if not visits.any():
        lines = [Line("title", subject.title(state)), Line("note", "It has counted nothing here yet.")]
        return Sheet([*lines, *updates.optimal(state, subject, truth)])
    sheet = sums.of_sums(estimate.solution.explain(state), subject, visits)
    return replace(sheet, lines=[*sheet.lines, *updates.distance(knowledge, state, subject, truth)])


def _look_ahead(knowledge: Knowledge, state: int, mdp: MDP) -> Explanation | None:
    """The sums in a model, unless the agent has no values, or has Q-values that are not those sums."""
    if knowledge.values is None or knowledge.policy is None:
        return None
    ahead = Lookahead(knowledge.values, mdp.discount)
    if knowledge.swept is not None:
        ahead = Lookahead(knowledge.swept, mdp.discount, origin="before the last sweep")
    policy = knowledge.policy[state]
    explanation = explain(mdp, state, float(knowledge.values[state]), ahead, policy if policy.ndim else int(policy))
    if knowledge.swept is not None or knowledge.q_values is None:
        return explanation
    own = [knowledge.q_values[state, one.index] for one in explanation.actions]
    if np.allclose(own, [one.q for one in explanation.actions], rtol=_SAME, atol=_SAME):
        return explanation
    return None
