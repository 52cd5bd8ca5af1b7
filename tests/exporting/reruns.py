"""Running an export again, and comparing the outcome with the archive that it came from."""

import warnings

import numpy as np
from support import assert_same_results

import fsdask
from fsdask.archive.log.state import LogState
from fsdask.archive.storage.locations import open_storage


def run(study, archive, client, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", fsdask.FsdaskWarning)  # such as a k that is left out
        fsdask.run(study, archive, client, fuse=True, progress=False, **options)


def rerun(studies, client, folder):
    archive = folder / "rerun"
    for study in studies:
        run(study, archive, client)
    return archive


def meanings(archive):
    """Each label's key, table and grid, and each dataset's positive class and categories."""
    log = LogState.open(open_storage(archive))
    labels = {
        (axis, label): (each.key, each.about["table"], each.about["grid"])
        for axis, bound in log.bindings.items()
        for label, each in bound.items()
        if each.key
    }
    return labels, log.positives, log.levels


def assert_equal_archives(archive, other):
    assert meanings(archive) == meanings(other)
    assert_same_results(archive, other)
    assert_same_results(other, archive)


def assert_equal_data(data, other):
    assert type(data.X) is type(other.X)
    for name in ("X", "y", "classes", "feature_names", "sample_ids", "categorical"):
        ours, theirs = getattr(data, name), getattr(other, name)
        if hasattr(ours, "toarray"):
            ours, theirs = ours.toarray(), theirs.toarray()
        np.testing.assert_array_equal(ours, theirs, strict=True)
    np.testing.assert_equal(dict(data.annotations), dict(other.annotations))
    assert data.covariates == other.covariates
    for name in data.covariates:
        np.testing.assert_array_equal(data.sample_table[name], other.sample_table[name])
    assert (data.levels, data.positive) == (other.levels, other.positive)
