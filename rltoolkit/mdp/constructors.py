"""The `MDP.from_...` methods. Each reads one layout into a `Listing` of pairs, from which the model is built."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sized
from typing import TYPE_CHECKING, Any, Self

from numpy.typing import ArrayLike

from rltoolkit.core import checks
from rltoolkit.core.errors import InputError
from rltoolkit.mdp import building, coordinates, dynamics, fields, layouts, tabulating
from rltoolkit.mdp.building import Listing
from rltoolkit.mdp.choosing import forbidding
from rltoolkit.mdp.exploring import Actions, Step, explore
from rltoolkit.mdp.outcomes import Outcomes
from rltoolkit.mdp.pairs import Pairs
from rltoolkit.mdp.validation import Matrix


class Constructors:
    """A base of `MDP`. Any `options` are those of its own constructor."""

    if TYPE_CHECKING:  # `MDP` has these.

        def __init__(self, transitions: Matrix, rewards: Matrix, discount: float | None, **options: Any) -> None: ...

        @classmethod
        def _from_listing(cls, listing: Listing, discount: float | None, **options: Any) -> Self: ...

        def _set(self, **attributes: object) -> None: ...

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
        listing = layouts.read_pairs(states, actions, transitions, rewards, options.pop("ending", None))
        return cls._from_listing(listing, discount, **options)

    @classmethod
    def from_table(cls, table: layouts.OutcomeTable, discount: float | None = None, **options: Any) -> Self:
        """From Gymnasium's `table[s][a] = [(probability, next state, reward, terminated), ...]`.

        An action that is missing or has no outcomes is unavailable.
        """
        packed, pairs, states, actions = layouts.read_table(table)
        options.setdefault("state_labels", states)
        options.setdefault("action_labels", actions)
        return cls.from_outcomes(packed, pairs, discount, **options)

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
        explored = explore(step, starts, actions, checks.whole("max_states", max_states), forbidding(minimize))
        model = cls.from_outcomes(
            explored.outcomes,
            explored.pairs,
            discount,
            terminal=explored.terminal,
            start=starts,
            state_labels=explored.states,
            action_labels=explored.actions,
            minimize=minimize,
        )
        model._set(_state_search=explored.state_search, _action_search=explored.action_search)
        return model

    @classmethod
    def from_dynamics(
        cls,
        step: dynamics.BatchStep,
        *,
        shape: int | Iterable[int],
        actions: dynamics.Values,
        shocks: dynamics.Values | None = None,
        probabilities: ArrayLike | None = None,
        discount: float | None = None,
        start: fields.Start | None = None,
        terminal: fields.States | None = None,
        minimize: bool = False,
    ) -> Self:
        """From `step(states, actions, shocks)`, which gives `(next states, rewards[, ends])` for n outcomes at once.

        It takes (n, d), (n,) and (n,) arrays, is called on chunks, and must give the same results each time. A reward
        of -inf makes its action unavailable. A next state must be on the grid, unless it follows that or an end.

        Args:
            shape: How many values each of the d coordinates takes, from 0. States are numbered in C order, and labelled
                with their coordinates: a tuple or, where there is only one, a number.
            actions, shocks: How many there are, or the values that `step` is given. Those of actions are their labels.
            probabilities: Of each shock. By default they are equal. With neither, there is one shock.
            start, terminal: As for `MDP`, or an array of this `shape`. Terminal states are never stepped.
        """
        if shocks is None:
            shocks = len(probabilities) if isinstance(probabilities, Sized) else 1
        given = dynamics.read(step, shape, actions, shocks, probabilities, terminal, minimize)
        return cls._from_listing(
            tabulating.tabulate(given),
            discount,
            terminal=given.terminal,
            start=coordinates.by_state(start, given.state_labels),
            state_labels=given.state_labels,
            action_labels=given.action_labels,
            minimize=minimize,
        )

    @classmethod
    def from_outcomes(
        cls,
        outcomes: Outcomes | Callable[[], Outcomes],
        pairs: Pairs | int,
        discount: float | None = None,
        **options: Any,
    ) -> Self:
        """From packed outcomes, or a function that makes them, to be called again if they are sampled.

        They have a row for each of the `pairs` or, given the number of actions A, row `s * A + a`.
        """
        return cls._from_listing(building.of_outcomes(outcomes, pairs), discount, **options)
