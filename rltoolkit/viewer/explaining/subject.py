"""What the viewer knows of one lane's finite world: its names, its model, and the true values.

The model and the truth are for show. No agent is given them, and finding them changes nothing in the run.
"""

import contextlib
import math
import threading
import weakref
from concurrent.futures import Future
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rltoolkit.core import generators
from rltoolkit.core.arrays import Array, Bools, Floats, Ints
from rltoolkit.core.errors import InputError
from rltoolkit.drawing import lettering
from rltoolkit.envs import capabilities, conversion, registry
from rltoolkit.envs.spaces.layout import Layout, keeps_numbers, stated_model
from rltoolkit.envs.wrappers import Env
from rltoolkit.mdp.coordinates import Coordinates
from rltoolkit.mdp.labels import is_whole, key
from rltoolkit.mdp.model import MDP
from rltoolkit.solvers import policies
from rltoolkit.solvers.policy_value import policy_value
from rltoolkit.solvers.solve import solve


class Truth(NamedTuple):
    """(S,) values: the optimal ones, with (S, A) Q-values and best actions, or else those of a given policy.

    `states` are those in which an episode may have to act, and whose values are finite.
    """

    values: Floats
    states: Ints
    q_values: Floats | None = None
    best_actions: Bools | None = None


# By model and discount. Agents side by side share their model, and it is solved once.
_optima: weakref.WeakKeyDictionary[MDP, dict[float, Future[Truth | None]]] = weakref.WeakKeyDictionary()


class Subject:
    def __init__(self, env: Env) -> None:
        self.env = env
        self.world = Layout.of(env)
        self.mdp: MDP | None = None
        self._has_looked = False
        self._policy_values: dict[float, Future[Truth | None]] = {}

    def find_model(self, busy: bool) -> None:
        """Somebody else's environment is read only while no trainer is `busy` with it."""
        if self._has_looked or (busy and not capabilities.is_native(self.env)):
            return
        self._has_looked = True
        if self.world.is_finite and keeps_numbers(self.env) and conversion.has_table(self.env):
            with contextlib.suppress(InputError), generators.kept():
                self.mdp = conversion.to_mdp(self.env, check=False)

    @property
    def minimize(self) -> bool:
        return self.world.minimize

    def truth(self, discount: float | None, policy: Array | None, wait: bool) -> Truth | None:
        """The optimum, or what one `policy` is worth. None if there is none, or until its own thread has found it."""
        if self.mdp is None:
            return None
        if discount is None:
            discount = self.mdp.discount
        known = _optima.setdefault(self.mdp, {}) if policy is None else self._policy_values
        if discount not in known:
            known[discount] = Future()
            job = (known[discount], self.mdp.replace(discount=discount), policy)
            threading.Thread(target=_find_truth, args=job, daemon=True).start()
        if wait or known[discount].done():
            return known[discount].result()
        return None

    def state_of(self, label: object) -> int:
        """A state's number, from its label, its place such as (row, column), or its observation."""
        if not self.world.is_finite:
            raise InputError("Only a world with finitely many states and actions has sums to explain.")
        place = None if self._shape is None else Coordinates(self._shape).place(label)
        if place is not None:
            return place
        stated = stated_model(self.env)
        if stated is not None and self.world.is_ours:
            return stated.state_index(label)
        texts = self.world.labels.states.texts
        if key(label) not in texts:
            raise InputError(f"There is no state {label!r}: they run from {texts[0]} to {texts[-1]}.")
        return texts.index(key(label))

    def name(self, state: int) -> str:
        """Its label or, where states are only numbered, its place."""
        if self._shape is not None:
            return str(Coordinates(self._shape)[state])
        return str(self.world.state_label(state))

    def action_name(self, action: int) -> str:
        """A bare number would be lost among the card's others, so it follows a word."""
        name = self.world.action_name(action)
        if not is_whole(name):
            return name
        word = self.world.titles.action.partition(" (")[0].lower()
        if not word or " " in word:
            word = "action"
        return f"{word} {lettering.true_minus(name)}"

    def title(self, state: int) -> str:
        if self._shape is not None and len(self._shape) == 2:
            row, column = divmod(state, self._shape[1])
            return f"Row {row}, column {column}"
        return f"State {self.name(state)}"

    @cached_property
    def _shape(self) -> tuple[int, ...] | None:
        """That within which a state's number is its place."""
        if self.world.names_states or not keeps_numbers(self.env):
            return None
        arrangement = registry.stock_facts(self.env.unwrapped).arrangement
        text_map = capabilities.text_map(self.env)
        if arrangement is not None:
            shape: tuple[int, ...] = arrangement().shape
        elif text_map is not None:
            shape = (len(text_map.symbols), len(text_map.symbols[0]))
        else:
            return None
        return shape if math.prod(shape) == len(self.world.labels.states) else None


def _find_truth(answer: Future[Truth | None], mdp: MDP, policy: Array | None) -> None:
    try:
        answer.set_result(_truth(mdp, policy))
    except InputError:  # The values may be unbounded, which does not stop a learner.
        answer.set_result(None)
    except BaseException as error:
        answer.set_exception(error)


def _truth(mdp: MDP, policy: Array | None) -> Truth:
    acting = policies.acted_in(mdp)
    if policy is not None:
        values = policy_value(mdp, policy)
        return Truth(values, np.flatnonzero(acting & np.isfinite(values)))
    best = solve(mdp, progress=False)
    return Truth(best.values, np.flatnonzero(acting & np.isfinite(best.values)), best.q_values, best.best_actions)
