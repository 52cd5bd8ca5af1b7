"""Loading a `Dataset` from OpenML. Its file is downloaded once, checked, and read as ARFF."""

import json
import os
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from fsdask.datasets.builtin import downloads
from fsdask.datasets.dataset import Dataset
from fsdask.datasets.loading.from_files import from_file
from fsdask.datasets.options import Options
from fsdask.errors import DataError
from fsdask.seeds import digest

PREFIX = "openml:"
_SERVER = "https://www.openml.org"
_SECONDS = 60


def is_openml(source: object) -> bool:
    return isinstance(source, str) and source.startswith(PREFIX)


def from_openml(source: str, options: Options) -> Dataset:
    number = source.removeprefix(PREFIX).removeprefix("//")
    if not re.fullmatch("[0-9]{1,12}", number):
        raise DataError(f"{source!r} has no id. Give the number of the dataset, as in 'openml:61'.")
    server = os.environ.get("FSDASK_OPENML_SERVER", _SERVER).rstrip("/")
    folder = downloads.cache_folder() / "openml" / digest(server)[:8]
    about, path = _fetch(server, number, folder)

    if options.target is None and options.labels is None:
        targets = _names(about.get("default_target_attribute"))
        if len(targets) > 1:
            raise DataError(
                f"{source} has {len(targets)} targets, and multi-label targets are not supported. "
                f"Set target to one, such as {targets[0]!r}, and name the others in drop."
            )
        if not targets:
            raise DataError(
                f"{source}: no target is given, here or on OpenML. Set target to the name of the "
                "class labels, or to false if there are none."
            )
        options = replace(options, target=targets[0])
    # Row ids need not be distinct there, so they are left out like the ignored attributes.
    unused = _names(about.get("ignore_attribute")) + _names(about.get("row_id_attribute"))
    drop = (*options.drop, *(name for name in unused if name not in options.names))
    data = from_file(str(path), replace(options, drop=drop, format="arff"))
    name = f"{about.get('name')}, version {about.get('version')}, {about.get('status')}"
    return replace(data, reading={"OpenML": name, **data.reading})


def _names(value: Any) -> list[str]:
    names = value if isinstance(value, list) else str(value or "").split(",")
    stripped = [str(name).strip(' "') for name in names]
    return [name for name in stripped if name]


def _fetch(server: str, number: str, folder: Path) -> tuple[dict[str, Any], Path]:
    """The dataset's description and its file. Both are kept, so later loads work offline."""
    import pooch
    import requests

    kept = folder / f"{number}.json"
    try:
        if kept.exists():
            text = kept.read_bytes()
        else:
            reply = requests.get(f"{server}/api/v1/json/data/{number}", timeout=_SECONDS)
            if reply.status_code in (404, 412):  # OpenML answers 412 to an unknown id
                raise DataError(f"{server} has no public dataset {number}. Check the id.")
            reply.raise_for_status()
            text = reply.content
        about = json.loads(text)["data_set_description"]
        path = pooch.retrieve(
            about["url"],
            f"md5:{about['md5_checksum']}",
            f"{number}.arff",
            folder,
            downloader=pooch.HTTPDownloader(timeout=_SECONDS),
        )
        if not kept.exists():
            partial = kept.with_suffix(f".{os.getpid()}")
            partial.write_bytes(text)
            partial.replace(kept)
    except (OSError, ValueError, KeyError, TypeError) as error:  # a wrong checksum: ValueError
        raise DataError(
            f"OpenML dataset {number} could not be fetched from {server} "
            f"({type(error).__name__}: {str(error)[:200]}). Try again, or download its ARFF file "
            "and give the path of that."
        ) from None
    return about, Path(path)
