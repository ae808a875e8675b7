"""Who chooses the actions of `learned-tabular`: an optimist and a survey, in turns.

The optimist acts on the counted model, hoping that what it has seldom tried is as good as the best that it has seen.
That spends steps where they matter to the policy, but it cannot hope for a reward unlike any so far. The survey ignores
rewards, and so finds those.
"""

from dataclasses import dataclass

import numpy as np

from rltoolkit.agents.tabular.tables import Table
from rltoolkit.envs.playing.episodes import Transition
from rltoolkit.learning.survey import Survey
from rltoolkit.mdp.counts import Counts, Untried
from rltoolkit.mdp.model import MDP
from rltoolkit.solvers.solution import Solution
from rltoolkit.solvers.solve import solve

# Curiosity fades to nothing over this share of the steps, so that the last plans are best guesses and not hopes.
_CURIOUS_SHARE = 0.8
# In a random world a good policy takes many samples of its own pairs, so the survey gets at most this share.
_MOST_SURVEYED_SHARE = 0.5
# There it also offers the optimist a turn each time that the steps have grown by this factor.
_SURVEY_TURN_GROWTH = 1.5
# A plan is made when the steps have grown by this factor. The survey mends its own as it goes, and needs fewer.
_OPTIMIST_GROWTH = 1.015
_SURVEY_GROWTH = 1.03
# A plan costs in proportion to the states, so it also waits a few steps, and one more for this many of them.
_FEWEST_STEPS_WAITED = 3
_STATES_PER_STEP_WAITED = 100
# Of the largest reward. The error of the estimate is far larger.
_RELATIVE_TOLERANCE = 1e-6


@dataclass(frozen=True)
class Settings:
    """Options of `learned-tabular`, and its `cap` on steps."""

    cap: int
    discount: float
    untried: Untried
    curiosity: float
    survey: bool


class Explorer:
    """Chooses actions, as columns of `table`, and adds what comes of them to `counts`."""

    def __init__(self, counts: Counts, table: Table, settings: Settings, seed: int) -> None:
        self.table = table
        self.settings = settings
        self.survey = Survey(counts)
        self._is_surveying = settings.survey
        self._counts = counts
        self._masks = table.masks
        self._rng = np.random.default_rng(seed)
        self._solution: Solution | None = None
        self._best = np.ones(table.shape, np.bool_)
        self._plan_due = 0.0
        self._turn_began = 0
        self._pairs_tried_at_plan = 0

    def choose(self, state: int) -> int:
        available = self._masks.latest[state]
        if self._is_surveying:
            q_values = np.where(available, self.survey.q_values[state], -np.inf).tolist()
            best = max(q_values)
            return self._any_of([action for action, value in enumerate(q_values) if value == best])
        choices = (self._best[state] & available).nonzero()[0].tolist()
        if len(choices) == 1:
            return int(choices[0])
        action = self._any_of(choices or available.nonzero()[0].tolist())  # The plan may be older than this mask.
        self._best[state, action] = False  # It is struck from the tie, so that the others are tried first.
        return action

    def learn(self, state: int, action: int, step: Transition, after: int) -> None:
        self._counts.add(state, action, step.reward, after, step.terminated)
        self.survey.see(state, action, step.reward, after, step.terminated, step.truncated)
        if self._is_surveying:
            self.survey.back_up(state, action, after, step.terminated, self._masks.latest[after])

    def estimate(self, curiosity: float = 0.0, cautious: bool = False) -> MDP:
        """The counted model, without the table's spare rows."""
        rows = self.table.indexer.so_far().size
        settings = self.settings
        counts = self._counts.first(rows)
        return counts.model(settings.discount, settings.untried, curiosity, cautious, self._masks.ever[:rows])

    def plan_if_due(self, steps: int, episode_over: bool) -> bool:
        """Whether it was. CS229's rule plans after each episode."""
        is_due = episode_over if self.settings.untried == "uniform" else steps >= self._plan_due
        if is_due:
            self._plan(steps)
        return is_due

    def _plan(self, steps: int) -> None:
        """Decide whose turn it is, and make its plan. Each of the optimist's starts from the last one's values."""
        fading = max(1 - steps / (_CURIOUS_SHARE * self.settings.cap), 0)
        surveys = self.settings.survey and self._is_surveys_turn(steps, is_curious=fading > 0)
        if surveys != self._is_surveying:
            self._turn_began = steps
        self._is_surveying = surveys
        self._pairs_tried_at_plan = self.survey.pairs_tried
        if surveys:
            self.survey.plan(self._masks.ever)
            states = int(np.count_nonzero(self.survey.met))
            growth = _SURVEY_GROWTH
        else:
            self._solution = solve_estimate(self.estimate(self.settings.curiosity * fading), self._solution)
            states = self._solution.mdp.n_states
            self._best[:states] = self._solution.best_actions
            growth = _OPTIMIST_GROWTH
        self._plan_due = steps * growth + _FEWEST_STEPS_WAITED + states // _STATES_PER_STEP_WAITED

    def _is_surveys_turn(self, steps: int, is_curious: bool) -> bool:
        survey = self.survey
        available = self._masks.ever
        is_owed = is_curious and survey.is_owed_steps(steps, available)
        if not survey.has_seen_chance:
            # One try tells all about a pair, so nothing does the policy more good than trying the rest.
            return is_owed or survey.is_searching(available)
        if not is_curious or survey.steps > _MOST_SURVEYED_SHARE * self.settings.cap:
            return False
        if self._is_surveying:
            may_go_on = steps <= _SURVEY_TURN_GROWTH * self._turn_began
        else:  # An optimist that is still trying new things keeps its turn.
            may_go_on = survey.pairs_tried == self._pairs_tried_at_plan
        return may_go_on and (is_owed or survey.is_searching(available))

    def _any_of(self, actions: list[int]) -> int:
        if len(actions) == 1:
            return actions[0]
        return actions[int(self._rng.random() * len(actions))]


def solve_estimate(model: MDP, last: Solution | None) -> Solution:
    """Its optimum, starting from the last one's values if that had the same states."""
    if last is not None and last.mdp.n_states != model.n_states:
        last = None
    tolerance = _RELATIVE_TOLERANCE * float(np.abs(model.rewards).max() or 1)
    return solve(model, tolerance=tolerance, initial_values=last)
