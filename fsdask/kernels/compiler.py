"""How kernels are compiled: on first use, and once per installation and kind of processor.

Numba keeps the machine code beside the source or, where that is read-only, in the user's cache
folder or NUMBA_CACHE_DIR.
"""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import llvmlite.binding
import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def _processor_features() -> str:
    """Those that Numba compiles for, such as "+avx2,-avx512f", by its documented settings."""
    settings: Any = numba.config
    if settings.CPU_FEATURES is not None:
        return settings.CPU_FEATURES
    try:
        features = llvmlite.binding.get_host_cpu_features().flatten()
    except RuntimeError:  # LLVM cannot tell on every system
        return ""
    return features if settings.ENABLE_AVX else features.replace("+avx", "-avx")


PROCESSOR_FEATURES = _processor_features()

_SOURCES = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py")))
_TOOLS = f"{numba.__version__} {llvmlite.__version__} {PROCESSOR_FEATURES}"
_EDITION = hashlib.sha256(_SOURCES + _TOOLS.encode()).hexdigest()[:12]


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
    kernel: Any = numba.njit(**options)(function)
    # If no folder can be written to, or Numba's internals have changed, each process compiles.
    with suppress(Exception):
        from fsdask.kernels.compiler_cache import KernelCache

        kernel._cache = KernelCache(function)
    return kernel
