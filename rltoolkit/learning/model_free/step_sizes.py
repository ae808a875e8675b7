"""How far an estimate moves toward each target."""

from typing import NamedTuple

from rltoolkit.core.compiled import with_methods

# In place of a fixed learning rate, this asks for the falling one.
FALLING = 0.0


@with_methods
class StepSize(NamedTuple):
    """`fixed`, or else scale / (scale + visits - 1): 1 at the first visit, and about scale / visits in the end.

    With a scale of 1 the estimate is the mean of its targets. A larger one forgets the early ones, which are stale.
    """

    fixed: float
    scale: float

    def after(self, visits: float) -> float:
        if self.fixed != FALLING:
            return self.fixed
        return self.scale / (self.scale + visits - 1)
