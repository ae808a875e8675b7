"""How well the tabular learners explore, on environments that offer only `reset` and `step`.

    python benchmarks/exploration.py [CASE ...] [--agents learned-tabular optimist posterior q-learning] [--seeds 20]

`optimist` is learned-tabular without its survey. `posterior` is plain posterior sampling, which suits only small cases.

The return is that of the agent handed back: exact, within the time limit, and as a mean and the worst over the seeds.
A seed is solved if it makes up 95% of the gap from random play to the optimum. Regret is what the training episodes
fell short of the optimum, in all. A seed also shuffles the actions of a sea or a lock.
"""

import argparse
import time
from collections.abc import Callable
from typing import NamedTuple

import gymnasium as gym
import numpy as np

import rltoolkit as rl
from rltoolkit import problems

SOLVED_SHARE = 0.95


class Case(NamedTuple):
    """`model(seed)` is played in episodes of at most `limit` steps. `noise` is the deviation added to a last reward."""

    model: Callable[[int], rl.MDP]
    limit: int
    steps: int = 20_000
    noise: float = 0.0


def lock(seed: int, length: int, step_reward: float = 0) -> rl.MDP:
    """Of four actions one leads on, and the others lead back to the start. The last pays 1."""
    code = np.random.default_rng(seed).integers(4, size=length)

    def step(place, action):
        if action != code[place]:
            return [(1.0, 0, 0.0, False)]
        if place == length - 1:
            return [(1.0, 0, 1.0, True)]
        return [(1.0, place + 1, step_reward, False)]

    return rl.MDP.from_function(step, start=0, actions=range(4))


def world(name: str, **options) -> Callable[[int], rl.MDP]:
    return lambda seed: rl.to_mdp(rl.make(name, **options))


def costly_river(seed: int) -> rl.MDP:
    river = problems.river_swim()
    return river.replace(rewards=river.rewards - 2)


CASES = {
    "river-6": Case(world("river-swim"), 20),
    "river-6-steep": Case(world("river-swim", large_reward=10_000), 20),
    "river-6-tiny": Case(world("river-swim", small_reward=5e-9, large_reward=1e-6), 20),
    "river-6-costs": Case(costly_river, 20),
    "river-12": Case(world("river-swim", length=12), 60),
    "river-40": Case(world("river-swim", length=40), 1000),
    "sea-10": Case(lambda seed: problems.deep_sea(10, seed), 10),
    "sea-20": Case(lambda seed: problems.deep_sea(20, seed), 20, 100_000),
    "sea-50": Case(lambda seed: problems.deep_sea(50, seed), 50, 100_000),
    "sea-20-noisy": Case(lambda seed: problems.deep_sea(20, seed, slip=0.05), 20, 100_000, noise=1),
    "lock-50": Case(lambda seed: lock(seed, 50, step_reward=-0.001), 100),
    "maze-61": Case(lambda seed: rl.to_mdp(rl.make("maze", size=61, seed=seed)), 5000, 50_000),
    "gridworld": Case(world("gridworld"), 200),
    "gridworld-5x5": Case(world("gridworld-5x5"), 200),
    "windy": Case(world("windy"), 280),
    "four-rooms": Case(world("four-rooms"), 416),
    "dyna-maze": Case(world("dyna-maze"), 200),
    "forest": Case(world("forest"), 1000),
    "gambler": Case(world("gambler"), 1000),
    "inventory": Case(world("inventory"), 1000),
    "car-rental": Case(world("car-rental"), 100),
    "garnet": Case(lambda seed: problems.garnet(seed=seed), 1000),
    "blackjack": Case(world("blackjack"), 20),
    "racetrack": Case(world("racetrack"), 100, 50_000),
    "Taxi": Case(world("Taxi-v4"), 200),
    "FrozenLake": Case(world("FrozenLake-v1"), 100),
    "FrozenLake8x8": Case(world("FrozenLake8x8-v1"), 200),
    "CliffWalking": Case(world("CliffWalking-v1"), 1000),
}


class Sealed(gym.Env):
    """Hides a model, and keeps the `returns` of its episodes, without the noise."""

    def __init__(self, mdp: rl.MDP, noise: float) -> None:
        self._env = rl.to_env(mdp)
        self._noise = noise
        self.observation_space = self._env.observation_space
        self.action_space = self._env.action_space
        self.returns: list[float] = []

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.returns.append(0.0)
        return self._env.reset(seed=int(self.np_random.integers(2**32)) if seed is not None else None)

    def step(self, action):
        state, reward, terminated, truncated, info = self._env.step(action)
        self.returns[-1] += reward
        if terminated and self._noise:
            reward += self.np_random.normal(scale=self._noise)
        return state, reward, terminated, truncated, info


def posterior_sampling(env, steps, seed, horizon, discount):
    """PSRL (Osband, Russo and Van Roy, 2013): each episode follows the optimum of a model drawn from the posterior.

    Its priors are Dirichlet(1 / S) for moves and N(0, 1) for rewards. An end leads to one more state, worth 0.
    """
    rng = np.random.default_rng(seed)
    states = env.observation_space.n
    shape = (states, env.action_space.n)
    moves = np.full((*shape, states + 1), 1 / states)
    rewards = np.zeros(shape)
    weights = np.ones(shape)
    while steps:
        transitions = rng.gamma(moves)
        transitions /= transitions.sum(axis=2, keepdims=True)
        means = rng.normal(rewards / weights, weights**-0.5)
        values = np.zeros(states)
        plan = []
        for _ in range(horizon):
            q = means + transitions[..., :states] @ values
            values = q.max(axis=1)
            plan.append(q.argmax(axis=1))
        state, _ = env.reset()
        for policy in plan[::-1][:steps]:
            action = policy[state]
            after, reward, terminated, _, _ = env.step(action)
            steps -= 1
            moves[state, action, states if terminated else after] += 1
            rewards[state, action] += reward
            weights[state, action] += 1
            state = after
            if terminated:
                break
    mean = moves / moves.sum(axis=2, keepdims=True)
    return rl.solve(rl.MDP(mean[..., :states], rewards / weights, discount, ending=mean[..., states])).policy


def train(name: str, env: gym.Env, case: Case, seed: int, discount: float):
    given = {"steps": case.steps, "seed": seed, "discount": discount}
    if name == "posterior":
        return rl.train(posterior_sampling, env, horizon=case.limit, **given)
    if name == "optimist":
        return rl.train("learned-tabular", env, survey=False, **given)
    return rl.train(name, env, **given)


class Run(NamedTuple):
    optimum: float
    final: float
    solved: bool
    regret: float
    unfinished: bool
    seconds: float


def run(case: Case, name: str, seed: int) -> Run:
    mdp = case.model(seed)
    sealed = Sealed(mdp, case.noise)
    env = gym.wrappers.TimeLimit(sealed, case.limit)
    began = time.process_time()
    agent = train(name, env, case, seed, mdp.discount)
    seconds = time.process_time() - began

    total = mdp.replace(discount=1)
    optimum = rl.solve(total, horizon=case.limit).values @ mdp.start
    # In a state that it never met, the agent has been told of no mask. The world then plays the first available.
    policy = np.where(mdp.available[np.arange(mdp.n_states), agent.policy], agent.policy, mdp.available.argmax(axis=1))
    final = rl.policy_value(total, policy, horizon=case.limit) @ mdp.start
    uniform = mdp.available / mdp.available.sum(axis=1, keepdims=True)
    random = rl.policy_value(total, uniform, horizon=case.limit) @ mdp.start
    solved = final - random >= SOLVED_SHARE * (optimum - random)
    regret = sum(optimum - earned for earned in sealed.returns)
    return Run(optimum, final, solved, regret, "not finished exploring" in agent.verdict, seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", nargs="*", default=list(CASES), metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--agents", nargs="+", default=["learned-tabular"])
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--first-seed", type=int, default=0)
    given = parser.parse_args()
    seeds = range(given.first_seed, given.first_seed + given.seeds)

    print("| Case | Agent | Optimum | Return | Worst | Solved | Regret | Worst | Said unfinished | Seconds |")
    print("|---" * 10 + "|")
    for case in given.cases:
        for name in given.agents:
            runs = Run(*np.transpose([run(CASES[case], name, seed) for seed in seeds]))
            print(
                f"| {case} | {name} | {runs.optimum.mean():.4g} | {runs.final.mean():.4g} | {runs.final.min():.4g} "
                f"| {runs.solved.sum():.0f}/{len(seeds)} | {runs.regret.mean():.4g} | {runs.regret.max():.4g} "
                f"| {runs.unfinished.sum():.0f} | {np.median(runs.seconds):.2f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
