"""Runs each example in a docstring in a folder of its own, as a reader who pastes it would."""

import doctest
import shutil
from contextlib import chdir

import pytest

import fsdask
from fsdask.measures import MEASURES

EXAMPLE_ARCHIVE = "wine-results"


@pytest.fixture(scope="session")
def example_archive(tmp_path_factory):
    """The archive that the example in the package's own docstring makes."""
    folder = tmp_path_factory.mktemp("examples")
    with chdir(folder):
        exec(doctest.script_from_examples(fsdask.__doc__), {})
    return folder / EXAMPLE_ARCHIVE


@pytest.fixture
def own_measures(monkeypatch):
    """Forgets the measures that a test registers."""
    monkeypatch.setattr(MEASURES, "_entries", dict(MEASURES._entries))


@pytest.fixture(autouse=True)
def _folder_for_examples(request):
    if not isinstance(request.node, pytest.DoctestItem):
        return
    request.getfixturevalue("own_measures")
    folder = request.getfixturevalue("tmp_path")
    if EXAMPLE_ARCHIVE in request.node.dtest.docstring:
        shutil.copytree(request.getfixturevalue("example_archive"), folder / EXAMPLE_ARCHIVE)
    request.getfixturevalue("monkeypatch").chdir(folder)
