"""Blackjack from an endless deck (Sutton and Barto, example 5.1), under the rules of Gymnasium's Blackjack-v1."""

import itertools
from collections import defaultdict
from collections.abc import Hashable
from functools import cache
from typing import NamedTuple, TypeAlias

from rltoolkit.core import checks
from rltoolkit.mdp.model import MDP
from rltoolkit.mdp.titles import Titles

ACTIONS = ("stick", "hit")
TITLES = Titles(
    ("Player's total", "Dealer's card", "Usable ace"),
    level_names={"Dealer's card": ("", "A"), "Usable ace": ("no", "yes")},
)

_ACE = 1
# Each card's probability. Jacks, queens and kings count as 10.
_DECK = dict.fromkeys(range(_ACE, 10), 1 / 13) | {10: 4 / 13}
_BEST_TOTAL = 21
# What an ace adds by counting as 11.
_ACE_BONUS = 10
# It stands for the total of a hand that makes 21 with its first two cards.
_NATURAL = "natural"

# (the player's total, the dealer's card, 1 if the player has a usable ace)
State: TypeAlias = tuple[int | str, int, int]


class Hand(NamedTuple):
    """A usable ace is one that counts as 11."""

    total: int = 0
    usable_ace: bool = False

    def plus(self, card: int) -> "Hand":
        least = self.total - _ACE_BONUS * self.usable_ace + card
        usable_ace = (self.usable_ace or card == _ACE) and least + _ACE_BONUS <= _BEST_TOTAL
        return Hand(least + _ACE_BONUS * usable_ace, usable_ace)


def blackjack(natural_reward: float = 1, dealer_sticks: int = 17, discount: float = 1.0) -> MDP:
    """Stick or hit, to come nearer to 21 than the dealer without passing it. A win pays 1, a draw 0 and a loss -1.

    States are labelled as Gymnasium's observations are: (total, dealer's card, usable ace). Two cards that make 21
    have the total "natural", and pay `natural_reward` unless the dealer's do too. The dealer hits on any total
    below `dealer_sticks`.
    """
    natural_reward = checks.number("natural_reward", natural_reward)
    dealer_sticks = checks.whole("dealer_sticks", dealer_sticks)
    checks.number("dealer_sticks", dealer_sticks, 1, _BEST_TOTAL)

    def step(state: State, action: str) -> list[tuple[float, State, float, bool]]:
        total, shown, usable_ace = state
        hand = Hand(total if isinstance(total, int) else _BEST_TOTAL, bool(usable_ace))
        if action == "hit":
            return [(probability, *_hit(state, hand.plus(card))) for card, probability in _DECK.items()]
        dealer = Hand().plus(shown)
        if total == _NATURAL:
            draw = sum(probability for card, probability in _DECK.items() if dealer.plus(card).total == _BEST_TOTAL)
            return [(draw, state, 0.0, True), (1 - draw, state, natural_reward, True)]
        finals = _after_hitting(dealer, dealer_sticks).items()
        return [(probability, state, _showdown(hand.total, final), True) for final, probability in finals]

    return MDP.from_function(step, start=_deals(), actions=ACTIONS, discount=discount).replace(titles=TITLES)


def _deals() -> dict[Hashable, float]:
    """The probability of each first state."""
    deals: defaultdict[Hashable, float] = defaultdict(float)
    for first, second, shown in itertools.product(_DECK, repeat=3):
        hand = Hand().plus(first).plus(second)
        total = _NATURAL if hand.total == _BEST_TOTAL else hand.total
        deals[total, shown, int(hand.usable_ace)] += _DECK[first] * _DECK[second] * _DECK[shown]
    return deals


def _hit(state: State, hand: Hand) -> tuple[State, float, bool]:
    """The next state, the reward and whether the game ends, if a hit leaves the player with this hand."""
    if hand.total > _BEST_TOTAL:
        return state, -1.0, True
    _, shown, _ = state
    return (hand.total, shown, int(hand.usable_ace)), 0.0, False


@cache
def _after_hitting(dealer: Hand, sticks: int) -> dict[int, float]:
    """The probability of each final total, if the dealer takes a card now, and more until reaching `sticks`."""
    finals: defaultdict[int, float] = defaultdict(float)
    for card, probability in _DECK.items():
        hand = dealer.plus(card)
        rest = {hand.total: 1.0} if hand.total >= sticks else _after_hitting(hand, sticks)
        for total, share in rest.items():
            finals[total] += probability * share
    return finals


def _showdown(player: int, dealer: int) -> float:
    if dealer > _BEST_TOTAL or player > dealer:
        return 1.0
    return -float(player < dealer)
