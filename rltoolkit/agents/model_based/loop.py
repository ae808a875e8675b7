"""Model-based learning: act, `fit(transitions) -> Simulator`, `plan(simulator) -> policy`, and repeat."""

from collections.abc import Callable, Iterator, Mapping, Sequence

from rltoolkit.agents.model_based import parts
from rltoolkit.agents.model_based.explorer import Explorer
from rltoolkit.agents.model_based.learner import Learner
from rltoolkit.agents.model_based.record import Record
from rltoolkit.agents.model_based.schedule import Schedule
from rltoolkit.agents.model_based.told_rules import ToldRules
from rltoolkit.agents.trained.base import Progress
from rltoolkit.approximation.estimators import Estimator
from rltoolkit.envs import wrappers
from rltoolkit.envs.playing.episodes import Episode, until_cap
from rltoolkit.envs.playing.live import LiveEnv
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
    first_plan = schedule.first_plan(env)
    learning_steps = env.cap - int(schedule.trial * env.cap)
    limit = env.cap
    if record.time_limit is None:
        limit = max(env.cap // schedule.least_episodes, int(first_plan))

    while env.steps < learning_steps:
        episode = Episode(env, min(limit, learning_steps - env.steps))
        explorer.follow(learner.agent, [])
        while not (episode.over or schedule.has_settled(record, episode.length)):
            if episode.length and env.steps >= first_plan and schedule.is_due_within(env.steps, learner.planned_at):
                if learner.agent is None:
                    record.close_stint(None)
                learner.improve(final=False)
                explorer.follow(learner.agent, record.episode)
                yield learner.progress()
            record.experience.append(episode.step(explorer(episode.observation, env.steps / learning_steps)))
        record.close_episode(learner.agent, episode)
        # The first end that a plan meets may be the goal, which changes everything.
        is_news = schedule.plans_within_episodes and learner.agent is not None and record.has_just_met_first_end
        final = env.steps == learning_steps
        if final or is_news or env.steps >= max(first_plan, schedule.growth * learner.planned_at):
            learner.improve(final)
        elif learner.agent is None and not schedule.plans_within_episodes:
            learner.preview()
        yield learner.progress()

    if env.steps < env.cap:
        for episode in until_cap(env):
            explorer.follow(learner.agent, [])
            while not episode.over:
                record.experience.append(episode.step(explorer(episode.observation, spent=1.0)))
            record.close_episode(learner.agent, episode)
        if learner.is_surprised():
            learner.improve(final=True)
        yield learner.progress()


def option_names(given: Mapping[str, object]) -> list[str] | None:
    """The options of the loop with the `model` and `planner` among those given, or None if it takes any."""
    model_options = parts.find_model(given["model"]).option_names()
    planner_options = parts.find_planner(given["planner"]).option_names()
    if model_options is None or planner_options is None:
        return None
    return [*_OWN_OPTIONS, *planner_options, *model_options]
