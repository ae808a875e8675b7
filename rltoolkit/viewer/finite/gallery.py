"""Which diagram shows what, in which kind of world."""

from functools import cached_property

from rltoolkit.core.errors import InputError
from rltoolkit.drawing.diagrams.parts import Diagram
from rltoolkit.drawing.view import GivenAxes
from rltoolkit.envs.wrappers import Env
from rltoolkit.viewer.finite import graphs, rows
from rltoolkit.viewer.finite.atlas import Atlas
from rltoolkit.viewer.finite.planes import Planes
from rltoolkit.viewer.finite.slices import Crop, Slices
from rltoolkit.viewer.finite.tables import Tables


class Gallery:
    """A world's diagrams. Where it has slices, they are of those that are `shown`, cut to any `crop`."""

    def __init__(self, env: Env, axes: GivenAxes = None) -> None:
        self.atlas = Atlas(env, axes)
        self.shown: tuple[int, ...] = ()
        self.crop: Crop | None = None

    @cached_property
    def slices(self) -> Slices | None:
        if self.atlas.plane is None:
            return None
        return Slices(self.atlas)

    def choose(self, at: object) -> None:
        """As `Slices.chosen` does."""
        if self.slices is not None:
            self.shown = self.slices.chosen(at)
        elif at is not None:
            raise InputError("`at` chooses among slices, and all the states of this world fit in one figure.")

    def bare(self) -> Diagram:
        """The states alone."""
        if self.slices is not None:
            return self._planes(self.slices).bare()
        if self.atlas.form == "graph":
            return graphs.bare(self.atlas)
        return rows.bare(self.atlas)

    def values(self, tables: Tables) -> Diagram:
        if self.slices is not None:
            return self._planes(self.slices).values(tables)
        if self.atlas.form == "graph":
            return graphs.values(self.atlas, tables)
        return rows.values(self.atlas, tables)

    def policy(self, tables: Tables) -> Diagram:
        if self.slices is not None:
            return self._planes(self.slices).policy(tables)
        if self.atlas.form == "graph":
            return graphs.policy(self.atlas, tables)
        return rows.policy(self.atlas, tables)

    def q_values(self, tables: Tables) -> Diagram:
        if self.slices is not None and self._planes(self.slices).fits_q_values(tables):
            return self._planes(self.slices).q_values(tables)
        return rows.q_values(self.atlas, tables)

    def _planes(self, slices: Slices) -> Planes:
        return Planes(self.atlas, slices, self.shown or slices.usual(), self.crop or slices.whole)
