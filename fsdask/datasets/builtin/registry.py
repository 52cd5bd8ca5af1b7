"""The registry in which each built-in dataset declares itself."""

from collections.abc import Callable
from dataclasses import dataclass

from fsdask.datasets.dataset import Dataset
from fsdask.errors import DataError
from fsdask.registry import Registry, summary

Loader = Callable[[], Dataset]


@dataclass(frozen=True)
class Builtin:
    name: str
    summary: str
    cite: str
    load: Loader


BUILTINS: Registry[Builtin] = Registry("dataset", DataError)


def builtin(*, cite: str) -> Callable[[Loader], Loader]:
    """Declare a dataset under its function's name. Nothing is loaded until it is asked for."""

    def declare(load: Loader) -> Loader:
        BUILTINS.add(load.__name__, Builtin(load.__name__, summary(load), cite, load))
        return load

    return declare
