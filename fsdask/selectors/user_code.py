"""A key for a plug-in's code and the user's code that it calls, so that an edit is noticed."""

import dis
import functools
import inspect
import site
import sys
import sysconfig
from collections.abc import Iterator
from importlib.machinery import PathFinder
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import joblib
import numpy as np

from fsdask.seeds import digest

_LIBRARY_FOLDERS = [
    Path(folder).resolve()
    for folder in (
        *site.getsitepackages(),
        site.getusersitepackages(),
        sysconfig.get_path("stdlib"),
        str(Path(__file__).parents[1]),
    )
]


class UserCode:
    """Walks from a function through all it refers to, stopping at installed libraries.

    It reads the compiled code, which is what runs: the source on disk may be newer, or absent.
    """

    def __init__(self, function: object) -> None:
        self.modules: set[ModuleType] = set()  # the user's own
        self._visited: dict[int, tuple[int, object]] = {}  # holds the objects, so ids stay unique
        self.key = digest(self._describe(function, plugin=True))

    def _is_users(self, module_name: str | None) -> bool:
        module = sys.modules.get(module_name or "")
        if module is None or module_name == "__main__":
            return True
        location = getattr(module, "__file__", None) or next(
            iter(getattr(module, "__path__", [])), None
        )
        if not location or _is_library(location):
            return False
        self.modules.add(module)
        return True

    def _describe(self, value: Any, names: tuple[str, ...] = (), plugin: bool = False) -> Any:
        """A JSON description. Of a user's module, only the attributes in `names` count."""
        if value is None or isinstance(value, int | float | complex | str | bytes | np.generic):
            return repr(value)
        if isinstance(value, set | frozenset):
            return sorted(digest(self._describe(item)) for item in value)
        if isinstance(value, tuple):
            return [self._describe(item) for item in value]
        if isinstance(value, ModuleType) and not self._is_users(value.__name__):
            return value.__name__

        visit = hash((id(value), names if isinstance(value, ModuleType) else ()))
        if visit in self._visited:
            return ["again", self._visited[visit][0]]
        self._visited[visit] = len(self._visited), value

        if isinstance(value, ModuleType):
            attributes = vars(value)
            return {n: self._describe(attributes[n], names) for n in names if n in attributes}
        if isinstance(value, list | dict):
            return self._describe(tuple(value.items() if isinstance(value, dict) else value))
        if isinstance(value, functools.partial):
            return self._describe((value.func, value.args, value.keywords))
        if isinstance(value, MethodType):
            return self._describe((value.__func__, value.__self__))
        if isinstance(value, property):
            return self._describe(value.fget)
        if isinstance(value, FunctionType) and (
            self._is_users(value.__globals__.get("__name__")) or plugin
        ):
            return self._describe_function(value)
        if hasattr(value, "__wrapped__"):  # a library's decorator, perhaps round the user's code
            return self._describe(value.__wrapped__)
        if isinstance(value, type) and self._is_users(value.__module__):
            members = {n: m for n, m in vars(value).items() if n[0] != "_" or inspect.isfunction(m)}
            return self._describe((value.__bases__, members))
        if isinstance(value, type | np.ufunc) or inspect.isroutine(value):
            return value.__name__
        if self._is_users(type(value).__module__):
            return self._describe((type(value), getattr(value, "__dict__", None)))
        if inspect.isdatadescriptor(value):
            return type(value).__name__
        return joblib.hash(value, hash_name="sha1")

    def _describe_function(self, function: FunctionType) -> Any:
        instructions = list(_instructions(function.__code__))
        names = tuple(
            sorted({str(step.argval) for step in instructions if step.opcode in dis.hasname})
        )
        loaded = sorted({step.argval for step in instructions if step.opname == "LOAD_GLOBAL"})
        used = [function.__globals__[name] for name in loaded if name in function.__globals__]
        used += [cell.cell_contents for cell in function.__closure__ or ()]
        return [
            [(step.opname, self._operand(step)) for step in instructions],
            str(inspect.signature(function, follow_wrapped=False).parameters.keys()),
            self._describe((function.__defaults__, function.__kwdefaults__)),
            [self._describe(value, names) for value in used],
        ]

    def _operand(self, step: dis.Instruction) -> Any:
        if isinstance(step.argval, CodeType):
            return None  # its instructions follow
        if step.opname == "IMPORT_NAME":
            return [step.argval, _source_if_users(step.argval)]
        if step.opcode in dis.hasconst:
            return self._describe(step.argval)
        return step.argval if isinstance(step.argval, str) else step.arg


def _is_library(location: str) -> bool:
    return any(map(Path(location).resolve().is_relative_to, _LIBRARY_FOLDERS))


def _source_if_users(module_name: str) -> list[str]:
    """The text of a module that a function imports only when it runs."""
    spec = PathFinder.find_spec(module_name.partition(".")[0]) if module_name else None
    if spec is None or not spec.origin or _is_library(spec.origin):
        return []
    origin = Path(spec.origin)
    files = sorted(origin.parent.rglob("*.py")) if spec.submodule_search_locations else [origin]
    return [file.read_bytes().hex() for file in files]


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    """The instructions of a function and of those inside it. A NOP only marks a line."""
    yield from (step for step in dis.get_instructions(code) if step.opname != "NOP")
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _instructions(constant)
