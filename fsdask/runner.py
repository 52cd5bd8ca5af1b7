"""Running a study from Python."""

import warnings
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from os import PathLike

from distributed import Client

from fsdask.analysis import Results
from fsdask.archive.storage import open_storage
from fsdask.errors import FsdaskWarning, StudyError
from fsdask.execution.clusters import local_cluster
from fsdask.execution.job import execute
from fsdask.execution.progress import Progress
from fsdask.study import Study


def run(
    study: Study | str | PathLike[str],
    archive: str | PathLike[str],
    client: Client | None = None,
    *,
    workers: int | None = None,
    fuse: bool = False,
    progress: bool = True,
) -> Results:
    """Compute whatever of a study the archive lacks, and return the archive's results.

    Parameters
    ----------
    study
        A `Study`, or the path of a study file.
    archive
        A folder, which is made if need be.
    client
        Any `distributed.Client`. Without one, a local cluster runs for as long as the study does.
    workers
        The size of that local cluster; one worker per core by default.
    fuse
        Run each trial's cells as one task. The results are the same, with less overhead.
    progress
        Show progress and the dashboard's address on standard error.

    Trials that fail are stored as failed and reported in an `FsdaskWarning`.
    """
    if workers is not None and (client is not None or not isinstance(workers, int) or workers < 1):
        raise StudyError(f"workers = {workers!r}. Give a number from 1, and only without a client.")
    if client is not None and not isinstance(client, Client):
        raise StudyError(f"client = {client!r}. Give a distributed.Client, or None.")
    if not isinstance(study, Study):
        study = Study.from_file(study)

    def connect() -> AbstractContextManager[Client]:
        return local_cluster(workers) if client is None else nullcontext(client)

    warn = partial(warnings.warn, category=FsdaskWarning, stacklevel=3)
    storage = open_storage(archive)
    outcome = execute(study, storage, connect, fuse=fuse, progress=Progress(progress), warn=warn)
    if outcome.failures:
        warnings.warn(outcome.describe_failures(), FsdaskWarning, stacklevel=2)
    return Results(archive)
