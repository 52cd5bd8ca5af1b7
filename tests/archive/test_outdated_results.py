"""A run warns if it would keep results that the first release may have got wrong."""

import warnings

import numpy as np
import pytest
from support import signal_data, small_study

import fsdask
from fsdask.archive.log import label_bindings
from fsdask.archive.log.label_bindings import bindings_of


def as_first_release_bound_them(study):
    bindings = bindings_of(study)
    for each in bindings["dataset"]:
        del each["about"]["handles_extreme_units"]
    return bindings


@pytest.mark.parametrize(
    ("first_release", "unit", "classifier", "warns"),
    [
        (True, 5e-9, "random_forest", True),
        (True, 1e200, "1nn", True),
        (True, 5e-9, "1nn", False),
        (True, 1.0, "random_forest", False),
        (False, 5e-9, "random_forest", False),
    ],
)
def test_only_results_in_doubt_get_the_warning(
    client, tmp_path, monkeypatch, first_release, unit, classifier, warns
):
    X, y = signal_data(p=4)
    X[0, 0] = np.nan
    params = {"trees": 3} if classifier == "random_forest" else {}
    study = small_study(
        datasets={"d": {"data": X * unit, "y": y, "preprocess": ["impute"]}},
        classifiers={classifier: {"params": params}},
        k=[2],
    )
    with monkeypatch.context() as patch:
        if first_release:
            patch.setattr(label_bindings, "bindings_of", as_first_release_bound_them)
        fsdask.run(study, tmp_path, client, fuse=True, progress=False)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        fsdask.run(study, tmp_path, client, fuse=True, progress=False)
    assert any("into a new archive" in str(each.message) for each in caught) == warns
