"""The agents whose rules are in `learning.model_free`: their options, their arrays, and what they report."""
