"""What an archive keeps only so that its study can be exported and run again.

An attachment is one JSON document. It holds the source of a plug-in, or the splits that a study
gave. Each says which definition it belongs to, so the log needs no index of them.
"""

import hashlib
import json
from collections.abc import Iterator
from typing import Any

import numpy as np

from fsdask.archive.parts import Arrays
from fsdask.seeds import digest
from fsdask.study import Study

OWNER_PREFIX = "source/"


def about(study: Study) -> dict[str, Any]:
    """What the record of a run says of its study."""
    return {"study": study.description}


def attachments(study: Study) -> Iterator[tuple[str, Arrays]]:
    """Parts to store once, each under an owner that is named after its content."""
    contents = (json.dumps(each).encode() for each in _given_splits(study))
    for content in dict.fromkeys(contents):
        owner = OWNER_PREFIX + hashlib.sha256(content).hexdigest()
        yield owner, {"json": np.frombuffer(content, dtype=np.uint8)}


def decode_attachment(arrays: Arrays) -> dict[str, Any]:
    return json.loads(arrays["json"].tobytes())


def _given_splits(study: Study) -> Iterator[dict[str, Any]]:
    """A definition holds only the key of these."""
    params = (each.design.resampling.params for each in study.datasets.values())
    distinct = {id(each["splits"]): each["splits"] for each in params if "splits" in each}
    for splits in distinct.values():
        yield {"key": digest(splits), "splits": splits}
