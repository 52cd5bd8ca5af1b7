"""Solvers for linear support vector machines."""
