"""Any finite model as an environment."""

from bisect import bisect_right
from functools import cached_property
from operator import index
from typing import TYPE_CHECKING, Any, Self

from gymnasium import spaces
from gymnasium.vector import AutoresetMode

from rltoolkit.core.errors import InputError
from rltoolkit.envs.batches import Batch, Copies
from rltoolkit.envs.native.base import NativeEnv, not_reset
from rltoolkit.envs.native.vector import NativeVectorEnv
from rltoolkit.mdp import sampling
from rltoolkit.mdp.model import MDP
from rltoolkit.mdp.outcomes import Outcome

if TYPE_CHECKING:
    import pygame


class FiniteEnv(NativeEnv):
    """Samples an `MDP`.

    Observations and actions are the model's numbers. `info["action_mask"]` marks the available actions, and an
    unavailable one runs the first that is. A cost is paid as a negative reward. `draw(surface, label)`, if
    given, paints a state.
    """

    samples_its_model = True

    def __init__(self, mdp: MDP, render_mode: str | None = None, draw: Any = None) -> None:
        super().__init__(render_mode)
        self.mdp, self.draw = mdp, draw
        self.observation_space = spaces.Discrete(mdp.n_states)
        self.action_space = spaces.Discrete(mdp.n_actions)
        self.state: int | None = None

    @cached_property
    def sampler(self) -> sampling.Sampler:
        return sampling.sampler(self.mdp)

    @cached_property
    def _views(self) -> tuple[Any, ...]:
        """Indexing a memoryview gives plain Python numbers, several times faster than an array does."""
        return *map(memoryview, self.sampler[:6]), self.mdp.available.view("int8"), self.mdp.n_actions  # type: ignore[arg-type]

    @cached_property
    def P(self) -> dict[int, dict[int, list[Outcome]]]:
        """The table of outcomes, as Gymnasium's toy-text environments give it."""
        mdp, count = self.mdp, self.mdp.n_actions
        outcomes = mdp.outcomes._replace(rewards=mdp.sign * mdp.outcomes.rewards)
        return {
            state: {
                action: outcomes.of(state * count + action) for action in range(count) if mdp.available[state, action]
            }
            for state in range(mdp.n_states)
        }

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[int, dict[str, Any]]:
        super().reset(seed=seed)
        starts = self.sampler.start_states
        self.state = int(starts[0] if len(starts) == 1 else self.sampler.starts(self.np_random.random()))
        if options and "state" in options:
            self.state = self.mdp.state_index(options["state"])
        if self.render_mode == "human":
            self.render()
        return self.state, {"action_mask": self._views[6][self.state].copy()}

    def step(self, action: Any) -> tuple[int, float, bool, bool, dict[str, Any]]:
        first, last, cumulative, successors, rewards, terminated, masks, count = self._views
        if self.state is None:
            raise not_reset()
        try:
            if not 0 <= (action := index(action)) < count:
                raise TypeError
        except TypeError:
            raise InputError(f"The action must be a whole number from 0 to {count - 1}, not {action!r}.") from None
        row = self.state * count + action
        outcome = first[row]
        if outcome < last[row]:
            outcome = bisect_right(cumulative, self.np_random.random(), outcome, last[row])
        self.state = state = successors[outcome]
        if self.render_mode == "human":
            self.render()
        return state, rewards[outcome], terminated[outcome], False, {"action_mask": masks[state].copy()}

    def as_mdp(self) -> MDP:
        return self.mdp

    def as_vector(self, num_envs: int, max_episode_steps: int | None, autoreset_mode: AutoresetMode) -> NativeVectorEnv:
        return NativeVectorEnv(self, num_envs, max_episode_steps, autoreset_mode)

    def as_batch(self) -> Batch:
        return Copies(self, with_masks=False)

    def paint(self, surface: "pygame.Surface") -> None:
        from rltoolkit.drawing import plain

        if self.draw is None:
            plain.draw_model(surface, self.mdp, self.state or 0)
        else:
            plain.draw_custom(surface, self.draw, self.mdp.state_labels[self.state or 0])

    def text(self) -> str:
        return f"{self.mdp.describe(self.state or 0)}\n"

    def __copy__(self) -> Self:
        """It shares the views, which cannot be pickled."""
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), _window=None)
        return twin

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in super().__getstate__().items() if name != "_views"}
