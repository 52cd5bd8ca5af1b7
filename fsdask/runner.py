"""Running a study from Python."""

import warnings
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from numbers import Integral
from os import PathLike

from distributed import Client

from fsdask.analysis import Results
from fsdask.archive.storage.locations import open_storage
from fsdask.errors import FsdaskWarning, StudyError
from fsdask.execution.cluster.cluster_file import ClusterFile
from fsdask.execution.cluster.connect import local_cluster
from fsdask.execution.job import Job
from fsdask.execution.progress.display import Progress
from fsdask.study import Study


def run(
    study: Study | str | PathLike[str],
    archive: str | PathLike[str],
    client: Client | None = None,
    *,
    workers: int | None = None,
    cluster: str | PathLike[str] | None = None,
    fuse: bool = False,
    replace: str | Sequence[str] = (),
    retry_failed: bool = False,
    progress: bool = True,
) -> Results:
    """Compute whatever of a study the archive lacks, and return the archive's results.

    Parameters
    ----------
    study
        A `Study`, or the path of a study file.
    archive
        A folder, which is made if need be, or "s3://BUCKET/PREFIX".
    client
        Any `distributed.Client`. Without one, a local cluster runs for as long as the study does.
    workers
        The size of that local cluster; one worker per core by default.
    cluster
        A file that names a Dask cluster class, to start in place of the local cluster.
    fuse
        Run each trial's cells as one task. The results are the same, with less overhead.
    replace
        Labels whose definition has changed, and whose stored results are to give way.
    retry_failed
        Try the trials again that failed in earlier runs.
    progress
        Show progress and the dashboard's address on standard error.

    Trials that fail are stored as failed and reported in an `FsdaskWarning`.
    """
    if sum(each is not None for each in (client, workers, cluster)) > 1:
        raise StudyError("client, workers and cluster each say where to run. Give one of them.")
    if workers is not None and (not isinstance(workers, Integral) or workers < 1):
        raise StudyError(f"workers = {workers!r}, but it should be a whole number from 1.")
    if not isinstance(study, Study | str | PathLike):
        raise StudyError(f"the study is a {type(study).__name__}. Give a Study, or a file's path.")
    if client is not None and not isinstance(client, Client):
        raise StudyError(f"client = {client!r}. Give a distributed.Client, or None.")

    def connect() -> AbstractContextManager[Client]:
        return local_cluster(workers) if client is None else nullcontext(client)

    outcome = Job(
        study=study if isinstance(study, Study) else Study.from_file(study),
        storage=open_storage(archive),
        connect=connect if cluster is None else ClusterFile.read(cluster).connect,
        progress=Progress(progress),
        warn=partial(warnings.warn, category=FsdaskWarning, stacklevel=4),
        fuse=fuse,
        replace=[replace] if isinstance(replace, str) else replace,
        retry_failed=retry_failed,
    ).run()
    if outcome.failures:
        warnings.warn(outcome.describe_failures(), FsdaskWarning, stacklevel=2)
    return Results(archive)
