"""The options of a Stable-Baselines3 agent, checked and put in one plain form.

Besides a constructor's own keywords, they are those of RL Baselines3 Zoo's files, so that numbers and text can say
everything: `learning_rate="lin_1e-3"`, `noise_type="normal"`, `policy_kwargs="dict(activation_fn=nn.ReLU)"`.
"""

import ast
import importlib.util
import math
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from rltoolkit.agents.deep import classes
from rltoolkit.agents.deep.classes import AlgorithmClass
from rltoolkit.core import checks
from rltoolkit.core.errors import InputError

Settings = dict[str, Any]

NOISES = ("normal", "ornstein-uhlenbeck")
SCHEDULED = ("learning_rate", "clip_range", "clip_range_vf", "delta_std")
# Each of these sets one entry of `policy_kwargs`, and leaves the others.
OF_THE_POLICY = ("net_arch", "activation_fn")
_FALLING = "lin_"
_NORMALIZE_FLAGS = ("norm_obs", "norm_reward")
_NORMALIZE_NUMBERS = ("clip_obs", "clip_reward", "gamma", "epsilon")


def names(owner: AlgorithmClass) -> list[str]:
    theirs = classes.defaults(owner)
    ours = ["tuned", "n_envs", "normalize", "policy"]
    if "gamma" in theirs:
        ours.append("discount")
    if "policy_kwargs" in theirs:
        ours += OF_THE_POLICY
    if "action_noise" in theirs:
        ours += ["noise_type", "noise_std"]
    return list(dict.fromkeys([*ours, *theirs]))


def checked(owner: AlgorithmClass, given: Mapping[str, object]) -> Settings:
    """The options, with `discount` as `gamma`. One that the libraries do not have is left to its class."""
    checks.among(f"option of {owner.__name__}", given, names(owner))
    defaults = classes.defaults(owner)
    options = {name: _checked(name, value, defaults.get(name, classes.REQUIRED)) for name, value in given.items()}
    discount = options.pop("discount", None)
    if discount is not None and options.setdefault("gamma", discount) != discount:
        raise InputError("discount and gamma are the same option. Give one.")
    if options.get("action_noise") is not None and (options.get("noise_type") or options.get("noise_std")):
        raise InputError("Give either action_noise, or noise_type and noise_std.")
    if "n_envs" in options and options["n_envs"] is None:
        del options["n_envs"]
    return options


def falling_from(setting: object) -> float | None:
    """The first value of a schedule such as "lin_0.001", which falls in a line to 0. None for anything else."""
    if not (isinstance(setting, str) and setting.startswith(_FALLING)):
        return None
    try:
        return float(setting.removeprefix(_FALLING))
    except ValueError:
        return None


def _checked(name: str, value: object, default: object) -> object:
    if value is None and (default is None or name in _MAY_BE_NONE):
        return None
    if name == "ent_coef" and default != "auto":
        return checks.number(name, value)
    if name in _CHECKS:
        return _CHECKS[name](name, value)
    if isinstance(default, bool):
        return checks.flag(name, value)
    return value


def _schedule(name: str, value: object) -> object:
    if callable(value):
        return value
    if not isinstance(value, str):
        return checks.number(name, value, 0)
    first = falling_from(value)
    if first is None or not 0 <= first < math.inf:
        raise InputError(f'{name} must be a number, or a schedule that falls to 0 such as "lin_0.001", not {value!r}.')
    return f"{_FALLING}{first!r}"


def _automatic(name: str, value: object) -> object:
    """A number, "auto", or "auto_0.1" to learn it from that start."""
    if isinstance(value, str) and value.startswith("auto"):
        return value
    return checks.number(name, value)


def _limit(name: str, value: object) -> object:
    """Infinity stands for none."""
    if value == math.inf:
        return value
    return checks.positive(name, value)


def _tensorboard_log(name: str, value: object) -> object:
    if importlib.util.find_spec("tensorboard") is None:
        raise InputError(f"{name} needs TensorBoard. Run: pip install tensorboard")
    return value


def _train_freq(name: str, value: object) -> object:
    match value:
        case [count, "step" | "episode" as unit]:
            return checks.whole(name, count), unit
        case [*_]:
            raise InputError(f'{name} must be a number of steps, or a pair such as [1, "episode"], not {value!r}.')
    return checks.whole(name, value)


def _noise_type(name: str, value: object) -> object:
    checks.among(name, [str(value)], NOISES)
    return value


def _action_noise(name: str, value: object) -> object:
    if not callable(value):
        raise InputError(f"{name} must be an ActionNoise, not {value!r}. For a number, use noise_std.")
    return value


def _layers(name: str, value: object) -> object:
    """Widths of hidden layers, or a table of them for each network."""
    match value:
        case [Mapping() as table] | (Mapping() as table):
            checks.among(f"network in {name}", table, ("pi", "vf", "qf"))
            return {network: _layers(name, widths) for network, widths in table.items()}
        case [*widths]:
            return [checks.whole(f"Each width in {name}", width) for width in widths]
    raise InputError(f"{name} must list the widths of the layers, such as [64, 64], not {value!r}.")


def _activation(name: str, value: object) -> object:
    """A class or, for one of PyTorch's, its name, which may be given as "relu" or "nn.ReLU" too."""
    from torch.nn.modules import activation

    if isinstance(value, type) and value.__module__ == activation.__name__:
        return value.__name__
    if callable(value):
        return value
    _, _, word = str(value).rpartition(".")
    word = {known.lower(): known for known in activation.__all__}.get(word.lower(), word)
    checks.among(name, [word], activation.__all__)
    return word


def _policy_kwargs(name: str, value: object) -> Settings:
    table = _table(name, value)
    return table | {key: _CHECKS[key](key, table[key]) for key in OF_THE_POLICY if table.get(key) is not None}


def _normalize(name: str, value: object) -> bool | Settings:
    if not isinstance(value, str | Mapping):
        return checks.flag(name, value)
    table = _table(name, value)
    checks.among(f"option of {name}", table, (*_NORMALIZE_FLAGS, *_NORMALIZE_NUMBERS, "norm_obs_keys"))
    table |= {key: checks.flag(f"{name}.{key}", table[key]) for key in _NORMALIZE_FLAGS if key in table}
    table |= {key: checks.number(f"{name}.{key}", table[key], 0) for key in _NORMALIZE_NUMBERS if key in table}
    return table or True


def _table(name: str, value: object) -> Settings:
    """A mapping, or text such as "dict(net_arch=[64])", which is read and never run."""
    table = value
    if isinstance(value, str):
        try:
            table = _read(ast.parse(value.strip(), mode="eval").body)
        except (SyntaxError, ValueError, TypeError):
            table = None
    if not isinstance(table, Mapping):
        raise InputError(f"{name} must be a table of options, not {value!r}.")
    return dict(table)


def _read(node: ast.expr) -> object:
    match node:
        case ast.Call(func=ast.Name("dict"), args=[]):
            return {keyword.arg: _read(keyword.value) for keyword in node.keywords}
        case ast.List():
            return [_read(item) for item in node.elts]
        case ast.Attribute():  # Such as nn.ReLU.
            return ast.unparse(node)
    return ast.literal_eval(node)


_MAY_BE_NONE = ("n_envs", "discount", "normalize", "noise_type")
_COUNTS = (
    *("n_envs", "n_steps", "batch_size", "n_epochs", "buffer_size", "target_update_interval", "policy_delay"),
    *("n_delta", "n_top", "n_eval_episodes", "cg_max_steps", "sub_sampling_factor", "stats_window_size"),
)
_SHARES = (
    *("discount", "gamma", "gae_lambda", "tau"),
    *("exploration_fraction", "exploration_initial_eps", "exploration_final_eps"),
)
_SIZES = ("noise_std", "vf_coef", "target_kl", "target_policy_noise", "target_noise_clip", "cg_damping")
_CHECKS: dict[str, Callable[[str, object], object]] = {
    **dict.fromkeys(_COUNTS, checks.whole),
    **dict.fromkeys(("learning_starts", "n_critic_updates"), partial(checks.whole, low=0)),
    **dict.fromkeys(("gradient_steps", "sde_sample_freq"), partial(checks.whole, low=-1)),
    **dict.fromkeys(_SHARES, partial(checks.number, low=0, high=1)),
    **dict.fromkeys(_SIZES, partial(checks.number, low=0)),
    **dict.fromkeys(SCHEDULED, _schedule),
    **dict.fromkeys(("ent_coef", "target_entropy"), _automatic),
    "max_grad_norm": _limit,
    "tensorboard_log": _tensorboard_log,
    "tuned": checks.flag,
    "train_freq": _train_freq,
    "noise_type": _noise_type,
    "action_noise": _action_noise,
    "net_arch": _layers,
    "activation_fn": _activation,
    "policy_kwargs": _policy_kwargs,
    "normalize": _normalize,
}
