"""The reward and the end of an episode, for a learner that is told them and must learn only the dynamics."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from rltoolkit.agents.planners import lent
from rltoolkit.core import checks
from rltoolkit.core.errors import InputError
from rltoolkit.envs import capabilities, wrappers
from rltoolkit.envs.playing.live import LiveEnv
from rltoolkit.simulation.simulator import Ending, Reward, Simulator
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
        in_doubt: Whether the task that the environment states may not be the one that it, or a wrapper, sets.
    """

    given: Mapping[str, Any]
    borrowed: Mapping[str, object] = field(default_factory=dict)
    in_doubt: bool = False

    @classmethod
    def of(cls, env: LiveEnv, reward: str | Reward, terminated: Ending | None) -> Self:
        if not isinstance(reward, str):
            return cls(_present(reward=reward, terminated=terminated))
        checks.among("reward", [reward], ["learned", "known"])
        if reward == "learned":
            return cls(_present(terminated=terminated))
        simulator = _stating_simulator(env)
        given = _present(reward=simulator.reward, terminated=terminated or simulator.terminated)
        return cls(given, lent(simulator), in_doubt=not capabilities.is_native(env))

    def check(self, transitions: Transitions) -> None:
        if not self.in_doubt:
            return
        rewards = self.given["reward"](transitions.states, transitions.actions, transitions.next_states)
        agree = np.allclose(rewards, transitions.rewards, _RELATIVE_ERROR, _ABSOLUTE_ERROR)
        if agree and "terminated" in self.given:
            agree = (self.given["terminated"](transitions.next_states) != transitions.terminated).sum() <= _STRAY_ENDS
        if not agree:
            raise InputError(
                "The environment's stated rules are not those of its wrappers or its step, so they cannot be 'known'."
            )


def with_rules(simulator: Simulator, rules: Mapping[str, Any]) -> Simulator:
    """The simulator of a model that was fitted without hearing the rules, with those in place of its own."""
    if not hasattr(simulator, "with_task"):
        raise InputError(
            f"The model cannot be told {' and '.join(rules)}. Give its function a keyword-only parameter for each, "
            "or build the rules into its Simulator."
        )
    told: Simulator = simulator.with_task(**rules)
    return told


def _present(**rules: object) -> dict[str, object]:
    return {name: rule for name, rule in rules.items() if rule is not None}


def _stating_simulator(env: LiveEnv) -> Simulator:
    simulator = capabilities.simulator(env.unwrapped)
    if simulator is None or simulator.reward is None or simulator.observe is not None:
        raise InputError(
            f"{wrappers.name_of(env)} does not state its reward apart from its physics, so it cannot be 'known'. "
            "Leave it to be learned, or pass reward=f(states, actions, next_states) and terminated=g(next_states)."
        )
    return simulator
