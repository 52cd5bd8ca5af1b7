"""Writing a Python object as the source of a module that makes it again.

A script or a notebook cannot be imported, and holds much that is no part of a plug-in. So only the
definitions that the object uses are copied, with the values that their variables had.
"""

import ast
import builtins
import copyreg
import dis
import inspect
import math
import os
import re
import sys
from collections import ChainMap, deque
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from types import BuiltinMethodType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from fsdask.user_code.code_hash import with_inner
from fsdask.user_code.definitions import (
    LAZY_ANNOTATIONS,
    Definition,
    class_definition,
    function_definition,
    is_scalar,
    literal_of,
    methods_of,
)
from fsdask.user_code.module_text import ModuleText, is_installed, place_in_library
from fsdask.user_code.plugin_source import SourceUnavailable

MOST_VALUES = 1_000_000  # of an array
_SECRET_NAME = re.compile("KEY|TOKEN|SECRET|PASSW|CREDENTIAL", re.IGNORECASE)
_SHORTEST_SECRET = 8
# An object of another library, such as a client of some service, may hold credentials.
_PLAIN_PACKAGES = {*sys.stdlib_module_names, "numpy", "pandas", "scipy", "sklearn"} - {"os"}


class ObjectSource:
    """`module` defines the value under `name`."""

    def __init__(self, value: Any) -> None:
        self.module = ModuleText()
        self._names: dict[int, tuple[str, Any]] = {}  # by id, with the value, to keep the id taken
        self._unfinished: set[int] = set()
        self._globals: deque[partial[None]] = deque()  # a function needs these only once it runs
        self._secrets = [
            text
            for name, text in os.environ.items()
            if _SECRET_NAME.search(name) and len(text) >= _SHORTEST_SECRET
        ]
        self.name = self._expression(value)
        while self._globals:
            self._globals.popleft()()
        if not self.name.isidentifier():
            expression, self.name = self.name, self.module.new_name("plugin", value)
            self.module.assign(self.name, expression)

    def _expression(self, value: Any) -> str:
        """Text that gives the value. Any statement that it needs is added first."""
        if id(value) in self._unfinished:
            raise SourceUnavailable(f"it uses a {type(value).__name__} that holds itself")
        if id(value) in self._names:
            return self._names[id(value)][0]
        if is_scalar(value) or type(value) in (bytes, range):
            return self._scalar(value)
        self._unfinished.add(id(value))
        text = self._container(value) or self._named(value) or self._instance(value)
        self._unfinished.remove(id(value))
        if text.isidentifier():
            self._names[id(value)] = text, value
        return text

    def _scalar(self, value: Any) -> str:
        if isinstance(value, str) and any(each in value for each in self._secrets):
            raise SourceUnavailable("it holds a key or a password from the environment")
        is_special = isinstance(value, float) and not math.isfinite(value)
        return f'float("{value}")' if is_special else repr(value)

    def _container(self, value: Any) -> str:
        if type(value) is dict:
            pairs = (f"{self._expression(k)}: {self._expression(v)}" for k, v in value.items())
            return "{" + ", ".join(pairs) + "}"
        if type(value) is list:
            return f"[{self._arguments(value)}]"
        if type(value) is tuple:
            return f"({self._arguments(value)}{',' if len(value) == 1 else ''})"
        if type(value) in (set, frozenset):
            return f"{type(value).__name__}([{', '.join(sorted(map(self._expression, value)))}])"
        if type(value) is np.ndarray and value.dtype.kind in "biufcSUO":
            if value.size > MOST_VALUES:
                raise SourceUnavailable(f"it holds an array of over {MOST_VALUES:,} values")
            flat = self._call(np.array, value.ravel().tolist(), dtype=value.dtype.str)
            return flat if value.ndim == 1 else f"{flat}.reshape({value.shape})"
        if isinstance(value, np.number | np.bool_):
            return self._call(type(value), value.item())
        return ""

    def _named(self, value: Any) -> str:
        """The name of a module, a class or a function, once it is imported or defined."""
        place = place_in_library(value)
        if place:
            name = self.module.new_name(place[1], value)
            self.module.import_object(place, name)
            return name
        if isinstance(value, ModuleType):
            name = self.module.new_name("_" + value.__name__, value)
            self.module.import_module(value, name)
            return name
        if isinstance(value, type):
            return self._class(value)
        if isinstance(value, FunctionType) and not _is_of_library(value):
            return self._function(value)
        if not isinstance(value, MethodType | partial) and hasattr(value, "__wrapped__"):
            return self._decorated(value)
        return ""

    def _instance(self, value: Any) -> str:
        if isinstance(value, MethodType | BuiltinMethodType):
            return f"{self._expression(value.__self__)}.{value.__name__}"
        if type(value) is partial:
            made = self._call(partial, value.func, *value.args, **value.keywords)
            return self._with_attributes(made, value, vars(value))
        if hasattr(value, "__sklearn_clone__") and not _is_fitted(value):
            made = self._call(type(value), **changed_parameters(value))
            settings = {n: v for n, v in vars(value).items() if n == "_sklearn_output_config"}
            return self._with_attributes(made, value, settings)
        return self._as_pickle_would(value)

    def _as_pickle_would(self, value: Any) -> str:
        kind = type(value)
        home = sys.modules.get(kind.__module__)
        is_plain = kind.__module__.partition(".")[0] in _PLAIN_PACKAGES
        if isinstance(value, FunctionType) or (home and is_installed(home) and not is_plain):
            raise SourceUnavailable(f"it uses a {kind.__name__}, which cannot be written as text")
        reduce = copyreg.dispatch_table.get(kind)
        recipe: Any = reduce(value) if reduce else value.__reduce_ex__(2)
        make, arguments, *rest = recipe
        state, items, pairs = [*rest, None, None, None][:3]
        if make is copyreg.__newobj__:  # type: ignore[attr-defined]
            made = f"{self._expression(kind)}.__new__({self._arguments(arguments)})"
        else:
            made = self._call(make, *arguments)
        steps = []
        if items is not None:
            steps.append(f"extend({self._expression(list(items))})")
        if pairs is not None:
            steps.append(f"update({self._expression(dict(pairs))})")
        if state is not None:
            method = "__setstate__" if hasattr(value, "__setstate__") else "__dict__.update"
            steps.append(f"{method}({self._expression(state)})")
        name = self.module.new_name("_" + kind.__name__.lower(), value)
        self.module.add("\n".join([f"{name} = {made}", *(f"{name}.{each}" for each in steps)]))
        return name

    def _call(self, function: Any, /, *arguments: Any, **keywords: Any) -> str:
        return f"{self._expression(function)}({self._arguments(arguments, keywords)})"

    def _arguments(self, values: Iterable[Any], keywords: Mapping[str, Any] | None = None) -> str:
        named = (f"{name}={self._expression(each)}" for name, each in (keywords or {}).items())
        return ", ".join([*map(self._expression, values), *named])

    def _with_attributes(self, made: str, value: Any, attributes: Mapping[str, Any]) -> str:
        lines = [f"{name} = {self._expression(each)}" for name, each in attributes.items()]
        if not lines:
            return made
        name = made
        if not made.isidentifier():
            name = self.module.new_name("_" + type(value).__name__.lower(), value)
            self.module.assign(name, made)
        self.module.add("\n".join(f"{name}.{each}" for each in lines))
        return name

    def _function(self, function: FunctionType) -> str:
        definition = function_definition(function)
        node, code = definition.node, function.__code__
        self._give_defaults(definition, node, function)
        self._need_globals(function, definition)
        closure = {name: each for name, each in _closure(function).items() if each is not function}
        if isinstance(node, ast.Lambda):
            made = definition.text()
            if closure:
                made = f"(lambda {', '.join(closure)}: {made})({self._arguments((), closure)})"
            name = self.module.new_name("_function", function)
            self.module.assign(name, made)
        else:
            node.decorator_list = []  # what they did to it is in the object that holds this one
            name = self._define(definition, function, closure)
        attributes = dict(vars(function))
        if function.__name__ != getattr(node, "name", code.co_name):
            attributes["__name__"] = function.__name__
        return self._with_attributes(name, function, attributes)

    def _define(self, definition: Definition, value: Any, closure: dict[str, Any]) -> str:
        """Add a def statement. It goes into a function of its own if it needs a scope."""
        node = definition.node
        function = value if isinstance(value, FunctionType) else value.__wrapped__
        self.module.has_annotations |= _has_annotations(node)
        means_another = function.__globals__.get(node.name, value) is not value
        has_scope = function.__code__.co_freevars
        if not has_scope and not means_another and self._can_define(node.name, value):
            self.module.add(definition.text())
            return node.name
        if node.name in closure or node.name in _global_names(function.__code__):
            node.name += "_"  # or it would hide what the function calls by that name
        arguments = self._arguments((), closure)
        maker = self.module.new_name(f"_make_{node.name}", None)
        body = definition.text(indent="    ")
        self.module.add(f"def {maker}({', '.join(closure)}):\n{body}\n\n    return {node.name}")
        name = self.module.new_name(f"_{node.name}", value)
        self.module.assign(name, f"{maker}({arguments})")
        return name

    def _can_define(self, name: str, value: Any) -> bool:
        with suppress(SourceUnavailable):
            self.module.claim(name, value)
            return True
        return False

    def _decorated(self, value: Any) -> str:
        """A function under one decorator of a library, such as numba.njit."""
        function = value.__wrapped__
        is_plain = isinstance(function, FunctionType) and not hasattr(function, "__wrapped__")
        definition = function_definition(function) if is_plain else None
        if definition is None or len(getattr(definition.node, "decorator_list", ())) != 1:
            raise SourceUnavailable(f"a library has wrapped {value.__name__}, not by one decorator")
        self._give_defaults(definition, definition.node, function)
        self._need_globals(function, definition)
        decorator = compile(ast.Expression(definition.node.decorator_list[0]), "", "eval")
        namespace = _namespace(function.__globals__.get("__name__"), [function])
        self._bind_all([decorator], namespace, definition.imported)
        return self._define(definition, value, _closure(function))

    def _class(self, cls: type) -> str:
        definition = class_definition(cls)
        node, methods = definition.node, methods_of(cls)
        self.module.claim(node.name, cls)
        attributes = _data_attributes(cls)
        written = set()
        for statement in node.body:
            match statement:
                case ast.FunctionDef(name) if name in methods and not statement.decorator_list:
                    self._give_defaults(definition, statement, methods[name])
                case ast.Assign([ast.Name(name)]) | ast.AnnAssign(ast.Name(name)):
                    if statement.value and name in attributes:
                        written.add(name)
                        value = attributes[name]
                        statement.value = self._as_node(definition, value, statement.value)
        for method in methods.values():
            self._need_globals(method, definition)
            for name, value in _closure(method).items():
                if name != "__class__":
                    self._globals.append(partial(self._bind, name, value, (), ()))
        text = definition.text()
        outer = compile(text, "", "exec", LAZY_ANNOTATIONS, dont_inherit=True)
        body = next(each for each in outer.co_consts if isinstance(each, CodeType))
        bases = {each.__name__: each for each in cls.__bases__}
        namespace = ChainMap(bases, _namespace(cls.__module__, methods.values()))
        self._bind_all([outer, body], namespace, definition.imported)
        self.module.has_annotations |= _has_annotations(node)
        self.module.add(text)
        for name, value in attributes.items():
            # Python and libraries add private attributes of their own.
            if name not in written and not name.startswith("_"):
                self.module.assign(f"{node.name}.{name}", self._expression(value))
        return node.name

    def _give_defaults(
        self, definition: Definition, node: ast.FunctionDef | ast.Lambda, function: FunctionType
    ) -> None:
        """Replace each default by the value that it had when the function was defined."""
        arguments = node.args
        pairs = zip(function.__defaults__ or (), arguments.defaults, strict=True)
        arguments.defaults = [self._as_node(definition, value, written) for value, written in pairs]
        defaults = function.__kwdefaults__ or {}
        arguments.kw_defaults = [
            self._as_node(definition, defaults[argument.arg], written) if written else None
            for argument, written in zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True)
        ]

    def _as_node(self, definition: Definition, value: Any, written: ast.expr) -> ast.expr:
        if literal_of(written) == repr(value):
            return written
        return definition.edit(written, self._expression(value))

    def _need_globals(self, function: FunctionType, definition: Definition) -> None:
        attributes = sorted({n for code in with_inner(function.__code__) for n in code.co_names})
        for name in _global_names(function.__code__):
            if name in function.__globals__:
                value = function.__globals__[name]
                self._globals.append(
                    partial(self._bind, name, value, attributes, definition.imported)
                )

    def _bind_all(
        self, codes: list[CodeType], namespace: Mapping[str, Any], imported: set[str]
    ) -> None:
        """Define the names that are used while a class or a function is being defined."""
        for code in codes:
            assigned = set(_names_in(code, "STORE_NAME"))
            for name in _names_in(code, "LOAD_NAME"):
                if name in namespace and name not in assigned:
                    self._bind(name, namespace[name], code.co_names, imported)
                elif self.module.is_free(name) and name not in {*assigned, *vars(builtins)}:
                    raise SourceUnavailable(f"the value of {name} is no longer known")

    def _bind(
        self, name: str, value: Any, attributes: Iterable[str], imported: Iterable[str]
    ) -> None:
        """Give a name the meaning that it has for the code that uses it."""
        is_new = self.module.claim(name, value)
        place = place_in_library(value) if is_new else None
        if isinstance(value, ModuleType):
            # A call through an imported name compiles differently, and the key is of that code.
            alias = name if name in imported else f"_{name}"
            self.module.import_module(value, alias, attributes)
            if is_new and alias != name:
                self.module.assign(name, alias, is_constant=True)
        elif place:
            self.module.import_object(place, name)
            self._names.setdefault(id(value), (name, value))
        elif is_new:
            expression = self._expression(value)
            if expression != name:
                self.module.assign(name, expression, is_constant=is_scalar(value))
            if not is_scalar(value):
                self._names.setdefault(id(value), (name, value))


def changed_parameters(estimator: Any) -> dict[str, Any]:
    """Those of a scikit-learn estimator that differ from their defaults."""
    declared = inspect.signature(type(estimator)).parameters
    return {
        name: setting
        for name, setting in estimator.get_params(deep=False).items()
        if name not in declared or repr(setting) != repr(declared[name].default)
    }


def _names_in(code: CodeType, *operations: str) -> Iterator[str]:
    names = (step.argval for step in dis.get_instructions(code) if step.opname in operations)
    return (name for name in names if not name.startswith("__"))  # a module has its own of those


def _global_names(code: CodeType) -> list[str]:
    names = (n for each in with_inner(code) for n in _names_in(each, "LOAD_GLOBAL", "LOAD_NAME"))
    return list(dict.fromkeys(names))


def _closure(function: FunctionType) -> dict[str, Any]:
    values = (cell.cell_contents for cell in function.__closure__ or ())
    return dict(zip(function.__code__.co_freevars, values, strict=True))


def _namespace(module: str | None, functions: Iterable[FunctionType]) -> dict[str, Any]:
    """What a definition could see: its module, and whatever its functions have kept."""
    namespace = dict(vars(sys.modules[module])) if module in sys.modules else {}
    for function in functions:
        namespace |= function.__globals__ | _closure(function)
    return namespace


def _data_attributes(cls: type) -> dict[str, Any]:
    """A class's own values, as opposed to its methods, its fields and an enum's members."""
    return {
        name: value
        for name, value in vars(cls).items()
        if not (callable(value) or hasattr(value, "__get__") or cls in type(value).__mro__)
    }


def _has_annotations(node: ast.AST) -> bool:
    parts = ast.walk(node)
    return any(
        getattr(each, "annotation", None) or getattr(each, "returns", None) for each in parts
    )


def _is_of_library(function: FunctionType) -> bool:
    module = sys.modules.get(function.__globals__.get("__name__", ""))
    return bool(module and module.__name__ != "__main__" and is_installed(module))


def _is_fitted(estimator: Any) -> bool:
    return any(name.endswith("_") and not name.startswith("__") for name in vars(estimator))
