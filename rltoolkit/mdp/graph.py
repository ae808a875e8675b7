"""Questions about which states lead to which, whatever the numbers."""

from typing import NamedTuple

import numpy as np

from rltoolkit.core.arrays import Array, Bools, Floats, Ints
from rltoolkit.core.compiled import kernel, signed, unsigned
from rltoolkit.mdp.rows import INDEX, Rows, follow


class Predecessors(NamedTuple):
    """States `sources[indptr[s]:indptr[s + 1]]` lead to s. `likeliest[s]` is a main successor of s."""

    indptr: Array
    sources: Array
    likeliest: Array


def predecessors(rows: Rows, share: float = 0.0) -> Predecessors:
    """Reverse the available rows, keeping moves with at least `share` of their row's likeliest chance."""
    indptr = np.zeros(rows.states + 2, INDEX)
    likeliest = np.empty(rows.states, INDEX)
    return Predecessors(indptr, _reverse(rows, share, indptr, likeliest), likeliest)


def upstream_order(graph: Predecessors, seeds: Ints, ranks: Floats | None = None) -> Array:
    """All the states, breadth first against the flow.

    Seeds of one rank start together, once the search from those before them has run out. The search goes
    on from the loops in which the states still unreached end up.
    """
    ranks = np.zeros(len(seeds)) if ranks is None else ranks
    return _search(graph, seeds.astype(INDEX), ranks, True)


def reaching(rows: Rows, seeds: Bools) -> Array:
    """The states that have some chance of reaching a seed, nearest first."""
    start = np.flatnonzero(seeds).astype(INDEX)
    return _search(predecessors(rows), start, np.zeros(len(start)), False)


def reachable(rows: Rows, seeds: Bools) -> Bools:
    """The states that the seeds have some chance of leading to."""
    moves = rows.probabilities > 0
    indptr = np.append(0, np.cumsum(moves))[rows.indptr[rows.first]].astype(INDEX)
    forward = Predecessors(indptr, rows.successors[moves], np.empty(rows.states, INDEX))
    start = np.flatnonzero(seeds).astype(INDEX)
    return mask(_search(forward, start, np.zeros(len(start)), False), rows.states)


def mask(states: Array, count: int) -> Bools:
    result = np.zeros(count, np.bool_)
    result[states] = True
    return result


def restrict(rows: Rows, allowed: Bools) -> Rows:
    """The same model with only the allowed rows available."""
    return rows._replace(rewards=np.where(allowed, rows.rewards, -np.inf))


def may_enter(rows: Rows, states: Bools) -> Bools:
    """For each row, whether it has a chance of leading into `states`."""
    return np.asarray(rows.matrix() @ states.astype(float) > 0)


def can_end(rows: Rows) -> Array:
    """The states that have some chance of ending, nearest to an end first."""
    return reaching(rows, _owns(rows, rows.ends & (rows.rewards > -np.inf)))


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
        rows = restrict(rows, _drop_dead_ends(rows, safe))


def ending_policy(rows: Rows, order: Array) -> Array:
    """For each state of `order` (from `can_end`), the row likeliest to end or move to an earlier state."""
    return _toward_start(rows, order)


def made_to_end(rows: Rows, policy: Array, safe: Array) -> Array:
    """`policy`, with the choices of `safe` (which is sure to end) wherever it could never end itself."""
    ending = can_end(follow(rows, policy))
    return policy if len(ending) == rows.states else np.where(mask(ending, rows.states), policy, safe)


def end_components(rows: Rows, allowed: Bools) -> tuple[Ints, Bools]:
    """The largest sets of states that the allowed rows can keep visiting for ever.

    Returns a label for each state, shared only within a set, and the rows that stay inside their set.
    """
    from scipy import sparse
    from scipy.sparse.csgraph import connected_components

    inside = allowed & ~rows.ends & (rows.rewards > -np.inf)
    entry_rows = np.repeat(np.arange(len(inside), dtype=INDEX), np.diff(rows.indptr))
    real = (rows.probabilities > 0) & inside[entry_rows]
    entry_rows, targets = entry_rows[real], rows.successors[real]
    sources = rows.owners()[entry_rows]
    while True:
        inside = _drop_dead_ends(rows, inside)
        live = inside[entry_rows]
        entry_rows, sources, targets = entry_rows[live], sources[live], targets[live]
        edges = sparse.csr_array((np.ones(len(sources)), (sources, targets)), shape=(rows.states,) * 2)
        _, labels = connected_components(edges, connection="strong")
        leaving = entry_rows[labels[sources] != labels[targets]]
        if not len(leaving):
            return labels, inside
        inside[leaving] = False


def _drop_dead_ends(rows: Rows, allowed: Bools) -> Bools:
    """Drop the rows that may lead to a state with no way onward, until there are none."""
    columns = rows.matrix().tocsc()
    columns.eliminate_zeros()
    return _peel(columns.indptr.astype(INDEX), columns.indices.astype(INDEX), rows.owners(), allowed.copy())


@kernel
def _peel(indptr: Array, entering: Array, owners: Array, allowed: Bools) -> Bools:
    states = len(indptr) - 1
    left = np.zeros(states, np.int64)
    for row in range(len(allowed)):
        left[owners[row]] += allowed[row]
    dead, count = np.empty(states, np.uint32), 0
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
    return allowed


@kernel
def _owns(rows: Rows, marked: Bools) -> Bools:
    result = np.zeros(len(rows.first) - 1, np.bool_)
    for state in range(len(result)):
        for row in range(rows.first[state], rows.first[state + 1]):
            result[state] |= marked[row]
    return result


@kernel
def _reverse(rows: Rows, share: float, indptr: Array, likeliest: Array) -> Array:
    """Fills in `indptr` and `likeliest`, and returns the sources."""
    states = len(rows.first) - 1
    last_source = np.empty(states, np.uint32)
    ends = np.empty(states, np.uint32)
    targets, count = np.empty(len(rows.probabilities) + 1, np.uint32), 0
    for state in range(states):
        likeliest[state] = last_source[state] = state
    for state in range(unsigned(states)):
        last_source[state] = state  # So a state's own loop is dropped like a repeated edge.
        for row in range(rows.first[state], rows.first[state + 1]):
            if rows.rewards[row] == -np.inf:
                continue
            top, main = 0.0, state
            for entry in range(rows.indptr[row], rows.indptr[row + 1]):
                probability = rows.probabilities[entry] if rows.successors[entry] != state else 0.0
                main = rows.successors[entry] if probability > top else main
                top = max(top, probability)
            likeliest[state] = main
            least = max(share * top, 5e-324)
            for entry in range(rows.indptr[row], rows.indptr[row + 1]):
                target = rows.successors[entry]
                if rows.probabilities[entry] >= least and last_source[target] != state:
                    last_source[target], targets[count] = state, target
                    indptr[target + 2] += 1
                    count += 1
        ends[state] = count
    for state in range(states):
        indptr[state + 2] += indptr[state + 1]
    sources, edge = np.empty(count, np.uint32), 0
    for state in range(states):
        while edge < ends[state]:
            sources[indptr[targets[edge] + 1]] = state
            indptr[targets[edge] + 1] += 1
            edge += 1
    return sources


@kernel
def _search(graph: Predecessors, seeds: Array, ranks: Floats, complete: bool) -> Array:
    states = len(graph.likeliest)
    order, seen, walked = (np.empty(states + 1, np.uint32), np.zeros(states, np.bool_), np.zeros(states, np.bool_))
    head = tail = seed = unseen = 0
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
            root = unseen
            while not walked[root] and not seen[graph.likeliest[root]]:
                walked[root] = True
                root = signed(graph.likeliest[root])
            order[tail], seen[root] = root, True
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
    policy, passed = rows.first[:-1].copy(), np.zeros(len(rows.first) - 1, np.bool_)
    for state in order:
        best = 0.0
        for row in range(rows.first[state], rows.first[state + 1]):
            onward = mass = 0.0
            for entry in range(rows.indptr[row], rows.indptr[row + 1]):
                mass += rows.probabilities[entry]
                onward += rows.probabilities[entry] * passed[rows.successors[entry]]
            if rows.ends[row]:
                onward += max(1 - mass, 1e-300)
            if onward > best and rows.rewards[row] > -np.inf:
                best, policy[state] = onward, row
        passed[state] = True
    return policy
