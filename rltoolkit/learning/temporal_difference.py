"""Q-learning and SARSA:  Q(s, a) += rate * (target - Q(s, a)).

They differ only in the target (Sutton and Barto, 6.4 and 6.5). An episode that a time limit cuts short has not
terminated, so its target still looks ahead. Only available actions are played, or looked ahead to.
"""

from typing import NamedTuple, TypeAlias

import numpy as np

from rltoolkit.core.arrays import Bools, Floats
from rltoolkit.core.compiled import inlined, kernel
from rltoolkit.mdp.sampling import Sampler, draw_start, draw_step, played_row

# The default rate falls as 1 / visits, but only on the time scale of the horizon 1 / (1 - discount), over which the
# targets still move. These cap that scale. SARSA's targets also carry the noise of exploration, so its is shorter.
Q_LEARNING_LONGEST_SCALE = 100.0
SARSA_LONGEST_SCALE = 10.0
# In place of a fixed learning rate, this asks for the falling one.
FALLING_RATE = 0.0
# One uniform number picks an episode's start by its leading 26 bits, and its first action by the rest.
_START_BITS = 2.0**26


class Settings(NamedTuple):
    """`rate` may be FALLING_RATE. The probability of exploring falls for `exploring_steps`, and stops at `epsilon`."""

    discount: float
    rate: float
    on_policy: bool
    epsilon: float
    exploring_steps: float


# Kernels take plain tuples, because Numba needs several microseconds to recognise a named one, at every call.
PlainSettings: TypeAlias = tuple[float, float, bool, float, float]
# Which actions are available. None means all, and Numba then compiles the tests away.
Mask: TypeAlias = Bools | None
# Q, the visits to each state and action, and which actions are available: each (S, A).
Tables: TypeAlias = tuple[Floats, Floats, Mask]
# (state, action, reward, next state, terminated)
Transition: TypeAlias = tuple[int, int, float, int, bool]


@inlined
def q_learning_target(reward: float, discount: float, next_values: Floats, available: Mask, terminated: bool) -> float:
    """r + discount * max_a Q(s', a), with nothing after an end."""
    if terminated:
        return reward
    return reward + discount * best_value(next_values, available)


@inlined
def sarsa_target(reward: float, discount: float, next_value: float, terminated: bool) -> float:
    """r + discount * Q(s', a') for the action a' about to be played, with nothing after an end."""
    if terminated:
        return reward
    return reward + discount * next_value


@inlined
def best_value(values: Floats, available: Mask) -> float:
    """The largest of one state's (A,) Q-values, among the available actions."""
    best = -np.inf
    for action in range(len(values)):
        best = max(best, values[action] if _allows(available, action) else -np.inf)
    return best


@inlined
def falling_rate(visits: float, discount: float, on_policy: bool) -> float:
    """scale / (scale + visits - 1): 1 at the first visit, and about scale / visits in the end."""
    longest = Q_LEARNING_LONGEST_SCALE
    if on_policy:
        longest = SARSA_LONGEST_SCALE
    scale = 1 / max(1 - discount, 1 / longest)
    return scale / (scale + visits - 1)


@inlined
def exploration_rate(step: int, exploring_steps: float, epsilon: float) -> float:
    """A line from 1 down to 0 over `exploring_steps`, which stops at `epsilon`."""
    return max(epsilon, 1 - step / exploring_steps)


@inlined
def epsilon_greedy(values: Floats, available: Mask, epsilon: float, uniform: float) -> int:
    """With probability `epsilon` any available action, and else one of the best, all from one uniform number."""
    if uniform < epsilon:
        return random_action(len(values), available, uniform / epsilon)
    return greedy_action(values, available, (uniform - epsilon) / (1 - epsilon))


@inlined
def random_action(actions: int, available: Mask, uniform: float) -> int:
    """One of the available actions, each as likely as the others."""
    if available is None:
        return _rank(uniform, actions)
    count = 0
    for action in range(actions):
        count += available[action]
    action = -1
    for _ in range(_rank(uniform, count) + 1):
        action += 1
        while not available[action]:
            action += 1
    return action


@inlined
def greedy_action(values: Floats, available: Mask, uniform: float) -> int:
    """The best available action, with ties broken at random."""
    best = -np.inf
    choice = 0
    ties = 0
    for action in range(len(values)):
        if _allows(available, action):
            ties = 1 if values[action] > best else ties + (values[action] == best)
            choice = action if values[action] > best else choice
            best = max(best, values[action])
    if ties > 1:
        for _ in range(_rank(uniform, ties)):
            choice += 1
            while values[choice] != best or not _allows(available, choice):
                choice += 1
    return choice


@inlined
def choose(tables: Tables, settings: PlainSettings, state: int, step: int, uniform: float) -> int:
    """The action to play in `state`, after `step` steps of training."""
    q, _, available = tables
    _, _, _, epsilon, exploring_steps = settings
    return epsilon_greedy(q[state], _row(available, state), exploration_rate(step, exploring_steps, epsilon), uniform)


@inlined
def update(tables: Tables, settings: PlainSettings, transition: Transition, next_action: int) -> None:
    """Move Q(s, a) toward its target."""
    q, visits, available = tables
    discount, rate, on_policy, _, _ = settings
    state, action, reward, next_state, terminated = transition
    if on_policy:
        target = sarsa_target(reward, discount, q[next_state, next_action], terminated)
    else:
        target = q_learning_target(reward, discount, q[next_state], _row(available, next_state), terminated)
    visits[state, action] += 1
    if rate == FALLING_RATE:
        rate = falling_rate(visits[state, action], discount, on_policy)
    q[state, action] += rate * (target - q[state, action])


@inlined
def advance(tables: Tables, settings: PlainSettings, transition: Transition, step: int, uniform: float) -> int:
    """Choose the next action, learn from the transition, and return that action."""
    _, _, _, next_state, _ = transition
    next_action = choose(tables, settings, next_state, step, uniform)
    update(tables, settings, transition, next_action)
    return next_action


class Episode(NamedTuple):
    """The episode in progress: where it is, what is about to be played, and its length and return so far."""

    state: int = 0
    action: int = 0
    length: int = 0
    total: float = 0.0


@kernel
def run(
    sampler: Sampler,
    tables: Tables,
    settings: PlainSettings,
    episode: tuple[int, int, int, float],
    limit: int,
    first_step: int,
    uniforms: Floats,
    log: Floats,
) -> tuple[tuple[int, int, int, float], int]:
    """Learn from a sampled model for a step to each row of the (n, 3) `uniforms`, in episodes of at most `limit`.

    Each finished episode leaves (step, return) in a row of `log`. Returns the `Episode` in progress, and how many
    rows were written.
    """
    state, action, length, total = episode
    actions = tables[0].shape[1]
    finished = 0
    for row in range(len(uniforms)):
        step = first_step + row
        for_outcome = uniforms[row, 0]
        for_action = uniforms[row, 1]
        if length == 0:
            for_start = uniforms[row, 2]
            state = draw_start(sampler, for_start)
            action = choose(tables, settings, state, step, for_start * _START_BITS % 1)
            total = 0.0
        next_state, reward, terminated = draw_step(sampler, played_row(sampler, actions, state, action), for_outcome)
        action = advance(tables, settings, (state, action, reward, next_state, terminated), step, for_action)
        state = next_state
        length += 1
        total += reward
        if terminated or length == limit:
            log[finished, 0] = step + 1
            log[finished, 1] = total
            finished += 1
            length = 0
    return (state, action, length, total), finished


@inlined
def _rank(uniform: float, count: int) -> int:
    """A uniform number as one of 0 to count - 1."""
    return min(int(uniform * count), count - 1)


@inlined
def _row(available: Mask, state: int) -> Mask:
    if available is None:
        return None
    row: Bools = available[state]
    return row


@inlined
def _allows(available: Mask, action: int) -> bool:
    if available is None:
        return True
    return bool(available[action])
