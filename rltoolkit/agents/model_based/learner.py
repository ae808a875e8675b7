"""One round of the model-based loop: fit, plan, and keep the agent so far."""

import contextlib
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from rltoolkit.agents.model_based import verdict
from rltoolkit.agents.model_based.parts import Part
from rltoolkit.agents.model_based.planned import check_model, planned_agent
from rltoolkit.agents.model_based.record import Fit, Record
from rltoolkit.agents.model_based.told_rules import ToldRules, with_rules
from rltoolkit.agents.trained.base import Agent, Progress
from rltoolkit.agents.trained.uniform import RandomAgent
from rltoolkit.core.errors import ToolkitWarning
from rltoolkit.envs.playing import sampling
from rltoolkit.envs.playing.live import LiveEnv
from rltoolkit.learning import failures
from rltoolkit.simulation.simulator import Simulator
from rltoolkit.simulation.transitions import Transitions

# Fewer new steps than this say little of how a model forecasts.
_STEPS_TO_JUDGE_BY = 20


@dataclass
class Learner:
    """Holds the agent so far. A fit or plan that fails for want of good data leaves that agent in place.

    Attributes:
        planned_at: How many steps there were at the last round.
        data: Those that `simulator` was fitted to.
        fitted: Each simulator that led to a plan, with how many steps it had seen. Only the last few are kept.
    """

    env: LiveEnv
    seed: int
    model: Part
    planner: Part
    rules: ToldRules
    record: Record
    angles: Sequence[int] | None
    simulator: Simulator | None = None
    data: Transitions | None = None
    plan: object = None
    agent: Agent | None = None
    failure: str | None = None
    planned_at: int = 0
    fitted: tuple[tuple[Simulator, int], ...] = ()

    def improve(self, final: bool) -> None:
        transitions = self._transitions()
        self.planned_at = self.env.steps
        at_work = self.model
        try:
            with _hushed(not final):
                simulator = self._fit(transitions, final)
                at_work = self.planner
                offers = {"seed": self.seed, "transitions": transitions, "previous": self.plan, "final": final}
                plan = self.planner(simulator, **offers)
        except failures.RECOVERABLE as error:
            if final and self.agent is None and not at_work.built_in:
                raise  # The user's own function has never worked.
            self.failure = f"{at_work.name} failed: {failures.cause(error)}"
            return
        agent = planned_agent(self.env, simulator, plan, transitions)
        method = f"{getattr(simulator, 'method', self.model.name)}, {agent.method or self.planner.name}"
        self.agent = replace(agent, method=method, borrowed=self.rules.borrowed)
        self.simulator = simulator
        self.data = transitions
        self.plan = plan
        self.failure = None
        self.fitted = (*self.fitted[-2:], (simulator, len(transitions)))

    def preview(self) -> None:
        """Fit before there is enough to plan on, for those who watch. A user's function is spared so few data."""
        if self.model.built_in:
            with _hushed(True), contextlib.suppress(*failures.RECOVERABLE):
                transitions = self._transitions()
                self.simulator = self._fit(transitions, final=False)
                self.data = transitions

    def should_plan_again(self) -> bool:
        """After the trial. A new plan could not be tried, so one that did well is kept whatever its model missed."""
        if self.agent is None:
            return True
        model, seen = self.fitted[-1]
        transitions = self._transitions()
        if self.record.scorecard().upholds(self.agent) or seen == len(transitions):
            return False
        return verdict.misses(model, transitions, seen).are_surprising

    def progress(self) -> Progress:
        agent = self.agent
        label = "Acting on the learned simulator"
        if agent is None:
            method = "random play, before any plan"
            if self.failure:
                method = f"random play, since the {self.failure}"
            agent = RandomAgent(self.env.observation_space, self.env.action_space, self.seed, method=method)
            label = "Gathering data at random"
        elif self.failure:
            agent = replace(agent, method=f"{agent.method}; kept from earlier, since the {self.failure}")
            label = "Acting on an earlier simulator"
        if self.env.steps == self.env.cap:
            agent = self._judged(agent)
        return Progress(agent, label, self.simulator, working=Fit(self.simulator, self.data))

    def _judged(self, last: Agent) -> Agent:
        """The best agent, with its verdict."""
        tried = self.agent or last
        scorecard = self.record.scorecard()
        earlier, played = scorecard.best_agent(tried)
        best = last
        if earlier is not None:
            best = replace(earlier, method=f"{earlier.method}; kept from earlier, since later plans did worse")
        transitions = self._transitions()
        # The newest model that some steps have followed, and preferably enough of them to judge it by.
        tested = [(model, seen) for model, seen in self.fitted if seen < len(transitions)]
        well_tested = [(model, seen) for model, seen in tested if len(transitions) - seen >= _STEPS_TO_JUDGE_BY]
        missed = None
        if tested:
            model, seen = (well_tested or tested)[-1]
            missed = verdict.misses(model, transitions, seen)
        is_fixed = not hasattr(self.simulator, "method")
        text = verdict.verdict(self.env, played, scorecard.random(), missed, transitions, is_fixed)
        if played is not None and earlier is None and not scorecard.has_played(tried):
            text += " The final plan was made after those steps, and has not been tried."
        return replace(best, verdict=text)

    def _transitions(self) -> Transitions:
        transitions = sampling.as_transitions(self.record.experience, self.env)
        if self.angles is not None:
            transitions = replace(transitions, angles=self.angles)
        leash = self.record.leash
        if leash is not None and (within := leash.holds(transitions.states)).any():
            transitions = transitions[within]
        if transitions.max_steps != self.record.time_limit:
            transitions = replace(transitions, max_steps=self.record.time_limit)
        return transitions

    def _fit(self, transitions: Transitions, final: bool) -> Simulator:
        self.rules.check(transitions)
        fitted = self.model(transitions, seed=self.seed, final=final, **self.rules.given)
        simulator = check_model(fitted, transitions)
        unheard = {name: rule for name, rule in self.rules.given.items() if not self.model.asks_for(name)}
        if unheard:
            return with_rules(simulator, unheard)
        return simulator


@contextlib.contextmanager
def _hushed(is_hushed: bool) -> Iterator[None]:
    """Warnings wait for the last round, since until then more data are on their way."""
    with warnings.catch_warnings():
        if is_hushed:
            warnings.simplefilter("ignore", ToolkitWarning)
        yield
