"""Which agents can run in an environment, and which is the default."""

import functools
from collections.abc import Callable

from rltoolkit.agents import needs
from rltoolkit.agents.catalog.table import KINDS
from rltoolkit.core.errors import InputError
from rltoolkit.envs import conversion, exploring
from rltoolkit.envs.door import entry
from rltoolkit.envs.spaces import finite
from rltoolkit.envs.wrappers import Env

# What an agent with each access is given.
CONVERTERS: dict[str, Callable[[Env], object]] = {"model": conversion.to_mdp, "simulator": conversion.to_simulator}


def fitting(env: Env) -> list[str]:
    """The names of the agents that can run in an environment."""
    env = entry.admitted(env)

    @functools.cache
    def can_give(access: str) -> bool:
        return access not in CONVERTERS or refusal(CONVERTERS[access], env) is None

    return [kind.name for kind in KINDS.values() if kind.fits(env) and can_give(kind.access)]


def choose(env: Env) -> tuple[str, str]:
    """The best agent that the environment allows, and why: the more an agent can be given, the better."""
    env = entry.admitted(env)
    if conversion.has_table(env):
        if refusal(conversion.to_mdp, env):
            return "learned-tabular", "its table disagrees with its step, so the model must be learned"
        return "value-iteration", "it has a table of transitions, so it can be solved exactly"
    if needs.table(env) is None:
        return "value-iteration", "it is finite and deterministic, so it can be explored and solved exactly"
    suits_a_table = KINDS["learned-tabular"].fits(env)
    if suits_a_table and needs.finite_observations(env) is None:
        return "learned-tabular", "it is finite but has no table, so the model must be learned"
    if suits_a_table and finite.is_countable(env.observation_space) and exploring.states_recur(env):
        return "learned-tabular", "few of its observations occur, so they can be numbered and the model learned"
    if KINDS["learned-model"].fits(env):
        if not refusal(conversion.to_simulator, env):
            return "best-planner", "its state can be set, so planners can compete in its simulator"
        if suits_a_table and exploring.states_recur(env):
            return "learned-tabular", "it shows only a few whole numbers, so a table of them can be learned"
        return "learned-model", "its state cannot be set, so a simulator must be learned from samples"
    if KINDS["lqr"].fits(env) and needs.simulable_actions(env) is None:
        return "lqr", "its actions are continuous and have no limits"
    reason = KINDS["ppo"].trainer().misfit(env)
    if reason is None and KINDS["ppo"].is_installed():
        return "ppo", "its spaces suit neither a table nor a linear model"
    if suits_a_table and (reason is None or needs.array_actions(env)):
        return "learned-tabular", "a table is the only learner here that fits its spaces"
    return "random", reason or "only Stable-Baselines3 fits its spaces, and the sb3 extra is not installed"


def refusal(convert: Callable[[Env], object], env: Env) -> str | None:
    """Why the environment cannot be converted, or None if it can."""
    try:
        convert(env)
    except InputError as error:
        return str(error)
    return None
