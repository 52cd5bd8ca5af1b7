"""A module that is being written: its statements, and what each of its names stands for."""

import ast
import builtins
import re
import sys
from collections.abc import Iterable
from keyword import iskeyword
from pickle import whichmodule  # type: ignore[attr-defined]
from types import ModuleType
from typing import Any

from fsdask.user_code.code_hash import is_library
from fsdask.user_code.definitions import is_scalar
from fsdask.user_code.plugin_source import SourceUnavailable

_HEADING = '"""A plug-in, with the functions and values that it used when the study ran."""'


class ModuleText:
    def __init__(self) -> None:
        self.modules: list[ModuleType] = []  # those that it imports
        self.has_annotations = False
        self._imports: list[str] = []
        self._constants: list[str] = []
        self._statements: list[str] = []
        self._values: dict[str, Any] = {}  # by name

    def __str__(self) -> str:
        # This way, a name that only an annotation uses need not be defined.
        future = ["from __future__ import annotations"] if self.has_annotations else []
        top = [[_HEADING], future, dict.fromkeys(self._imports), self._constants]
        head = "\n\n".join("\n".join(lines) for lines in top if lines)
        return "\n\n\n".join([head, *self._statements]) + "\n"

    def add(self, statement: str) -> None:
        self._statements.append(statement)

    def assign(self, name: str, expression: str, is_constant: bool = False) -> None:
        (self._constants if is_constant else self._statements).append(f"{name} = {expression}")

    def is_free(self, name: str) -> bool:
        return name not in self._values

    def claim(self, name: str, value: Any) -> bool:
        """Take a name that some code uses. Return whether it has yet to be defined."""
        if self.is_free(name):
            self._values[name] = value
            return True
        known = self._values[name]
        if known is value or (is_scalar(value) and repr(known) == repr(value)):
            return False
        raise SourceUnavailable(f"it uses two things called {name}, from different modules")

    def new_name(self, wish: str, value: Any) -> str:
        stem = re.sub(r"\W", "", wish)
        name, number = stem, 1
        while not self.is_free(name) or hasattr(builtins, name) or iskeyword(name):
            number += 1
            name = f"{stem}_{number}"
        self._values[name] = value
        return name

    def import_module(self, module: ModuleType, name: str, attributes: Iterable[str] = ()) -> None:
        """Import it under a name, with those of its `attributes` that are modules within it."""
        if module.__name__ == "__main__":
            raise SourceUnavailable("it uses the running script as a module")
        self.modules.append(module)
        alias = "" if name == module.__name__ else f" as {name}"
        self._imports.append(f"import {module.__name__}{alias}")
        for attribute in attributes:
            inner = vars(module).get(attribute)
            if isinstance(inner, ModuleType) and inner.__name__ == f"{module.__name__}.{attribute}":
                self.import_module(inner, "_", [each for each in attributes if each != attribute])

    def import_object(self, place: tuple[str, str], name: str) -> None:
        module, attribute = place
        alias = ast.alias(attribute, None if name == attribute else name)
        self._imports.append(f"from {module} import {ast.unparse(alias)}")


def place_in_library(value: Any) -> tuple[str, str] | None:
    """The module and name by which an installed library offers the value, if one does.

    >>> from sklearn.svm import SVC
    >>> place_in_library(SVC)
    ('sklearn.svm', 'SVC')
    """
    name = getattr(value, "__name__", None)
    if not isinstance(name, str) or isinstance(value, ModuleType):
        return None
    parts = whichmodule(value, name).split(".")
    for length in range(1, len(parts) + 1):  # the shortest is the public one
        module = sys.modules.get(".".join(parts[:length]))
        if module and is_installed(module) and vars(module).get(name) is value:
            return ".".join(parts[:length]), name
    return None


def is_installed(module: ModuleType) -> bool:
    file = vars(module).get("__file__")
    return is_library(file) if file else module.__name__ in sys.builtin_module_names
