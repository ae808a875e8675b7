"""Users' own agents: a `train(env, steps, seed, **options)` that returns an agent, or yields them as it learns."""

import contextlib
import functools
import inspect
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from rltoolkit import checks
from rltoolkit.agents.base import Agent, ForeignAgent, Progress, TableAgent, TimedAgent
from rltoolkit.continuous.simulator import action_grid
from rltoolkit.envs import conversion, plugins
from rltoolkit.envs.finite import FiniteEnv
from rltoolkit.envs.indexing import Indexer, digits
from rltoolkit.envs.live import LiveEnv, StepsSpent
from rltoolkit.envs.wrappers import Env
from rltoolkit.errors import InputError
from rltoolkit.finite import comparison
from rltoolkit.finite.model import MDP
from rltoolkit.finite.solution import Solution, q_values

ACCESS = ("model", "simulator", "known reward", "samples", "unknown")
_DEFAULT_STEPS = 100_000


def trainer(source: Any) -> tuple[str, Callable[..., Iterator[Progress]], str, int]:
    """The name, trainer, access and default steps of a plug-in file or function."""
    if callable(source):
        name, function, told = getattr(source, "__name__", "agent"), source, source
    else:
        told = plugins.load(Path(source), "train")
        name, function = Path(source).stem, told.train
    access = getattr(told, "ACCESS", "unknown")
    checks.among("ACCESS", [access], ACCESS)
    try:
        inspect.signature(function).bind_partial("env", "steps", "seed")
    except TypeError:
        raise InputError(f"{name}: a plug-in's function must be train(env, steps, seed, **options).") from None

    @functools.wraps(function)
    def run(env: LiveEnv, seed: int, **options: Any) -> Iterator[Progress]:
        reader, count = Reader(env, seed, options.get("discount"), access), 0
        # A learner that yields may simply run until the cap stops it.
        with contextlib.suppress(StepsSpent), plugins.blamed(unless=StepsSpent):
            result = function(env, env.cap, seed, **options)
            for count, item in enumerate(result if isinstance(result, Iterator) else [result], 1):
                yield reader.progress(item, f"Iteration {count}")
                reported = env.steps
        if count and env.steps > reported:  # What it last yielded may have gone on learning.
            yield reader.progress(item, f"Iteration {count}")
        if not count:
            spent = f" It must stop after the {env.cap} steps that it is given." * (env.steps == env.cap)
            raise InputError(f"{name} gave no agent.{spent}")

    return name, run, access, checks.whole("STEPS", getattr(told, "STEPS", _DEFAULT_STEPS), 0)


class Reader:
    """Turns whatever a user gives as an agent into an `Agent`: an object with `predict`, or a finite world's array."""

    def __init__(self, env: Env, seed: int = 0, discount: float | None = None, access: str = "model") -> None:
        self.env, self.seed, self._discount, self._access = env, seed, discount, access
        # Arrays are in the model's own terms, which may be costs; but a learner's are in the rewards that it was paid.
        self._sampling = access != "model"
        self._values: Any = None

    @functools.cached_property
    def _mdp(self) -> MDP:
        return conversion.to_mdp(self.env, self._discount)

    def progress(self, item: Any, label: str = "") -> Progress:
        if isinstance(item, Progress):
            return item
        agent, before = self.agent(item), self._values
        self._values = values = getattr(agent, "values", None)
        change = (
            None if values is None or before is None else np.abs(np.nan_to_num(values) - np.nan_to_num(before)).max()
        )
        return Progress(agent, label, getattr(item, "model", None), None if change is None else float(change))

    def agent(self, item: Any) -> Agent:
        spaces = self.env.observation_space, self.env.action_space
        if isinstance(item, Agent):
            return item
        if hasattr(item, "predict"):
            from rltoolkit.agents import deep

            return deep.adopt(item, *spaces) if deep.is_sb3(item) else ForeignAgent(*spaces, item)
        if digits(spaces[0]) is None or not isinstance(item, np.ndarray | list | Solution):
            raise InputError(
                "Expected an object with predict or, in a finite world, a value, Q or policy array; not "
                f"{type(item).__name__}."
            )
        indexer, actions = Indexer(spaces[0]), action_grid(spaces[1])
        if isinstance(item, Solution):
            policy = item.policy[0] if item.horizon else item.policy
            comparison.interpret((indexer.size, len(actions)), policy)
            parts = *spaces, indexer, actions, policy, item.values, item.q_values
            return TimedAgent(*parts, schedule=item.policy) if item.horizon else TableAgent(*parts)
        kind, array = comparison.interpret((indexer.size, len(actions)), item)
        array = array.copy()  # A learner goes on changing its own.
        if kind == "q":
            own = inner.mdp if isinstance(inner := self.env.unwrapped, FiniteEnv) else None
            q = array * (own.sign if own and self._sampling else 1)
            policy = (
                q.argmax(axis=1)
                if own is None
                else comparison.greedy(own.replace(discount=0) if self._sampling else own, q)
            )
            return TableAgent(*spaces, indexer, actions, policy, q[np.arange(len(q)), policy], q)
        whole = kind == "values" and np.isin(array, np.arange(len(actions))).all()
        if kind == "values" and not (
            whole and (self._access == "samples" or comparison.is_float_policy(self._mdp, array))
        ):
            if self._access == "samples":
                raise InputError(
                    "Acting on values takes the model, and this agent has only samples. Give Q-values or a policy."
                )
            return TableAgent(
                *spaces, indexer, actions, comparison.greedy(self._mdp, q_values(self._mdp, array)), array
            )
        if array.ndim == 1 and not 0 <= array.min() <= array.max() < len(actions):
            raise InputError(
                f"A policy's actions must be from 0 to {len(actions) - 1}, not {array.min():g} to {array.max():g}."
            )
        return TableAgent(*spaces, indexer, actions, array.astype(int) if array.ndim == 1 else array, seed=self.seed)
