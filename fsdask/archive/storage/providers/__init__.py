"""What differs between object stores: where their settings come from, and what to advise.

Each module has a `provider(bucket)` that reads the settings and makes no request to the store.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from obstore.store import AzureStore, GCSStore, S3Store

ObjectStore = S3Store | GCSStore | AzureStore


@dataclass(frozen=True, repr=False)
class Provider:
    name: str
    make_store: Callable[..., ObjectStore]  # takes prefix, client_options and retry_config
    credentials: str  # what the user is told to check
    ca_bundle_variable: str = "SSL_CERT_FILE"
    client_options: dict[str, Any] = field(default_factory=dict)
