"""Questions put to an archive. They read nothing else."""

from fsdask.analysis.results import Results, open_results

__all__ = ["Results", "open_results"]
