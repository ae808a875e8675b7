"""The kernels and linear algebra that the solvers share."""
