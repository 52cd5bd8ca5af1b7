"""Ways of drawing training and test rows."""

from fsdask.resampling import (  # noqa: F401  (these declare the schemes)
    custom,
    kfold,
    leave_batch_out,
    noise_shuffle,
    subsample_bootstrap,
)
from fsdask.resampling.splits import SCHEMES, Resampling, Split, reference_split

__all__ = ["SCHEMES", "Resampling", "Split", "reference_split"]
