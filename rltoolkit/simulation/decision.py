"""What lay behind an action, for those who watch."""

from typing import NamedTuple

from rltoolkit.core.arrays import Memory
from rltoolkit.simulation.simulator import Simulator


class Decision(NamedTuple):
    """An agent as it was when it acted.

    Attributes:
        model: The simulator that it had learned by then, which had therefore not seen what came next.
        agent: None if the action was left to chance or to a person.
        memory: What its `predict` returned with the action, which holds any plan.
    """

    model: Simulator | None
    agent: object = None
    memory: Memory = None
