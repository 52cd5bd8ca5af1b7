"""Pickling an object together with the user's modules that it needs, which a worker may lack."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import cloudpickle

from fsdask.errors import StudyError
from fsdask.user_code.code_hash import UserCode
from fsdask.user_code.definitions import remember_files
from fsdask.user_code.finding_source import source_of_object, source_of_reference
from fsdask.user_code.plugin_source import PluginSource


class Portable:
    """A pickled object, which is unpickled when it is first used.

    `key` is the hash of its code, or of `essence` if that is given. `reference` is the
    "module:name" that it has just been imported by, if it was.
    """

    # A pickled copy has only these.
    key = ""
    _files: PluginSource | None = None

    def __init__(
        self, value: Any, name: str, essence: Any = None, package: str = "", reference: str = ""
    ) -> None:
        if reference:  # read now, since the files may be edited before the study runs
            self._files = source_of_reference(reference, package)
        registered = cloudpickle.list_registry_pickle_by_value()
        modules = []
        try:
            code = UserCode(value if essence is None else essence, package)
            self.key = code.key
            remember_files(code.codes)
            modules = [module for module in code.modules if module.__name__ not in registered]
            for module in modules:
                cloudpickle.register_pickle_by_value(module)
            self._frozen = cloudpickle.dumps(value)
        except Exception as error:
            raise StudyError(
                f"{name} cannot be sent to workers ({error}). Have it make such objects itself."
            ) from error
        finally:
            for module in modules:
                cloudpickle.unregister_pickle_by_value(module)

    def __getstate__(self) -> dict[str, Any]:
        return {"_frozen": self._frozen}

    @cached_property
    def source(self) -> PluginSource:
        """Its source as text, for an archive to keep."""
        source = self._files
        if source is None or source.unavailable:
            # From a copy of its own, since calling `value` may have changed that.
            source = source_of_object(cloudpickle.loads(self._frozen), self.key)
        return replace(source, code_hash=self.key)

    @cached_property
    def value(self) -> Any:
        return cloudpickle.loads(self._frozen)

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self.value(*arguments, **keywords)
