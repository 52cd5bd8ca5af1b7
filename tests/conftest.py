import os
from pathlib import Path

import pytest
import s3
from hypothesis import settings
from support import TaskRecorder, cluster_of

from fsdask.measures import MEASURES

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

SHARED = Path(__file__).resolve().parents[2] / "shared"


@pytest.fixture(scope="session")
def shared():
    """The folder of real data and reference values beside the checkout."""
    if not SHARED.is_dir():
        stop = pytest.fail if os.environ.get("FSDASK_REQUIRE_SHARED") else pytest.skip
        stop("needs the real data and reference values in ../shared")
    return SHARED


@pytest.fixture
def microarrays(shared, monkeypatch):
    """Lets the built-in microarray sets load without a download."""
    monkeypatch.setenv("FSDASK_DATA", str(shared / "data" / "sources"))


@pytest.fixture(scope="session")
def client():
    """A real cluster of two worker processes."""
    with cluster_of(2) as client:
        yield client


@pytest.fixture
def executed(client):
    """The keys of the tasks that the scheduler sees finish during the test."""
    recorder = TaskRecorder()
    client.cluster.scheduler.add_plugin(recorder, name="recorder")
    yield recorder
    client.cluster.scheduler.remove_plugin("recorder")


@pytest.fixture
def bucket(s3_server, monkeypatch):
    """The URL of an empty bucket on loopback, with dummy credentials in the environment."""
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    for name, value in s3.environment(s3_server).items():
        monkeypatch.setenv(name, value)
    return s3.new_bucket()


@pytest.fixture(scope="session")
def s3_server():
    with s3.server() as endpoint:
        yield endpoint


@pytest.fixture
def own_measures(monkeypatch):
    """Forgets the measures that a test registers."""
    monkeypatch.setattr(MEASURES, "_entries", dict(MEASURES._entries))
