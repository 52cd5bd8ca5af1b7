"""What in a dataset threatens stable selection. Nothing else in `datasets` imports this."""

from fsdask.datasets.inspection.inspect import Inspection, inspect_dataset

__all__ = ["Inspection", "inspect_dataset"]
