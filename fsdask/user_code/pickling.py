"""Pickling an object together with the user's modules that it needs, which a worker may lack."""

from functools import cached_property
from typing import Any

import cloudpickle

from fsdask.errors import StudyError
from fsdask.user_code.code_hash import UserCode


class Portable:
    """A pickled object, which is unpickled when it is first used.

    `key` is the hash of its code, or of `essence` if that is given.
    """

    def __init__(self, value: Any, name: str, essence: Any = None, package: str = "") -> None:
        registered = cloudpickle.list_registry_pickle_by_value()
        modules = []
        try:
            code = UserCode(value if essence is None else essence, package)
            self.key = code.key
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

    def __getstate__(self) -> dict[str, bytes]:
        return {"_frozen": self._frozen}

    @cached_property
    def value(self) -> Any:
        return cloudpickle.loads(self._frozen)

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self.value(*arguments, **keywords)
