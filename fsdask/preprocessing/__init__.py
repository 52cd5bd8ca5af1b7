"""What is done to a dataset's values before selection, fitted on training rows only."""

from fsdask.preprocessing import built_in  # noqa: F401  (declares the steps)
from fsdask.preprocessing.base import STEPS, Step, preprocess
from fsdask.preprocessing.parse_steps import read_steps

__all__ = ["STEPS", "Step", "preprocess", "read_steps"]
