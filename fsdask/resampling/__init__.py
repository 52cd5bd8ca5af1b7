"""Ways of drawing training and test rows."""

from fsdask.resampling import custom, kfold, perturbing, sampling  # noqa: F401  (these declare the schemes)
from fsdask.resampling.splits import SCHEMES, Resampling, Split, reference_split

__all__ = ["SCHEMES", "Resampling", "Split", "reference_split"]
