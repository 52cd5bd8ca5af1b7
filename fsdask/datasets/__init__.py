"""Loading built-in datasets, files, data frames and arrays as a `Dataset`."""

from fsdask.datasets.builtin import (  # noqa: F401  (these declare the built-in datasets)
    from_sklearn,
    microarrays,
    synthetic,
)
from fsdask.datasets.builtin.registry import BUILTINS
from fsdask.datasets.checks.labels_and_groups import encode_labels
from fsdask.datasets.dataset import Dataset
from fsdask.datasets.load import load_dataset
from fsdask.datasets.loading.as_matrix import as_matrix
from fsdask.datasets.sample_table import SampleTable

__all__ = ["BUILTINS", "Dataset", "SampleTable", "as_matrix", "encode_labels", "load_dataset"]
