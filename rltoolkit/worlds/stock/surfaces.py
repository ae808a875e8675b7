"""Gymnasium's environments shut down all of pygame if they hold a surface when they are closed."""

from rltoolkit.envs.wrappers import Env


def blank(env: Env) -> None:
    """For those that ask whether their surface is None."""
    for name in vars(env).keys() & {"screen", "window", "window_surface"}:
        setattr(env, name, None)


def remove(env: Env) -> None:
    """For those that ask whether they have the attribute at all."""
    vars(env).pop("screen", None)
