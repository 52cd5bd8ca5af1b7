"""`fsdask.merge`: copying the results of several archives into one."""

import warnings
from collections.abc import Iterable, Iterator
from os import PathLike
from typing import Any

from fsdask.archive.end_of_run import publish_and_end
from fsdask.archive.log import entries
from fsdask.archive.log.appender import LogAppender
from fsdask.archive.log.label_bindings import Bindings, new_bindings
from fsdask.archive.log.library_versions import conflicts, versions_used
from fsdask.archive.log.state import AXES, LogState
from fsdask.archive.maintenance.verify import describe_damage
from fsdask.archive.parts import (
    Part,
    data_owner,
    effects_owner,
    permutations_owner,
    splits_owner,
    write_content,
)
from fsdask.archive.published.publisher import Publisher
from fsdask.archive.published.root import open_whole
from fsdask.archive.storage.locations import open_storage
from fsdask.errors import ArchiveError, FsdaskWarning, RunError

Location = str | PathLike[str]


def merge(sources: Iterable[Location], archive: Location) -> None:
    """Copy the results of some archives into another.

    The sources are left as they are. Merging again copies only what is new.

    Parameters
    ----------
    sources : list of str or path
        The archives to copy from.
    archive : str or path
        The archive to copy into. It is created if it does not exist.

    Returns
    -------
    None
        Open the merged archive with `open_results`.

    Raises
    ------
    ArchiveError
        If a label means different things in two of the archives. Nothing is written then.

    Examples
    --------
    >>> import fsdask
    >>> fsdask.merge(["wine-results"], "all-results")
    >>> fsdask.open_results("all-results").accuracy()["dataset"].values.tolist()
    ['wine']
    """
    if isinstance(sources, str | PathLike):
        sources = [sources]
    logs = []
    for source in sources:
        storage = open_storage(source)
        entries.require(storage)
        logs.append(LogState.open(storage))
    if not logs:
        raise ArchiveError("there is nothing to merge. Name at least one archive to copy from.")
    target = open_whole(open_storage(archive))
    bindings = _merged_bindings(logs, target)

    appender = LogAppender(target)
    appender.begin(
        {"merged": [log.storage.location for log in logs]},
        bindings,
        [plan for log in logs for plan in _plans(log)],
        remedy="Another run has just changed it.",
        earlier_runs={run: about for log in logs for run, about in log.runs.items()},
        positives={label: name for each in logs for label, name in each.positives.items()},
        levels={label: own for each in logs for label, own in each.levels.items()},
    )
    for log in logs:
        for owners in _owners_by_dataset(log):
            appender.list_parts(part for owner in owners for part in _copy(log, target, owner))
    appender.note_damage()
    publisher = Publisher(target.storage)
    publisher.resume()
    publish_and_end(appender, publisher)
    mixed = conflicts(versions_used(target.runs.values()))
    if mixed:
        names = "; ".join(f"{library} {', '.join(each)}" for library, each in mixed.items())
        warnings.warn(f"the results come from several versions: {names}.", FsdaskWarning, 2)
    faults = [
        f"in {log.storage.location}, {describe_damage(log, part)}"
        for log in logs
        for part in log.damaged.values()
    ]
    if faults:
        raise RunError(
            "\n".join([*faults, "The rest is merged. Run the study again for what is lost."])
        )


def _merged_bindings(sources: list[LogState], target: LogState) -> Bindings:
    """The labels of all the sources. A label that means two things is refused."""
    merged: Bindings = {axis: [] for axis in AXES}
    for index, source in enumerate(sources):
        of_source = _current_bindings(source)
        remedy = (
            f"The other meaning is in {source.storage.location}. "
            "Run one of the two studies again with --replace {label}, so that they agree."
        )
        for earlier in (target, *sources[:index]):
            new_bindings(earlier, of_source, remedy)  # called only for its check
        for axis in AXES:
            known = {binding["label"] for binding in merged[axis]}
            merged[axis] += [each for each in of_source[axis] if each["label"] not in known]
    return merged


def _current_bindings(log: LogState) -> Bindings:
    """An archive's labels in the form that a log entry holds, without the retired ones."""
    fields = ("label", "key", "definition", "about")
    current: Bindings = {}
    for axis, by_label in log.bindings.items():
        in_use = [binding for binding in by_label.values() if binding.key]
        current[axis] = [{name: getattr(binding, name) for name in fields} for binding in in_use]
    return current


def _plans(log: LogState) -> Iterator[dict[str, Any]]:
    """An archive's plans, each without the labels that were replaced after it was made."""

    def not_replaced(axis: str, labels: Iterable[str], since: int) -> list[str]:
        return [label for label in labels if log.bindings[axis][label].entry <= since]

    for plan in log.plans:
        datasets = not_replaced("dataset", plan.datasets, plan.entry)
        if datasets:
            yield {
                "datasets": {label: plan.datasets[label] for label in datasets},
                "algorithms": not_replaced("algorithm", sorted(plan.algorithms), plan.entry),
                "classifiers": not_replaced("classifier", plan.classifiers, plan.entry),
            }


def _owners_by_dataset(log: LogState) -> Iterator[list[str]]:
    """For each dataset, the owners of the parts to copy. Replaced results are left out."""
    for dataset in log.bindings["dataset"].values():
        inputs = [data_owner(dataset.about["data_key"]), splits_owner(dataset.key)]
        results = log.all_result_owners(dataset, permuted=False)
        results += log.all_result_owners(dataset, permuted=True)
        effects = effects_owner(dataset.about["data_key"])
        yield [*inputs, permutations_owner(dataset.key), effects, *dict.fromkeys(results)]


def _copy(source: LogState, target: LogState, owner: str) -> Iterator[Part]:
    """Copy the parts whose content the target lacks, or has only in damaged form."""
    held = {part.sha256 for part, _ in target.contents(owner)}
    for part, content in source.contents(owner):
        if part.sha256 not in held:
            held.add(part.sha256)
            yield write_content(target.storage, owner, content, part.extent)
