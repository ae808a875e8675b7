"""A model as a directed graph, with an edge s -> s' wherever some available action has P(s' | s, a) > 0.

Reachability, whether an episode is sure to end, and end components depend on these edges alone, not on their weights.
"""

from typing import NamedTuple

import numpy as np

from rltoolkit.core.arrays import Array, Bools, Floats, Ints
from rltoolkit.core.compiled import inlined_subroutine, kernel, signed, unsigned
from rltoolkit.mdp.components import strong_components
from rltoolkit.mdp.rows import INDEX, Rows, follow

# The least float above 0: a probability of at least this is any that is not 0.
_SMALLEST_FLOAT = 5e-324
# A row that may end counts as at least this likely to, even if its other probabilities round to a sum of 1.
_LEAST_ENDING = 1e-300
# A model's shape is judged by a search that stops at this many states, or at one in so many. The share of them that are
# then on its frontier is under the first number in a band, and over the second in a random graph.
_PROBED_STATES = 2000
_PROBED_SHARE = 4
_BAND_FRONTIER = 0.025
_RANDOM_FRONTIER = 0.4


class Predecessors(NamedTuple):
    """States `sources[indptr[s]:indptr[s + 1]]` lead to s. `likeliest[s]` is a main successor of s."""

    indptr: Array
    sources: Array
    likeliest: Array


def predecessors(rows: Rows, share: float = 0.0) -> Predecessors:
    """Reverse the available rows, keeping moves with at least `share` of their row's largest probability."""
    indptr = np.zeros(rows.states + 2, INDEX)
    likeliest = np.empty(rows.states, INDEX)
    return Predecessors(indptr, _reverse(rows, share, indptr, likeliest), likeliest)


def upstream_order(graph: Predecessors, seeds: Ints, ranks: Floats | None = None) -> Array:
    """All the states, breadth first against the flow.

    Seeds of one rank start together, once the search from those before them has run out. The search goes
    on from the loops in which the states still unreached end up.
    """
    if ranks is None:
        ranks = np.zeros(len(seeds))
    return _breadth_first(graph, seeds.astype(INDEX), ranks, True)


def reaching(rows: Rows, seeds: Bools) -> Array:
    """The states that may reach a seed, nearest first."""
    start = np.flatnonzero(seeds).astype(INDEX)
    return _breadth_first(predecessors(rows), start, np.zeros(len(start)), False)


def reachable(rows: Rows, seeds: Bools) -> Bools:
    """The states that the seeds may lead to."""
    moves = rows.probabilities > 0
    indptr = np.append(0, np.cumsum(moves))[rows.indptr[rows.first]].astype(INDEX)
    forward = Predecessors(indptr, rows.successors[moves], np.empty(rows.states, INDEX))
    start = np.flatnonzero(seeds).astype(INDEX)
    return mask(_breadth_first(forward, start, np.zeros(len(start)), False), rows.states)


def mask(states: Array, count: int) -> Bools:
    result = np.zeros(count, np.bool_)
    result[states] = True
    return result


def restrict(rows: Rows, allowed: Bools) -> Rows:
    """The same model with only the allowed rows available."""
    return rows._replace(rewards=np.where(allowed, rows.rewards, -np.inf))


def may_enter(rows: Rows, states: Bools) -> Bools:
    """For each row, whether it may lead into `states`."""
    return np.asarray(rows.matrix() @ states.astype(float) > 0)


def can_end(rows: Rows) -> Array:
    """The states from which the episode may end, nearest to an end first."""
    return reaching(rows, _any_by_state(rows, rows.ends & (rows.rewards > -np.inf)))


def sure_to_end(rows: Rows) -> tuple[Rows, Array]:
    """The rows that risk no endless episode, and the states that keep one, nearest to an end first."""
    while True:
        order = can_end(rows)
        if len(order) == rows.states:
            return rows, order
        available = rows.rewards > -np.inf
        safe = available & ~may_enter(rows, ~mask(order, rows.states))
        if (safe == available).all():
            return rows, order
        _propagate_dead_ends(*_entering(rows, safe), rows.owners(), safe)
        rows = restrict(rows, safe)


def ending_policy(rows: Rows, order: Array) -> Array:
    """For each state of `order` (from `can_end`), the row likeliest to end or move to an earlier state."""
    return _toward_start(rows, order)


def made_to_end(rows: Rows, policy: Array, safe: Array) -> Array:
    """`policy`, with the choices of `safe` (which is sure to end) wherever it could never end itself."""
    ending = can_end(follow(rows, policy))
    if len(ending) == rows.states:
        return policy
    return np.where(mask(ending, rows.states), policy, safe)


def end_components(rows: Rows, allowed: Bools) -> tuple[Ints, Bools]:
    """The largest sets of states that the allowed rows can keep visiting for ever.

    Returns a label for each state, shared only within a set, and the rows that stay inside their set.
    """
    inside = allowed & ~rows.ends & (rows.rewards > -np.inf)
    # A row that stays put is always inside. Without those, a state that has no other is seen at once to be apart.
    staying = inside & stays(rows)
    inside &= ~staying
    entering = _entering(rows, inside)
    owners = rows.owners()
    # Split the states into strongly connected components, drop the rows that leave theirs, and repeat.
    while True:
        _propagate_dead_ends(*entering, owners, inside)
        kept = np.flatnonzero(inside).astype(INDEX)
        if not len(kept):
            return np.arange(rows.states), staying
        first = np.append(0, np.cumsum(np.bincount(owners[kept], minlength=rows.states))).astype(INDEX)
        labels = strong_components(follow(rows, kept)._replace(first=first)).labels()
        if not _drop_leaving(rows, kept, owners, labels, inside):
            return labels, inside | staying


def _entering(rows: Rows, allowed: Bools) -> tuple[Array, Array]:
    """The allowed rows `entering[indptr[s]:indptr[s + 1]]` may lead to s."""
    indptr = np.zeros(rows.states + 2, INDEX)
    entering = _list_entering(rows, allowed, indptr)
    return indptr[:-1], entering


@kernel
def stays(rows: Rows) -> Bools:
    """The rows that never leave their state."""
    result = np.empty(len(rows.rewards), np.bool_)
    for state in range(len(rows.first) - 1):
        for row in range(rows.first[state], rows.first[state + 1]):
            result[row] = never_leaves(rows, row, state)
    return result


@inlined_subroutine
def never_leaves(rows: Rows, row: int, state: int) -> bool:
    for entry in range(rows.indptr[row], rows.indptr[row + 1]):
        if rows.successors[entry] != state and rows.probabilities[entry] > 0:
            return False
    return not rows.ends[row]


@kernel
def _list_entering(rows: Rows, allowed: Bools, indptr: Array) -> Array:
    """A counting sort. `indptr[s + 1]` is where the rows into s begin, until filling them in moves it to their end."""
    for row in range(len(allowed)):
        if allowed[row]:
            for entry in range(rows.indptr[row], rows.indptr[row + 1]):
                indptr[rows.successors[entry] + 2] += rows.probabilities[entry] > 0
    for place in range(2, len(indptr)):
        indptr[place] += indptr[place - 1]
    entering = np.empty(indptr[-1], np.uint32)
    for row in range(len(allowed)):
        if allowed[row]:
            for entry in range(rows.indptr[row], rows.indptr[row + 1]):
                if rows.probabilities[entry] > 0:
                    entering[indptr[rows.successors[entry] + 1]] = row
                    indptr[rows.successors[entry] + 1] += 1
    return entering


@kernel
def _drop_leaving(rows: Rows, kept: Array, owners: Array, labels: Array, inside: Bools) -> bool:
    """Unmark the `kept` rows that may lead to a state with another label. Returns whether there were any."""
    dropped = False
    for row in kept:
        for entry in range(rows.indptr[row], rows.indptr[row + 1]):
            if rows.probabilities[entry] > 0 and labels[rows.successors[entry]] != labels[owners[row]]:
                inside[row] = False
                dropped = True
    return dropped


@kernel
def _propagate_dead_ends(indptr: Array, entering: Array, owners: Array, allowed: Bools) -> None:
    """Unmark the rows that may lead to a dead state, one with no allowed rows `left`, until there are none."""
    states = len(indptr) - 1
    left = np.zeros(states, np.int64)
    for row in range(len(allowed)):
        left[owners[row]] += allowed[row]
    dead = np.empty(states, np.uint32)  # A stack, of height `count`
    count = 0
    for state in range(states):
        if left[state] == 0:
            dead[count] = state
            count += 1
    while count:
        count -= 1
        state = dead[count]
        for entry in range(indptr[state], indptr[state + 1]):
            row = entering[entry]
            if allowed[row]:
                allowed[row] = False
                left[owners[row]] -= 1
                if left[owners[row]] == 0:
                    dead[count] = owners[row]
                    count += 1


def fans_out(rows: Rows) -> bool:
    """Whether the states within n steps of one multiply with n, as in a random graph, so that none is far off."""
    return _frontier_share(rows) > _RANDOM_FRONTIER


def is_wide_lattice(rows: Rows) -> bool:
    """Whether they grow as a power of n, in a model too large to be all edge."""
    return rows.states >= _PROBED_STATES * _PROBED_SHARE and _BAND_FRONTIER < _frontier_share(rows) <= _RANDOM_FRONTIER


@kernel
def _frontier_share(rows: Rows) -> float:
    """Of the states that a short search finds, those that it has yet to go on from."""
    states = len(rows.first) - 1
    most = min(_PROBED_STATES, states // _PROBED_SHARE)
    seen = np.zeros(states, np.bool_)
    queue = np.empty(most + 1, np.uint32)
    queue[0] = states // 2
    seen[states // 2] = True
    head = 0
    tail = 1
    while head < tail:
        state = queue[head]
        for entry in range(rows.indptr[rows.first[state]], rows.indptr[rows.first[state + 1]]):
            if tail > most:
                return (tail - head) / tail
            queue[tail] = rows.successors[entry]
            tail += not seen[rows.successors[entry]]
            seen[rows.successors[entry]] = True
        head += 1
    return 0.0


@kernel
def _any_by_state(rows: Rows, marked: Bools) -> Bools:
    result = np.zeros(len(rows.first) - 1, np.bool_)
    for state in range(len(result)):
        for row in range(rows.first[state], rows.first[state + 1]):
            result[state] |= marked[row]
    return result


@kernel
def _reverse(rows: Rows, share: float, indptr: Array, likeliest: Array) -> Array:
    """Fills in `indptr` and `likeliest`, and returns the sources. It lists the edges, then sorts them by counting."""
    states = len(rows.first) - 1
    targets = np.empty(len(rows.probabilities) + 1, np.uint32)  # Of the edges, in order of their sources
    ends = np.empty(states, np.uint32)  # Where each source's edges end in `targets`
    last_source = np.empty(states, np.uint32)  # Of the latest edge into each state
    count = 0
    for state in range(states):
        likeliest[state] = state
        last_source[state] = state
    for state in range(unsigned(states)):
        last_source[state] = state  # So a state's own loop is dropped like a repeated edge.
        for row in range(rows.first[state], rows.first[state + 1]):
            if rows.rewards[row] == -np.inf:
                continue
            top = 0.0
            main = state
            for entry in range(rows.indptr[row], rows.indptr[row + 1]):
                probability = rows.probabilities[entry] if rows.successors[entry] != state else 0.0
                main = rows.successors[entry] if probability > top else main
                top = max(top, probability)
            likeliest[state] = main
            least = max(share * top, _SMALLEST_FLOAT)
            for entry in range(rows.indptr[row], rows.indptr[row + 1]):
                target = rows.successors[entry]
                if rows.probabilities[entry] >= least and last_source[target] != state:
                    last_source[target] = state
                    targets[count] = target
                    indptr[target + 2] += 1
                    count += 1
        ends[state] = count
    # `indptr[s + 1]` is where the sources of s begin. Filling them in moves it to where they end.
    for state in range(states):
        indptr[state + 2] += indptr[state + 1]
    sources = np.empty(count, np.uint32)
    edge = 0
    for state in range(states):
        while edge < ends[state]:
            sources[indptr[targets[edge] + 1]] = state
            indptr[targets[edge] + 1] += 1
            edge += 1
    return sources


@kernel
def _breadth_first(graph: Predecessors, seeds: Array, ranks: Floats, complete: bool) -> Array:
    """The states in the order reached from the seeds. If `complete`, the search starts again until it has them all."""
    states = len(graph.likeliest)
    # `order[head:tail]` is the queue. A state is always written at the tail, which moves only if it is new: that is
    # quicker than a branch, and needs one spare place.
    order = np.empty(states + 1, np.uint32)
    head = 0
    tail = 0
    seen = np.zeros(states, np.bool_)
    walked = np.zeros(states, np.bool_)
    seed = 0
    unseen = 0
    while tail < states:
        if seed < len(seeds):
            rank = ranks[seed]
            while seed < len(seeds) and ranks[seed] == rank:
                order[tail] = seeds[seed]
                tail += not seen[seeds[seed]]
                seen[seeds[seed]] = True
                seed += 1
        elif complete:
            while seen[unseen]:
                unseen += 1
            root = unseen  # Walk downstream from it, into a loop or up to the states already seen.
            while not walked[root] and not seen[graph.likeliest[root]]:
                walked[root] = True
                root = signed(graph.likeliest[root])
            order[tail] = root
            seen[root] = True
            tail += 1
        else:
            break
        while head < tail:
            state = order[head]
            head += 1
            for edge in range(graph.indptr[state], graph.indptr[state + 1]):
                source = graph.sources[edge]
                order[tail] = source
                tail += not seen[source]
                seen[source] = True
    return order[:tail]


@kernel
def _toward_start(rows: Rows, order: Array) -> Array:
    policy = rows.first[:-1].copy()
    passed = np.zeros(len(policy), np.bool_)
    for state in order:
        best = 0.0
        for row in range(rows.first[state], rows.first[state + 1]):
            onward = 0.0
            mass = 0.0
            for entry in range(rows.indptr[row], rows.indptr[row + 1]):
                mass += rows.probabilities[entry]
                onward += rows.probabilities[entry] * passed[rows.successors[entry]]
            if rows.ends[row]:
                onward += max(1 - mass, _LEAST_ENDING)
            if onward > best and rows.rewards[row] > -np.inf:
                best = onward
                policy[state] = row
        passed[state] = True
    return policy
