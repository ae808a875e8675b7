"""The agents by name: the `table` of them, `finding` one, and `choosing` one for an environment."""

from rltoolkit.agents.catalog.choosing import CONVERTERS, choose, fitting, refusal
from rltoolkit.agents.catalog.finding import find, is_algorithm, share_out
from rltoolkit.agents.catalog.kind import Kind
from rltoolkit.agents.catalog.table import KINDS

__all__ = ["CONVERTERS", "KINDS", "Kind", "choose", "find", "fitting", "is_algorithm", "refusal", "share_out"]
