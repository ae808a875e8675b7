"""Checking an environment before anybody trusts results from it."""

import copy
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from gymnasium import spaces
from gymnasium.utils import env_checker

from rltoolkit.core.arrays import Bools
from rltoolkit.core.errors import InputError
from rltoolkit.envs import agreement, conversion, sampling, settable, wrappers
from rltoolkit.envs.loading import as_env
from rltoolkit.envs.native.finite import FiniteEnv
from rltoolkit.envs.wrappers import Env
from rltoolkit.files import plugins
from rltoolkit.mdp import graph
from rltoolkit.mdp.model import MDP
from rltoolkit.solvers.undiscounted import loops
from rltoolkit.worlds.grid.env import GridWorld
from rltoolkit.worlds.grid.rules import Cell

# Gymnasium's advice that does not bear on results.
_NOISE = re.compile("infinity|unwrapped version|not having a spec|symmetric and normalized|alternative render modes")


@dataclass(frozen=True)
class Finding:
    """A "problem" makes results wrong. A "note" may be intended."""

    level: Literal["ok", "note", "problem"]
    text: str


def check(env: Any) -> list[Finding]:
    """Run Gymnasium's checker, and test seeding, the table or simulator, and what can be reached."""
    env = as_env(env)
    findings: list[Finding] = []
    for test in (_interface, _seeding, _model):
        try:
            findings.extend(test(env))
        except Exception as error:
            findings.append(Finding("problem", plugins.users_line(error) or f"{type(error).__name__}: {error}"))
    return list(dict.fromkeys(findings))


def _spare(env: Env) -> Env:
    try:
        return wrappers.private_copy(env)
    except InputError:
        return env


def _interface(env: Env) -> Iterator[Finding]:
    spare = _spare(env)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            env_checker.check_env(spare, skip_render_check=True, skip_close_check=True)
        except AssertionError as error:
            failure = str(error) or "an assertion failed"
        else:
            failure = ""
    yield (
        Finding("problem", f"Gymnasium's checker: {failure}")
        if failure
        else Finding("ok", "Gymnasium's checker passes")
    )
    for warning in caught:
        if not _NOISE.search(words := re.sub(r"\x1b\[\d+m|WARN: ", "", str(warning.message))):
            yield Finding("note", f"Gymnasium's checker: {words}")


def _seeding(env: Env) -> Iterator[Finding]:
    spare = _spare(env)
    runs = [_replay(spare) for _ in range(2)]
    if strays := [step[0] for step in runs[0] if step[0] not in env.observation_space]:
        yield Finding("problem", f"The observation {strays[0]!r} is outside {env.observation_space}")
    if not np.isfinite([step[1] for step in runs[0]]).all():
        yield Finding("problem", "A reward is NaN or infinite")
    elif env_checker.data_equivalence(runs[0], runs[1], exact=True):
        yield Finding("ok", "One seed gives the same episodes")
    else:
        yield Finding(
            "problem", "One seed gives different episodes. Draw from self.np_random, and reset all state in reset()"
        )
    if wrappers.time_limit(env) is None and not any(step[3] for step in runs[0]):
        yield Finding("note", f"There is no time limit, so episodes are cut at {wrappers.DEFAULT_LIMIT:,} steps")


def _replay(env: Env) -> tuple[Any, ...]:
    act, log, over = sampling.random_policy(env.action_space, 0), [], False
    observation = env.reset(seed=0)[0]
    for _ in range(1000):
        observation, reward, terminated, truncated, _ = (
            (env.reset()[0], 0, False, False, {}) if over else env.step(act(observation))
        )
        log.append((copy.deepcopy(observation), float(reward), over := bool(terminated or truncated), bool(truncated)))
    return tuple(log)


def _model(env: Env) -> Iterator[Finding]:
    if conversion.has_table(env):
        mdp = conversion.to_mdp(env, check=False)
        problem = agreement.disagreement(env, mdp)
        yield (
            Finding("problem", f"The table disagrees with step: {problem}")
            if problem
            else Finding("ok", f"The table agrees with step: {mdp!r}")
        )
        yield from _structure(env, mdp)
    elif isinstance(env.observation_space, spaces.Box) and len(env.observation_space.shape) == 1:
        try:
            settable.simulate(env)
        except InputError as error:
            yield Finding(
                "note" if "cannot be" in str(error) or "actions must" in str(error) else "problem", str(error)
            )
        else:
            yield Finding("ok", "Its state can be set, and simulated steps agree with real ones")
    else:
        yield Finding("note", "It has no table of transitions, so it can be sampled but not solved")


def _structure(env: Env, mdp: MDP) -> Iterator[Finding]:
    outcomes, acting = mdp.outcomes, agreement.reachable(mdp)
    rows = np.repeat((acting[:, None] & mdp.available).ravel(), np.diff(outcomes.indptr))
    reached = acting | graph.mask(outcomes.successors[rows & (outcomes.probabilities > 0)], mdp.n_states)
    if isinstance(world := env.unwrapped, GridWorld):
        goals = np.isin(world.grid.cells, (Cell.GOAL, Cell.EXIT)).ravel()
        others = ~goals & ~mdp.terminal
    else:
        goals = mdp.terminal | (mdp.ending > 0).any(axis=1) * isinstance(world, FiniteEnv)
        others = ~goals
    if (lost := goals & ~reached & ~mdp.unreached).any():
        level: Any = "problem" if not (goals & reached).any() else "note"
        yield Finding(level, f"Unreachable goals or ends: {_listed(env, mdp, lost)}")
    if (lost := others & ~reached).any():
        yield Finding("note", f"Never reached from the start: {_listed(env, mdp, lost)}")
    endless = acting & ~graph.mask(graph.can_end(mdp.rows), mdp.n_states)
    if not mdp.rows.ends.any():
        yield Finding("note", "Episodes never end by themselves")
    elif endless.any():
        yield Finding("note", f"The episode can never end from: {_listed(env, mdp, endless)}")
    else:
        yield Finding("ok", "Every reachable state can end")
    if mdp.discount == 1:
        loops.reduce(mdp.rows, mdp.describe)


def _listed(env: Env, mdp: MDP, states: Bools) -> str:
    numbers, grid = np.flatnonzero(states).tolist(), getattr(env.unwrapped, "grid", None)
    names = [
        "row {}, column {}".format(*divmod(n, grid.width))
        if isinstance(env.unwrapped, GridWorld) and grid
        else mdp.describe(n)
        for n in numbers[:4]
    ]
    return "; ".join(names) + f" and {len(numbers) - 4:,} more" * (len(numbers) > 4)
