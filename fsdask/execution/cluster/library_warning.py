"""Warning when results from different versions of a numerical library meet in one archive."""

from collections.abc import Callable

from fsdask.archive.log.library_versions import Versions, combined, conflicts
from fsdask.library_versions import NUMERICAL_LIBRARIES


class VersionWatch:
    """Checks the versions that come with each result, since a worker may join at any time."""

    def __init__(self, stored: Versions, warn: Callable[[str], None]) -> None:
        self._stored = stored
        self._warn = warn
        self._seen: list[dict[str, str]] = []

    def see(self, of_worker: dict[str, str]) -> None:
        numerical = {library: of_worker[library] for library in NUMERICAL_LIBRARIES}
        if numerical in self._seen:
            return
        self._seen.append(numerical)
        if len(self._seen) > 1:
            self._warn_of_workers()
        else:
            self._warn_of_archive(numerical)

    def _warn_of_workers(self) -> None:
        mixed = conflicts(combined(self._seen))
        names = "; ".join(f"{library} {', '.join(each)}" for library, each in mixed.items())
        self._warn(
            f"the workers have different versions: {names}. A result may depend on which worker "
            "computed it; install the same versions on all."
        )

    def _warn_of_archive(self, now: dict[str, str]) -> None:
        changes = []
        for library, version in now.items():
            others = [each for each in self._stored.get(library, ()) if each != version]
            if others:
                changes.append(f"{library} {', '.join(others)} then, {version} now")
        if changes:
            self._warn(f"the archive has results from other versions: {'; '.join(changes)}.")
