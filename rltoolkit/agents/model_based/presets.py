"""The named agents that are the model-based loop with a choice of model and planner. Users may name others."""

from dataclasses import replace
from functools import partial

from rltoolkit.agents import needs
from rltoolkit.agents.declaring import Options, Trainer
from rltoolkit.agents.model_based import loop
from rltoolkit.agents.model_based.schedule import BETWEEN_EPISODES, FRUGAL, Schedule
from rltoolkit.agents.model_based.told_rules import is_told


def preset(model: str, planner: str, actions: needs.Need, schedule: Schedule = BETWEEN_EPISODES) -> Trainer:
    """`actions` is what that planner needs of the actions."""
    parts = {"model": model, "planner": planner}
    usual = Trainer(
        partial(loop.model_based, schedule, model=model, planner=planner), (needs.vector_observations, actions)
    )

    def adapt(options: Options) -> Trainer:
        given = {**parts, **options}
        adapted = replace(
            usual, list_options=partial(loop.option_names, given), list_defaults=partial(loop.defaults, given)
        )
        if options.get("planner", planner) != planner:  # The other planner says for itself what more it needs.
            adapted = replace(adapted, needs=(needs.vector_observations, needs.simulable_actions))
        if is_told(options.get("reward")) or is_told(options.get("terminated")):
            adapted = replace(adapted, access="known reward")
        return adapted

    return replace(usual, adapt=adapt)


automatic = preset("splines", "best", needs.plannable_actions, FRUGAL)
linear = preset("linear", "fitted-value-iteration", needs.plannable_actions)
nonlinear = preset("nonlinear", "fitted-value-iteration", needs.plannable_actions)
lqr = preset("linear", "lqr", needs.continuous_actions)
