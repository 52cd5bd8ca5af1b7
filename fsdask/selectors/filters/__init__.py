"""Selectors that score features without fitting a model."""
