"""Azure Blob Storage. obstore reads its own variables, and this adds those of Azure's CLI."""

import os
from functools import partial
from typing import Any

from obstore.store import AzureStore

from fsdask.archive.storage.providers import Provider
from fsdask.errors import ArchiveError

_CLI_VARIABLES = {"account_name": "AZURE_STORAGE_ACCOUNT", "account_key": "AZURE_STORAGE_KEY"}
_CONNECTION_KEYS = {
    "account_name": "accountname",
    "account_key": "accountkey",
    "sas_key": "sharedaccesssignature",
    "endpoint": "blobendpoint",
    "use_emulator": "usedevelopmentstorage",
}


def provider(container: str) -> Provider:
    connection_string = os.environ.get("AZURE_STORAGE_CONNECTION_STRING")
    if connection_string:
        config = _parse(connection_string)
    else:
        config = {key: os.getenv(name) for key, name in _CLI_VARIABLES.items() if os.getenv(name)}
    has_account = "account_name" in config or os.getenv("AZURE_STORAGE_ACCOUNT_NAME")
    uses_emulator = "use_emulator" in config or os.getenv("AZURE_STORAGE_USE_EMULATOR")
    if not has_account and not uses_emulator:
        raise ArchiveError(
            "no Azure storage account is named. Set AZURE_STORAGE_CONNECTION_STRING, or "
            "AZURE_STORAGE_ACCOUNT and its credentials."
        )
    return Provider(
        name="Azure",
        make_store=partial(AzureStore, container, **config),
        credentials="the Azure credentials (such as AZURE_STORAGE_CONNECTION_STRING)",
    )


def _parse(connection_string: str) -> dict[str, Any]:
    pairs = (each.partition("=") for each in connection_string.split(";"))
    given = {key.strip().lower(): value.strip() for key, _, value in pairs}
    config = {ours: given[theirs] for ours, theirs in _CONNECTION_KEYS.items() if theirs in given}
    if "endpoint" in config:
        # A string with a shared access signature names the account only in its endpoint.
        host = config["endpoint"].partition("://")[2]
        config.setdefault("account_name", host.partition(".")[0])
    elif "account_name" in config:
        protocol = given.get("defaultendpointsprotocol", "https")
        suffix = given.get("endpointsuffix", "core.windows.net")
        config["endpoint"] = f"{protocol}://{config['account_name']}.blob.{suffix}"
    return config
