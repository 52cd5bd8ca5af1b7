"""A study, from its file or from Python: checked, with its grids expanded and its data loaded."""

from fsdask.study.study import Study

__all__ = ["Study"]
