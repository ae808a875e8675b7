"""`evaluate`: scoring an agent by whole episodes."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from rltoolkit.agents.answers import Reader
from rltoolkit.agents.trained.base import Agent
from rltoolkit.agents.trained.table import TableAgent
from rltoolkit.agents.trained.uniform import RandomAgent
from rltoolkit.core import checks, generators, notebook
from rltoolkit.core.arrays import Floats, Ints, last, read_only
from rltoolkit.core.errors import InputError
from rltoolkit.envs import capabilities, wrappers
from rltoolkit.envs.door import entry
from rltoolkit.envs.loading import as_env
from rltoolkit.envs.playing.batches import Batch
from rltoolkit.envs.playing.episodes import Episode, SeededEpisodes, play_batch
from rltoolkit.envs.playing.players import BatchPlayer, Player
from rltoolkit.envs.spaces.fitting import check_spaces
from rltoolkit.envs.wrappers import Env

# Episodes played side by side: enough to share the cost of a call to `predict`, and few enough to hold as copies.
_BATCH_SIZE = 256
_CONFIDENCE = 0.95
# Training draws its seeds from the root of a seed's sequence, and evaluation from this branch of it.
_SEED_BRANCH = (1,)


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
        if count == 1:
            return -math.inf, math.inf
        quantile = stdtrit(count - 1, (1 + _CONFIDENCE) / 2)
        half_width = float(quantile * self.returns.std(ddof=1) / math.sqrt(count))
        return self.mean - half_width, self.mean + half_width

    def __repr__(self) -> str:
        low, high = self.interval
        text = f"Mean return {self.mean:.6g} (95% interval {low:.4g} to {high:.4g}) over {len(self.returns)} episodes"
        if self.cut:
            text += f", {self.cut} cut at {self.limit:,} steps"
        return text

    def _repr_html_(self) -> str:
        low, high = self.interval
        facts: dict[str, object] = {
            "mean return": self.mean,
            "95% interval": f"{low:.4g} to {high:.4g}",
            "least and greatest": f"{self.returns.min():.6g} and {self.returns.max():.6g}",
            "mean length": float(self.lengths.mean()),
            "episodes": f"{len(self.returns):,}",
            f"cut at {self.limit:,} steps": self.cut or None,
        }
        return notebook.page(notebook.heading("Evaluation"), notebook.facts(facts))


class _Score(NamedTuple):
    total: float
    length: int
    cut: bool


def evaluate(
    agent: object,
    env: object,
    episodes: int = 100,
    seed: int | None = None,
    *,
    max_steps: int | None = None,
    deterministic: bool = True,
) -> Evaluation:
    """Play whole episodes with anything that has `predict`, a solution, a finite world's array or a policy function.

    In a Box, a function takes (n, d) states, which are the observations unless the environment has a `state_of`.
    Elsewhere it takes one observation or, in a world with a table, a state's label.

    One seed gives every agent the same episodes, and they are never those of training with that seed.
    Episodes stop at the environment's time limit, at `max_steps`, or with neither at 1,000 steps.
    """
    episodes = checks.whole("episodes", episodes)
    agent_seed, *seeds = episode_seeds(seed, episodes + 1)
    with generators.seeded(seed):  # As in training, so that a constructor which draws from them makes the same world.
        world = as_env(env)
    limit = _limit(world, max_steps)
    player = Reader(world, agent_seed).agent(agent)
    check_spaces(player, world)
    if isinstance(player, RandomAgent | TableAgent):
        player = replace(player, seed=agent_seed)

    batch = capabilities.batch(world) if player.takes_batches else None
    if batch is None:
        with generators.seeded(agent_seed):
            scores = _in_turn(player, world, seeds, limit, deterministic)
    else:
        scores = _side_by_side(player, world, batch, seeds, limit, deterministic)
    return _summary(scores, world, limit)


def episode_seeds(seed: int | None, count: int) -> list[int]:
    if seed is not None:
        seed = checks.whole("seed", seed, 0)
    return list(np.random.SeedSequence(seed, spawn_key=_SEED_BRANCH).generate_state(count).tolist())


def _limit(env: Env, max_steps: int | None) -> int:
    limits = [wrappers.time_limit(env)]
    if max_steps:
        limits.append(checks.whole("max_steps", max_steps))
    return min(filter(None, limits), default=wrappers.DEFAULT_LIMIT)


def _in_turn(agent: Agent, env: Env, seeds: list[int], limit: int, deterministic: bool) -> list[_Score]:
    player = Player(agent, env.action_space, deterministic)
    scores = []
    for seed in seeds:
        entry.seed_the_rest(env, seed)
        episode = Episode(env, limit, seed=seed)
        last(episode.play(player))
        scores.append(_Score(episode.total, episode.length, episode.cut))
    return scores


def _side_by_side(
    agent: Agent, env: Env, batch: Batch, seeds: list[int], limit: int, deterministic: bool
) -> list[_Score]:
    """The same episodes as `_in_turn`, with the agent deciding for many of them at once."""
    scores: list[_Score] = []
    for first in range(0, len(seeds), _BATCH_SIZE):
        episodes = SeededEpisodes(batch, seeds[first : first + _BATCH_SIZE], limit)
        last(play_batch(episodes, BatchPlayer(agent, env.action_space, deterministic)))
        scores += map(_Score, episodes.returns.tolist(), episodes.lengths.tolist(), (~episodes.terminated).tolist())
    return scores


def _summary(scores: list[_Score], env: Env, limit: int) -> Evaluation:
    returns, lengths, cut = map(np.array, zip(*scores, strict=True))
    finite = np.isfinite(returns)
    if not finite.all():
        raise InputError(f"{wrappers.name_of(env)} gave a reward that is not finite, in episode {finite.argmin()}.")
    if limit == wrappers.time_limit(env):  # Reaching its own limit is a part of the task.
        cut[:] = False
    return Evaluation(read_only(returns), read_only(lengths), limit, int(cut.sum()))
