"""Selectors that choose groups of correlated features."""
