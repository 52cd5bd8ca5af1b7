"""Selectors that search for the subset of features that does best."""
