"""Exporting the archives of format 1, which use every released scheme, step and method."""

import shutil
from pathlib import Path

import pinned_studies
import pytest
from exporting.reruns import assert_equal_data, meanings

import fsdask
from fsdask.archive.log.label_bindings import bindings_of, plans_of
from fsdask.plan import blocks_of

PINNED = Path(__file__).parents[1] / "formats" / "pinned_9586deb.tar.xz"


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    folder = tmp_path_factory.mktemp("released")
    shutil.unpack_archive(PINNED, folder)
    return folder


def work_of(study):
    return [
        (each.key, [at.split.key for at in each.positions], list(each.models), each.keep_rankings)
        for each in blocks_of(study)
    ]


@pytest.mark.parametrize(
    "make", [each for each in pinned_studies.STUDIES if "plugins" not in each.__name__]
)
def test_the_export_is_the_study_that_was_run(make, released, tmp_path, recwarn):
    [path] = fsdask.export(released / make.__name__, to=tmp_path)
    notes = [str(each.message) for each in recwarn]
    if make is pinned_studies.preprocessing:
        assert "the source of MinMaxScaler, which 'transformer' uses, is missing" in notes.pop()
        source = "from sklearn.preprocessing import MinMaxScaler\n"
        (tmp_path / "missing_source.py").write_text(source)
    assert notes == []

    study, original = fsdask.Study.from_file(path), make()
    keys = {
        (axis, each["label"]): each["key"]
        for axis, bindings in bindings_of(study).items()
        for each in bindings
    }
    stored, _, _ = meanings(released / make.__name__)
    assert keys == {label: key for label, (key, _, _) in stored.items()}
    assert plans_of(study) == plans_of(original)
    assert work_of(study) == work_of(original)
    for label, each in original.datasets.items():
        if not each.data.categorical.any():  # format 1 does not hold the names of categories
            assert_equal_data(study.datasets[label].data, each.data)


def test_missing_source_is_named_and_stops_a_run(released, tmp_path):
    with pytest.warns(fsdask.FsdaskWarning, match="format 1 hold no source") as caught:
        [path] = fsdask.export(released / "classifiers_and_plugins", to=tmp_path)
    assert len(caught) == 3
    readme = " ".join((tmp_path / "README.md").read_text().split())
    assert "until pinned_studies defines mean_gap as it was. Put pinned_studies.py beside" in readme
    assert "SelectKBest, which 'estimator' uses" in readme
    assert "LinearDiscriminantAnalysis, which 'estimator' uses" in readme
    with pytest.raises(fsdask.StudyError, match=r"Put a working missing_source\.py beside"):
        fsdask.Study.from_file(path)
