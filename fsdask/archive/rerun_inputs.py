"""What an archive keeps only so that its study can be exported and run again."""

from collections.abc import Iterator
from typing import Any

from fsdask.archive.parts import Arrays
from fsdask.study import Study


def about(study: Study) -> dict[str, Any]:
    """What the record of a run says of its study."""
    return {"study": study.description}


def attachments(study: Study) -> Iterator[tuple[str, Arrays]]:
    """Parts to store once, each under an owner that is named after its content."""
    yield from ()
