"""A finite Markov decision process: states S, actions A, probabilities P(s' | s, a), rewards R(s, a) and a discount.

A step may also end the episode, so that sum_s' P(s' | s, a) + ending(s, a) = 1.
"""

from collections.abc import Hashable, Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from rltoolkit.core import checks
from rltoolkit.core.arrays import Array, Bools, Floats, Ints, Sparse, read_only
from rltoolkit.mdp import building, display, fields, frames, gathering, outcomes, titles, validation
from rltoolkit.mdp.building import Built, Listing
from rltoolkit.mdp.choosing import Terms
from rltoolkit.mdp.constructors import Constructors
from rltoolkit.mdp.labels import Axis, Labels, Search, axis
from rltoolkit.mdp.outcomes import Outcomes, Source
from rltoolkit.mdp.pairs import Pairs, every_pair
from rltoolkit.mdp.rows import Rows
from rltoolkit.mdp.titles import Titles
from rltoolkit.mdp.validation import Entries, Matrix

DEFAULT_DISCOUNT = 0.99
_REPLACEABLE = ("discount", "rewards", "start", "minimize", "state_labels", "action_labels", "titles")
_OPTIONS = ("terminal", "available", "start", "state_labels", "action_labels", "minimize")


class MDP(Constructors):
    """An immutable, sparse model with S states and A actions.

    Args:
        transitions: An (S, A, S) array, or a sparse (S*A, S) matrix with row `s*A + a`.
        rewards: (S,), paid on leaving the state; (S, A); or shaped like `transitions`. An action whose reward is
            -inf (or whose cost is inf) is unavailable.
        discount: From 0 to 1. The default is 0.99.
        ending: (S, A) probabilities that the step ends the episode. With its row, each sums to 1.
        terminal: States worth 0, as a list or an (S,) mask. Their rows are ignored.
        available: (S, A) mask of the actions that may be taken. Other rows are ignored.
        start: A state, or (S,) probabilities. The default is any state that is not terminal.
        state_labels, action_labels: Hashable names, which carry through to solutions and errors.
        minimize: Read `rewards` as costs. Values are then costs too.

    A pandas Series or DataFrame of `rewards`, `ending`, `available` or `start` is matched with the labels.
    The arguments are copied, and come back as read-only attributes of the same names. The model itself holds only
    `rows`, one for each available pair of a state and an action, and `pairs`, which says what each row stands for.
    The attributes with a cell for every pair are made when they are first read.
    """

    n_states: int
    n_actions: int
    discount: float
    minimize: bool
    state_labels: Sequence[Hashable]
    action_labels: Sequence[Hashable]
    pairs: Pairs
    own_rows: Rows  # As they are held, which may be dense.
    _terminal: Bools
    _start: Floats | None
    _source: Source | None
    _state_search: Search | None = None
    _action_search: Search | None = None
    _observations: Axis | None = None
    titles: Titles = Titles()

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
        matrix = validation.every_row(transitions)
        count, states = matrix.shape
        pairs = every_pair(states, count // states)
        self._set_terms(pairs, discount, terminal, start, state_labels, action_labels, minimize)
        # Entries come from our own builders, whose `ending` is ours to keep too.
        ending = fields.ending(self._by_label("ending", ending), pairs, copy=not isinstance(transitions, Entries))
        table = validation.as_matrix("rewards", self._by_label("rewards", rewards))
        by_row = fields.rewards_by_row(table, pairs)
        if by_row is not None:
            self._set_rows(Listing(pairs, matrix, by_row, ending), available)
        else:  # Their means need the checked probabilities.
            self._set_rows(Listing(pairs, matrix, np.zeros(count), ending), available)
            self._set_rewards(table)

    @classmethod
    def _from_listing(cls, listing: Listing, discount: float | None, **options: Any) -> Self:
        checks.among("option", options, _OPTIONS)
        available = options.pop("available", None)
        model = object.__new__(cls)
        model._set_terms(listing.pairs, discount, **options)
        model._set_rows(listing, available)
        return model

    def replace(self, **changes: Any) -> Self:
        """A model on the same transitions, with other `discount`, `rewards`, `start`, `minimize`, labels or titles."""
        checks.among("field to replace", changes, _REPLACEABLE)
        model = object.__new__(type(self))
        model._set(**{name: value for name, value in vars(self).items() if name not in _CACHED})
        for name, count in (("state_labels", self.n_states), ("action_labels", self.n_actions)):
            if name in changes:
                model._set(**{name: fields.labels(name, changes[name], count)})
        if "titles" in changes:
            model._set(titles=titles.checked(changes["titles"], self.n_states, self.n_actions))
        if "discount" in changes:
            model._set(discount=checks.number("discount", changes["discount"], 0, 1))
        if "start" in changes:
            model._set_start(changes["start"])
        if "minimize" in changes:
            model._set(minimize=bool(changes["minimize"]))
        if "rewards" in changes:
            model._set_rewards(validation.as_matrix("rewards", model._by_label("rewards", changes["rewards"])))
        elif model.minimize != self.minimize:
            model._set(own_rows=self.own_rows._replace(rewards=-self.own_rows.rewards))
        return model

    def save(self, path: str | Path, *, overwrite: bool = False) -> None:
        """Write the model to a file, for `rl.load`."""
        from rltoolkit.files.saved import archive

        archive.save(path, "model", self.as_stored(), overwrite=overwrite)

    def as_stored(self) -> object:
        """The data that a file holds in its place."""
        from rltoolkit.mdp import saving

        return saving.stored(self)

    def observed_as(self, observations: Axis) -> Self:
        """The same model, whose numbered states stand for these observations when it is matched with another."""
        model = self.replace()
        model._set(_observations=observations)
        return model

    def with_outcomes(self, outcomes: Outcomes) -> Self:
        """A model of the same states, actions, start and discount, with other outcomes, which pay rewards."""
        model = self.from_outcomes(
            outcomes,
            self.pairs,
            self.discount,
            terminal=self.terminal,
            start=self.start,
            state_labels=self.state_labels,
            action_labels=self.action_labels,
        )
        model._set(
            _state_search=self._state_search,
            _action_search=self._action_search,
            _observations=self._observations,
            titles=self.titles,
        )
        return model

    @cached_property
    def rows(self) -> Rows:
        return gathering.as_sparse(self.own_rows)

    @cached_property
    def transitions(self) -> Sparse:
        """The sparse (S*A, S) probabilities of going on. `.toarray().reshape(S, A, S)` makes them dense."""
        matrix = building.spread(self.rows, self.pairs)
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
        matrix.data = read_only(matrix.data)
        matrix.indices = read_only(matrix.indices)
        matrix.indptr = read_only(matrix.indptr)
        return matrix

    @cached_property
    def rewards(self) -> Floats:
        """(S, A) expected rewards, or costs. An unavailable action shows 0."""
        return read_only(self.as_table(self.sign * self.own_rows.rewards, 0.0))

    @cached_property
    def ending(self) -> Floats:
        """(S, A) probabilities that the step ends the episode: 1 in a terminal state."""
        return read_only(self.as_table(self.own_rows.ending_probabilities(), 0.0))

    @cached_property
    def available(self) -> Bools:
        """(S, A) mask of the actions that may be taken."""
        return read_only(self.as_table(np.ones(self.pairs.n_rows, np.bool_), False))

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
        """What a sampler draws from, for each row: the source's own outcomes, where it had any."""
        rewards = self.sign * self.rows.rewards
        if self._source is None:
            return outcomes.ended_at(outcomes.of_rows(self.rows, rewards), self.rows, self._terminal)
        return outcomes.ended_at(self._source.made(rewards), self.rows, self._terminal)

    @property
    def nbytes(self) -> int:
        """The memory that the model's own arrays take."""
        arrays = (*self.own_rows, self.pairs.actions, self._terminal, self._start)
        return sum(array.nbytes for array in arrays if array is not None)

    @property
    def sign(self) -> float:
        """What turns this model's numbers into rewards: -1 for costs, else 1."""
        return -1.0 if self.minimize else 1.0

    def state_index(self, label: Hashable) -> int:
        """The number of the state with this label."""
        return fields.index("state", label, self.state_labels, lambda: self._state_numbers)

    def action_index(self, label: Hashable) -> int:
        """The number of the action with this label."""
        return fields.index("action", label, self.action_labels, lambda: self._action_numbers)

    def action_name(self, action: int) -> str:
        """What to call the action with this number: its name among the `titles`, or else its label."""
        if self.titles.action_names:
            return self.titles.action_names[action]
        return str(self.action_labels[action])

    def actions_of(self, rows: Array) -> Ints:
        """The action that each of these row numbers stands for."""
        return self.pairs.actions_of(rows)

    def rows_of(self, actions: Array) -> Ints:
        """The row of each state's one of the (S,) `actions`, or -1 where that is not available."""
        return self.pairs.rows_of(actions)

    def as_table(self, by_row: Array, unavailable: float) -> Array:
        """A number for each row, as an (S, A) table."""
        return self.pairs.as_table(by_row, unavailable)

    def by_row(self, table: Array) -> Array:
        """An (S, A) table, as a number for each row."""
        return self.pairs.by_row(table)

    def describe(self, state: int) -> str:
        return f"state {self.state_labels[state]!r}"

    def __repr__(self) -> str:
        return f"MDP({self.n_states:,} states, {self.n_actions:,} actions, discount {self.discount:g})"

    def _repr_html_(self) -> str:
        return display.as_html(self)

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"An MDP cannot be changed. Use mdp.replace({name}=...).")

    def _set(self, **attributes: object) -> None:
        self.__dict__.update(attributes)

    @cached_property
    def _state_numbers(self) -> dict[Hashable, int]:
        return fields.numbered(self.state_labels)

    @cached_property
    def _action_numbers(self) -> dict[Hashable, int]:
        return fields.numbered(self.action_labels)

    @property
    def _terms(self) -> Terms:
        return Terms(self.state_labels, self.action_labels, self._terminal, self.minimize)

    def _by_label(self, name: str, given: Any) -> Any:
        """An (S,) Series or an (S, A) DataFrame as an array in this model's order. Anything else is left as it is."""
        if frames.is_frame(given) and given.shape in ((self.n_states,), (self.n_states, self.n_actions)):
            return frames.aligned(name, given, self.labels)
        return given

    def _set_terms(
        self,
        pairs: Pairs,
        discount: float | None,
        terminal: fields.States | None = None,
        start: fields.Start | None = None,
        state_labels: Iterable[Hashable] | None = None,
        action_labels: Iterable[Hashable] | None = None,
        minimize: bool = False,
    ) -> None:
        """Everything but the rows."""
        states, actions = pairs.shape
        self._set(
            n_states=states,
            n_actions=actions,
            discount=checks.number("discount", DEFAULT_DISCOUNT if discount is None else discount, 0, 1),
            minimize=bool(minimize),
            state_labels=fields.labels("state_labels", state_labels, states),
            action_labels=fields.labels("action_labels", action_labels, actions),
        )
        self._set(_terminal=fields.terminal(terminal, self.state_labels, self.state_index))
        self._set_start(start)

    def _set_start(self, start: fields.Start | None) -> None:
        if frames.is_frame(start):
            start = frames.aligned("start", start, self.labels, optional=True)
        self._set(_start=fields.start(start, self.n_states, self.state_index))

    def _set_rows(self, listing: Listing, available: ArrayLike | None) -> None:
        allowed = fields.available(self._by_label("available", available), listing.pairs)
        rows, pairs, source = building.build(listing, allowed, self._terms)
        self._set(own_rows=rows, pairs=pairs, _source=source)

    def _set_rewards(self, table: Sparse) -> None:
        rows, pairs, source = building.with_rewards(Built(self.rows, self.pairs, self._source), table, self._terms)
        self._set(own_rows=rows, rows=rows, pairs=pairs, _source=source)


_CACHED = frozenset(name for name, member in vars(MDP).items() if isinstance(member, cached_property))
