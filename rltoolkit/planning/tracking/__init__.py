"""The controller of an identified model: LQR with a Kalman filter and integral action, checked for margins."""
