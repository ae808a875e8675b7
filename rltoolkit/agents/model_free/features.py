"""The features of a linear learner: one for each state of a finite world, and tiles in a continuous one."""

import math
from dataclasses import dataclass, field

import numpy as np
from gymnasium import spaces

from rltoolkit.agents.model_free.running import longest_episode
from rltoolkit.agents.tabular.tables import Bins, Table, observed_range, table_for
from rltoolkit.agents.trained.tiled import TileAgent
from rltoolkit.approximation.tile_coding import TileCoder, TileFunction
from rltoolkit.core import checks
from rltoolkit.core.arrays import Action, Array, Floats, Observation
from rltoolkit.core.errors import DivergenceError
from rltoolkit.envs.playing.episodes import Info
from rltoolkit.envs.playing.live import LiveEnv
from rltoolkit.envs.spaces import finite
from rltoolkit.envs.spaces.masks import KEY, SeenMasks, joint
from rltoolkit.learning.model_free.linear import Linear
from rltoolkit.learning.model_free.step_sizes import StepSize
from rltoolkit.planning import discretization
from rltoolkit.planning.lookahead import Greedy

# By default a tiling has about this many tiles over the range of the observations, and so many on an axis.
_TILES = 256
_FEWEST_BINS = 2
_MOST_BINS = 8
# By default there are at least this many tilings for each axis, as a power of 2 (Sutton and Barto, 9.5.4).
_TILINGS_PER_AXIS = 4
_FEWEST_TILINGS = 16
_MOST_TILINGS = 32
# Tiles are hashed into this many features for each one in range, so that few share one, up to a limit on memory.
_FEATURES_PER_TILE = 16
_MOST_FEATURES = 2**18
# A learner's own arrays, and the copy in a report.
_BYTES_PER_WEIGHT = 56


@dataclass(eq=False)
class Tiling:
    """Continuous observations, for the loop that takes a state's number.

    Each observation gets the next of a ring of rows, which is longer than any episode. `active` has its tiles.
    """

    env: LiveEnv
    coder: TileCoder
    actions: Array
    active: Array = field(init=False)
    masks: SeenMasks = field(init=False)
    moves: list[Action] = field(init=False)
    _latest: int = 0

    def __post_init__(self) -> None:
        ring = longest_episode(self.env) + 1
        self.active = np.zeros((ring, self.coder.tilings), np.uint32)
        self.masks = SeenMasks((ring, len(self.actions)), None)
        self.moves = [finite.as_action(self.env.action_space, action) for action in self.actions]

    @property
    def shape(self) -> tuple[int, int]:
        """That of the weights."""
        return self.coder.size, len(self.actions)

    def row(self, observation: Observation, info: Info) -> int:
        row = self._latest = (self._latest + 1) % len(self.active)
        self.active[row] = self.coder(np.asarray(observation).reshape(1, -1))[0]
        if KEY in info:
            self.masks.see(row, joint(info, self.env.action_space))
        elif self.masks.restricting is not None:  # The row still has the mask of another observation.
            self.masks.see(row, {KEY: np.ones(len(self.actions), np.bool_)})
        return row

    def agent(self, ranks: Floats, values: Floats | None = None) -> TileAgent:
        """It takes the action that the weights `ranks` put first. Those are Q's, unless V has weights of its own."""
        policy = Greedy(TileFunction(self.coder, ranks.copy()), self.actions)
        value = policy.value
        if values is not None:
            value = TileFunction(self.coder, values.copy()).first
        sides = " x ".join(f"{side:.3g}" for side in self.coder.width)
        method = f"{self.coder.tilings} tilings, with tiles of {sides}"
        return TileAgent(self.env.observation_space, self.env.action_space, policy, value, method=method)


def rows_for(env: LiveEnv, seed: int, tilings: int | None, bins: Bins, action_levels: int) -> Table | Tiling:
    """`bins` tiles of each tiling span the range of the observations on an axis."""
    space = env.observation_space
    wants_tiles = isinstance(space, spaces.Box) and (tilings is not None or bins is not None)
    if finite.is_countable(space) and not wants_tiles:
        return table_for(env, seed, action_levels=action_levels)
    dimension = spaces.flatdim(space)
    if tilings is None:
        tilings = int(np.clip(2 ** math.ceil(math.log2(_TILINGS_PER_AXIS * dimension)), _FEWEST_TILINGS, _MOST_TILINGS))
    tilings = checks.whole("tilings", tilings)
    if bins is None:
        bins = int(np.clip(round(_TILES ** (1 / dimension)), _FEWEST_BINS, _MOST_BINS))
    counts = discretization.axis_counts(bins, dimension, 1)
    size = min(_FEATURES_PER_TILE * tilings * math.prod(count + 1 for count in counts), _MOST_FEATURES)
    actions = finite.listed_actions(env.action_space, action_levels)
    checks.memory(_BYTES_PER_WEIGHT * size * len(actions), f"Tiling {len(actions):,} actions", "Use fewer levels.")
    low, high, _ = observed_range(env, seed)
    width = np.where(high > low, high - low, 1.0) / counts
    return Tiling(env, TileCoder(low, width, tilings, size), actions)


def linear(rows: Table | Tiling, outputs: int, step_size: StepSize, initial_value: float = 0.0) -> Linear:
    """A function whose `outputs` start at `initial_value` in every state."""
    features, _ = rows.shape
    active = rows.active if isinstance(rows, Tiling) else np.arange(features, dtype=np.uint32).reshape(-1, 1)
    weights = np.full((features, outputs), checks.number("initial_value", initial_value) / active.shape[1])
    return Linear(active, weights, np.zeros(weights.shape), step_size)


def refuse_divergence(function: Linear) -> None:
    if not np.isfinite(function.weights).all():
        raise DivergenceError("The values have grown without bound. Lower learning_rate, or use replacing traces.")
