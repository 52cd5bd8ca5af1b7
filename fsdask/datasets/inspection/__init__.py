"""Describing a loaded dataset, and warning of what could make a selection unstable or invalid."""

from fsdask.datasets.inspection.inspect import Inspection, inspect_dataset

__all__ = ["Inspection", "inspect_dataset"]
