"""Selectors that read the weights of a fitted model."""
