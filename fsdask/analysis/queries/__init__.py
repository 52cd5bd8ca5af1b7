"""Stability and metrics from an archive, with intervals and permutation tests."""
