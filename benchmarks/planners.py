"""Planning in a simulator: the default planner against a reference, and `mpc` against pytorch-mppi (the `peers` extra).

    python benchmarks/planners.py [default | mppi]

In the race, each side may use any horizon and number of samples from one list, and pytorch-mppi any noise and
temperature too. Each is timed on its quickest setting that reaches the mark. Both step the same NumPy simulator on one
thread.
"""

import itertools
import sys
import time

import numpy as np
import plants

import rltoolkit as rl

EPISODES = 5
SEED = 12345
# (horizon, samples), about in order of the time that they take.
SIZES = sorted(
    itertools.product((3, 6, 12, 18, 24, 36, 48), (12, 48, 200, 800)), key=lambda size: size[0] * (size[1] + 200)
)
# Further iterations for the first plan of an episode.
WARM_UP = 5
NOISES = (0.4, 0.15, 0.05)
TEMPERATURES = (0.1, 1.0, 0.01, 0.001)


def tasks():
    """A name, its simulator and the mark: 5% more cost than LQR on the true equations, or 1% less score."""
    for mark in (175.0, 179.0):  # The best is about 180.5.
        yield "swing-up", rl.to_simulator(rl.make("swing-up")), mark
    for name in ("quadrotor", "reactor", "masses"):
        plant = getattr(plants, name)()
        simulator = plant.simulator()
        reference = score(plant.reference(), simulator)
        yield name, simulator, reference * (0.99 if reference > 0 else 1.05)


def score(agent, simulator, episodes=EPISODES):
    return rl.evaluate(agent, rl.to_env(simulator), episodes, SEED).mean


class Timed:
    """Asks an agent for one action at a time, and keeps the seconds of each."""

    def __init__(self, agent):
        self.agent = agent
        self.seconds = []

    def predict(self, observation, state=None):
        start = time.perf_counter()
        answer = self.agent.predict(observation, state)
        self.seconds.append(time.perf_counter() - start)
        return answer


class TorchMPPI:
    """pytorch-mppi, whose state carries two more numbers: whether the episode has ended, and the last step's reward."""

    def __init__(self, simulator, horizon, samples, noise, temperature):
        import torch
        from pytorch_mppi import MPPI

        torch.manual_seed(0)
        self.torch = torch
        self.simulator = simulator
        self.rng = np.random.default_rng(0)
        low, high = (
            torch.tensor(limit, dtype=torch.double) for limit in (simulator.actions.low, simulator.actions.high)
        )
        # It charges for the size of an action, so its actions are measured from the middle of their range.
        self.middle = ((low + high) / 2).numpy()
        half = (high - low) / 2
        self.planner = MPPI(
            self.step, self.cost, simulator.dimension + 2, torch.diag((noise * half) ** 2), num_samples=samples,
            horizon=horizon, lambda_=temperature, u_min=-half, u_max=half,
        )  # fmt: skip

    def step(self, states, actions):
        rows = states.numpy()
        next_states, rewards, ended = self.simulator.step(rows[:, :-2], actions.numpy() + self.middle, self.rng)
        was_over = rows[:, -2]
        return self.torch.from_numpy(
            np.column_stack([next_states, np.maximum(was_over, ended), rewards * (was_over - 1)])
        )

    def cost(self, states, actions):
        return states[:, -1]

    def predict(self, observation, state=None):
        start = self.torch.from_numpy(np.append(observation, [0.0, 0.0]))
        with self.torch.no_grad():
            if state is None:
                self.planner.U.zero_()
                for _ in range(WARM_UP):
                    self.planner.command(start, shift_nominal_trajectory=False)
            action = self.planner.command(start, shift_nominal_trajectory=state is not None)
        return action.numpy() + self.middle, True


def quickest(simulator, mark, candidates):
    """The cells for the first of (words, agent) that reaches the mark. One bad episode spares a candidate the rest."""
    first_mark = None
    best = -np.inf
    for words, agent in candidates:
        if first_mark is None:
            first_mark = score(rl.train(None, simulator, seed=0), simulator, 1)
            first_mark -= 0.3 * abs(first_mark)
        if score(agent, simulator, 1) < first_mark:
            continue
        timed = Timed(agent)
        result = score(timed, simulator)
        best = max(best, result)
        if result >= mark:
            return f"{result:.4g} with {words}", 1000 * np.mean(timed.seconds)
    return f"never: {best:.4g} at best", np.inf


def ours(simulator):
    for (horizon, samples), refine in itertools.product(SIZES, (False, True)):
        agent = rl.train("mpc", simulator, seed=0, horizon=horizon, samples=samples, refine=refine)
        yield f"{horizon} x {samples}{', iLQR' * refine}", agent


def theirs(simulator):
    for (horizon, samples), noise, temperature in itertools.product(SIZES, NOISES, TEMPERATURES):
        yield f"{horizon} x {samples}", TorchMPPI(simulator, horizon, samples, noise, temperature)


def race():
    import torch

    torch.set_num_threads(1)
    print("| Task | Mark | `mpc` | ms | pytorch-mppi | ms | Ratio |\n|---|---|---|---|---|---|---|")
    for name, simulator, mark in tasks():
        our_words, our_time = quickest(simulator, mark, ours(simulator))
        their_words, their_time = quickest(simulator, mark, theirs(simulator))
        cells = [name, f"{mark:.4g}", our_words, f"{our_time:.2f}", their_words, f"{their_time:.2f}"]
        print(f"| {' | '.join(cells)} | {their_time / our_time:.1f} |", flush=True)


def default(seeds=5):
    rl.train(None, "swing-up", seed=0)  # Loads the compiled kernels.
    print("| Task | Mark | Worst score | Most seconds | `predict`, ms | It chose |\n|---|---|---|---|---|---|")
    for name, simulator, mark in tasks():
        scores = []
        seconds = []
        for seed in range(seeds):
            start = time.perf_counter()
            timed = Timed(rl.train(None, simulator, seed=seed))
            seconds.append(time.perf_counter() - start)
            scores.append(score(timed, simulator))
        cells = [
            name,
            f"{mark:.4g}",
            f"{min(scores):.4g}",
            f"{max(seconds):.1f}",
            f"{1000 * np.mean(timed.seconds):.2f}",
        ]
        print(f"| {' | '.join(cells)} | {timed.agent.method.split()[0]} |", flush=True)


if __name__ == "__main__":
    for part in sys.argv[1:] or ["default", "mppi"]:
        {"default": default, "mppi": race}[part]()
