"""Any finite model as an environment."""

from functools import cached_property
from operator import index
from typing import TYPE_CHECKING, Any, Self

from gymnasium import spaces
from gymnasium.vector import AutoresetMode

from rltoolkit.core.arrays import Action
from rltoolkit.core.errors import InputError
from rltoolkit.envs.native.action_masks import masks_of
from rltoolkit.envs.native.base import Draw, NativeEnv
from rltoolkit.envs.native.dynamics import FiniteDynamics
from rltoolkit.envs.native.vector import NativeVectorEnv, not_reset
from rltoolkit.envs.playing.batches import Batch, Copies
from rltoolkit.mdp import sampling
from rltoolkit.mdp.model import MDP
from rltoolkit.mdp.outcomes import Outcome
from rltoolkit.mdp.sampling import pick

if TYPE_CHECKING:
    import pygame


class FiniteEnv(NativeEnv):
    """Samples an `MDP`.

    Observations and actions are the model's numbers. `info["action_mask"]` marks the available actions, and an
    unavailable one runs the first that is. A cost is paid as a negative reward. `draw(surface, label)`, if
    given, paints a state.
    """

    samples_its_model = True
    constant_attributes: tuple[str, ...] = ("mdp", "sampler")

    def __init__(self, mdp: MDP, render_mode: str | None = None, draw: Draw | None = None) -> None:
        super().__init__(render_mode)
        self.mdp = mdp
        self.draw = draw
        self.observation_space = spaces.Discrete(mdp.n_states)
        self.action_space = spaces.Discrete(mdp.n_actions)
        self.state: int | None = None

    @cached_property
    def sampler(self) -> sampling.Sampler:
        return sampling.sampler(self.mdp)

    @cached_property
    def P(self) -> dict[int, dict[int, list[Outcome]]]:
        """The table of outcomes, as Gymnasium's toy-text environments give it."""
        mdp = self.mdp
        outcomes = mdp.outcomes._replace(rewards=mdp.sign * mdp.outcomes.rewards)

        def choices(state: int) -> dict[int, list[Outcome]]:
            actions = mdp.pairs.actions_in(state).tolist()
            return {action: outcomes.of(row) for row, action in enumerate(actions, int(mdp.pairs.first[state]))}

        return {state: choices(state) for state in range(mdp.n_states)}

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[int, dict[str, Any]]:
        super().reset(seed=seed)
        *_, masks, _, _ = self._views
        starts = self.sampler.start_states
        if len(starts) == 1:
            self.state = int(starts[0])
        else:
            self.state = int(self.sampler.starts(self.np_random.random()))
        if options and "state" in options:
            self.state = self.mdp.state_index(options["state"])
        if self.render_mode == "human":
            self.render()
        return self.state, {"action_mask": masks[self.state].copy()}

    def step(self, action: Action) -> tuple[int, float, bool, bool, dict[str, Any]]:
        first, last, cumulative, successors, rewards, terminated, masks, n_actions, has_every_pair = self._views
        if self.state is None:
            raise not_reset()
        try:
            action = index(action)
        except TypeError:
            raise _bad_action(action, n_actions) from None
        if not 0 <= action < n_actions:
            raise _bad_action(action, n_actions)
        if has_every_pair:  # This spares most models a call.
            row = self.state * n_actions + action
        else:
            row = sampling.played_row(self.sampler, n_actions, self.state, action)
        outcome = first[row]
        if outcome < last[row]:  # A certain outcome needs no random number.
            outcome = pick(cumulative, self.np_random.random(), outcome, last[row])
        state = successors[outcome]
        self.state = state
        if self.render_mode == "human":
            self.render()
        return state, rewards[outcome], terminated[outcome], False, {"action_mask": masks[state].copy()}

    def as_mdp(self) -> MDP:
        return self.mdp

    def as_batch(self) -> Batch:
        return Copies(self, with_masks=False)

    def as_vector(self, num_envs: int, max_episode_steps: int | None, autoreset_mode: AutoresetMode) -> NativeVectorEnv:
        return NativeVectorEnv(self, num_envs, max_episode_steps, autoreset_mode)

    def vector_dynamics(self) -> FiniteDynamics:
        return FiniteDynamics(self.sampler, masks_of(self.mdp), self.mdp.pairs.is_full)

    def paint(self, surface: "pygame.Surface") -> None:
        from rltoolkit.drawing import plain

        if self.draw is None:
            plain.draw_states(surface, self.mdp.state_labels, self.state or 0)
        else:
            plain.draw_custom(surface, self.draw, self.mdp.state_labels[self.state or 0])

    def text(self) -> str:
        return f"{self.mdp.describe(self.state or 0)}\n"

    @cached_property
    def _views(self) -> tuple[Any, ...]:
        """What `step` reads. Indexing a memoryview gives plain Python numbers, several times faster than an array."""
        sampler = self.sampler
        arrays = (
            sampler.first,
            sampler.last,
            sampler.cumulative,
            sampler.successors,
            sampler.rewards,
            sampler.terminated,
        )
        has_every_pair = len(sampler.row_actions) == 0
        return *(array.data for array in arrays), masks_of(self.mdp), self.mdp.n_actions, has_every_pair

    def __copy__(self) -> Self:
        """A shallow copy shares the views, which a pickle must leave out."""
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), _window=None)
        return twin

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in super().__getstate__().items() if name != "_views"}


def _bad_action(action: object, n_actions: int) -> InputError:
    return InputError(f"The action must be a whole number from 0 to {n_actions - 1}, not {action!r}.")
