"""The models and planners of the model-based loop, by name.

A model is a function `fit(transitions) -> Simulator`, and a planner is `plan(simulator) -> policy`. Either may ask
the loop for more, by having a further parameter of one of these names:

    seed                 For its random numbers.
    final                Whether this is the last round.
    reward, terminated   For a model: the rules, where the agent is told them.
    transitions          For a planner: the data that the simulator was fitted to.
    previous             For a planner: what it last returned, or None.

Its other parameters are options, which users set through `rl.train`.
"""

import inspect
import pkgutil
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, TypeAlias

from rltoolkit.approximation.estimators import Estimator
from rltoolkit.core import checks
from rltoolkit.core.errors import InputError

# A function or a class, or where one is, as "module:name" within the package. That is imported only on use.
Source: TypeAlias = Callable[..., object] | str

_MODEL_OFFERS = ("seed", "final", "reward", "terminated")
_PLANNER_OFFERS = ("seed", "final", "transitions", "previous")
_OFFERS = {*_MODEL_OFFERS, *_PLANNER_OFFERS}


@dataclass(frozen=True)
class Part:
    """A model or a planner.

    Attributes:
        source: Its function.
        options_source: For a function that takes `**options`, a class or function whose keywords those are.
        name: What it is called in an agent's `method`.
        options: The options that the user gave it.
    """

    source: Source
    options_source: Source | None = None
    name: str = ""
    built_in: bool = True
    options: Mapping[str, object] = field(default_factory=dict)

    @cached_property
    def function(self) -> Callable[..., object]:
        return _resolved(self.source)

    @cached_property
    def options_of(self) -> Callable[..., object] | None:
        return None if self.options_source is None else _resolved(self.options_source)

    def __call__(self, argument: object, **offers: object) -> object:
        wanted = {name: value for name, value in offers.items() if self.asks_for(name)}
        return self.function(argument, **(self._required_offers | wanted), **self.options)

    def asks_for(self, offer: str) -> bool:
        if self.has_settled(offer):
            return False
        return offer in self._parameters or (offer == "seed" and checks.takes_anything(self.function))

    def has_settled(self, name: str) -> bool:
        """Whether `functools.partial` has already given it this argument."""
        return name in getattr(self.function, "keywords", ())

    def named_options(self) -> list[str]:
        if self.options_of is not None:
            return checks.keywords_of(self.options_of)
        return [name for name in self._parameters if name not in _OFFERS]

    def defaults(self) -> dict[str, object]:
        found = checks.defaults_of(self.options_of or self.function)
        return {name: found[name] for name in self.named_options() if name in found}

    def option_names(self) -> list[str] | None:
        """None if it takes any."""
        if self.options_of is None and checks.takes_anything(self.function):
            return None
        return self.named_options()

    @cached_property
    def _parameters(self) -> Mapping[str, inspect.Parameter]:
        """Those after the first that can be given by name."""
        _, *others = inspect.signature(self.function).parameters.values()
        names = checks.keywords_of(self.function)
        return {other.name: other for other in others if other.name in names}

    @cached_property
    def _required_offers(self) -> dict[str, object]:
        """None for each that has no default, since a rule is offered only where the agent is told it."""
        required = [name for name, parameter in self._parameters.items() if parameter.default is parameter.empty]
        return {name: None for name in required if name in _OFFERS}


def _resolved(source: Source) -> Callable[..., object]:
    if not isinstance(source, str):
        return source
    function: Callable[..., object] = pkgutil.resolve_name(f"rltoolkit.{source}")
    return function


MODELS = {
    "linear": Part("learning.linearity:fit_and_check"),  # s' = A s + B a
    "nonlinear": Part("learning.learned_simulator:LearnedSimulator.fit"),  # Quadratic features
    "splines": Part("learning.automatic.model:SplineSimulator.fit"),  # Chooses its own form
}

PLANNERS = {
    "fitted-value-iteration": Part(
        "planning.selection.replanning:by_fitted_values", options_source="planning.selection.fitted:FittedOptions"
    ),
    "discretized": Part(
        "planning.selection.replanning:on_a_grid", options_source="planning.selection.grid:GridOptions"
    ),
    "lqr": Part("planning.selection.regulator:regulate"),
    "mpc": Part(
        "planning.selection.exploring:by_prediction", options_source="planning.selection.predictive:PredictiveOptions"
    ),
    "best": Part("planning.selection.exploring:best_planner"),  # Whichever does best in the model
}


def find_model(given: object) -> Part:
    if isinstance(given, Estimator) and not callable(given):
        fit = partial(MODELS["nonlinear"].function, regressor=given)
        return Part(fit, name=f"{type(given).__name__} model", built_in=False)
    return _find("model", given, MODELS, "fit(transitions) -> Simulator, a scikit-learn regressor", _MODEL_OFFERS)


def find_planner(given: object) -> Part:
    return _find("planner", given, PLANNERS, "plan(simulator) -> policy", _PLANNER_OFFERS)


def with_options(
    model: object, planner: object, options: Mapping[str, object], model_options: Mapping[str, object] | None
) -> tuple[Part, Part]:
    """The model and the planner, with `options` shared out. `model_options` are for the model alone."""
    fit = find_model(model)
    plan = find_planner(planner)
    for_planner = {name: value for name, value in options.items() if _is_for_planner(name, fit, plan)}
    for_model = {name: value for name, value in options.items() if name not in for_planner}
    if model_options is not None:
        _check_model_options(model_options, fit, for_model)
        for_model.update(model_options)
    for part, own in ((fit, for_model), (plan, for_planner)):
        if part.options_of is not None:
            part.options_of(**own)  # A bad value is refused before any step is spent.
    return replace(fit, options=for_model), replace(plan, options=for_planner)


def _is_for_planner(name: str, model: Part, planner: Part) -> bool:
    """The claims, strongest first: the planner's named parameters, the model's, and the planner's `**options`."""
    if name in planner.named_options():
        return True
    if name in model.named_options() and not model.has_settled(name):
        return False
    return planner.option_names() is None


def _check_model_options(given: object, model: Part, others: Mapping[str, object]) -> None:
    if not isinstance(given, Mapping):
        raise InputError(f"model_options must be a dict of the model's options, not {given!r}.")
    for name in given:
        if name in _OFFERS:
            raise InputError(f"The loop gives the model its {name}, so that cannot be among model_options.")
        if name in others:
            raise InputError(f"The model was given {name} twice: by itself, and among model_options.")
    names = model.option_names()
    if given and names == []:
        raise InputError(f"The {model.name} has no options, and model_options holds {', '.join(given)}.")
    if names is not None:
        checks.among(f"option of the {model.name}", given, names)


def _find(role: str, given: object, named: Mapping[str, Part], form: str, offers: Collection[str]) -> Part:
    if isinstance(given, str):
        checks.among(role, [given], named)
        return replace(named[given], name=f"{given} {role}")
    if not callable(given) or not _takes_one_argument(given, offers):
        raise InputError(f"{role} must be a function {form}, or one of {', '.join(named)}; not {given!r}.")
    return Part(given, name=f"given {role}", built_in=False)


def _takes_one_argument(function: Callable[..., Any], offers: Collection[str]) -> bool:
    """Whether it needs only one by position, and can take by name whichever `offers` it asks for."""
    try:
        inspect.signature(function).bind_partial(None)
    except (TypeError, ValueError):
        return False
    _, *others = inspect.signature(function).parameters.values()
    for other in others:
        required = other.default is other.empty
        offered = other.name in offers
        if other.kind is other.POSITIONAL_ONLY and (required or offered):
            return False
        if other.kind is other.POSITIONAL_OR_KEYWORD and required and not offered:
            return False
    return True
