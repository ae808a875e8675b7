"""Elimination without subtraction, in floats or long decimals, for chains too slow to end for iteration."""
