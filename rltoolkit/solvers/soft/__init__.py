"""The soft (maximum-entropy) optimum, in which a policy is also paid for its entropy."""
