"""The model-based loop: act, fit, plan, repeat."""
