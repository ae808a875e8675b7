"""`collect`: gathering experience with whatever a user gives as an agent."""

from gymnasium.vector import VectorEnv

from rltoolkit.agents.answers import Reader
from rltoolkit.agents.evaluation import episode_seeds
from rltoolkit.core import checks, generators
from rltoolkit.core.errors import InputError
from rltoolkit.envs.loading import as_env
from rltoolkit.envs.playing import sampling
from rltoolkit.envs.wrappers import Env
from rltoolkit.simulation.transitions import Transitions


def collect(env: object, steps: int, seed: int | None = None, *, agent: object = None) -> Transitions:
    """Exactly `steps` transitions of random play, or of `agent`'s, from an environment or a vector of them.

    `agent` is anything that has `predict`, or a finite world's solution or array. Random play keeps to the available
    actions. No transition spans two episodes. States are the observations, flattened.
    """
    if seed is not None:
        seed = checks.whole("seed", seed, 0)
    with generators.seeded(seed):
        world = env if isinstance(env, VectorEnv) else as_env(env)
        if agent is not None:
            agent = _playable(agent, sampling.one_copy(world), seed)
        return sampling.gather(world, steps, seed, agent)


def _playable(agent: object, env: Env | None, seed: int | None) -> object:
    """Something with `predict`. One that has it already is left to answer for a batch in its own way."""
    predicts = hasattr(agent, "predict")
    if env is None:
        if not predicts:
            raise InputError("This vector shows none of its environments, so its agent must have predict.")
        return agent
    (agent_seed,) = episode_seeds(seed, 1)
    reader = Reader(env, agent_seed)
    if predicts and not reader.counts_by_label(agent):
        return agent
    return reader.agent(agent)
