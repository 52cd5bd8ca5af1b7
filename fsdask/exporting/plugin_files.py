"""Placing the stored source of plug-ins beside the study files. It is only ever handled as text."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from fsdask.archive.rerun_reader import RerunReader
from fsdask.errors import ArchiveError
from fsdask.exporting.moving import moved_into
from fsdask.user_code.plugin_source import PluginSource

_MODULE_PATH = re.compile(r"(\w[\w-]*/)*\w[\w-]*\.py")
_REFERENCE = re.compile(r"[\w.-]+:\w+")
_UNKNOWN_MODULE = "missing_source"


class Use(NamedTuple):
    """Where in a study a plug-in is named."""

    section: str
    table: str


def is_plugin(name: str) -> bool:
    return name.startswith(("plugin:", "estimator:"))


def strings_in(value: Any) -> Iterator[str]:
    """Every text among the values of nested tables and lists."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from strings_in(each)


def described(study: dict[str, Any], use: Use) -> Any:
    """What a run's study says under a table's name, or None if it has no such table."""
    entries = study.get(use.section, ())
    if isinstance(entries, list):
        return next((each for each in entries if each in (use.table, f"<{use.table}>")), None)
    if not isinstance(entries, dict):
        return None
    globs = [name for name in entries if use.table.startswith(f"{name}/")]
    name = use.table if use.table in entries or not globs else globs[0]
    return [name, entries[name]] if name in entries else None


class PluginFiles:
    """Collects the files, the libraries and the warnings of each plug-in that is asked for."""

    def __init__(self, archive: RerunReader, notes: list[str]) -> None:
        self.files: dict[str, str] = {}  # by relative path
        self.requirements: dict[str, str] = {}
        self._archive = archive
        self._notes = notes
        self._references: dict[tuple[str, str], str] = {}

    def reference(self, name: str, version: str, use: Use) -> str:
        """The "module:name" by which an exported study finds the plug-in of a definition."""
        if (name, version) not in self._references:
            self._references[name, version] = self._place(name, version, use)
        return self._references[name, version]

    def references_in(self, definition: Any, use: Use) -> Iterator[str]:
        """Those of all the plug-ins within a part of a definition."""
        if isinstance(definition, list):
            for each in definition:
                yield from self.references_in(each, use)
        elif isinstance(definition, dict) and "version" in definition:
            name = definition.get("selector") or definition["classifier"]
            if is_plugin(name):
                yield self.reference(name, definition["version"], use)
            else:
                yield from self.references_in(list(definition["params"].values()), use)

    def _place(self, name: str, version: str, use: Use) -> str:
        stored = self._archive.plugin_sources(name, version)
        sources = [each for each in stored if not each.unavailable]
        if not sources:
            reason = stored[-1].unavailable if stored else "archives of format 1 hold no source"
            return self._without_source(name, version, use, reason)
        newest_first = [each for each in sources[::-1] if each.code_hash == stored[-1].code_hash]
        source = next(filter(self._has_room_for, newest_first), sources[-1])
        _check_names(source)
        _, is_versioned, full_name = version.rpartition(" of ")
        if any(each.code_hash != source.code_hash for each in stored):
            self._notes.append(
                f"the code of {use.table!r} changed between runs, while its version stayed the "
                "same. The export has the source that was stored last."
            )
        if not self._has_room_for(source):
            packages = (f"plugins_{number}" for number in range(2, len(self.files) + 3))
            taken = set(map(_top_module, self.files))
            source = moved_into(next(each for each in packages if each not in taken), source)
        self.files |= source.files
        self.requirements |= source.requirements
        if is_versioned and source.files:
            return self._under_full_name(source, full_name)
        return source.reference

    def _has_room_for(self, source: PluginSource) -> bool:
        """Whether no module of the same name is there with other text, as after an edit."""
        placed = {path.casefold(): text for path, text in self.files.items()}
        for path, text in source.files.items():
            stem = path.casefold().removesuffix(".py").removesuffix("/__init__")
            same_module = [each for each in (f"{stem}.py", f"{stem}/__init__.py") if each in placed]
            if same_module and self.files.get(path) != text:
                return False
        return True

    def _under_full_name(self, source: PluginSource, full_name: str) -> str:
        """A function with a `version` goes by the module and the name that it had when it ran."""
        module, _, attribute = source.reference.partition(":")
        first_module, _, qualified_name = full_name.partition(":")
        if (module, attribute) != (first_module, qualified_name):
            stem = module.replace(".", "/")
            path = f"{stem}.py" if f"{stem}.py" in source.files else f"{stem}/__init__.py"
            self.files[path] += (
                "\n# With its version, these identify it in an archive.\n"
                f"{attribute}.__module__ = {first_module!r}\n"
                f"{attribute}.__qualname__ = {qualified_name!r}\n"
            )
        return source.reference

    def _without_source(self, name: str, version: str, use: Use, reason: str) -> str:
        """The reference that the study gave, as far as the archive tells."""
        own_name = name.partition(":")[2]
        entries = (described(each, use) for each in reversed(self._archive.studies))
        entry = next((each for each in entries if each is not None), None)
        given = list(dict.fromkeys(filter(_REFERENCE.fullmatch, strings_in(entry))))
        same_name = [each for each in given if each.partition(":")[2] == own_name]
        if len(same_name) == 1 and same_name[0].startswith("sklearn."):
            return same_name[0]  # a class of a pinned library, which needs no source
        full_name = version.rpartition(" of ")[2]
        # An object that a module makes has another name than its class.
        own_objects = [each for each in given if not each.startswith("sklearn.")]
        if len(same_name) == 1:
            reference = same_name[0]
        elif _REFERENCE.fullmatch(full_name) and not full_name.startswith("__main__:"):
            reference = full_name
        elif len(own_objects) == 1 and _gives_no_object(entry):
            reference = own_objects[0]
        else:
            reference = f"{_UNKNOWN_MODULE}:{re.sub(r'[^0-9A-Za-z_]', '_', own_name)}"
            if reference in self._references.values():
                reference += f"_{len(self._references) + 1}"
        module, _, attribute = reference.partition(":")
        self._notes.append(
            f"the source of {own_name}, which {use.table!r} uses, is missing: {reason}. The study "
            f"cannot run until {module} defines {attribute} as it was. Put "
            f"{module.replace('.', '/')}.py beside the study file, or install it."
        )
        return reference


def _gives_no_object(entry: Any) -> bool:
    """A description shows a Python object as "<name>"."""
    return not any(each.startswith("<") for each in strings_in(entry))


def _top_module(path: str) -> str:
    return path.partition("/")[0].removesuffix(".py")


def _check_names(source: PluginSource) -> None:
    """An archive may come from anyone, and must not write outside the folder."""
    wrong = [path for path in source.files if not _MODULE_PATH.fullmatch(path)]
    if not _REFERENCE.fullmatch(source.reference):
        wrong.append(source.reference)
    if wrong:
        raise ArchiveError(
            f"the archive stores a plug-in as {wrong[0]!r}, which is no name of a Python module. "
            "Get the archive again from its author."
        )
