"""Model-based learning: act, `fit(transitions) -> Simulator`, `plan(simulator) -> policy`, and repeat."""

import contextlib
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from gymnasium import spaces

from rltoolkit.agents.model_based import parts
from rltoolkit.agents.model_based.parts import Part
from rltoolkit.agents.model_based.planned import check_model, planned_agent
from rltoolkit.agents.model_based.told_rules import ToldRules, with_rules
from rltoolkit.agents.trained.base import Agent, Progress
from rltoolkit.agents.trained.uniform import RandomAgent
from rltoolkit.approximation.estimators import Estimator
from rltoolkit.core.arrays import Action, Observation
from rltoolkit.core.errors import ToolkitWarning
from rltoolkit.envs import wrappers
from rltoolkit.envs.playing import sampling
from rltoolkit.envs.playing.episodes import Info, Transition, until_cap
from rltoolkit.envs.playing.live import LiveEnv
from rltoolkit.envs.playing.players import Player, RandomPolicy
from rltoolkit.learning import failures
from rltoolkit.simulation.simulator import Ending, Reward, Simulator
from rltoolkit.simulation.transitions import Transitions


@dataclass(frozen=True)
class Schedule:
    """When the loop explores and when it plans.

    Attributes:
        steps_per_input: It plays at random for this many steps for each input that a model has.
        growth: It plans again whenever the data have grown by this factor, so that planning takes little of the time.
        exploration: The share of continuous actions taken at random. One that only ever followed from the state
            would hide its own effect.
        least_episodes: With no time limit, episodes are cut so that the budget holds this many.
    """

    steps_per_input: int = 8
    growth: float = 1.1
    exploration: float = 0.2
    least_episodes: int = 4


SCHEDULE = Schedule()
_OWN_OPTIONS = ("model", "planner", "reward", "terminated", "angles", "model_options")


def model_based(
    env: LiveEnv,
    seed: int,
    *,
    model: str | Estimator | Callable[[Transitions], Simulator],
    planner: str | Callable[[Simulator], object],
    reward: str | Reward | Estimator = "learned",
    terminated: str | Ending | Estimator | None = None,
    angles: Sequence[int] | None = None,
    model_options: Mapping[str, object] | None = None,
    **options: object,
) -> Iterator[Progress]:
    """The loop. Further options go to the planner or, if it has none of that name, to the model.

    Args:
        model, planner: A name from the tables in `parts`, or a function. A model may also be a scikit-learn regressor.
        reward, terminated: "learned", "known" (the environment's own), a function, or an estimator to learn it with.
            A known reward brings the known failure rule with it, unless `terminated` says otherwise.
        angles: The coordinates that wrap, if the environment does not say.
        model_options: Options for the model, even if the planner has some of the same names.
    """
    assert env.cap is not None
    fit, plan = parts.with_options(model, planner, options, model_options)
    learner = Learner(env, seed, fit, plan, ToldRules.of(env, reward, terminated))
    explorer = Explorer(env.action_space, seed)
    inputs = spaces.flatdim(env.observation_space) + spaces.flatdim(env.action_space) + 1
    first_plan = SCHEDULE.steps_per_input * inputs
    limit = None
    if wrappers.time_limit(env) is None:
        limit = max(env.cap // SCHEDULE.least_episodes, first_plan)

    experience: list[Transition] = []
    next_plan: float = first_plan
    for episode in until_cap(env, limit):
        experience += episode.play(explorer)
        transitions = sampling.as_transitions(experience, env)
        if angles is not None:
            transitions = replace(transitions, angles=angles)
        final = env.steps == env.cap
        with warnings.catch_warnings():
            if not final:  # More data are on their way.
                warnings.simplefilter("ignore", ToolkitWarning)
            if final or len(transitions) >= next_plan:
                learner.improve(transitions, final)
                next_plan = SCHEDULE.growth * len(transitions)
            elif learner.agent is None:
                learner.preview(transitions)
        explorer.follow(learner.agent)
        yield learner.progress()


def option_names(given: Mapping[str, object]) -> list[str] | None:
    """The options of the loop with the `model` and `planner` among those given, or None if it takes any."""
    model_options = parts.find_model(given["model"]).option_names()
    planner_options = parts.find_planner(given["planner"]).option_names()
    if model_options is None or planner_options is None:
        return None
    return [*_OWN_OPTIONS, *planner_options, *model_options]


class Explorer:
    """Acts for an agent, with its memory, and at random while there is none."""

    def __init__(self, space: spaces.Space[Any], seed: int) -> None:
        self._space = space
        self._rng = np.random.default_rng(seed)
        self._random = RandomPolicy(space, seed)
        self._exploration = SCHEDULE.exploration if isinstance(space, spaces.Box) else 0.0
        self._player: Player | None = None

    def follow(self, agent: Agent | None) -> None:
        """Begin an episode, and with it a new memory."""
        if agent is not None:
            self._player = Player(agent, self._space)

    def __call__(self, observation: Observation, info: Info) -> Action:
        explores = self._exploration and self._rng.random() < self._exploration
        if self._player is None:
            return self._random(observation)
        action = self._player(observation)  # Even when exploring, so that its memory misses no step.
        if explores:
            return self._random(observation)
        return action


@dataclass
class Learner:
    """Holds the agent so far. A fit or plan that fails for want of good data leaves that agent in place."""

    env: LiveEnv
    seed: int
    model: Part
    planner: Part
    rules: ToldRules
    simulator: Simulator | None = None
    plan: object = None
    agent: Agent | None = None
    failure: str | None = None

    def improve(self, transitions: Transitions, final: bool) -> None:
        at_work = self.model
        try:
            simulator = self._fit(transitions, final)
            at_work = self.planner
            plan = self.planner(simulator, seed=self.seed, transitions=transitions, previous=self.plan, final=final)
        except failures.RECOVERABLE as error:
            if final and self.agent is None and not at_work.built_in:
                raise  # The user's own function has never worked.
            self.failure = f"{at_work.name} failed: {failures.cause(error)}"
            return
        agent = planned_agent(self.env, simulator, plan, transitions)
        method = f"{self.model.name}, {agent.method or self.planner.name}"
        self.agent = replace(agent, method=method, borrowed=self.rules.borrowed)
        self.simulator = simulator
        self.plan = plan
        self.failure = None

    def preview(self, transitions: Transitions) -> None:
        """Fit before there is enough to plan on, for those who watch. A user's function is spared so few data."""
        if self.model.built_in:
            with contextlib.suppress(*failures.RECOVERABLE):
                self.simulator = self._fit(transitions, final=False)

    def progress(self) -> Progress:
        if self.agent is None:
            method = "random play, before any plan"
            if self.failure:
                method = f"random play, since the {self.failure}"
            agent = RandomAgent(self.env.observation_space, self.env.action_space, self.seed, method=method)
            return Progress(agent, "Gathering data at random", self.simulator)
        if self.failure:
            kept = replace(self.agent, method=f"{self.agent.method}; kept from earlier, since the {self.failure}")
            return Progress(kept, "Acting on an earlier simulator", self.simulator)
        return Progress(self.agent, "Acting on the learned simulator", self.simulator)

    def _fit(self, transitions: Transitions, final: bool) -> Simulator:
        self.rules.check(transitions)
        fitted = self.model(transitions, seed=self.seed, final=final, **self.rules.given)
        simulator = check_model(fitted, transitions)
        unheard = {name: rule for name, rule in self.rules.given.items() if not self.model.asks_for(name)}
        if unheard:
            return with_rules(simulator, unheard)
        return simulator
