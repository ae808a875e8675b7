"""What environments and agents offer to be drawn."""

import inspect
from collections.abc import Callable
from dataclasses import replace
from typing import Protocol, runtime_checkable

import gymnasium
import numpy as np

from rltoolkit.agents.model_based.record import Fit
from rltoolkit.agents.sweeps import Sweep, Unevaluated
from rltoolkit.agents.trained.base import Agent, Progress
from rltoolkit.agents.trained.continuous import ContinuousAgent
from rltoolkit.agents.trained.foreign import ForeignAgent
from rltoolkit.agents.trained.stateful import StatefulAgent
from rltoolkit.agents.trained.table import TableAgent
from rltoolkit.agents.trained.uniform import RandomAgent
from rltoolkit.core.arrays import Action, Array, Floats
from rltoolkit.core.errors import InputError
from rltoolkit.drawing.run import Knowledge
from rltoolkit.drawing.view import View
from rltoolkit.envs import capabilities, wrappers
from rltoolkit.envs.spaces import finite
from rltoolkit.envs.spaces.indexing import Indexer
from rltoolkit.envs.wrappers import Env
from rltoolkit.learning import fence
from rltoolkit.mdp.model import MDP
from rltoolkit.planning.controller import Controller
from rltoolkit.simulation.simulator import Simulator, states_of
from rltoolkit.solvers.solution import BaseSolution
from rltoolkit.viewer.learned import plans


@runtime_checkable
class _Tables(Protocol):
    indexer: Indexer
    actions: Array
    policy: Array
    values: Floats | None
    q_values: Floats | None


def offered_view(env: Env) -> type[View] | None:
    """What the environment's `view()` returns, unless its observations or actions may no longer be those drawn."""
    offer = capabilities.standing(env.unwrapped, "view")
    if offer is None or not passes_through(env) or _needs_arguments(offer):
        return None
    view = offer()
    # Somebody else's environment may have a method of this name for another purpose.
    if isinstance(view, type) and issubclass(view, View):
        return view
    return None


def world_for(answer: object, env: object) -> object:
    """The world that was given or, if none was, the model that a solution carries."""
    if env is not None:
        return env
    if isinstance(answer, BaseSolution):
        return answer.mdp
    raise InputError(f"Give the world too: only a solution carries its model, and this is {type(answer).__name__}.")


def passes_through(env: Env) -> bool:
    """Whether its wrappers are known to leave observations and actions as they are."""
    return all(isinstance(layer, gymnasium.RewardWrapper) for layer in wrappers.changes(env))


def action_numbers(env: Env, action: Action) -> Array:
    """An action as an array, also if it has named or nested parts."""
    if finite.parts(env.action_space):
        return np.concatenate([np.ravel(value) for value in finite.leaf_values(env.action_space, action)])
    return np.asarray(action)


def knowledge_of(progress: Progress) -> Knowledge:
    agent = _unwrapped(progress.agent)
    knowledge = Knowledge(
        value_of=_value_function(agent), action_for=_policy_function(agent), working=progress.working, agent=agent
    )
    if isinstance(agent, _Tables):
        knowledge = replace(
            knowledge, values=agent.values, q_values=agent.q_values, policy=agent.policy, actions=agent.actions
        )
    if isinstance(progress.working, Sweep):
        sweep = progress.working
        return replace(knowledge, mdp=sweep.mdp, q_values=sweep.q_values, swept=sweep.before)
    if isinstance(progress.working, Unevaluated):
        knowledge = replace(knowledge, values=None, value_of=None)
    if isinstance(agent, TableAgent):
        knowledge = replace(knowledge, costs=agent.minimize, unknown=agent.unknown)
    if isinstance(progress.model, MDP):
        return replace(knowledge, mdp=progress.model)
    if isinstance(progress.model, Simulator):
        knowledge = replace(knowledge, forecast=_forecast(progress.model))
    knowledge = replace(knowledge, looks_ahead=plans.looks_ahead(agent))
    fit = progress.working if isinstance(progress.working, Fit) else Fit(None, None)
    # An agent that was kept from earlier acts on the model that it had then.
    learned = getattr(agent, "model", None) or fit.model
    if isinstance(learned, Simulator):
        return replace(knowledge, learned=learned, data=fit.data)
    return knowledge


def _unwrapped(agent: Agent) -> Agent:
    """One of our own regulators is passed on to as anybody's object is, but has values and is safe to ask."""
    inner = getattr(agent, "inner", None)
    if type(inner) is not Controller or inner.delay:
        return agent
    parts = (agent.observation_space, agent.action_space, inner, inner.value, inner.state_of)
    return ContinuousAgent(*parts, model=getattr(agent, "model", None), method=agent.method)


def _forecast(model: Simulator) -> Callable[[Floats, Array], Floats] | None:
    """From observations to observations. There is none for a model whose state holds more than one of those."""
    predict: Callable[[Floats, Array], Floats] | None = getattr(model, "predict", None)
    observe = model.observe
    if predict is None or observe is None:
        return predict
    if fence.memory_of(model):
        return None
    return lambda observations, actions: observe(predict(states_of(model, observations), actions))


def _needs_arguments(method: Callable[..., object]) -> bool:
    try:
        inspect.signature(method).bind()
    except TypeError:
        return True
    return False


def _value_function(agent: Agent) -> Callable[[Array], Floats] | None:
    if isinstance(agent, _Tables) and agent.values is not None:
        values = agent.values
        indexer = agent.indexer
        return lambda observations: values[indexer.many(observations)]
    value: Callable[[Array], Floats] | None = getattr(agent, "value", None)
    if not callable(value):
        return None
    if isinstance(agent, ContinuousAgent) and agent.state_of is not None:
        return lambda observations: value(agent.states(observations))
    return value


def _policy_function(agent: Agent) -> Callable[[Array], Array] | None:
    # Asking uses up a random agent's numbers, may disturb a foreign one, and makes a stateful one plan from nothing.
    if isinstance(agent, RandomAgent | ForeignAgent | StatefulAgent):
        return None

    def action_for(observations: Array) -> Array:
        actions: Array = agent.predict(observations)[0]
        return actions

    return action_for
