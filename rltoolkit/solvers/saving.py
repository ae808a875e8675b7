"""A solution in a file, with its model. Its arrays reach kernels, so their shapes are checked when it is read."""

from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import numpy as np

from rltoolkit.core import checks
from rltoolkit.core.arrays import Array, Ints, read_only
from rltoolkit.files.saved import archive
from rltoolkit.mdp.model import MDP
from rltoolkit.mdp.saving import checked_array, file_blamed
from rltoolkit.solvers.average import AverageSolution
from rltoolkit.solvers.solution import BaseSolution, Solution


def save(solution: BaseSolution, path: str | Path, overwrite: bool) -> None:
    owner = AverageSolution if isinstance(solution, AverageSolution) else Solution
    stored: dict[str, Any] = {one.name: getattr(solution, one.name) for one in fields(owner)}
    stored["mdp"] = solution.mdp.as_stored()
    archive.save(path, "solution", owner(**stored), overwrite=overwrite)


@file_blamed()
def restored(**stored: Any) -> Solution:
    solution = Solution(**stored)
    states = _checked_model(solution).n_states
    if solution.temperature is not None:
        checks.positive("temperature", solution.temperature)
    steps = () if solution.horizon is None else (checks.whole("horizon", solution.horizon, 0),)
    return replace(
        solution,
        values=read_only(checked_array("values", solution.values, np.float64, states)),
        policy=_checked_policy(solution, (*steps, states)),
        _next_values=_optional("next values", solution._next_values, np.float64, states),
        _final_values=_optional("final values", solution._final_values, np.float64, states),
    )


@file_blamed()
def restored_average(**stored: Any) -> AverageSolution:
    solution = AverageSolution(**stored)
    mdp = _checked_model(solution)
    gains = _optional("gains", solution._gains, np.float64, mdp.n_states)
    return replace(
        solution,
        gain=checks.number("gain", solution.gain),
        bias=read_only(checked_array("biases", solution.bias, np.float64, mdp.n_states)),
        policy=_checked_policy(solution, (mdp.n_states,)),
        _gains=None if gains is None else read_only(gains),
        _keeps_gain=_optional("marks of rows", solution._keeps_gain, np.bool_, mdp.pairs.n_rows),
    )


def _checked_model(solution: BaseSolution) -> MDP:
    if not isinstance(solution.mdp, MDP):
        raise ValueError("its solution has no model")
    return solution.mdp


def _checked_policy(solution: BaseSolution, shape: tuple[int, ...]) -> Ints:
    mdp = solution.mdp
    policy = solution.policy
    if not isinstance(policy, np.ndarray) or policy.shape != shape or policy.dtype.kind != "i":
        raise ValueError(f"its policy is not whole numbers of shape {shape}")
    for actions in policy.reshape(-1, mdp.n_states):
        if actions.min() < 0 or actions.max() >= mdp.n_actions or mdp.rows_of(actions).min() < 0:
            raise ValueError("its policy takes an action that is not available")
    return read_only(policy)


def _optional(name: str, given: Array | None, kind: type[np.generic], length: int) -> Array | None:
    return None if given is None else checked_array(name, given, kind, length)
