"""How a Stable-Baselines3 policy ranks its actions, for when its first choice is ruled out."""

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


def _distribution(policy: Any, inputs: object) -> Any:
    """A recurrent policy is asked as if an episode had just begun."""
    import torch

    if "lstm_states" not in checks.keywords_of(policy.get_distribution):
        return policy.get_distribution(inputs)
    blank = torch.zeros(policy.lstm_hidden_state_shape, device=policy.device)
    distribution, _ = policy.get_distribution(inputs, (blank, blank), torch.ones(1, device=policy.device))
    return distribution
