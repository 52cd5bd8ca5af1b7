"""The release that benchmarks compare with, taken from git."""

import io
import os
import subprocess
import tarfile
from pathlib import Path

COMMIT = "9586deb"
CHECKOUT = Path(__file__).resolve().parent.parent


def environments(scratch: Path) -> dict[str, dict[str, str]]:
    """By name, the environment in which Python imports that release, or this checkout.

    Start Python away from the checkout, or it imports the checkout either way.
    """
    command = ["git", "-C", str(CHECKOUT), "archive", COMMIT, "fsdask"]
    packed = subprocess.run(command, check=True, capture_output=True).stdout
    with tarfile.open(fileobj=io.BytesIO(packed)) as tar:
        tar.extractall(scratch / COMMIT, filter="data")
    folders = {COMMIT: scratch / COMMIT, "now": CHECKOUT}
    return {name: os.environ | {"PYTHONPATH": str(folder)} for name, folder in folders.items()}
