"""The space that each of our agents is searched in, unless the user gives another."""

from gymnasium import spaces

from rltoolkit.agents import catalog
from rltoolkit.benchmark.suite import Options
from rltoolkit.benchmark.tuning.space import DEFAULT, Choice, Range, Space, is_set
from rltoolkit.core.errors import InputError
from rltoolkit.envs import capabilities
from rltoolkit.envs.spaces import finite
from rltoolkit.envs.wrappers import Env


def _or_default(*values: object) -> Choice:
    return Choice((DEFAULT, *values))


# Returns are undiscounted, so the discount is a setting like any other.
_DISCOUNT = _or_default(0.9, 0.95, 0.98, 0.99, 0.995, 0.999)
_FLAG = Choice((True, False))
_LEVELS = _or_default(2, 5, 9)
# Tiles and Fourier terms are left out, as they take many times as long to fit.
_FEATURES = _or_default("quadratic", "cubic", "radial")

_EXACT: Space = {"discount": _or_default(0.9, 0.99, 0.999, 0.9999)}
_TABLE: Space = {
    "learning_rate": Range(0.01, 1.0, log=True, or_default=True),  # By default it falls with the visits.
    "epsilon": Range(0.001, 0.5, log=True),
    "exploration": Range(0.01, 1.0, log=True),
    "initial_value": Choice((0.0, 1.0)),
    "discount": _DISCOUNT,
    "bins": Range(3, 30, log=True, whole=True, or_default=True),
    "action_levels": _LEVELS,
}
_TILES: Space = {"bins": Range(2, 12, log=True, whole=True), "tilings": _or_default(4, 8, 16, 32)}
_PLANNERS: dict[str, Space] = {
    "mpc": {
        "horizon": Range(6, 64, log=True, whole=True),
        "samples": Range(32, 256, log=True, whole=True),
        "regulator": _or_default(False),
    },
    "discretized": {
        "bins": Range(5, 60, log=True, whole=True, or_default=True),
        "depth": _or_default(0, 1, 2),
        "discount": _DISCOUNT,
        "action_levels": _LEVELS,
    },
    "fitted-value-iteration": {
        "features": _FEATURES,
        "states": Range(500, 5000, log=True, whole=True),
        "discount": _DISCOUNT,
        "action_levels": _LEVELS,
    },
    "lqr": {"R": Range(0.001, 100.0, log=True)},
    # The default tries a grid where one fits. Forced on a model with lags, it could need tens of gigabytes.
    "best": {"planner": _or_default("mpc", "fitted-value-iteration")},
}
# In a simulator that steps one state at a time, the far ends of those would make a trial last for hours.
_WHEN_SLOW: Space = {
    "horizon": Range(6, 24, log=True, whole=True),
    "samples": Range(12, 48, log=True, whole=True),
    "depth": _or_default(0, 1),
}
_MODELS: dict[str, Space] = {"splines": {"lags": _or_default(0, 1, 2)}}
_SPACES: dict[str, Space] = {
    **dict.fromkeys(("value-iteration", "policy-iteration"), _EXACT),
    **{name: _PLANNERS[name] for name in ("mpc", "discretized", "fitted-value-iteration")},
    **dict.fromkeys(("q-learning", "sarsa", "expected-sarsa", "double-q-learning"), _TABLE),
    "monte-carlo": _TABLE | {"learning_rate": Range(0.001, 0.5, log=True, or_default=True), "first_visit": _FLAG},
    "dyna-q": _TABLE | {"planning_steps": Range(1, 50, log=True, whole=True)},
    "sarsa-lambda": _TABLE | _TILES | {"trace_decay": Range(0.0, 0.99)},
    "reinforce": {
        "learning_rate": Range(0.0001, 1.0, log=True, or_default=True),
        "baseline": _FLAG,
        "discount": _DISCOUNT,
        **_TILES,
        "action_levels": _LEVELS,
    },
    "learned-tabular": {
        "curiosity": Range(0.01, 3.0, log=True),
        "survey": _or_default(True, False),
        **{name: _TABLE[name] for name in ("discount", "bins", "action_levels")},
    },
    "fitted-q": {
        "epsilon": Range(0.02, 0.6, log=True),
        "rounds": Range(3, 30, log=True, whole=True),
        "discount": _DISCOUNT,
        "action_levels": _LEVELS,
    },
}
_NOTHING_TO_TUNE = {
    "random": "it has no options",
    "best-planner": "it searches among planners itself, and has no options. Tune mpc or discretized",
    "td-lambda": "it learns the values of a policy that it is given, so no setting changes its return",
}

# A Stable-Baselines3 class is searched in those of these options that it has.
_ON_POLICY: Space = {
    "learning_rate": Range(1e-4, 3e-3, log=True),
    "gamma": _DISCOUNT,
    "gae_lambda": _or_default(0.8, 0.9, 0.95, 0.98, 1.0),
    "n_steps": _or_default(8, 32, 128, 512, 2048),
    "n_epochs": _or_default(4, 10, 20),
    "clip_range": _or_default(0.1, 0.2, 0.4),
    "ent_coef": Range(1e-6, 0.1, log=True, or_default=True),
    "normalize": _or_default(True, False),
    "delta_std": Range(0.01, 0.3, log=True),
}
_OFF_POLICY: Space = {
    "learning_rate": Range(1e-4, 5e-3, log=True),
    "gamma": _DISCOUNT,
    "batch_size": _or_default(32, 64, 128, 256),
    "net_arch": _or_default([64, 64], [256, 256]),
}
_OF_VALUES: Space = {
    "target_update_interval": _or_default(10, 100, 1000),
    "exploration_fraction": Range(0.05, 0.5),
    "exploration_final_eps": Range(0.005, 0.2, log=True),
}
_OF_ENTROPY: Space = {"tau": Range(0.002, 0.05, log=True)}
_OF_NOISE: Space = _OF_ENTROPY | {"noise_std": Range(0.02, 0.6, log=True, or_default=True)}
# A rollout must leave room in the budget for this many updates.
_FEWEST_ROLLOUTS = 20

# Setting one of these settles the other.
_RIVALS = {"gamma": "discount", "bins": "edges", "noise_std": "action_noise", "net_arch": "policy_kwargs.net_arch"}
# Bins on each axis are kept to about this many cells in all.
_MOST_CELLS = 200_000


def space_for(kind: catalog.Kind, env: Env, fixed: Options, steps: int) -> Space:
    """Without the options that are `fixed`, or that mean nothing in this environment."""
    if kind.name in _NOTHING_TO_TUNE and kind.built_in:
        raise InputError(f"{kind.name} has nothing to tune: {_NOTHING_TO_TUNE[kind.name]}.")
    space = _suited(declared(kind, fixed), env, steps)
    if not space:
        raise InputError(
            f'{kind.name} has no search space of its own. Give one, as in --space "rate=0.01..1:log" (space=...).'
        )
    if kind.access == "simulator" and capabilities.simulator(env) is None:
        space = {name: _WHEN_SLOW.get(name, dimension) for name, dimension in space.items()}
    free = [name for name in space if not (is_set(name, fixed) or is_set(_RIVALS.get(name, name), fixed))]
    if not free:
        raise InputError(f"All of {kind.name}'s usual space is held fixed: {', '.join(space)}. Give another space.")
    return {name: space[name] for name in free}


def declared(kind: catalog.Kind, fixed: Options) -> Space:
    """Empty for a plug-in."""
    trainer = kind.trainer(fixed)
    if trainer.extra is not None:
        return _of_network(trainer.option_names() or [])
    if not kind.built_in:
        return {}
    if kind.name in _SPACES:
        return _SPACES[kind.name]
    parts = trainer.defaults()  # The model-based loop is searched as its planner and its model are.
    return _PLANNERS.get(str(parts.get("planner")), {}) | _MODELS.get(str(parts.get("model")), {})


def _of_network(names: list[str]) -> Space:
    """The options show how a class learns and explores."""
    if "buffer_size" not in names:
        space = _ON_POLICY
    elif "exploration_fraction" in names:
        space = _OFF_POLICY | _OF_VALUES
    elif "target_entropy" in names:
        space = _OFF_POLICY | _OF_ENTROPY
    else:
        space = _OFF_POLICY | _OF_NOISE
    return {name: dimension for name, dimension in space.items() if name in names}


def _suited(space: Space, env: Env, steps: int) -> Space:
    space = dict(space)
    if not isinstance(env.action_space, spaces.Box):
        space.pop("action_levels", None)
    if finite.is_countable(env.observation_space):
        space.pop("bins", None)
        space.pop("tilings", None)
    if isinstance(bins := space.get("bins"), Range):
        most = int(_MOST_CELLS ** (1 / spaces.flatdim(env.observation_space)))
        space["bins"] = _or_default(2)
        if most > bins.low:
            space["bins"] = Range(bins.low, min(bins.high, most), log=True, whole=True, or_default=bins.or_default)
    if isinstance(lengths := space.get("n_steps"), Choice):
        _, shortest, *others = lengths.values
        space["n_steps"] = _or_default(
            shortest, *(length for length in others if isinstance(length, int) and length * _FEWEST_ROLLOUTS <= steps)
        )
    return space
