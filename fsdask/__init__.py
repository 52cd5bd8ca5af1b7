"""Measure the stability and accuracy of feature selection."""
