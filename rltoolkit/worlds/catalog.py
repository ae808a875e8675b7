"""Every built-in world. A new one is a file of its own, and a line in `WORLDS`.

Importing the package reads this file, so it only says where things are, and imports none of them.
"""

from typing import NamedTuple

from rltoolkit.envs import registry
from rltoolkit.envs.registry import World

GRID_WORLD = "rltoolkit/GridWorld-v0"
PENDULUM = "rltoolkit/InvertedPendulum-v0"
SWING_UP = "rltoolkit/SwingUp-v0"

WORLDS = {
    "gridworld": World("The lecture's 4x3 world, with a +1 and a -1", "worlds.grid.building:build"),
    "gridworld-4x4": World("Sutton and Barto's 4x4: walk to either corner", "worlds.grid.named:corners"),
    "gridworld-5x5": World("Sutton and Barto's 5x5, with two teleports", "worlds.grid.named:teleports"),
    "cliff": World("Cliff walking, 4x12", "worlds.grid.named:cliff"),
    "windy": World("The windy grid, 7x10", "worlds.grid.named:windy"),
    "four-rooms": World("Four rooms joined by doorways", "worlds.grid.named:four_rooms"),
    "dyna-maze": World("Sutton and Barto's maze for Dyna, 6x9", "worlds.grid.named:dyna_maze"),
    "maze": World("A maze of any size and seed", "worlds.grid.maze:maze"),
    "inverted-pendulum": World("A pole on a cart: CartPole-v1, with its physics as options", PENDULUM),
    "swing-up": World("The same cart, with the pole hanging: swing it up, and balance it", SWING_UP),
    "forest": World("When to cut a stand of trees", "worlds.problems:forest"),
    "gambler": World("Stake money on a coin", "worlds.problems:gambler"),
    "car-rental": World("Jack's car rental", "worlds.problems:car_rental"),
    "inventory": World("Order stock against Poisson demand", "worlds.problems:inventory"),
    "garnet": World("A random model of any size", "worlds.problems:garnet"),
    "random-walk": World("A walk with no choices, for prediction", "worlds.textbook.chains:random_walk"),
    "blackjack": World("Stick or hit, against a dealer", "worlds.textbook.blackjack:blackjack"),
    "racetrack": World("Drive round a bend, fast but not too fast", "worlds.textbook.racetrack:world"),
    "river-swim": World("A small reward nearby, and a large one upstream", "worlds.textbook.chains:river_swim"),
    "deep-sea": World("One path in 2**size leads to the treasure", "worlds.textbook.deep_sea:world"),
}
READERS = {
    ".toml": "worlds.grid.building:read_world",
    ".map": "worlds.grid.building:read_map",
    registry.ANY_TEXT: "worlds.grid.building:read_map",
}
COMPANIONS = {".toml": "worlds.grid.building:map_file"}
STOCK = {
    "gymnasium.envs.box2d": "worlds.stock.box2d:FACTS",
    "gymnasium.envs.classic_control": "worlds.stock.classic_control:FACTS",
    "gymnasium.envs.mujoco": "worlds.stock.mujoco:FACTS",
    "gymnasium.envs.toy_text": "worlds.stock.toy_text:FACTS",
}


class Scene(NamedTuple):
    """An agent that is trained in view, on at most `steps` steps."""

    env: str
    agent: str
    steps: int | None
    caption: str


# What `rltoolkit demo` shows by itself.
TOUR = (
    Scene("gridworld", "value-iteration", None, "Values spread from the exits, and the robot follows them"),
    Scene(
        "inverted-pendulum", "learned-linear", 100, "It falls a few times, learns a simulator from that, and balances"
    ),
    Scene("swing-up", "learned-model", 800, "Knowing nothing, it learns the physics, and plans a way up"),
)
# What it then suggests: commands, and what they show.
AFTER_THE_TOUR = (
    ("rltoolkit demo gridworld --paused", "Step through value iteration with N and B, and point at a cell to see why"),
    ("rltoolkit demo gridworld --agent q-learning --by-hand", "Teach a learner with the arrow keys"),
    ("rltoolkit demo cliff --agent q-learning --agent sarsa", "Compare two learners on the same episodes"),
    ("rltoolkit demo inverted-pendulum --agent fitted-value-iteration", "Watch a value function being fitted"),
    ("rltoolkit list", "See every world and agent"),
)


def register() -> None:
    registry.WORLDS.update(WORLDS)
    registry.READERS.update(READERS)
    registry.COMPANIONS.update(COMPANIONS)
    registry.STOCK.update(STOCK)
    registry.register_id(GRID_WORLD, "worlds.grid.env:GridWorld")
    # The limit and the threshold are CartPole-v1's.
    registry.register_id(PENDULUM, "worlds.pendulum.env:InvertedPendulum", max_episode_steps=500, threshold=475.0)
    registry.register_id(SWING_UP, "worlds.pendulum.swing_up:SwingUp", max_episode_steps=200, threshold=175.0)
    registry.register_id(registry.MODEL, "envs.conversion:model_env")
