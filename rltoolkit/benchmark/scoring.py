"""An agent's return: over sampled episodes, and exactly where the environment's table can give it."""

import contextlib
import math

from rltoolkit.agents import evaluation
from rltoolkit.agents.evaluation import Evaluation
from rltoolkit.agents.exact_returns import ExactReturns
from rltoolkit.agents.trained.base import Agent
from rltoolkit.agents.trained.table import TableAgent
from rltoolkit.core.errors import InputError
from rltoolkit.envs import capabilities, conversion, wrappers
from rltoolkit.envs.playing.live import LiveEnv
from rltoolkit.envs.playing.steering import Step
from rltoolkit.envs.wrappers import Env
from rltoolkit.mdp.model import MDP

# An exact return takes a pass over the model for each step of an episode. Past this much work it is left blank.
_EXACT_WORK = 20_000_000_000
# A curve has dozens of points, so each gets a smaller allowance.
_EXACT_WORK_PER_POINT = _EXACT_WORK // 100


class Scorer:
    """Scores agents in an environment of its own.

    Attributes:
        mdp: Its table, for as long as that is believed to give exact returns.
        in_doubt: Whether only playing can show that. The episodes played are then watched.
        cuts: The lengths at which the environment has cut a watched episode short, by a rule of its own.
        longest: The length of the longest watched episode.
    """

    def __init__(self, env: Env) -> None:
        self.env = env
        self.limit = wrappers.time_limit(env) or wrappers.DEFAULT_LIMIT
        self.mdp = _exact_model(env, self.limit)
        self.in_doubt = False
        self.cuts: set[int] = set()
        self.longest = 0
        self._age = 0
        self._returns = None if self.mdp is None else ExactReturns(env, self.mdp, self.limit)
        if self.mdp is not None and not capabilities.is_trusted(env):
            self.watch()

    def watch(self) -> None:
        self.in_doubt = True
        self.env = LiveEnv(self.env, None, None, self._see)

    def sampled(self, agent: object, episodes: int, seed: int) -> Evaluation:
        return evaluation.evaluate(agent, self.env, episodes, seed)

    def exact(self, agent: Agent, most_work: float = math.inf) -> float | None:
        if self.mdp is None or self._returns is None:
            return None
        return self._returns.of(agent, most_work)

    def final(self, agent: Agent, episodes: int, seed: int, wants_sample: bool) -> tuple[float | None, float | None]:
        """The sampled return and the exact one. At least one is known."""
        if wants_sample or self.in_doubt:
            return self.sampled(agent, episodes, seed).mean, self.exact(agent)
        exact = self.exact(agent)
        if exact is None:
            return self.sampled(agent, episodes, seed).mean, None
        return None, exact

    def quick(self, agent: Agent, episodes: int, seed: int) -> float:
        """For a point of a curve: exact where that is cheap and the table is beyond doubt."""
        if self.mdp is not None and not self.in_doubt:
            is_small = self.mdp.rows.work * self.limit <= _EXACT_WORK_PER_POINT
            if is_small or isinstance(agent, TableAgent):  # Any other would be asked about every state.
                exact = self.exact(agent, _EXACT_WORK_PER_POINT)
                if exact is not None:
                    return exact
        return self.sampled(agent, episodes, seed).mean

    def _see(self, step: Step) -> None:
        """An environment that cuts episodes short by its own rule has no return that its table can give."""
        self._age += 1
        if step.action is None:
            self._age = 0
        self.longest = max(self.longest, self._age)
        if step.truncated and self._age < self.limit:
            self.cuts.add(self._age)
            self.mdp = None


def _exact_model(env: Env, limit: int) -> MDP | None:
    """The environment's table, if that gives exact returns in reasonable time."""
    if conversion.has_table(env):
        with contextlib.suppress(InputError):
            mdp = conversion.to_mdp(env)
            if conversion.is_exact(env, mdp) and mdp.rows.work * min(limit, mdp.n_states) <= _EXACT_WORK:
                return mdp
    return None
