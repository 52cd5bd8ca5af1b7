"""Turning the remaining work into Dask tasks, and submitting them."""
