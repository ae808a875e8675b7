"""Classic problems as ready models."""

import numpy as np

from rltoolkit.core import checks
from rltoolkit.core.arrays import Array, Floats
from rltoolkit.mdp.model import MDP
from rltoolkit.mdp.outcomes import Outcomes
from rltoolkit.mdp.rows import INDEX
from rltoolkit.mdp.validation import Entries, check_size


def forest(
    states: int = 3, fire: float = 0.1, wait_reward: float = 4, cut_reward: float = 2, discount: float = 0.9
) -> MDP:
    """When to cut a stand of trees. The state is its age.

    Waiting ages it, unless it burns; cutting resets it. The oldest stand pays `wait_reward` or `cut_reward`,
    and cutting any other but the youngest pays 1.
    """
    states, fire = checks.whole("states", states, 2), checks.number("fire", fire, 0, 1)
    _check_room(states * 4)
    successors = np.zeros((states, 2, 2), int)
    successors[:, 0, 0] = np.minimum(np.arange(states) + 1, states - 1)
    rewards = np.zeros((states, 2))
    rewards[1:, 1] = 1
    rewards[-1] = checks.number("wait_reward", wait_reward), checks.number("cut_reward", cut_reward)
    entries = _entries(successors, np.array([[1 - fire, fire], [1, 0]]))
    return MDP(entries, rewards, discount, start=0, action_labels=("wait", "cut"))


def gambler(goal: int = 100, heads: float = 0.4, discount: float = 1.0) -> MDP:
    """Stake money on a coin until it reaches `goal`, which pays 1, or 0 (Sutton and Barto, example 4.3).

    The state is the capital. Action i stakes i + 1, and is labelled with the stake.
    """
    goal, heads = checks.whole("goal", goal, 2), checks.number("heads", heads, 0, 1)
    _check_room(goal * goal)
    capital, stake = np.arange(goal + 1)[:, None], np.arange(1, goal // 2 + 1)
    available = stake <= np.minimum(capital, goal - capital)
    successors = np.clip(np.stack([capital + stake, capital - stake], axis=2), 0, goal)
    won = np.broadcast_to([1.0, 0.0], successors.shape) * (successors == goal) * available[..., None]
    entries = _entries(successors, np.array([heads, 1 - heads]))
    outcomes = Outcomes(
        entries.indptr, entries.probabilities, entries.successors, won.ravel(), np.zeros(won.size, bool)
    )
    return MDP.from_outcomes(
        outcomes, len(stake), discount, terminal=[0, goal], available=available, action_labels=stake, start=goal // 2
    )


def car_rental(
    capacity: int = 20,
    max_move: int = 5,
    requests: tuple[float, float] = (3, 4),
    returns: tuple[float, float] = (3, 2),
    rent: float = 10,
    move_cost: float = 2,
    discount: float = 0.9,
) -> MDP:
    """Jack's car rental (Sutton and Barto, example 4.2), with its Poisson tails kept whole.

    States are labelled (cars at the first lot, cars at the second), and actions with the cars moved overnight
    from the first to the second.
    """
    capacity, max_move = checks.whole("capacity", capacity), checks.whole("max_move", max_move, 0)
    _check_room((capacity + 1) ** 4 * (2 * max_move + 1))
    (first_day, first_rented), (second_day, second_rented) = (
        _one_lot(capacity, asked, returned) for asked, returned in zip(requests, returns, strict=True)
    )
    first, second = np.divmod(np.arange((capacity + 1) ** 2)[:, None], capacity + 1)
    moves = np.arange(-max_move, max_move + 1)
    left, right = np.clip(first - moves, 0, capacity), np.clip(second + moves, 0, capacity)
    transitions = first_day[left][..., :, None] * second_day[right][..., None, :]
    return MDP(
        transitions.reshape(len(first), len(moves), len(first)),
        rent * (first_rented[left] + second_rented[right]) - move_cost * np.abs(moves),
        discount,
        available=(moves <= first) & (-moves <= second),
        state_labels=zip(first.ravel().tolist(), second.ravel().tolist(), strict=True),
        action_labels=moves,
    )


def inventory(
    capacity: int = 20,
    demand: float = 4,
    price: float = 5,
    unit_cost: float = 2,
    order_cost: float = 4,
    holding_cost: float = 0.1,
    discount: float = 0.99,
) -> MDP:
    """Order stock each morning against Poisson demand. The state is the stock, and the action the order.

    Orders arrive at once, holding is paid on the stock after delivery, and unmet demand is lost.
    """
    capacity = checks.whole("capacity", capacity)
    _check_room((capacity + 1) ** 3)
    units = np.arange(capacity + 1)
    left = _after_demand(capacity, demand)
    stock = np.minimum(units[:, None] + units, capacity)
    rewards = (
        price * (units - left @ units)[stock] - unit_cost * units - order_cost * (units > 0) - holding_cost * stock
    )
    return MDP(left[stock], rewards, discount, available=units[:, None] + units <= capacity, start=0)


def garnet(states: int = 100, actions: int = 4, branching: int = 3, seed: int = 0, discount: float = 0.99) -> MDP:
    """A random model: each action has `branching` different successors, and a reward from 0 to 1."""
    states, actions = checks.whole("states", states), checks.whole("actions", actions)
    branching = int(checks.number("branching", checks.whole("branching", branching), 1, states))
    _check_room(states * actions * branching)
    rng = np.random.default_rng(checks.whole("seed", seed, 0))
    # Sorted draws, each pushed up by its rank, are all different.
    successors = rng.integers(states - branching + 1, size=(states, actions, branching), dtype=INDEX)
    successors.sort()
    successors += np.arange(branching, dtype=INDEX)
    probabilities = rng.dirichlet(np.ones(branching), (states, actions))
    return MDP(_entries(successors, probabilities), rng.random((states, actions)), discount)


def _check_room(entries: int) -> None:
    check_size(entries)
    checks.memory(24.0 * entries, f"A model of {entries:,} entries", "Make it smaller.")


def _entries(successors: Array, probabilities: Floats) -> Entries:
    """Entries from (S, A, K) successors and their chances."""
    indptr = np.arange(0, successors.size + 1, successors.shape[2], dtype=INDEX)
    if probabilities.shape != successors.shape:
        probabilities = np.broadcast_to(probabilities, successors.shape).astype(float, order="C")
    return Entries(indptr, successors.astype(INDEX, copy=False).ravel(), probabilities.ravel(), len(successors), True)


def _after_demand(capacity: int, mean: float) -> Floats:
    """[n, m]: the chance that Poisson demand leaves m of n units."""
    from scipy.stats import poisson

    units, mean = np.arange(capacity + 1), checks.number("A Poisson mean", mean, 0)
    probabilities = poisson.pmf(units[:, None] - units, mean)
    probabilities[:, 0] = poisson.sf(units - 1, mean)
    return np.asarray(probabilities)


def _one_lot(capacity: int, requests: float, returns: float) -> tuple[Floats, Floats]:
    """[n, m]: the chance that a day turns n cars into m; and [n]: the cars rented, on average."""
    cars, rented = np.arange(capacity + 1), _after_demand(capacity, requests)
    # Returns use up empty places just as requests use up cars.
    return rented @ _after_demand(capacity, returns)[::-1, ::-1], cars - rented @ cars
