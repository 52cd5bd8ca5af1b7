"""`fsdask.drop`: taking a dataset, an algorithm or a classifier out of all queries."""

from os import PathLike

from fsdask.archive.end_of_run import needs_publishing, publish_and_end, resumed_publisher
from fsdask.archive.log.appender import LogAppender
from fsdask.archive.log.entries import Entry
from fsdask.archive.log.state import LogState
from fsdask.archive.log.summary import AXES, Binding
from fsdask.archive.opening import open_to_change
from fsdask.errors import ArchiveError, unknown_name
from fsdask.labels import matching


def drop(archive: str | PathLike[str], label: str, *, kind: str | None = None) -> list[str]:
    """Remove a dataset, an algorithm or a classifier from all queries on an archive.

    Its results stay on disk until `compact`. Until then, running its study again brings them back
    without computing anything.

    Parameters
    ----------
    archive : str or path
        The archive's folder or URL.
    label : str
        A label, the name of a table for its whole grid, or a pattern with "*" or "?".
    kind : {"dataset", "algorithm", "classifier"}, optional
        Which kind of label is meant. It is needed only if labels of several kinds match.

    Returns
    -------
    list of str
        The labels that were dropped.

    Raises
    ------
    ArchiveError
        If no label matches, or if no dataset or no algorithm would be left.

    Examples
    --------
    >>> import fsdask
    >>> fsdask.merge(["wine-results"], "fewer-results")
    >>> fsdask.drop("fewer-results", "random")
    ['random']
    """
    if kind not in (None, *AXES):
        raise ArchiveError(unknown_name("kind", kind, AXES))
    if not isinstance(label, str):
        raise ArchiveError(f"label = {label!r}. Give one label, table or pattern, as a string.")
    log = open_to_change(archive)
    axes = [kind] if kind else list(AXES)
    # A drop that was killed has logged its labels, so the same command has to finish it.
    is_resumed = _find(log, label, axes, dropped=True) and needs_publishing(log)

    def changes() -> Entry:
        if is_resumed and not _find(log, label, axes):
            return {}
        axis, bindings = _to_drop(log, label, axes)
        dropped = [
            {"label": b.label, "key": "", "definition": b.definition, "about": b.about | _DROPPED}
            for b in bindings
        ]
        return {"bindings": {axis: dropped}, "replaces": [each.label for each in bindings]}

    with LogAppender(log) as appender:
        appender.begin({"dropped": label}, changes)
        publish_and_end(appender, resumed_publisher(log))
    return log.activity[appender.run].replaced


_DROPPED = {"dropped": True}


def _find(
    log: LogState, pattern: str, axes: list[str], dropped: bool = False
) -> dict[str, list[Binding]]:
    """By axis, the labels that match. They are those still shown, or else those `dropped`."""
    found = {}
    for axis in axes:
        bound = log.bindings[axis]
        # Dropped labels are matched too, so that repeating a drop never reaches further.
        labels = matching(pattern, {label: each.about["table"] for label, each in bound.items()})
        if bindings := [bound[label] for label in labels if bound[label].is_dropped == dropped]:
            found[axis] = bindings
    return found


def _to_drop(log: LogState, pattern: str, axes: list[str]) -> tuple[str, list[Binding]]:
    place = log.storage.location
    found = _find(log, pattern, axes)
    if not found and _find(log, pattern, axes, dropped=True):
        raise ArchiveError(f"{place}: {pattern!r} has been dropped already.")
    if not found:
        known = [b.label for axis in axes for b in log.bindings[axis].values() if not b.is_dropped]
        raise ArchiveError(f"{place}: cannot drop {unknown_name('label', pattern, known)}")
    if len(found) > 1:
        choices = " or ".join(f"--kind {axis}" for axis in found)
        raise ArchiveError(f"{place}: {pattern!r} names labels of several kinds. Add {choices}.")
    [(axis, bindings)] = found.items()
    if axis != "classifier" and not any(
        b.key and b not in bindings for b in log.bindings[axis].values()
    ):
        raise ArchiveError(
            f"{place}: dropping {pattern!r} would leave no {axis}, and so no results. "
            "Delete the archive instead."
        )
    return axis, bindings
