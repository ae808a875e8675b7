"""Agents that learn a linear simulator from their own episodes: act, fit, plan, repeat."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from gymnasium import spaces

from rltoolkit import checks
from rltoolkit.agents.base import ContinuousAgent, Progress, RandomAgent
from rltoolkit.agents.planners import fitted_plans, lent, warn_if_no_better
from rltoolkit.arrays import Array, Floats, last
from rltoolkit.continuous import control, rollouts
from rltoolkit.continuous.linear import LinearSimulator
from rltoolkit.continuous.planning import Plan
from rltoolkit.continuous.regression import LearnedSimulator
from rltoolkit.continuous.simulator import Simulator, Stepped, wrapped
from rltoolkit.continuous.transitions import Transitions
from rltoolkit.envs import sampling, wrappers
from rltoolkit.envs.conversion import to_simulator
from rltoolkit.envs.live import LiveEnv
from rltoolkit.errors import DataWarning, InputError

# From the data and the last agent, the next agent.
Improve = Callable[[Transitions, ContinuousAgent | None], ContinuousAgent]


def learned_linear(
    env: LiveEnv,
    seed: int,
    *,
    reward: Any = "learned",
    terminated: Any = None,
    angles: Sequence[int] | None = None,
    discount: float = 0.99,
    action_levels: int | None = None,
    **options: Any,
) -> Iterator[Progress]:
    """`reward` is "learned", "known" (the environment's own reward and failure rule) or a function.

    Further options go to `rl.fitted_value_iteration`.
    """
    rules, borrowed = _rules(env, reward, terminated)

    def improve(data: Transitions, before: ContinuousAgent | None) -> ContinuousAgent:
        if reward == "known" and wrappers.changes(env):
            _check_rules(data, rules)
        model = LinearSimulator.fit(data, **rules)
        arena = _arena(model, data)
        if before is not None and not options and _still_unbeaten(before, arena, data, seed):
            return replace(before, model=model)
        seen = np.concatenate([data.states, data.next_states])
        settings = {"arena": arena, "seen": seen, "thorough": env.steps == env.cap}
        plan = last(fitted_plans(model.without_noise(), discount, seed, action_levels, options, **settings))
        if env.steps == env.cap:
            warn_if_no_better(plan)
            _warn_if_nonlinear(model, data, plan)
        return ContinuousAgent(
            env.observation_space,
            env.action_space,
            plan.policy,
            plan.value,
            model=model,
            method=plan.method,
            borrowed=borrowed,
        )

    yield from _rounds(env, seed, angles, improve)


def lqr(
    env: LiveEnv, seed: int, *, target: Any = None, Q: Any = None, R: Any = None, angles: Sequence[int] | None = None
) -> Iterator[Progress]:
    """`target`, `Q` and `R` are as for `rl.lqr`. With no target, it holds the state that pays best, or else 0."""

    def improve(data: Transitions, before: ContinuousAgent | None) -> ContinuousAgent:
        model = LinearSimulator.fit(data)
        goal = control.best_rest(model, seed) if target is None else target
        controllers = [control.lqr(model, Q, R, goal)]
        if Q is None:  # Try stressing each coordinate in turn, and let the learned reward choose.
            usual = control.usual_state_cost(model, goal)
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", DataWarning)
                controllers += [
                    control.lqr(model, usual * stress, R, goal) for stress in 1 + 30 * np.eye(len(usual))[:8]
                ]
        arena = _arena(model, data)
        controller = (
            controllers[0]
            if Q is not None
            else max(controllers, key=lambda law: rollouts.run(arena, law, 10, seed).score)
        )
        method = f"largest pole {abs(controller.poles[0]):.3g}"
        return ContinuousAgent(
            env.observation_space, env.action_space, controller, controller.value, model=model, method=method
        )

    yield from _rounds(env, seed, angles, improve)


def _rounds(env: LiveEnv, seed: int, angles: Sequence[int] | None, improve: Improve) -> Iterator[Progress]:
    """Play at random until there is enough to fit; then refit whenever the data have grown by a tenth."""
    assert env.cap is not None
    rng, random = np.random.default_rng(seed), sampling.random_policy(env.action_space, seed)
    unknowns = spaces.flatdim(env.observation_space) + spaces.flatdim(env.action_space) + 1
    agent: ContinuousAgent | None = None
    records: list[sampling.Record] = []

    def act(observation: Any) -> Any:
        # A continuous action that only ever follows from the state would hide its own effect.
        exploring = isinstance(env.action_space, spaces.Box) and rng.random() < 0.2
        return random(observation) if agent is None or exploring else agent.predict(observation)[0]

    due: float = 8 * unknowns
    for episode in sampling.episodes(
        env, act, longest=max(env.cap // 4, int(due)) if not wrappers.time_limit(env) else None
    ):
        records += episode
        final = env.steps == env.cap
        data = sampling.as_transitions(records, env)
        data = data if angles is None else replace(data, angles=angles)
        with warnings.catch_warnings():
            if not final:
                warnings.simplefilter("ignore", DataWarning)
            if final or len(data) >= due:
                agent, due = improve(data, agent), 1.1 * len(data)
            model = agent.model if agent else LinearSimulator.fit(data) if len(data) > unknowns else None
        if agent is None:
            yield Progress(
                RandomAgent(env.observation_space, env.action_space, seed), "Gathering data at random", model
            )
        else:
            yield Progress(agent, "Acting on the learned simulator", model)


def _rules(env: LiveEnv, reward: Any, terminated: Any) -> tuple[dict[str, Any], dict[str, object]]:
    """The rules that the agent is told, and which of them belong to the environment."""
    if not isinstance(reward, str):
        return {"reward": reward, "terminated": terminated}, {}
    checks.among("reward", [reward], ["learned", "known"])
    if reward == "learned":
        return {"terminated": terminated}, {}
    simulator = to_simulator(env.unwrapped) if wrappers.package_of(env.unwrapped) == "rltoolkit" else None
    if simulator is None or simulator.reward is None or simulator.observe is not None:
        raise InputError(
            f"{wrappers.name_of(env)} does not state its reward apart from its physics, so it cannot be 'known'. "
            "Leave it to be learned, or pass reward=f(states, actions, next_states) and terminated=g(next_states)."
        )
    return {"reward": simulator.reward, "terminated": terminated or simulator.terminated}, lent(simulator)


def _check_rules(data: Transitions, rules: dict[str, Any]) -> None:
    """A wrapper may have changed the task that the environment states."""
    same = np.allclose(rules["reward"](data.states, data.actions, data.next_states), data.rewards, 1e-3, 1e-4)
    if not same or (rules["terminated"] and (rules["terminated"](data.next_states) != data.terminated).sum() > 1):
        raise InputError("The environment's stated rules are not those of its wrappers, so they cannot be 'known'.")


def _arena(model: LinearSimulator, data: Transitions) -> Simulator:
    """The learned simulator, fenced in: far outside the data it knows nothing, and may blow up.

    Where episodes have been seen to end badly, leaving counts as such an end. Elsewhere the fence only holds.
    """
    low, high = model.bounds
    middle, reach = (low + high) / 2, 1.5 * (high - low)
    last_reward = data.rewards[data.terminated].mean() if data.terminated.any() else np.inf
    fatal = 100 * np.median(data.rewards) > last_reward

    def step(states: Floats, actions: Array, rng: np.random.Generator) -> Stepped:
        after, rewards, ended = model.step(states, actions, rng)
        if fatal:
            lost = (np.abs(wrapped(after - middle, model.angles)) > reach).any(axis=1)
            return after, np.where(lost, last_reward, rewards), ended | lost
        return after.clip(middle - reach, middle + reach), rewards, ended

    return Simulator(step, actions=model.actions, start=model.start, angles=model.angles, max_steps=model.max_steps)


def _warn_if_nonlinear(model: LinearSimulator, data: Transitions, plan: Plan) -> None:
    """Warn where a curved model fits far better, and the linear one's errors are a real part of each step."""
    size = data.states.shape[1] + model.B.shape[1]
    if len(data) < 5 * size * size or size > 20 or plan.trial.unbeatable:
        return
    errors, changes = np.diag(model.noise_covariance), wrapped(data.next_states - data.states, data.angles).var(axis=0)
    if ((errors > 4 * np.diag(LearnedSimulator.fit(data).noise_covariance)) & (errors > 0.1 * changes)).any():
        words = "The dynamics are far from linear, so this plan may be poor. Evaluate it, or try fitted-q or ppo."
        warnings.warn(words, DataWarning, stacklevel=2)


def _still_unbeaten(agent: ContinuousAgent, arena: Simulator, data: Transitions, seed: int) -> bool:
    """Whether the last episode survived, and the agent also never fails in the new model."""
    return bool(
        data.terminated.any() and not data.terminated[-1] and rollouts.run(arena, agent.policy, 24, seed).unbeatable
    )
