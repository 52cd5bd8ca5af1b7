import sys

import boto3
import pytest
import s3
from support import assert_same_results, fsdask_command, small_study

import fsdask


def test_runs_queries_merges_and_repairs_on_s3(bucket, client, executed, tmp_path):
    archive, study = f"{bucket}/some prefix/archive", small_study()
    local = fsdask.run(study, tmp_path / "local", client)
    remote = fsdask.run(study, archive, client)
    assert remote.stability("sim_m_v").identical(local.stability("sim_m_v"))
    assert "f_statistic" in fsdask_command("accuracy", archive).stdout
    executed.take()
    fsdask.run(study, archive, client)
    assert executed.take() == {}

    objects = boto3.Session().resource("s3").Bucket(bucket.removeprefix("s3://")).objects
    everything = b"".join(each.get()["Body"].read() for each in objects.all())
    assert not any(secret.encode() in everything for secret in s3.SECRETS.values())

    objects.filter(Prefix="some prefix/archive/results.zarr/accuracy/0").delete()
    assert fsdask.verify(archive, repair=True) == [
        "results.zarr/accuracy does not match the parts."
    ]
    assert_same_results(tmp_path / "local", archive)
    fsdask.merge(archive, tmp_path / "fetched")
    assert_same_results(tmp_path / "local", tmp_path / "fetched")
    with pytest.raises(fsdask.ArchiveError, match="not an fsdask archive"):
        fsdask.run(study, f"{bucket}/some prefix", client)


@pytest.mark.usefixtures("bucket")
@pytest.mark.parametrize(
    ("archive", "message"),
    [
        ("s3://absent/a", "NoSuchBucket. Make the bucket"),
        ("s3://forbidden/a", "403 SignatureDoesNotMatch. Check the AWS credentials"),
        ("s3://DUMMYKEYID:dummysecretkey@bucket/a", "come from the environment"),
        ("ftp://DUMMYKEYID:dummysecretkey@127.0.0.1/a", "a URL that fsdask cannot use"),
    ],
)
def test_trouble_is_named_without_the_credentials(archive, message):
    done = fsdask_command("status", archive)
    assert done.returncode == 2
    assert message in done.stderr
    assert not any(secret in done.stderr for secret in s3.SECRETS.values())


@pytest.mark.usefixtures("bucket")
def test_a_store_that_ignores_conditional_writes_is_refused(client):
    with pytest.raises(fsdask.ArchiveError, match="ignores conditional writes"):
        fsdask.run(small_study(), s3.new_bucket("careless"), client)


def test_missing_credentials_and_a_missing_extra_are_named(bucket, monkeypatch):
    for name in s3.SECRETS:
        monkeypatch.delenv(name)
    with pytest.raises(fsdask.ArchiveError, match="Set AWS_ACCESS_KEY_ID"):
        fsdask.open_results(bucket)
    monkeypatch.delitem(sys.modules, "fsdask.archive.storage.providers.aws")
    monkeypatch.setitem(sys.modules, "boto3", None)
    with pytest.raises(fsdask.ArchiveError, match="'s3' extra"):
        fsdask.open_results(bucket)
