"""What an agent knows: its values, and its policy."""

from functools import partial

from rltoolkit.agents.trained.foreign import ForeignAgent
from rltoolkit.agents.trained.table import TableAgent
from rltoolkit.viewer.continuous import asking, surveys
from rltoolkit.viewer.continuous.asking import Question
from rltoolkit.viewer.continuous.background import Job
from rltoolkit.viewer.continuous.chart_page import ChartPage
from rltoolkit.viewer.continuous.page import Rank
from rltoolkit.viewer.continuous.plane import Plane
from rltoolkit.viewer.continuous.surveys import Answer

_NO_PLANE = "These observations are not a row of real numbers, so there is no plane of them to chart."


class ValuesPage(ChartPage):
    name = "values"
    title = "Values"
    companion = "policy"

    def why_empty(self) -> str:
        if not self.subject.coordinates.can_be_sliced:
            return _NO_PLANE
        if self.subject.run.training:
            return "This agent has no values yet."
        return "This agent keeps no values."

    def rank(self) -> Rank:
        if self._question() is None:
            return Rank.NOTHING
        return Rank.USUAL

    def job(self, plane: Plane) -> Job[Answer]:
        run = self.subject.run
        question = self._question()
        assert question is not None
        charting = partial(
            surveys.value_chart,
            plane=plane,
            coordinates=self.subject.coordinates,
            meaning=asking.meaning_of(run.knowledge.agent),
            caveat=question.caveat,
            is_table=isinstance(run.knowledge.agent, TableAgent),
        )
        return partial(surveys.survey, question, plane, charting, with_draft=not run.is_unhurried)

    def _question(self) -> Question | None:
        return asking.for_values(self.subject.run.knowledge, self.subject.coordinates)


class PolicyPage(ChartPage):
    name = "policy"
    title = "Policy"
    companion = "values"

    def why_empty(self) -> str:
        if not self.subject.coordinates.can_be_sliced:
            return _NO_PLANE
        if self.subject.run.training:
            return "This agent cannot be asked for its policy until it has been trained."
        return "This agent acts at random, so it has no policy to chart."

    def rank(self) -> Rank:
        if self._question() is None:
            return Rank.NOTHING
        # Not even a copy of it is sure to be harmless, so it is asked only if the user wants that.
        if isinstance(self.subject.run.knowledge.agent, ForeignAgent):
            return Rank.SOME
        return Rank.USUAL

    def job(self, plane: Plane) -> Job[Answer]:
        subject = self.subject
        question = self._question()
        assert question is not None
        charting = partial(
            surveys.policy_charts,
            plane=plane,
            coordinates=subject.coordinates,
            actions=subject.actions,
            caveat=question.caveat,
        )
        return partial(surveys.survey, question, plane, charting, with_draft=not subject.run.is_unhurried)

    def _question(self) -> Question | None:
        subject = self.subject
        knowledge = subject.run.knowledge
        if subject.run.training and asking.runs_users_code(knowledge.agent, subject.is_familiar):
            return None
        return asking.for_actions(knowledge, subject.coordinates, subject.actions, subject.is_slow)
