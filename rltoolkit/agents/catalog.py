"""The named agents: what each is given, and which environments it fits."""

import importlib
import importlib.util
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from gymnasium import spaces

from rltoolkit.agents.trained.base import Progress
from rltoolkit.core import checks
from rltoolkit.core.errors import InputError, missing_extra, unknown
from rltoolkit.envs import conversion, wrappers
from rltoolkit.envs.spaces.indexing import digits
from rltoolkit.envs.wrappers import Env

Trainer = Callable[..., Iterator[Progress]]
# Why an environment will not do, or None if it will.
Need = Callable[[Env], str | None]

# What an agent with each access is given.
CONVERTERS: dict[str, Callable[[Env], object]] = {"model": conversion.to_mdp, "simulator": conversion.to_simulator}


def _table(env: Env) -> str | None:
    return None if conversion.has_table(env) else "it has no table of transitions"


def _box(env: Env) -> str | None:
    space = env.observation_space
    return (
        None
        if isinstance(space, spaces.Box) and len(space.shape) == 1
        else f"it observes {space}, not a vector of numbers"
    )


def _countable(env: Env) -> str | None:
    return None if digits(env.observation_space) is not None else _box(env)


def _choices(env: Env) -> str | None:
    space = env.action_space
    listable = isinstance(space, spaces.Discrete) or (
        isinstance(space, spaces.Box) and len(space.shape) == 1 and space.is_bounded()
    )
    return None if listable else f"its actions are {space}, not Discrete or a bounded Box"


def _simulable(env: Env) -> str | None:
    space = env.action_space
    if isinstance(space, spaces.Discrete) or (isinstance(space, spaces.Box) and len(space.shape) == 1):
        return None
    return f"its actions are {space}, not Discrete or a vector of numbers"


def _numeric(env: Env) -> str | None:
    space = env.observation_space
    parts = (
        space.spaces.values()
        if isinstance(space, spaces.Dict)
        else space
        if isinstance(space, spaces.Tuple)
        else [space]
    )
    plain = spaces.Box, spaces.Discrete, spaces.MultiDiscrete, spaces.MultiBinary
    odd = next((type(part).__name__ for part in parts if not isinstance(part, plain)), None)
    return (
        odd
        and f"its observations hold a {odd}, which a network cannot read (leave that out with a wrapper, in a plug-in)"
    )


def _discrete(env: Env) -> str | None:
    return None if isinstance(env.action_space, spaces.Discrete) else "its actions are not discrete"


def _continuous(env: Env) -> str | None:
    return None if isinstance(env.action_space, spaces.Box) else "its actions are not continuous"


@dataclass(frozen=True)
class Kind:
    """An agent by name. `access` is what it is given: the model, the simulator or samples.

    `steps` is its default cap. `options` names the functions whose keywords are its options. A `preset` makes it the
    model-based loop with that `model` and `planner`, unless the user names others.
    """

    name: str
    access: str
    summary: str
    trainer: str | Trainer
    needs: tuple[Need, ...] = ()
    steps: int = 0
    options: tuple[str, ...] = ()
    preset: Mapping[str, str] = field(default_factory=dict, hash=False)

    @property
    def is_sb3(self) -> bool:
        return isinstance(self.trainer, str) and self.trainer.startswith("agents.deep.")

    def load(self) -> Trainer:
        trainer: Trainer = _function(self.trainer) if isinstance(self.trainer, str) else self.trainer
        return partial(trainer, **self.preset) if self.preset else trainer

    def misfit(self, env: Env, options: Mapping[str, Any] | None = None) -> str | None:
        """Why the agent cannot learn in this environment, from its spaces alone."""
        needs = self.needs
        if self.preset and options and options.get("planner", self.preset["planner"]) != self.preset["planner"]:
            needs = (_box, _simulable)  # The other planner says for itself what more it needs.
        return next(filter(None, (need(env) for need in needs)), None)

    def check(self, env: Env, options: dict[str, Any]) -> None:
        """Refuse an environment that does not fit, or an option that the agent does not have."""
        if reason := self.misfit(env, options):
            fitting = [
                kind.name
                for kind in KINDS.values()
                if not kind.misfit(env) and kind.access != "simulator" and kind.name != "random"
            ]
            raise InputError(
                f"{self.name} does not fit {wrappers.name_of(env)}: {reason}. Try {', '.join(fitting) or 'random'}."
            )
        if self.is_sb3 and not importlib.util.find_spec("stable_baselines3"):
            raise missing_extra("Stable-Baselines3", "sb3")
        if options and (names := self.option_names(options)) is not None:
            checks.among(f"option of {self.name}", options, names)

    def option_names(self, given: Mapping[str, Any] | None = None) -> list[str] | None:
        """None if it takes any. The model-based loop has those of its model and planner, which may be `given`."""
        if self.preset:
            from rltoolkit.agents.model_based import loop

            return loop.option_names({**self.preset, **(given or {})})
        functions = [self.load(), *map(_function, self.options)]
        if not self.options and checks.takes_anything(functions[0]):
            return None
        names = [name for function in functions for name in checks.keywords_of(function)]
        if not isinstance(self.trainer, str):
            return names[3:]
        return [
            name for name in dict.fromkeys(names) if name not in ("env", "seed", "simulator", "on_policy", "algorithm")
        ]

    def access_with(self, options: dict[str, Any]) -> str:
        told = self.preset and options.get("reward", "learned") != "learned"
        return "known reward" if told else self.access


def _function(where: str) -> Any:
    module, name = where.split(":")
    return getattr(importlib.import_module(module if module == "stable_baselines3" else f"rltoolkit.{module}"), name)


_LOOP = "agents.model_based.loop:model_based"
KINDS = {
    kind.name: kind
    for kind in (
        Kind("value-iteration", "model", "Sweeps the Bellman equation", "agents.exact:value_iteration", (_table,)),
        Kind(
            "policy-iteration", "model", "Evaluates and improves a policy", "agents.exact:policy_iteration", (_table,)
        ),
        Kind(
            "discretized",
            "simulator",
            "Solves a grid of states exactly",
            "agents.planners:discretized",
            (_box, _choices),
            0,
            ("planning.selection.grid:GridOptions",),
        ),
        Kind(
            "fitted-value-iteration",
            "simulator",
            "Fits a value function to sampled states",
            "agents.planners:fitted_value_iteration",
            (_box, _choices),
            0,
            ("planning.selection.fitted:FittedOptions",),
        ),
        Kind(
            "learned-linear",
            "samples",
            "Learns s' = A s + B a, and plans in it",
            _LOOP,
            (_box, _choices),
            1000,
            preset={"model": "linear", "planner": "fitted-value-iteration"},
        ),
        Kind(
            "model-based",
            "samples",
            "Acts, fits any model, and plans in it with any planner",
            _LOOP,
            (_box, _choices),
            1000,
            preset={"model": "nonlinear", "planner": "fitted-value-iteration"},
        ),
        Kind(
            "learned-tabular",
            "samples",
            "Counts transitions, and solves the estimate",
            "agents.tabular.counting:learned_tabular",
            (_countable, _choices),
            20_000,
        ),
        Kind(
            "lqr",
            "samples",
            "Learns s' = A s + B a, and regulates it",
            _LOOP,
            (_box, _continuous),
            500,
            preset={"model": "linear", "planner": "lqr"},
        ),
        Kind(
            "fitted-q",
            "samples",
            "Fits Q to the transitions so far",
            "agents.baselines:fitted_q",
            (_box, _choices),
            20_000,
        ),
        Kind(
            "q-learning",
            "samples",
            "Off-policy temporal differences",
            "agents.tabular.temporal_difference:q_learning",
            (_countable, _choices),
            200_000,
        ),
        Kind(
            "sarsa",
            "samples",
            "On-policy temporal differences",
            "agents.tabular.temporal_difference:sarsa",
            (_countable, _choices),
            200_000,
            ("agents.tabular.temporal_difference:q_learning",),
        ),
        Kind("random", "samples", "Acts at random", "agents.baselines:random"),
        Kind(
            "ppo",
            "samples",
            "Stable-Baselines3's PPO",
            "agents.deep.training:ppo",
            (_numeric,),
            100_000,
            ("agents.deep.training:train", "stable_baselines3:PPO"),
        ),
        Kind(
            "dqn",
            "samples",
            "Stable-Baselines3's DQN",
            "agents.deep.training:dqn",
            (_numeric, _discrete),
            50_000,
            ("agents.deep.training:train", "stable_baselines3:DQN"),
        ),
        Kind(
            "a2c",
            "samples",
            "Stable-Baselines3's A2C",
            "agents.deep.training:a2c",
            (_numeric,),
            100_000,
            ("agents.deep.training:train", "stable_baselines3:A2C"),
        ),
        Kind(
            "sac",
            "samples",
            "Stable-Baselines3's SAC",
            "agents.deep.training:sac",
            (_numeric, _continuous, _choices),
            20_000,
            ("agents.deep.training:train", "stable_baselines3:SAC"),
        ),
    )
}


def find(name: Any) -> Kind:
    """A named agent, a plug-in file, or a function like a plug-in's `train`."""
    from rltoolkit.agents import plugin

    if isinstance(name, Kind) or (isinstance(name, str) and name in KINDS):
        return name if isinstance(name, Kind) else KINDS[name]
    if callable(name) or (isinstance(name, str | Path) and Path(name).suffix == ".py"):
        title, trainer, access, steps = plugin.trainer(name)
        return Kind(title, access, "A plug-in", trainer, (), steps)
    raise unknown("agent", name, KINDS)


def share_out(options: dict[str, Any], kinds: Sequence[Kind | None]) -> list[dict[str, Any]]:
    """For each agent, those of the options that it has. Each option must belong to at least one."""
    known = [kind.option_names(options) if kind and options else [] for kind in kinds]
    shares = [{name: value for name, value in options.items() if names is None or name in names} for names in known]
    checks.among("option", options, [name for group in (*shares, *known) for name in group or ()])
    return shares


def fitting(env: Env) -> list[str]:
    """The names of the agents that can run in an environment."""
    suited = [kind for kind in KINDS.values() if not kind.misfit(env)]
    refused = {
        access for access in CONVERTERS.keys() & {kind.access for kind in suited} if refusal(CONVERTERS[access], env)
    }
    return [kind.name for kind in suited if kind.access not in refused]


def choose(env: Env) -> tuple[str, str]:
    """The best agent that the environment allows, and why."""
    if not KINDS["value-iteration"].misfit(env):
        if not refusal(conversion.to_mdp, env):
            return "value-iteration", "it has a table of transitions, so it can be solved exactly"
        return "learned-tabular", "its table disagrees with its step, so the model must be learned"
    if not KINDS["discretized"].misfit(env):
        if refusal(conversion.to_simulator, env):
            return "learned-linear", "its state cannot be set, so a simulator must be learned from samples"
        size = conversion.to_simulator(env).dimension
        if size <= 4:
            return ("discretized", f"its state can be set, and {size} coordinate{'s' * (size > 1)} fit on a grid")
        return ("fitted-value-iteration", f"its state can be set, but {size} coordinates are too many for a grid")
    if not KINDS["learned-tabular"].misfit(env):
        return "learned-tabular", "it is finite but has no table, so the model must be learned"
    if not KINDS["lqr"].misfit(env):
        return "lqr", "its actions are continuous and have no limits"
    if reason := KINDS["ppo"].misfit(env):
        return "random", reason
    if importlib.util.find_spec("stable_baselines3"):
        return "ppo", "its spaces suit neither a table nor a linear model"
    return "random", "only Stable-Baselines3 fits its spaces, and the sb3 extra is not installed"


def refusal(convert: Callable[[Env], object], env: Env) -> str | None:
    try:
        convert(env)
    except InputError as error:
        return str(error)
    return None
