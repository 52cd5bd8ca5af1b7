"""Data from built-ins, files, frames and arrays, all in the one shape of `Dataset`."""

from fsdask.datasets import bundled, microarrays, synthetic  # noqa: F401 (they fill BUILTINS)
from fsdask.datasets.catalogue import BUILTINS
from fsdask.datasets.dataset import Dataset
from fsdask.datasets.labels import encode_labels
from fsdask.datasets.load import load_dataset
from fsdask.datasets.matrix import as_matrix

__all__ = ["BUILTINS", "Dataset", "as_matrix", "encode_labels", "load_dataset"]
