"""Running trials on a Dask cluster."""
