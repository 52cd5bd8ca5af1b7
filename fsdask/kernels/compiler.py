"""How kernels are compiled: on first use, and once per installation.

Numba keeps the machine code beside the source or, where that is read-only, in the user's cache
folder or NUMBA_CACHE_DIR.
"""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from numba import njit

Function = TypeVar("Function", bound=Callable[..., Any])

_SOURCES = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
_EDITION = hashlib.sha256(_SOURCES).hexdigest()[:12]


def compiled(function: Function) -> Function:
    return _compile(function, fastmath=False)


def vectorised(function: Function) -> Function:
    """For loops over finite numbers whose sums may be taken in any order."""
    return _compile(function, fastmath={"reassoc", "contract", "nsz", "nnan"})


def _compile(function: Any, **options: Any) -> Any:
    options |= {"nogil": True, "error_model": "numpy"}
    # Numba notices a change only in a kernel's own file, though it stores those that the kernel
    # calls with it. It names what it stores by this attribute.
    function.__qualname__ += f"_{_EDITION}"
    try:
        return njit(cache=True, **options)(function)
    except RuntimeError:  # no folder at all can be written to
        return njit(**options)(function)
