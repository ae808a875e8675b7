"""The models and planners of the model-based loop, by name.

A model is a function `fit(transitions) -> Simulator`, and a planner is `plan(simulator) -> policy`. Either may ask
the loop for more, by having a keyword-only parameter of one of these names:

    seed                 For its random numbers.
    final                Whether this is the last round.
    reward, terminated   For a model: the rules, where the agent is told them.
    transitions          For a planner: the data that the simulator was fitted to.
    previous             For a planner: what it last returned, or None.

Its other parameters are options, which users set through `rl.train`.
"""

import inspect
import pkgutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from rltoolkit.core import checks
from rltoolkit.core.errors import InputError

_OFFERS = ("seed", "final", "reward", "terminated", "transitions", "previous")


@dataclass(frozen=True)
class Part:
    """A model or a planner.

    Attributes:
        options_of: For a function that takes `**options`, a class or function whose keywords those are.
        name: What it is called in an agent's `method`.
        options: The options that the user gave it.
    """

    function: Callable[..., object]
    options_of: Callable[..., object] | None = None
    name: str = ""
    built_in: bool = True
    options: Mapping[str, object] = field(default_factory=dict)

    def __call__(self, argument: object, **offers: object) -> object:
        wanted = {name: value for name, value in offers.items() if self.asks_for(name)}
        return self.function(argument, **wanted, **self.options)

    def asks_for(self, offer: str) -> bool:
        if offer in getattr(self.function, "keywords", ()):  # It is already settled by functools.partial.
            return False
        if offer in self._parameters:
            return self._parameters[offer].kind is inspect.Parameter.KEYWORD_ONLY
        return offer == "seed" and checks.takes_anything(self.function)

    def option_names(self) -> list[str] | None:
        """None if it takes any."""
        if self.options_of is not None:
            return checks.keywords_of(self.options_of)
        if checks.takes_anything(self.function):
            return None
        _, *keywords = self._parameters
        return [name for name in keywords if name not in _OFFERS]

    @cached_property
    def _parameters(self) -> Mapping[str, inspect.Parameter]:
        return inspect.signature(self.function).parameters


def _part(function: str, options_of: str | None = None) -> Part:
    """Each is named as "module:name" within the package, so that a new part takes one line here."""
    part = Part(pkgutil.resolve_name(f"rltoolkit.{function}"))
    if options_of is None:
        return part
    return replace(part, options_of=pkgutil.resolve_name(f"rltoolkit.{options_of}"))


MODELS = {
    "linear": _part("learning.linearity:fit_and_check"),  # s' = A s + B a
    "nonlinear": _part("learning.learned_simulator:LearnedSimulator.fit"),  # Quadratic features
}

PLANNERS = {
    "fitted-value-iteration": _part(
        "planning.selection.replanning:by_fitted_values", options_of="planning.selection.fitted:FittedOptions"
    ),
    "discretized": _part("planning.selection.replanning:on_a_grid", options_of="planning.selection.grid:GridOptions"),
    "lqr": _part("planning.selection.regulator:regulate"),
}


def find_model(given: object) -> Part:
    return _find("model", given, MODELS, "fit(transitions) -> Simulator")


def find_planner(given: object) -> Part:
    return _find("planner", given, PLANNERS, "plan(simulator) -> policy")


def with_options(model: object, planner: object, options: Mapping[str, object]) -> tuple[Part, Part]:
    """The model and the planner, with the options shared out. The planner has the first claim on each."""
    fit = find_model(model)
    plan = find_planner(planner)
    claims = plan.option_names()
    planner_options = {name: value for name, value in options.items() if claims is None or name in claims}
    model_options = {name: value for name, value in options.items() if name not in planner_options}
    for part, own in ((fit, model_options), (plan, planner_options)):
        if part.options_of is not None:
            part.options_of(**own)  # A bad value is refused before any step is spent.
    return replace(fit, options=model_options), replace(plan, options=planner_options)


def _find(role: str, given: object, named: Mapping[str, Part], form: str) -> Part:
    if isinstance(given, str):
        checks.among(role, [given], named)
        return replace(named[given], name=f"{given} {role}")
    if not callable(given) or not _takes_one_argument(given):
        raise InputError(f"{role} must be a function {form}, or one of {', '.join(named)}; not {given!r}.")
    return Part(given, name=f"given {role}", built_in=False)


def _takes_one_argument(function: Callable[..., Any]) -> bool:
    try:
        inspect.signature(function).bind_partial(None)
    except (TypeError, ValueError):
        return False
    _, *others = inspect.signature(function).parameters.values()
    positional = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)
    return not any(other.kind in positional and other.default is other.empty for other in others)
