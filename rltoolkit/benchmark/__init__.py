"""Comparing agents: suites, runs, results, statistics and the report."""
