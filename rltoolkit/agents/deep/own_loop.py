"""Running a class's own `learn`, such as ARS's or a user's, a stage at a time.

`learn` returns only at the end, and need not call any callback. So it runs in a thread, which waits inside the
environment's `step` whenever a report is due. Only one of the two threads is ever running.
"""

import contextlib
import queue
import sys
import threading
from collections.abc import Callable, Generator
from typing import Any

import torch
from stable_baselines3.common.on_policy_algorithm import OnPolicyAlgorithm

from rltoolkit.agents.deep import updates
from rltoolkit.agents.deep.zips import Algorithm
from rltoolkit.envs.playing.live import LiveEnv, StepsSpent


def stages(
    model: Algorithm, env: LiveEnv, budget: int, next_report: Callable[[int], int]
) -> Generator[bool, None, None]:
    """Yields False at the step of each `next_report`, and True once `learn` has returned or the budget is spent."""
    updates.silence(model)
    if isinstance(model, OnPolicyAlgorithm):
        updates.resize_rollouts(model, min(model.n_steps, budget // model.n_envs))
    learner = _Learner(model, env, budget, next_report)
    learner.start()
    try:
        while (outcome := learner.outcomes.get()) is False:
            yield False
            learner.resumed.release()
    finally:
        learner.stop()
    if isinstance(outcome, BaseException):
        raise outcome
    yield True


class _Learner(threading.Thread):
    """Puts False into `outcomes` as it pauses, and at the end True or whatever `learn` raised."""

    def __init__(self, model: Algorithm, env: LiveEnv, budget: int, next_report: Callable[[int], int]) -> None:
        super().__init__(name="learn", daemon=True)
        self.outcomes: queue.SimpleQueue[bool | BaseException] = queue.SimpleQueue()
        self.resumed = threading.Semaphore(0)
        self._model = model
        self._env = env
        self._budget = budget
        self._next_report = next_report
        self._due = next_report(0)
        self._vector = model.get_env().unwrapped
        self._step_async = self._vector.step_async
        self._vector.step_async = self._before_step

    def run(self) -> None:
        torch.set_num_threads(1)  # Each thread has its own count.
        try:
            with contextlib.suppress(StepsSpent):
                self._model.learn(total_timesteps=self._budget)
        except BaseException as error:
            self.outcomes.put(error)
        else:
            self.outcomes.put(True)

    def stop(self) -> None:
        """End `learn` at its next step."""
        self._budget = 0
        self.resumed.release()
        if not sys.is_finalizing():  # By then it can no longer run.
            self.join()

    def _before_step(self, actions: Any) -> None:
        if self._due <= self._env.steps < self._budget:
            self._due = self._next_report(self._env.steps)
            self.outcomes.put(False)
            self.resumed.acquire()
        if self._env.steps >= self._budget:
            raise StepsSpent
        self._step_async(actions)
