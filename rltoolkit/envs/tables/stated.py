"""The table `P` that an environment, or one of its wrappers, states."""

from typing import Any

from gymnasium import spaces

from rltoolkit.envs import wrappers
from rltoolkit.envs.spaces import finite
from rltoolkit.envs.spaces.indexing import Indexer
from rltoolkit.envs.wrappers import Env
from rltoolkit.mdp.model import MDP


def table_model(env: Env) -> MDP:
    """A state may be left out, or have no actions, if no step that goes on leads to it. It is then terminal."""
    table = wrappers.attribute(env, "P")
    indexer = Indexer(env.observation_space)
    if isinstance(table, dict) and isinstance(next(iter(table), None), tuple):
        return MDP.from_table(_numbered(table, indexer))
    return MDP.from_table(_completed(table, indexer, env))


def _numbered(table: dict[Any, Any], indexer: Indexer) -> dict[int, Any]:
    """With observations that are tuples replaced by their numbers. One that has no actions is terminal."""
    actions = next(filter(None, table.values()))
    numbered = {state: _resting(state, actions) for state in range(indexer.size)}
    for state, choices in table.items():
        if choices:
            numbered[indexer.one(state)] = {
                action: [(probability, indexer.one(after), reward, end) for probability, after, reward, end in outcomes]
                for action, outcomes in choices.items()
            }
    return numbered


def _completed(table: Any, indexer: Indexer, env: Env) -> Any:
    space = env.observation_space
    first = int(space.start) if isinstance(space, spaces.Discrete) else 0
    try:
        by_state = dict(table.items() if isinstance(table, dict) else enumerate(table))
        listed = {state: _outcomes(choices) for state, choices in by_state.items()}
        idle = {state for state in range(first, first + indexer.size) if not listed.get(state)}
        if not idle:
            return table
        ended = {after for outcomes in listed.values() for _, after, _, end in outcomes if end}
        going_on = {after for outcomes in listed.values() for _, after, _, end in outcomes if not end}
    except (TypeError, ValueError):
        return table  # `MDP.from_table` says what is wrong with it.
    actions = finite.labels(env.action_space)
    finished = {state for state in idle - going_on if state in ended or state in by_state}
    return by_state | {state: _resting(state, actions) for state in finished}


def _outcomes(choices: Any) -> list[Any]:
    """Those of all a state's actions."""
    by_action = choices.values() if isinstance(choices, dict) else choices
    return [outcome for outcomes in by_action for outcome in outcomes]


def _resting(state: int, actions: Any) -> dict[int, Any]:
    return {action: [(1.0, state, 0.0, True)] for action in actions}
