"""Classic problems as ready models."""

import numpy as np

from rltoolkit.core import checks
from rltoolkit.core.arrays import Array, Floats
from rltoolkit.mdp.model import MDP
from rltoolkit.mdp.outcomes import Outcomes
from rltoolkit.mdp.rows import INDEX
from rltoolkit.mdp.titles import Titles
from rltoolkit.mdp.validation import BYTES_PER_ENTRY, Entries, check_size
from rltoolkit.worlds.grid import named
from rltoolkit.worlds.textbook.blackjack import blackjack as blackjack
from rltoolkit.worlds.textbook.chains import random_walk as random_walk
from rltoolkit.worlds.textbook.chains import river_swim as river_swim
from rltoolkit.worlds.textbook.deep_sea import deep_sea as deep_sea
from rltoolkit.worlds.textbook.racetrack import racetrack as racetrack

# The forest's actions.
_WAIT = 0
_CUT = 1

_FOREST = Titles("Age of the stand (years)")
_GAMBLER = Titles("Capital ($)", action="Stake ($)")
_CAR_RENTAL = Titles(("Cars at the first lot", "Cars at the second lot"), "Cars moved to the second lot", "Value ($)")
_INVENTORY = Titles("Stock (items)", action="Order (items)", value="Value ($)")


def forest(
    states: int = 3, fire: float = 0.1, wait_reward: float = 4, cut_reward: float = 2, discount: float = 0.9
) -> MDP:
    """When to cut a stand of trees. The state is its age.

    Waiting ages it, unless it burns; cutting resets it. The oldest stand pays `wait_reward` or `cut_reward`,
    and cutting any other but the youngest pays 1.
    """
    states = checks.whole("states", states, 2)
    fire = checks.number("fire", fire, 0, 1)
    _check_room(states * 4)
    successors = np.zeros((states, 2, 2), int)  # Every outcome but growing leads to age 0.
    successors[:, _WAIT, 0] = np.minimum(np.arange(states) + 1, states - 1)
    rewards = np.zeros((states, 2))
    rewards[1:, _CUT] = 1
    rewards[-1, _WAIT] = checks.number("wait_reward", wait_reward)
    rewards[-1, _CUT] = checks.number("cut_reward", cut_reward)
    entries = _entries(successors, np.array([[1 - fire, fire], [1, 0]]))
    return MDP(entries, rewards, discount, start=0, action_labels=("wait", "cut")).replace(titles=_FOREST)


def gambler(goal: int = 100, heads: float = 0.4, discount: float = 1.0) -> MDP:
    """Stake money on a coin until it reaches `goal`, which pays 1, or 0 (Sutton and Barto, example 4.3).

    The state is the capital. Action i stakes i + 1, and is labelled with the stake.
    """
    goal = checks.whole("goal", goal, 2)
    heads = checks.number("heads", heads, 0, 1)
    _check_room(goal * goal)
    capital = np.arange(goal + 1)[:, None]
    stake = np.arange(1, goal // 2 + 1)
    available = stake <= np.minimum(capital, goal - capital)
    successors = np.clip(np.stack([capital + stake, capital - stake], axis=2), 0, goal)
    rewards = np.zeros(successors.shape)
    rewards[..., 0] = available & (capital + stake == goal)
    entries = _entries(successors, np.array([heads, 1 - heads]))
    terminated = np.zeros(rewards.size, np.bool_)  # The terminal states see to that.
    outcomes = Outcomes(entries.indptr, entries.probabilities, entries.successors, rewards.ravel(), terminated)
    mdp = MDP.from_outcomes(
        outcomes, len(stake), discount, terminal=[0, goal], available=available, action_labels=stake, start=goal // 2
    )
    return mdp.replace(titles=_GAMBLER)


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
    capacity = checks.whole("capacity", capacity)
    max_move = checks.whole("max_move", max_move, 0)
    _check_room((capacity + 1) ** 4 * (2 * max_move + 1))
    lots = [_one_lot(capacity, asked, returned) for asked, returned in zip(requests, returns, strict=True)]
    (first_day, first_rented), (second_day, second_rented) = lots
    states = (capacity + 1) ** 2
    first, second = np.divmod(np.arange(states)[:, None], capacity + 1)
    moves = np.arange(-max_move, max_move + 1)
    first_morning = np.clip(first - moves, 0, capacity)
    second_morning = np.clip(second + moves, 0, capacity)
    # The lots are independent, so the probability of a pair is a product.
    transitions = first_day[first_morning][..., :, None] * second_day[second_morning][..., None, :]
    rented = first_rented[first_morning] + second_rented[second_morning]
    mdp = MDP(
        transitions.reshape(states, len(moves), states),
        rent * rented - move_cost * np.abs(moves),
        discount,
        available=(moves <= first) & (-moves <= second),
        state_labels=zip(first.ravel().tolist(), second.ravel().tolist(), strict=True),
        action_labels=moves,
    )
    return mdp.replace(titles=_CAR_RENTAL)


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
    sold = (units - left @ units)[stock]
    rewards = price * sold - unit_cost * units - order_cost * (units > 0) - holding_cost * stock
    mdp = MDP(left[stock], rewards, discount, available=units[:, None] + units <= capacity, start=0)
    return mdp.replace(titles=_INVENTORY)


def garnet(states: int = 100, actions: int = 4, branching: int = 3, seed: int = 0, discount: float = 0.99) -> MDP:
    """A random model: each action has `branching` different successors, and a reward from 0 to 1."""
    states = checks.whole("states", states)
    actions = checks.whole("actions", actions)
    branching = checks.whole("branching", branching)
    checks.number("branching", branching, 1, states)
    _check_room(states * actions * branching)
    rng = np.random.default_rng(checks.whole("seed", seed, 0))
    # Sorted draws, each pushed up by its rank, are all different.
    successors = rng.integers(states - branching + 1, size=(states, actions, branching), dtype=INDEX)
    successors.sort()
    successors += np.arange(branching, dtype=INDEX)
    probabilities = rng.dirichlet(np.ones(branching), (states, actions))
    return MDP(_entries(successors, probabilities), rng.random((states, actions)), discount)


def dyna_maze(discount: float = 0.95) -> MDP:
    """The model of the grid world `dyna-maze` (Sutton and Barto, example 8.1)."""
    return named.dyna_maze(discount=discount).mdp


def _check_room(entries: int) -> None:
    check_size(entries)
    checks.memory(BYTES_PER_ENTRY * entries, f"A model of {entries:,} entries", "Make it smaller.")


def _entries(successors: Array, probabilities: Floats) -> Entries:
    """Entries from (S, A, K) successors and their probabilities."""
    indptr = np.arange(0, successors.size + 1, successors.shape[2], dtype=INDEX)
    if probabilities.shape != successors.shape:
        probabilities = np.broadcast_to(probabilities, successors.shape).astype(float, order="C")
    flat_successors = successors.astype(INDEX, copy=False).ravel()
    return Entries(indptr, flat_successors, probabilities.ravel(), len(successors), owned=True)


def _after_demand(capacity: int, mean: float) -> Floats:
    """[n, m]: the probability that Poisson demand leaves m of n units."""
    from scipy.stats import poisson

    units = np.arange(capacity + 1)
    mean = checks.number("A Poisson mean", mean, 0)
    probabilities = poisson.pmf(units[:, None] - units, mean)
    probabilities[:, 0] = poisson.sf(units - 1, mean)
    return np.asarray(probabilities)


def _one_lot(capacity: int, requests: float, returns: float) -> tuple[Floats, Floats]:
    """[n, m]: the probability that a day turns n cars into m; and [n]: the cars rented, on average."""
    cars = np.arange(capacity + 1)
    after_requests = _after_demand(capacity, requests)
    # Returns use up empty places just as requests use up cars.
    after_returns = _after_demand(capacity, returns)[::-1, ::-1]
    return after_requests @ after_returns, cars - after_requests @ cars
