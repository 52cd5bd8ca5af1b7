import tempfile

import pytest
import s3
from kills import torment
from support import cluster_of


@pytest.fixture(scope="module")
def own_client():
    with cluster_of(2) as client:
        yield client


@pytest.mark.usefixtures("bucket")
@pytest.mark.parametrize(("medium", "kills"), [("disk", 3), ("s3", 2)])
@pytest.mark.parametrize("writers", [1, 2])
def test_kills_leave_no_wrong_value(own_client, tmp_path, medium, kills, writers):
    new_archive = s3.new_bucket if medium == "s3" else lambda: tempfile.mkdtemp(dir=tmp_path)
    landed = torment(own_client, new_archive, medium, writers, kills, writers, tmp_path / "truth")
    assert landed["client"] > 0
