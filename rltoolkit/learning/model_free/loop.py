"""The loop that every rule is plugged into: choose an action, take it, choose the next, and learn.

A learner is a named tuple of arrays and constants, with the two methods of `Learner`. Where the world is a sampled
model, `run` is the whole loop. Anywhere else Python steps the environment, and calls `begin` and `advance`. Both ways
use the same random numbers for the same things. `compiled.kernel_for` compiles each of the three for a learner.
"""

from typing import NamedTuple, Protocol, TypeAlias

from rltoolkit.core.arrays import Bools, Floats
from rltoolkit.core.compiled import inlined, inlined_subroutine, with_methods
from rltoolkit.mdp.sampling import Sampler, draw_start, draw_step, played_row

# Each step has a row of uniform numbers: one for each of these, and then any that the learner asks for.
FOR_OUTCOME, FOR_ACTION, FOR_START = range(3)
LOOP_DRAWS = 3
# Random numbers for one call of `run`: few enough to stay in the cache.
CHUNK = 2**16
# One uniform number picks an episode's start by its leading 26 bits, and its first action by the rest.
_START_BITS = 2.0**26

# Which actions are available. None means all, and Numba then compiles the tests away.
Mask: TypeAlias = Bools | None


class Transition(NamedTuple):
    """(s, a, r, s', a'). An episode that a time limit cuts short is `over`, but has not `terminated`."""

    state: int
    action: int
    reward: float
    next_state: int
    next_action: int
    terminated: bool
    over: bool


@with_methods
class Moment(NamedTuple):
    """What a learner may know, besides the step.

    Attributes:
        time, age: How many steps came before this one: in training, and in its episode.
        masks: (S, A): the available actions.
        uniforms: The learner's own random numbers for this step.
    """

    time: int
    age: int
    masks: Mask
    uniforms: Floats

    def available(self, state: int) -> Mask:
        return _row(self.masks, state)


class Learner(Protocol):
    def choose(self, state: int, now: Moment, uniform: float) -> int:
        """An available action to play, picked by one uniform number."""

    def learn(self, step: Transition, now: Moment) -> None:
        """Change its own arrays."""


class Episode(NamedTuple):
    """The episode in progress: where it is, what is about to be played, and its length and return so far."""

    state: int = 0
    action: int = 0
    age: int = 0
    total: float = 0.0


@inlined_subroutine
def begin(learner: Learner, masks: Mask, state: int, time: int, uniforms: Floats) -> int:
    """An episode's first action."""
    now = Moment(time, 0, masks, uniforms[LOOP_DRAWS:])
    return learner.choose(state, now, uniforms[FOR_START] * _START_BITS % 1)


@inlined_subroutine
def advance(
    learner: Learner,
    masks: Mask,
    outcome: tuple[int, int, float, int, bool, bool],
    time: int,
    age: int,
    uniforms: Floats,
) -> int:
    """Choose the next action, learn from the step, and return that action."""
    state, action, reward, next_state, terminated, over = outcome
    own = uniforms[LOOP_DRAWS:]
    next_action = learner.choose(next_state, Moment(time, age + 1, masks, own), uniforms[FOR_ACTION])
    step = Transition(state, action, reward, next_state, next_action, terminated, over)
    learner.learn(step, Moment(time, age, masks, own))
    return next_action


def follow(
    learner: Learner,
    masks: Mask,
    outcome: tuple[int, int, float, int, bool, bool],
    time: int,
    age: int,
    uniforms: Floats,
    next_action: int,
) -> None:
    """Learn from a step whose next action somebody else has chosen."""
    state, action, reward, next_state, terminated, over = outcome
    step = Transition(state, action, reward, next_state, next_action, terminated, over)
    learner.learn(step, Moment(time, age, masks, uniforms[LOOP_DRAWS:]))


def run(
    learner: Learner,
    masks: Mask,
    world: tuple[Sampler, int, int, int],
    episode: tuple[int, int, int, float],
    time: int,
    uniforms: Floats,
    log: Floats,
) -> tuple[tuple[int, int, int, float], int, int]:
    """Learn for a step to each row of `uniforms`, or until `log` is full.

    `world` is the sampler, its number of actions, its time limit, and the steps after which training stops. Each
    finished episode leaves (steps so far, return) in a row of `log`. Returns the `Episode` in progress, the steps
    taken, and the rows written.
    """
    sampler, n_actions, limit, cap = world
    state, action, age, total = episode
    steps = 0
    finished = 0
    while steps < len(uniforms) and finished < len(log):
        draws = uniforms[steps]
        if age == 0:
            state = draw_start(sampler, draws[FOR_START])
            action = begin(learner, masks, state, time, draws)
            total = 0.0
        row = played_row(sampler, n_actions, state, action)
        next_state, reward, terminated = draw_step(sampler, row, draws[FOR_OUTCOME])
        ended = terminated or age + 1 == limit
        outcome = state, action, reward, next_state, terminated, ended or time + 1 == cap
        action = advance(learner, masks, outcome, time, age, draws)
        state = next_state
        total += reward
        steps += 1
        time += 1
        age += 1
        if ended:
            log[finished, 0] = time
            log[finished, 1] = total
            finished += 1
            age = 0
    return (state, action, age, total), steps, finished


@inlined
def _row(masks: Mask, state: int) -> Mask:
    if masks is None:
        return None
    row: Bools = masks[state]
    return row
