"""Testing that a table tells the truth about what `step` does.

A copy of the environment is stepped, and what it does in each row (a state and an action) is set against the table.
An outcome or a reward that the table rules out refutes it at once. The rates of the outcomes get Pearson's test,

    chi^2 = sum (observed - expected)^2 / expected,

both for the worst row, with Bonferroni's correction, and for all the rows together.
"""

from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple, TypeAlias

import numpy as np

from rltoolkit.core.arrays import Array, Bools, Floats, Ints
from rltoolkit.envs import exploring, wrappers
from rltoolkit.envs.playing.episodes import Episode
from rltoolkit.envs.spaces import finite, masks
from rltoolkit.envs.wrappers import Env
from rltoolkit.mdp import graph
from rltoolkit.mdp.model import MDP
from rltoolkit.solvers.solve import solve

# Steps of play, and again of trying rows: enough for every row of Taxi's, four times over.
_STEPS = 12_000
# Play restarts after this many steps, so that it is not spent in one corner.
_LONGEST_EPISODE = 200
# Each episode takes one of these shares of random actions: few to get far, and all to try everything nearby.
_RANDOM_SHARES = (0.1, 0.3, 1.0)
# The other actions are optimal at this discount, to within this share of the largest reward.
_DISCOUNT = 0.99
_RELATIVE_TOLERANCE = 1e-6
# Setting the state is first tried on this many rows that have passed.
_CONTROL_ROWS = 100
# The rows with the rarest rewards are tried over and over, since play is likeliest to have missed those.
_RARE_ROWS = 50
_RARE_REPEATS = 20
# While rows are tried, the environment is reset this often, in case it keeps a count of steps of its own.
_STEPS_PER_RESET = 50

# A p-value below this refutes the table. It leaves room for chi^2 being only approximate so far out in its tail.
_SIGNIFICANCE = 1e-8
# The usual rule for Pearson's test: outcomes that are expected fewer times than this are pooled.
_LEAST_EXPECTED = 5
# A table may hold a reward in single precision.
_REWARD_PRECISION = 1e-6
# More distinct rewards than this for one outcome show that rewards are random.
_MOST_LISTED_REWARDS = 20
# A mean reward is tested once it has this many samples, and fails by this many standard errors.
_LEAST_SAMPLES = 30
_STANDARD_ERRORS = 8

# (next state, terminated)
_Outcome: TypeAlias = tuple[int, bool]
# For each row and outcome, the rewards that came with it.
_Observed: TypeAlias = defaultdict[int, defaultdict[_Outcome, list[float]]]


class _Entry(NamedTuple):
    """One of a table's entries for an outcome. There are several where it may pay different rewards."""

    probability: float
    reward: float


class _ChiSquared(NamedTuple):
    statistic: float
    degrees_of_freedom: int

    def p_value(self) -> float:
        from scipy.special import chdtrc

        return float(chdtrc(max(self.degrees_of_freedom, 1), self.statistic))


def disagreement(env: Env, mdp: MDP, *, timed: bool = False) -> str | None:
    """The first way in which a copy of `env` is seen to differ from `mdp`, in words.

    It plays random and nearly optimal episodes and, where the state can be set, tries every reachable action.
    An honest table fails about once in a million tests. If `timed`, play keeps to the time limit.
    """
    experiment = _Experiment(wrappers.private_copy(env, timed=timed), mdp)
    experiment.play()
    problem = _refutation(mdp, experiment.observed)
    if problem:
        return problem
    experiment.try_every_row()
    return _refutation(mdp, experiment.observed)


def reachable(mdp: MDP) -> Bools:
    """(S,) the states in which an episode can call for an action."""
    return graph.reachable(mdp.rows, mdp.start > 0) & ~mdp.terminal


class _Experiment:
    """Steps an environment, and keeps what it `observed`."""

    def __init__(self, env: Env, mdp: MDP) -> None:
        self.env = env
        self.mdp = mdp
        self.observed = _nothing_observed()
        self._rng = np.random.default_rng(0)
        self._is_masked = False  # Whether a mask has ruled out an action that the table lists.
        self._indexer = exploring.indexer_for(env.observation_space, mdp)
        self._actions = finite.all_actions(env.action_space)

    def play(self) -> None:
        mdp = self.mdp
        tolerance = _RELATIVE_TOLERANCE * np.abs(mdp.rows.rewards).max() or 1
        policy = solve(mdp.replace(discount=_DISCOUNT), tolerance=tolerance).policy
        self.env.reset(seed=0)
        steps = 0
        while steps < _STEPS:
            episode = Episode(self.env, _LONGEST_EPISODE)
            state = self._indexer.one(episode.observation)
            random_share = self._rng.choice(_RANDOM_SHARES)
            while not episode.over:
                action = policy[state]
                if self._rng.random() < random_share:
                    choices = mdp.pairs.actions_in(state)
                    action = choices[self._rng.integers(len(choices))]
                mask = masks.forbidding(episode.info, self.env.action_space, self._actions[action])
                if mask is not None:
                    self._is_masked = True
                    listed = mask & mdp.available[state]
                    action = masks.draw(listed if listed.any() else mask, self._rng)
                state = self._step(episode, state, int(action), self.observed)
            steps += episode.length

    def try_every_row(self) -> None:
        """Where the state can be set, try the rows that play may have missed."""
        attribute = self._state_attribute()
        if attribute is None or self._is_masked:
            return
        control = _nothing_observed()
        self._try(attribute, self._rng.choice(list(self.observed), _CONTROL_ROWS), control)
        if _refutation(self.mdp, control):  # Rows that passed in play now fail: the attribute only mirrors the state.
            return
        rows = self._rows_rarest_first()
        repeats = np.tile(rows[:_RARE_ROWS], _RARE_REPEATS)
        self._try(attribute, np.append(np.resize(rows, _STEPS), repeats), self.observed)

    def _state_attribute(self) -> str | None:
        """The name under which the environment seems to keep its observation."""
        observation = Episode(self.env).observation
        for name in ("s", "state"):
            value = getattr(self.env.unwrapped, name, None)
            if isinstance(value, int | np.integer):
                return name if np.isscalar(observation) and value == observation else None
        return None

    def _rows_rarest_first(self) -> Ints:
        """The reachable rows, by how many share their reward and probability of ending. Ties are shuffled."""
        mdp = self.mdp
        rows = np.flatnonzero(mdp.pairs.repeated(reachable(mdp)))
        rewards = mdp.sign * mdp.rows.rewards[rows]
        pairs = rewards + 1j * mdp.rows.ending_probabilities()[rows]  # Complex numbers sort faster than rows.
        _, groups, counts = np.unique(pairs, return_inverse=True, return_counts=True)
        return rows[np.lexsort((self._rng.random(len(rows)), counts[groups]))]

    def _try(self, attribute: str, rows: Array, observed: _Observed) -> None:
        first_state = int(getattr(self.env.observation_space, "start", 0))
        episode = None
        for count, row in enumerate(rows.tolist()):
            if episode is None or episode.over or count % _STEPS_PER_RESET == 0:
                episode = Episode(self.env)
            state, action = self.mdp.pairs.pair(row)
            setattr(self.env.unwrapped, attribute, first_state + state)
            self._step(episode, state, action, observed)

    def _step(self, episode: Episode, state: int, action: int, observed: _Observed) -> int:
        """Take an action, note what it did, and give the next state."""
        transition = episode.step(self._actions[action])
        next_state = self._indexer.one(transition.next_observation)
        ended = transition.terminated or (transition.truncated and bool(self.mdp.terminal[next_state]))
        observed[self.mdp.pairs.row(state, action)][next_state, ended].append(transition.reward)
        return next_state


def _nothing_observed() -> _Observed:
    return defaultdict(lambda: defaultdict(list))


def _refutation(mdp: MDP, observed: _Observed) -> str | None:
    all_rewards = (rewards for outcomes in observed.values() for rewards in outcomes.values())
    noisy = any(len(set(rewards)) > _MOST_LISTED_REWARDS for rewards in all_rewards)
    tests = {}
    for row, outcomes in observed.items():
        table = _entries(mdp, row)
        for outcome, rewards in outcomes.items():
            if outcome not in table:
                return f"{_place(mdp, row)} led to {_outcome_text(mdp, outcome)}, which the table rules out"
            problem = _reward_problem(rewards, table[outcome], noisy)
            if problem:
                return f"{_place(mdp, row)} {problem}"
        tests[row] = _pearson(table, outcomes)
    worst = min(tests, key=lambda row: tests[row].p_value())
    together = _ChiSquared(*np.sum(list(tests.values()), axis=0))
    if min(together.p_value(), len(tests) * tests[worst].p_value()) < _SIGNIFICANCE:
        return f"{_place(mdp, worst)} led to its next states at other rates than the table gives"
    return None


def _entries(mdp: MDP, row: int) -> dict[_Outcome, list[_Entry]]:
    table = defaultdict(list)
    for probability, next_state, reward, terminated in mdp.outcomes.of(row):
        if probability > 0:
            table[next_state, terminated].append(_Entry(probability, mdp.sign * reward))
    return table


def _reward_problem(rewards: list[float], entries: list[_Entry], noisy: bool) -> str | None:
    """Where rewards are random, a table can only give their mean."""
    distinct = set(rewards)
    unlisted = [reward for reward in distinct if not _is_listed(reward, entries)]
    if not unlisted:
        return None
    mean = sum(entry.probability * entry.reward for entry in entries) / _probability(entries)
    if not noisy and len(distinct) <= len(entries):
        return f"paid {unlisted[0]:g}, where the table says {mean:g}"
    standard_error = np.std(rewards) / np.sqrt(len(rewards))
    if len(rewards) >= _LEAST_SAMPLES and abs(np.mean(rewards) - mean) > _STANDARD_ERRORS * standard_error:
        return f"paid {np.mean(rewards):g} on average, where the table says {mean:g}"
    return None


def _is_listed(reward: float, entries: list[_Entry]) -> bool:
    return any(abs(reward - entry.reward) <= _REWARD_PRECISION * abs(entry.reward) for entry in entries)


def _probability(entries: list[_Entry]) -> float:
    return sum(entry.probability for entry in entries)


def _pearson(table: Mapping[_Outcome, list[_Entry]], outcomes: Mapping[_Outcome, list[float]]) -> _ChiSquared:
    """The test of one row, with its rarest outcomes pooled."""
    counts = np.array([len(outcomes.get(outcome, ())) for outcome in table], float)
    expected = np.array([_probability(entries) for entries in table.values()]) * counts.sum()
    order = np.argsort(expected)
    enough_together = int(np.searchsorted(np.cumsum(expected[order]), _LEAST_EXPECTED)) + 1
    too_rare_alone = int((expected < _LEAST_EXPECTED).sum())
    size = max(enough_together, too_rare_alone)
    counts = _pooled(counts[order], size)
    expected = _pooled(expected[order], size)
    return _ChiSquared(float(((counts - expected) ** 2 / expected).sum()), len(counts) - 1)


def _pooled(counts: Floats, size: int) -> Floats:
    """With the first `size` added into one."""
    return np.append(counts[:size].sum(), counts[size:])


def _place(mdp: MDP, row: int) -> str:
    state, action = mdp.pairs.pair(row)
    return f"in {mdp.describe(state)}, action {mdp.action_labels[action]!r}"


def _outcome_text(mdp: MDP, outcome: _Outcome) -> str:
    next_state, terminated = outcome
    if terminated:
        return f"{mdp.describe(next_state)} and ended the episode"
    return mdp.describe(next_state)
