"""How a Stable-Baselines3 policy ranks its actions, for when its first choice is ruled out; and its states."""

from typing import Any

import numpy as np

from rltoolkit.core import checks
from rltoolkit.core.arrays import Array, Floats, Observation


def of_actions(policy: Any, observation: Observation, actions: Array) -> Floats | None:
    """(A,) Q-values or log-probabilities of all the actions, or None for a policy that has neither."""
    import torch

    inputs, _ = policy.obs_to_tensor(observation)
    with torch.no_grad():
        if hasattr(policy, "q_net"):
            scores = policy.q_net(inputs)[0]
        elif hasattr(policy, "quantile_net"):
            scores = policy.quantile_net(inputs)[0].mean(dim=0)
        elif hasattr(policy, "get_distribution"):
            tried = torch.as_tensor(actions, dtype=torch.float32, device=policy.device)
            scores = _distribution(policy, inputs).log_prob(tried)
        elif hasattr(policy, "action_net"):
            scores = policy.action_net(policy.extract_features(inputs, policy.features_extractor))[0]
        else:
            return None
    return np.asarray(scores.cpu())


def has_critic(policy: Any) -> bool:
    return any(hasattr(policy, name) for name in ("q_net", "quantile_net", "predict_values", "critic"))


def of_states(policy: Any, observations: Observation) -> Floats:
    """(n,): max_a Q, or V, or the least of the critics' Q for the actor's own action."""
    import torch

    inputs, _ = policy.obs_to_tensor(observations)
    with torch.no_grad():
        if hasattr(policy, "q_net"):
            values = policy.q_net(inputs).amax(dim=1)
        elif hasattr(policy, "quantile_net"):
            values = policy.quantile_net(inputs).mean(dim=1).amax(dim=1)
        elif hasattr(policy, "predict_values"):
            values = _state_values(policy, inputs)
        else:
            values = policy.critic(inputs, policy._predict(inputs, deterministic=True))
            values = torch.cat(values, dim=1).amin(dim=1) if isinstance(values, tuple) else values.mean(dim=(1, 2))
    return np.asarray(values.cpu(), float).ravel()


def _state_values(policy: Any, inputs: Any) -> Any:
    """A recurrent policy is asked as if episodes had just begun."""
    import torch

    if "lstm_states" not in checks.keywords_of(policy.predict_values):
        return policy.predict_values(inputs)
    count = len(next(iter(inputs.values())) if isinstance(inputs, dict) else inputs)
    layers, _, width = policy.lstm_hidden_state_shape
    blank = torch.zeros((layers, count, width), device=policy.device)
    return policy.predict_values(inputs, (blank, blank), torch.ones(count, device=policy.device))


def _distribution(policy: Any, inputs: object) -> Any:
    """A recurrent policy is asked as if an episode had just begun."""
    import torch

    if "lstm_states" not in checks.keywords_of(policy.get_distribution):
        return policy.get_distribution(inputs)
    blank = torch.zeros(policy.lstm_hidden_state_shape, device=policy.device)
    distribution, _ = policy.get_distribution(inputs, (blank, blank), torch.ones(1, device=policy.device))
    return distribution
