"""Numerical building blocks on bare arrays."""
