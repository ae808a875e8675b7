"""The agent `random`, which every other should beat."""

from collections.abc import Iterator

from rltoolkit.agents.declaring import trainer
from rltoolkit.agents.trained.base import Progress
from rltoolkit.agents.trained.uniform import RandomAgent
from rltoolkit.envs.playing.live import LiveEnv


@trainer()
def train(env: LiveEnv, seed: int) -> Iterator[Progress]:
    yield Progress(RandomAgent(env.observation_space, env.action_space, seed), "Acting at random")
