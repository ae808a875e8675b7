"""Every built-in world. A new one is a file of its own, and a line here."""

from rltoolkit.envs import registry

GRID_WORLD = "rltoolkit/GridWorld-v0"
PENDULUM = "rltoolkit/InvertedPendulum-v0"

STOCK = {
    "gymnasium.envs.box2d": "worlds.stock.box2d:FACTS",
    "gymnasium.envs.classic_control": "worlds.stock.classic_control:FACTS",
    "gymnasium.envs.toy_text": "worlds.stock.toy_text:FACTS",
}


def register() -> None:
    registry.STOCK.update(STOCK)
    registry.register_id(GRID_WORLD, "worlds.grid.env:GridWorld")
    registry.register_id(PENDULUM, "worlds.pendulum.env:InvertedPendulum", max_episode_steps=500, threshold=475.0)
    registry.register_id(registry.MODEL, "envs.conversion:model_env")
