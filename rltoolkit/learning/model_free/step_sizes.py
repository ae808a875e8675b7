"""How far an estimate moves toward each target."""

from typing import NamedTuple

from rltoolkit.core.compiled import with_methods

# In place of a fixed learning rate, this asks for the falling one.
FALLING = 0.0


@with_methods
class StepSize(NamedTuple):
    """`fixed`, or else the larger of two rates that fall.

    One is scale / (scale + visits - 1). With a scale of 1 the estimate is the mean of its targets, and a larger one
    forgets the early targets, which are stale. The other is a line from `floor` down to 0 over the run's `steps`,
    which lets a much-visited estimate follow a policy that is still changing.
    """

    fixed: float
    scale: float
    floor: float
    steps: int

    def rate(self, visits: float, time: int) -> float:
        if self.fixed != FALLING:
            return self.fixed
        return max(self.scale / (self.scale + visits - 1), self.floor * (1 - time / self.steps))
