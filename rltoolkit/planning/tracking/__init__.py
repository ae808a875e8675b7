"""A controller for an identified model: LQR on a Kalman filter's estimate, with integral action, checked for margins."""
