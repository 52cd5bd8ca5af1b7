"""Showing how far a run is, and estimating its cost."""
