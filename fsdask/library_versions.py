"""The versions of the libraries in this process."""

import platform
from functools import cache
from importlib.metadata import PackageNotFoundError, version

NUMERICAL_LIBRARIES = ("fsdask", "numpy", "scipy", "scikit-learn", "numba")
_OTHER_LIBRARIES = ("dask", "distributed", "xarray", "zarr")


@cache
def library_versions() -> dict[str, str]:
    versions = {name: _version(name) for name in NUMERICAL_LIBRARIES + _OTHER_LIBRARIES}
    return versions | {"python": platform.python_version()}


def _version(library: str) -> str:
    try:
        return version(library)
    except PackageNotFoundError:  # a worker may have the code on its path without installing it
        return "unknown"
