"""Expected returns in a finite world, computed from its table and not from episodes.

The return is undiscounted, over at most H steps. With V_0 = 0, it is the mean over the starts of V_H, where

    V_t(s) = sum_a pi(a | s) (r(s, a) + sum_s' P(s' | s, a) V_t-1(s'))

for a policy pi, and the sum over a is a maximum for the optimum. So an agent has one only if it is such a pi.
"""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from rltoolkit.agents.trained.base import Agent
from rltoolkit.agents.trained.foreign import ForeignAgent
from rltoolkit.agents.trained.table import TableAgent, TimedAgent
from rltoolkit.agents.trained.uniform import RandomAgent
from rltoolkit.core import checks
from rltoolkit.core.arrays import Array, Bools, Ints, Observation
from rltoolkit.envs import wrappers
from rltoolkit.envs.playing.episodes import Episode
from rltoolkit.envs.spaces import masks
from rltoolkit.envs.spaces.indexing import Indexer
from rltoolkit.envs.spaces.layout import Layout, stated_model
from rltoolkit.envs.wrappers import Env
from rltoolkit.mdp import graph
from rltoolkit.mdp.model import MDP
from rltoolkit.mdp.rows import Rows, submodel
from rltoolkit.solvers.horizon import horizon_values
from rltoolkit.solvers.policies import acted_in, chain_of, probabilities_as_run
from rltoolkit.solvers.policy_value import chain_values_over

# A plug-in is asked about this many questions, and about each state at least so often, to expose rare randomness.
_QUESTIONS = 20_000
_FEWEST_ROUNDS = 3
# With more multiply-adds than this, it pays to find the states that a policy can reach.
_WORTH_PRUNING = 5_000_000


class ExactReturns:
    """Expected undiscounted returns over `limit` steps of one world. A learning curve asks for dozens."""

    def __init__(self, env: Env, mdp: MDP, limit: int) -> None:
        self._env = env
        self._mdp = mdp.replace(discount=1)
        self._limit = limit
        self._layout = Layout.of(env)
        self._last_policy: Array = np.empty(0)
        self._last_return = 0.0

    def of(self, agent: Agent, most_work: float = math.inf) -> float | None:
        """None if the agent has memory or unknown randomness, or names an action that is not available.

        So it is if the sum could take more than `most_work` multiply-adds.
        """
        agent = agent.fitted_to(self._layout)
        policy = _policy_of(agent, self._env, self._mdp, lambda: self._masks)
        if policy is None or _is_unplayable(agent, policy, self._mdp):
            return None
        if not np.array_equal(policy, self._last_policy):
            chain, states = self._chain_from_start(policy)
            if chain.work * self._limit > most_work:
                return None
            values = np.zeros(self._mdp.n_states)
            values[states] = chain_values_over(chain, 1.0, self._limit)
            self._last_return = float(self._mdp.start @ values)
            self._last_policy = policy.copy()
        return self._last_return

    def _chain_from_start(self, policy: Array) -> tuple[Rows, Ints]:
        """A policy's chain, and the states that it covers. In a large maze, a policy reaches very few."""
        chain = chain_of(self._mdp, policy)
        if chain.work * self._limit <= _WORTH_PRUNING:
            return chain, np.arange(chain.states)
        states = np.flatnonzero(graph.reachable(chain, self._mdp.start > 0))
        return submodel(chain, 1.0, states, np.zeros(chain.states)), states

    @cached_property
    def _masks(self) -> Bools | None:
        return _masks_of(self._env, self._mdp)


def optimal_return(mdp: MDP, limit: int) -> float:
    """The best expected undiscounted return over `limit` steps, for a policy that may count them."""
    return float(mdp.sign * (mdp.start @ horizon_values(mdp.replace(discount=1), limit)))


def _policy_of(agent: Agent, env: Env, mdp: MDP, shown_masks: Callable[[], Bools | None]) -> Array | None:
    """(S,) actions or (S, A) probabilities, or None if it is not known to act by the observation alone."""
    if isinstance(agent, TimedAgent):
        return None
    if isinstance(agent, TableAgent | RandomAgent):
        return _under_masks(agent, env, shown_masks())
    indexer = Indexer(env.observation_space)
    observations = [indexer.observation(state) for state in range(mdp.n_states)]
    actions = None
    if agent.takes_batches:
        actions = _asked_at_once(agent, observations)
    elif isinstance(agent, ForeignAgent):
        actions = _asked_repeatedly(agent, observations)
    if actions is None:
        return None
    policy = np.asarray(actions - getattr(env.action_space, "start", 0))
    if not hasattr(agent, "choose_among"):
        return policy
    available = shown_masks()
    return None if available is None else _with_second_choices(agent, policy, available, env)


def _asked_at_once(agent: Agent, observations: list[Observation]) -> Array | None:
    actions, memory = agent.predict(np.array(observations), None, np.ones(len(observations), np.bool_))
    if memory is not None:
        return None
    return np.asarray(actions)


def _asked_repeatedly(agent: ForeignAgent, observations: list[Observation]) -> Array | None:
    """A plug-in's policy counts only if asking it changes nothing in it, and its answers never vary."""
    import cloudpickle

    count = len(observations)
    rng = np.random.default_rng(0)
    rounds = max(_FEWEST_ROUNDS, _QUESTIONS // count)
    states = np.concatenate([rng.permutation(count) for _ in range(rounds)])
    answers: dict[int, int] = {}
    try:
        before = cloudpickle.dumps(agent.inner)
        for state in states.tolist():
            episode_start = np.array([rng.random() < 0.5])
            action, memory = agent.predict(observations[state], None, episode_start)
            if memory is not None or answers.setdefault(state, np.asarray(action).item()) != action:
                return None
        if cloudpickle.dumps(agent.inner) != before:
            return None
    except Exception:  # It may not know a state that its episodes never reach.
        return None
    return np.array([answers[state] for state in range(count)])


def _under_masks(agent: TableAgent | RandomAgent, env: Env, available: Bools | None) -> Array | None:
    """The policy that it plays when it is shown the environment's masks, if those can be listed."""
    if available is None:
        return None
    if isinstance(agent, RandomAgent):
        return np.asarray(available / available.sum(axis=1, keepdims=True))
    policy = agent.policy_table()
    if policy.ndim == 2:
        return probabilities_as_run(available, policy)
    return _with_second_choices(agent, policy, available, env)


def _with_second_choices(agent: Any, policy: Array, available: Bools, env: Env) -> Array:
    """The (S,) policy, with what the agent would `choose_among` the (S, A) masks wherever they rule it out."""
    observations = Indexer(env.observation_space)
    actions = Indexer(env.action_space)
    played = policy.copy()
    for state in np.flatnonzero(~available[np.arange(len(policy)), policy]).tolist():
        played[state] = actions.one(agent.choose_among(observations.observation(state), available[state]))
    return played


def _masks_of(env: Env, mdp: MDP) -> Bools | None:
    """The (S, A) masks that an agent will be shown, or None if the environment gives some that cannot be listed."""
    if stated_model(env) is not None or not mdp.available.all():
        return mdp.available
    if masks.read(Episode(wrappers.private_copy(env), seed=0).info, mdp.n_actions) is None:
        return mdp.available
    mask_of = getattr(env.unwrapped, "action_mask", None)  # As Taxi offers.
    if not callable(mask_of) or checks.keywords_of(mask_of) != ["state"]:
        return None
    indexer = Indexer(env.observation_space)
    listed = np.array([mask_of(indexer.observation(state)) for state in range(mdp.n_states)], np.bool_)
    return np.asarray(listed | ~listed.any(axis=1, keepdims=True))


def _is_unplayable(agent: Agent, policy: Array, mdp: MDP) -> bool:
    """Whether the agent names an unavailable action, or lacks a state that can be reached."""
    if isinstance(agent, TableAgent) and agent.unknown is not None and (agent.unknown & acted_in(mdp)).any():
        return True
    taken = policy > 0 if policy.ndim == 2 else np.arange(mdp.n_actions) == policy[:, None]
    return bool((taken & ~mdp.available)[~mdp.terminal].any())
