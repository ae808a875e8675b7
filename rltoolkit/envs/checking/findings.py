"""Checking an environment before anybody trusts results from it."""

import copy
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np
from gymnasium import spaces
from gymnasium.utils import env_checker

from rltoolkit.core.arrays import Bools
from rltoolkit.core.errors import InputError
from rltoolkit.envs import capabilities, conversion, settable, wrappers
from rltoolkit.envs.checking import agreement
from rltoolkit.envs.loading import as_env
from rltoolkit.envs.playing.episodes import Episode, Transition
from rltoolkit.envs.playing.players import RandomPolicy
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
# A finding names this many states, and counts the rest.
_NAMED_STATES = 4


@dataclass(frozen=True)
class Finding:
    """A "problem" makes results wrong. A "note" may be intended."""

    level: Literal["ok", "note", "problem"]
    text: str


def check(env: object) -> list[Finding]:
    """Run Gymnasium's checker, and test seeding, the table or simulator, and what can be reached."""
    made = as_env(env)
    findings: list[Finding] = []
    for test in (_interface, _seeding, _model):
        try:
            findings.extend(test(made))
        except Exception as error:
            findings.append(Finding("problem", plugins.users_line(error) or f"{type(error).__name__}: {error}"))
    return list(dict.fromkeys(findings))


def _copy_if_possible(env: Env) -> Env:
    try:
        return wrappers.private_copy(env)
    except InputError:
        return env


def _interface(env: Env) -> Iterator[Finding]:
    spare = _copy_if_possible(env)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for words in _ADVICE:
            warnings.filterwarnings("ignore", message=f"(?s).*{words}")
        try:
            env_checker.check_env(spare, skip_render_check=True, skip_close_check=True)
        except AssertionError as error:
            verdict = Finding("problem", f"Gymnasium's checker: {str(error) or 'an assertion failed'}")
        else:
            verdict = Finding("ok", "Gymnasium's checker passes")
    yield verdict
    for warning in caught:
        yield Finding("note", f"Gymnasium's checker: {_DECORATION.sub('', str(warning.message))}")


def _seeding(env: Env) -> Iterator[Finding]:
    spare = _copy_if_possible(env)
    run, has_own_limit = _random_play(spare)
    again, _ = _random_play(spare)
    observations = (seen for step in run for seen in (step.observation, step.next_observation))
    strays = [observation for observation in observations if observation not in env.observation_space]
    if strays:
        yield Finding("problem", f"The observation {strays[0]!r} is outside {env.observation_space}")
    if not np.isfinite([step.reward for step in run]).all():
        yield Finding("problem", "A reward is NaN or infinite")
    elif env_checker.data_equivalence(run, again, exact=True):
        yield Finding("ok", "One seed gives the same episodes")
    else:
        advice = "Draw from self.np_random, and reset all state in reset()"
        yield Finding("problem", f"One seed gives different episodes. {advice}")
    if wrappers.time_limit(env) is None and not has_own_limit:
        yield Finding("note", f"There is no time limit, so episodes are cut at {wrappers.DEFAULT_LIMIT:,} steps")


def _random_play(env: Env) -> tuple[tuple[Transition, ...], bool]:
    """Episodes from seed 0, and whether the environment itself truncated any."""
    policy = RandomPolicy(env.action_space, 0)
    run: list[Transition] = []
    truncates = False
    seed: int | None = 0
    while len(run) < _REPLAYED_STEPS:
        episode = Episode(env, _REPLAYED_STEPS - len(run), seed=seed)
        # Masks are ignored, so that unavailable actions are tested too.
        run += map(copy.deepcopy, episode.play(lambda observation, info: policy(observation)))
        truncates |= run[-1].truncated and not episode.cut
        seed = None
    return tuple(run), truncates


def _model(env: Env) -> Iterator[Finding]:
    space = env.observation_space
    if conversion.has_table(env):
        mdp = conversion.to_mdp(env, check=False)
        yield _agreement(env, mdp)
        yield from _reach(env, mdp)
        yield _ending(env, mdp)
        if mdp.discount == 1:
            loops.reduce(mdp.rows, mdp.describe)  # This raises if a loop pays for ever.
    elif isinstance(space, spaces.Box) and len(space.shape) == 1:
        yield _settable(env)
    else:
        yield Finding("note", "It has no table of transitions, so it can be sampled but not solved")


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
