"""The source of a plug-in, as an archive keeps it for an export."""

from dataclasses import dataclass, field


class SourceUnavailable(Exception):
    """A plug-in cannot be given as source text. The message says why."""


@dataclass(frozen=True)
class PluginSource:
    """Text files that make a plug-in again, when they lie beside a study file."""

    reference: str = ""  # "module:name", as a study file gives it
    files: dict[str, str] = field(default_factory=dict)  # by relative path
    requirements: dict[str, str] = field(default_factory=dict)  # versions of the libraries it uses
    code_hash: str = ""  # of the code that ran
    unavailable: str = ""  # why there is no source, if there is none
