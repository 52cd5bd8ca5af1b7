"""Steps that change or drop features before selection. They are fitted on training rows only."""

from fsdask.preprocessing import batches, built_in, counts  # noqa: F401  (these declare the steps)
from fsdask.preprocessing.base import STEPS, Step, apply_steps, fit_steps, preprocess
from fsdask.preprocessing.parse_steps import read_steps

__all__ = ["STEPS", "Step", "apply_steps", "fit_steps", "preprocess", "read_steps"]
