"""Comparing algorithms, within a dataset and across datasets."""
