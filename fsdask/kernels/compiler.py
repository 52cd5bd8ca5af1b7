"""How kernels are compiled: on first use, and once per installation and kind of processor.

Numba keeps the machine code beside the source or, where that is read-only, in the user's cache
folder or NUMBA_CACHE_DIR. It is slow to import, so that also waits for the first use.
"""

import hashlib
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache, update_wrapper
from pathlib import Path
from typing import Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])

# Read at once, since the files may be replaced while this process runs.
_SOURCES = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py")))
_lock = threading.Lock()


def compiled(function: Function) -> Function:
    return cast(Function, _Kernel(function, fastmath=False))


def vectorised(function: Function) -> Function:
    """For loops over finite numbers whose sums may be taken in any order."""
    return cast(Function, _Kernel(function, fastmath={"reassoc", "contract", "nsz", "nnan"}))


class _Kernel:
    """Stands for a function that Numba compiles, both in Python and in other kernels."""

    def __init__(self, function: Any, fastmath: bool | set[str]) -> None:
        update_wrapper(self, function)
        self._function = function
        self._fastmath = fastmath
        self._dispatcher: Any = None

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return (self._dispatcher or self.dispatcher)(*args, **kwargs)

    def __reduce__(self) -> str:
        return str(self._function.__name__)  # it is pickled by name, like a function

    @property
    def dispatcher(self) -> Any:
        """What `numba.njit` makes of the function."""
        with _lock:
            if self._dispatcher is None:
                self._dispatcher = _dispatcher_of(self._function, self._fastmath)
            return self._dispatcher


def _dispatcher_of(function: Any, fastmath: bool | set[str]) -> Any:
    import numba

    _teach_numba()
    # Numba notices a change only in a kernel's own file, though it stores those that the kernel
    # calls with it. It names what it stores by this attribute.
    function.__qualname__ += f"_{_edition()}"
    dispatcher: Any = numba.njit(nogil=True, error_model="numpy", fastmath=fastmath)(function)
    # If no folder can be written to, or Numba's internals have changed, each process compiles.
    with suppress(Exception):
        from fsdask.kernels.compiler_cache import KernelCache

        dispatcher._cache = KernelCache(function)
    return dispatcher


@cache
def _teach_numba() -> None:
    """Have it take a kernel that another one calls for that kernel's dispatcher."""
    from numba.extending import typeof_impl

    typeof_impl.register(_Kernel, lambda kernel, context: typeof_impl(kernel.dispatcher, context))


@cache
def _edition() -> str:
    import llvmlite
    import numba

    tools = f"{numba.__version__} {llvmlite.__version__} {processor_features()}"
    return hashlib.sha256(_SOURCES + tools.encode()).hexdigest()[:12]


def processor_features() -> str:
    """Those that Numba compiles for, such as "+avx2,-avx512f", by its documented settings."""
    import llvmlite.binding
    import numba

    settings: Any = numba.config
    if settings.CPU_FEATURES is not None:
        return settings.CPU_FEATURES
    try:
        features = llvmlite.binding.get_host_cpu_features().flatten()
    except RuntimeError:  # LLVM cannot tell on every system
        return ""
    return features if settings.ENABLE_AVX else features.replace("+avx", "-avx")
