"""Joining archives, such as those of separate machines."""

import warnings
from collections.abc import Iterable, Iterator
from os import PathLike
from typing import Any

from fsdask.archive.log import entries
from fsdask.archive.log.appender import Journal
from fsdask.archive.log.label_bindings import Bindings, new_bindings
from fsdask.archive.log.library_versions import conflicts, versions_used
from fsdask.archive.log.state import AXES, Ledger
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
    """Copy the results of the sources into an archive, new or existing.

    The sources are left as they are. If a label means different things in two of the archives,
    nothing is written. Merging again copies only what is new.
    """
    ledgers = []
    for source in [sources] if isinstance(sources, str | PathLike) else sources:
        entries.require(storage := open_storage(source))
        ledgers.append(Ledger.open(storage))
    if not ledgers:
        raise ArchiveError("there is nothing to merge. Name at least one archive to copy from.")
    target = open_whole(open_storage(archive))
    bindings: Bindings = {axis: [] for axis in AXES}
    for index, ledger in enumerate(ledgers):
        own = _bindings(ledger)
        remedy = (
            f"The other meaning is in {ledger.storage.location}. "
            "Run one of the two studies again with --replace {label}, so that they agree."
        )
        for earlier in (target, *ledgers[:index]):
            new_bindings(earlier, own, remedy)
        for axis, known in bindings.items():
            labels = {each["label"] for each in known}
            known += [each for each in own[axis] if each["label"] not in labels]

    journal = Journal(target)
    journal.begin(
        {"merged": [ledger.storage.location for ledger in ledgers]},
        bindings,
        [plan for ledger in ledgers for plan in _plans(ledger)],
        remedy="Another run has just changed it.",
        earlier_runs={run: about for ledger in ledgers for run, about in ledger.runs.items()},
        positives={label: name for each in ledgers for label, name in each.positives.items()},
    )
    for ledger in ledgers:
        for owners in _owners_by_dataset(ledger):
            journal.list_parts(part for owner in owners for part in _copy(ledger, target, owner))
    journal.note_damage()
    publisher = Publisher(target.storage)
    publisher.resume()
    publisher.finish(journal)
    mixed = conflicts(versions_used(target.runs.values()))
    if mixed:
        names = "; ".join(f"{library} {', '.join(each)}" for library, each in mixed.items())
        warnings.warn(f"the results come from several versions: {names}.", FsdaskWarning, 2)
    if faults := [
        f"in {ledger.storage.location}, {describe_damage(ledger, part)}"
        for ledger in ledgers
        for part in ledger.damaged.values()
    ]:
        raise RunError(
            "\n".join([*faults, "The rest is merged. Run the study again for what is lost."])
        )


def _bindings(ledger: Ledger) -> Bindings:
    fields = ("label", "key", "definition", "about")
    return {
        axis: [
            {name: getattr(each, name) for name in fields} for each in bindings.values() if each.key
        ]
        for axis, bindings in ledger.bindings.items()
    }


def _plans(ledger: Ledger) -> Iterator[dict[str, Any]]:
    """The ledger's plans, without the labels that have been replaced since."""
    for plan in ledger.plans:
        datasets, algorithms, classifiers = (
            [label for label in labels if ledger.bindings[axis][label].entry <= plan.entry]
            for axis, labels in zip(
                AXES, (plan.datasets, sorted(plan.algorithms), plan.classifiers), strict=True
            )
        )
        if datasets:
            extents = {label: plan.datasets[label] for label in datasets}
            yield {"datasets": extents, "algorithms": algorithms, "classifiers": classifiers}


def _owners_by_dataset(ledger: Ledger) -> Iterator[list[str]]:
    """The owners that a label stands for. Replaced results are left behind."""
    for dataset in ledger.bindings["dataset"].values():
        inputs = [data_owner(dataset.about["data_key"]), splits_owner(dataset.key)]
        results = ledger.all_result_owners(dataset, permuted=False) + ledger.all_result_owners(
            dataset, permuted=True
        )
        effects = effects_owner(dataset.about["data_key"])
        yield [*inputs, permutations_owner(dataset.key), effects, *dict.fromkeys(results)]


def _copy(source: Ledger, target: Ledger, owner: str) -> Iterator[Part]:
    """Copy the parts whose content the target lacks, or has only in damaged form."""
    held = {part.sha256 for part, _ in target.contents(owner)}
    for part, content in source.contents(owner):
        if part.sha256 not in held:
            held.add(part.sha256)
            yield write_content(target.storage, owner, content, part.extent)
