"""Endpoints, certificates and credentials. Only addresses on loopback are sent a request."""

import json
import os
import ssl
import sys
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

import pytest
import s3
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from network import Link

import fsdask
from fsdask.archive.storage import retries
from fsdask.archive.storage.locations import open_storage

VPC = "https://bucket.vpce-0a1b-2c3d.s3.us-east-2.vpce.amazonaws.com"


@pytest.fixture(autouse=True)
def no_settings_of_the_user(monkeypatch):
    for name in [name for name in os.environ if name.startswith(("AWS_", "AZURE_", "GOOGLE_"))]:
        monkeypatch.delenv(name)
    for name, value in s3.environment("").items():
        monkeypatch.setenv(name, value)
    monkeypatch.delenv("AWS_ENDPOINT_URL")


def private_tls(folder):
    """A TLS context for a server on loopback, and the PEM file of the authority that signed it."""
    key, now, pem = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC), Encoding.PEM

    def certificate(subject, extension):
        issuer, subject = map(x509.Name.from_rfc4514_string, ["CN=authority", subject])
        days = now - timedelta(days=1), now + timedelta(days=1)
        builder = x509.CertificateBuilder(issuer, subject, key.public_key(), 1, *days)
        return builder.add_extension(extension, False).sign(key, hashes.SHA256()).public_bytes(pem)

    authority = certificate("CN=authority", x509.BasicConstraints(ca=True, path_length=None))
    address = x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))])
    secret = key.private_bytes(pem, PrivateFormat.PKCS8, NoEncryption())
    (folder / "authority.pem").write_bytes(authority)
    (folder / "server.pem").write_bytes(secret + certificate("CN=store", address))
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    tls.load_cert_chain(folder / "server.pem")
    return tls, folder / "authority.pem"


def config_of(url):
    return open_storage(url).requests._store.config


@pytest.mark.parametrize(
    ("variables", "endpoint"),
    [
        ({}, None),
        ({"AWS_USE_FIPS_ENDPOINT": "true"}, "https://b.s3-fips.us-east-2.amazonaws.com"),
        ({"AWS_USE_DUALSTACK_ENDPOINT": "true"}, "https://s3.dualstack.us-east-2.amazonaws.com"),
        ({"AWS_ENDPOINT_URL_S3": VPC}, VPC),
    ],
)
def test_amazons_special_endpoints_are_used(variables, endpoint, monkeypatch):
    for name, value in (variables | {"AWS_DEFAULT_REGION": "us-east-2"}).items():
        monkeypatch.setenv(name, value)
    config = config_of("s3://b/archive")
    assert (config["region"], config.get("endpoint")) == ("us-east-2", endpoint)
    assert ("virtual_hosted_style_request" in config) == ("AWS_USE_FIPS_ENDPOINT" in variables)


@pytest.mark.parametrize("setting", ["AWS_CA_BUNDLE", "ca_bundle", "SSL_CERT_FILE"])
def test_a_private_authority_is_trusted_once_it_is_named(
    setting, bucket, s3_server, monkeypatch, tmp_path
):
    tls, bundle = private_tls(tmp_path)
    with Link(s3_server, tls=tls) as link:
        monkeypatch.setenv("AWS_ENDPOINT_URL", link.endpoint)
        monkeypatch.setenv("STORAGE_EMULATOR_HOST", link.endpoint)
        if setting == "SSL_CERT_FILE":
            bucket = bucket.replace("s3://", "gs://")
        with pytest.raises(OSError, match=rf"certificate.*UnknownIssuer.*{setting.upper()}"):
            open_storage(bucket).names()
        if setting == "ca_bundle":
            (tmp_path / "config").write_text(f"[default]\nca_bundle = {bundle}\n")
            monkeypatch.setenv("AWS_CONFIG_FILE", str(tmp_path / "config"))
        else:
            monkeypatch.setenv(setting, str(bundle))
        storage = open_storage(bucket)
        assert storage.create("a", b"x")
        assert storage.names() == ["a"]


@pytest.mark.parametrize(("name", "message"), [("absent", "cannot read"), ("text", "holds no")])
def test_a_useless_ca_bundle_is_named(name, message, bucket, monkeypatch, tmp_path):
    (tmp_path / "text").write_text("no certificate")
    monkeypatch.setenv("AWS_CA_BUNDLE", str(tmp_path / name))
    with pytest.raises(fsdask.ArchiveError, match=message):
        open_storage(bucket)


def test_credentials_that_cannot_be_renewed_are_called_expired(bucket, monkeypatch):
    monkeypatch.setenv("AWS_CREDENTIAL_EXPIRATION", str(datetime.now(UTC) - timedelta(hours=1)))
    with pytest.raises(OSError, match="the credentials have expired"):
        open_storage(bucket).names()


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        (
            {"AZURE_STORAGE_ACCOUNT": "lab", "AZURE_STORAGE_KEY": "AAA="},
            {"account_name": "lab", "account_key": "AAA="},
        ),
        (
            {"AZURE_STORAGE_CONNECTION_STRING": "AccountName=lab;AccountKey=AAA=;EndpointSuffix=x"},
            {"account_name": "lab", "account_key": "AAA=", "endpoint": "https://lab.blob.x"},
        ),
        (
            {
                "AZURE_STORAGE_CONNECTION_STRING": "BlobEndpoint=https://lab.blob.x/;"
                "SharedAccessSignature=sv=1&sig=a%3D"
            },
            {"account_name": "lab", "sas_key": "sv=1&sig=a%3D", "endpoint": "https://lab.blob.x/"},
        ),
    ],
)
def test_the_variables_of_azures_own_tools_are_read(variables, expected, monkeypatch):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert config_of("az://c/archive") == expected | {"container_name": "c"}


def test_missing_azure_settings_are_named(s3_server, monkeypatch):
    with pytest.raises(fsdask.ArchiveError, match="no Azure storage account is named"):
        open_storage("az://c/archive")
    monkeypatch.setattr(retries, "BRIEF_SECONDS", 0)
    with Link(s3_server) as link:
        link.cut()
        monkeypatch.setenv("AZURE_STORAGE_ACCOUNT_NAME", "lab")
        monkeypatch.setenv("AZURE_STORAGE_ENDPOINT", link.endpoint)
        monkeypatch.setenv("AZURE_MSI_ENDPOINT", link.endpoint)
        with pytest.raises(OSError, match="no credentials for Azure were found"):
            open_storage("az://c/archive").names()


def test_a_broken_key_is_not_quoted(monkeypatch):
    monkeypatch.setenv("GOOGLE_SERVICE_ACCOUNT_KEY", json.dumps("dummysecretkey"))
    with pytest.raises(fsdask.ArchiveError, match="cannot be read") as caught:
        open_storage("gs://b/archive")
    assert "dummysecretkey" not in str(caught.value)


@pytest.mark.parametrize(("scheme", "extra"), [("gs", "gcs"), ("az", "azure")])
def test_google_and_azure_need_obstore_but_not_boto3(scheme, extra, monkeypatch):
    monkeypatch.setenv("STORAGE_EMULATOR_HOST", "127.0.0.1:9")
    monkeypatch.setenv("AZURE_STORAGE_CONNECTION_STRING", "UseDevelopmentStorage=true")
    monkeypatch.delitem(sys.modules, "fsdask.archive.storage.providers.aws", raising=False)
    monkeypatch.setitem(sys.modules, "boto3", None)
    open_storage(f"{scheme}://b/archive")
    monkeypatch.delitem(sys.modules, "fsdask.archive.storage.object_store")
    monkeypatch.setitem(sys.modules, "obstore.exceptions", None)
    with pytest.raises(fsdask.ArchiveError, match=f"'{extra}' extra"):
        open_storage(f"{scheme}://b/archive")
