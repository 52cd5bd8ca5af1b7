"""Microsoft's emulator of Azure Blob Storage, on loopback."""

import base64
import hmac
import os
import shutil
import subprocess
import uuid
from contextlib import contextmanager
from email.utils import formatdate
from pathlib import Path
from urllib.request import Request, urlopen

PROGRAM = shutil.which("azurite-blob") or shutil.which(
    "azurite-blob", path=Path(__file__).parents[1] / "build/azurite/node_modules/.bin"
)
ACCOUNT = "dummyaccount"
KEY = base64.b64encode(b"dummyaccountkey").decode()


def environment(endpoint):
    settings = f"AccountName={ACCOUNT};AccountKey={KEY};BlobEndpoint={endpoint}/{ACCOUNT};"
    return {"AZURE_STORAGE_CONNECTION_STRING": f"DefaultEndpointsProtocol=http;{settings}"}


def new_container(endpoint):
    name, date, version = f"container-{uuid.uuid4().hex}", formatdate(usegmt=True), "2023-11-03"
    signed = [f"x-ms-date:{date}", f"x-ms-version:{version}", f"/{ACCOUNT}/{ACCOUNT}/{name}"]
    text = "\n".join(["PUT", *[""] * 11, *signed, "restype:container"])
    signature = base64.b64encode(hmac.digest(base64.b64decode(KEY), text.encode(), "sha256"))
    headers = {
        "x-ms-date": date,
        "x-ms-version": version,
        "Authorization": f"SharedKey {ACCOUNT}:{signature.decode()}",
    }
    url = f"{endpoint}/{ACCOUNT}/{name}?restype=container"
    urlopen(Request(url, headers=headers, method="PUT")).close()
    return f"az://{name}"


@contextmanager
def server(folder):
    command = [PROGRAM, "--blobHost", "127.0.0.1", "--blobPort", "0", "--inMemoryPersistence"]
    command += ["--disableTelemetry", "--silent", "--skipApiVersionCheck"]
    variables = os.environ | {"AZURITE_ACCOUNTS": f"{ACCOUNT}:{KEY}"}
    with subprocess.Popen(
        command, cwd=folder, env=variables, stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            yield next(line for line in process.stdout if "listens on" in line).split()[-1]
        finally:
            process.kill()
