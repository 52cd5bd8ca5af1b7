"""Ways of drawing training and test rows."""

from fsdask.resampling import kfold  # noqa: F401  (declares the scheme)
from fsdask.resampling.splits import SCHEMES, Resampling, Split, reference_split

__all__ = ["SCHEMES", "Resampling", "Split", "reference_split"]
