"""Scoring an agent by episodes and, in a finite world, exactly."""

import copy
import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from gymnasium import spaces

from rltoolkit.agents.answers import Reader
from rltoolkit.agents.trained.base import Agent, RenumberedAgent
from rltoolkit.agents.trained.foreign import ForeignAgent
from rltoolkit.agents.trained.table import TableAgent
from rltoolkit.agents.trained.uniform import RandomAgent
from rltoolkit.core import checks
from rltoolkit.core.arrays import Array, Bools, Floats, Ints, read_only
from rltoolkit.core.errors import InputError
from rltoolkit.envs import wrappers
from rltoolkit.envs.loading import as_env
from rltoolkit.envs.native.finite import FiniteEnv
from rltoolkit.envs.sampling import Player, obeying
from rltoolkit.envs.spaces import masks
from rltoolkit.envs.spaces.fitting import check_spaces
from rltoolkit.envs.spaces.indexing import Indexer
from rltoolkit.envs.spaces.layout import Layout
from rltoolkit.envs.wrappers import Env
from rltoolkit.mdp.model import MDP
from rltoolkit.solvers.horizon import horizon_values
from rltoolkit.solvers.policies import acted_in, probabilities_as_run
from rltoolkit.solvers.policy_value import policy_value
from rltoolkit.worlds.pendulum.physics import Pendulum

_LANES = 256
Scores = tuple[Floats, Ints, Bools]


@dataclass(frozen=True, eq=False)
class Evaluation:
    """Undiscounted `returns` and `lengths`, one for each episode.

    `limit` is the time limit applied. Where the environment had none of its own, `cut` counts the episodes
    that this one ended.
    """

    returns: Floats
    lengths: Ints
    limit: int
    cut: int

    @property
    def mean(self) -> float:
        return float(self.returns.mean())

    @property
    def interval(self) -> tuple[float, float]:
        """Student's 95% interval for the mean. One episode gives no information, and an infinite one."""
        from scipy.special import stdtrit

        count = len(self.returns)
        half = float(stdtrit(count - 1, 0.975) * self.returns.std(ddof=1) / math.sqrt(count)) if count > 1 else math.inf
        return self.mean - half, self.mean + half

    def __repr__(self) -> str:
        low, high = self.interval
        cut = f", {self.cut} cut at {self.limit:,} steps" * bool(self.cut)
        return (
            f"Mean return {self.mean:.6g} (95% interval {low:.4g} to {high:.4g}) over {len(self.returns)} episodes{cut}"
        )


def evaluate(
    agent: Any,
    env: Any,
    episodes: int = 100,
    seed: int | None = None,
    *,
    max_steps: int | None = None,
    deterministic: bool = True,
) -> Evaluation:
    """Play whole episodes with anything that has `predict` (or a finite world's solution or array).

    One seed gives every agent the same episodes, and they are never those of training with that seed.
    Episodes stop at the environment's time limit, at `max_steps`, or with neither at 1,000 steps.
    """
    env, episodes = as_env(env), checks.whole("episodes", episodes)
    own = wrappers.time_limit(env)
    limit = min(filter(None, [own, max_steps and checks.whole("max_steps", max_steps)]), default=wrappers.DEFAULT_LIMIT)
    agent_seed, *seeds = episode_seeds(seed, episodes + 1)
    player = Reader(env, agent_seed).agent(agent)
    check_spaces(player, env)
    player = replace(player, seed=agent_seed) if isinstance(player, RandomAgent | TableAgent) else player
    if _copies_are_faithful(env) and not isinstance(player, ForeignAgent | RenumberedAgent):
        parts = [
            _together(player, env, seeds[first : first + _LANES], limit, deterministic)
            for first in range(0, episodes, _LANES)
        ]
        returns, lengths, ended = map(np.concatenate, zip(*parts, strict=True))
    else:
        returns, lengths, ended = _in_turn(player, env, seeds, limit, deterministic)
    if not np.isfinite(returns).all():
        raise InputError(
            f"{wrappers.name_of(env)} gave a reward that is not finite, in episode {np.isfinite(returns).argmin()}."
        )
    return Evaluation(read_only(returns), read_only(lengths), limit, 0 if limit == own else int((~ended).sum()))


def episode_seeds(seed: int | None, count: int) -> list[int]:
    sequence = np.random.SeedSequence(None if seed is None else checks.whole("seed", seed, 0), spawn_key=(1,))
    return list(sequence.generate_state(count).tolist())


def exact_return(agent: Agent, env: Env, mdp: MDP, limit: int) -> float | None:
    """The expected undiscounted return over `limit` steps.

    It is None if the agent has memory or unknown randomness, or names an action that is not available.
    """
    agent = agent.fitted_to(Layout.of(env))
    policy = _policy_of(agent, env, mdp)
    if policy is not None and isinstance(agent, TableAgent | RandomAgent):
        policy = _under_masks(agent, policy, env, mdp)
    if policy is None or _is_unplayable(agent, policy, mdp):
        return None
    return _from_start(mdp, policy_value(mdp.replace(discount=1), policy, limit))


def _under_masks(agent: TableAgent | RandomAgent, policy: Array, env: Env, mdp: MDP) -> Array | None:
    """The policy that it plays when it is shown the environment's masks, if those can be listed."""
    available = _masks_of(env, mdp)
    if available is None:
        return None
    if isinstance(agent, RandomAgent):
        return np.asarray(available / available.sum(axis=1, keepdims=True))
    if policy.ndim == 2:
        return probabilities_as_run(available, policy)
    observations = Indexer(env.observation_space)
    actions = Indexer(env.action_space)
    played = policy.copy()
    for state in np.flatnonzero(~available[np.arange(len(policy)), policy]).tolist():
        played[state] = actions.one(agent.choose_among(observations.observation(state), available[state]))
    return played


def _masks_of(env: Env, mdp: MDP) -> Bools | None:
    """The (S, A) masks that an agent will be shown, or None if the environment gives some that cannot be listed."""
    inner = env.unwrapped
    if isinstance(inner, FiniteEnv) or not mdp.available.all():
        return mdp.available
    if masks.read(wrappers.private_copy(env).reset(seed=0)[1], mdp.n_actions) is None:
        return mdp.available
    mask_of = getattr(inner, "action_mask", None)  # As Taxi offers.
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


def optimal_return(mdp: MDP, limit: int) -> float:
    """The best expected undiscounted return over `limit` steps, for a policy that may use the clock."""
    return _from_start(mdp, horizon_values(mdp.replace(discount=1), limit))


def _from_start(mdp: MDP, values: Floats) -> float:
    return float(mdp.sign * (mdp.start @ values))


def _policy_of(agent: Agent, env: Env, mdp: MDP) -> Array | None:
    if isinstance(agent, RandomAgent) or type(agent) is TableAgent:
        return agent.policy_table()
    if isinstance(agent, RenumberedAgent):
        return None
    indexer, first = Indexer(env.observation_space), getattr(env.action_space, "start", 0)
    observations = [indexer.observation(state) for state in range(mdp.n_states)]
    if not isinstance(agent, ForeignAgent):
        actions, memory = agent.predict(np.array(observations))
        return None if memory is not None else np.asarray(actions - first)
    # A plug-in's policy counts only if asking it changes nothing in it, and its answers never vary.
    import cloudpickle

    answers: dict[int, int] = {}
    try:
        before, rng = cloudpickle.dumps(agent.inner), np.random.default_rng(0)
        for state in np.concatenate(
            [rng.permutation(mdp.n_states) for _ in range(max(3, 20_000 // mdp.n_states))]
        ).tolist():
            action, memory = agent.predict(observations[state], None, np.array([rng.random() < 0.5]))
            if memory is not None or answers.setdefault(state, np.asarray(action).item()) != action:
                return None
        if cloudpickle.dumps(agent.inner) != before:
            return None
    except Exception:  # It may not know a state that its episodes never reach.
        return None
    return np.array([answers[state] - first for state in range(mdp.n_states)])


def _copies_are_faithful(env: Env) -> bool:
    """Whether episodes may be played on copies, with nothing on the outside to notice."""
    stock = type(env.unwrapped).__module__.startswith(
        ("rltoolkit.", "gymnasium.envs.classic_control", "gymnasium.envs.toy_text")
    )
    bare = wrappers.is_bare(env, "rltoolkit", "gymnasium")
    return stock and bare and not isinstance(env.observation_space, spaces.Tuple)


def _in_turn(agent: Agent, env: Env, seeds: list[int], limit: int, deterministic: bool) -> Scores:
    player, scores = Player(agent, env.action_space, deterministic), []
    for seed in seeds:
        player.restart()
        observation, info = env.reset(seed=seed)
        total = 0.0
        length = 0
        over = False
        while not over and length < limit:
            observation, reward, terminated, truncated, info = env.step(player(observation, info))
            total, length, over = total + float(reward), length + 1, terminated or truncated
        scores.append((total, length, bool(over)))
    returns, lengths, ended = map(np.array, zip(*scores, strict=True))
    return returns, lengths, ended


def _together(agent: Agent, env: Env, seeds: list[int], limit: int, deterministic: bool) -> Scores:
    """The same episodes as `_in_turn`, one on each copy, so that the agent decides for all of them at once."""
    template = wrappers.private_copy(env)
    template.reset(seed=0)
    lanes = [copy.copy(template) for _ in seeds]
    if isinstance(template, FiniteEnv):
        for lane in lanes:
            vars(lane)["_views"] = template._views
    firsts, infos = zip(*(lane.reset(seed=seed) for lane, seed in zip(lanes, seeds, strict=True)), strict=True)
    observations = np.array(firsts)
    # In a world of ours the agent was given all the masks at once.
    masked = masks.KEY in infos[0] and not isinstance(template, FiniteEnv)
    latest = dict(enumerate(infos))
    returns, lengths, ended = (np.zeros(len(seeds)), np.zeros(len(seeds), np.int64), np.zeros(len(seeds), np.bool_))
    physics, rng = getattr(template, "physics", None), np.random.default_rng(0)
    states = np.array([lane.state for lane in lanes]) if isinstance(physics, Pendulum) and not physics.noise else None  # type: ignore[attr-defined]
    live, memory = np.arange(len(seeds)), None
    for step in range(limit):
        # Finished copies stay in the batch only for an agent whose memory has a row for each.
        asked = live if step and memory is None else np.arange(len(seeds))
        actions, memory = agent.predict(observations[asked], memory, np.full(len(asked), step == 0), deterministic)
        actions = actions if len(asked) == len(live) else actions[live]
        if states is not None and physics is not None:
            states[live], rewards, over = physics.step(states[live], actions, rng)
            observations[live] = states[live]
        else:
            moves = actions.tolist() if actions.ndim == 1 else actions
            if masked:
                moves = [
                    obeying(agent, env.action_space, observations[lane], move, latest[lane])
                    for lane, move in zip(live.tolist(), moves, strict=True)
                ]
            observations[live], rewards, over, _, infos = zip(
                *(lanes[lane].step(move) for lane, move in zip(live.tolist(), moves, strict=True)), strict=True
            )
            if masked:
                latest = dict(zip(live.tolist(), infos, strict=True))
        returns[live] += rewards
        lengths[live], ended[live] = step + 1, over
        if not len(live := live[~ended[live]]):
            break
    return returns, lengths, ended
