"""Clusters that share no disk with the client, or that ask it for a certificate."""

import os
import socket
import ssl

import pytest
from deploy.processes import free_ports, need_namespaces, run
from distributed import Client
from distributed.comm import get_address_host_port
from support import assert_same_results

LOOPBACK = ["--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]


def start_cluster(servers, protocol, prefix=(), **variables):
    (port,) = free_ports(1)
    address = f"{protocol}://127.0.0.1:{port}"
    servers.start([*prefix, "dask", "scheduler", f"--port={port}", *LOOPBACK], **variables)
    servers.start([*prefix, "dask", "worker", address, "--nthreads=1", *LOOPBACK], **variables)
    servers.wait_for(port)
    return address


def test_workers_need_neither_the_data_nor_the_archive(study, local_archive, servers, tmp_path):
    need_namespaces("--mount")
    archives = tmp_path / "archives"
    archives.mkdir()
    cover = 'mount -t tmpfs none "$1" && mount -t tmpfs none "$2" && shift 2 && exec "$@"'
    blind = ["unshare", "--mount", "sh", "-c", cover, "sh", study.parent, archives]
    address = start_cluster(servers, "tcp", blind)

    run(["fsdask", "run", study, "--archive", archives / "new", "--scheduler", address])

    assert_same_results(local_archive, archives / "new")
    with Client(address, set_as_default=False) as client:
        for folder in (study.parent, archives):
            assert os.listdir(folder)
            assert list(client.run(os.listdir, folder).values()) == [[]]
            assert client.run_on_scheduler(os.listdir, folder) == []


def tls_settings(folder):
    """Dask's variables for a new self-signed certificate, which all three roles present."""
    cert, key = str(folder / "cert.pem"), str(folder / "key.pem")
    request = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=fsdask"]
    run([*request, "-out", cert, "-keyout", key])
    settings = {"REQUIRE_ENCRYPTION": "True", "DEFAULT_SCHEME": "tls", "TLS__CA_FILE": cert}
    for role in ("SCHEDULER", "WORKER", "CLIENT"):
        settings |= {f"TLS__{role}__CERT": cert, f"TLS__{role}__KEY": key}
    return {f"DASK_DISTRIBUTED__COMM__{name}": value for name, value in settings.items()}


def test_tls_needs_only_dasks_own_settings(study, local_archive, servers, tmp_path):
    settings = tls_settings(tmp_path)
    address = start_cluster(servers, "tls", **settings)

    run(
        ["fsdask", "run", study, "--archive", tmp_path / "archive", "--scheduler", address],
        **settings,
    )

    assert_same_results(local_archive, tmp_path / "archive")
    anonymous = ssl.create_default_context(cafile=tmp_path / "cert.pem")
    with (
        socket.create_connection(get_address_host_port(address), timeout=60) as plain,
        anonymous.wrap_socket(plain, server_hostname="fsdask") as connection,
        pytest.raises(ssl.SSLError, match="CERTIFICATE_REQUIRED"),
    ):
        connection.recv(1)
