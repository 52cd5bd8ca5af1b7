import random
import tempfile
from functools import partial

import pytest
import s3
from kills import SCENARIOS, Torment


@pytest.mark.parametrize("name", SCENARIOS)
def test_kills_on_disk_leave_no_wrong_value(client, tmp_path, name):
    torment = Torment(SCENARIOS[name], client, tmp_path, random.Random(0))
    assert torment.play(partial(tempfile.mkdtemp, dir=tmp_path), kills=4)["writer"] >= 4


def test_kills_and_outages_on_s3_leave_no_wrong_value(client, link, tmp_path):
    torment = Torment(SCENARIOS["shards"], client, tmp_path, random.Random(0), link)
    assert torment.play(s3.new_bucket, kills=4)["writer"] >= 4
