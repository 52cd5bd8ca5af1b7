"""Selectors that run other selectors."""
