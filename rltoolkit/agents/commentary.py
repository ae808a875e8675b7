"""The working of a search, as reports for whoever steers the run. They go beside those that its trainer yields."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from rltoolkit.agents.trained.base import Agent, Progress
from rltoolkit.agents.trained.uniform import RandomAgent
from rltoolkit.core.arrays import Floats
from rltoolkit.envs.playing.live import LiveEnv
from rltoolkit.planning.working import Attempt, FittedIteration, Iterate, Onlooker, Searching
from rltoolkit.simulation.simulator import Policy

Value = Callable[[Floats], Floats]


class Commentary(Onlooker):
    """`agent_for(policy, value)` makes an agent of an iterate."""

    def __init__(self, env: LiveEnv, agent_for: Callable[[Policy, Value], Agent]) -> None:
        self._env = env
        self._agent_for = agent_for
        self._tried: list[Attempt] = []
        self._iterate: Iterate | None = None
        self._leader: Agent = RandomAgent(env.observation_space, env.action_space, 0)
        self._agent: Agent = self._leader

    @property
    def is_watching(self) -> bool:
        """A fit that is on show is followed to its end, even in a hurry, so that its chart is whole."""
        steering = self._env.steering
        return steering is not None and (steering.wants_working or isinstance(self._iterate, FittedIteration))

    def hear(self, doing: str, afresh: bool = False) -> None:
        if afresh:
            self._iterate = None
            self._agent = self._leader
        self._tell(doing, is_step=False)

    def see(self, iterate: Iterate, policy: Policy) -> None:
        change = _largest_change(iterate, self._iterate)
        self._iterate = iterate
        value: Value
        if isinstance(iterate, FittedIteration):
            value = iterate.value
            label = f"Iteration {iterate.number:,}"
        else:
            value = iterate.values
            label = "Solved exactly" if iterate.number is None else f"Sweep {iterate.number:,}"
        self._agent = replace(self._agent_for(policy, value), method=iterate.setup)
        self._tell(label, is_step=True, change=change)

    def note(self, attempt: Attempt) -> None:
        if attempt.is_best:
            self._tried = [replace(earlier, is_best=False) for earlier in self._tried]
        self._tried.append(attempt)

    def summary(self, leader: Agent, iterate: Iterate | None) -> Searching:
        """The working that goes with a report of the best agent so far."""
        self._leader = leader
        self._agent = leader
        self._iterate = iterate
        return Searching("", tuple(self._tried), iterate)

    def _tell(self, label: str, is_step: bool, change: float | None = None) -> None:
        env = self._env
        if env.steering is not None:
            working = Searching(label, tuple(self._tried), self._iterate)
            agent = replace(self._agent, env_steps=env.steps)
            env.steering.show(Progress(agent, label, None, change, env.episodes, working), is_step)


def _largest_change(iterate: Iterate, previous: Iterate | None) -> float | None:
    """In the targets, or in the values on the grid. Both start from 0."""
    if iterate.number == 1:
        return float(np.abs(_numbers(iterate)).max())
    if iterate.number is None or previous is None or previous.number != iterate.number - 1:
        return None
    return float(np.abs(_numbers(iterate) - _numbers(previous)).max())


def _numbers(iterate: Iterate) -> Floats:
    if isinstance(iterate, FittedIteration):
        return iterate.targets
    return iterate.values.table
