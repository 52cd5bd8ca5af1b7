"""Recommending one algorithm, k and classifier, and locking it as a signature."""
