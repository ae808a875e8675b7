"""What a card says, apart from how it is drawn."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from rltoolkit.drawing import lettering

# Numbers have the first many digits, or up to the second if that is what tells the best action from the next.
_FEWEST_DIGITS = 3
_MOST_DIGITS = 7

# The state; an action, or one of the best; some arithmetic; a small remark under it; and sentences, which may wrap.
Kind = Literal["title", "action", "best", "sum", "aside", "note", "verdict"]


class Line(NamedTuple):
    """Words at the left and at the right. The lines of one action have its number."""

    kind: Kind
    left: str
    right: str = ""
    action: int | None = None


@dataclass(frozen=True)
class Sheet:
    """Attributes:
    successors: For each action that is shown: the states that it leads to, with words for each.
    chosen: The action whose successors are lit at first.
    """

    lines: Sequence[Line]
    successors: Mapping[int, Mapping[int, str]] = field(default_factory=dict)
    chosen: int | None = None


@dataclass(frozen=True)
class Digits:
    """Writes numbers. They are multiplied by `sign`, which turns a learner's rewards back into its world's costs."""

    count: int = _FEWEST_DIGITS
    sign: float = 1.0

    def __call__(self, value: float) -> str:
        whole = len(f"{abs(value):.0f}") if math.isfinite(value) else 0
        return lettering.number(self.sign * value, min(max(self.count, whole), _MOST_DIGITS))

    def factor(self, value: float) -> str:
        """For after an operator."""
        return f"({self(value)})" if self.sign * value < 0 else self(value)

    def taken_away(self, value: float) -> str:
        """With the operator that subtracts it."""
        return f"+ {self(-value)}" if self.sign * value < 0 else f"− {self(value)}"


def telling_apart(best: float, others: Iterable[float], sign: float = 1.0) -> Digits:
    """Enough digits for none of the `others` to read as the best does."""
    rivals = list(others)
    for count in range(_FEWEST_DIGITS, _MOST_DIGITS):
        digits = Digits(count, sign)
        if digits(best) not in map(digits, rivals):
            return digits
    return Digits(_MOST_DIGITS, sign)


def share(probability: float) -> str:
    return lettering.number(probability, _FEWEST_DIGITS)


def counted(count: float, noun: str) -> str:
    return f"{count:,.0f} {noun}" if count == 1 else f"{count:,.0f} {noun}s"
