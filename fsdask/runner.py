"""`fsdask.run`, which checks its arguments and passes them to `execution.job`."""

import warnings
from collections.abc import Sequence
from functools import partial
from numbers import Integral
from os import PathLike

from distributed import Client

from fsdask.analysis import Results
from fsdask.errors import FsdaskWarning, StudyError
from fsdask.execution.job import run_study
from fsdask.keywords import suggests_keywords
from fsdask.plan import WHOLE, Shard
from fsdask.study import Study


@suggests_keywords()
def run(
    study: Study | str | PathLike[str],
    archive: str | PathLike[str],
    client: Client | None = None,
    *,
    workers: int | None = None,
    cluster: str | PathLike[str] | None = None,
    shard: tuple[int, int] | None = None,
    fuse: bool = False,
    replace: str | Sequence[str] = (),
    retry_failed: bool = False,
    progress: bool = True,
) -> Results:
    """Compute the parts of a study that an archive lacks, and return the archive's results.

    Nothing that the archive holds is computed again. So the same call continues a run that was
    interrupted, and a study with more algorithms, repeats or sizes computes only those.

    Parameters
    ----------
    study : Study, str or path
        A study, or the path of a study file.
    archive : str or path
        A folder, or a URL that starts with "s3://", "gs://" or "az://". It is created if need be.
    client : distributed.Client, optional
        The client of a Dask cluster to run on. By default, a local cluster is started for the run.
        Give at most one of `client`, `workers` and `cluster`.
    workers : int, optional
        The number of workers of the local cluster. By default, one per core.
    cluster : str or path, optional
        A TOML file that describes a Dask cluster, which is started for the run.
    shard : tuple of two ints, optional
        With (i, n), compute only share i of n equal shares of the study, counting from 0. All the
        shards may write to one archive at once. A run without `shard` finishes what they left.
    fuse : bool, default False
        Run all the cells of a trial as one task. The results are the same, and quick selectors
        finish sooner.
    replace : str or list of str, optional
        Labels whose definition has changed. Their stored results are replaced. Without this, a
        changed definition is an `ArchiveError`.
    retry_failed : bool, default False
        Try again the trials that failed in earlier runs.
    progress : bool, default True
        Show the progress and the dashboard's address on standard error.

    Returns
    -------
    Results
        All the results in the archive, including those of other studies.

    Raises
    ------
    RunError
        If the run cannot finish, as when the disk is full.

    Warns
    -----
    FsdaskWarning
        If trials fail. They are stored as failed, and the other trials still run. Also for the
        study's `notices`, and for a threat to validity in the data, such as a confounded batch.

    Examples
    --------
    >>> import fsdask
    >>> study = fsdask.Study(
    ...     datasets=["wine"],
    ...     algorithms=["f_statistic"],
    ...     k=[2, 5],
    ...     classifiers=["svm"],
    ...     resampling={"repeats": 3, "folds": 3},
    ... )
    >>> results = fsdask.run(study, "wine-results", fuse=True, progress=False)
    >>> round(results.accuracy(algorithm="f_statistic", k=5).item(), 2)
    0.96
    """
    if sum(each is not None for each in (client, workers, cluster)) > 1:
        raise StudyError("client, workers and cluster each say where to run. Give one of them.")
    if workers is not None and (not isinstance(workers, Integral) or workers < 1):
        raise StudyError(f"workers = {workers!r}, but it should be a whole number from 1.")
    if not isinstance(study, Study | str | PathLike):
        raise StudyError(f"the study is a {type(study).__name__}. Give a Study, or a file's path.")
    if client is not None and not isinstance(client, Client):
        raise StudyError(f"client = {client!r}. Give a distributed.Client, or None.")
    outcome = run_study(
        study if isinstance(study, Study) else Study.from_file(study),
        archive,
        client=client,
        cluster=cluster,
        workers=workers,
        shard=WHOLE if shard is None else _checked(shard),
        fuse=fuse,
        replace=[replace] if isinstance(replace, str) else replace,
        retry_failed=retry_failed,
        progress=progress,
        warn=partial(warnings.warn, category=FsdaskWarning, stacklevel=5),
    )
    if outcome.failures:
        warnings.warn(outcome.describe_failures(), FsdaskWarning, stacklevel=3)
    return Results(archive)


def _checked(shard: object) -> Shard:
    match shard:
        case (Integral() as index, Integral() as count) if 0 <= int(index) < int(count):
            return Shard(int(index), int(count))
    raise StudyError(
        f"shard = {shard!r}, but it should be (i, n), with i from 0 to n - 1. "
        "For example, (0, 16) is the first of 16."
    )
