"""Google Cloud Storage. obstore finds the application default credentials by itself."""

import os
from functools import partial
from typing import Any

from obstore.store import GCSStore

from fsdask.archive.storage.providers import Provider


def provider(bucket: str) -> Provider:
    config: dict[str, Any] = {}
    emulator = os.environ.get("STORAGE_EMULATOR_HOST")
    if emulator:
        config["base_url"] = (emulator if "://" in emulator else f"http://{emulator}").rstrip("/")
        # As in Google's own clients, an emulator is never sent real credentials.
        config["credential_provider"] = lambda: {"token": "none", "expires_at": None}
    return Provider(
        name="Google Cloud Storage",
        make_store=partial(GCSStore, bucket, **config),
        credentials="the Google credentials (such as GOOGLE_APPLICATION_CREDENTIALS)",
    )
