"""Training Stable-Baselines3's algorithms under the same rules as ours."""

import contextlib
from collections.abc import Callable, Generator, Iterator, Mapping
from functools import partial

import torch
from torch.distributions import Distribution

from rltoolkit.agents.deep import building, own_loop, tuning, updates
from rltoolkit.agents.deep.agent import DeepAgent
from rltoolkit.agents.deep.classes import AlgorithmClass
from rltoolkit.agents.deep.options import Settings
from rltoolkit.agents.deep.snapshots import snapshot
from rltoolkit.agents.deep.zips import Algorithm, Model
from rltoolkit.agents.trained.base import Progress
from rltoolkit.core import generators
from rltoolkit.core.errors import DivergenceError, InputError
from rltoolkit.envs.playing.live import LiveEnv
from rltoolkit.envs.sb3 import models

# Unless the user says otherwise, random play before learning starts takes no more than this share of the budget.
_MOST_WARM_UP = 0.5
# Each report copies the networks. For a curve that is smooth on a log axis too, they come when the steps have grown by
# the first share, but between the second and the third share of the budget apart.
_REPORT_GROWTH = 0.15
_LEAST_REPORT_GAP = 1 / 1000
_MOST_REPORT_GAP = 1 / 40
_PLAIN = (bool, int, float)


def train(
    owner: AlgorithmClass, env: LiveEnv, seed: int, options: Mapping[str, object], at_once: bool
) -> Iterator[Progress]:
    """Reports as often as the rollouts allow and a curve needs or, `at_once`, only at the end."""
    if not env.cap:
        raise InputError(f"{owner.__name__} learns from steps of the environment, so steps must be at least 1.")
    chosen = tuning.chosen(owner, env, options)
    chosen["n_envs"] = min(chosen["n_envs"], env.cap)
    budget = env.cap - env.cap % chosen["n_envs"]  # The copies step together.
    run = _Isolation()
    with run.entered():
        model = building.model(owner, env, seed, chosen)
    settings = tuning.used(owner, env, options) | chosen
    method = ""
    if "learning_starts" not in options and getattr(model, "learning_starts", 0) > _MOST_WARM_UP * budget:
        settings["learning_starts"] = model.learning_starts = int(_MOST_WARM_UP * budget)
        method = f"learning starts after {model.learning_starts:,} steps"
    stages = _stages(model, env, budget, partial(_next_report, budget=budget, at_once=at_once))
    with contextlib.closing(stages):
        finished = False
        while not finished:
            with run.entered(), _divergence_explained(model):
                finished = next(stages)
            if finished and updates.has_made_none(model):
                method = f"untrained: {budget:,} steps were too few for one update"
            texts = _as_text(settings, model)
            frozen = models.preprocessing(model)
            agent = DeepAgent(
                env.observation_space, env.action_space, Model(snapshot(model)), frozen, method=method, settings=texts
            )
            yield Progress(agent, f"{env.steps:,} steps")


def _next_report(steps: int, budget: int, at_once: bool) -> int:
    if at_once:
        return budget
    gap = min(max(_REPORT_GROWTH * steps, _LEAST_REPORT_GAP * budget), _MOST_REPORT_GAP * budget)
    return steps + max(int(gap), 1)


def _stages(
    model: Algorithm, env: LiveEnv, budget: int, next_report: Callable[[int], int]
) -> Generator[bool, None, None]:
    """Trains, and yields whether it has finished each time that a report is due."""
    if not updates.can_run(type(model)):
        yield from own_loop.stages(model, env, budget, next_report)
        return
    due = next_report(0)
    for _ in updates.rounds(model, budget):
        if env.steps >= min(due, budget):
            due = next_report(env.steps)
            yield env.steps >= budget


def _as_text(settings: Settings, model: Algorithm) -> dict[str, str]:
    """A subclass's constructor may have changed a number, so the model has the last word on those."""
    held = {name: getattr(model, name, None) for name, value in settings.items() if type(value) in _PLAIN}
    actual = {name: value for name, value in held.items() if type(value) is type(settings[name])}
    return {name: repr(value) for name, value in (settings | actual).items()}


@contextlib.contextmanager
def _divergence_explained(model: Algorithm) -> Iterator[None]:
    """Weights that are no longer numbers make PyTorch or the environment fail, in words that hide the cause."""
    try:
        yield
    except (RuntimeError, ValueError):
        _check_weights(model)
        raise
    _check_weights(model)


def _check_weights(model: Algorithm) -> None:
    if not all(weights.isfinite().all() for weights in model.policy.parameters()):
        raise DivergenceError(
            f"{type(model).__name__}'s weights were no longer finite after {model.num_timesteps:,} steps. "
            "Lower learning_rate or set normalize, and check that the observations are finite."
        ) from None


class _Isolation:
    """Gives a run its own state of the global generators, and one thread, and puts back the caller's between turns."""

    def __init__(self) -> None:
        self._states = generators.states()

    @contextlib.contextmanager
    def entered(self) -> Iterator[None]:
        threads = torch.get_num_threads()
        validates = Distribution._validate_args
        with generators.kept():
            generators.restore(self._states)
            torch.set_num_threads(1)  # Small networks run faster on one, and give the same result in any worker.
            # Its checks at every step are dear, and `_check_weights` catches what they would.
            Distribution.set_default_validate_args(False)
            try:
                yield
            finally:
                torch.set_num_threads(threads)
                Distribution.set_default_validate_args(validates)
            self._states = generators.states()
