"""Starting or joining a Dask cluster, and checking its software."""
