"""A finite Markov decision process: states S, actions A, probabilities P(s' | s, a), rewards R(s, a) and a discount.

A step may also end the episode, so that sum_s' P(s' | s, a) + ending(s, a) = 1.
"""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from rltoolkit.core import checks
from rltoolkit.core.arrays import Array, Bools, Floats, Ints, Sparse, read_only
from rltoolkit.core.errors import InputError
from rltoolkit.mdp import fields, frames, layouts, validation
from rltoolkit.mdp.exploring import Actions, Step, explore
from rltoolkit.mdp.labels import Axis, Labels, Search, axis
from rltoolkit.mdp.outcomes import Outcomes, OutcomeTable, describe_row, read_table
from rltoolkit.mdp.rows import INDEX, Rows
from rltoolkit.mdp.validation import Entries, Matrix

DEFAULT_DISCOUNT = 0.99
_REPLACEABLE = ("discount", "rewards", "start", "minimize", "state_labels", "action_labels")


class MDP:
    """An immutable, sparse model with S states and A actions.

    Args:
        transitions: An (S, A, S) array, or a sparse (S*A, S) matrix with row `s*A + a`.
        rewards: (S,), paid on leaving the state; (S, A); or shaped like `transitions`.
        discount: From 0 to 1. The default is 0.99.
        ending: (S, A) probabilities that the step ends the episode. With its row, each sums to 1.
        terminal: States worth 0, as a list or an (S,) mask. Their rows are ignored.
        available: (S, A) mask of the actions that may be taken. Other rows are ignored.
        start: A state, or (S,) probabilities. The default is any state that is not terminal.
        state_labels, action_labels: Hashable names, which carry through to solutions and errors.
        minimize: Read `rewards` as costs. Values are then costs too.

    A pandas Series or DataFrame of `rewards`, `ending`, `available` or `start` is matched with the labels.
    The arguments are copied, and come back as read-only attributes of the same names.
    """

    n_states: int
    n_actions: int
    discount: float
    minimize: bool
    state_labels: Sequence[Hashable]
    action_labels: Sequence[Hashable]
    rows: Rows
    _terminal: Bools
    _ending: Floats
    _start: Floats | None
    _source: Callable[[], Outcomes] | Outcomes | None
    _state_search: Search | None = None
    _action_search: Search | None = None
    _observations: Axis | None = None

    def __init__(
        self,
        transitions: Matrix | Entries,
        rewards: Matrix,
        discount: float | None = None,
        *,
        ending: ArrayLike | None = None,
        terminal: fields.States | None = None,
        available: ArrayLike | None = None,
        start: fields.Start | None = None,
        state_labels: Iterable[Hashable] | None = None,
        action_labels: Iterable[Hashable] | None = None,
        minimize: bool = False,
    ) -> None:
        given = validation.entries(transitions)
        states = given.states
        actions = given.actions
        if discount is None:
            discount = DEFAULT_DISCOUNT
        self._set(
            n_states=states,
            n_actions=actions,
            discount=checks.number("discount", discount, 0, 1),
            minimize=bool(minimize),
            state_labels=fields.labels("state_labels", state_labels, states),
            action_labels=fields.labels("action_labels", action_labels, actions),
        )
        self._set(_terminal=fields.terminal(terminal, states, self.state_index))
        available = self._by_label("available", available)
        ending = self._by_label("ending", ending)
        is_available = fields.available(available, self._terminal, actions, self.describe)
        # Entries come from our own builders, whose `ending` is ours to keep too.
        self._set(_ending=fields.ending(ending, states, actions, copy=not isinstance(transitions, Entries)))
        self._set_transitions(given, is_available)
        self._set_start(start)
        self._set_rewards(rewards, is_available)

    @classmethod
    def from_action_matrices(
        cls, transitions: Iterable[Matrix], rewards: Matrix, discount: float | None = None, **options: Any
    ) -> Self:
        """From one (S, S) matrix for each action, dense or sparse: pymdptoolbox's layout.

        `rewards` is (S,), (S, A), or one (S, S) matrix for each action.
        """
        stacked = layouts.interleave("transitions", transitions)
        if layouts.is_per_action(rewards):
            rewards = layouts.interleave("rewards", rewards)
        return cls(stacked, rewards, discount, **options)

    @classmethod
    def from_pairs(
        cls,
        states: ArrayLike,
        actions: ArrayLike,
        transitions: Matrix,
        rewards: ArrayLike,
        discount: float | None = None,
        **options: Any,
    ) -> Self:
        """From the L feasible pairs `(states[i], actions[i])`, in any order: QuantEcon's layout.

        `transitions` is (L, S), dense or sparse. `rewards`, and `ending` if given, are (L,).
        """
        matrix, pairs = layouts.spread_pairs(states, actions, transitions)
        if options.get("ending") is not None:
            options["ending"] = pairs.spread("ending", options["ending"])
        return cls(matrix, pairs.spread("rewards", rewards), discount, available=pairs.listed(), **options)

    @classmethod
    def from_table(cls, table: OutcomeTable, discount: float | None = None, **options: Any) -> Self:
        """From Gymnasium's `table[s][a] = [(probability, next state, reward, terminated), ...]`.

        An action that is missing or has no outcomes is unavailable.
        """
        outcomes, states, actions = read_table(table)
        options.setdefault("state_labels", states)
        options.setdefault("action_labels", actions)
        return cls.from_outcomes(outcomes, len(actions), discount, **options)

    @classmethod
    def from_function(
        cls,
        step: Step,
        *,
        start: Hashable | Mapping[Hashable, float],
        actions: Iterable[Hashable] | Actions,
        discount: float | None = None,
        minimize: bool = False,
        max_states: int = 2_000_000,
    ) -> Self:
        """From `step(state, action)`, which gives `(probability, next state, reward[, terminated])` items.

        States and actions are any hashable values, found by exploring from `start` (a state, or a mapping
        from states to probabilities). `actions` is a list, or a function of the state. A state with no actions
        is terminal, as is one that only the end of an episode leads to.

        They are numbered in the order found, except that the whole numbers 0 to n - 1, with none missing, keep their
        own numbers. Any other labels then come after those.
        """
        if not isinstance(start, Mapping | Hashable):
            raise InputError(f"start must be a hashable state or a dict of states' chances, not {start!r}.")
        starts = dict(start) if isinstance(start, Mapping) else {start: 1.0}
        if not callable(actions):
            actions = tuple(actions)
        explored = explore(step, starts, actions, checks.whole("max_states", max_states))
        count = len(explored.actions)
        model = cls.from_outcomes(
            explored.outcomes,
            count,
            discount,
            terminal=np.diff(explored.outcomes.indptr[::count]) == 0,
            start=starts,
            state_labels=explored.states,
            action_labels=explored.actions,
            minimize=minimize,
        )
        model._set(_state_search=explored.state_search, _action_search=explored.action_search)
        return model

    @classmethod
    def from_outcomes(
        cls, outcomes: Outcomes | Callable[[], Outcomes], actions: int, discount: float | None = None, **options: Any
    ) -> Self:
        """From packed outcomes, or a function that makes them, to be called again if they are sampled."""
        packed = outcomes() if callable(outcomes) else outcomes
        states = (len(packed.indptr) - 1) // actions
        entries, rewards, ending = validation.summarise(packed, states, actions)
        del packed  # If a function made them, their memory is free for the model.
        options.setdefault("available", (entries.indptr[1:] > entries.indptr[:-1]).reshape(states, actions))
        model = cls(entries, rewards, discount, ending=ending, **options)
        model._set(_source=outcomes)
        return model

    def replace(self, **changes: Any) -> Self:
        """A model on the same transitions, with another `discount`, `rewards`, `start`, `minimize` or labels."""
        checks.among("field to replace", changes, _REPLACEABLE)
        model = object.__new__(type(self))
        cached = {name for name, member in vars(MDP).items() if isinstance(member, cached_property)}
        model._set(**{name: value for name, value in vars(self).items() if name not in cached})
        for name, count in (("state_labels", self.n_states), ("action_labels", self.n_actions)):
            if name in changes:
                model._set(**{name: fields.labels(name, changes[name], count)})
        if "discount" in changes:
            model._set(discount=checks.number("discount", changes["discount"], 0, 1))
        if "start" in changes:
            model._set_start(changes["start"])
        if "rewards" in changes or "minimize" in changes:
            model._set(minimize=bool(changes.get("minimize", self.minimize)))
            model._set_rewards(changes.get("rewards", self.rewards), self.available)
            if "rewards" not in changes:
                model._set(_source=self._source)
            elif model._source is None and self._source is not None:
                model._set(_source=layouts.with_rewards(self.outcomes, model.rewards))
        return model

    def observed_as(self, observations: Axis) -> Self:
        """The same model, whose numbered states stand for these observations when it is matched with another."""
        model = self.replace()
        model._set(_observations=observations)
        return model

    def with_outcomes(self, outcomes: Outcomes) -> Self:
        """A model of the same states, actions, start and discount, with other outcomes, which pay rewards."""
        model = self.from_outcomes(
            outcomes,
            self.n_actions,
            self.discount,
            terminal=self.terminal,
            available=self.available,
            start=self.start,
            state_labels=self.state_labels,
            action_labels=self.action_labels,
        )
        model._set(
            _state_search=self._state_search, _action_search=self._action_search, _observations=self._observations
        )
        return model

    @cached_property
    def transitions(self) -> Sparse:
        """The sparse (S*A, S) probabilities of going on. `.toarray().reshape(S, A, S)` makes them dense."""
        matrix = self.rows.matrix().copy()
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
        matrix.data = read_only(matrix.data)
        matrix.indices = read_only(matrix.indices)
        matrix.indptr = read_only(matrix.indptr)
        return matrix

    @cached_property
    def rewards(self) -> Floats:
        """(S, A) expected rewards, or costs. An unavailable action shows 0."""
        return read_only(np.where(self.available, self.sign * self._table(self.rows.rewards), 0.0))

    @cached_property
    def ending(self) -> Floats:
        """(S, A) probabilities that the step ends the episode: 1 in a terminal state."""
        given = self._table(self._ending) if len(self._ending) else 0.0
        return read_only(np.where(self._terminal[:, None], 1.0, given) * self.available)

    @cached_property
    def available(self) -> Bools:
        return read_only(self._table(self.rows.rewards) > -np.inf)

    @property
    def terminal(self) -> Bools:
        return read_only(self._terminal)

    @cached_property
    def labels(self) -> Labels:
        """The labels as they are matched with another world's."""
        states = axis(self.state_labels, self._state_search)
        if states.origin == "numbered" and self._observations is not None:
            states = self._observations
        return Labels(states, axis(self.action_labels, self._action_search))

    @cached_property
    def start(self) -> Floats:
        """(S,) probabilities of the first state."""
        if self._start is not None:
            return read_only(self._start)
        possible = ~self._terminal | self._terminal.all()
        return read_only(possible / possible.sum())

    @cached_property
    def outcomes(self) -> Outcomes:
        """What a sampler draws from: the source's own outcomes, where it had any."""
        source = self._source
        if callable(source):
            source = source()
        elif source is None:
            source = layouts.outcomes_of(self.rows, self.ending.ravel(), self.rewards.ravel(), None)
        return layouts.ended_at(source, self._terminal, self.n_actions)

    @property
    def nbytes(self) -> int:
        """The memory that the model's own arrays take."""
        return sum(array.nbytes for array in (*self.rows, self._terminal, self._start) if array is not None)

    @property
    def sign(self) -> float:
        """What turns this model's numbers into rewards: -1 for costs, else 1."""
        return -1.0 if self.minimize else 1.0

    def state_index(self, label: Hashable) -> int:
        """The number of the state with this label."""
        return fields.index("state", label, self.state_labels, lambda: self._state_numbers)

    def action_index(self, label: Hashable) -> int:
        """The number of the action with this label."""
        return fields.index("action", label, self.action_labels, lambda: fields.numbered(self.action_labels))

    def actions_of(self, rows: Array) -> Ints:
        """The action that each of these row numbers stands for."""
        return np.remainder(rows, self.n_actions, dtype=np.int64)

    def rows_of(self, actions: Array) -> Ints:
        """The row of each state's one of the (S,) `actions`, or -1 where that is not available."""
        rows = self.rows.first[:-1] + actions.astype(np.int64)
        return np.where(self.rows.rewards[rows] > -np.inf, rows, -1)

    def as_table(self, by_row: Array, unavailable: float) -> Array:
        """A number for each row, as an (S, A) table."""
        return np.where(self.available, self._table(by_row), by_row.dtype.type(unavailable))

    def by_row(self, table: Array) -> Array:
        """An (S, A) table, as a number for each row."""
        return table.ravel()

    def describe(self, state: int) -> str:
        return f"state {self.state_labels[state]!r}"

    def __repr__(self) -> str:
        return f"MDP({self.n_states:,} states, {self.n_actions:,} actions, discount {self.discount:g})"

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"An MDP cannot be changed. Use mdp.replace({name}=...).")

    def _set(self, **attributes: object) -> None:
        self.__dict__.update(attributes)

    @cached_property
    def _state_numbers(self) -> dict[Hashable, int]:
        return fields.numbered(self.state_labels)

    def _table(self, by_row: Floats) -> Floats:
        return by_row.reshape(self.n_states, self.n_actions)

    def _describe_row(self, row: int) -> str:
        return describe_row(self.state_labels, self.action_labels, row)

    def _by_label(self, name: str, given: Any) -> Any:
        """An (S,) Series or an (S, A) DataFrame as an array in this model's order. Anything else is left as it is."""
        if frames.is_frame(given) and given.shape in ((self.n_states,), (self.n_states, self.n_actions)):
            return frames.aligned(name, given, self.labels)
        return given

    def _set_start(self, start: fields.Start | None) -> None:
        if frames.is_frame(start):
            start = frames.aligned("start", start, self.labels, optional=True)
        self._set(_start=fields.start(start, self.n_states, self.state_index))

    def _set_transitions(self, given: Entries, is_available: Bools) -> None:
        """Check and copy the live rows: those of available actions, outside terminal states."""
        live = is_available.ravel()
        ends = np.zeros(is_available.size, np.bool_)
        if self._terminal.any():
            ends = (is_available & self._terminal[:, None]).ravel()
            live = live & ~ends
        own = validation.normalised(given, self._ending, live, self._describe_row)
        if len(self._ending):
            ends |= live & (self._ending > 0)
            self._table(self._ending)[np.flatnonzero(self._terminal)] = 1.0
        first_rows = np.arange(0, is_available.size + 1, self.n_actions, dtype=INDEX)
        no_rewards_yet = np.empty(0)
        rows = Rows(first_rows, own.indptr, own.successors, own.probabilities, no_rewards_yet, ends, self._ending)
        self._set(rows=rows)

    def _set_rewards(self, rewards: Matrix, is_available: Bools) -> None:
        expected, by_entry = fields.rewards(self._by_label("rewards", rewards), self.rows, is_available.shape)
        signed = fields.signed_rewards(expected, self.sign, is_available, self._terminal, self._describe_row)
        self._set(rows=self.rows._replace(rewards=signed), _source=None)
        if by_entry is not None:
            rewards_at_ends = np.zeros(is_available.size)
            self._set(_source=layouts.outcomes_of(self.rows, self.ending.ravel(), rewards_at_ends, by_entry))
