"""Checking an environment before anybody trusts results from it."""

import copy
import math
import re
import time
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Literal

import gymnasium
import numpy as np
from gymnasium.utils import env_checker

from rltoolkit.core import checks, generators, notebook
from rltoolkit.core.arrays import Action, Bools, Observation
from rltoolkit.core.errors import InputError
from rltoolkit.envs import advice, capabilities, conversion, exploring, settable, wrappers
from rltoolkit.envs.checking import agreement
from rltoolkit.envs.door import entry
from rltoolkit.envs.door.adapter import OutOfTime
from rltoolkit.envs.loading import as_env
from rltoolkit.envs.playing.episodes import Episode, Info, Transition, kept
from rltoolkit.envs.playing.players import RandomPolicy
from rltoolkit.envs.spaces import finite, masks
from rltoolkit.envs.wrappers import Env
from rltoolkit.files import plugins
from rltoolkit.mdp import graph
from rltoolkit.mdp.model import MDP
from rltoolkit.solvers.undiscounted import loops

# Gymnasium's advice that does not bear on results. It has no category of its own to be filtered by.
_ADVICE = ("infinity", "unwrapped version", "not having a spec", "symmetric and normalized", "alternative render modes")
# The colours and the prefix that Gymnasium puts on a warning.
_DECORATION = re.compile(r"\x1b\[\d+m|WARN: ")
# As long as an episode can be by default, so that any time limit of the environment's own is likely to show.
_REPLAYED_STEPS = wrappers.DEFAULT_LIMIT
# Of the time for the test of seeding. The second play takes as long, and the rest is to spare.
_FIRST_PLAY_SHARE = 0.4
# The default time budget.
_SECONDS = 30.0
# A finding names this many states, and counts the rest.
_NAMED_STATES = 4


@dataclass(frozen=True)
class Finding:
    """A "problem" makes results wrong. A "note" may be intended."""

    level: Literal["ok", "note", "problem"]
    text: str


class Findings(list[Finding]):
    """A list that is a table in a notebook."""

    def _repr_html_(self) -> str:
        rows = [(notebook.Bold(one.level) if one.level == "problem" else one.level, one.text) for one in self]
        return notebook.page(notebook.table(["level", "finding"], rows, text_columns=2))


def check(env: object, *, seconds: float = _SECONDS, on_stage: Callable[[str], None] | None = None) -> list[Finding]:
    """Run Gymnasium's checker, and test seeding, the table or simulator, and what can be reached.

    A test of somebody else's environment stops when its share of `seconds` is spent, and a note says so. `on_stage`
    is told of each as it begins.
    """
    end = time.monotonic() + checks.positive("seconds", seconds)
    made = as_env(env)
    stages = {"Gymnasium's checker": _interface, "The test of seeding": _seeding, "The test of its model": _model}
    findings: list[Finding] = []
    for done, (name, test) in enumerate(stages.items()):
        if on_stage is not None:
            on_stage(name)
        now = time.monotonic()
        try:
            with generators.kept(), entry.until(made, now + (end - now) / (len(stages) - done)):
                findings.extend(test(made))
        except OutOfTime:
            findings.append(Finding("note", f"{name} did not finish in its share of the time. Allow more seconds"))
        except InputError as error:
            findings.append(Finding("problem", plugins.users_line(error) or str(error)))
        except Exception as error:
            findings.append(Finding("problem", plugins.users_line(error) or f"{type(error).__name__}: {error}"))
    return Findings(dict.fromkeys(findings))


def _copy_if_possible(env: Env) -> Env:
    try:
        return wrappers.private_copy(env, timed=True)
    except InputError:
        return env


def _interface(env: Env) -> Iterator[Finding]:
    spare = _copy_if_possible(env)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for words in _ADVICE:
            warnings.filterwarnings("ignore", message=f"(?s).*{words}")
        try:
            env_checker.check_env(_ForChecker(spare), skip_render_check=True, skip_close_check=True)
        except AssertionError as error:
            verdict = Finding("problem", f"Gymnasium's checker: {str(error) or 'an assertion failed'}")
        else:
            verdict = Finding("ok", "Gymnasium's checker passes")
    yield verdict
    for warning in caught:
        yield Finding("note", f"Gymnasium's checker: {_DECORATION.sub('', str(warning.message))}")


def _seeding(env: Env) -> Iterator[Finding]:
    spare = _copy_if_possible(env)
    run, has_own_limit = _random_play(spare, _REPLAYED_STEPS, entry.seconds_left(env) * _FIRST_PLAY_SHARE)
    again, _ = _random_play(spare, len(run), math.inf)
    observations = (seen for step in run for seen in (step.observation, step.next_observation))
    strays = [observation for observation in observations if observation not in env.observation_space]
    if strays:
        yield Finding("problem", f"The observation {strays[0]!r} is outside {env.observation_space}")
    if not np.isfinite([step.reward for step in run]).all():
        yield Finding("problem", "A reward is NaN or infinite")
    elif env_checker.data_equivalence(run, again, exact=True):
        yield Finding("ok", "One seed gives the same episodes")
    else:
        remedy = "Draw from self.np_random, and reset all state in reset()"
        yield Finding("problem", f"One seed gives different episodes. {remedy}")
    if wrappers.time_limit(env) is None and not has_own_limit:
        yield Finding("note", f"There is no time limit, so episodes are cut at {wrappers.DEFAULT_LIMIT:,} steps")


def _random_play(env: Env, steps: int, seconds: float) -> tuple[tuple[Transition, ...], bool]:
    """Episodes from seed 0, for so many steps or seconds, and whether the environment itself truncated any."""
    end = time.monotonic() + seconds
    policy = RandomPolicy(env.action_space, 0)
    run: list[Transition] = []
    truncates = False
    episode = Episode(env, seed=0)
    while True:
        run.append(copy.deepcopy(episode.step(policy(episode.observation, episode.info))))
        truncates |= run[-1].truncated
        if len(run) == steps or time.monotonic() > end:
            return tuple(run), truncates
        if episode.over:
            episode = Episode(env)


class _ForChecker(gymnasium.Wrapper[Any, Any, Any, Any]):
    """The environment as our loops play it. They keep to masks, of which Gymnasium's checker knows nothing, and copy
    what they are given, so that reusing an array does no harm.
    """

    _info: Info

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Observation, Any]:
        observation, self._info = self.env.reset(seed=seed, options=options)
        return kept(observation), kept(self._info)

    def step(self, action: Action) -> Any:
        mask = masks.forbidding(self._info, self.action_space, action)
        if mask is not None:
            action = masks.best_action(self.action_space, mask)
        observation, *outcome, self._info = self.env.step(action)
        return kept(observation), *outcome, kept(self._info)


def _model(env: Env) -> Iterator[Finding]:
    space = env.observation_space
    if conversion.has_table(env):
        mdp = conversion.to_mdp(env, check=False)
        yield _agreement(env, mdp)
        yield from _reach(env, mdp)
        yield _ending(env, mdp)
        if mdp.discount == 1:
            loops.reduce(mdp.rows, mdp.describe)  # This raises if a loop pays for ever.
    elif (explored := exploring.model(env)) is not None:
        yield Finding("ok", f"It is deterministic, and exploring it gave a model that agrees with step: {explored!r}")
        yield _ending(env, explored)
    elif advice.is_vector(space) and not finite.is_small(space):
        yield _settable(env)
    else:
        obstacle = exploring.obstacle(env)
        yield Finding("note", f"It has no table of transitions, and {obstacle}, so it can be sampled but not solved")


def _agreement(env: Env, mdp: MDP) -> Finding:
    problem = agreement.disagreement(env, mdp)
    if problem:
        return Finding("problem", f"The table disagrees with step: {problem}")
    return Finding("ok", f"The table agrees with step: {mdp!r}")


def _settable(env: Env) -> Finding:
    """A simulator that does not work is a problem only in an environment that offers one, or says how to make one."""
    offered = capabilities.simulator(env) is not None and not capabilities.is_native(env)
    try:
        if offered:
            conversion.to_simulator(env)
            return Finding("ok", "Its simulator agrees with its step")
        settable.simulate(env)
    except InputError as error:
        if offered or isinstance(getattr(env.unwrapped, "state_access", None), settable.StateAccess):
            return Finding("problem", str(error))
        return Finding("note", str(error))
    return Finding("ok", "Its state can be set, and simulated steps agree with real ones")


def _reach(env: Env, mdp: MDP) -> Iterator[Finding]:
    reached = _reached(mdp)
    goals = capabilities.goal_states(env)
    if goals is None:
        goals = mdp.terminal
    lost_goals = goals & ~reached
    if lost_goals.any():
        text = f"Unreachable goals or ends: {_listed(env, mdp, lost_goals)}"
        yield Finding("note" if (goals & reached).any() else "problem", text)
    lost_others = ~goals & ~mdp.terminal & ~reached
    if lost_others.any():
        yield Finding("note", f"Never reached from the start: {_listed(env, mdp, lost_others)}")


def _reached(mdp: MDP) -> Bools:
    """(S,): the states that an episode can be in, the last included."""
    outcomes = mdp.outcomes
    acting = agreement.reachable(mdp)
    taken = mdp.pairs.repeated(acting)
    possible = np.repeat(taken, np.diff(outcomes.indptr)) & (outcomes.probabilities > 0)
    return acting | graph.mask(outcomes.successors[possible], mdp.n_states)


def _ending(env: Env, mdp: MDP) -> Finding:
    if not mdp.rows.ends.any():
        return Finding("note", "Episodes never end by themselves")
    endless = agreement.reachable(mdp) & ~graph.mask(graph.can_end(mdp.rows), mdp.n_states)
    if endless.any():
        return Finding("note", f"The episode can never end from: {_listed(env, mdp, endless)}")
    return Finding("ok", "Every reachable state can end")


def _listed(env: Env, mdp: MDP, states: Bools) -> str:
    numbers = np.flatnonzero(states).tolist()
    text = "; ".join(capabilities.state_name(env, mdp, number) for number in numbers[:_NAMED_STATES])
    if len(numbers) > _NAMED_STATES:
        text += f" and {len(numbers) - _NAMED_STATES:,} more"
    return text
