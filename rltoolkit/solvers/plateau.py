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
from rltoolkit.core.compiled import kernel
from rltoolkit.mdp import graph
from rltoolkit.mdp.rows import INDEX, Rows, submodel
from rltoolkit.solvers.discounted import Answer
from rltoolkit.solvers.numerics import gauss_seidel
from rltoolkit.solvers.numerics.bellman import ROUNDOFF, Bellman
from rltoolkit.solvers.numerics.meter import Meter

# A value within this many error bounds of wandering's counts as on the plateau. Outside it, the policy is
# already proved to earn 98% of what the goal adds.
_MARGIN = 100
# Rewards this many roundoffs apart are one reward, averaged over outcomes in different orders.
_SAME_REWARD = 8 * ROUNDOFF
# Each takes a pass over the model.
_MOST_PLATEAUS = 32
# Each stage scales its largest reward to the top of the range of floats, and trusts heights down to near the bottom.
_TOP, _TRUSTED, _FLOOR = 1e270, 1e-270, 1e-295
# The relative change, as a share of 1 - discount, at which a height has settled. Actions differ by about that much.
_PRECISION = 0.003
_SWEEPS, _ROUNDS = 256, 4


def toward_goals(rows: Rows, discount: float, answer: Answer, meter: Meter) -> Answer:
    """The answer with a policy that crosses its plateaus. It is the same object if there are none to cross."""
    if not 0 < discount < 1 or not answer.converged or not answer.bound:
        return answer
    margin = _MARGIN * answer.bound
    paid = rows.rewards[answer.policy]
    flat = np.abs(answer.values - paid / (1 - discount)) <= margin
    if not (flat & ~rows.ends[answer.policy]).any():
        return answer
    stranded = _stranded(rows, answer.policy, flat)
    for step_reward in _commonest(paid[stranded]) if stranded.any() else ():
        on_plateau = np.abs(answer.values - step_reward / (1 - discount)) <= margin
        answer = _cross(rows, discount, answer, step_reward, np.flatnonzero(on_plateau), meter)
    return answer


def _commonest(rewards: Floats) -> list[float]:
    """The rewards that several states share, commonest first. A state that is alone on its level has nowhere to go."""
    ordered = np.sort(rewards)
    firsts = np.flatnonzero(np.diff(ordered, prepend=-np.inf) > _SAME_REWARD * np.abs(ordered))
    counts = np.diff(firsts, append=len(ordered))
    commonest = np.argsort(-counts, kind="stable")[:_MOST_PLATEAUS]
    return list(ordered[firsts[commonest[counts[commonest] > 1]]].tolist())


def _cross(rows: Rows, discount: float, answer: Answer, step_reward: float, plateau: Array, meter: Meter) -> Answer:
    """The answer with a new policy on one plateau.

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
    policy = answer.policy.copy()
    policy[plateau[better]] = rows.first[plateau[better]] + actions[better]
    return Answer(answer.values, policy, answer.bound + slack / 2, True)


def _shifted(rows: Rows, discount: float, step_reward: float) -> Rows:
    """The model whose values are the heights: r + discount * (1 - ending) * level - level in place of r."""
    forgone = step_reward + discount * step_reward / (1 - discount) * rows.ending_probabilities()
    rewards = rows.rewards - forgone
    rewards[np.abs(rewards) <= _SAME_REWARD * np.abs(forgone)] = 0.0
    return rows._replace(rewards=rewards)


def _climb(part: Rows, discount: float, meter: Meter) -> tuple[Floats, Array, Bools, float]:
    """The heights; the best actions; where those were found; and the most that a height is above its backup."""
    heights = np.zeros(part.states)
    actions = np.zeros(part.states, INDEX)
    found = np.zeros(part.states, np.bool_)
    states = np.arange(part.states)
    unit, overshoot = 1.0, 0.0
    while part.states and (greatest := float(part.rewards.max())) > 0:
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
        states = states[~trusted]
        part = submodel(part, discount, np.flatnonzero(~trusted), scaled)
    return heights, actions, found, overshoot


def _scaled(part: Rows, greatest: float) -> Rows:
    """Rewards in units that put the greatest at `_TOP`. A loss too large for that is ruinous in any case."""
    ruinous = -1e10 * greatest
    rewards = np.where(part.rewards > -np.inf, np.maximum(part.rewards, ruinous), -np.inf)
    return part._replace(rewards=rewards / greatest * _TOP)


def _relative_values(part: Rows, discount: float, meter: Meter) -> tuple[Floats, Array, float]:
    """Values that are each right to a share of their own size, their greedy policy, and the most that T lowers one."""
    precision = max(_PRECISION * (1 - discount), gauss_seidel.ROUNDING)
    sources = np.flatnonzero(np.maximum.reduceat(part.rewards, part.first[:-1]) > 0)
    order = graph.upstream_order(graph.predecessors(part, 0.5), sources)
    bellman = Bellman(part, discount, skip=False)
    values = np.zeros(part.states)
    for _ in range(_ROUNDS):
        values = gauss_seidel.sweep_in_order(part, discount, values, order, _FLOOR, _SWEEPS, meter.tick, precision)
        backup = bellman(values)
        if (np.abs(backup.values - values) <= 10 * precision * np.abs(values) + _TRUSTED).all():
            break
        order = np.argsort(-np.abs(values)).astype(INDEX)
    return values, backup.policy, max(-backup.low, 0.0)


@kernel
def _stranded(rows: Rows, policy: Array, flat: Bools) -> Bools:
    """The `flat` states where the policy moves on to more steps at the same reward, and could go elsewhere."""
    result = np.zeros(len(policy), np.bool_)
    for state in range(len(policy)):
        chosen = policy[state]
        if not flat[state] or rows.ends[chosen]:
            continue
        first, stop = rows.indptr[chosen], rows.indptr[chosen + 1]
        reward = rows.rewards[chosen]
        level = True
        for entry in range(first, stop):
            difference = abs(rows.rewards[policy[rows.successors[entry]]] - reward)
            level &= rows.probabilities[entry] == 0 or difference <= _SAME_REWARD * abs(reward)
        has_choice = False
        for row in range(rows.first[state], rows.first[state + 1]):
            if has_choice or rows.rewards[row] == -np.inf:
                continue
            other = rows.indptr[row]
            has_choice = rows.indptr[row + 1] - other != stop - first or rows.rewards[row] != reward
            for offset in range(0 if has_choice else stop - first):
                has_choice |= rows.successors[other + offset] != rows.successors[first + offset]
                has_choice |= rows.probabilities[other + offset] != rows.probabilities[first + offset]
        result[state] = level and has_choice
    return result
