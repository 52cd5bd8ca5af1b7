"""Getting the source of a plug-in. A run never fails for the lack of it."""

import re
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

from fsdask.errors import raise_if_machine_fault
from fsdask.user_code.module_files import ModuleFiles
from fsdask.user_code.module_text import is_installed
from fsdask.user_code.object_source import ObjectSource
from fsdask.user_code.plugin_source import PluginSource, SourceUnavailable


def source_of_reference(reference: str, package: str) -> PluginSource:
    """The whole files behind a "module:name" that has just been imported."""
    return _or_why_not(partial(_whole_files, reference, package))


def source_of_object(value: Any, key: str) -> PluginSource:
    """A new module that makes the object, and the user's modules that this one imports."""
    return _or_why_not(partial(_new_module, value, key))


def _whole_files(reference: str, package: str) -> PluginSource:
    name = reference.partition(":")[0]
    found = ModuleFiles(package)
    found.look_beside(sys.modules[name])
    found.add(name)
    if not found.files and not is_installed(sys.modules[name]):
        raise SourceUnavailable(f"the module {name} has no file of its own")
    return PluginSource(reference, found.files, found.requirements)


def _new_module(value: Any, key: str) -> PluginSource:
    made = ObjectSource(value)
    text = str(made.module)
    compile(text, "", "exec", dont_inherit=True)  # only to check it
    found = ModuleFiles()
    for each in made.module.modules:
        found.look_beside(each)
    found.add_imports_of(text)
    own_name = getattr(value, "__name__", type(value).__name__)
    module = f"{re.sub(r'[^A-Za-z0-9_]', '', own_name).strip('_').lower() or 'plugin'}_{key[:8]}"
    files = {f"{module}.py": text} | found.files
    return PluginSource(f"{module}:{made.name}", files, found.requirements)


def _or_why_not(find: Callable[[], PluginSource]) -> PluginSource:
    try:
        return find()
    except SourceUnavailable as error:
        return PluginSource(unavailable=str(error))
    except Exception as error:  # a user's object may raise anything
        raise_if_machine_fault(error)
        # Without its message, which may hold a path.
        return PluginSource(unavailable=f"writing it as text gave a {type(error).__name__}")
