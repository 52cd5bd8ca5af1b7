"""Amazon S3 and services like it, with credentials, region and endpoint as boto3 finds them."""

import os
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import boto3
import botocore.session
from botocore.exceptions import BotoCoreError, ClientError, ConnectionError, HTTPClientError
from obstore.store import S3Store

from fsdask.archive.storage.failures import CANNOT_RENEW, CANNOT_RENEW_NOW
from fsdask.archive.storage.providers import Provider
from fsdask.errors import ArchiveError

# Short, because boto3 renews temporary credentials shortly before they expire.
_CREDENTIALS_LAST = timedelta(minutes=8)


def provider(bucket: str) -> Provider:
    advice = "Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE."
    try:
        settings = botocore.session.get_session()
        session = boto3.Session(botocore_session=settings)
        credentials = session.get_credentials()
        config = _address(session, bucket)
        ca_bundle = settings.get_config_variable("ca_bundle")
    except (BotoCoreError, ClientError, ValueError) as error:
        raise ArchiveError(
            f"there are no usable AWS settings ({type(error).__name__}). {advice} "
            "Check the region and the endpoint too."
        ) from None
    if credentials is None:
        raise ArchiveError(f"there are no AWS credentials. {advice}")
    renew: Any = partial(_current, credentials)
    return Provider(
        name="S3",
        make_store=partial(S3Store, bucket, credential_provider=renew, **config),
        credentials="the AWS credentials",
        ca_bundle_variable="AWS_CA_BUNDLE",
        client_options={"root_certificate": _certificates_in(ca_bundle)} if ca_bundle else {},
    )


def _address(session: boto3.Session, bucket: str) -> dict[str, Any]:
    region = session.region_name or os.environ.get("AWS_REGION") or "us-east-1"
    resolved = session.client("s3", region_name=region).meta
    endpoint = resolved.endpoint_url.rstrip("/")
    if endpoint in ("https://s3.amazonaws.com", f"https://s3.{region}.amazonaws.com"):
        return {"region": region}
    url = urlsplit(endpoint)
    style = (resolved.config.s3 or {}).get("addressing_style")
    # The FIPS endpoints take the bucket only as a part of the host's name.
    if style == "virtual" or url.netloc.startswith("s3-fips."):
        endpoint = url._replace(netloc=f"{bucket}.{url.netloc}").geturl()
        return {"region": region, "endpoint": endpoint, "virtual_hosted_style_request": True}
    return {"region": region, "endpoint": endpoint}


def _certificates_in(ca_bundle: str) -> bytes:
    advice = "Set AWS_CA_BUNDLE, or the profile's ca_bundle, to a file of PEM certificates."
    try:
        content = Path(ca_bundle).expanduser().read_bytes()
    except OSError as error:
        raise ArchiveError(
            f"cannot read the CA bundle {ca_bundle} ({error.strerror}). {advice}"
        ) from None
    if b"-----BEGIN CERTIFICATE-----" not in content:
        raise ArchiveError(f"the CA bundle {ca_bundle} holds no certificate. {advice}")
    return content


def _current(credentials: Any) -> dict[str, Any]:
    """obstore calls this, and hands on only the text of an error."""
    try:
        frozen = credentials.get_frozen_credentials()
    except (ConnectionError, HTTPClientError):
        raise OSError(CANNOT_RENEW_NOW) from None
    except (BotoCoreError, ClientError, RuntimeError):
        raise OSError(CANNOT_RENEW) from None
    return {
        "access_key_id": frozen.access_key,
        "secret_access_key": frozen.secret_key,
        "token": frozen.token,
        "expires_at": datetime.now(UTC) + _CREDENTIALS_LAST,
    }
