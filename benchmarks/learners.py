"""Time each model-free learner against the same rule as a plain Python loop, on one of our worlds.

    python benchmarks/learners.py [WORLD ...]

The plain loops are as a course would write them: NumPy tables, and the environment's `reset` and `step`. Ours is the
whole of `rl.train`, reports and all. Each figure is the best of three tries, in processor time.
"""

import sys
import time
import timeit
from functools import partial

import numpy as np

import rltoolkit as rl

OUR_STEPS = 5_000_000
PLAIN_STEPS = 20_000
RATE = 0.1
EPSILON = 0.1
DISCOUNT = 0.99
TRACE_DECAY = 0.9
PLANNING_STEPS = 10
LIMIT = 1000

rng = np.random.default_rng(0)


def transitions(env, choose):
    """(s, a, r, s', a', the discount or 0 after an end, whether the episode is over)."""
    state, _ = env.reset(seed=0)
    action = choose(state)
    for _ in range(PLAIN_STEPS):
        next_state, reward, terminated, truncated, _ = env.step(action)
        next_action = choose(next_state)
        yield state, action, reward, next_state, next_action, DISCOUNT * (not terminated), terminated or truncated
        state, action = next_state, next_action
        if terminated or truncated:
            state, _ = env.reset()
            action = choose(state)


def episodes(env, choose):
    """Lists of (s, a, the return that followed), last step first."""
    steps = []
    for state, action, reward, *_, over in transitions(env, choose):
        steps.append((state, action, reward))
        if over:
            total = 0.0
            yield [(s, a, total := r + DISCOUNT * total) for s, a, r in reversed(steps)]
            steps = []


def epsilon_greedy(values):
    if rng.random() < EPSILON:
        return int(rng.integers(len(values)))
    return int(rng.choice(np.flatnonzero(values == values.max())))


def q_learning(env, q):
    for s, a, r, s2, _, discount, _ in transitions(env, lambda s: epsilon_greedy(q[s])):
        q[s, a] += RATE * (r + discount * q[s2].max() - q[s, a])


def sarsa(env, q):
    for s, a, r, s2, a2, discount, _ in transitions(env, lambda s: epsilon_greedy(q[s])):
        q[s, a] += RATE * (r + discount * q[s2, a2] - q[s, a])


def expected_sarsa(env, q):
    for s, a, r, s2, _, discount, _ in transitions(env, lambda s: epsilon_greedy(q[s])):
        q[s, a] += RATE * (r + discount * ((1 - EPSILON) * q[s2].max() + EPSILON * q[s2].mean()) - q[s, a])


def double_q_learning(env, q):
    other = q.copy()
    for s, a, r, s2, _, discount, _ in transitions(env, lambda s: epsilon_greedy(q[s] + other[s])):
        first, second = (q, other) if rng.random() < 0.5 else (other, q)
        first[s, a] += RATE * (r + discount * second[s2, first[s2].argmax()] - first[s, a])


def monte_carlo(env, q):
    for episode in episodes(env, lambda s: epsilon_greedy(q[s])):
        for pair, total in {(s, a): total for s, a, total in episode}.items():
            q[pair] += RATE * (total - q[pair])


def dyna_q(env, q):
    model, tried = {}, []
    for s, a, r, s2, _, discount, _ in transitions(env, lambda s: epsilon_greedy(q[s])):
        if (s, a) not in model:
            tried.append((s, a))
        model[s, a] = r, s2, discount
        for pair in [(s, a), *(tried[place] for place in rng.integers(len(tried), size=PLANNING_STEPS))]:
            r, s2, discount = model[pair]
            q[pair] += RATE * (r + discount * q[s2].max() - q[pair])


def sarsa_lambda(env, q):
    z = np.zeros_like(q)
    for s, a, r, s2, a2, discount, over in transitions(env, lambda s: epsilon_greedy(q[s])):
        z[s, a] = 1
        q[:] += RATE * (r + discount * q[s2, a2] - q[s, a]) * z
        z *= DISCOUNT * TRACE_DECAY * (not over)


def td_lambda(env, q):
    v, z = np.zeros((2, len(q)))
    for s, _, r, s2, _, discount, over in transitions(env, lambda s: int(rng.integers(q.shape[1]))):
        z[s] = 1
        v += RATE * (r + discount * v[s2] - v[s]) * z
        z *= DISCOUNT * TRACE_DECAY * (not over)


def reinforce(env, h):
    def policy(s):
        weights = np.exp(h[s] - h[s].max())
        return weights / weights.sum()

    v = np.zeros(len(h))
    for episode in episodes(env, lambda s: int(rng.choice(h.shape[1], p=policy(s)))):
        for s, a, total in episode:
            step = RATE * (total - v[s])
            v[s] += step
            h[s] -= step * policy(s)
            h[s, a] += step


PLAIN = q_learning, sarsa, expected_sarsa, double_q_learning, monte_carlo, dyna_q, sarsa_lambda, td_lambda, reinforce


def rate(function, steps):
    return steps / min(timeit.repeat(function, timer=time.process_time, number=1, repeat=3))


def from_nothing(plain, env):
    plain(env, np.zeros((env.observation_space.n, env.action_space.n)))


if __name__ == "__main__":
    print("| World | Learner | Steps a second | As plain Python | Ratio |\n|---|---|---|---|---|")
    for world in sys.argv[1:] or ["gridworld", "four-rooms"]:
        env = rl.make(world, max_episode_steps=LIMIT)
        for plain in PLAIN:
            name = plain.__name__.replace("_", "-")
            ours = rate(partial(rl.train, name, env, steps=OUR_STEPS, seed=0), OUR_STEPS)
            theirs = rate(partial(from_nothing, plain, env), PLAIN_STEPS)
            print(f"| {world} | `{name}` | {ours:,.0f} | {theirs:,.0f} | {ours / theirs:.0f} |", flush=True)
