"""The text of the user's modules that some code imports, and the versions of the libraries."""

import ast
import importlib.util
import sys
import tokenize
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from importlib.machinery import ModuleSpec, PathFinder
from importlib.metadata import packages_distributions, version
from pathlib import Path
from types import FunctionType, ModuleType

from fsdask.user_code.code_hash import is_library
from fsdask.user_code.definitions import is_compiled_from, is_scalar, literal_of
from fsdask.user_code.plugin_source import SourceUnavailable

# Every run records the versions of these, and looking a package up is slow.
_RECORDED = {
    "fsdask",
    "numpy",
    "scipy",
    "sklearn",
    "numba",
    "dask",
    "distributed",
    "xarray",
    "zarr",
}
_PYTHON_SUFFIXES = (".py", ".pyc", ".pyi", ".typed")


class ModuleFiles:
    """Follows import statements from module to module, without running any.

    The installed `package` counts as the user's, if it has nothing but Python files.
    """

    def __init__(self, package: str = "") -> None:
        self.files: dict[str, str] = {}  # by relative path
        self.requirements: dict[str, str] = {}
        self._package = package
        self._folders: list[str] = []  # where modules were found, which may have left sys.path
        self._specs: dict[str, ModuleSpec | None] = {}

    def look_beside(self, module: ModuleType) -> None:
        file = vars(module).get("__file__")
        if file and not is_library(file):
            depth = module.__name__.count(".") + (Path(file).stem == "__init__")
            self._folders.append(str(Path(file).parents[depth]))

    def add_imports_of(self, text: str, package: str = "") -> None:
        for name in _imported(ast.parse(text), package):
            self.add(name)

    def add(self, name: str) -> ModuleSpec | None:
        """Add a module and the packages around it. Return it if it is the user's."""
        if name not in self._specs:
            parent = name.rpartition(".")[0]
            spec = self._within(self.add(parent), name) if parent else self._top_level(name)
            if name not in self._specs:  # unless its package has imported it meanwhile
                self._specs[name] = spec
                if spec and spec.origin:
                    self._read(name, spec)
        return self._specs[name]

    def _within(self, package: ModuleSpec | None, name: str) -> ModuleSpec | None:
        if package is None or not package.submodule_search_locations:
            return None
        return _find_in(name.rpartition(".")[2], package.submodule_search_locations)

    def _top_level(self, name: str) -> ModuleSpec | None:
        if name in _RECORDED or name == "__main__":
            return None
        spec = None
        with suppress(ValueError):  # a module that was made by hand has no spec
            spec = importlib.util.find_spec(name)
        is_installed = spec is not None and _is_installed(spec)
        if not (is_installed and name in sys.modules):
            beside = _find_in(name, self._folders)
            if beside and (beside.origin or not spec):
                return beside
        if spec is None or not is_installed:
            return spec
        if name in sys.stdlib_module_names:
            return None
        distributions = _distributions().get(name)
        if not distributions or (name == self._package and _is_only_python(spec)):
            return spec
        self.requirements |= {each: version(each) for each in distributions}
        return None

    def _read(self, name: str, spec: ModuleSpec) -> None:
        origin = spec.origin or ""
        if not origin.endswith(".py"):
            raise SourceUnavailable(f"the module {name} is compiled")
        with tokenize.open(origin) as file:
            text = file.read()
        if file.encoding not in ("utf-8", "utf-8-sig"):
            text = f"# coding: utf-8\n#\n{text}"  # which puts its own declaration out of effect
        loaded = sys.modules.get(name)
        if loaded and vars(loaded).get("__file__") == origin and not _is_run_from(loaded, text):
            raise SourceUnavailable(f"the module {name} was changed after it was imported")
        is_package = bool(spec.submodule_search_locations)
        self.files[name.replace(".", "/") + ("/__init__.py" if is_package else ".py")] = text
        self.add_imports_of(text, name if is_package else name.rpartition(".")[0])


def _find_in(name: str, folders: Sequence[str]) -> ModuleSpec | None:
    return PathFinder.find_spec(name, list(folders))


@cache
def _distributions() -> dict[str, list[str]]:
    return dict(packages_distributions())


def _is_installed(spec: ModuleSpec) -> bool:
    places = [spec.origin] if spec.has_location else list(spec.submodule_search_locations or ())
    return all(is_library(each) for each in places if each)


def _is_only_python(spec: ModuleSpec) -> bool:
    folders = spec.submodule_search_locations or ()
    files = [file for each in folders for file in Path(each).rglob("*") if file.is_file()]
    return all(each.suffix in _PYTHON_SUFFIXES for each in files or [Path(spec.origin or "")])


def _imported(tree: ast.AST, package: str) -> Iterator[str]:
    """All that may be a module: in `from a import b`, that is both a and a.b."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and (package or not node.level):
            module = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            yield module
            yield from (f"{module}.{alias.name}" for alias in node.names)


def _is_run_from(module: ModuleType, text: str) -> bool:
    """Whether a module's functions and simple constants are still those of this text."""
    members = vars(module)
    functions = [each for each in members.values() if isinstance(each, FunctionType)]
    codes = [each.__code__ for each in functions if each.__code__.co_filename == module.__file__]
    if not is_compiled_from(codes, text):
        return False
    tree = ast.parse(text)
    names = (each for each in ast.walk(tree) if isinstance(each, ast.Name))
    assignments = Counter(each.id for each in names if isinstance(each.ctx, ast.Store))
    for statement in tree.body:
        match statement:
            case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), value=value):
                now, written = members.get(name), literal_of(value)
                is_constant = assignments[name] == 1 and written is not None and is_scalar(now)
                if is_constant and name in members and written != repr(now):
                    return False
    return True
