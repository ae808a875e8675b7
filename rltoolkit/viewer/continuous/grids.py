"""A table of values over a grid, as a chart with a block for each finite state."""

from dataclasses import replace

import numpy as np

from rltoolkit.core.arrays import Floats
from rltoolkit.drawing.diagrams.field import Chart, Field, middles_of
from rltoolkit.planning.discretization import Interpolated, Lattice
from rltoolkit.simulation.simulator import wrapped
from rltoolkit.viewer.continuous import surveys
from rltoolkit.viewer.continuous.asking import Meaning
from rltoolkit.viewer.continuous.coordinates import Coordinates
from rltoolkit.viewer.continuous.plane import Plane


def box_of(lattice: Lattice) -> Floats:
    """(2, d): its lowest and highest marks."""
    return np.array([marks[[0, -1]] for marks in lattice.marks]).T


def grid_chart(grid: Interpolated, title: str, plane: Plane, coordinates: Coordinates, meaning: Meaning) -> Chart:
    """Of the layer of finite states that lies nearest to the plane."""
    lattice = grid.lattice
    [at] = wrapped(np.array([plane.at]), lattice.angles, box_of(lattice).mean(axis=0))
    edges = [_edges(lattice, axis) for axis in range(len(at))]
    layer = list(plane.at)
    places: list[object] = [0] * len(at)
    for axis in plane.others:
        block = int(np.searchsorted(edges[axis][1:-1], at[axis], "right"))
        places[axis] = block % lattice.shape[axis]
        layer[axis] = _middles(lattice, axis)[block]
    # On a ring, the last block is the first again.
    blocks = np.meshgrid(*(np.arange(len(edges[axis]) - 1) % lattice.shape[axis] for axis in plane.axes))
    for axis, numbers in zip(plane.axes, blocks, strict=True):
        places[axis] = numbers
    values = grid.table[np.ravel_multi_index(places, lattice.shape)]  # type: ignore[arg-type]
    held = replace(plane, at=tuple(layer)).held_words(coordinates)
    field = Field(tuple(edges[axis] for axis in plane.axes), values, is_ruled=True)
    notes = (_in_words(lattice), held, surveys.grey_note(field))
    return replace(
        surveys.chart_on(plane, coordinates, title, surveys.value_scale(meaning, values), *notes), field=field
    )


def _edges(lattice: Lattice, axis: int) -> Floats:
    """A grid point's block holds the states that are nearest to it."""
    marks = lattice.marks[axis]
    if not lattice.interpolate:
        return marks
    return np.concatenate([marks[:1], middles_of(marks), marks[-1:]])


def _middles(lattice: Lattice, axis: int) -> Floats:
    """Less any rounding error about 0."""
    marks = lattice.marks[axis]
    middles = marks if lattice.interpolate else middles_of(marks)
    return np.where(np.isclose(middles / np.ptp(marks), 0), 0.0, middles)


def _in_words(lattice: Lattice) -> str:
    kind = "grid points" if lattice.interpolate else "cells"
    if len(lattice.shape) == 1:
        return f"{lattice.size:,} {kind}."
    return f"{' × '.join(map(str, lattice.shape))} {kind}: {lattice.size:,} states."
