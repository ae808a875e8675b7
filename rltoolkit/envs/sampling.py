"""Gathering experience."""

import copy
from collections.abc import Callable, Iterator, Mapping
from types import MappingProxyType
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import iterate

from rltoolkit.core import checks
from rltoolkit.core.arrays import Array, Bools
from rltoolkit.core.errors import InputError
from rltoolkit.envs import wrappers
from rltoolkit.envs.live import LiveEnv
from rltoolkit.envs.loading import as_env
from rltoolkit.envs.native.finite import FiniteEnv
from rltoolkit.envs.native.vector import NativeVectorEnv
from rltoolkit.envs.sb3 import models
from rltoolkit.envs.spaces import masks
from rltoolkit.envs.spaces.fitting import check_spaces, spaces_of
from rltoolkit.envs.spaces.layout import Layout
from rltoolkit.envs.wrappers import Env
from rltoolkit.simulation.rollouts import seeds
from rltoolkit.simulation.transitions import Transitions

Record = tuple[Any, Any, float, Any, bool, bool]
Info = Mapping[str, Any]
_NO_INFO: Info = MappingProxyType({})


def collect(env: Any, steps: int, seed: int | None = None, *, agent: Any = None) -> Transitions:
    """Exactly `steps` transitions of random play, or of `agent`'s, from an environment or a vector of them.

    Random play keeps to the available actions. No transition spans two episodes. States are the observations,
    flattened.
    """
    steps, seeding = checks.whole("steps", steps), seeds(seed)
    if not isinstance(env, VectorEnv):
        env = as_env(env)
        limit = wrappers.time_limit(env) or wrappers.DEFAULT_LIMIT
        # Each copy runs several whole episodes, so that late states are as common as in one long run.
        lanes = min(steps // (4 * limit), 256)
        if lanes < 4 or agent is not None or not wrappers.is_bare(env, "rltoolkit"):
            live = LiveEnv(env, steps, next(seeding))
            space = env.action_space
            act = random_policy(space, next(seeding)) if agent is None else Player(_fitted(agent, env), space)
            return as_transitions([record for episode in episodes(live, act) for record in episode], env)
        vector = NativeVectorEnv(env.unwrapped, lanes, limit)
        return _collect_vector(vector, steps, seeding, None, _facts(env), masked=Layout.of(env).available is not None)
    agent = _fitted(agent, env.single if isinstance(env, NativeVectorEnv) else env)
    return _collect_vector(env, steps, seeding, agent, {"action_space": env.single_action_space}, masked=True)


def _fitted(agent: Any, env: Any) -> Any:
    """The agent for this environment, or vector of them. One that was trained on other spaces is refused."""
    if models.is_sb3(agent):
        observations, actions = spaces_of(env)
        return models.preprocessed(agent, [observations], [actions])
    if not hasattr(agent, "fitted_to"):
        return agent
    if not isinstance(env, VectorEnv):  # It may come from a world that numbers its states and actions otherwise.
        agent = agent.fitted_to(Layout.of(env))
    check_spaces(agent, env)
    return agent


def obeying(agent: Any, space: spaces.Space[Any], observation: Any, action: Any, info: Info) -> Any:
    """The action or, if `info` rules it out, the agent's second choice.

    An agent offers that as `choose_among(observation, mask)`. What any other chose is left to the environment.
    """
    if not hasattr(agent, "choose_among"):
        return action
    mask = masks.forbidding(info, space, action)
    return action if mask is None else agent.choose_among(observation, mask)


class Player:
    """An agent as a function of one observation and its `info`, which carries its memory through an episode."""

    def __init__(self, agent: Any, space: spaces.Space[Any], deterministic: bool = True) -> None:
        self._predict, self._space = checks.predictor(agent), space
        self._agent = agent
        self._deterministic = deterministic
        self.restart()

    def restart(self) -> None:
        self._memory, self._fresh = None, True

    def __call__(self, observation: Any, info: Info = _NO_INFO) -> Any:
        action, self._memory = self._predict(
            observation, state=self._memory, episode_start=np.array([self._fresh]), deterministic=self._deterministic
        )
        self._fresh = False
        if not isinstance(space := self._space, spaces.Discrete):
            return action
        # Stable-Baselines3 gives a 0-d array, which a table cannot look up.
        choice = np.asarray(action).item() if type(action) is not int and np.size(action) == 1 else action
        if not isinstance(choice, int) or not 0 <= choice - space.start < space.n:
            raise InputError(f"The agent chose {action!r}, which is not in {space}.")
        return obeying(self._agent, space, observation, choice, info)


class RandomPolicy:
    """Uniform actions, among those that `info` allows. It leaves the space's own generator alone."""

    def __init__(self, space: spaces.Space[Any], seed: int) -> None:
        self._space = space
        self._draws = _draws(space, seed)

    def __call__(self, observation: Any, info: Info = _NO_INFO) -> Any:
        return obeying(self, self._space, observation, next(self._draws), info)

    def choose_among(self, observation: Any, mask: Bools) -> int:
        assert isinstance(self._space, spaces.Discrete)
        first = int(self._space.start)
        return next(int(action) for action in self._draws if mask[action - first])


def random_policy(space: spaces.Space[Any], seed: int) -> RandomPolicy:
    return RandomPolicy(space, seed)


def _draws(space: spaces.Space[Any], seed: int) -> Iterator[Any]:
    rng, own = np.random.default_rng(seed), copy.deepcopy(space)
    own.seed(seed)
    while True:
        if isinstance(space, spaces.Discrete):
            yield from (space.start + rng.integers(space.n, size=256)).tolist()
        elif isinstance(space, spaces.Box) and space.is_bounded() and np.issubdtype(space.dtype, np.floating):
            yield from rng.uniform(space.low, space.high, (64, *space.shape)).astype(space.dtype)
        else:
            yield own.sample()


def episodes(env: LiveEnv, act: Callable[[Any], Any], longest: int | None = None) -> Iterator[list[Record]]:
    """Episodes of at most `longest` steps, until the environment's cap."""
    reads_info = isinstance(act, Player | RandomPolicy)
    choose: Callable[..., Any] = act
    while env.steps != env.cap:
        if isinstance(act, Player):
            act.restart()
        observation, info = env.reset()
        observation = kept(observation)
        over = False
        records: list[Record] = []
        while not over:
            action = choose(observation, info) if reads_info else choose(observation)
            after, reward, terminated, truncated, info = env.step(action)
            after, over = (kept(after), terminated or truncated or env.steps == env.cap or len(records) + 1 == longest)
            records.append((observation, kept(action), float(reward), after, terminated, over and not terminated))
            observation = after
        yield records


def kept(value: Any) -> Any:
    """A copy of anything that an environment might go on to change in place."""
    return (
        value.copy()
        if isinstance(value, np.ndarray)
        else copy.deepcopy(value)
        if isinstance(value, dict | list)
        else value
    )


def as_transitions(records: list[Record], env: Env) -> Transitions:
    before, actions, rewards, after, terminated, truncated = zip(*records, strict=True)
    space = env.observation_space
    return Transitions(
        flattened(space, before),
        np.array(actions),
        rewards,
        flattened(space, after),
        terminated,
        truncated,
        **_facts(env),
    )


def flattened(space: spaces.Space[Any], observations: Any) -> Array:
    """A list of observations as (n, d) numbers."""
    if isinstance(space, spaces.Dict):
        return np.array([spaces.flatten(space, observation) for observation in observations])
    return np.array(observations, float).reshape(len(observations), -1)


def _facts(env: Env) -> dict[str, Any]:
    """What anybody can see of an environment, without its model."""
    facts: dict[str, Any] = {"action_space": env.action_space, "max_steps": wrappers.time_limit(env)}
    inner: Any = env.unwrapped
    if wrappers.is_plain(env, "rltoolkit") and not isinstance(inner, FiniteEnv):
        simulator = inner.physics.simulator() if hasattr(inner, "physics") else inner.simulator
        if simulator.observe is None:
            facts |= {"names": simulator.names, "angles": simulator.angles}
    return facts


def _collect_vector(
    env: VectorEnv[Any, Any, Any], steps: int, seeding: Iterator[int], agent: Any, facts: dict[str, Any], masked: bool
) -> Transitions:
    mode, count = env.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP), env.num_envs
    space, single = env.single_observation_space, env.single_action_space
    rng, draws = np.random.default_rng(next(seeding)), _draws(env.action_space, next(seeding))

    def table(batch: Any) -> Array:
        return flattened(space, batch if isinstance(batch, np.ndarray) else list(iterate(env.observation_space, batch)))

    observations, info = env.reset(seed=next(seeding))
    obeys = masked and (agent is None or hasattr(agent, "choose_among"))
    log = []
    gathered = 0
    real, fresh, memory = np.ones(count, np.bool_), np.ones(count, np.bool_), None
    while gathered < steps:
        if agent is not None:
            actions, memory = agent.predict(observations, state=memory, episode_start=fresh, deterministic=True)
        else:
            actions = (
                single.start + rng.integers(single.n, size=count)
                if isinstance(single, spaces.Discrete)
                else next(draws)
            )
        if obeys and isinstance(single, spaces.Discrete):
            actions = np.array(actions)
            lanes, allowed = masks.forbidding_in_batch(info, single, actions)
            if len(lanes) and agent is None:
                actions[lanes] = single.start + masks.draw(allowed, rng)
            elif len(lanes):
                seen = list(iterate(env.observation_space, observations))
                actions[lanes] = [
                    agent.choose_among(seen[lane], mask) for lane, mask in zip(lanes, allowed, strict=True)
                ]
        before = table(observations)
        observations, rewards, terminated, truncated, info = env.step(actions)
        after, over = table(observations), terminated | truncated
        if mode == AutoresetMode.SAME_STEP and over.any():
            after[over] = flattened(space, list(info["final_obs"][over]))
        elif mode == AutoresetMode.DISABLED and over.any():
            observations, restarted = env.reset(options={"reset_mask": over})
            if masks.KEY in info and masks.KEY in restarted:
                info[masks.KEY][over] = restarted[masks.KEY][over]
        log.append((real, before, np.array(actions), np.array(rewards), after, terminated.copy(), truncated.copy()))
        gathered += int(real.sum())
        # Under next-step autoreset, the step after an end only resets: it is no transition.
        real, fresh = (~over, ~real) if mode == AutoresetMode.NEXT_STEP else (real, over)
    real, *columns = (np.stack(column) for column in zip(*log, strict=True))
    real &= np.cumsum(real).reshape(real.shape) <= steps
    *data, terminated, truncated = (column.swapaxes(0, 1)[real.T] for column in columns)
    truncated[np.cumsum(real.sum(axis=0)) - 1] = True
    return Transitions(*data, terminated, truncated & ~terminated, **facts)  # type: ignore[call-arg]
