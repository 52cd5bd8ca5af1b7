"""Refusing data that would be misread, or that is too large."""
