"""Queries on an archive: stability, metrics, tables of features and comparisons of algorithms."""

from fsdask.analysis.results import Results, open_results

__all__ = ["Results", "open_results"]
