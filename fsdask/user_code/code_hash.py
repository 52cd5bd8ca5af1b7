"""A key for a plug-in's code and the user's code that it calls, so that an edit is noticed."""

import copyreg
import dis
import functools
import hashlib
import random
import site
import sys
import sysconfig
from collections.abc import Iterator
from importlib.machinery import PathFinder
from pathlib import Path
from types import (
    BuiltinMethodType,
    CodeType,
    FunctionType,
    MappingProxyType,
    MethodType,
    ModuleType,
)
from typing import Any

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
    The Python files of `package` count as the user's, even though it is installed.
    """

    def __init__(self, function: object, package: str = "") -> None:
        self._package = package
        self.modules: set[ModuleType] = set()  # the user's own
        self.codes: list[CodeType] = []  # of the user's functions
        # This holds the objects too, so that their ids stay unique.
        self._visited: dict[tuple[int, tuple[str, ...]], tuple[int, object]] = {}
        release = None
        if not self._is_users(getattr(function, "__module__", None)):
            release = str(getattr(sys.modules.get(_package(function)), "__version__", ""))
        self.key = digest(self._describe(function), release)

    def _is_users(self, module_name: str | None) -> bool:
        module = sys.modules.get(module_name or "")
        if module is None or module_name == "__main__":
            return True
        location = getattr(module, "__file__", None) or next(
            iter(getattr(module, "__path__", [])), None
        )
        claimed = module.__name__.partition(".")[0] == self._package and str(location)[-3:] == ".py"
        if not location or (is_library(location) and not claimed):
            return False
        self.modules.add(module)
        return True

    def _describe(self, value: Any, names: tuple[str, ...] = ()) -> Any:
        """A JSON description. Of a user's module, only the attributes in `names` count."""
        if value is None or type(value) in (bool, int, float, complex, str):
            return repr(value)
        if type(value) is bytes:
            return hashlib.sha256(value).hexdigest()
        if type(value) in (set, frozenset):
            return sorted(digest(self._describe(item)) for item in value)
        if type(value) is tuple:
            return [self._describe(item, names) for item in value]
        if isinstance(value, ModuleType) and not self._is_users(value.__name__):
            return value.__name__

        visit = id(value), names if isinstance(value, ModuleType) else ()
        if visit in self._visited:
            return ["again", self._visited[visit][0]]
        self._visited[visit] = len(self._visited), value
        if isinstance(value, ModuleType):
            attributes = vars(value)
            return {n: self._describe(attributes[n], names) for n in names if n in attributes}
        if isinstance(value, FunctionType) and self._is_users(value.__globals__.get("__name__")):
            return self._describe_function(value)
        return self._describe(self._contents(value))

    def _contents(self, value: Any) -> Any:
        """Simpler values that determine this one."""
        if type(value) in (list, dict, MappingProxyType):
            return type(value).__name__, *(value if type(value) is list else value.items())
        if isinstance(value, type) and self._is_users(value.__module__):
            members = vars(value).items()
            return value.__bases__, *((n, m) for n, m in members if n[:2] != "__" or callable(m))
        if isinstance(value, property):
            return value.fget
        if isinstance(value, functools.cached_property):
            return value.func
        if isinstance(value, np.vectorize):
            return value.pyfunc, value.otypes
        if isinstance(value, MethodType | BuiltinMethodType):
            # A generator's state differs from one process to the next.
            unstable = isinstance(value.__self__, random.Random | np.random.RandomState)
            return getattr(value, "__func__", value.__name__), None if unstable else value.__self__
        if not isinstance(value, type) and hasattr(value, "__wrapped__"):  # a library's decorator
            return value.__wrapped__
        if isinstance(value, FunctionType):
            return _package(value), value.__qualname__, _closure(value)
        if isinstance(value, type | np.ufunc):
            return _package(value), value.__name__
        try:  # what pickle would save of it
            reduce = copyreg.dispatch_table.get(type(value))
            state = reduce(value) if reduce else value.__reduce_ex__(2)
        except TypeError:
            return type(value).__name__, getattr(value, "__name__", None)
        if isinstance(state, str):
            return state
        return tuple(tuple(each) if isinstance(each, Iterator) else each for each in state)

    def _describe_function(self, function: FunctionType) -> Any:
        self.codes.append(function.__code__)
        codes = list(with_inner(function.__code__))
        # A NOP only marks a line.
        steps = [(c, s) for c in codes for s in dis.get_instructions(c) if s.opname != "NOP"]
        names = tuple(sorted({name for code in codes for name in code.co_names}))
        loaded = sorted({s.argval for _, s in steps if s.opname in ("LOAD_GLOBAL", "LOAD_NAME")})
        used = [function.__globals__[name] for name in loaded if name in function.__globals__]
        return [
            [(step.opname, self._operand(code, step)) for code, step in steps],
            [(code.co_varnames, code.co_exceptiontable.hex()) for code in codes],
            self._describe((function.__defaults__, function.__kwdefaults__, *used), names),
            self._describe(_closure(function), names),
        ]

    def _operand(self, code: CodeType, step: dis.Instruction) -> Any:
        if step.opname == "IMPORT_NAME":
            return [step.argval, _source_if_users(step.argval)]
        if step.opcode in dis.hasconst and step.arg is not None:
            constant = code.co_consts[step.arg]  # `argval` lacks the keywords of a call
            return None if isinstance(constant, CodeType) else self._describe(constant)
        return step.argval if isinstance(step.argval, str) else step.arg


def _package(value: object) -> str:
    """The top package only, since a library may move things about inside itself."""
    return str(getattr(value, "__module__", "")).partition(".")[0]


def _closure(function: FunctionType) -> tuple[Any, ...]:
    return tuple(cell.cell_contents for cell in function.__closure__ or ())


def is_library(location: str) -> bool:
    return any(map(Path(location).resolve().is_relative_to, _LIBRARY_FOLDERS))


def _source_if_users(module_name: str) -> list[str]:
    """The text of a module that a function imports only when it runs."""
    spec = PathFinder.find_spec(module_name.partition(".")[0]) if module_name else None
    if spec is None or not spec.origin or is_library(spec.origin):
        return []
    origin = Path(spec.origin)
    files = sorted(origin.parent.rglob("*.py")) if spec.submodule_search_locations else [origin]
    return [file.read_bytes().hex() for file in files]


def with_inner(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from with_inner(constant)
