"""Testing that a table tells the truth about what `step` does."""

from collections import defaultdict
from typing import Any

import numpy as np

from rltoolkit.core.arrays import Array, Bools
from rltoolkit.envs import wrappers
from rltoolkit.envs.spaces.indexing import Indexer
from rltoolkit.envs.wrappers import Env
from rltoolkit.mdp import graph
from rltoolkit.mdp.model import MDP
from rltoolkit.solvers.solve import solve

_STEPS = 12_000
# For each row: for each (next state, terminated), the rewards seen.
Seen = defaultdict[int, defaultdict[tuple[int, bool], list[float]]]


def disagreement(env: Env, mdp: MDP) -> str | None:
    """The first way in which a copy of `env` is seen to differ from `mdp`, in words.

    It plays random and nearly optimal episodes and, where the state can be set, tries every reachable action.
    An honest table fails about once in a million tests.
    """
    trial = _Trial(wrappers.private_copy(env), mdp)
    trial.play()
    if problem := _judge(mdp, trial.seen):
        return problem
    trial.visit()
    return _judge(mdp, trial.seen)


def reachable(mdp: MDP) -> Bools:
    """(S,) the states in which an episode can call for an action."""
    return graph.reachable(mdp.rows, mdp.start > 0) & ~mdp.terminal


class _Trial:
    def __init__(self, env: Env, mdp: MDP) -> None:
        self.env, self.mdp, self.rng = env, mdp, np.random.default_rng(0)
        self.indexer, self.first_action = (Indexer(env.observation_space), int(getattr(env.action_space, "start", 0)))
        self.seen: Seen = _unseen()

    def step(self, state: int, action: int, seen: Seen) -> int | None:
        """The next state, or None if the episode is over."""
        observation, reward, terminated, truncated, _ = self.env.step(self.first_action + action)
        after = self.indexer.one(observation)
        seen[state * self.mdp.n_actions + action][after, bool(terminated)].append(float(reward))
        return None if terminated or truncated else after

    def play(self) -> None:
        mdp, steps = self.mdp, 0
        policy = solve(mdp.replace(discount=0.99), tolerance=1e-6 * np.abs(mdp.rewards).max() or 1).policy
        self.env.reset(seed=0)
        while steps < _STEPS:
            state: int | None = self.indexer.one(self.env.reset()[0])
            randomness, end = self.rng.choice([0.1, 0.3, 1.0]), steps + 200
            while state is not None and steps < end:
                choices = np.flatnonzero(mdp.available[state])
                action = choices[self.rng.integers(len(choices))] if self.rng.random() < randomness else policy[state]
                state, steps = self.step(state, int(action), self.seen), steps + 1

    def visit(self) -> None:
        """Try the rows that play may have missed, rarest rewards first."""
        mdp, inner = self.mdp, self.env.unwrapped
        observation = self.env.reset()[0]
        names = [name for name in ("s", "state") if isinstance(getattr(inner, name, None), int | np.integer)]
        if not names or not np.isscalar(observation) or getattr(inner, names[0]) != observation:
            return
        # If rows that passed in play now fail, the attribute only mirrors the state.
        self._try(names[0], self.rng.choice(list(self.seen), 100), check := _unseen())
        if _judge(mdp, check):
            return
        rows = np.flatnonzero((mdp.available & reachable(mdp)[:, None]).ravel())
        _, kinds, counts = np.unique(
            mdp.rewards.ravel()[rows] + 1j * mdp.ending.ravel()[rows], return_inverse=True, return_counts=True
        )
        rows = rows[np.lexsort((self.rng.random(len(rows)), counts[kinds]))]
        self._try(names[0], np.append(np.resize(rows, _STEPS), np.tile(rows[:50], 20)), self.seen)

    def _try(self, attribute: str, rows: Array, seen: Seen) -> None:
        first_state, over = int(getattr(self.env.observation_space, "start", 0)), True
        for count, row in enumerate(rows.tolist()):
            if over or count % 50 == 0:
                self.env.reset()
            state, action = divmod(row, self.mdp.n_actions)
            setattr(self.env.unwrapped, attribute, first_state + state)
            over = self.step(state, action, seen) is None


def _unseen() -> Seen:
    return defaultdict(lambda: defaultdict(list))


def _judge(mdp: MDP, seen: Seen) -> str | None:
    from scipy.special import chdtrc

    noisy = any(len(set(paid)) > 20 for results in seen.values() for paid in results.values())
    misfits: dict[int, tuple[float, int]] = {}
    for row, results in seen.items():
        table: defaultdict[tuple[int, bool], list[tuple[float, float]]] = defaultdict(list)
        for probability, after, reward, terminated in mdp.outcomes.of(row):
            if probability > 0:
                table[after, terminated].append((probability, mdp.sign * reward))
        for result, paid in results.items():
            if result not in table:
                led = f"led to {mdp.describe(result[0])}{' and ended the episode' * result[1]}"
                return f"{_place(mdp, row)} {led}, which the table rules out"
            if problem := _reward_problem(paid, table[result], noisy):
                return f"{_place(mdp, row)} {problem}"
        misfits[row] = _misfit(table, results)
    worst = min(misfits, key=lambda row: chdtrc(max(misfits[row][1], 1), misfits[row][0]))
    total, freedom = np.sum(list(misfits.values()), axis=0)
    if min(chdtrc(max(freedom, 1), total), len(misfits) * chdtrc(max(misfits[worst][1], 1), misfits[worst][0])) < 1e-8:
        return f"{_place(mdp, worst)} led to its next states at other rates than the table gives"
    return None


def _reward_problem(paid: list[float], listed: list[tuple[float, float]], noisy: bool) -> str | None:
    """Where rewards are random, a table can only give their mean."""
    mean = sum(probability * reward for probability, reward in listed) / sum(probability for probability, _ in listed)
    strange = [
        value for value in set(paid) if not any(abs(value - reward) <= 1e-6 * abs(reward) for _, reward in listed)
    ]
    if strange and not noisy and len(set(paid)) <= len(listed):
        return f"paid {strange[0]:g}, where the table says {mean:g}"
    if strange and len(paid) >= 30 and abs(np.mean(paid) - mean) > 8 * np.std(paid) / len(paid) ** 0.5:
        return f"paid {np.mean(paid):g} on average, where the table says {mean:g}"
    return None


def _misfit(table: dict[Any, list[tuple[float, float]]], results: dict[Any, list[float]]) -> tuple[float, int]:
    """Pearson's statistic and its degrees of freedom, with rare outcomes pooled."""
    counts = np.array([len(results.get(result, ())) for result in table], float)
    expected = np.array([sum(probability for probability, _ in listed) for listed in table.values()]) * counts.sum()
    order = np.argsort(expected)
    pooled = int(np.searchsorted(np.cumsum(expected[order]), 5))
    pooled = max(pooled, int((expected < 5).sum()) - 1) + 1
    counts, expected = (
        np.append(column[order][:pooled].sum(), column[order][pooled:]) for column in (counts, expected)
    )
    return float(((counts - expected) ** 2 / expected).sum()), len(counts) - 1


def _place(mdp: MDP, row: int) -> str:
    return f"in {mdp.describe(row // mdp.n_actions)}, action {mdp.action_labels[row % mdp.n_actions]!r}"
