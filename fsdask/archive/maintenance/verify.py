"""`fsdask.verify`: finding damaged files in an archive, and rebuilding results.zarr."""

from os import PathLike

from fsdask.archive.end_of_run import publish_and_end
from fsdask.archive.log import entries
from fsdask.archive.log.appender import LogAppender
from fsdask.archive.log.state import LogState
from fsdask.archive.parts import Part, data_owner, effects_owner, permutations_owner, splits_owner
from fsdask.archive.published.checker import faults_of_results
from fsdask.archive.published.publisher import Publisher
from fsdask.archive.published.root import open_whole
from fsdask.archive.published.zarr_metadata import RESULTS_FOLDER
from fsdask.archive.storage.locations import open_storage


def verify(archive: str | PathLike[str], *, repair: bool = False) -> list[str]:
    """Check an archive for damage.

    Every stored part is checked against its checksum, and results.zarr against the parts.

    Parameters
    ----------
    archive : str or path
        The archive's folder, or "s3://BUCKET/PREFIX".
    repair : bool, default False
        If there is a fault, rebuild results.zarr from the parts that are intact. The cells of
        damaged parts become pending, so running the study again recomputes them.

    Returns
    -------
    list of str
        A sentence for each fault that was found. The list is empty if the archive is intact.

    Raises
    ------
    ArchiveError
        If the archive's log is damaged, which cannot be repaired.

    Examples
    --------
    >>> import fsdask
    >>> fsdask.verify("wine-results")
    []
    """
    storage = open_storage(archive)
    entries.require(storage)
    log = open_whole(storage)
    for owner in log.owners():
        for _ in log.contents(owner):  # reading the parts fills in log.damaged and log.found
            pass
    faults = [describe_damage(log, part) for part in log.damaged.values()]
    faults += faults_of_results(log, compare=not faults)
    if repair and (faults or log.found):
        appender = LogAppender(log)
        appender.begin({"repaired": faults[:100]}, {}, [])
        appender.note_damage()
        storage.remove(RESULTS_FOLDER)
        publish_and_end(appender, Publisher(storage))
    return faults + [
        f"the data or splits of {label!r} are not stored. Run its study again."
        for label, dataset in log.bindings["dataset"].items()
        if dataset.key and not log.has_inputs(dataset)
    ]


def describe_damage(log: LogState, part: Part) -> str:
    """A sentence that names a missing or damaged part, and says what it held."""
    state = "missing" if log.storage.read(part.path) is None else "damaged"
    content = "results that no label stands for"
    for dataset in log.bindings["dataset"].values():
        data_key = dataset.about["data_key"]
        inputs = data_owner(data_key), splits_owner(dataset.key), permutations_owner(dataset.key)
        if part.owner in (*inputs, effects_owner(data_key)):
            content = f"the {part.owner.partition('/')[0]} of {dataset.label!r}"
        for number in (None, *range(log.n_permutations(dataset))):
            by_algorithm = log.result_owners(dataset, number)
            for algorithm, owners in zip(log.bindings["algorithm"], by_algorithm, strict=True):
                if part.owner in owners:
                    content = f"results of {algorithm!r} on {dataset.label!r}"
                    if number is not None:
                        content += f", permutation {number}"
    return f"{part.path} is {state}; it held {content}."
