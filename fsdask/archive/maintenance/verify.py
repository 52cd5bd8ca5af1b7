"""`fsdask.verify`: finding damaged files in an archive, and rebuilding results.zarr."""

from collections import defaultdict
from os import PathLike

from fsdask.archive.end_of_run import publish_and_end, resumed_publisher
from fsdask.archive.log import entries
from fsdask.archive.log.appender import LogAppender
from fsdask.archive.log.state import LogState
from fsdask.archive.opening import open_to_change
from fsdask.archive.parts import data_owner, effects_owner, permutations_owner, splits_owner
from fsdask.archive.published.checker import faults_of_results
from fsdask.archive.published.zarr_metadata import RESULTS_FOLDER

_CONTENTS_NAMED = 3


def verify(archive: str | PathLike[str], *, repair: bool = False) -> list[str]:
    """Check an archive for damage.

    Every stored part is checked against its checksum, and results.zarr against the parts.

    Parameters
    ----------
    archive : str or path
        The archive's folder or URL.
    repair : bool, default False
        If there is a fault, rebuild results.zarr from the parts that are intact. The cells of
        damaged parts become pending, so running the study again recomputes them. It also restores
        the groups that `compact` removed with `minimal=True`.

    Returns
    -------
    list of str
        A sentence for each fault that was found. The list is empty if the archive is intact.

    Raises
    ------
    ArchiveError
        If the archive's log is damaged beyond repair.

    Examples
    --------
    >>> import fsdask
    >>> fsdask.verify("wine-results")
    []
    """
    log = open_to_change(archive)
    for _ in log.contents_of(sorted(log.listed, key=lambda part: (part.file, part.offset))):
        pass  # reading the parts fills in log.damaged and log.found
    faults = describe_damage(log)
    faults += faults_of_results(log, compare=not faults)
    rebuilds = bool(faults or log.found)
    spares = [f"{name} is missing or damaged." for name in entries.damaged_files(log.storage)]
    faults += spares
    if repair and (rebuilds or spares or log.is_minimal):
        with LogAppender(log) as appender:
            appender.begin({"repaired": faults[:100]}, lambda: {"minimal": False})
            appender.note_damage()
            if spares:
                log.checkpoint()  # this and the next take the place of all the log's files
            if rebuilds:
                log.storage.remove(RESULTS_FOLDER)
            publish_and_end(appender, resumed_publisher(log))
            if spares:
                log.checkpoint()
    return faults + [
        f"the data or splits of {label!r} are not stored. Run its study again."
        for label, dataset in log.bindings["dataset"].items()
        if dataset.key and not log.has_inputs(dataset)
    ]


def describe_damage(log: LogState) -> list[str]:
    """A sentence for each file in which parts were found damaged, which says what they held."""
    if not log.damaged:
        return []
    meanings = _meanings_of_owners(log)
    held: defaultdict[str, dict[str, None]] = defaultdict(dict)  # an ordered set for each file
    for part in log.damaged.values():
        held[part.path][meanings.get(part.owner, "something that no query shows")] = None
    sentences = []
    for path, contents in held.items():
        state = "missing" if log.storage.read_range(path, 0, 1) is None else "damaged"
        named = "; ".join(list(contents)[:_CONTENTS_NAMED])
        rest = len(contents) - _CONTENTS_NAMED
        sentences.append(f"{path} is {state}; it held {named}{f'; and {rest} more' * (rest > 0)}.")
    return sentences


def _meanings_of_owners(log: LogState) -> dict[str, str]:
    meanings = {}
    for dataset in log.bindings["dataset"].values():
        data_key = dataset.about["data_key"]
        inputs = data_owner(data_key), splits_owner(dataset.key), permutations_owner(dataset.key)
        for owner in (*inputs, effects_owner(data_key)):
            meanings[owner] = f"the {owner.partition('/')[0]} of {dataset.label!r}"
        for number in (None, *range(log.n_permutations(dataset))):
            by_algorithm = log.result_owners(dataset, number)
            which = "" if number is None else f", permutation {number}"
            for algorithm, owners in zip(log.bindings["algorithm"], by_algorithm, strict=True):
                meaning = f"results of {algorithm!r} on {dataset.label!r}{which}"
                meanings |= dict.fromkeys(owners, meaning)
    return meanings
