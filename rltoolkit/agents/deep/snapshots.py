"""Copies of a Stable-Baselines3 model that further training leaves alone."""

import copy

import torch
from gymnasium import spaces

from rltoolkit.agents.deep.zips import Algorithm


def snapshot(model: Algorithm) -> Algorithm:
    """The model with networks and optimisers of its own, and no environment."""
    learned = {
        name: part
        for name, part in vars(model).items()
        if isinstance(part, torch.nn.Module | torch.optim.Optimizer | torch.Tensor)
    }
    distributions = [network.action_dist for network in model.policy.modules() if hasattr(network, "action_dist")]
    already_copied: dict[int, object] = {id(distribution): _detached(distribution) for distribution in distributions}
    already_copied |= _quick_copies(model.policy)
    frozen = copy.copy(model)
    # One call copies them all, so that an alias such as `actor` is still a part of `policy`.
    vars(frozen).update(copy.deepcopy(learned, already_copied))
    frozen.env = None
    frozen._vec_normalize_env = None  # Its statistics go on changing. The agent keeps a copy, as `preprocessing`.
    return frozen


def _quick_copies(policy: torch.nn.Module) -> dict[int, object]:
    """By id, what `deepcopy` is slow at: weights, less their gradients; optimisers' moments; and spaces, to share."""
    copies: dict[int, object] = {}
    for weights in policy.parameters():
        copies[id(weights)] = torch.nn.Parameter(weights.detach().clone(), weights.requires_grad)
    for part in (part for module in policy.modules() for part in vars(module).values()):
        if isinstance(part, spaces.Space):
            copies[id(part)] = part
        elif isinstance(part, torch.optim.Optimizer):
            moments = (moment for state in part.state.values() for moment in state.values())
            copies |= {id(moment): moment.clone() for moment in moments if isinstance(moment, torch.Tensor)}
    return copies


def _detached(distribution: object) -> object:
    """A distribution of actions keeps tensors from its last use, and `deepcopy` refuses those that have gradients."""
    twin = copy.copy(distribution)
    for name, part in vars(distribution).items():
        if isinstance(part, torch.Tensor):  # Such as the noise of state-dependent exploration.
            setattr(twin, name, part.detach().clone())
        elif name in ("distribution", "weights_dist"):  # These are made afresh before each use.
            setattr(twin, name, None)
    return twin
