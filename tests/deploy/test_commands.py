"""The commands of the Compose and Kubernetes files finish a study as plain processes."""

import os
from urllib.request import urlopen

import boto3
import pytest
from deploy.examples import substituted
from deploy.processes import free_ports, run
from moto.server import ThreadedMotoServer
from support import assert_same_results

from deploy import examples
from fsdask.archive.maintenance.status import read_status
from fsdask.archive.storage.locations import open_storage


def test_compose(study, local_archive, servers, tmp_path):
    port, dashboard = free_ports(2)
    commands = examples.compose_commands()
    form, *health = examples.compose()["services"]["scheduler"]["healthcheck"]["test"]
    address = {"scheduler:8786": f"127.0.0.1:{port}"}
    paths = {"/study/demo.toml": study, "/archives": tmp_path}

    ports = {"8786": port, "8787": dashboard}
    servers.start(substituted(commands["scheduler"], ports | {"eth0": "lo"}))
    servers.start(substituted(commands["worker"], address | {"eth0": "lo"}))
    servers.wait_for(port)
    assert form == "CMD"
    run(substituted(health, {"8787": dashboard}), no_proxy="127.0.0.1")
    run(substituted(commands["client"], address | paths))

    assert_same_results(local_archive, tmp_path / "demo")
    assert {host for host, _ in servers.listening()} == {"127.0.0.1"}


@pytest.fixture
def secret(monkeypatch):
    """The variables of the Job's Secret, for an S3 server on loopback."""
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    variables = {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{server.get_host_and_port()[1]}",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_ACCESS_KEY_ID": "dummy",
        "AWS_SECRET_ACCESS_KEY": "dummy",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "AWS_EC2_METADATA_DISABLED": "true",
    }
    for name in [name for name in os.environ if name.startswith("AWS")]:
        monkeypatch.delenv(name)
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    yield variables
    urlopen(f"{variables['AWS_ENDPOINT_URL']}/moto-api/reset", b"").close()  # its state is global
    server.stop()


def test_kubernetes(study, local_archive, servers, secret, tmp_path):
    bucket = boto3.Session().resource("s3").create_bucket(Bucket="my-bucket")
    port, dashboard = free_ports(2)
    commands = examples.kubernetes_commands()
    pod, address = {"$(POD_IP)": "127.0.0.1"}, {"fsdask-scheduler:8786": f"127.0.0.1:{port}"}

    servers.start(substituted(commands["scheduler"], pod | {"8786": port, "8787": dashboard}))
    servers.start(substituted(commands["worker"], pod | address))
    servers.wait_for(port)
    run(substituted(commands["client"], address | {"/study/study.toml": study}), **secret)

    for stored in bucket.objects.all():
        (tmp_path / stored.key).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / stored.key).write_bytes(stored.get()["Body"].read())
    assert_same_results(local_archive, tmp_path / "my-study")
    assert {host for host, _ in servers.listening()} == {"127.0.0.1"}


def test_a_pod_of_the_indexed_job_computes_its_share(study, secret):
    boto3.Session().resource("s3").create_bucket(Bucket="my-bucket")
    shards, _ = examples.indexed_jobs()
    changes = {"$(SHARD)": 3, "/study/study.toml": study, "--workers=2": "--workers=1"}
    run(substituted(examples.container_of(shards)["command"], changes), **secret)

    cells = read_status(open_storage("s3://my-bucket/my-study")).cells
    # Of 12 trials with two cells each, no shard of 16 has more than one.
    assert (cells["done"].sum(), cells["pending"].sum()) == (2, 22)
