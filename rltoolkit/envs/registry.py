"""The Gymnasium ids. Nothing behind them is imported until one is made."""

import gymnasium

GRID_WORLD = "rltoolkit/GridWorld-v0"
PENDULUM = "rltoolkit/InvertedPendulum-v0"
MODEL = "rltoolkit/Model-v0"


def register() -> None:
    for name, maker, vector, options in (
        (GRID_WORLD, "worlds.grid.env:GridWorld", "gridworld", {}),
        (
            PENDULUM,
            "worlds.pendulum.env:InvertedPendulum",
            "pendulum",
            {"max_episode_steps": 500, "reward_threshold": 475.0},
        ),
        (MODEL, "envs.conversion:model_env", "conversion", {}),
    ):
        # These check their own actions and order of calls, so they need none of Gymnasium's slower guards.
        gymnasium.envs.registry[name] = gymnasium.envs.registration.EnvSpec(
            name,
            f"rltoolkit.{maker}",
            vector_entry_point=f"rltoolkit.envs.native.vector:{vector}_vector",
            order_enforce=False,
            disable_env_checker=True,
            **options,  # type: ignore[arg-type]
        )
