"""Model-based learning: act, `fit(transitions) -> Simulator`, `plan(simulator) -> policy`, and repeat."""

from collections.abc import Callable, Iterator, Mapping, Sequence

from rltoolkit.agents.model_based import parts
from rltoolkit.agents.model_based.cutting import Cutter
from rltoolkit.agents.model_based.explorer import Explorer
from rltoolkit.agents.model_based.learner import Learner
from rltoolkit.agents.model_based.record import Record
from rltoolkit.agents.model_based.schedule import Schedule
from rltoolkit.agents.model_based.told_rules import ToldRules
from rltoolkit.agents.trained.base import Progress
from rltoolkit.approximation.estimators import Estimator
from rltoolkit.core import checks
from rltoolkit.envs import wrappers
from rltoolkit.envs.playing.episodes import Episode, until_cap
from rltoolkit.envs.playing.live import LiveEnv
from rltoolkit.simulation.decision import Decision
from rltoolkit.simulation.simulator import Ending, Reward, Simulator
from rltoolkit.simulation.transitions import Transitions

_OWN_OPTIONS = ("model", "planner", "reward", "terminated", "angles", "model_options")


def model_based(
    schedule: Schedule,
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
    record = Record(wrappers.time_limit(env), env.limit)
    learner = Learner(env, seed, fit, plan, ToldRules.of(env, reward, terminated), record, angles)
    explorer = Explorer(env.action_space, seed, schedule)
    yield from _learn(env, schedule, learner, explorer)
    if env.steps < env.cap:
        yield _try_out(env, learner, explorer)


def _learn(env: LiveEnv, schedule: Schedule, learner: Learner, explorer: Explorer) -> Iterator[Progress]:
    """Act, fit and plan, up to the trial."""
    record = learner.record
    cutter = Cutter(record)
    first_plan = schedule.first_plan(env)
    budget = schedule.learning_steps(env)
    longest = schedule.longest_episode(env)
    while env.steps < budget:
        episode = Episode(env, min(longest, budget - env.steps))
        explorer.follow(learner.agent, [])
        while not (episode.over or (schedule.cuts_episodes and cutter.should_cut(episode.length))):
            if episode.length and env.steps >= first_plan and schedule.is_due_within(env.steps, learner.planned_at):
                if learner.agent is None:
                    record.close_stint(None)
                learner.improve(final=False)
                explorer.follow(learner.agent, record.episode)
                yield learner.progress()
            _act(episode, learner, explorer, spent=env.steps / budget)
        record.close_episode(learner.agent, episode)

        final = env.steps == budget
        if final or (env.steps >= first_plan and schedule.is_due_between(record, learner.planned_at)):
            learner.improve(final)
        elif learner.agent is None and not schedule.plans_within_episodes:
            learner.preview()
        yield learner.progress()


def _try_out(env: LiveEnv, learner: Learner, explorer: Explorer) -> Progress:
    """Spend the rest of the budget on the final plan, just as it is. It stands if it does well, or as forecast."""
    for episode in until_cap(env):
        explorer.follow(learner.agent, [])
        while not episode.over:
            _act(episode, learner, explorer, spent=1.0)
        learner.record.close_episode(learner.agent, episode)
    if learner.should_plan_again():
        learner.improve(final=True)
    return learner.progress()


def _act(episode: Episode, learner: Learner, explorer: Explorer, spent: float) -> None:
    """Take a step, and keep it. `spent` is the share that has gone of the steps for learning."""
    action = explorer(episode.observation, episode.info, spent)
    learner.env.decision = Decision(learner.simulator, learner.agent, explorer.memory)
    learner.record.experience.append(episode.step(action))


def defaults(given: Mapping[str, object]) -> dict[str, object]:
    """Those of the loop, and of the `model` and `planner` among the options given. A shared name is the planner's."""
    chosen = {"model": given["model"], "planner": given["planner"]}
    model = parts.find_model(given["model"])
    planner = parts.find_planner(given["planner"])
    return chosen | checks.defaults_of(model_based) | model.defaults() | planner.defaults()


def option_names(given: Mapping[str, object]) -> list[str] | None:
    """The options of the loop with the `model` and `planner` among those given, or None if it takes any."""
    model_options = parts.find_model(given["model"]).option_names()
    planner_options = parts.find_planner(given["planner"]).option_names()
    if model_options is None or planner_options is None:
        return None
    return [*_OWN_OPTIONS, *planner_options, *model_options]
