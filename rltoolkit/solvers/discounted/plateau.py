"""Finding the way to a goal that is too far off to show in the values.

Where every step pays the same r, wandering for ever is worth r / (1 - discount), and a goal d steps away adds only
about discount^d to that. This soon falls under the tolerance, then under rounding, and at last under the smallest
float. The values are then flat, and a greedy policy wanders.

So such a plateau is solved again for its *height*, W = V - r / (1 - discount), to a relative accuracy. That is the
same problem with every reward shifted, and the same best policy. Where W underflows, what is left of the plateau
is scaled up, and solved in turn.
"""

import numpy as np

from rltoolkit.core.arrays import Array, Bools, Floats
from rltoolkit.core.compiled import inlined_subroutine, kernel
from rltoolkit.mdp import graph
from rltoolkit.mdp.rows import INDEX, Rows, submodel
from rltoolkit.solvers.numerics import gauss_seidel
from rltoolkit.solvers.numerics.answer import Answer
from rltoolkit.solvers.numerics.bellman import Bellman
from rltoolkit.solvers.numerics.bounds import ROUNDOFF
from rltoolkit.solvers.numerics.evaluation import LIKELY
from rltoolkit.solvers.numerics.meter import Meter

# A value within this many error bounds of wandering's counts as on the plateau. Outside it, the policy is
# already proved to earn 98% of what the goal adds.
_MARGIN = 100
# Rewards or probabilities this many roundoffs apart are the same, but summed over outcomes in different orders.
_SAME = 8 * ROUNDOFF
# Each takes a pass over the model.
_MOST_PLATEAUS = 32
# Each stage scales its largest reward to the top of the range of floats, and trusts heights down to near the bottom.
_TOP = 1e270
_TRUSTED = 1e-270
_FLOOR = 1e-295
# A loss of this many times the largest reward is ruinous, and a larger one would overflow.
_RUINOUS = 1e10
# The relative change, as a share of 1 - discount, at which a height has settled. Actions differ by about that much.
_PRECISION = 0.003
# Sweeps stop on their own changes, so a full backup may change a height by this many times as much.
_SWEEP_SLACK = 10
# The work allowed for one order of the states, in full sweeps, and the orders that are tried.
_SWEEPS = 256
_ORDERS = 4


def may_have(bellman: Bellman, answer: Answer) -> bool:
    """Whether several states are worth about as much as their own reward for ever. It reads no probabilities."""
    levels = bellman.own_rows.rewards[answer.policy] / (1 - bellman.discount)
    return bool((np.abs(answer.values - levels) <= _MARGIN * (answer.bound or 0.0)).sum() > 1)


def crossed(rows: Rows, discount: float, answer: Answer, meter: Meter) -> tuple[Answer, Bools]:
    """The answer with a policy that crosses its plateaus, and the (S,) states in which it now knows the way.

    It is the same object if there are none to cross.
    """
    assert answer.bound is not None
    margin = _MARGIN * answer.bound
    led = np.zeros(rows.states, np.bool_)
    stranded_rewards = _stranded_rewards(rows, discount, answer.values, answer.policy, margin)
    if len(stranded_rewards) < 2:
        return answer, led
    for step_reward in _commonest(stranded_rewards):
        plateau = np.flatnonzero(np.abs(answer.values - step_reward / (1 - discount)) <= margin)
        answer = _cross(rows, discount, answer, step_reward, plateau, led, meter)
    return answer, led


def _commonest(rewards: Floats) -> list[float]:
    """The rewards that several states share, commonest first. A state that is alone on its level has nowhere to go."""
    ordered = np.sort(rewards)
    firsts = np.flatnonzero(np.diff(ordered, prepend=-np.inf) > _SAME * np.abs(ordered))
    counts = np.diff(firsts, append=len(ordered))
    commonest = np.argsort(-counts, kind="stable")[:_MOST_PLATEAUS]
    return list(ordered[firsts[commonest[counts[commonest] > 1]]].tolist())


def _cross(
    rows: Rows, discount: float, answer: Answer, step_reward: float, plateau: Array, led: Bools, meter: Meter
) -> Answer:
    """The answer with a new policy on one plateau. The states that get one are marked in `led`.

    The policy is known to earn `lower`. With that at the plateau's edge, a new action that earns more than it
    cannot make the whole policy worse, so the error bound still holds.
    """
    assert answer.bound is not None
    level = step_reward / (1 - discount)
    lower = answer.values - answer.bound - level
    part = submodel(_shifted(rows, discount, step_reward), discount, plateau, lower)
    if not part.rewards.max() > 0:
        return answer
    heights, actions, found, overshoot = _climb(part, discount, meter)
    slack = overshoot / (1 - discount)
    if slack > answer.bound:
        return answer
    better = found & (heights >= lower[plateau])
    led[plateau[better]] = True
    policy = answer.policy.copy()
    policy[plateau[better]] = rows.first[plateau[better]] + actions[better]
    return Answer(answer.values, policy, answer.bound + slack / 2, True)


def _shifted(rows: Rows, discount: float, step_reward: float) -> Rows:
    """The model whose values are the heights: r + discount * (1 - ending) * level - level in place of r."""
    rewards = rows.rewards - step_reward
    rewards[np.abs(rewards) <= _SAME * abs(step_reward)] = 0.0
    if rows.ends.any():
        ending = rows.ending_probabilities()[rows.ends]
        forgone = step_reward + discount * step_reward / (1 - discount) * ending
        gained = rows.rewards[rows.ends] - forgone
        rewards[rows.ends] = np.where(np.abs(gained) <= _SAME * np.abs(forgone), 0.0, gained)
    return rows._replace(rewards=rewards)


def _climb(part: Rows, discount: float, meter: Meter) -> tuple[Floats, Array, Bools, float]:
    """The heights; the best actions; where those were found; and the most that a height is above its backup."""
    heights = np.zeros(part.states)
    actions = np.zeros(part.states, INDEX)
    found = np.zeros(part.states, np.bool_)
    states = np.arange(part.states)
    unit = 1.0
    overshoot = 0.0
    while True:
        greatest = float(part.rewards.max())
        if not greatest > 0:
            break
        unit = unit * greatest / _TOP
        part = _scaled(part, greatest)
        scaled, policy, excess = _relative_values(part, discount, meter)
        trusted = np.abs(scaled) >= _TRUSTED
        if not trusted.any():
            break
        heights[states] = scaled * unit
        actions[states] = policy - part.first[:-1]
        found[states] = trusted
        overshoot = max(overshoot, excess * unit)
        if trusted.all():
            break
        states = states[~trusted]
        part = submodel(part, discount, np.flatnonzero(~trusted), scaled)
    return heights, actions, found, overshoot


def _scaled(part: Rows, greatest: float) -> Rows:
    """Rewards in units that put the greatest at `_TOP`."""
    ruinous = -_RUINOUS * greatest
    rewards = np.where(part.rewards > -np.inf, np.maximum(part.rewards, ruinous), -np.inf)
    return part._replace(rewards=rewards / greatest * _TOP)


def _relative_values(part: Rows, discount: float, meter: Meter) -> tuple[Floats, Array, float]:
    """Values that are each right to a share of their own size, their greedy policy, and the most that T lowers one."""
    precision = max(_PRECISION * (1 - discount), gauss_seidel.ROUNDING)
    sources = np.flatnonzero(np.maximum.reduceat(part.rewards, part.first[:-1]) > 0)
    order = graph.upstream_order(graph.predecessors(part, LIKELY), sources)
    bellman = Bellman(part, discount, skip=False)
    values = np.zeros(part.states)
    for _ in range(_ORDERS):
        values, _ = gauss_seidel.sweep_in_order(part, discount, values, order, _FLOOR, _SWEEPS, meter.tick, precision)
        backup = bellman(values)
        if (np.abs(backup.values - values) <= _SWEEP_SLACK * precision * np.abs(values) + _TRUSTED).all():
            break
        order = np.argsort(-np.abs(values)).astype(INDEX)
    return values, backup.policy, max(-backup.low, 0.0)


@kernel
def _stranded_rewards(rows: Rows, discount: float, values: Floats, policy: Array, margin: float) -> Floats:
    """The reward in each state that is worth about as much as wandering, and where the policy may be doing that."""
    rewards = np.empty(len(policy))
    count = 0
    for state in range(len(policy)):
        chosen = policy[state]
        if rows.ends[chosen] or abs(values[state] - rows.rewards[chosen] / (1 - discount)) > margin:
            continue
        if _leads_to_same_reward(rows, policy, chosen) and _has_alternative(rows, state, chosen):
            rewards[count] = rows.rewards[chosen]
            count += 1
    return rewards[:count]


@inlined_subroutine
def _leads_to_same_reward(rows: Rows, policy: Array, row: int) -> bool:
    reward = rows.rewards[row]
    for entry in range(rows.indptr[row], rows.indptr[row + 1]):
        difference = abs(rows.rewards[policy[rows.successors[entry]]] - reward)
        if rows.probabilities[entry] > 0 and difference > _SAME * abs(reward):
            return False
    return True


@inlined_subroutine
def _has_alternative(rows: Rows, state: int, chosen: int) -> bool:
    """Whether the state has an available row that is no copy of the `chosen` one."""
    first = rows.indptr[chosen]
    length = rows.indptr[chosen + 1] - first
    for row in range(rows.first[state], rows.first[state + 1]):
        if rows.rewards[row] == -np.inf:
            continue
        other = rows.indptr[row]
        if rows.indptr[row + 1] - other != length or rows.rewards[row] != rows.rewards[chosen]:
            return True
        for offset in range(length):
            if rows.successors[other + offset] != rows.successors[first + offset]:
                return True
            if abs(rows.probabilities[other + offset] - rows.probabilities[first + offset]) > _SAME:
                return True
    return False
