"""For each rule, a witness that writes down the update which it is about to make.

A witness changes nothing of the rule's, and the rules know nothing of it. So a run that nobody watches pays nothing.
"""

from typing import NamedTuple, Protocol

import numpy as np

from rltoolkit.core.compiled import inlined, with_methods
from rltoolkit.learning.model_free import double_q
from rltoolkit.learning.model_free.acting import best_value, greedy_action, mean_value
from rltoolkit.learning.model_free.action_values import ActionValues
from rltoolkit.learning.model_free.dyna import DynaQ
from rltoolkit.learning.model_free.linear import Linear
from rltoolkit.learning.model_free.loop import Learner, Moment, Transition
from rltoolkit.learning.model_free.monte_carlo import MonteCarlo
from rltoolkit.learning.model_free.sarsa_lambda import SarsaLambda
from rltoolkit.learning.model_free.td_lambda import TDLambda
from rltoolkit.learning.model_free.temporal_difference import ExpectedSarsa, QLearning, Sarsa
from rltoolkit.learning.model_free.traces import Traces
from rltoolkit.learning.model_free.updates import Target, UpdateLog, Updates, empty_log


class Witness(Protocol):
    def note(self, log: UpdateLog, step: Transition, now: Moment) -> None: ...


@with_methods
class Witnessed(NamedTuple):
    """A learner that is its `rule`, but for keeping a log."""

    rule: Learner
    witness: Witness
    log: UpdateLog

    def choose(self, state: int, now: Moment, uniform: float) -> int:
        return self.rule.choose(state, now, uniform)

    def learn(self, step: Transition, now: Moment) -> None:
        self.witness.note(self.log, step, now)
        self.rule.learn(step, now)


@inlined
def _write(log: UpdateLog, table: ActionValues, step: Transition, next_value: float, now: Moment) -> None:
    rate = table.step_size.rate(table.visits[step.state, step.action] + 1, now.time)
    log.write(step, step.action, now.time, table.q[step.state, step.action], rate, next_value)


@with_methods
class OfBest(NamedTuple):
    table: ActionValues

    def note(self, log: UpdateLog, step: Transition, now: Moment) -> None:
        _write(log, self.table, step, best_value(self.table.q[step.next_state], now.available(step.next_state)), now)


@with_methods
class OfPlayed(NamedTuple):
    table: ActionValues

    def note(self, log: UpdateLog, step: Transition, now: Moment) -> None:
        _write(log, self.table, step, self.table.q[step.next_state, step.next_action], now)


@with_methods
class OfExpected(NamedTuple):
    table: ActionValues

    def note(self, log: UpdateLog, step: Transition, now: Moment) -> None:
        values = self.table.q[step.next_state]
        available = now.available(step.next_state)
        epsilon = self.table.exploration.at(now.time)
        expected = (1 - epsilon) * best_value(values, available) + epsilon * mean_value(values, available)
        _write(log, self.table, step, expected, now)


@with_methods
class OfTwoTables(NamedTuple):
    heads: ActionValues
    tails: ActionValues

    def note(self, log: UpdateLog, step: Transition, now: Moment) -> None:
        is_heads = now.uniforms[double_q.FOR_COIN] < 0.5
        first, second = (self.heads, self.tails) if is_heads else (self.tails, self.heads)
        best = greedy_action(first.q[step.next_state], now.available(step.next_state), now.uniforms[double_q.FOR_TIES])
        _write(log, first, step, second.q[step.next_state, best], now)
        log.latest[step.state, step.action]["table"] = 1 if is_heads else 2


@with_methods
class OfReturns(NamedTuple):
    """An episode may update a pair many times, so it is gone through on a `scratch` table first."""

    rule: MonteCarlo
    scratch: ActionValues

    def note(self, log: UpdateLog, step: Transition, now: Moment) -> None:
        if not step.over:
            return
        table = self.rule.table
        episode = self.rule.episode
        length = now.age + 1
        last_value = table.q[step.next_state, step.next_action]
        episode.record(now.age, step)  # The rule will write the same again.
        episode.find_returns(length, table.discount, last_value, step.terminated)
        for age in range(length):
            pair = episode.states[age], episode.actions[age]
            self.scratch.q[pair] = table.q[pair]
            self.scratch.visits[pair] = table.visits[pair]
        for age in range(length):
            state = episode.states[age]
            action = episode.actions[age]
            if self.rule.first_visit and self.scratch.visits[state, action] > table.visits[state, action]:
                continue
            if age == now.age:
                _write(log, self.scratch, step, last_value, now)
            else:
                following = episode.states[age + 1]
                earlier = Transition(state, action, episode.rewards[age], following, 0, False, False)
                _write(log, self.scratch, earlier, episode.returns[age + 1], now)
            self.scratch.update(state, action, episode.returns[age], now)


@with_methods
class OfTraces(NamedTuple):
    """For a `function` that is a table: of Q or, with one column, of V."""

    function: Linear
    traces: Traces

    def note(self, log: UpdateLog, step: Transition, now: Moment) -> None:
        function = self.function
        columns = function.weights.shape[1]
        column = step.action % columns
        rate = function.step_size.rate(function.visits[step.state, column] + 1, now.time)
        next_value = function.value(step.next_state, step.next_action % columns)
        log.write(step, column, now.time, function.value(step.state, column), rate, next_value)
        if not self.traces.replacing:
            log.latest[step.state, column]["trace"] += self.traces.z[step.state * columns + column]


class Journal:
    """The log of one run of a tabular learner with (S, A) `shape`. A rule that has no witness keeps none."""

    def __init__(self, rule: Learner, shape: tuple[int, int]) -> None:
        states, actions = shape
        self._log = empty_log(states, 1 if type(rule) is TDLambda else actions)
        self._rule = rule
        self._account = _account_of(rule)

    def around(self, rule: Learner) -> Learner:
        """The learner to run in place of this one, which is the first or has the same arrays."""
        if rule is not self._rule:
            self._rule = rule
            self._account = _account_of(rule)
        if self._account is None:
            return rule
        return Witnessed(rule, self._account.witness, self._log)

    def so_far(self) -> Updates | None:
        if self._account is None:
            return None
        _, target, discount, moved_by = self._account
        states = np.flatnonzero(self._log.met)
        return Updates(target, discount, moved_by, len(self._log.met), states, self._log.latest.take(states, axis=0))


class _Account(NamedTuple):
    witness: Witness
    target: Target
    discount: float
    moved_by: str = ""


def _account_of(rule: Learner) -> _Account | None:
    match rule:
        case QLearning(table):
            return _Account(OfBest(table), "best", table.discount)
        case DynaQ(table, _):
            return _Account(OfBest(table), "best", table.discount, "planning")
        case Sarsa(table):
            return _Account(OfPlayed(table), "played", table.discount)
        case ExpectedSarsa(table):
            return _Account(OfExpected(table), "expected", table.discount)
        case double_q.DoubleQLearning(table, heads, tails):
            return _Account(OfTwoTables(heads, tails), "other table", table.discount)
        case MonteCarlo(table):
            scratch = table._replace(q=np.empty_like(table.q), visits=np.empty_like(table.visits))
            return _Account(OfReturns(rule, scratch), "return", table.discount)
        case SarsaLambda(q, traces, discount):
            return _Account(OfTraces(q, traces), "played", discount, "traces")
        case TDLambda(v, traces, discount):
            return _Account(OfTraces(v, traces), "value", discount, "traces")
    return None
