"""The reward and the end of an episode, for a learner that is told them and must learn only the dynamics."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from rltoolkit.agents.planners import lent
from rltoolkit.approximation.estimators import Estimator
from rltoolkit.core import checks
from rltoolkit.core.errors import InputError
from rltoolkit.envs import capabilities, wrappers
from rltoolkit.envs.playing.live import LiveEnv
from rltoolkit.simulation.simulator import Simulator
from rltoolkit.simulation.transitions import Transitions

# Observations are often rounded to single precision, which can also put one state on the wrong side of a limit.
_RELATIVE_ERROR = 1e-3
_ABSOLUTE_ERROR = 1e-4
_STRAY_ENDS = 1


@dataclass(frozen=True)
class ToldRules:
    """What a learner is told.

    Attributes:
        given: `reward` and `terminated`, where they are not to be learned in the usual way.
        borrowed: Those of them that belong to the environment.
        in_doubt: The names of those that the environment states, if it or a wrapper may set another task.
    """

    given: Mapping[str, Any]
    borrowed: Mapping[str, object] = field(default_factory=dict)
    in_doubt: tuple[str, ...] = ()

    @classmethod
    def of(cls, env: LiveEnv, reward: object, terminated: object) -> Self:
        rules = _present(reward=reward, terminated=terminated)
        words = {name: rule for name, rule in rules.items() if isinstance(rule, str)}
        given = {name: rule for name, rule in rules.items() if name not in words}
        for name, word in words.items():
            checks.among(name, [word], ["learned", "known"])
        known = [name for name, word in words.items() if word == "known"]
        if not known:
            return cls(given)
        simulator = _stating_simulator(env, known)
        if terminated is None and simulator.terminated is not None:
            known.append("terminated")
        given |= {name: getattr(simulator, name) for name in known}
        if capabilities.is_native(env):
            return cls(given, lent(simulator))
        return cls(given, lent(simulator), in_doubt=tuple(known))

    def check(self, transitions: Transitions) -> None:
        agree = True
        if "reward" in self.in_doubt:
            rewards = self.given["reward"](transitions.states, transitions.actions, transitions.next_states)
            agree = np.allclose(rewards, transitions.rewards, _RELATIVE_ERROR, _ABSOLUTE_ERROR)
        if agree and "terminated" in self.in_doubt:
            agree = (self.given["terminated"](transitions.next_states) != transitions.terminated).sum() <= _STRAY_ENDS
        if not agree:
            raise InputError(
                "The environment's stated rules are not those of its wrappers or its step, so they cannot be 'known'."
            )


def is_told(rule: object) -> bool:
    """Whether this value of `reward` or `terminated` gives the rule away. An estimator is only a way to learn it."""
    if isinstance(rule, str):
        return rule == "known"
    return callable(rule) and not isinstance(rule, Estimator)


def with_rules(simulator: Simulator, rules: Mapping[str, Any]) -> Simulator:
    """The simulator of a model that was fitted without hearing the rules, with those in place of its own."""
    if not hasattr(simulator, "with_task") or not all(map(is_told, rules.values())):
        raise InputError(
            f"The model cannot be told {' and '.join(rules)}. Give its function a parameter for each, "
            "or build the rules into its Simulator."
        )
    told: Simulator = simulator.with_task(**rules)
    return told


def _present(**rules: object) -> dict[str, object]:
    return {name: rule for name, rule in rules.items() if rule is not None}


def _stating_simulator(env: LiveEnv, rules: list[str]) -> Simulator:
    simulator = capabilities.simulator(env.unwrapped)
    if simulator is None or simulator.observe is not None or any(getattr(simulator, name) is None for name in rules):
        raise InputError(
            f"{wrappers.name_of(env)} does not state its {' and '.join(rules)} apart from its physics, so it cannot be "
            "'known'. Leave it to be learned, or pass reward=f(states, actions, next_states) and "
            "terminated=g(next_states)."
        )
    return simulator
