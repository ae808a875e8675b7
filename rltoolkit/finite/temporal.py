"""Q-learning and SARSA:  Q(s, a) += rate * (r + discount * Q(s', a') - Q(s, a)).

Q-learning takes the best a', and SARSA the one about to be played. The last term is dropped when the
episode terminates, but not when a time limit cuts it short.
"""

from typing import TypeAlias

from rltoolkit.arrays import Array, Floats
from rltoolkit.compiled import inlined, kernel, signed
from rltoolkit.finite.sampling import Sampler

# (discount, rate, epsilon, exploring, on_policy). Rate 0 stands for one that falls with the visits to each pair.
# The chance of a random action falls from 1 toward 0 over `exploring` steps, and stops at epsilon.
# It is a plain tuple because Numba takes several microseconds to recognise a named one, at every call.
Rule: TypeAlias = tuple[float, float, float, float, bool]


@inlined
def choose(q: Floats, rule: Rule, state: int, step: int, uniform: float) -> int:
    """An epsilon-greedy action, with ties broken at random, from one uniform number."""
    _, _, epsilon, exploring, _ = rule
    count, chance = q.shape[1], max(epsilon, 1 - step / exploring)
    if uniform < chance:
        return min(int(uniform / chance * count), count - 1)
    best, choice, ties = q[state, 0], 0, 1
    for action in range(1, count):
        ties = 1 if q[state, action] > best else ties + (q[state, action] == best)
        choice = action if q[state, action] > best else choice
        best = max(best, q[state, action])
    for _ in range(min(int((uniform - chance) / (1 - chance) * ties), ties - 1) if ties > 1 else 0):
        choice += 1
        while q[state, choice] != best:
            choice += 1
    return choice


@inlined
def learn(
    q: Floats,
    visits: Floats,
    rule: Rule,
    state: int,
    action: int,
    reward: float,
    after: int,
    terminated: bool,
    step: int,
    uniform: float,
) -> int:
    """Update Q for one step, and return the next action."""
    discount, rate, _, _, on_policy = rule
    following, ahead = choose(q, rule, after, step, uniform), q[after, 0]
    for other in range(1, q.shape[1]):
        ahead = max(ahead, q[after, other])
    ahead = 0.0 if terminated else q[after, following] if on_policy else ahead
    visits[state, action] += 1
    # Falling as 1 / visits, but only on the time scale of the horizon, over which the targets still move.
    # SARSA's targets also carry the noise of exploration, so its rate falls sooner.
    patience = 1 / max(1 - discount, 0.1 if on_policy else 0.01)
    rate = rate if rate else patience / (patience + visits[state, action] - 1)
    q[state, action] += rate * (reward + discount * ahead - q[state, action])
    return following


@kernel
def run(
    sampler: Sampler,
    q: Floats,
    visits: Floats,
    rule: Rule,
    limit: int,
    step: int,
    live: Floats,
    uniforms: Floats,
    episodes: Floats,
) -> int:
    """Learn for `len(uniforms)` steps of a sampled model, with episodes of at most `limit` steps.

    `live` carries (state, action, age, return) between calls; age 0 starts an episode. Each finished episode
    leaves (step, return) in a row of `episodes`, and their number is returned.
    """
    state, action, age, total, finished = int(live[0]), int(live[1]), int(live[2]), live[3], 0
    for row in range(len(uniforms)):
        if age == 0:
            # One number picks the start by its leading bits, and the first action by the rest.
            state = sampler.start_states[
                _first_above(sampler.start_cumulative, 0, len(sampler.start_states) - 1, uniforms[row, 2])
            ]
            action, total = choose(q, rule, state, step + row, uniforms[row, 2] * 2.0**26 % 1), 0.0
        pair = state * q.shape[1] + action
        outcome = _first_above(
            sampler.cumulative, signed(sampler.first[pair]), signed(sampler.last[pair]), uniforms[row, 0]
        )
        after, reward, ended = (
            signed(sampler.successors[outcome]),
            sampler.rewards[outcome],
            sampler.terminated[outcome],
        )
        action = learn(q, visits, rule, state, action, reward, after, ended, step + row, uniforms[row, 1])
        state, age, total = after, age + 1, total + reward
        if ended or age == limit:
            episodes[finished, 0], episodes[finished, 1] = step + row + 1, total
            finished, age = finished + 1, 0
    live[0], live[1], live[2], live[3] = state, action, age, total
    return finished


@inlined
def _first_above(cumulative: Array, low: int, high: int, uniform: float) -> int:
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if cumulative[middle] <= uniform else (low, middle)
    return low
