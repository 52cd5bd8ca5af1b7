"""Calling a benchmark's functions with this checkout, or with the release, taken from git."""

import inspect
import io
import json
import os
import pickle
import subprocess
import sys
import tarfile
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

COMMIT = "9586deb"
CHECKOUT = Path(__file__).resolve().parent.parent
_RESULT = "result.pickle"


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


def call(
    environment: dict[str, str], function: Callable[..., Any], folder: Path, **arguments: Any
) -> Any:
    """The result of a benchmark's function, called in a new process that starts in the folder."""
    script = Path(inspect.getfile(function)).stem
    command = [sys.executable, __file__, script, function.__name__, json.dumps(arguments)]
    subprocess.run(command, cwd=folder, env=environment, check=True)
    return pickle.loads((folder / _RESULT).read_bytes())


if __name__ == "__main__":
    called = getattr(import_module(sys.argv[1]), sys.argv[2])
    Path(_RESULT).write_bytes(pickle.dumps(called(**json.loads(sys.argv[3]))))
    os._exit(0)  # the function may leave a run going
