"""Counting, verifying, repairing and merging archives."""
