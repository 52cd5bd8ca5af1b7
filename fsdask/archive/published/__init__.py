"""results.zarr, the labelled arrays that are derived from the log and the parts."""
